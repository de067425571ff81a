//! Uploads and downloads, through blocks of pinned memory.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Mutex;
use std::{iter, panic, ptr, thread};

use bytemuck::Pod;

use crate::staging::BLOCK_BYTES;
use crate::{Buffer, Error, Event, Result, Stream, lock};

/// A block in use on a stream. It goes back to the card's after the transfer queued on it.
#[derive(Debug)]
struct PinnedBlock {
    stream: Stream,
    address: u64,
    bytes: usize,
    /// The end of a download into it.
    filled: Option<Event>,
}

impl PinnedBlock {
    fn take(stream: &Stream, bytes: usize) -> Result<Self> {
        let address = stream.gpu().card().staging.take()?;
        Ok(Self { stream: stream.clone(), address, bytes, filled: None })
    }

    fn pointer(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address as usize)
    }

    fn give_back(&mut self) -> Result<()> {
        let (gpu, mut last_use) = (self.stream.gpu(), self.filled.take());
        if gpu.wipes() {
            // SAFETY: the block is this value's alone, and its transfer is on this stream.
            unsafe { self.stream.raw.zero(self.address, self.bytes)? };
            last_use = None;
        }
        let last_use = last_use.map_or_else(|| self.stream.record(), Ok)?;
        gpu.card().staging.give_back(self.address, last_use)
    }
}

impl Drop for PinnedBlock {
    fn drop(&mut self) {
        // This fails only once the context is lost, and then every later call reports it.
        let _ = self.give_back();
    }
}

/// Runs `work` on every item, on several threads if there are many items. One thread cannot copy
/// as fast as the bus.
fn share_out<T: Send>(items: &mut [T], work: impl Fn(&mut T) -> Result<()> + Sync) -> Result<()> {
    const MOST_THREADS: usize = 6;
    const LEAST_EACH: usize = 3;
    let threads = items.len().div_ceil(LEAST_EACH).min(MOST_THREADS);
    let queue = Mutex::new(items.iter_mut());
    let work_through = || iter::from_fn(|| lock(&queue).next()).try_for_each(&work);
    thread::scope(|scope| {
        // The share of a thread that cannot start falls to the rest.
        let start = |_| thread::Builder::new().spawn_scoped(scope, work_through).ok();
        let others: Vec<_> = (1..threads).filter_map(start).collect();
        let joined = others.into_iter().map(|thread| thread.join());
        let outcome = work_through();
        joined
            .map(|done| done.unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .fold(outcome, Result::and)
    })
}

/// A download on its way. It may be dropped without waiting.
#[derive(Debug)]
#[must_use = "the data arrives through `wait`"]
pub struct Pending<T> {
    blocks: Vec<PinnedBlock>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Pending<T> {
    /// Blocks until the data has arrived.
    pub fn wait(self) -> Result<Vec<T>> {
        let too_large = Error::OutOfHostMemory { needed: self.len * size_of::<T>() };
        let mut data = bytemuck::try_zeroed_vec(self.len).map_err(|()| too_large)?;
        self.wait_into(&mut data)?;
        Ok(data)
    }

    /// As [`Self::wait`], into `data`, which must be at least as long as the download.
    pub fn wait_into(self, data: &mut [T]) -> Result<()> {
        let too_short = Error::OutOfRange { end: self.len, len: data.len() };
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(data.get_mut(..self.len).ok_or(too_short)?);
        let mut parts: Vec<_> = self.blocks.iter().zip(bytes.chunks_mut(BLOCK_BYTES)).collect();
        share_out(&mut parts, |(block, part)| {
            block.filled.as_ref().map_or(Ok(()), Event::wait)?;
            // SAFETY: after its event the block holds `part.len()` bytes, and nothing writes it.
            unsafe { ptr::copy_nonoverlapping(block.pointer(), part.as_mut_ptr(), part.len()) };
            Ok(())
        })
    }
}

impl Stream {
    /// A new buffer with a copy of `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(data.len())?;
        self.upload_into(data, &mut buffer, 0)?;
        Ok(buffer)
    }

    /// Copies `data` into `to`, from its element `start` on.
    pub fn upload_into<T: Pod>(&self, data: &[T], to: &mut Buffer<T>, start: usize) -> Result<()> {
        to.write_on(self)?;
        let targets = (to.locate(start, data.len())?..).step_by(BLOCK_BYTES);
        let bytes: &[u8] = bytemuck::cast_slice(data);
        let mut parts: Vec<_> = bytes.chunks(BLOCK_BYTES).zip(targets).collect();
        share_out(&mut parts, |&mut (part, target)| {
            let block = PinnedBlock::take(self, part.len())?;
            // SAFETY: the block is ours and large enough, and the target range was checked.
            unsafe {
                ptr::copy_nonoverlapping(part.as_ptr(), block.pointer(), part.len());
                self.raw.copy(target, block.address, part.len())
            }
        })
    }

    /// Starts copying `range` of `from` to the host.
    pub fn download<T: Pod>(&self, from: &Buffer<T>, range: Range<usize>) -> Result<Pending<T>> {
        from.read_on(self)?;
        let source = from.locate(range.start, range.len())?;
        let bytes = range.len() * size_of::<T>();
        let blocks = (0..bytes).step_by(BLOCK_BYTES).map(|offset| {
            let mut block = PinnedBlock::take(self, BLOCK_BYTES.min(bytes - offset))?;
            // SAFETY: the block is ours and large enough, and the source range was checked.
            unsafe { self.raw.copy(block.address, source + offset as u64, block.bytes)? };
            block.filled = Some(self.record()?);
            Ok(block)
        });
        let blocks = blocks.collect::<Result<_>>()?;
        Ok(Pending { blocks, len: range.len(), element: PhantomData })
    }
}
