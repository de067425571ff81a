//! Blocking evaluation of ciphertexts in host memory, on any back end.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::{mem, panic, thread};

use oxtorus_tfhe_cpu::Batch;

use crate::device::{Device, Download};
use crate::encrypted::{Data, Header};
use crate::job::{Elementwise, Job};
use crate::key::KeyTag;
use crate::{Backend, Encrypted, Error, KeyId, Parameters, Result, ServerKey, Stream};

/// The waves in one chunk of a transfer. Only the first upload and the last download are not
/// hidden behind computation, so chunks are kept short.
const WAVES_PER_CHUNK: usize = 2;

/// While the host collects one chunk, another computes and a third uploads.
const CHUNKS_IN_FLIGHT: usize = 3;

/// A server key loaded on the CPU or on one or more GPUs.
///
/// Its methods take and return ciphertexts in host memory and block until the result is there. A
/// batch of any size is shared among the devices and moved in chunks that overlap the computation.
/// To keep data on a device between calls, use a [`Stream`].
///
/// Clones share the loaded key, and any number of threads may call one evaluator at once.
#[derive(Clone)]
pub struct Evaluator {
    pub(crate) key: KeyTag,
    pub(crate) devices: Arc<[Device]>,
    /// Public encryptions of zero, which keep the gates of a circuit apart.
    pub(crate) salts: Arc<Batch>,
}

impl Evaluator {
    /// Loads `key` on every device of `backend`.
    pub fn new(key: &ServerKey, backend: &Backend) -> Result<Self> {
        let devices = Device::open(key, backend)?.into();
        Ok(Self { key: key.tag(), devices, salts: Arc::new(key.0.salts()) })
    }

    /// The parameter set.
    pub fn parameters(&self) -> Parameters {
        self.key.parameters
    }

    /// The identifier of the key whose ciphertexts it takes.
    pub fn key_id(&self) -> KeyId {
        self.key.id
    }

    /// The name of each device, in the order of the back end's list.
    pub fn device_names(&self) -> Vec<String> {
        self.devices.iter().map(Device::name).collect()
    }

    /// The bootstraps that all devices together run at once. Multiples of it waste no time.
    pub fn wave(&self) -> usize {
        self.devices.iter().map(Device::wave).sum()
    }

    /// A new stream on the first device.
    pub fn stream(&self) -> Result<Stream> {
        self.stream_on(0)
    }

    /// A new stream on the device at this position in the back end's list.
    pub fn stream_on(&self, device: usize) -> Result<Stream> {
        let missing = Error::NoSuchDevice { count: self.devices.len(), found: device };
        let queue = self.devices.get(device).ok_or(missing)?.queue()?;
        Ok(Stream { evaluator: self.clone(), device, queue })
    }

    /// Each device with its share of `0..len`, in order, leaving out empty shares.
    pub(crate) fn shares(&self, len: usize) -> impl Iterator<Item = (&Device, Range<usize>)> {
        self.devices.iter().zip(chunks(0..len, len.div_ceil(self.devices.len())))
    }

    fn run(&self, job: &Job, inputs: &[&Batch]) -> Result<Batch> {
        let shape = self.key.parameters.ciphertext_shape();
        let mut output = Batch::zeroed(shape, job.len());
        if let Some(key) = self.devices[0].cpu_key() {
            let (program, instances) = job.program(0..job.len())?;
            key.run(&program, instances, inputs, &mut output)?;
            return Ok(output);
        }
        let mut rest = output.as_bytes_mut();
        let transfers = self.shares(job.len()).map(|(device, elements)| {
            let output = rest.split_off_mut(..elements.len() * shape.bytes());
            Transfer { device, job, inputs, elements, output: output.expect("shares add up") }
        });
        concurrently(transfers, Transfer::run)?;
        Ok(output)
    }
}

impl Elementwise for Evaluator {
    type Held<T: Encrypted> = T;

