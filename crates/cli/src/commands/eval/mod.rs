//! `oxtorus eval`: the server's step, from files of ciphertexts to a file of results.

mod checkpoint;
mod pass;
mod sources;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use oxtorus::file::{Reader, Writer};
use oxtorus::{Ciphertexts, Circuit, Evaluator, PublicKey, ServerKey};

use self::checkpoint::Checkpoints;
use self::pass::Passes;
use self::sources::{Rename, Source, Sources};
use crate::circuit::{CyclesOption, GoalName, Loaded, PublicOption, signed_names};
use crate::failure::{InFile, Result, refuse};
use crate::files::{CHUNK_BYTES, bind, instances_in, is_key_or_ciphertexts};
use crate::options::{BackendOptions, InsecureOption};
use crate::terminal::warn;

/// A chunk grows up to this size if a device needs that many instances to be busy.
const LARGEST_CHUNK_BYTES: usize = 1 << 30;

/// Evaluate a circuit on encrypted inputs, without the secret key
#[derive(clap::Args)]
pub struct Eval {
    /// A Bristol, BLIF, AIGER, Yosys JSON or Verilog file
    circuit: PathBuf,
    /// Files whose ports together give every input. A file of one instance serves all instances
    #[arg(value_name = "CIPHERTEXTS")]
    files: Vec<PathBuf>,
    /// The server key
    #[arg(long)]
    key: PathBuf,
    #[command(flatten)]
    public: PublicOption,
    /// Feed input NEW from port OLD, of any file or of the one named
    #[arg(long, value_name = "[FILE:]OLD=NEW")]
    rename: Vec<Rename>,
    #[command(flatten)]
    cycles: CyclesOption,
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
    #[command(flatten)]
    backend: BackendOptions,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    insecure: InsecureOption,
}

impl Eval {
    pub fn execute(self) -> Result {
        let (key, sources) = self.open_files()?;
        let Loaded { circuit, ports, public } = self.public.load(&self.circuit)?;
        let sources = Sources::join(sources, &self.rename, &ports, &public)?;
        let cycles = self.cycles.for_circuit(&circuit);

        // Whatever can be refused is refused before the long work starts.
        let rerandomizer = self.rerandomizer(&key)?;
        let mut checkpoints = self.checkpoints(&circuit, &sources, &key)?;
        let mut writer = Writer::create(&self.out, sources.instances())?
            .with_signed(signed_names(circuit.outputs()));

        let evaluator = self.backend.evaluator(&key)?;
        let chunk = chunk_size(&evaluator, &circuit, &sources);
        let plan = match self.goal {
            None => evaluator.compile_for(&circuit, chunk),
            Some(goal) => {
                evaluator.compile_mapped(&circuit.map(key.parameters(), goal.into()), chunk)
            }
        }?;

        let left = cycles - checkpoints.as_ref().map_or(0, Checkpoints::cycles);
        let mut passes = Passes::new(plan, sources, chunk, left);
        let (cycles, state) = match &mut checkpoints {
            Some(checkpoints) => (1, checkpoints.advance(&mut passes, &key)?),
            None => (left, None),
        };
        passes.run(cycles, state, |count, outputs| {
            let mut results = Ciphertexts::new(&key, count);
            for (port, bits) in circuit.outputs().iter().zip(outputs.into_values()) {
                let bits = match &rerandomizer {
                    Some(public) => public.rerandomize_bits(&bits)?,
                    None => bits,
                };
                results.insert_bits(port.name(), port.width(), bits)?;
            }
            Ok(writer.write(&results)?)
        })?;
        Ok(writer.finish()?)
    }

    /// The key, turned to the level at which the first file's ciphertexts live, and the files.
    fn open_files(&self) -> Result<(ServerKey, Vec<Source>)> {
        if is_key_or_ciphertexts(&self.circuit) {
            let file = self.circuit.display();
            refuse!(
                "{file}: expected a circuit first, found a key or ciphertexts; those come after it"
            );
        }
        let open = |path: &PathBuf| Ok(Source { reader: Reader::open(path)?, path: path.clone() });
        let mut sources = self.files.iter().map(open).collect::<Result<Vec<_>>>()?;
        let mut key = ServerKey::load(&self.key)?;
        if let Some(first) = sources.first() {
            key = key.with_order(first.reader.summary().parameters.order());
        }
        for Source { reader, path } in &mut sources {
            bind(reader, path, &key, &self.key)?;
        }
        self.insecure.check(key.parameters())?;
        Ok((key, sources))
    }

    fn rerandomizer(&self, key: &ServerKey) -> Result<Option<PublicKey>> {
        let Some(path) = &self.rerandomize else { return Ok(None) };
        let public = PublicKey::load(path)?;
        // An empty port is enough to check that the two keys belong together.
        Ciphertexts::new(key, 0).insert_bits("", 0, public.encrypt_bits(&[])?).in_file(path)?;
        Ok(Some(public))
    }

    fn checkpoints(
        &self,
        circuit: &Circuit,
        sources: &Sources,
        key: &ServerKey,
    ) -> Result<Option<Checkpoints>> {
        let Some(path) = &self.checkpoint else { return Ok(None) };
        if circuit.flip_flops() == 0 {
            warn("the circuit has no flip-flops, so there is nothing to keep in a checkpoint");
            return Ok(None);
        }
        Checkpoints::open(self, path, circuit, sources, key).map(Some)
    }
}

/// The instances to have in memory at a time: whole waves of the devices, if they fit.
fn chunk_size(evaluator: &Evaluator, circuit: &Circuit, sources: &Sources) -> usize {
    let outputs: usize = circuit.outputs().iter().map(|port| port.width()).sum();
    let width = sources.width().saturating_add(outputs + 2 * circuit.flip_flops());
    let [usual, most] = [CHUNK_BYTES, LARGEST_CHUNK_BYTES]
        .map(|bytes| instances_in(bytes, evaluator.parameters(), width));
    usual.next_multiple_of(evaluator.wave()).min(most).min(sources.instances()).max(1)
}
