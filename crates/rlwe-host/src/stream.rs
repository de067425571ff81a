//! A queue of transfers and operations.

use std::ops::Range;

use oxtorus_driver::{Launcher, Stream};
use oxtorus_rlwe_cpu::{self as cpu, Batch, Execute, Op};
use oxtorus_rlwe_kernels::catalogue::Kernels;

use crate::batch::{GpuBatch, Pending};
use crate::context::GpuContext;
use crate::launch::{Held, Queue};
use crate::operations::{Call, Operand};
use crate::{Error, PTX, Result, Stopwatch};

/// A batch runs in chunks that touch about this much memory, and at most one part in
/// [`CHUNK_SHARE`] of the card's.
const MOST_CHUNK_BYTES: u64 = 2 << 30;
const CHUNK_SHARE: u64 = 16;

/// No launch takes a multiprocessor longer for each byte that its chunk touches. The slowest are a
/// conversion from 90 primes, and the FFT of CKKS where f64 is slow.
const MOST_CYCLES_A_BYTE: f64 = 4.0;

/// Work on a GPU, in order. Its calls return once the work is queued. Clones share the queue.
#[derive(Clone, Debug)]
pub struct GpuStream {
    context: GpuContext,
    stream: Stream,
    stopwatch: Option<Stopwatch>,
}

impl GpuStream {
    /// A stream that runs independently of all others.
    pub fn new(context: &GpuContext) -> Result<Self> {
        Ok(Self { context: context.clone(), stream: context.gpu().stream()?, stopwatch: None })
    }

    /// A clone that waits for each of its launches, and times it.
    #[must_use]
    pub fn timed_by(&self, stopwatch: &Stopwatch) -> Self {
        Self { stopwatch: Some(stopwatch.clone()), ..self.clone() }
    }

    /// The parameters and the card.
    pub fn context(&self) -> &GpuContext {
        &self.context
    }

    /// Blocks until the work queued so far is done.
    pub fn synchronize(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    /// See [`oxtorus_driver::Stream::settle`].
    pub fn settle(&self) {
        self.stream.settle();
    }

    /// Copies a batch to the card.
    pub fn upload(&self, batch: &Batch) -> Result<GpuBatch> {
        self.upload_part(batch, 0..batch.shape().len)
    }

    /// Copies some elements of a batch to the card.
    pub fn upload_part(&self, batch: &Batch, elements: Range<usize>) -> Result<GpuBatch> {
        GpuBatch::upload(&self.stream, batch, elements)
    }

    /// Starts copying a batch to the host.
    pub fn download(&self, batch: &GpuBatch) -> Result<Pending> {
        batch.download(&self.stream)
    }

    /// The given elements of each batch, in a row. There is at least one batch, and their shapes
    /// differ at most in length.
    pub fn gather(&self, pieces: &[(&GpuBatch, Range<usize>)]) -> Result<GpuBatch> {
        let len = pieces.iter().map(|(_, elements)| elements.len()).sum();
        let shapes: Vec<_> = pieces.iter().map(|(batch, _)| batch.shape().with_len(len)).collect();
        let Some(&shape) = shapes.first().filter(|&first| shapes.iter().all(|it| it == first))
        else {
            let (expected, found) = ("batches of one shape".into(), format!("{shapes:?}"));
            return Err(cpu::Error::WrongShape { expected, found }.into());
        };
        let (mut whole, mut start) = (GpuBatch::allocate(&self.stream, shape)?, 0);
        for (batch, elements) in pieces {
            whole.copy(&self.stream, start, batch, elements.clone())?;
            start += elements.len();
        }
        Ok(whole)
    }

    /// Queues `call` in chunks, which shrink while their scratch space does not fit.
    fn queue<W: Kernels>(&self, launcher: &Launcher, call: &Call) -> Result<()> {
        let card = self.context.gpu().properties().model;
        let budget = MOST_CHUNK_BYTES.min(card.memory_bytes / CHUNK_SHARE) as usize;
        let budget = budget.min(card.most_blocks(MOST_CYCLES_A_BYTE));
        let (len, mut first) = (call.outputs[0].shape.len, 0);
        let mut most = len.div_ceil((len * call.item_bytes()).div_ceil(budget).max(1));
        while first < len {
            let (items, held) = (most.min(len - first), Held::default());
            let launcher = launcher.nested();
            let stopwatch = self.stopwatch.as_ref();
            let queue = Queue::<W>::new(&self.context, &launcher, &held, items as u32, stopwatch)?;
            match call.queue(&queue, first) {
                Ok(()) => first += items,
                Err(Error::Driver(error)) if error.is_out_of_memory() && items > 1 => {
                    most = items / 2
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl Execute for GpuStream {
    type Buffer = GpuBatch;
    type Error = Error;

    fn run(&self, op: &Op, inputs: &[&GpuBatch], keys: &[&GpuBatch]) -> Result<Vec<GpuBatch>> {
        let parameters = self.context.parameters();
        let shapes =
            |batches: &[&GpuBatch]| batches.iter().map(|it| it.shape()).collect::<Vec<_>>();
        let shapes = op.outputs(parameters, &shapes(inputs), &shapes(keys))?;
        let allocate = |shape| GpuBatch::allocate(&self.stream, shape);
        let mut results = shapes.into_iter().map(allocate).collect::<Result<Vec<_>>>()?;

        let launcher = self.stream.launcher(&PTX);
        let mut operands = Vec::new();
        for batch in inputs.iter().chain(keys) {
            operands.push(Operand { shape: batch.shape(), words: launcher.read(&batch.storage)? });
        }
        for batch in &mut results {
            operands
                .push(Operand { shape: batch.shape(), words: launcher.write(&mut batch.storage)? });
        }
        let (inputs, rest) = operands.split_at(inputs.len());
        let (keys, outputs) = rest.split_at(keys.len());
        let call = Call { op, inputs, keys, outputs };
        match parameters.word_bits() {
            32 => self.queue::<u32>(&launcher, &call)?,
            _ => self.queue::<u64>(&launcher, &call)?,
        }
        Ok(results)
    }
}