    fn key(&self) -> &KeyTag {
        &self.key
    }

    fn header<T: Encrypted>(held: &T) -> Header<'_, T::Label> {
        held.data().header()
    }

    fn execute<T: Encrypted>(&self, job: &Job, operands: &[&T], label: T::Label) -> Result<T> {
        let inputs: Vec<_> = operands.iter().map(|operand| &operand.data().batch).collect();
        Ok(T::from_data(Data::new(self.key, self.run(job, &inputs)?, label)))
    }
}

impl fmt::Debug for Evaluator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Evaluator({}, {}, {:?})", self.key.parameters, self.key.id, self.device_names())
    }
}

/// What is left of one GPU's share of a call: the elements, and the bytes for their results.
struct Transfer<'a> {
    device: &'a Device,
    job: &'a Job<'a>,
    inputs: &'a [&'a Batch],
    elements: Range<usize>,
    output: &'a mut [u8],
}

impl Transfer<'_> {
    /// Finishes the share, in smaller chunks each time that the device runs out of memory.
    fn run(mut self) -> Result<()> {
        let mut chunk = self.elements.len().min(WAVES_PER_CHUNK * self.device.wave());
        loop {
            match self.pipeline(chunk) {
                Err(Error::OutOfMemory(_)) if chunk > 1 => chunk = chunk.div_ceil(2),
                outcome => return outcome,
            }
        }
    }

    /// Alternates chunks between two queues, so that one transfers while the other computes.
    fn pipeline(&mut self, chunk: usize) -> Result<()> {
        let queues = if self.elements.len() > chunk { 2 } else { 1 };
        let queues: Vec<_> = (0..queues).map(|_| self.device.lease()).collect::<Result<_>>()?;
        let mut in_flight = VecDeque::new();
        let mut chunks = chunks(self.elements.clone(), chunk).zip(queues.iter().cycle());
        let queued = chunks.try_for_each(|(elements, queue)| {
            if in_flight.len() == CHUNKS_IN_FLIGHT {
                self.collect(in_flight.pop_front().expect("it is full"))?;
            }
            let upload = |input: &&Batch| queue.upload(input, elements.clone());
            let inputs: Vec<_> = self.inputs.iter().map(upload).collect::<Result<_>>()?;
            let mut output = queue.allocate(elements.len())?;
            self.job.enqueue(queue, elements.clone(), &Vec::from_iter(&inputs), &mut output)?;
            in_flight.push_back((elements, queue.download(&output)?));
            Ok(())
        });
        // What was queued before a failure is kept, and collecting it frees memory for a retry.
        queued.and(in_flight.into_iter().try_for_each(|chunk| self.collect(chunk)))
    }

    /// Moves the oldest chunk's results to the output.
    fn collect(&mut self, (elements, download): (Range<usize>, Download)) -> Result<()> {
        if elements.start != self.elements.start {
            // An earlier chunk was lost to an error, so this one will be computed again.
            return Ok(());
        }
        let size = self.output.len() / self.elements.len() * elements.len();
        download.wait_into(&mut self.output[..size])?;
        self.output = &mut mem::take(&mut self.output)[size..];
        self.elements.start = elements.end;
        Ok(())
    }
}

/// `range` in pieces of `size`, the last perhaps shorter.
pub(crate) fn chunks(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size.max(1)).map(move |start| start..end.min(start + size))
}

/// Runs `work` on all items at once, the first on this thread, and returns the results in order.
pub(crate) fn concurrently<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut items = items.into_iter();
    let first = items.next();
    thread::scope(|scope| {
        let others: Vec<_> = items.map(|item| scope.spawn(|| work(item))).collect();
        let joined = others.into_iter().map(|thread| thread.join());
        let others =
            joined.map(|result| result.unwrap_or_else(|cause| panic::resume_unwind(cause)));
        first.map(&work).into_iter().chain(others).collect()
    })
}
