//! The CPU or some GPUs, each with a copy of the keys.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use oxtorus_rlwe_cpu::{Batch, Cpu};
use oxtorus_rlwe_host::{GpuContext, GpuStream};

use super::buffer::Buffer;
use super::worker::{Asked, Queue, Worker};
use crate::key_name::KeyName;
use crate::{Backend, Cancel, Error, Result};

/// There is at least one. Clones share the keys.
#[derive(Clone)]
pub struct Devices {
    processors: Arc<[Processor]>,
    pub cancel: Cancel,
}

struct Processor {
    /// The worker that loaded the keys. Others are made in its image.
    first: Worker,
    /// Streams between calls, kept so that a call need not create any.
    idle: Mutex<Vec<GpuStream>>,
}

impl Devices {
    /// Loads the keys one at a time, so that the host need not hold them all. With `wipe`, a GPU
    /// zeroes all memory that it frees.
    pub fn open(
        cpu: &Cpu,
        backend: &Backend,
        wipe: bool,
        keys: impl IntoIterator<Item = Result<(KeyName, Buffer)>>,
    ) -> Result<Self> {
        let mut workers = Vec::new();
        for gpu in backend.open(wipe)? {
            let stream = GpuStream::new(&GpuContext::new(&gpu, cpu.parameters())?)?;
            workers.push(Worker { queue: Queue::Gpu(stream), ..Worker::on_cpu(cpu) });
        }
        if backend.is_cpu() {
            workers.push(Worker::on_cpu(cpu));
        }
        for key in keys {
            let (name, key) = key?;
            for worker in &mut workers {
                // Only a key that can bootstrap has this one.
                if name == KeyName::ToSparse {
                    worker.compile_kernels()?;
                }
                let held = worker.hold(&key)?;
                Arc::make_mut(&mut worker.keys).insert(name, held);
            }
        }
        workers.iter().try_for_each(Worker::synchronize)?;
        let processors =
            workers.into_iter().map(|first| Processor { first, idle: Mutex::default() });
        Ok(Self { processors: processors.collect(), cancel: Cancel::new() })
    }

    /// A CPU that computes nothing, and notes the keys that it is `asked` for.
    pub fn rehearsing(cpu: &Cpu, asked: &Asked) -> Result<Self> {
        let names = [KeyName::Public, KeyName::Relinearization, KeyName::ToSparse];
        let names = names.into_iter().filter(|name| name.exists(cpu.parameters()));
        let stand_in =
            |name: KeyName| Ok((name, Batch::allocate(name.shape(cpu.parameters()))?.into()));
        let keys = Arc::new(names.map(stand_in).collect::<Result<_>>()?);
        let first = Worker { keys, rehearsal: Some(asked.clone()), ..Worker::on_cpu(cpu) };
        let processors = [Processor { first, idle: Mutex::default() }].into();
        Ok(Self { processors, cancel: Cancel::new() })
    }

    pub fn count(&self) -> usize {
        self.processors.len()
    }

    pub fn is_cpu(&self) -> bool {
        matches!(self.processors[0].first.queue, Queue::Cpu(_))
    }

    pub fn names(&self) -> Vec<String> {
        let name = |processor: &Processor| match &processor.first.queue {
            Queue::Cpu(_) => "CPU".into(),
            Queue::Gpu(stream) => stream.context().gpu().properties().name.clone(),
        };
        self.processors.iter().map(name).collect()
    }

    /// A worker with a queue of its own.
    pub fn worker(&self, device: usize) -> Result<Worker> {
        let missing = || Error::NoSuchDevice { count: self.count(), found: device };
        let processor = self.processors.get(device).ok_or_else(missing)?;
        let queue = match &processor.first.queue {
            Queue::Cpu(cpu) => Queue::Cpu(cpu.clone()),
            Queue::Gpu(first) => {
                let idle = processor.idle().pop();
                Queue::Gpu(idle.map_or_else(|| GpuStream::new(first.context()), Ok)?)
            }
        };
        Ok(Worker { queue, cancel: self.cancel.clone(), ..processor.first.clone() })
    }

    /// Keeps the queue of a worker that has finished, for the next.
    pub(super) fn give_back(&self, device: usize, worker: Worker) {
        if let Queue::Gpu(stream) = worker.queue {
            stream.settle();
            self.processors[device].idle().push(stream);
        }
    }
}

impl Processor {
    fn idle(&self) -> MutexGuard<'_, Vec<GpuStream>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
