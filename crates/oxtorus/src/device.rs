//! The one place that tells the CPU from a GPU. Everything above runs programs through a [`Queue`].
//!
//! A GPU's queue returns at once and works in order. The CPU's does the work during the call.

use std::ops::{Deref, Range};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use oxtorus_tfhe_cpu::{Batch, CpuKey, Program, Shape};

use crate::backend::Target;
use crate::{Arithmetic, Backend, Error, Result, ServerKey};

/// A processor with a server key loaded.
pub(crate) struct Device {
    key: LoadedKey,
    shape: Shape,
    /// Queues between leases, kept for their workspaces.
    idle: Mutex<Vec<Queue>>,
}

enum LoadedKey {
    Cpu(Arc<CpuKey>),
}

impl Device {
    /// Loads `key` on each device of `backend`.
    pub fn open(key: &ServerKey, backend: &Backend) -> Result<Vec<Self>> {
        let parameters = key.parameters();
        let default = parameters.check_fft().map_or(Arithmetic::Ntt, |()| Arithmetic::Fft);
        let arithmetic = backend.arithmetic.unwrap_or(default);
        let key = match backend.target {
            Target::Cpu => LoadedKey::Cpu(Arc::new(CpuKey::new(&key.0, arithmetic)?)),
            _ => return Err(Error::Gpu("this build has no GPU support".into())),
        };
        Ok(vec![Self { key, shape: parameters.ciphertext_shape(), idle: Mutex::default() }])
    }

    pub fn name(&self) -> String {
        match &self.key {
            LoadedKey::Cpu(_) => "CPU".into(),
        }
    }

    /// The CPU's key, which works on host memory without a copy, or `None` on a GPU.
    pub fn cpu_key(&self) -> Option<&CpuKey> {
        match &self.key {
            LoadedKey::Cpu(key) => Some(key),
        }
    }

    /// The rotations that run at the same time when the device is full.
    pub fn wave(&self) -> usize {
        match &self.key {
            LoadedKey::Cpu(_) => rayon::current_num_threads(),
        }
    }

    /// The bytes that can still be allocated, or `None` on the CPU.
    pub fn free_memory(&self) -> Result<Option<usize>> {
        match &self.key {
            LoadedKey::Cpu(_) => Ok(None),
        }
    }

    /// A new queue.
    pub fn queue(&self) -> Result<Queue> {
        match &self.key {
            LoadedKey::Cpu(key) => Ok(Queue::Cpu(key.clone(), self.shape)),
        }
    }

    /// A queue for the length of one blocking call.
    pub fn lease(&self) -> Result<Lease<'_>> {
        let idle = self.idle().pop();
        Ok(Lease { queue: Some(idle.map_or_else(|| self.queue(), Ok)?), device: self })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Queue>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A queue that returns to its device on drop.
pub(crate) struct Lease<'a> {
    queue: Option<Queue>,
    device: &'a Device,
}

impl Deref for Lease<'_> {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        self.queue.as_ref().expect("it is taken only on drop")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.device.idle().extend(self.queue.take());
    }
}

/// Ciphertexts in a device's memory.
pub(crate) enum Buffer {
    Cpu(Batch),
}

impl Buffer {
    pub fn len(&self) -> usize {
        match self {
            Self::Cpu(batch) => batch.len(),
        }
    }

    fn on_cpu(&self) -> Result<&Batch> {
        match self {
            Self::Cpu(batch) => Ok(batch),
        }
    }
}

/// A program in a device's memory. Every queue of that device can run it.
pub(crate) enum Prepared {
    Cpu(Arc<Program>),
}

/// Ciphertexts on their way to the host.
pub(crate) enum Download {
    Cpu(Batch),
}

impl Download {
    pub fn wait(self) -> Result<Batch> {
        match self {
            Self::Cpu(batch) => Ok(batch),
        }
    }

    /// Waits, and writes the ciphertexts to exactly as many bytes.
    pub fn wait_into(self, bytes: &mut [u8]) -> Result<()> {
        match self {
            Self::Cpu(batch) => bytes.copy_from_slice(batch.as_bytes()),
        }
        Ok(())
    }
}

/// A point in a queue's work.
pub(crate) enum Marker {
    Done,
}

impl Marker {
    pub fn is_done(&self) -> Result<bool> {
        match self {
            Self::Done => Ok(true),
        }
    }

    pub fn wait(&self) -> Result<()> {
        match self {
            Self::Done => Ok(()),
        }
    }
}

/// Work for one device, done in order. Ranges count ciphertexts and must be in bounds.
pub(crate) enum Queue {
    Cpu(Arc<CpuKey>, Shape),
}

impl Queue {
    /// Room for `count` ciphertexts, with unspecified contents.
    pub fn allocate(&self, count: usize) -> Result<Buffer> {
        match self {
            Self::Cpu(_, shape) => Ok(Buffer::Cpu(Batch::zeroed(*shape, count))),
        }
    }

    pub fn upload(&self, batch: &Batch, range: Range<usize>) -> Result<Buffer> {
        match self {
            Self::Cpu(..) => Ok(Buffer::Cpu(batch.slice(range).expect("the range is in bounds"))),
        }
    }

    pub fn download(&self, buffer: &Buffer) -> Result<Download> {
        match self {
            Self::Cpu(..) => Ok(Download::Cpu(buffer.on_cpu()?.clone())),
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
            (Self::Cpu(_, shape), Buffer::Cpu(target)) => {
                let size = shape.bytes();
                let bytes = &source.on_cpu()?.as_bytes()[range.start * size..range.end * size];
                target.as_bytes_mut()[at * size..][..bytes.len()].copy_from_slice(bytes);
                Ok(())
            }
        }
    }

    pub fn prepare(&self, program: &Arc<Program>) -> Result<Prepared> {
        match self {
            Self::Cpu(..) => Ok(Prepared::Cpu(program.clone())),
        }
    }

    pub fn run(
        &self,
        program: &Prepared,
        instances: usize,
        inputs: &[&Buffer],
        output: &mut Buffer,
    ) -> Result<()> {
        match (self, program, output) {
            (Self::Cpu(key, _), Prepared::Cpu(program), Buffer::Cpu(output)) => {
                let inputs: Result<Vec<_>> = inputs.iter().map(|input| input.on_cpu()).collect();
                Ok(key.run(program, instances, &inputs?, output)?)
            }
        }
    }

    /// Marks the end of the work given so far.
    pub fn record(&self) -> Result<Marker> {
        match self {
            Self::Cpu(..) => Ok(Marker::Done),
        }
    }

    /// Holds back later work until `marker` is reached.
    pub fn wait_for(&self, marker: &Marker) -> Result<()> {
        marker.wait()
    }

    /// Blocks until all work given so far is done.
    pub fn synchronize(&self) -> Result<()> {
        match self {
            Self::Cpu(..) => Ok(()),
        }
    }
}
