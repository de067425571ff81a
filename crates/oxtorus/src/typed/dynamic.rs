//! Functions whose arguments and results have widths that are known only at run time.

use std::fmt;
use std::sync::Arc;

use crate::circuit::{PortWords, Request};
use crate::encrypted::Data;
use crate::pace::{Watchers, tally};
use crate::plans::{Mappings, Plans};
use crate::{Bits, Cancel, Circuit, Error, Evaluator, Plan, Port, Progress, Result};

/// What a [`Function`](crate::Function) is to a closure, for any circuit: it keeps the mappings that
/// it has chosen, for all keys. Clones share them.
///
/// ```
/// # use oxtorus::{Backend, Builder, ClientKey, DynFunction, Evaluator, IntType, params};
/// # let client = ClientKey::generate(params::TOY)?;
/// # let server = Evaluator::new(&client.server_key(), &Backend::cpu())?;
/// let mut builder = Builder::new();
/// let x = builder.input_tensor("x", &[3], IntType::unsigned(1)?)?;
/// builder.output_tensor("count", &x.sum()?)?;
/// let count = DynFunction::new(builder.finish()).compile(&server);
///
/// let x = client.encrypt_bits(&[true, false, true]);
/// let results = count.call(&[(&x, 3)], &[2], |_| {})?;
/// assert_eq!(client.decrypt_bits(&results[0])?, [false, true]);
/// assert!(count.call(&[(&x, 1)], &[2], |_| {}).is_err());
/// # Ok::<(), oxtorus::Error>(())
/// ```
#[derive(Clone)]
pub struct DynFunction(Arc<Mappings>);

/// A [`DynFunction`] on one evaluator. Clones share it, and any number of threads may call it.
#[derive(Clone)]
pub struct DynCompiled {
    plans: Plans,
    cancel: Option<Cancel>,
}

impl DynFunction {
    /// One that has mapped nothing yet.
    pub fn new(circuit: Circuit) -> Self {
        Self(Mappings::new(circuit))
    }

    /// Its circuit.
    pub fn circuit(&self) -> &Circuit {
        &self.0.circuit
    }

    /// Binds it to an evaluator. Each plan is made on first use.
    pub fn compile(&self, evaluator: &Evaluator) -> DynCompiled {
        DynCompiled { plans: Plans::new(self.0.clone(), evaluator), cancel: None }
    }
}

impl DynCompiled {
    /// The plan that a call on so many instances runs. It also runs a circuit with flip-flops.
    pub fn plan(&self, instances: usize) -> Result<Plan> {
        self.plans.get(instances)
    }

    /// A clone whose calls heed `cancel`, in place of the signal that the evaluator may have.
    #[must_use]
    pub fn cancelled_by(&self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self.clone() }
    }

    /// Runs a circuit without flip-flops, with neighbouring ports in one batch.
    ///
    /// Each argument comes with its width, and has a value for each instance or one for all. End to
    /// end they fill the input ports. The output bits are cut into results of the given widths.
    pub fn call(
        &self,
        arguments: &[(&Bits, usize)],
        results: &[usize],
        report: impl FnMut(Progress) + Send,
    ) -> Result<Vec<Bits>> {
        let (key, circuit) = (self.plans.evaluator.key, &self.plans.mappings.circuit);
        if circuit.flip_flops() > 0 {
            let expected = "a circuit without flip-flops".into();
            return Err(Error::WrongPorts { expected, found: "one whose plan must be run".into() });
        }
        check_widths("input", circuit.inputs(), arguments.iter().map(|&(_, width)| width))?;
        check_widths("output", circuit.outputs(), results.iter().copied())?;

        let (mut feeds, mut instances) = (Vec::new(), None);
        for &(Bits(data), width) in arguments {
            key.check(&data.key)?;
            if width == 0 || !data.batch.len().is_multiple_of(width) {
                return Err(Error::ValueWidth { width, found: data.batch.len() });
            }
            let found = data.batch.len() / width;
            if found != 1 && found != *instances.get_or_insert(found) {
                return Err(Error::ValueCount { expected: instances.unwrap_or(found), found });
            }
            feeds.push(PortWords { words: &data.batch, width, weight: data.label });
        }
        let instances = instances.unwrap_or(1);

        let plan = self.plan(instances)?;
        let progress = tally(plan.mapped().bootstraps_in(instances, 1, true), report);
        let watchers = Watchers { cancel: self.cancel.as_ref(), progress: Some(&progress) };
        let results = results.to_vec();
        let request = Request { feeds, results, is_started: false, instances, cycles: 1, watchers };
        let bits = |(batch, weight)| Bits(Data::new(key, batch, weight));
        Ok(plan.execute(&request)?.into_iter().map(bits).collect())
    }
}

fn check_widths(side: &str, ports: &[Port], widths: impl Iterator<Item = usize>) -> Result<()> {
    let expected: usize = ports.iter().map(Port::width).sum();
    let found = widths.fold(0, usize::saturating_add);
    if expected == found {
        return Ok(());
    }
    Err(Error::WrongPorts { expected: format!("{expected} {side} bits"), found: found.to_string() })
}

impl fmt::Debug for DynFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DynFunction").field(self.circuit()).finish()
    }
}

impl fmt::Debug for DynCompiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Plans { mappings, evaluator, .. } = &self.plans;
        f.debug_tuple("DynCompiled").field(&mappings.circuit).field(evaluator).finish()
    }
}
