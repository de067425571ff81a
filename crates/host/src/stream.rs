//! Queues of work for one key, and ciphertexts in device memory.

use std::ops::Range;
use std::sync::Arc;

use oxtorus_device::Global;
use oxtorus_driver::{Buffer, Stream};
use oxtorus_kernels::combine::Row;
use oxtorus_tfhe_cpu::{Batch, Error as SchemeError, Program, Shape, Slot, Table, Watch};

use crate::rotation::Rotations;
use crate::{Event, GpuKey, GpuProgram, PTX, Result, execute};

/// Kernels number ciphertexts and blocks in 31 bits.
const LARGEST_BATCH: usize = i32::MAX as usize;

/// Ciphertexts in device memory, laid out as a [`Batch`].
#[derive(Debug)]
pub struct GpuBatch {
    shape: Shape,
    pub(crate) bytes: Buffer<u8>,
}

impl GpuBatch {
    /// The number of ciphertexts.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.shape.bytes()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The size of each.
    pub fn shape(&self) -> Shape {
        self.shape
    }
}

/// Ciphertexts on their way to the host. It may be dropped without waiting.
#[must_use = "the ciphertexts arrive through `wait`"]
pub struct Pending {
    shape: Shape,
    count: usize,
    bytes: oxtorus_driver::Pending<u8>,
}

impl Pending {
    /// Blocks until they have arrived.
    pub fn wait(self) -> Result<Batch> {
        let mut batch = Batch::try_zeroed(self.shape, self.count)?;
        self.wait_into(batch.as_bytes_mut())?;
        Ok(batch)
    }

    /// As [`Self::wait`], into the start of `bytes`.
    pub fn wait_into(self, bytes: &mut [u8]) -> Result<()> {
        Ok(self.bytes.wait_into(bytes)?)
    }
}

/// A queue of work with one key. Calls return at once, and the work runs in their order.
///
/// A [`GpuBatch`] may be used on any stream of its GPU, and such uses are ordered for the caller.
/// Ranges count ciphertexts.
#[derive(Clone)]
pub struct GpuStream {
    pub(crate) key: GpuKey,
    pub(crate) stream: Stream,
}

fn in_bytes(shape: Shape, range: Range<usize>) -> Range<usize> {
    range.start.saturating_mul(shape.bytes())..range.end.saturating_mul(shape.bytes())
}

impl GpuStream {
    /// The key that it evaluates with.
    pub fn key(&self) -> &GpuKey {
        &self.key
    }

    /// Room for `count` of the key's ciphertexts, with arbitrary contents.
    pub fn allocate(&self, count: usize) -> Result<GpuBatch> {
        self.allocate_shaped(self.key.parameters().ciphertext_shape(), count)
    }

    /// [`Self::allocate`] for ciphertexts of any shape.
    pub fn allocate_shaped(&self, shape: Shape, count: usize) -> Result<GpuBatch> {
        let bytes = self.stream.allocate(count.saturating_mul(shape.bytes()))?;
        if count > LARGEST_BATCH {
            let (what, expected) = ("ciphertexts at most in a GPU buffer", LARGEST_BATCH);
            return Err(SchemeError::WrongLength { what, expected, found: count }.into());
        }
        Ok(GpuBatch { shape, bytes })
    }

    /// A copy of `range` of `batch`, which may have any shape.
    pub fn upload(&self, batch: &Batch, range: Range<usize>) -> Result<GpuBatch> {
        let missing = oxtorus_driver::Error::OutOfRange { end: range.end, len: batch.len() };
        let bytes = batch.as_bytes().get(in_bytes(batch.shape(), range.clone())).ok_or(missing)?;
        let mut resident = self.allocate_shaped(batch.shape(), range.len())?;
        self.stream.upload_into(bytes, &mut resident.bytes, 0)?;
        Ok(resident)
    }

    /// Starts copying `range` of `batch` to the host.
    pub fn download(&self, batch: &GpuBatch, range: Range<usize>) -> Result<Pending> {
        let (shape, count) = (batch.shape, range.len());
        Ok(Pending {
            shape,
            count,
            bytes: self.stream.download(&batch.bytes, in_bytes(shape, range))?,
        })
    }

    /// Copies `range` of `from` into `to`, from its ciphertext `start` on.
    pub fn copy(
        &self,
        from: &GpuBatch,
        range: Range<usize>,
        to: &mut GpuBatch,
        start: usize,
    ) -> Result<()> {
        to.shape.check(from.shape)?;
        let start = start.saturating_mul(to.shape.bytes());
        Ok(self.stream.copy(&from.bytes, in_bytes(from.shape, range), &mut to.bytes, start)?)
    }

