//! The server's step, from files of ciphertexts to a file of results.

mod checkpoint;
mod error;
mod inputs;
mod pass;
mod wiring;

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use self::checkpoint::{CheckpointFile, RunIdentity, STATE_PORT};
pub use self::error::EvaluationError;
use self::error::refuse;
use self::inputs::{InputFile, count_cycles, count_instances};
use self::pass::{Passes, Report};
use self::wiring::Wiring;
use crate::file::{self, Draft, Reader, Writer};
use crate::fold::{OutputFolding, output_fields};
use crate::{Bits, Cancel, Ciphertexts, Circuit, Evaluator, Keyed, Outputs, Plan, Progress};
use crate::{CircuitFold, PublicKey, Result};

/// The ciphertexts in memory at a time: as many as usual, or up to the most if the devices need
/// more instances to be busy.
const USUAL_CHUNK_BYTES: usize = 32 << 20;
const LARGEST_CHUNK_BYTES: usize = 1 << 30;

/// The work that a kill may cost, unless a single cycle takes longer.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(10);

/// How an [`Evaluation`] runs. Start from the default, and set the fields that you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EvaluationOptions {
    /// Pairs of a port, as `PORT` or `FILE:PORT`, and the input that it feeds instead of its namesake.
    pub renames: Vec<(String, String)>,
    /// The default is the number of rows in the files by cycle, or else 1.
    pub cycles: Option<usize>,
    /// Write the outputs of every cycle. It takes one instance and no checkpoint.
    pub trace: bool,
    /// Keep the flip-flops in this file as the run goes on, and resume from it if it exists. It is
    /// left one cycle short of the end, so the same evaluation can be repeated, or a longer one follow.
    pub checkpoint: Option<PathBuf>,
    /// The cycles between two checkpoints. The default is as many as take about ten seconds.
    pub checkpoint_every: Option<NonZeroUsize>,
    /// Re-randomise the results with this key.
    pub rerandomize: Option<PublicKey>,
    /// Write the results [packed](Evaluator::pack).
    pub pack: bool,
    /// Ends the run early. A checkpoint stays, and no results appear.
    pub cancel: Option<Cancel>,
}

impl EvaluationOptions {
    /// Whether the checkpoint exists, and is of this circuit on these inputs.
    #[doc(hidden)]
    pub fn would_resume(&self, circuit: &Circuit, inputs: &[Reader]) -> bool {
        let cycles_done = || {
            let state = Reader::open_checkpoint(self.checkpoint.as_ref().filter(|p| p.is_file())?);
            let wiring = Wiring::new(circuit, inputs, &self.renames).ok()?;
            let instances = count_instances(inputs).ok()?;
            let run = RunIdentity::new(circuit, inputs, &wiring.connections, instances);
            run.ok()?.cycles_in(&state.ok()?)
        };
        cycles_done().is_some()
    }
}

/// A circuit with the files that feed it, checked and ready to run in bounded memory.
///
/// The files' ports are matched to the inputs by name and width. A file of one instance serves all
/// instances of the others, and so does a file by cycle.
///
/// ```
/// # use oxtorus::file::{Draft, Reader};
/// # use oxtorus::*;
/// # let folder = tempfile::tempdir().unwrap();
/// # let (input, output) = (folder.path().join("in.ct"), folder.path().join("out.ct"));
/// # let client = ClientKey::generate(params::TOY)?;
/// # let server = Evaluator::new(&client.server_key(), &Backend::cpu())?;
/// # let mut x = Ciphertexts::new(&client, 2);
/// # x.insert_bits("x", 1, client.encrypt_bits(&[true, false]))?;
/// # x.save(&input)?;
/// let circuit = Circuit::parse(b".model m\n.inputs x\n.outputs y\n.latch x y 0\n.end\n")?;
/// let mut options = EvaluationOptions::default();
/// options.cycles = Some(5);
/// options.checkpoint = Some(folder.path().join("run.checkpoint"));
///
/// let evaluation = Evaluation::new(&circuit, &server, vec![Reader::open(&input)?], options)?;
/// let plan = server.compile_for(&circuit, evaluation.instances_at_once(&server))?;
/// evaluation.run(&plan, Draft::create(&output)?)?;
/// assert_eq!(client.decrypt_bits(Ciphertexts::load(&output)?.bits("y")?)?, [true, false]);
/// # Ok::<(), oxtorus::Error>(())
/// ```
pub struct Evaluation<'a> {
    circuit: Circuit,
    options: EvaluationOptions,
    wiring: Wiring,
    files: Vec<InputFile>,
    instances: usize,
    cycles: usize,
    checkpoint: Option<CheckpointFile>,
    /// The state in the checkpoint, and the cycles before it.
    resumed: Option<(Reader, usize)>,
    report: Option<Report<'a>>,
    fold: Option<CircuitFold>,
}

