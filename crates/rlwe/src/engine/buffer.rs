//! Batches that are shared and never change.

use std::sync::Arc;

use oxtorus_rlwe_cpu::{Batch, Shape};
use oxtorus_rlwe_host::{GpuBatch, Pending};
use oxtorus_threads::in_pool;
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::{Error, Result};

/// What one thread copies at a time.
const PIECE_WORDS: usize = 1 << 18;

#[derive(Clone, Debug)]
pub enum Buffer {
    Host(Arc<Batch>),
    /// In host memory too, and wiped on drop.
    Secret(Arc<Zeroizing<Batch>>),
    Gpu(Arc<GpuBatch>),
}

impl Buffer {
    pub fn on_host(batch: Batch, is_secret: bool) -> Self {
        if is_secret { Self::Secret(Arc::new(batch.into())) } else { batch.into() }
    }

    /// The same batch, to be wiped on drop.
    pub fn into_secret(self) -> Self {
        if let Self::Host(it) = self { Self::on_host(Arc::unwrap_or_clone(it), true) } else { self }
    }

    pub fn shape(&self) -> Shape {
        match self {
            Self::Host(batch) => batch.shape(),
            Self::Secret(batch) => batch.shape(),
            Self::Gpu(batch) => batch.shape(),
        }
    }

    pub fn host(&self) -> Result<&Batch> {
        match self {
            Self::Host(batch) => Ok(batch),
            Self::Secret(batch) => Ok(batch),
            Self::Gpu(_) => Err(Error::WrongDevice),
        }
    }

    /// The elements of `parts`, which are in host memory and differ at most in length.
    pub fn concat(parts: &[&Self]) -> Result<Self> {
        if let [only] = parts {
            return Ok((*only).clone());
        }
        let len = parts.iter().map(|part| part.shape().len).sum();
        let mut whole = Batch::allocate(parts[0].shape().with_len(len))?;
        let mut rest = whole.words_mut::<u64>();
        for part in parts {
            let words = part.host()?.words();
            let place = rest.split_off_mut(..words.len()).expect("the shapes are alike");
            let pieces = place.par_chunks_mut(PIECE_WORDS).zip(words.par_chunks(PIECE_WORDS));
            in_pool(|| pieces.for_each(|(to, from)| to.copy_from_slice(from)));
        }
        Ok(Self::on_host(whole, matches!(parts[0], Self::Secret(_))))
    }
}

impl From<Batch> for Buffer {
    fn from(batch: Batch) -> Self {
        Self::Host(Arc::new(batch))
    }
}

/// A batch on its way to host memory.
pub enum Download {
    Arrived(Buffer),
    Started { pending: Pending, is_secret: bool },
}

impl Download {
    pub fn wait(self) -> Result<Buffer> {
        match self {
            Self::Arrived(buffer) => Ok(buffer),
            Self::Started { pending, is_secret } => Ok(Buffer::on_host(pending.wait()?, is_secret)),
        }
    }
}

/// A batch, and what holds for all of its elements.
#[derive(Clone, Debug)]
pub struct Labelled<L> {
    pub buffer: Buffer,
    pub label: L,
}

/// The operands of a call, whose buffers can be cut and moved.
pub trait Inputs: Sized + Sync {
    fn buffers(&self) -> Vec<&Buffer>;

    fn map_buffers(&self, map: &dyn Fn(&Buffer) -> Result<Buffer>) -> Result<Self>;

    /// The length of the results. An operand of one element serves for all.
    fn batch_len(&self) -> Result<usize> {
        let lens = self.buffers().into_iter().map(|buffer| buffer.shape().len);
        let mut lens = lens.filter(|&len| len != 1);
        let expected = lens.next().unwrap_or(1);
        let other = lens.find(|&len| len != expected);
        other.map_or(Ok(expected), |found| Err(Error::WrongLength { expected, found }))
    }
}

impl<L: Clone + Sync> Inputs for Labelled<L> {
    fn buffers(&self) -> Vec<&Buffer> {
        vec![&self.buffer]
    }

    fn map_buffers(&self, map: &dyn Fn(&Buffer) -> Result<Buffer>) -> Result<Self> {
        Ok(Self { buffer: map(&self.buffer)?, label: self.label.clone() })
    }
}

impl<A: Inputs, B: Inputs> Inputs for (A, B) {
    fn buffers(&self) -> Vec<&Buffer> {
        [self.0.buffers(), self.1.buffers()].concat()
    }

    fn map_buffers(&self, map: &dyn Fn(&Buffer) -> Result<Buffer>) -> Result<Self> {
        Ok((self.0.map_buffers(map)?, self.1.map_buffers(map)?))
    }
}

impl<A: Inputs> Inputs for Vec<A> {
    fn buffers(&self) -> Vec<&Buffer> {
        self.iter().flat_map(A::buffers).collect()
    }

    fn map_buffers(&self, map: &dyn Fn(&Buffer) -> Result<Buffer>) -> Result<Self> {
        self.iter().map(|input| input.map_buffers(map)).collect()
    }
}
