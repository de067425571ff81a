//! A function on an evaluator's devices.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

use super::arguments::{Call, Many, ManyResident, Once, OnceResident, Operand, Returned};
use super::{Arguments, Function, Results};
use crate::circuit::{PortWords, Request};
use crate::key::KeyTag;
use crate::pace::{Watchers, tally};
use crate::plans::Plans;
use crate::{Cancel, Error, Evaluator, Plan, Progress, Result, Stream, Wires};

/// A [`Function`] that is ready to be called on one evaluator.
///
/// On a GPU it takes whichever form of the function should finish first for the number of instances:
/// the shallow one while the card would sit idle. On the CPU it takes the one with fewest bootstraps.
/// The first call with a number of instances near a new power of two makes that choice anew.
///
/// Clones share it, and any number of threads may call it at once.
pub struct Compiled<Input, Output> {
    pub(super) plans: Plans,
    pub(super) cancel: Option<Cancel>,
    progress: Option<Arc<Report>>,
    signature: PhantomData<fn(Input) -> Output>,
}

type Report = Mutex<dyn FnMut(Progress) + Send>;

impl<Input: Wires, Output: Results> Function<Input, Output> {
    /// Maps the function onto bootstraps, and loads it on the evaluator's devices.
    ///
    /// The function and its clones keep each mapping, so compiling it for another client's key, of the
    /// same parameter set and on like devices, only loads it.
    pub fn compile(&self, evaluator: &Evaluator) -> Result<Compiled<Input, Output>> {
        let plans = Plans::new(self.mappings.clone(), evaluator);
        let compiled = Compiled { plans, cancel: None, progress: None, signature: PhantomData };
        compiled.plan(1)?;
        Ok(compiled)
    }
}

impl<Input: Wires, Output: Results> Compiled<Input, Output> {
    /// Computes one instance, and blocks until the results are in host memory.
    ///
    /// It takes an `&Enc` for each argument and returns an `Enc` for each result; several come as a tuple.
    pub fn call(&self, arguments: impl Arguments<Input, Once>) -> Result<Output::Encrypted<Once>> {
        self.invoke(arguments, Plan::execute)
    }

    /// Computes an instance for each value of the batches among the arguments, on all devices. The
    /// batches must have one length; an argument that is a single value is shared. Each result is a batch.
    pub fn call_many(
        &self,
        arguments: impl Arguments<Input, Many>,
    ) -> Result<Output::Encrypted<Many>> {
        self.invoke(arguments, Plan::execute)
    }

    /// Queues [`Self::call`] on a stream of the same evaluator. Arguments and results are
    /// [`Resident`](crate::Resident), so results feed further calls without leaving the device.
    pub fn call_on(
        &self,
        stream: &Stream,
        arguments: impl Arguments<Input, OnceResident>,
    ) -> Result<Output::Encrypted<OnceResident>> {
        self.invoke(arguments, |plan, request| plan.enqueue(stream, request))
    }

    /// Queues [`Self::call_many`] on a stream, as [`Self::call_on`] does.
    pub fn call_many_on(
        &self,
        stream: &Stream,
        arguments: impl Arguments<Input, ManyResident>,
    ) -> Result<Output::Encrypted<ManyResident>> {
        self.invoke(arguments, |plan, request| plan.enqueue(stream, request))
    }

    /// A clone whose calls heed `cancel`, in place of the signal that the evaluator may have.
    #[must_use]
    pub fn cancelled_by(&self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self.clone() }
    }

    /// A clone whose calls tell `report` how far they are, as with
    /// [`Run::on_progress`](crate::Run::on_progress).
    #[must_use]
    pub fn on_progress(&self, report: impl FnMut(Progress) + Send + 'static) -> Self {
        Self { progress: Some(Arc::new(Mutex::new(report))), ..self.clone() }
    }

    /// The plan that a call on so many instances runs. It is made on first use.
    pub fn plan(&self, instances: usize) -> Result<Plan> {
        self.plans.get(instances)
    }

    fn invoke<Kind: Call>(
        &self,
        arguments: impl Arguments<Input, Kind>,
        run: impl FnOnce(&Plan, &Request<Kind::Words>) -> Result<Vec<(Kind::Words, u32)>>,
    ) -> Result<Output::Encrypted<Kind>> {
        let key = self.plans.evaluator.key;
        let ((feeds, instances), results) = (feeds(&key, &arguments)?, Output::WIDTHS.to_vec());
        let plan = self.plan(instances)?;
        let total = plan.mapped().bootstraps_in(instances, 1, true);
        let progress = self.progress.as_deref().map(|report| {
            tally(total, |step| report.lock().unwrap_or_else(PoisonError::into_inner)(step))
        });
        let progress = progress.as_ref().map(|report| report as _);
        let watchers = Watchers { cancel: self.cancel.as_ref(), progress };
        let results = run(
            &plan,
            &Request { feeds, results, is_started: false, instances, cycles: 1, watchers },
        )?
        .into_iter();
        Ok(Output::collect(&mut Returned { key, results }))
    }
}

/// The operands of a call, checked for their key and length, and its number of instances.
pub(super) fn feeds<'a, Input, Kind: Call>(
    key: &KeyTag,
    arguments: &'a impl Arguments<Input, Kind>,
) -> Result<(Vec<PortWords<'a, Kind::Words>>, usize)> {
    let (mut feeds, mut instances) = (Vec::new(), None);
    for Operand { header, words, width, is_batch } in arguments.operands() {
        key.check(header.key)?;
        let found = header.len / width;
        if is_batch && found != *instances.get_or_insert(found) {
            return Err(Error::ValueCount { expected: instances.unwrap_or(found), found });
        }
        feeds.push(PortWords { words, width, weight: *header.label });
    }
    Ok((feeds, instances.unwrap_or(1)))
}

impl<Input, Output> Clone for Compiled<Input, Output> {
    fn clone(&self) -> Self {
        Self {
            plans: self.plans.clone(),
            cancel: self.cancel.clone(),
            progress: self.progress.clone(),
            signature: PhantomData,
        }
    }
}

impl<Input, Output> fmt::Debug for Compiled<Input, Output> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Plans { mappings, evaluator, .. } = &self.plans;
        f.debug_tuple("Compiled").field(&mappings.circuit).field(evaluator).finish()
    }
}
