//! The flip-flops of all instances, kept in a file between passes.
//!
//! The last checkpoint is one cycle short of the end. The same command can then write its outputs
//! again, and one with more cycles carries on.

use std::path::{self, Path, PathBuf};
use std::time::{Duration, Instant};

use oxtorus::file::{Checkpoint, Reader, Writer};
use oxtorus::{Ciphertexts, Circuit, ServerKey};
use sha3::{Digest, Sha3_256};

use super::Eval;
use super::pass::Passes;
use super::sources::Sources;
use crate::failure::{Failure, Result, refuse};
use crate::terminal::note;

/// The one port of a checkpoint.
pub const STATE_PORT: &str = "state";

/// The work that a kill may cost, unless a single cycle takes longer.
const INTERVAL: Duration = Duration::from_secs(10);

pub struct Checkpoints {
    path: PathBuf,
    run: [u8; 32],
    /// The clock edges in the file, and those that it should reach.
    cycles: usize,
    last: usize,
    every: Option<usize>,
    state: Option<Reader>,
}

impl Checkpoints {
    /// Takes up the file at `path`, if there is one.
    pub fn open(
        eval: &Eval,
        path: &Path,
        circuit: &Circuit,
        sources: &Sources,
        key: &ServerKey,
    ) -> Result<Self> {
        let file = path.display();
        if path::absolute(path).ok() == path::absolute(&eval.out).ok() {
            refuse!("{file}: expected one path for the checkpoint and another for the results");
        }
        let mut hash = Sha3_256::new();
        circuit.write(&mut hash).map_err(Failure::other)?;
        sources.identify(&mut hash);
        hash.update((sources.instances() as u64).to_le_bytes());
        let mut checkpoints = Self {
            path: path.to_owned(),
            run: hash.finalize().into(),
            cycles: 0,
            last: eval.cycles.of(circuit) - 1,
            every: eval.checkpoint_every.map(usize::from),
            state: None,
        };
        if !path.exists() {
            return Ok(checkpoints);
        }

        let (state, found) = checkpoints.read(key)?;
        if found.cycles() > checkpoints.last as u64 {
            refuse!(
                "{file}: expected a checkpoint before cycle {}, found one after cycle {}; ask for \
                 more cycles, or delete it",
                checkpoints.last + 1,
                found.cycles()
            );
        }
        note(format_args!("resuming from {file} after cycle {}", found.cycles()));
        (checkpoints.cycles, checkpoints.state) = (found.cycles() as usize, Some(state));
        Ok(checkpoints)
    }

    /// The cycles that are done.
    pub fn cycles(&self) -> usize {
        self.cycles
    }

    /// Runs all cycles but the last, and returns the state that the last one starts from.
    pub fn advance(&mut self, passes: &mut Passes, key: &ServerKey) -> Result<Option<Reader>> {
        // The first pass is short, so that a path that cannot be written shows at once.
        let mut stride = 1;
        while self.cycles < self.last {
            let started = Instant::now();
            let cycles = self.every.unwrap_or(stride).min(self.last - self.cycles);
            self.cycles += cycles;
            let checkpoint = Checkpoint::new(self.cycles as u64, self.run);
            let mut writer = Writer::create_checkpoint(&self.path, passes.instances(), checkpoint)?;
            passes.run(cycles, self.state.take(), |count, mut outputs| {
                let state = outputs.take_state().expect("the circuit has flip-flops");
                let mut chunk = Ciphertexts::new(key, count);
                chunk.insert_bits(STATE_PORT, state.len() / count.max(1), state)?;
                Ok(writer.write(&chunk)?)
            })?;
            writer.finish()?;
            self.state = Some(self.read(key)?.0);
            let pace = INTERVAL.div_duration_f64(started.elapsed()).min(2.0);
            stride = ((cycles as f64 * pace) as usize).max(1);
        }
        Ok(self.state.take())
    }

    /// Opens the file, and checks that it is of this run.
    fn read(&self, key: &ServerKey) -> Result<(Reader, Checkpoint)> {
        let mut state = Reader::open_checkpoint(&self.path)?;
        let _ = state.bind(key)?;
        let found = state.summary().checkpoint.expect("the file is a checkpoint");
        if found.run() != self.run {
            refuse!(
                "{}: expected a checkpoint of this run, found one of another circuit or other \
                 inputs; delete it, or choose another path",
                self.path.display()
            );
        }
        Ok((state, found))
    }
}
