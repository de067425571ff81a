//! Queues of work on a device, and events between them.

use std::sync::{Arc, Weak};

use oxtorus_device::Kernel;

use crate::backend::{Handle, Launch};
use crate::{Device, Ptx, Result};

/// A queue of work that runs in order. Clones share it.
#[derive(Clone, Debug)]
pub struct Stream {
    pub(crate) queue: Arc<Queue>,
    /// Counts the handles that can queue work, apart from the buffers that only remember it.
    _handles: Arc<()>,
}

#[derive(Debug)]
pub(crate) struct Queue {
    pub device: Device,
    pub handle: Handle,
    handles: Weak<()>,
}

/// A point in a stream's work.
#[derive(Debug)]
pub struct Event {
    device: Device,
    handle: Handle,
}

impl Stream {
    pub(crate) fn new(device: Device) -> Result<Self> {
        let handle = device.backend().create_stream()?;
        let handles = Arc::new(());
        let queue = Arc::new(Queue { device, handle, handles: Arc::downgrade(&handles) });
        Ok(Self { queue, _handles: handles })
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.queue.device
    }

    /// Blocks until the work queued so far is done, and reports any failure of it.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: `self` keeps the stream alive.
        unsafe { self.device().backend().synchronize(self.handle()) }
    }

    /// The event of the work queued so far being done.
    pub fn record(&self) -> Result<Event> {
        self.queue.record()
    }

    /// Holds back later work until `event`. The host waits instead if it is another device's.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        if self.device().is(&event.device) { self.queue.wait_for(event) } else { event.wait() }
    }

    /// Queues `blocks` blocks of a kernel, which is compiled from `ptx` at its first use.
    ///
    /// # Safety
    /// Every view in `arguments` must come from a [`Buffer`](crate::Buffer) that is still alive, by
    /// `read_on` or, if the kernel writes it, `write_on` for this stream. With these arguments and
    /// `blocks`, the kernel must stay within the views and within `shared_bytes`.
    pub unsafe fn launch<A: Copy + 'static>(
        &self,
        ptx: &'static Ptx,
        kernel: Kernel<A>,
        blocks: u32,
        shared_bytes: u32,
        arguments: A,
    ) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        let launch = Launch {
            ptx,
            name: kernel.name,
            blocks,
            threads: kernel.threads,
            shared_bytes,
            arguments: (&raw const arguments).cast(),
            #[cfg(feature = "emulate")]
            // SAFETY: only the emulated back end calls this, and its buffers are host memory.
            emulate: &|| unsafe { oxtorus_device::emulate(kernel, blocks, shared_bytes, arguments) },
            #[cfg(not(feature = "emulate"))]
            emulate: std::marker::PhantomData,
        };
        // SAFETY: the stream is alive, and the caller vouches for the rest.
        unsafe { self.device().backend().launch(self.handle(), &launch) }
    }

    pub(crate) fn handle(&self) -> Handle {
        self.queue.handle
    }
}

impl Queue {
    fn record(&self) -> Result<Event> {
        // SAFETY: `self` keeps the stream alive.
        let handle = unsafe { self.device.backend().record(self.handle)? };
        Ok(Event { device: self.device.clone(), handle })
    }

    fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: the stream and the event are alive, and callers pass this device's events.
        unsafe { self.device.backend().await_on_stream(self.handle, event.handle) }
    }

    /// Holds back later work until what `other`, on this device, has queued so far is done.
    pub fn follow(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(self, other) { Ok(()) } else { self.wait_for(&other.record()?) }
    }

    /// Whether its work is done and no [`Stream`] is left to queue more.
    pub fn is_finished(&self) -> bool {
        // SAFETY: `self` keeps the stream alive.
        let idle = || unsafe { self.device.backend().is_idle(self.handle) } == Ok(true);
        self.handles.strong_count() == 0 && idle()
    }
}

impl Event {
    /// Blocks until it has happened.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: `self` keeps the event alive.
        unsafe { self.device.backend().await_on_host(self.handle) }
    }

    /// Whether it has happened, without blocking.
    pub fn has_happened(&self) -> Result<bool> {
        // SAFETY: `self` keeps the event alive.
        unsafe { self.device.backend().has_happened(self.handle) }
    }
}

// A drop has nobody to tell. These calls fail only once the context is lost, and then every
// later call reports it.

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: this is the last use. The driver lets queued work finish.
        let _ = unsafe { self.device.backend().destroy_stream(self.handle) };
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the last use. The driver honours waits that are already queued.
        let _ = unsafe { self.device.backend().destroy_event(self.handle) };
    }
}
