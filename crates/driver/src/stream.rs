//! Queues of work on a GPU.

use std::sync::{Arc, Weak};

use crate::api::Handle;
use crate::api::constants::STREAM_NON_BLOCKING;
use crate::context::call_in;
use crate::{Event, Gpu, Result};

/// A queue of work that runs in order. Clones share it.
#[derive(Clone, Debug)]
pub struct Stream {
    pub(crate) raw: Arc<RawStream>,
    /// Counts the handles that can queue work, apart from the buffers that only remember it.
    _handles: Arc<()>,
}

/// The driver's stream, which lives on in the buffers that it has used.
#[derive(Debug)]
pub(crate) struct RawStream {
    pub gpu: Gpu,
    pub handle: Handle,
    handles: Weak<()>,
}

impl Gpu {
    /// A new stream, which runs independently of all others.
    pub fn stream(&self) -> Result<Stream> {
        let mut handle = 0;
        // SAFETY: the result goes to a local.
        unsafe { call_in!(self.context(), cuStreamCreate(&mut handle, STREAM_NON_BLOCKING))? };
        let handles = Arc::new(());
        let raw = RawStream { gpu: self.clone(), handle, handles: Arc::downgrade(&handles) };
        Ok(Stream { raw: Arc::new(raw), _handles: handles })
    }
}

impl Stream {
    /// The GPU that it runs on.
    pub fn gpu(&self) -> &Gpu {
        &self.raw.gpu
    }

    /// Blocks until the work queued so far is done, and reports any failure of it.
    pub fn synchronize(&self) -> Result<()> {
        self.raw.synchronize()
    }

    /// Lets other streams have the memory that this one has freed, which takes a synchronization.
    /// It is for a stream that is put aside, and leaves a busy one alone.
    pub fn settle(&self) {
        if self.raw.is_idle() {
            // This fails only once the context is lost, and then every later call reports it.
            let _ = self.synchronize();
        }
    }

    /// The event of the work queued so far being done.
    pub fn record(&self) -> Result<Event> {
        self.raw.record()
    }

    /// Holds back later work until `event`. The host waits instead if it is another card's.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.raw.wait_for(event)
    }
}

impl RawStream {
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: `self` keeps the stream alive.
        unsafe { call_in!(self.gpu.context(), cuStreamSynchronize(self.handle)) }
    }

    fn record(&self) -> Result<Event> {
        // SAFETY: `self` keeps the stream alive.
        unsafe { Event::record(self.gpu.context(), self.handle) }
    }

    fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: `self` keeps the stream alive.
        unsafe { event.hold_back(self.gpu.context(), self.handle) }
    }

    /// Holds back later work until what `other` has queued so far is done.
    pub fn follow(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(self, other) { Ok(()) } else { self.wait_for(&other.record()?) }
    }

    /// Whether its work is done and no [`Stream`] is left to queue more.
    pub fn is_finished(&self) -> bool {
        self.handles.strong_count() == 0 && self.is_idle()
    }

    fn is_idle(&self) -> bool {
        // SAFETY: `self` keeps the stream alive.
        let query = |api: &dyn crate::api::Api| unsafe { api.cuStreamQuery(self.handle) };
        self.gpu.context().is_done("cuStreamQuery", query) == Ok(true)
    }

    /// # Safety
    /// Both ranges are device or pinned memory that is ready on this stream, and do not overlap.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the ranges.
        unsafe { call_in!(self.gpu.context(), cuMemcpyAsync(to, from, bytes, self.handle)) }
    }

    /// # Safety
    /// The range is device or pinned memory that is ready on this stream.
    pub unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the range.
        unsafe { call_in!(self.gpu.context(), cuMemsetD8Async(address, 0, bytes, self.handle)) }
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        // SAFETY: this is the last use. The driver lets queued work finish.
        let _ = unsafe { call_in!(self.gpu.context(), cuStreamDestroy_v2(self.handle)) };
    }
}
