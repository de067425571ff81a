//! One queue of work on one device, with that device's keys.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use oxtorus_rlwe_cpu::{Batch, Cpu, Execute, Op};
use oxtorus_rlwe_host::{GpuBatch, GpuStream, Stopwatch};

use super::buffer::{Buffer, Download};
use crate::key_name::KeyName;
use crate::{Cancel, Error, Parameters, Result};

/// A GPU's queue returns at once and works in order. The CPU's does the work during the call.
#[derive(Clone)]
pub enum Queue {
    Cpu(Cpu),
    Gpu(GpuStream),
}

/// The keys that a rehearsal has asked for.
pub type Asked = Arc<Mutex<BTreeSet<KeyName>>>;

/// Clones share the queue.
#[derive(Clone)]
pub struct Worker {
    pub(super) queue: Queue,
    pub(super) keys: Arc<BTreeMap<KeyName, Buffer>>,
    /// A rehearsal has stand-ins for every key, and gives zeros for every ciphertext.
    pub(super) rehearsal: Option<Asked>,
    pub cancel: Cancel,
}

impl Worker {
    /// The CPU, with no key.
    pub fn on_cpu(cpu: &Cpu) -> Self {
        Self {
            queue: Queue::Cpu(cpu.clone()),
            keys: Arc::default(),
            rehearsal: None,
            cancel: Cancel::new(),
        }
    }

    pub fn parameters(&self) -> &Parameters {
        match &self.queue {
            Queue::Cpu(cpu) => cpu.parameters(),
            Queue::Gpu(stream) => stream.context().parameters(),
        }
    }

    pub fn key(&self, name: KeyName) -> Option<&Buffer> {
        let Some(asked) = &self.rehearsal else { return self.keys.get(&name) };
        let stand_in = match name {
            KeyName::Secret | KeyName::Element(1) => return None,
            KeyName::Element(_) | KeyName::FromSparse => KeyName::Relinearization,
            name => name,
        };
        asked.lock().unwrap_or_else(PoisonError::into_inner).insert(name);
        self.keys.get(&stand_in)
    }

    pub fn is_rehearsal(&self) -> bool {
        self.rehearsal.is_some()
    }

    /// Applies `op` to buffers of this device.
    pub fn run(&self, op: &Op, inputs: &[&Buffer], keys: &[&Buffer]) -> Result<Vec<Buffer>> {
        let stop = || self.cancel.is_cancelled();
        if stop() {
            return Err(Error::Cancelled);
        }
        if self.is_rehearsal() {
            let [inputs, keys] =
                [inputs, keys].map(|all| Vec::from_iter(all.iter().map(|it| it.shape())));
            let shapes = op.outputs(self.parameters(), &inputs, &keys)?;
            // Plaintexts belong to no key and may outlive the rehearsal, so they are made.
            if shapes[0].polynomials > 1 {
                return shapes
                    .into_iter()
                    .map(|shape| Ok(Batch::allocate(shape)?.into()))
                    .collect();
            }
        }
        match &self.queue {
            Queue::Cpu(cpu) => {
                let [inputs, keys] = [inputs, keys]
                    .map(|buffers| buffers.iter().map(|it| it.host()).collect::<Result<Vec<_>>>());
                let outputs = cpu.run_until(op, &inputs?, &keys?, &stop)?.into_iter();
                // With its ciphertext, a phase gives the secret away.
                let is_secret = matches!(op, Op::Phase | Op::ToReal { .. });
                let outputs = outputs.map(|batch| Buffer::on_host(batch, is_secret)).collect();
                if stop() { Err(Error::Cancelled) } else { Ok(outputs) }
            }
            Queue::Gpu(stream) => {
                let outputs = stream.run(op, &on_gpu(stream, inputs)?, &on_gpu(stream, keys)?)?;
                Ok(outputs.into_iter().map(|batch| Buffer::Gpu(Arc::new(batch))).collect())
            }
        }
    }

    /// [`Self::run`] for an operation with one result.
    pub fn apply(&self, op: &Op, inputs: &[&Buffer], keys: &[&Buffer]) -> Result<Buffer> {
        Ok(self.run(op, inputs, keys)?.remove(0))
    }

    /// `buffer` on this device, without a copy if it is there already.
    pub fn hold(&self, buffer: &Buffer) -> Result<Buffer> {
        self.slice(buffer, 0..buffer.shape().len)
    }

    /// Some elements of `buffer`, on this device.
    pub fn slice(&self, buffer: &Buffer, range: Range<usize>) -> Result<Buffer> {
        let is_whole = range.len() == buffer.shape().len;
        let batch = match (&self.queue, buffer) {
            (Queue::Cpu(_), _) if is_whole => return buffer.host().map(|_| buffer.clone()),
            (Queue::Cpu(_), _) => return Ok(buffer.host()?.slice(range).into()),
            (Queue::Gpu(stream), Buffer::Gpu(_)) => match on_gpu(stream, &[buffer])?[0] {
                _ if is_whole => return Ok(buffer.clone()),
                batch => stream.gather(&[(batch, range)])?,
            },
            (Queue::Gpu(stream), _) => stream.upload_part(buffer.host()?, range)?,
        };
        Ok(Buffer::Gpu(Arc::new(batch)))
    }

    /// The elements of `parts`, which differ at most in length.
    pub fn concat(&self, parts: &[&Buffer]) -> Result<Buffer> {
        let Queue::Gpu(stream) = &self.queue else { return Buffer::concat(parts) };
        let parts = on_gpu(stream, parts)?.into_iter().map(|part| (part, 0..part.shape().len));
        Ok(Buffer::Gpu(Arc::new(stream.gather(&parts.collect::<Vec<_>>())?)))
    }

    pub fn download(&self, buffer: &Buffer) -> Result<Download> {
        let (Queue::Gpu(stream), Buffer::Gpu(_)) = (&self.queue, buffer) else {
            return buffer.host().map(|_| Download::Arrived(buffer.clone()));
        };
        let pending = stream.download(on_gpu(stream, &[buffer])?[0])?;
        // Only a client has the secret, and all that it downloads but ciphertexts comes from that.
        let is_secret = self.key(KeyName::Secret).is_some() && buffer.shape().polynomials == 1;
        Ok(Download::Started { pending, is_secret })
    }

    pub fn synchronize(&self) -> Result<()> {
        match &self.queue {
            Queue::Cpu(_) => Ok(()),
            Queue::Gpu(stream) => Ok(stream.synchronize()?),
        }
    }

    /// Has a GPU time each launch from now on.
    pub fn time_with(&mut self, stopwatch: &Stopwatch) {
        if let Queue::Gpu(stream) = &mut self.queue {
            *stream = stream.timed_by(stopwatch);
        }
    }

    /// A bootstrap takes most kernels, which would otherwise be compiled one after another.
    pub fn compile_kernels(&self) -> Result<()> {
        let Queue::Gpu(stream) = &self.queue else { return Ok(()) };
        Ok(stream.context().compile_kernels()?)
    }

    pub fn free_memory(&self) -> Result<Option<usize>> {
        let Queue::Gpu(stream) = &self.queue else { return Ok(None) };
        Ok(Some(stream.context().gpu().free_memory()?))
    }
}

fn on_gpu<'a>(stream: &GpuStream, buffers: &[&'a Buffer]) -> Result<Vec<&'a GpuBatch>> {
    let own = |buffer: &&'a Buffer| match buffer {
        Buffer::Gpu(batch) if batch.gpu().is(stream.context().gpu()) => Ok(&**batch),
        _ => Err(Error::WrongDevice),
    };
    buffers.iter().map(own).collect()
}
