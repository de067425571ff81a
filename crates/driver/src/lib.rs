//! Owned GPUs, streams, buffers and launches.
//!
//! Every call goes through one table of the CUDA driver's functions. The feature `cuda` fills it
//! by linking, `cuda-dlopen` at run time, and `emulate` with a driver that runs kernels on the CPU.
//! Without any, no GPU opens.
//!
//! Values may be dropped in any order and from any thread: each keeps alive what it needs, and
//! memory is freed only after the work that uses it. A [`Buffer`] remembers which streams use it,
//! so its use on another stream is ordered without the caller's help.

mod api;
mod backend;
mod buffer;
mod card;
mod choice;
mod context;
mod driver;
#[cfg(feature = "emulate")]
pub mod emulator;
mod error;
mod event;
mod gpu;
mod kernels;
mod launcher;
mod memory;
mod model;
mod pinned;
mod pose;
mod properties;
mod staging;
mod stream;
mod transfer;
mod users;

pub use backend::Backend;
pub use buffer::Buffer;
pub use choice::card_is_expected;
pub use driver::Driver;
pub use error::{Error, Result};
pub use event::Event;
pub use gpu::Gpu;
pub use kernels::{KernelPtx, Ptx};
pub use launcher::Launcher;
pub use model::Model;
pub use pinned::Pinned;
pub use properties::{Options, Properties, Target};
pub use stream::Stream;
pub use transfer::Pending;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Every mutex here guards a value that is whole between statements, so a panic cannot spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
