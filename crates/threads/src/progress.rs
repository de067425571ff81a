//! How far a long call has come.

/// How far a long call has come. A run counts the bootstraps of all its cycles and instances, and
/// the making of a server key counts its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Those that are finished.
    pub done: u64,
    /// All of them.
    pub total: u64,
}

impl Progress {
    /// For the libraries, which report it.
    #[doc(hidden)]
    pub fn new(done: u64, total: u64) -> Self {
        Self { done, total }
    }
}
