//! A warp's read-ahead queue from global into shared memory, filled by the copy engine of sm_90.

use bytemuck::Pod;

use crate::{Global, Memory, Shared, arch, lane, sync_warp};

/// What a [`Feed`] reads: `count` runs of consecutive chunks, `stride` elements apart.
#[derive(Clone, Copy)]
pub struct Runs<T> {
    /// The start of the first run, aligned to 16 bytes.
    pub start: Global<T>,
    /// The elements in a chunk, a multiple of 16 bytes.
    pub chunk_len: u32,
    /// The chunks in a run.
    pub chunks: u32,
    /// The elements from the start of one run to the start of the next.
    pub stride: u32,
    /// The number of runs.
    pub count: u32,
}

impl<T: Pod> Runs<T> {
    /// The start of a chunk.
    #[inline(always)]
    pub fn chunk(&self, run: u32, chunk: u32) -> Global<T> {
        self.start.row(run, self.stride).row(chunk, self.chunk_len)
    }
}

/// Delivers chunks in order to one warp, with the next `depth` of them always on their way.
///
/// The copies go on while the warp does other work. It shares nothing with other warps. All
/// lanes call every method together, and the warp must take every chunk before it exits. The caller
/// names each chunk, so that in unrolled code the bookkeeping folds away.
pub struct Feed<T> {
    runs: Runs<T>,
    slots: Shared<T>,
    arrivals: Shared<u64>,
    depth_log: u32,
}

impl<T: Pod> Feed<T> {
    /// Starts reading. The depth is 2^`depth_log`, and at most the chunks of a run. `slots` holds
    /// that many chunks, and `arrivals` that many words.
    #[inline(always)]
    pub fn start(runs: Runs<T>, slots: Shared<T>, arrivals: Shared<u64>, depth_log: u32) -> Self {
        let feed = Self { runs, slots, arrivals, depth_log };
        for slot in 0..1 << depth_log {
            arch::init_arrival(lane() == 0, arrivals.skip(slot).address);
        }
        sync_warp();
        for slot in 0..1 << depth_log {
            feed.request(slot, 0, slot);
        }
        feed
    }

    /// Waits for the next chunk, which must be this one. It stays valid until [`Self::release`].
    #[inline(always)]
    pub fn acquire(&self, run: u32, chunk: u32) -> Shared<T> {
        let (slot, lap) = self.slot_and_lap(run, chunk);
        arch::await_arrival(self.arrivals.skip(slot).address, lap % 2);
        self.slots.skip(slot * self.runs.chunk_len)
    }

    /// Gives the chunk's slot back, to be filled with a later chunk.
    #[inline(always)]
    pub fn release(&self, run: u32, chunk: u32) {
        // A barrier alone does not hold the copy engine back: it can overtake loads that still wait
        // in a busy queue, and overwrite what they were to read.
        arch::fence_before_copy();
        sync_warp();
        let ahead = chunk + (1 << self.depth_log);
        let wraps = u32::from(ahead >= self.runs.chunks);
        self.request(
            self.slot_and_lap(run, chunk).0,
            run + wraps,
            ahead - wraps * self.runs.chunks,
        );
    }

    #[inline(always)]
    fn slot_and_lap(&self, run: u32, chunk: u32) -> (u32, u32) {
        let taken = run * self.runs.chunks + chunk;
        (taken & ((1 << self.depth_log) - 1), taken >> self.depth_log)
    }

    #[inline(always)]
    fn request(&self, slot: u32, run: u32, chunk: u32) {
        arch::copy_in_background(
            (lane() == 0) & (run < self.runs.count),
            self.slots.skip(slot * self.runs.chunk_len).address,
            self.runs.chunk(run, chunk).cast(),
            self.runs.chunk_len * size_of::<T>() as u32,
            self.arrivals.skip(slot).address,
        );
    }
}
