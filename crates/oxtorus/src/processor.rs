//! The one place that tells the CPU from a GPU. Everything above runs programs through a [`Queue`].
//!
//! A GPU's queue returns at once and works in order. The CPU's does the work during the call.

use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use oxtorus_host::{GpuBatch, GpuKey, GpuPacker, GpuProgram, GpuStream};
use oxtorus_tfhe_cpu::{Batch, CpuKey, CpuPacker, Gate, PackingKey, Program, Shape, Watch};
use oxtorus_threads::concurrently;

use crate::{Arithmetic, Backend, Error, Result, ServerKey};

/// The CPU or one GPU, with a server key loaded.
pub(crate) struct Processor {
    key: LoadedKey,
    /// Queues between leases, kept so that a blocking call need not create any.
    idle: Mutex<Vec<Queue>>,
    /// The program of each gate used so far. Uploading it would add 5% to a lone gate's time.
    gates: Mutex<HashMap<Gate, Arc<Prepared>>>,
    /// Loaded on first use, since most evaluators never pack.
    packer: OnceLock<Packer>,
}

enum LoadedKey {
    Cpu(Arc<CpuKey>, Shape),
    Gpu(GpuKey),
}

impl Processor {
    /// Loads `key` on each device of `backend`. There is at least one.
    pub fn open(key: &ServerKey, backend: &Backend) -> Result<Vec<Self>> {
        let with_key = |key| Self {
            key,
            idle: Mutex::default(),
            gates: Mutex::default(),
            packer: OnceLock::new(),
        };
        if backend.is_cpu() {
            let shape = key.parameters().ciphertext_shape();
            let key = CpuKey::new(&key.0, backend.arithmetic_for(key.parameters()))?;
            return Ok(vec![with_key(LoadedKey::Cpu(Arc::new(key), shape))]);
        }
        concurrently(backend.devices.open(false)?, |gpu| {
            let loaded = match backend.arithmetic {
                Some(named) => GpuKey::new(&gpu, &key.0, named)?,
                None => GpuKey::fastest(&gpu, &key.0)?,
            };
            Ok(with_key(LoadedKey::Gpu(loaded)))
        })
    }

    pub fn arithmetic(&self) -> Arithmetic {
        match &self.key {
            LoadedKey::Cpu(key, _) => key.arithmetic(),
            LoadedKey::Gpu(key) => key.arithmetic(),
        }
    }

    pub fn poor_fit(&self) -> Option<String> {
        if let LoadedKey::Gpu(key) = &self.key { key.poor_fit() } else { None }
    }

    pub fn name(&self) -> String {
        match &self.key {
            LoadedKey::Cpu(..) => "CPU".into(),
            LoadedKey::Gpu(key) => key.gpu().properties().name.clone(),
        }
    }

    /// The CPU's key, which works on host memory without a copy, or `None` on a GPU.
    pub fn cpu_key(&self) -> Option<&CpuKey> {
        match &self.key {
            LoadedKey::Cpu(key, _) => Some(key),
            LoadedKey::Gpu(_) => None,
        }
    }

    /// The rotations that run at the same time when the device is full.
    pub fn wave(&self) -> usize {
        match &self.key {
            LoadedKey::Cpu(..) => oxtorus_threads::thread_count(),
            LoadedKey::Gpu(key) => key.wave(),
        }
    }

    /// Ascending numbers of bootstraps up to a wave, each with the time of a level of up to that many.
    pub fn level_times(&self) -> Vec<(usize, f64)> {
        match &self.key {
            LoadedKey::Cpu(..) => vec![(self.wave(), 1.0)],
            LoadedKey::Gpu(key) => key.level_times(),
        }
    }

    /// The bytes that can still be allocated, or `None` on the CPU.
    pub fn free_memory(&self) -> Result<Option<usize>> {
        match &self.key {
            LoadedKey::Cpu(..) => Ok(None),
            LoadedKey::Gpu(key) => Ok(Some(key.gpu().free_memory()?)),
        }
    }

    /// A new queue.
    pub fn queue(&self) -> Result<Queue> {
        match &self.key {
            LoadedKey::Cpu(key, shape) => Ok(Queue::Cpu(key.clone(), *shape)),
            LoadedKey::Gpu(key) => Ok(Queue::Gpu(key.stream()?)),
        }
    }

