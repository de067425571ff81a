//! One pass over all instances, a chunk at a time, for some cycles.

use oxtorus::file::Reader;
use oxtorus::{Bits, Outputs, Plan};

use super::checkpoint::STATE_PORT;
use super::sources::Sources;
use crate::failure::Result;
use crate::progress::Progress;

/// All passes of a run, which share one progress bar.
pub struct Passes {
    plan: Plan,
    sources: Sources,
    chunk: usize,
    progress: Progress,
    /// In cycles of single instances.
    done: f64,
    total: f64,
}

impl Passes {
    /// The passes will add up to `cycles`.
    pub fn new(plan: Plan, sources: Sources, chunk: usize, cycles: usize) -> Self {
        let total = (cycles as f64 * sources.instances() as f64).max(1.0);
        Self { plan, sources, chunk, progress: Progress::start(), done: 0.0, total }
    }

    pub fn instances(&self) -> usize {
        self.sources.instances()
    }

    /// Runs `cycles` on from `state`, or from the start. `each` gets every chunk's number of
    /// instances and outputs, and is called at least once.
    pub fn run(
        &mut self,
        cycles: usize,
        mut state: Option<Reader>,
        mut each: impl FnMut(usize, Outputs<Bits>) -> Result,
    ) -> Result {
        let instances = self.instances();
        self.sources.rewind()?;
        for start in (0..instances.max(1)).step_by(self.chunk) {
            let count = self.chunk.min(instances - start);
            let state = state.as_mut().map(|state| state.read(count)).transpose()?;
            let work = cycles as f64 * count as f64;
            let show = |report: oxtorus::Progress| {
                let fraction = report.done as f64 / report.total.max(1) as f64;
                self.progress.set((self.done + fraction * work) / self.total);
            };
            let run =
                self.plan.with_inputs(self.sources.next(count)?).instances(count).cycles(cycles);
            let run = run.resume(state.as_ref().map(|state| state.bits(STATE_PORT)).transpose()?);
            let run = if Progress::is_visible() { run.on_progress(show) } else { run };
            each(count, run.run()?)?;
            self.done += work;
        }
        Ok(())
    }
}
