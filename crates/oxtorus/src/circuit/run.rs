//! Running a plan on named inputs.

use std::fmt;

use oxtorus_tfhe_cpu::LazyBatch;

use super::{Circuit, Outputs, Plan, Port, PortWords, Request, check_cycles, ports};
use crate::encrypted::{Data, Header};
use crate::key::KeyTag;
use crate::memory::PACKED_STATE;
use crate::pace::{Watchers, tally};
use crate::{Bits, Cancel, Error, Progress, Resident, Result, Stream};

impl Plan {
    /// Runs one cycle on all of the evaluator's devices, and blocks until the outputs are there.
    pub fn run<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = (&'a str, &'a Bits)>,
    ) -> Result<Outputs<Bits>> {
        self.with_inputs(inputs).run()
    }

    /// Queues one cycle on a stream of the plan's evaluator. The outputs stay on the device.
    pub fn run_on<'a>(
        &'a self,
        stream: &Stream,
        inputs: impl IntoIterator<Item = (&'a str, &'a Resident<Bits>)>,
    ) -> Result<Outputs<Resident<Bits>>> {
        self.with_inputs(inputs).run_on(stream)
    }

    /// Sets up a run with more options, on [`Bits`] or on [`Resident`] ones.
    pub fn with_inputs<'a, T>(
        &'a self,
        inputs: impl IntoIterator<Item = (&'a str, &'a T)>,
    ) -> Run<'a, T> {
        let inputs = inputs.into_iter().collect();
        Run {
            plan: self,
            inputs,
            state: None,
            instances: None,
            cycles: 1,
            progress: None,
            cancel: None,
        }
    }
}

impl Circuit {
    /// Named inputs in the order of the ports, checked as a run's are, and their number of instances.
    pub(crate) fn feeds<'a>(
        &self,
        key: &KeyTag,
        inputs: impl IntoIterator<Item = (&'a str, &'a Bits)>,
    ) -> Result<(Vec<PortWords<'a, LazyBatch>>, usize)> {
        let inputs = self.inputs.iter().zip(ports::bind(&self.inputs, inputs)?);
        let (mut feeds, mut counts) = (Vec::new(), Vec::new());
        for (port, Bits(data)) in inputs {
            counts.extend(count_values(key, port.name(), port.width(), &data.header())?);
            feeds.push(PortWords { words: &data.batch, width: port.width(), weight: data.label });
        }
        Ok((feeds, ports::count_instances(None, counts)?))
    }
}

/// The port with the number of values in its operand, unless it has no bits.
fn count_values<'a>(
    key: &KeyTag,
    port: &'a str,
    width: usize,
    header: &Header<u32>,
) -> Result<Option<(&'a str, usize)>> {
    key.check(header.key)?;
    if !header.len.is_multiple_of(width) {
        return Err(Error::PortWidth { port: port.into(), width, found: header.len });
    }
    Ok(header.len.checked_div(width).map(|values| (port, values)))
}

/// A run that is being set up. See [`Plan::with_inputs`].
///
/// A cycle evaluates the logic, reads the outputs, and then clocks the flip-flops. To change the
/// inputs between cycles, or to keep a checkpoint, resume from the last run's state. The
/// ciphertexts are the same as those of an unbroken run.
///
/// ```
/// # use oxtorus::{Backend, Circuit, ClientKey, Evaluator, params};
/// # let client = ClientKey::generate(params::TOY)?;
/// # let server = Evaluator::new(&client.server_key(), &Backend::cpu())?;
/// // `parity` is the XOR of all earlier values of `x`.
/// let blif = ".model m\n.inputs x\n.outputs parity\n.latch next parity 0\n\
///             .names x parity next\n01 1\n10 1\n";
/// let plan = server.compile(&Circuit::parse(blif.as_bytes())?)?;
///
/// let (mut state, mut seen) = (None, Vec::new());
/// for bit in [true, false, true, true] {
///     let x = client.encrypt_bits(&[bit]);
///     let mut outputs = plan.with_inputs([("x", &x)]).resume(state.as_ref()).run()?;
///     seen.extend(client.decrypt_bits(&outputs["parity"])?);
///     state = outputs.take_state();
/// }
/// assert_eq!(seen, [false, true, true, false]);
/// # Ok::<(), oxtorus::Error>(())
/// ```
#[must_use = "nothing happens before `run` or `run_on`"]
pub struct Run<'a, T> {
    plan: &'a Plan,
    inputs: Vec<(&'a str, &'a T)>,
    state: Option<&'a T>,
    instances: Option<usize>,
    cycles: usize,
    progress: Option<Box<dyn FnMut(Progress) + Send + 'a>>,
    cancel: Option<Cancel>,
}

impl<'a, T> Run<'a, T> {
    /// Holds the inputs for so many cycles, at least one, and returns the last cycle's outputs.
    pub fn cycles(self, cycles: usize) -> Self {
        Self { cycles, ..self }
    }

    /// Starts from the state that [`Outputs::take_state`] gave, or with `None` from the flip-flops'
    /// initial values and the circuit's reset.
    pub fn resume(self, state: Option<&'a T>) -> Self {
        Self { state, ..self }
    }

