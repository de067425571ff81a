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

/// Delivers chunks in order to one warp, with the next `depth` of them always on their way.
///
/// The copies go on while the warp does other work. It shares nothing with other warps. All
/// lanes call every method together, and the warp must take every chunk before it exits.
pub struct Feed<T> {
    /// `start` and `count` advance as runs are requested.
    runs: Runs<T>,
    requested_in_run: u32,
    slots: Shared<T>,
    arrivals: Shared<u64>,
    depth: u32,
    slot: u32,
    lap: u32,
}

impl<T: Pod> Feed<T> {
    /// Starts reading into `slots`, which holds `depth` chunks; `arrivals` holds `depth` words.
    #[inline(always)]
    pub fn start(runs: Runs<T>, slots: Shared<T>, arrivals: Shared<u64>, depth: u32) -> Self {
        let mut feed = Self { runs, requested_in_run: 0, slots, arrivals, depth, slot: 0, lap: 0 };
        for slot in 0..depth {
            arch::init_arrival(lane() == 0, arrivals.skip(slot).address);
        }
        for _ in 0..depth {
            feed.release();
        }
        sync_warp();
        feed.lap = 0;
        feed
    }

    /// Waits for the next chunk. It stays valid until [`Self::release`].
    #[inline(always)]
    pub fn acquire(&self) -> Shared<T> {
        arch::await_arrival(self.arrivals.skip(self.slot).address, self.lap);
        self.slots.skip(self.slot * self.runs.chunk_len)
    }

    /// Gives the chunk's slot back, to be filled with a later chunk.
    #[inline(always)]
    pub fn release(&mut self) {
        sync_warp();
        let runs = &mut self.runs;
        arch::copy_in_background(
            (lane() == 0) & (runs.count > 0),
            self.slots.skip(self.slot * runs.chunk_len).address,
            runs.start.skip(self.requested_in_run * runs.chunk_len).cast(),
            runs.chunk_len * size_of::<T>() as u32,
            self.arrivals.skip(self.slot).address,
        );
        self.requested_in_run += 1;
        if self.requested_in_run == runs.chunks {
            self.requested_in_run = 0;
            runs.start = runs.start.skip(runs.stride);
            runs.count = runs.count.saturating_sub(1);
        }
        self.slot += 1;
        if self.slot == self.depth {
            self.slot = 0;
            self.lap ^= 1;
        }
    }
}
