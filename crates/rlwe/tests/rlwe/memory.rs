//! Counts what a thread allocates, and looks at what it frees.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};

#[derive(Clone, Copy)]
pub struct Usage {
    pub kept: isize,
    pub peak: isize,
}

thread_local!(static USAGE: Cell<Usage> = const { Cell::new(Usage { kept: 0, peak: 0 }) });

/// The bytes that `work` allocates on this thread.
pub fn counted(work: impl FnOnce()) -> Usage {
    USAGE.set(Usage { kept: 0, peak: 0 });
    work();
    USAGE.get()
}

/// The first words of a block or row.
pub type Start = [u64; 2];

thread_local! {
    static IS_WATCHING: Cell<bool> = const { Cell::new(false) };
    static FREED: RefCell<Vec<Start>> = const { RefCell::new(Vec::new()) };
}

/// Smaller blocks hold no polynomial.
const SMALLEST_WATCHED: usize = 64;

/// How the blocks that `work` frees on this thread start. It must have allocated them itself.
pub fn freed_by<T>(work: impl FnOnce() -> T) -> (T, Vec<Start>) {
    FREED.set(Vec::new());
    IS_WATCHING.set(true);
    let result = work();
    IS_WATCHING.set(false);
    (result, FREED.take())
}

pub fn on_one_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(work)
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(bytes: isize) {
    USAGE.with(|it| {
        it.update(|Usage { kept, peak }| Usage { kept: kept + bytes, peak: peak.max(kept + bytes) })
    });
}

// SAFETY: every call goes on to the system's allocator, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises hold for this call too.
        unsafe {
            if IS_WATCHING.get() { System.alloc_zeroed(layout) } else { System.alloc(layout) }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // The list's own blocks are not watched.
        if layout.size() >= SMALLEST_WATCHED && IS_WATCHING.replace(false) {
            // SAFETY: the block is still allocated, long enough, and was zeroed at first.
            let start = unsafe { pointer.cast::<Start>().read_unaligned() };
            FREED.with_borrow_mut(|freed| freed.push(start));
            IS_WATCHING.set(true);
        }
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}
