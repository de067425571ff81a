//! What a queue makes and takes, each on the CPU or on a GPU.

use std::sync::Arc;

use oxtorus_host::{GpuBatch, GpuPacker, GpuProgram};
use oxtorus_tfhe_cpu::{Batch, CpuPacker, Program, Shape};

use crate::{Error, Result};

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
