//! Transfers through blocks of pinned memory, so that they overlap the device's other work.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Mutex;
use std::{panic, ptr, thread};

use bytemuck::Pod;

use crate::backend::{Backend, Handle};
use crate::{Buffer, Result, Stream, lock};

const BLOCK_BYTES: usize = 2 << 20;

/// Pinning is slow, so this many blocks are kept. An upload waits rather than pin more.
const BLOCKS_KEPT: usize = 128;

/// A block that is free once `event` has happened.
struct Returned {
    address: u64,
    event: Handle,
}

/// A device's pinned blocks, the longest returned first.
#[derive(Default)]
pub(crate) struct StagingPool(Mutex<VecDeque<Returned>>);

impl Returned {
    fn reclaim(self, backend: &dyn Backend) -> Result<u64> {
        // SAFETY: the event is this value's alone, and this is its last use.
        unsafe {
            backend.await_on_host(self.event)?;
            backend.destroy_event(self.event)?;
        }
        Ok(self.address)
    }

    fn unpin(self, backend: &dyn Backend) -> Result<()> {
        // SAFETY: the last transfer through the block is over, and nobody else has it.
        unsafe { backend.free_pinned(self.reclaim(backend)?, BLOCK_BYTES) }
    }
}

impl StagingPool {
    /// A block that no transfer uses.
    fn take(&self, backend: &dyn Backend) -> Result<u64> {
        let mut blocks = lock(&self.0);
        // SAFETY: the pool keeps its events alive.
        let idle = |block: &Returned| unsafe { backend.has_happened(block.event) } == Ok(true);
        let chosen = blocks.iter().position(idle).or((blocks.len() >= BLOCKS_KEPT).then_some(0));
        let block = chosen.and_then(|index| blocks.remove(index));
        drop(blocks);
        block.map_or_else(|| backend.allocate_pinned(BLOCK_BYTES), |block| block.reclaim(backend))
    }

    fn give_back(&self, backend: &dyn Backend, block: Returned) -> Result<()> {
        let mut blocks = lock(&self.0);
        blocks.push_back(block);
        let surplus = if blocks.len() > BLOCKS_KEPT { blocks.pop_front() } else { None };
        drop(blocks);
        surplus.map_or(Ok(()), |block| block.unpin(backend))
    }

    pub fn clear(&self, backend: &dyn Backend) {
        for block in lock(&self.0).drain(..) {
            // The device is closing, and nobody is left to tell.
            let _ = block.unpin(backend);
        }
    }
}

/// A block in use on a stream. It goes back to the pool after the transfer queued on it.
#[derive(Debug)]
struct Block {
    stream: Stream,
    address: u64,
    bytes: usize,
    /// After the transfer. `None` until one is queued.
    done: Option<Handle>,
}

impl Block {
    fn take(stream: &Stream, bytes: usize) -> Result<Self> {
        let address = stream.device().0.staging.take(stream.device().backend())?;
        Ok(Self { stream: stream.clone(), address, bytes, done: None })
    }

    fn pointer(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address as usize)
    }

    fn give_back(&mut self) -> Result<()> {
        let (device, stream) = (self.stream.device(), self.stream.handle());
        let backend = device.backend();
        // SAFETY: the stream is alive, and the block and its event are this value's alone.
        let event = unsafe {
            match self.done {
                Some(done) if !device.0.options.wipe => done,
                done => {
                    done.map_or(Ok(()), |done| backend.destroy_event(done))?;
                    if device.0.options.wipe {
                        backend.zero(stream, self.address, self.bytes)?;
                    }
                    backend.record(stream)?
                }
            }
        };
        device.0.staging.give_back(backend, Returned { address: self.address, event })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // This fails only once the context is lost, and then every later call reports it.
        let _ = self.give_back();
    }
}

/// Runs `work` on every item, on several threads if there are many items. One thread cannot
/// fault in fresh pages as fast as a card fills them.
fn share_out<T: Send>(items: &mut [T], work: impl Fn(&mut T) -> Result<()> + Sync) -> Result<()> {
    const MOST_THREADS: usize = 6;
    const LEAST_EACH: usize = 3;
    let each = items.len().div_ceil(MOST_THREADS).max(LEAST_EACH);
    let work_through = |share: &mut [T]| share.iter_mut().try_for_each(&work);
    let mut shares = items.chunks_mut(each);
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| work_through(share))).collect();
        let joined = others.into_iter().map(|thread| thread.join());
        let outcome = work_through(own);
        joined
            .map(|done| done.unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .fold(outcome, Result::and)
    })
}

/// A download on its way. It may be dropped without waiting.
#[derive(Debug)]
#[must_use = "the data arrives through `wait`"]
pub struct Pending<T> {
    blocks: Vec<Block>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Pending<T> {
    /// Blocks until the data has arrived.
    pub fn wait(self) -> Result<Vec<T>> {
        let mut data = bytemuck::zeroed_vec(self.len);
        self.wait_into(&mut data)?;
        Ok(data)
    }

    /// As [`Self::wait`], into `data`, which must be at least as long as the download.
    pub fn wait_into(self, data: &mut [T]) -> Result<()> {
        let too_short = crate::Error::OutOfRange { end: self.len, len: data.len() };
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(data.get_mut(..self.len).ok_or(too_short)?);
        let mut parts: Vec<_> = self.blocks.iter().zip(bytes.chunks_mut(BLOCK_BYTES)).collect();
        share_out(&mut parts, |(block, part)| {
            let backend = block.stream.device().backend();
            // SAFETY: after its event the block holds `part.len()` bytes, and nothing writes it.
            unsafe {
                block.done.map_or(Ok(()), |done| backend.await_on_host(done))?;
                ptr::copy_nonoverlapping(block.pointer(), part.as_mut_ptr(), part.len());
            }
            Ok(())
        })
    }

    /// Whether [`Self::wait`] would return at once.
    pub fn is_ready(&self) -> Result<bool> {
        let Some(Block { stream, done: Some(done), .. }) = self.blocks.last() else {
            return Ok(true);
        };
        // SAFETY: the block keeps its event alive.
        unsafe { stream.device().backend().has_happened(*done) }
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
        let mut target = to.locate(start, data.len())?;
        for part in bytemuck::cast_slice::<T, u8>(data).chunks(BLOCK_BYTES) {
            let block = Block::take(self, part.len())?;
            // SAFETY: the block is ours and large enough, and the target range was checked.
            unsafe {
                ptr::copy_nonoverlapping(part.as_ptr(), block.pointer(), part.len());
                self.device().backend().copy(self.handle(), target, block.address, part.len())?;
            }
            target += part.len() as u64;
        }
        Ok(())
    }

    /// Starts copying `range` of `from` to the host.
    pub fn download<T: Pod>(&self, from: &Buffer<T>, range: Range<usize>) -> Result<Pending<T>> {
        from.read_on(self)?;
        let source = from.locate(range.start, range.len())?;
        let (backend, bytes) = (self.device().backend(), range.len() * size_of::<T>());
        let blocks = (0..bytes).step_by(BLOCK_BYTES).map(|offset| {
            let mut block = Block::take(self, BLOCK_BYTES.min(bytes - offset))?;
            // SAFETY: the block is ours and large enough, and the source range was checked.
            unsafe {
                backend.copy(self.handle(), block.address, source + offset as u64, block.bytes)?;
                block.done = Some(backend.record(self.handle())?);
            }
            Ok(block)
        });
        let blocks = blocks.collect::<Result<_>>()?;
        Ok(Pending { blocks, len: range.len(), element: PhantomData })
    }
}
