//! A GPU's queue returns at once and works in order. The CPU's does the work during the call.

use std::ops::Range;
use std::sync::Arc;

use oxtorus_host::GpuStream;
use oxtorus_tfhe_cpu::{Batch, CpuKey, Program, Shape, Watch};

use super::{Buffer, Download, Marker, Packer, Prepared};
use crate::{Error, Result};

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