    /// [`Self::copy`] between batches of any shapes, counting bytes.
    pub fn copy_bytes(
        &self,
        from: &GpuBatch,
        range: Range<usize>,
        to: &mut GpuBatch,
        start: usize,
    ) -> Result<()> {
        Ok(self.stream.copy(&from.bytes, range, &mut to.bytes, start)?)
    }

    /// Uploads a program, to be run any number of times.
    pub fn prepare(&self, program: &Arc<Program>) -> Result<GpuProgram> {
        GpuProgram::upload(&self.stream, program, self.key.parameters().order())
    }

    /// Runs a program on `instances` instances. `inputs` are its buffers 1, 2 and 3, and `output`
    /// is buffer 0, whose other slots keep their contents. A run that finds no memory has written
    /// nothing.
    pub fn run(
        &self,
        program: &GpuProgram,
        instances: usize,
        inputs: &[&GpuBatch],
        output: &mut GpuBatch,
    ) -> Result<()> {
        self.run_watched(program, instances, inputs, output, None)
    }

    /// [`Self::run`]. With a `watch` it queues short pieces, between which that may wait or end it.
    pub fn run_watched(
        &self,
        program: &GpuProgram,
        instances: usize,
        inputs: &[&GpuBatch],
        output: &mut GpuBatch,
        watch: Option<Watch>,
    ) -> Result<()> {
        let parameters = self.key.parameters();
        if program.order != parameters.order() {
            let cause = "it was prepared for a key that switches and rotates in the other order";
            return Err(SchemeError::InvalidProgram(cause.into()).into());
        }
        for batch in inputs.iter().chain([&&*output]) {
            parameters.ciphertext_shape().check(batch.shape)?;
        }
        let lengths: Vec<_> = inputs.iter().map(|input| input.len()).collect();
        program.source.check_buffers(instances, &lengths, output.len())?;
        if instances == 0 {
            return Ok(());
        }
        let launcher = self.stream.launcher(&PTX);
        let mut buffers = [Global::EMPTY; Slot::BUFFERS];
        buffers[0] = launcher.write(&mut output.bytes)?;
        for (view, input) in buffers[1..].iter_mut().zip(inputs) {
            *view = launcher.read(&input.bytes)?;
        }
        // SAFETY: the shapes and lengths were just checked, and no batch passes `LARGEST_BATCH`.
        unsafe { execute::run(&self.key.0, &launcher, program, instances, buffers, watch) }
    }

    /// The key switch alone: from the ring's level to the small one.
    pub fn key_switch(&self, input: &GpuBatch) -> Result<GpuBatch> {
        let (key, stream) = (&self.key.0, &self.stream);
        key.parameters.ring_shape().check(input.shape)?;
        let mut output = self.allocate_shaped(key.parameters.small_shape(), input.len())?;
        let mut digits = stream.allocate(input.len() * key.switch.digit_words())?;
        let launcher = stream.launcher(&PTX);
        let (from, to) = (launcher.read(&input.bytes)?, launcher.write(&mut output.bytes)?.cast());
        // SAFETY: all three were sized for the input's length.
        unsafe {
            key.switch.launch(
                &launcher,
                from,
                launcher.write(&mut digits)?,
                to,
                input.len() as u32,
            )?
        };
        Ok(output)
    }

    /// The modulus switch, the rotation of `table` and the extraction alone: from the small level
    /// to the ring's.
    pub fn blind_rotate(&self, input: &GpuBatch, table: &Table) -> Result<GpuBatch> {
        let (key, stream) = (&self.key.0, &self.stream);
        key.parameters.small_shape().check(input.shape)?;
        let mut output = self.allocate_shaped(key.parameters.ring_shape(), input.len())?;
        let (row, table) =
            (stream.upload::<Row>(&[bytemuck::Zeroable::zeroed()])?, stream.upload(table)?);
        let mut workspace = stream.allocate(key.rotation.workspace_bytes(input.len()))?;
        let launcher = stream.launcher(&PTX);
        let batch = Rotations {
            inputs: launcher.read(&input.bytes)?.cast(),
            outputs: launcher.write(&mut output.bytes)?,
            rows: launcher.read(&row)?,
            tables: launcher.read(&table)?,
            workspace: launcher.write(&mut workspace)?,
            instances: input.len() as u32,
            count: input.len(),
            whole: false,
        };
        // SAFETY: both batches hold `count` ciphertexts, all instances of one row with table 0.
        unsafe { key.rotation.launch(&launcher, batch)? };
        Ok(output)
    }

    /// The event of the work queued so far being done.
    pub fn record(&self) -> Result<Event> {
        Ok(self.stream.record()?)
    }

    /// Holds back later work until `event`. The host waits instead if it is another GPU's.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        Ok(self.stream.wait_for(event)?)
    }

    /// Blocks until the work queued so far is done.
    pub fn synchronize(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    /// See [`oxtorus_driver::Stream::settle`].
    pub fn settle(&self) {
        self.stream.settle();
    }
}
