//! Checked calls of the driver, in a card's primary context.

use std::ffi::CStr;
use std::sync::Arc;
use std::{fmt, process, ptr};

use crate::api::constants::status;
use crate::api::{Api, Handle, Status};
use crate::{Error, Result};

/// Calls a function of an [`Api`], and checks its status.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),*)) => {
        $crate::context::check($api, stringify!($function), $api.$function($($argument),*))
    };
}

/// As [`call!`], with a [`Context`] current meanwhile.
macro_rules! call_in {
    ($context:expr, $($call:tt)*) => {
        $context.enter(|api| $crate::context::call!(api, $($call)*))
    };
}
pub(crate) use {call, call_in};

/// A hold on a card's primary context, which PyTorch and others in the process share.
pub struct Context {
    api: Arc<dyn Api>,
    pub card: i32,
    handle: Handle,
    process: u32,
}

impl Context {
    /// The address, on the host and on the card, of new pinned memory.
    pub fn pin(&self, bytes: usize) -> Result<u64> {
        let mut memory = ptr::null_mut();
        // SAFETY: the result goes to a local.
        let fits = self.finds_room("cuMemAllocHost", |api| unsafe {
            api.cuMemAllocHost_v2(&mut memory, bytes)
        })?;
        if !fits {
            return Err(Error::OutOfHostMemory { needed: bytes });
        }
        Ok(memory.expose_provenance() as u64)
    }

    /// # Safety
    /// The address is from [`Self::pin`], and neither the card nor the host uses it again.
    pub unsafe fn unpin(&self, address: u64) -> Result<()> {
        let memory = ptr::with_exposed_provenance_mut(address as usize);
        // SAFETY: the caller vouches for the memory.
        unsafe { call_in!(self, cuMemFreeHost(memory)) }
    }

    pub fn retain(api: Arc<dyn Api>, card: i32) -> Result<Arc<Self>> {
        let mut handle = 0;
        // SAFETY: the result goes to a local.
        unsafe { call!(&*api, cuDevicePrimaryCtxRetain(&mut handle, card))? };
        Ok(Arc::new(Self { api, card, handle, process: process::id() }))
    }

    /// Runs `calls` in this context, and gives the thread its own context back.
    pub fn enter<T>(&self, calls: impl FnOnce(&dyn Api) -> Result<T>) -> Result<T> {
        check_process(self.process)?;
        let api = &*self.api;
        // SAFETY: the context is retained.
        unsafe { call!(api, cuCtxPushCurrent_v2(self.handle))? };
        let outcome = calls(api);
        // SAFETY: it pops what was just pushed, into a local.
        let popped = unsafe { call!(api, cuCtxPopCurrent_v2(&mut 0)) };
        outcome.and_then(|value| popped.map(|()| value))
    }

    /// Whether the query `call` finds its work done.
    pub fn is_done(
        &self,
        call: &'static str,
        query: impl FnOnce(&dyn Api) -> Status,
    ) -> Result<bool> {
        self.enter(|api| match query(api) {
            status::NOT_READY => Ok(false),
            status => check(api, call, status).map(|()| true),
        })
    }

    /// Whether the allocation `call` finds room.
    pub fn finds_room(
        &self,
        call: &'static str,
        allocate: impl FnOnce(&dyn Api) -> Status,
    ) -> Result<bool> {
        self.enter(|api| match allocate(api) {
            status::OUT_OF_MEMORY => Ok(false),
            status => check(api, call, status).map(|()| true),
        })
    }
}

/// The driver's threads do not survive a `fork`, so a call in the child could wait for ever.
pub fn check_process(owner: u32) -> Result<()> {
    if owner == process::id() { Ok(()) } else { Err(Error::Forked) }
}

pub fn check(api: &dyn Api, call: &'static str, status: Status) -> Result<()> {
    match status {
        status::SUCCESS => Ok(()),
        status::STUB_LIBRARY => Err(Error::StubDriver),
        _ if status::loses_context(status) => {
            Err(Error::ContextLost { call, status: describe(api, status) })
        }
        _ => Err(Error::Driver { call, status: describe(api, status) }),
    }
}

/// Asks the driver, which knows statuses that are newer than this code.
fn describe(api: &dyn Api, status: Status) -> String {
    let mut text = ptr::null();
    // SAFETY: on success the driver points `text` at a static C string.
    let text = unsafe {
        match api.cuGetErrorString(status, &mut text) {
            status::SUCCESS if !text.is_null() => CStr::from_ptr(text).to_string_lossy(),
            _ => "unknown status".into(),
        }
    };
    format!("{text} (status {status})")
}

impl Drop for Context {
    fn drop(&mut self) {
        if check_process(self.process).is_ok() {
            // SAFETY: this gives back the hold that `retain` took.
            unsafe { self.api.cuDevicePrimaryCtxRelease_v2(self.card) };
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Context(card {})", self.card)
    }
}
