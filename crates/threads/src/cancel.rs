//! Ending calls from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A signal that ends calls early, from any thread. Give it to `Evaluator::cancelled_by`. Clones share
/// it, and `oxtorus` and `oxtorus-rlwe` have the same type.
///
/// A call that heeds it fails with `Error::Cancelled`, and harms neither its operands nor its
/// evaluator. The signal cannot be taken back, so make one for each request.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A signal that has not been given.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the signal, and returns at once.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the signal has been given.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// For the inner loops, which poll it.
    #[doc(hidden)]
    pub fn flag(&self) -> &AtomicBool {
        &self.0
    }
}
