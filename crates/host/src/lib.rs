//! Runs the programs of `oxtorus-tfhe-cpu` on a GPU, with the same results word for word.
//!
//! A [`GpuKey`] is a server key in device memory, with the kernels chosen for it. Its
//! [`GpuStream`]s queue transfers and programs, and return at once.

mod choice;
mod cost;
mod error;
mod exactness;
mod execute;
mod key;
mod key_spectra;
mod key_switch;
mod memory;
mod packing;
mod program;
mod rotation;
mod selection;
mod stream;
mod variant;

pub use error::{Error, Result};
pub use exactness::f32_deviation;
pub use execute::WATCHED_WAVES;
pub use key::GpuKey;
pub use memory::{GpuMemoryKey, GpuSpectra};
pub use oxtorus_driver::{Error as DriverError, Event, Gpu, Model, Options, Properties, Target};
pub use packing::GpuPacker;
pub use program::GpuProgram;
pub use selection::check_kernels;
pub use stream::{GpuBatch, GpuStream, Pending};

/// Written by `cargo xtask ptx`.
static PTX: oxtorus_driver::Ptx = include!("../ptx/index.rs");
