//! What CUDA and the emulation each provide, on raw handles that the owned types look after.

use std::ffi::c_void;

use crate::{Ptx, Result};

/// A stream or an event.
pub type Handle = usize;

/// One launch, with the type of its argument erased.
#[cfg_attr(not(all(feature = "cuda", feature = "emulate")), allow(dead_code))]
pub struct Launch<'a> {
    pub ptx: &'static Ptx,
    pub name: &'static str,
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
    pub arguments: *const c_void,
    #[cfg(feature = "emulate")]
    pub emulate: &'a dyn Fn(),
    #[cfg(not(feature = "emulate"))]
    pub emulate: std::marker::PhantomData<&'a ()>,
}

/// Handles and addresses passed to a back end must be live ones that it returned.
pub trait Backend: Send + Sync {
    fn free_memory(&self) -> Result<usize>;

    fn create_stream(&self) -> Result<Handle>;
    unsafe fn destroy_stream(&self, stream: Handle) -> Result<()>;
    unsafe fn synchronize(&self, stream: Handle) -> Result<()>;
    unsafe fn is_idle(&self, stream: Handle) -> Result<bool>;

    /// A new event after the work queued so far.
    unsafe fn record(&self, stream: Handle) -> Result<Handle>;
    unsafe fn destroy_event(&self, event: Handle) -> Result<()>;
    unsafe fn has_happened(&self, event: Handle) -> Result<bool>;
    unsafe fn await_on_host(&self, event: Handle) -> Result<()>;
    unsafe fn await_on_stream(&self, stream: Handle, event: Handle) -> Result<()>;

    /// Device memory, aligned to 256 bytes, for use in stream order. `None` if it does not fit.
    unsafe fn allocate(&self, stream: Handle, bytes: usize) -> Result<Option<u64>>;
    unsafe fn free(&self, stream: Handle, address: u64, bytes: usize) -> Result<()>;
    /// Page-locked host memory, which the device reaches at the same address.
    fn allocate_pinned(&self, bytes: usize) -> Result<u64>;
    unsafe fn free_pinned(&self, address: u64, bytes: usize) -> Result<()>;

    /// Copies between ranges of device or pinned memory that do not overlap.
    unsafe fn copy(&self, stream: Handle, to: u64, from: u64, bytes: usize) -> Result<()>;
    unsafe fn zero(&self, stream: Handle, address: u64, bytes: usize) -> Result<()>;
    unsafe fn launch(&self, stream: Handle, launch: &Launch) -> Result<()>;
}