impl<'a> Evaluation<'a> {
    /// Checks all that can be checked before the work starts, and locks the checkpoint. A circuit
    /// without flip-flops keeps none. `key` is the server key, or an evaluator of it.
    pub fn new(
        circuit: &Circuit,
        key: &impl Keyed,
        mut inputs: Vec<Reader>,
        options: EvaluationOptions,
    ) -> Result<Self> {
        inputs.iter_mut().try_for_each(|file| file.bind(key).map(drop))?;
        if let Some(public) = &options.rerandomize {
            key.key_tag().check(&public.tag())?;
        }
        let wiring = Wiring::new(circuit, &inputs, &options.renames)?;
        let (instances, cycles) =
            (count_instances(&inputs)?, count_cycles(&inputs, options.cycles)?);
        if options.trace && instances != 1 {
            refuse!("expected one instance for a trace, found {instances}");
        }
        if options.trace && options.checkpoint.is_some() {
            refuse!("a checkpoint does not keep earlier outputs, so a trace cannot have one");
        }
        let (mut checkpoint, mut resumed) = (None, None);
        if let Some(path) = options.checkpoint.as_ref().filter(|_| circuit.flip_flops() > 0) {
            let run = RunIdentity::new(circuit, &inputs, &wiring.connections, instances)?;
            resumed = checkpoint.insert(CheckpointFile::lock(path, run)?).resume(key, cycles)?;
        }
        let files = inputs.into_iter().map(InputFile::new).collect::<Result<_>>()?;
        let (circuit, report, fold) = (circuit.clone(), None, None);
        Ok(Self {
            circuit,
            options,
            wiring,
            files,
            instances,
            cycles,
            checkpoint,
            resumed,
            report,
            fold,
        })
    }

    /// The number of instances in the files.
    pub fn instances(&self) -> usize {
        self.instances
    }

    /// Writes one instance: the outputs of all of them, combined by a fold of its circuit.
    pub fn fold(self, fold: CircuitFold) -> Result<Self> {
        if !fold.0.circuit.is_clone_of(&self.circuit) {
            refuse!("expected a fold of the evaluation's own circuit, found one of another");
        }
        if self.options.trace {
            refuse!("a trace has one instance, so it cannot be folded");
        }
        Ok(Self { fold: Some(fold), ..self })
    }

    /// Each file that has ports which feed no input, with their names.
    #[doc(hidden)]
    pub fn unused_ports(&self) -> &[(PathBuf, Vec<String>)] {
        &self.wiring.unused
    }

    /// The cycles in the checkpoint that it resumes from.
    pub fn resumes_after(&self) -> Option<usize> {
        self.resumed.as_ref().map(|&(_, cycles)| cycles)
    }

    /// The instances that it has in memory at a time, and that a plan is best compiled for: whole
    /// waves of the devices, if they fit.
    pub fn instances_at_once(&self, evaluator: &Evaluator) -> usize {
        let outputs: usize = self.circuit.outputs().iter().map(|port| port.width()).sum();
        let own = outputs + 2 * self.circuit.flip_flops();
        let width = self.files.iter().map(InputFile::width).fold(own, usize::saturating_add);
        let each = evaluator.parameters().ciphertext_shape().bytes().saturating_mul(width.max(1));
        let [usual, most] =
            [USUAL_CHUNK_BYTES, LARGEST_CHUNK_BYTES].map(|bytes| (bytes / each).max(1));
        usual.next_multiple_of(evaluator.wave()).min(most).min(self.instances).max(1)
    }

    /// Calls `report` as the work gets done. What a checkpoint holds already is not counted.
    #[must_use]
    pub fn on_progress(self, report: impl FnMut(Progress) + Send + 'a) -> Self {
        Self { report: Some(Box::new(report)), ..self }
    }