    /// A queue for the length of one blocking call.
    pub fn lease(&self) -> Result<Lease<'_>> {
        // The CPU's queues cost nothing, and taking no lock keeps it usable after a fork.
        let idle = if self.cpu_key().is_some() { None } else { self.idle().pop() };
        Ok(Lease { queue: Some(idle.map_or_else(|| self.queue(), Ok)?), device: self })
    }

    /// [`Program::gate`], prepared once for all queues.
    pub fn gate_program(&self, gate: Gate) -> Result<Arc<Prepared>> {
        if self.cpu_key().is_some() {
            return Ok(Arc::new(Prepared::Cpu(Arc::new(Program::gate(gate)))));
        }
        let mut gates = self.gates.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = gates.get(&gate) {
            return Ok(program.clone());
        }
        // Every reader waits for the queue that uploaded it, so that is one with no other work.
        let program = Arc::new(self.queue()?.prepare(&Arc::new(Program::gate(gate)))?);
        gates.insert(gate, program.clone());
        Ok(program)
    }

    /// The packing key of its server key, loaded once for all queues.
    pub fn packer(&self, key: &PackingKey) -> Result<&Packer> {
        if let Some(packer) = self.packer.get() {
            return Ok(packer);
        }
        let packer = match self.queue()? {
            Queue::Cpu(..) => Packer::Cpu(CpuPacker::new(key)?),
            Queue::Gpu(stream) => Packer::Gpu(GpuPacker::new(&stream, key)?),
        };
        Ok(self.packer.get_or_init(|| packer))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Queue>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A queue that returns to its device on drop.
pub(crate) struct Lease<'a> {
    queue: Option<Queue>,
    device: &'a Processor,
}

impl Deref for Lease<'_> {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        self.queue.as_ref().expect("it is taken only on drop")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if self.device.cpu_key().is_none() {
            self.device.idle().extend(self.queue.take());
        }
    }
}

/// Ciphertexts in a device's memory.
pub(crate) enum Buffer {
    Cpu(Batch),
    Gpu(GpuBatch),
}

impl Buffer {
    pub fn len(&self) -> usize {
        match self {
            Self::Cpu(batch) => batch.len(),
            Self::Gpu(batch) => batch.len(),
        }
    }

    pub fn shape(&self) -> Shape {
        match self {
            Self::Cpu(batch) => batch.shape(),
            Self::Gpu(batch) => batch.shape(),
        }
    }

    pub fn on_cpu(&self) -> Result<&Batch> {
        if let Self::Cpu(batch) = self { Ok(batch) } else { Err(Error::WrongDevice) }
    }

    pub fn on_gpu(&self) -> Result<&GpuBatch> {
        if let Self::Gpu(batch) = self { Ok(batch) } else { Err(Error::WrongDevice) }
    }
}

/// A program in a device's memory. Every queue of that device can run it.
pub(crate) enum Prepared {
    Cpu(Arc<Program>),
    Gpu(Box<GpuProgram>),
}

/// A packing key in a device's memory.
pub(crate) enum Packer {
    Cpu(CpuPacker),
    Gpu(GpuPacker),
}

/// Ciphertexts on their way to the host.
pub(crate) enum Download {
    Cpu(Batch),
    Gpu(oxtorus_host::Pending),
}

impl Download {
    pub fn wait(self) -> Result<Batch> {
        match self {
            Self::Cpu(batch) => Ok(batch),
            Self::Gpu(pending) => Ok(pending.wait()?),
        }
    }

    /// Waits, and writes the ciphertexts to exactly as many bytes.
    pub fn wait_into(self, bytes: &mut [u8]) -> Result<()> {
        match self {
            Self::Cpu(batch) => bytes.copy_from_slice(batch.as_bytes()),
            Self::Gpu(pending) => pending.wait_into(bytes)?,
        }
        Ok(())
    }
}

/// A point in a queue's work.
pub(crate) enum Marker {
    Done,
    Gpu(oxtorus_host::Event),
}

impl Marker {
    pub fn is_done(&self) -> Result<bool> {
        match self {
            Self::Done => Ok(true),
            Self::Gpu(event) => Ok(event.has_happened()?),
        }
    }

    pub fn wait(&self) -> Result<()> {
        match self {
            Self::Done => Ok(()),
            Self::Gpu(event) => Ok(event.wait()?),
        }
    }
}

/// Work for one device, done in order. Ranges count ciphertexts and must be in bounds.
pub(crate) enum Queue {
    Cpu(Arc<CpuKey>, Shape),
    Gpu(GpuStream),
}

