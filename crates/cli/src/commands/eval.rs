//! `oxtorus eval`: the server's step, from files of ciphertexts to a file of results.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use oxtorus::file::{Kind, Reader};
use oxtorus::{
    Ciphertexts, Circuit, Evaluation, EvaluationOptions, MemoryKey, PublicKey, ServerKey,
};

use crate::circuit::{CircuitOptions, CyclesOption, GoalName, mapping};
use crate::failure::{InFile, Result, refuse};
use crate::files::{bind, is_key_or_ciphertexts};
use crate::fold::FoldOptions;
use crate::options::{BackendOptions, InsecureOption};
use crate::outputs::{FilesInUse, is_standard, readable};
use crate::progress::ProgressBar;
use crate::terminal::{note, warn};
use crate::text::listed;

/// Evaluate a circuit on encrypted inputs, without the secret key
#[derive(clap::Args)]
pub struct Eval {
    /// A Verilog, Bristol, BLIF, AIGER, ISCAS bench, Yosys JSON or compiled file
    circuit: PathBuf,
    /// Files whose ports together give every input. A file of one instance serves all instances; `-` is standard input
    #[arg(value_name = "CIPHERTEXTS")]
    files: Vec<PathBuf>,
    /// The server key
    #[arg(long)]
    key: PathBuf,
    /// The key from `keygen --memory-key`, with which memories and wide tables run far faster
    #[arg(long, value_name = "KEY")]
    memory_key: Option<PathBuf>,
    #[command(flatten)]
    circuit_options: CircuitOptions,
    /// Feed input NEW from port OLD, of any file or of the one named
    #[arg(long, value_name = "[FILE:]OLD=NEW", value_parser = rename)]
    rename: Vec<(String, String)>,
    /// A file from `encrypt --stimulus`. It may also stand among the other ciphertexts
    #[arg(long, value_name = "FILE")]
    stimulus: Option<PathBuf>,
    #[command(flatten)]
    cycles: CyclesOption,
    /// Write the outputs of every cycle, for one instance
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    fold: FoldOptions,
    /// Keep the flip-flops in this file as the run goes on, and resume from it if it exists
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The cycles between two checkpoints [default: as many as take about ten seconds]
    #[arg(long, value_name = "N", requires = "checkpoint")]
    checkpoint_every: Option<NonZeroUsize>,
    /// Fix what the mapping keeps small, so that every back end writes the same bytes
    /// [default: whichever is faster here]
    #[arg(long, value_enum)]
    goal: Option<GoalName>,
    /// Re-randomise the results with this public key
    #[arg(long, value_name = "KEY")]
    rerandomize: Option<PathBuf>,
    /// Pack the results into about 5 bytes a bit instead of 4,100. `decrypt` and `eval` read both
    #[arg(long)]
    pack: bool,
    #[command(flatten)]
    backend: BackendOptions,
    /// The file to write, which may be one of the ciphertexts; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    insecure: InsecureOption,
}

fn rename(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (old, new) = text.rsplit_once('=').ok_or("expected OLD=NEW or FILE:OLD=NEW")?;
    Ok((old.into(), new.into()))
}

impl Eval {
    pub fn execute(self) -> Result {
        self.circuit_options.refuse_initial_contents()?;
        let (key, files) = self.open_files()?;
        let options = self.options(&key)?;
        let mut in_use = FilesInUse::default();
        in_use.add("key", [&self.key].into_iter().chain(&self.rerandomize).chain(&self.memory_key));
        in_use.add("checkpoint", &self.checkpoint);
        in_use.add("circuit", [&self.circuit]);
        let circuit = self.load_circuit(&options, &files, &mut in_use)?;
        let combiner = self.fold.load_combiner(&mut in_use)?;
        let has_stimulus = files.iter().any(|file| file.summary().kind == Kind::Cycles);

        // Whatever can be refused is refused before the long work starts.
        let output = in_use.create(&self.out)?;
        let mut evaluation = Evaluation::new(&circuit, &key, files, options)?;
        if let Some(fold) = self.fold.of(&circuit, combiner, evaluation.instances())? {
            evaluation = evaluation.fold(match self.goal {
                Some(goal) => fold.with_goal(goal.into()),
                None => fold,
            })?;
        }
        if !has_stimulus {
            self.cycles.warn_if_forgotten(&circuit);
        }
        self.describe(&evaluation, &circuit);

        let (mut evaluator, set) = (self.backend.evaluator(&key)?, key.parameters());
        if let Some(path) = &self.memory_key {
            evaluator = evaluator.with_memory_key(&MemoryKey::load(path)?).in_file(path)?;
        } else if circuit.has_memories(set) {
            note(
                "the circuit has memories or tables that --memory-key would make faster; the client \
                 makes that key with `keygen --memory-key --key client.key`",
            );
        }
        let instances = evaluation.instances_at_once(&evaluator);
        let plan = mapping(&self.circuit, &circuit, set, || match self.goal {
            None => evaluator.compile_for(&circuit, instances),
            Some(goal) if evaluator.has_memory_key() => {
                evaluator.compile_mapped(&circuit.map_with_memories(set, goal.into())?, instances)
            }
            Some(goal) => evaluator.compile_mapped(&circuit.map(set, goal.into()), instances),
        })?;
        if ProgressBar::is_visible() {
            let mut bar = ProgressBar::start();
            evaluation =
                evaluation.on_progress(move |step| bar.set(step.done as f64 / step.total as f64));
        }
        Ok(evaluation.run(&plan, output)?)
    }