    /// Sets the number of instances, which otherwise follows from the inputs.
    pub fn instances(self, instances: usize) -> Self {
        Self { instances: Some(instances), ..self }
    }

    /// Calls `report` as the work gets done. The devices do not wait for it, but [`Run::run_on`]
    /// then returns only at the end.
    pub fn on_progress(self, report: impl FnMut(Progress) + Send + 'a) -> Self {
        Self { progress: Some(Box::new(report)), ..self }
    }

    /// Lets `cancel` end the run, in place of the signal that its stream or plan may have.
    /// [`Run::run_on`] then returns only near the end.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// Checks the operands, which `open` takes apart, and has `execute` run them.
    fn finish<Words>(
        self,
        open: impl Fn(&T) -> (Header<'_, u32>, &Words),
        execute: impl Fn(&Plan, &Request<Words>) -> Result<Vec<T>>,
    ) -> Result<Outputs<T>> {
        check_cycles(self.cycles)?;
        let (key, mapped) = (&self.plan.0.evaluator.key, self.plan.mapped());
        let (circuit, flip_flops) = (mapped.circuit(), mapped.circuit().flip_flops());
        let inputs = ports::bind(&circuit.inputs, self.inputs)?;
        let shapes = circuit.inputs.iter().map(|port| (port.name(), port.width()));
        let is_packed = |state: &T| *open(state).0.label == PACKED_STATE;
        if self.state.is_some_and(is_packed) && self.plan.0.packed_state.is_none() {
            return Err(Error::ForeignState);
        }
        let state_width = self.plan.state_width();
        let width_of = |state: &T| if is_packed(state) { state_width } else { flip_flops };
        let state = self.state.map(|state| ((ports::STATE, width_of(state)), state));

        let mut counts = Vec::new();
        for ((port, width), operand) in shapes.zip(inputs.iter().copied()).chain(state) {
            counts.extend(count_values(key, port, width, &open(operand).0)?);
        }
        let instances = ports::count_instances(self.instances, counts)?;
        let widths = circuit.outputs.iter().map(|port| port.width());
        let results: Vec<_> = widths.chain((flip_flops > 0).then_some(state_width)).collect();
        let each = results.iter().sum::<usize>() * key.parameters.ciphertext_shape().bytes();
        if each.saturating_mul(instances) > isize::MAX as usize {
            let cause = format!("the results of {instances} instances fit in no memory; run fewer");
            return Err(Error::OutOfMemory(cause));
        }

        let cycles = if flip_flops > 0 { self.cycles } else { 1 };
        let total = mapped.bootstraps_in(instances, cycles, self.state.is_none());
        let progress = self.progress.map(|report| tally(total, report));
        let progress = progress.as_ref().map(|report| report as _);
        let watchers = Watchers { cancel: self.cancel.as_ref(), progress };
        let is_started = self.state.is_none();
        let run = |plan: &Plan, ports: &[Port], state: Option<&T>, results, cycles| {
            let operands = ports.iter().map(Port::width).zip(inputs.iter().copied());
            let feed = |(width, operand)| {
                let (header, words) = open(operand);
                PortWords { words, width, weight: *header.label }
            };
            let feeds =
                operands.chain(state.map(|state| (width_of(state), state))).map(feed).collect();
            execute(plan, &Request { feeds, results, is_started, instances, cycles, watchers })
        };
        let started = match self.plan.0.start.as_ref().filter(|_| self.state.is_none()) {
            Some(start) => run(start, &circuit.inputs, None, vec![flip_flops], 1)?.pop(),
            None => None,
        };
        let state = self.state.or(started.as_ref());
        let mut values = run(self.plan, circuit.clocked_inputs(), state, results, cycles)?;
        let state = values.pop_if(|_| flip_flops > 0);
        Ok(Outputs { ports: circuit.outputs.clone(), values, state })
    }
}

impl Run<'_, Bits> {
    /// Runs on all of the evaluator's devices, and blocks until the outputs are there.
    pub fn run(self) -> Result<Outputs<Bits>> {
        let key = self.plan.0.evaluator.key;
        let bits = |(batch, weight)| Bits(Data::new(key, batch, weight));
        self.finish(
            |bits| (bits.0.header(), &bits.0.batch),
            |plan, request| Ok(plan.execute(request)?.into_iter().map(bits).collect()),
        )
    }
}

impl Run<'_, Resident<Bits>> {
    /// Queues the run on a stream of the plan's evaluator. The outputs stay on the device.
    pub fn run_on(self, stream: &Stream) -> Result<Outputs<Resident<Bits>>> {
        let key = self.plan.0.evaluator.key;
        let bits = |(buffer, label)| Resident { key, buffer, label };
        self.finish(
            |bits| (bits.header(), &bits.buffer),
            |plan, request| Ok(plan.enqueue(stream, request)?.into_iter().map(bits).collect()),
        )
    }
}

impl<T> fmt::Debug for Run<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("plan", self.plan)
            .field("cycles", &self.cycles)
            .finish_non_exhaustive()
    }
}
