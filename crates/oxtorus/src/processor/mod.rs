//! The one place that tells the CPU from a GPU. Everything above runs programs through a [`Queue`].

mod handles;
mod queue;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use oxtorus_host::{GpuKey, GpuPacker};
use oxtorus_tfhe_cpu::{CpuKey, CpuPacker, Gate, PackingKey, Program, Shape};
use oxtorus_threads::concurrently;

pub(crate) use self::handles::{Buffer, Download, Marker, Packer, Prepared};
pub(crate) use self::queue::Queue;
use crate::{Arithmetic, Backend, Result, ServerKey};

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
        if let Some(Queue::Gpu(stream)) = self.queue.take() {
            stream.settle();
            self.device.idle().push(Queue::Gpu(stream));
        }
    }
}
