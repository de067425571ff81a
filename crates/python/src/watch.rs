//! Long calls: off the interpreter's thread, which stays free to see Ctrl-C and to draw progress.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;

use crate::errors::Result;

/// How often signals are checked and progress is told.
const POLL: Duration = Duration::from_millis(50);

/// Cancelled work ends within about a second. Work that cannot be cancelled, such as mapping a
/// circuit, is then left to finish unseen.
const PATIENCE: Duration = Duration::from_secs(2);

/// That of a main thread.
const STACK_BYTES: usize = 8 << 20;

/// A Python callable that takes the work done and the total, which is 0 while it is unknown.
pub type Report<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

/// What the work and the waiting thread share.
#[derive(Default)]
pub struct Watch {
    pub cancel: oxtorus::Cancel,
    progress: Mutex<(u64, u64)>,
}

impl Watch {
    pub fn tell(&self, done: u64, total: u64) {
        *lock(&self.progress) = (done, total);
    }

    pub fn reporter(&self) -> impl Fn(oxtorus::Progress) {
        |progress| self.tell(progress.done, progress.total)
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` without the interpreter's lock. An exception from a signal handler cancels it.
pub fn watched<T: Send + 'static>(
    py: Python,
    report: Report,
    work: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = Arc::new(Mutex::new(None));
    let slot = outcome.clone();
    wait_for(py, report, Box::new(move |watch| *lock(&slot) = Some(work(watch))))?;
    lock(&outcome).take().expect("the work has ended")
}

/// [`watched`] for work that has no progress to tell and cannot be cancelled.
pub fn detached<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    watched(py, None, |_| work())
}

fn wait_for(py: Python, report: Report, work: Box<dyn FnOnce(&Watch) + Send>) -> PyResult<()> {
    let watch = Arc::new(Watch::default());
    // Nothing is sent. The sender goes when the work ends, even in a panic.
    let ((alive, ended), shared) = (mpsc::channel::<()>(), watch.clone());
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _alive = alive;
        work(&shared);
    })?;
    let ended = Mutex::new(ended);
    let ends_within =
        |time| py.detach(|| lock(&ended).recv_timeout(time) != Err(RecvTimeoutError::Timeout));
    while !ends_within(POLL) {
        let progress = *lock(&watch.progress);
        let tell = |()| report.map(|report| report.call1(progress)).transpose();
        if let Err(interrupt) = py.check_signals().and_then(tell) {
            watch.cancel.cancel();
            ends_within(PATIENCE);
            return Err(interrupt);
        }
    }
    worker.join().map_err(|panic| std::panic::resume_unwind(panic))
}
