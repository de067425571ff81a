//! The threads that parallel work runs on.
//!
//! rayon's global pool cannot be used as it is. A forked child inherits it without its threads and
//! would wait for them forever, and it panics where no thread can be started. So every parallel
//! iterator of oxtorus runs inside [`in_pool`].

use std::error::Error;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Runs `work` where its parallel iterators make progress: in the pool that the caller is in
/// already, or else in one whose threads this very process started, or else on this thread alone.
pub fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if rayon::current_thread_index().is_none() {
        match Process::current().pool() {
            Pool::Global(_) => {}
            Pool::Own(pool) => return pool.install(work),
            Pool::NoThreads => make_this_thread_a_pool(),
        }
    }
    work()
}

/// The number of threads that [`in_pool`] gives to its work.
pub fn thread_count() -> usize {
    in_pool(rayon::current_num_threads)
}

enum Pool {
    /// rayon's, of so many threads.
    Global(usize),
    Own(ThreadPool),
    NoThreads,
}

struct Process {
    id: u32,
    /// The process that this one was forked from, if it had been here.
    parent: Option<&'static Process>,
    pool: OnceLock<Pool>,
}

impl Process {
    fn current() -> &'static Self {
        // Not behind a lock, which a child could inherit held.
        static LATEST: AtomicPtr<Process> = AtomicPtr::new(ptr::null_mut());
        let id = std::process::id();
        loop {
            let pointer = LATEST.load(Ordering::Acquire);
            // SAFETY: the pointer is null, or comes from a box that is never freed or written to.
            let latest = unsafe { pointer.as_ref() };
            if let Some(process) = latest.filter(|process| process.id == id) {
                return process;
            }
            let new = Box::into_raw(Box::new(Self { id, parent: latest, pool: OnceLock::new() }));
            // If another thread was faster, the next round finds what it stored.
            let _ = LATEST.compare_exchange(pointer, new, Ordering::AcqRel, Ordering::Acquire);
        }
    }

    fn pool(&self) -> &Pool {
        self.pool.get_or_init(|| match self.parent.map(|parent| parent.pool.get()) {
            None => Pool::first(),
            Some(Some(Pool::Global(threads))) => Pool::own(*threads),
            Some(Some(Pool::Own(pool))) => Pool::own(pool.current_num_threads()),
            Some(_) => Pool::own(AS_MANY_AS_CORES),
        })
    }
}

/// What rayon reads as its default, which `RAYON_NUM_THREADS` can change.
const AS_MANY_AS_CORES: usize = 0;

impl Pool {
    /// A global pool that the program started may date from before a fork, so only its size is used.
    fn first() -> Self {
        match ThreadPoolBuilder::new().build_global() {
            Ok(()) => Self::Global(rayon::current_num_threads()),
            // Of rayon's errors, only a failure to start a thread has a source.
            Err(error) if error.source().is_some() => Self::NoThreads,
            Err(_) => Self::own(rayon::current_num_threads()),
        }
    }

    fn own(threads: usize) -> Self {
        ThreadPoolBuilder::new().num_threads(threads).build().map_or(Self::NoThreads, Self::Own)
    }
}

fn make_this_thread_a_pool() {
    let pool = ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
    // The thread stays in the pool for good, so the pool must never be shut down.
    std::mem::forget(pool.expect("this starts no thread, and the thread is in no pool yet"));
}
