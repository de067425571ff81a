//! Owned devices, streams, buffers and launches, on CUDA (feature `cuda`) or under the CPU
//! emulation of `oxtorus-device` (feature `emulate`). Without either, no device opens.
//!
//! Values may be dropped in any order and from any thread: each keeps alive what it needs, and
//! memory is freed only after the work that uses it. A [`Buffer`] remembers which streams use it,
//! so its use on another stream is ordered without the caller's help.

mod backend;
mod buffer;
#[cfg(feature = "cuda")]
mod cuda;
mod device;
#[cfg(feature = "emulate")]
mod emulated;
mod error;
mod staging;
mod stream;

pub use buffer::Buffer;
pub use device::{Device, Options, Properties, Ptx, Target};
pub use error::{Error, Result};
pub use staging::Pending;
pub use stream::{Event, Stream};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Every mutex here guards a value that is whole between statements, so a panic cannot spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