impl Queue {
    /// Room for `count` ciphertexts, with unspecified contents.
    pub fn allocate(&self, count: usize) -> Result<Buffer> {
        match self {
            Self::Cpu(_, shape) => Ok(Buffer::Cpu(Batch::try_zeroed(*shape, count)?)),
            Self::Gpu(stream) => Ok(Buffer::Gpu(stream.allocate(count)?)),
        }
    }

    pub fn upload(&self, batch: &Batch, range: Range<usize>) -> Result<Buffer> {
        match self {
            Self::Cpu(..) => Ok(Buffer::Cpu(batch.try_slice(range)?)),
            Self::Gpu(stream) => Ok(Buffer::Gpu(stream.upload(batch, range)?)),
        }
    }

    pub fn download(&self, buffer: &Buffer) -> Result<Download> {
        match self {
            Self::Cpu(..) => Ok(Download::Cpu(buffer.on_cpu()?.try_slice(0..buffer.len())?)),
            Self::Gpu(stream) => {
                Ok(Download::Gpu(stream.download(buffer.on_gpu()?, 0..buffer.len())?))
            }
        }
    }

    /// Copies `range` of `source` to `target`, from ciphertext `at` on.
    pub fn copy(
        &self,
        source: &Buffer,
        range: Range<usize>,
        target: &mut Buffer,
        at: usize,
    ) -> Result<()> {
        match (self, target) {
            (Self::Cpu(..), Buffer::Cpu(target)) => {
                target.copy_from(at, source.on_cpu()?, range);
                Ok(())
            }
            (Self::Gpu(stream), Buffer::Gpu(target)) => {
                Ok(stream.copy(source.on_gpu()?, range, target, at)?)
            }
            _ => Err(Error::WrongDevice),
        }
    }

    pub fn prepare(&self, program: &Arc<Program>) -> Result<Prepared> {
        match self {
            Self::Cpu(..) => Ok(Prepared::Cpu(program.clone())),
            Self::Gpu(stream) => Ok(Prepared::Gpu(stream.prepare(program)?.into())),
        }
    }

    pub fn run(
        &self,
        program: &Prepared,
        instances: usize,
        inputs: &[&Buffer],
        output: &mut Buffer,
        watch: Option<Watch>,
    ) -> Result<()> {
        match (self, program, output) {
            (Self::Cpu(key, _), Prepared::Cpu(program), Buffer::Cpu(output)) => {
                let inputs: Result<Vec<_>> = inputs.iter().map(|input| input.on_cpu()).collect();
                let watch = watch.unwrap_or_else(Watch::none);
                Ok(key.run_watched(program, instances, &inputs?, output, watch)?)
            }
            (Self::Gpu(stream), Prepared::Gpu(program), Buffer::Gpu(output)) => {
                let inputs: Result<Vec<_>> = inputs.iter().map(|input| input.on_gpu()).collect();
                Ok(stream.run_watched(program, instances, &inputs?, output, watch)?)
            }
            _ => Err(Error::WrongDevice),
        }
    }

    /// The rotations that its GPU runs at the same time, or `None` on the CPU.
    pub fn gpu_wave(&self) -> Option<usize> {
        if let Self::Gpu(stream) = self { Some(stream.key().wave()) } else { None }
    }

    /// One ring ciphertext for every block of inputs.
    pub fn pack(&self, packer: &Packer, inputs: &Buffer) -> Result<Buffer> {
        match (self, packer) {
            (Self::Cpu(..), Packer::Cpu(packer)) => Ok(Buffer::Cpu(packer.pack(inputs.on_cpu()?)?)),
            (Self::Gpu(stream), Packer::Gpu(packer)) => {
                Ok(Buffer::Gpu(packer.pack(stream, inputs.on_gpu()?)?))
            }
            _ => Err(Error::WrongDevice),
        }
    }

    /// Marks the end of the work given so far.
    pub fn record(&self) -> Result<Marker> {
        match self {
            Self::Cpu(..) => Ok(Marker::Done),
            Self::Gpu(stream) => Ok(Marker::Gpu(stream.record()?)),
        }
    }

    /// Holds back later work until `marker` is reached.
    pub fn wait_for(&self, marker: &Marker) -> Result<()> {
        match (self, marker) {
            (Self::Gpu(stream), Marker::Gpu(event)) => Ok(stream.wait_for(event)?),
            _ => marker.wait(),
        }
    }

    /// Blocks until all work given so far is done.
    pub fn synchronize(&self) -> Result<()> {
        match self {
            Self::Cpu(..) => Ok(()),
            Self::Gpu(stream) => Ok(stream.synchronize()?),
        }
    }
}