    /// The key, turned to the level at which the first file's ciphertexts live, and the files.
    fn open_files(&self) -> Result<(ServerKey, Vec<Reader>)> {
        if is_key_or_ciphertexts(&self.circuit) {
            let file = self.circuit.display();
            refuse!(
                "{file}: expected a circuit first, found a key or ciphertexts; those come after it"
            );
        }
        let files = self.files.iter().map(|path| Reader::open_with_cycles(readable(path)));
        let mut files = files.collect::<oxtorus::Result<Vec<_>>>()?;
        if let Some(path) = self.stimulus.as_deref().map(readable) {
            let is_table = path.is_file() && !is_key_or_ciphertexts(path);
            let file = (!is_table).then(|| Reader::open_with_cycles(path)).transpose()?;
            match file.filter(|file| file.summary().kind == Kind::Cycles) {
                Some(file) => files.push(file),
                None => {
                    refuse!("{}: expected a file that `encrypt --stimulus` wrote", path.display())
                }
            }
        }
        let mut key = ServerKey::load(&self.key)?;
        if let Some(first) = files.first() {
            key = key.with_order(first.summary().parameters.order());
        }
        files.iter_mut().try_for_each(|file| bind(file, &key, &self.key))?;
        self.insecure.check(key.parameters())?;
        Ok((key, files))
    }

    fn options(&self, key: &ServerKey) -> Result<EvaluationOptions> {
        if self.checkpoint.as_deref().is_some_and(is_standard) {
            refuse!("a checkpoint is read back, so it cannot be standard output");
        }
        let mut options = EvaluationOptions::default();
        options.renames = self.rename.clone();
        options.cycles = self.cycles.get();
        options.trace = self.trace;
        options.pack = self.pack;
        if self.pack {
            key.check_packing().in_file(&self.key)?;
        }
        options.checkpoint = self.checkpoint.clone();
        options.checkpoint_every = self.checkpoint_every;
        if let Some(path) = &self.rerandomize {
            let public = PublicKey::load(path)?;
            // An empty port is enough to check that the two keys belong together.
            Ciphertexts::new(key, 0).insert_bits("", 0, public.encrypt_bits(&[])?).in_file(path)?;
            options.rerandomize = Some(public);
        }
        Ok(options)
    }

    /// A checkpoint holds the flip-flops of the very netlist that wrote it, so one from release
    /// 0.1.0 needs the circuit as that release read it.
    fn load_circuit(
        &self,
        options: &EvaluationOptions,
        files: &[Reader],
        in_use: &mut FilesInUse,
    ) -> Result<Circuit> {
        let current = self.circuit_options.load(&self.circuit, in_use).map(|(circuit, _)| circuit);
        let resumes = |circuit: &Circuit| options.would_resume(circuit, files);
        if !self.checkpoint.as_ref().is_some_and(|path| path.is_file())
            || current.as_ref().is_ok_and(resumes)
        {
            return current;
        }
        let Some(legacy) = self.circuit_options.load_legacy(&self.circuit).filter(resumes) else {
            return current;
        };
        warn(
            "the checkpoint is from release 0.1.0, so the circuit is read as that release read it, \
             without the corrections since",
        );
        Ok(legacy)
    }

    fn describe(&self, evaluation: &Evaluation, circuit: &Circuit) {
        for (file, ports) in evaluation.unused_ports() {
            let names = listed(ports.iter().map(String::as_str), "and");
            note(format_args!("{}: the circuit has no input for {names}", file.display()));
        }
        let Some(checkpoint) = &self.checkpoint else { return };
        if circuit.flip_flops() == 0 {
            warn("the circuit has no flip-flops, so there is nothing to keep in a checkpoint");
        }
        if let Some(cycles) = evaluation.resumes_after() {
            note(format_args!("resuming from {} after cycle {cycles}", checkpoint.display()));
        }
    }
}