    /// Runs a plan of its circuit, and writes the results. They may replace an input file.
    pub fn run(self, plan: &Plan, output: Draft) -> Result<()> {
        let Self { circuit, options, instances, cycles, .. } = &self;
        if !plan.mapped().circuit().is_clone_of(circuit) {
            refuse!("expected a plan of the evaluation's own circuit, found one of another");
        }
        if options.checkpoint.as_ref().is_some_and(|path| file::is_same(path, output.name())) {
            let file = output.name().display();
            refuse!("{file}: expected one path for the checkpoint and another for the results");
        }
        let key = plan.evaluator();
        let writer = match options.trace {
            true => Writer::by_cycle(output, *cycles, &Ciphertexts::new(key, 1))?,
            false => Writer::new(output, if self.fold.is_some() { 1 } else { *instances }),
        };
        let writer = if options.pack { writer.packed_by(key)? } else { writer };
        let ports = self
            .fold
            .as_ref()
            .map_or_else(|| output_fields(circuit), |fold| fold.0.fields.to_vec());
        let signed = ports.iter().filter(|port| port.signed);
        let mut writer = writer.with_signed(signed.map(|port| port.name.as_str()));
        let heeding =
            options.cancel.as_ref().map_or(key.clone(), |cancel| key.cancelled_by(cancel));
        let mut folding = self.fold.as_ref().map(|fold| OutputFolding::new(&fold.0, &heeding));

        let chunk = self.instances_at_once(key);
        let Self { options, instances, cycles, checkpoint, resumed, .. } = self;
        let (mut state, mut done) = resumed.map_or((None, 0), |(state, done)| (Some(state), done));
        let repeats = options.trace || self.files.iter().any(InputFile::has_cycles);
        let work = if repeats || self.circuit.flip_flops() > 0 { cycles - done } else { 1 };
        let total = plan.mapped().bootstraps_in(instances, work, state.is_none());
        let mut passes = Passes {
            plan,
            files: self.files,
            connections: self.wiring.connections,
            instances,
            chunk,
            trace: options.trace,
            cancel: options.cancel,
            report: self.report,
            progress: Progress::new(0, total),
        };
        if let Some(checkpoint) = &checkpoint {
            let every = options.checkpoint_every.map(usize::from);
            state = advance(&mut passes, checkpoint, done..cycles - 1, every, state)?;
            done = cycles - 1;
        }
        let rerandomize = options.rerandomize.as_ref();
        passes.run(done..cycles, state, |count, outputs, _| match &mut folding {
            Some(folding) => folding.push(count, &outputs),
            None => writer.write(&results(key, count, outputs, rerandomize)?),
        })?;
        if let Some(folding) = folding {
            writer.write(&results(key, 1, folding.finish()?, rerandomize)?)?;
        }
        writer.finish()
    }
}

/// Runs `cycles` on from `state`, with a checkpoint after each pass, and returns the last.
fn advance(
    passes: &mut Passes,
    checkpoint: &CheckpointFile,
    mut cycles: std::ops::Range<usize>,
    every: Option<usize>,
    mut state: Option<Reader>,
) -> Result<Option<Reader>> {
    let (key, width) = (passes.plan.evaluator(), passes.plan.state_width());
    // The first pass is short, so that a path that cannot be written shows at once.
    let mut paced = 1;
    while !cycles.is_empty() {
        let (started, length) = (Instant::now(), every.unwrap_or(paced).min(cycles.len()));
        let end = cycles.start + length;
        let mut writer = checkpoint.writer(end)?;
        passes.run(cycles.start..end, state, |count, _, state| {
            let state = state.take().expect("a circuit with a checkpoint has flip-flops");
            let mut chunk = Ciphertexts::new(key, count);
            chunk.insert_bits(STATE_PORT, width, state)?;
            writer.write(&chunk)
        })?;
        writer.finish()?;
        (state, cycles.start) = (Some(checkpoint.read_back(key, end)?), end);
        let growth = CHECKPOINT_INTERVAL.div_duration_f64(started.elapsed()).min(2.0);
        paced = ((length as f64 * growth) as usize).max(1);
    }
    Ok(state)
}

fn results(
    key: &Evaluator,
    count: usize,
    outputs: Outputs<Bits>,
    rerandomize: Option<&PublicKey>,
) -> Result<Ciphertexts> {
    let ports: Vec<_> = outputs.iter().map(|(port, _)| port.clone()).collect();
    let mut results = Ciphertexts::new(key, count);
    for (port, bits) in ports.iter().zip(outputs.into_values()) {
        let bits = match rerandomize {
            Some(public) => public.rerandomize_bits(&bits)?,
            None => bits,
        };
        results.insert_bits(port.name(), port.width(), bits)?;
    }
    Ok(results)
}

impl fmt::Debug for Evaluation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Evaluation")
            .field("circuit", &self.circuit)
            .field("instances", &self.instances)
            .field("cycles", &self.cycles)
            .finish_non_exhaustive()
    }
}
