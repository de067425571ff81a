//! Runs programs: forms sums, takes them through the two stages, and stores the results.

use super::CpuKey;
use crate::scheme::groups::LARGEST_GROUP;
use crate::scheme::torus::add_multiple;
use crate::{
    Batch, GATE_TABLE, MU, Operation, Order, Program, Result, Shape, Slot, Sum, Table, Watch, Word,
    with_word,
};

/// Groups that each thread gets between two stores. It bounds the workspace, while leaving enough
/// groups to even out the threads' speeds.
const GROUPS_PER_THREAD: usize = 8;

/// Runs a program on buffers that have been checked against it.
pub(super) fn run(
    key: &CpuKey,
    program: &Program,
    instances: usize,
    inputs: &[&Batch],
    output: &mut Batch,
    watch: Watch,
) -> Result<()> {
    let shape = output.shape();
    with_word!(shape.word_bits(), W => {
        let inputs = inputs.iter().map(|input| input.as_slice::<W>()).collect();
        Buffers { shape, instances, inputs, output: output.as_mut_slice(), watch }.run(key, program)
    })
}

struct Buffers<'a, W> {
    shape: Shape,
    instances: usize,
    inputs: Vec<&'a [W]>,
    output: &'a mut [W],
    watch: Watch<'a>,
}

/// One instance of an operation that bootstraps.
struct Job<'a> {
    slot: u32,
    instance: usize,
    operation: Operation<'a>,
}

impl<W: Word> Buffers<'_, W> {
    fn run(&mut self, key: &CpuKey, program: &Program) -> Result<()> {
        let capacity = oxtorus_threads::thread_count() * GROUPS_PER_THREAD * LARGEST_GROUP;
        let mut jobs = Vec::new();
        let mut linear = vec![W::default(); self.shape.words()];
        // No operation of a level reads another's result, so each may be stored when it is ready.
        for level in program.levels() {
            for (slot, operation) in level.operations() {
                for instance in 0..self.instances {
                    if self.watch.is_stopped() {
                        return Ok(());
                    }
                    if let Operation::Linear(sum) = operation {
                        self.form(sum, instance, &mut linear);
                        self.target(slot, instance).copy_from_slice(&linear);
                    } else {
                        jobs.push(Job { slot, instance, operation });
                    }
                    if jobs.len() == capacity {
                        self.bootstrap(key, program.tables(), &mut jobs)?;
                    }
                }
            }
            self.bootstrap(key, program.tables(), &mut jobs)?;
        }
        Ok(())
    }

    /// Runs and removes all jobs.
    fn bootstrap(&mut self, key: &CpuKey, tables: &[Table], jobs: &mut Vec<Job<'_>>) -> Result<()> {
        let rotations = jobs.iter().map(|job| job.operation.rotations()).sum();
        let mut batch = Batch::try_zeroed(self.shape, rotations)?;
        let mut chosen = Vec::with_capacity(rotations);
        let sums =
            jobs.iter().flat_map(|job| job.operation.sums().iter().map(move |sum| (job, sum)));
        for ((job, &sum), words) in sums.zip(batch.as_mut_slice().chunks_mut(self.shape.words())) {
            self.form(sum, job.instance, words);
            chosen.push(match job.operation {
                Operation::Bootstrap(_, table) => &tables[table as usize],
                _ => &GATE_TABLE,
            });
        }

        let order = key.parameters.order();
        if order == Order::SwitchFirst {
            batch = key.key_switch.apply(&batch)?;
        }
        batch = key.rotate(&batch, &chosen, self.watch.stop)?;
        if self.watch.is_stopped() {
            jobs.clear();
            return Ok(());
        }
        with_word!(batch.shape().word_bits(), R => merge_selects::<R>(&mut batch, jobs));
        if order == Order::RotateFirst {
            batch = key.key_switch.apply(&batch)?;
        }

        for (job, result) in jobs.drain(..).zip(batch.as_slice::<W>().chunks(self.shape.words())) {
            let sign = if matches!(job.operation, Operation::Select(_, true)) { -1 } else { 1 };
            for (word, result) in self.target(job.slot, job.instance).iter_mut().zip(result) {
                *word = result.times(sign);
            }
        }
        (self.watch.after_piece)(rotations);
        Ok(())
    }

    fn form(&self, sum: Sum<'_>, instance: usize, words: &mut [W]) {
        words.fill(W::default());
        words[self.shape.dimension] = W::from_top(self.shape.truncate(sum.constant));
        for &(Slot { buffer, index }, weight) in sum.terms {
            let source =
                if buffer == 0 { &*self.output } else { self.inputs[usize::from(buffer) - 1] };
            add_multiple(words, &source[self.span(index, instance)], weight);
        }
    }

    fn target(&mut self, slot: u32, instance: usize) -> &mut [W] {
        let span = self.span(slot, instance);
        &mut self.output[span]
    }

    fn span(&self, slot: u32, instance: usize) -> std::ops::Range<usize> {
        let start = (slot as usize * self.instances + instance) * self.shape.words();
        start..start + self.shape.words()
    }
}

/// Leaves one ciphertext a job, by replacing the two rotations of a select with their sum plus μ.
fn merge_selects<W: Word>(rotated: &mut Batch, jobs: &[Job<'_>]) {
    let size = rotated.shape().words();
    let words = rotated.as_mut_slice::<W>();
    let mut next = 0;
    for (index, job) in jobs.iter().enumerate() {
        words.copy_within(next..next + size, index * size);
        next += size;
        if let Operation::Select(..) = job.operation {
            let (merged, rest) = words.split_at_mut(next);
            let merged = &mut merged[index * size..][..size];
            add_multiple(merged, rest, 1);
            merged[size - 1] = merged[size - 1].plus(W::from_top(MU));
            next += size;
        }
    }
    rotated.resize(jobs.len());
}
