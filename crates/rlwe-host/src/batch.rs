//! Batches in device memory.

use std::ops::Range;

use oxtorus_driver::{Buffer, Gpu, Stream};
use oxtorus_rlwe_cpu::{Batch, Shape};

use crate::{DriverError, Result};

/// A [`Batch`] on a card, in the same layout.
#[derive(Debug)]
pub struct GpuBatch {
    shape: Shape,
    pub(crate) storage: Buffer<u64>,
}

/// Where some elements lie in the storage of a batch.
fn span(shape: Shape, elements: Range<usize>) -> Range<usize> {
    let size = shape.element_bytes() / size_of::<u64>();
    elements.start.saturating_mul(size)..elements.end.saturating_mul(size)
}

impl GpuBatch {
    /// The dimensions.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The GPU that holds it.
    pub fn gpu(&self) -> &Gpu {
        self.storage.gpu()
    }

    pub(crate) fn allocate(stream: &Stream, shape: Shape) -> Result<Self> {
        Ok(Self { shape, storage: stream.allocate(span(shape, 0..shape.len).end)? })
    }

    pub(crate) fn upload(stream: &Stream, batch: &Batch, elements: Range<usize>) -> Result<Self> {
        let shape = batch.shape();
        let beyond = DriverError::OutOfRange { end: elements.end, len: shape.len };
        let words = batch.words().get(span(shape, elements.clone())).ok_or(beyond)?;
        Ok(Self { shape: shape.with_len(elements.len()), storage: stream.upload(words)? })
    }

    pub(crate) fn download(&self, stream: &Stream) -> Result<Pending> {
        let words = stream.download(&self.storage, 0..self.storage.len())?;
        Ok(Pending { shape: self.shape, words })
    }

    /// Copies `elements` of `from` to here, from element `start` on.
    pub(crate) fn copy(
        &mut self,
        stream: &Stream,
        start: usize,
        from: &Self,
        elements: Range<usize>,
    ) -> Result<()> {
        let start = span(self.shape, 0..start).end;
        Ok(stream.copy(&from.storage, span(from.shape, elements), &mut self.storage, start)?)
    }
}

/// A download on its way.
#[derive(Debug)]
#[must_use = "the batch arrives through `wait`"]
pub struct Pending {
    shape: Shape,
    words: oxtorus_driver::Pending<u64>,
}

impl Pending {
    /// Blocks until the batch has arrived.
    pub fn wait(self) -> Result<Batch> {
        let too_large = DriverError::OutOfHostMemory { needed: self.shape.bytes() };
        let mut batch = Batch::try_zeroed(self.shape).ok_or(too_large)?;
        self.words.wait_into(batch.words_mut())?;
        Ok(batch)
    }
}
