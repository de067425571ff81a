//! Opening a device, and what it is like.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::backend::Backend;
use crate::staging::StagingPool;
use crate::{Error, Result, Stream};

/// The two builds of a kernel crate, as `cargo xtask ptx` writes them: PTX under zlib.
#[derive(Debug)]
pub struct Ptx {
    /// For sm_90.
    pub hopper: &'static [u8],
    /// For sm_75.
    pub portable: &'static [u8],
}

/// Which build of the kernels a device runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The sm_90 build, for cards with Hopper's copy engine and its large shared memory.
    Hopper,
    /// The sm_75 build, for every other card.
    Portable,
}

impl Target {
    /// The least shared memory that a block can have on a card that runs this build.
    pub const fn shared_bytes(self) -> u32 {
        match self {
            Self::Hopper => 227 << 10,
            Self::Portable => 64 << 10,
        }
    }
}

/// Choices made when a device is opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Run the portable build, within sm_75's shared memory, whatever the card.
    pub portable: bool,
    /// Refuse to hold more than this many bytes of device memory.
    pub memory_limit: Option<usize>,
    /// Zero all device memory when it is freed, and pinned memory after each transfer.
    pub wipe: bool,
}

/// Facts about an open device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Properties {
    /// The card's name.
    pub name: String,
    /// The latest CUDA version that the driver supports, as major and minor.
    pub driver: (u32, u32),
    /// The build that it runs.
    pub target: Target,
    /// The number of multiprocessors.
    pub multiprocessors: u32,
    /// The shared memory that a block may use.
    pub shared_bytes: u32,
}

/// An open device. Clones share it.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Opened>);

pub(crate) struct Opened {
    pub backend: Box<dyn Backend>,
    pub options: Options,
    pub staging: StagingPool,
    properties: Properties,
    held: AtomicUsize,
    peak: AtomicUsize,
}

impl Device {
    /// Opens the CUDA device with this index.
    pub fn open(index: usize, options: Options) -> Result<Self> {
        #[cfg(feature = "cuda")]
        return crate::cuda::open(index, options);
        #[cfg(not(feature = "cuda"))]
        {
            let _ = (index, options);
            Err(Error::NotBuilt("cuda"))
        }
    }

    /// Opens an emulated device of four multiprocessors, on which every call is synchronous.
    pub fn emulated(options: Options) -> Result<Self> {
        #[cfg(feature = "emulate")]
        return Ok(crate::emulated::open(options));
        #[cfg(not(feature = "emulate"))]
        {
            let _ = options;
            Err(Error::NotBuilt("emulate"))
        }
    }

    #[cfg(any(feature = "cuda", feature = "emulate"))]
    pub(crate) fn new(backend: Box<dyn Backend>, properties: Properties, options: Options) -> Self {
        let (staging, held, peak) = Default::default();
        Self(Arc::new(Opened { backend, options, staging, properties, held, peak }))
    }

    /// Facts about the card.
    pub fn properties(&self) -> &Properties {
        &self.0.properties
    }

    /// A new stream, which runs independently of all others.
    pub fn stream(&self) -> Result<Stream> {
        Stream::new(self.clone())
    }

    /// The bytes that could still be allocated.
    pub fn free_memory(&self) -> Result<usize> {
        let allowed = self.limit().saturating_sub(self.held_memory());
        Ok(self.0.backend.free_memory()?.min(allowed))
    }

    /// The bytes in this device's live buffers.
    pub fn held_memory(&self) -> usize {
        self.0.held.load(Ordering::Relaxed)
    }

    /// The most that [`Self::held_memory`] has been since the last call of this.
    pub fn take_peak_memory(&self) -> usize {
        self.0.peak.swap(self.held_memory(), Ordering::Relaxed)
    }

    /// Whether both are clones of one opened device.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.backend
    }

    pub(crate) fn require(&self, other: &Self) -> Result<()> {
        if self.is(other) { Ok(()) } else { Err(Error::WrongDevice) }
    }

    /// Counts `bytes` against the limit, unless they exceed it.
    pub(crate) fn reserve(&self, bytes: usize) -> bool {
        let within_limit = |held: usize| held.checked_add(bytes).filter(|&sum| sum <= self.limit());
        self.0.held.fetch_update(Ordering::Relaxed, Ordering::Relaxed, within_limit).is_ok()
    }

    pub(crate) fn note_peak(&self) {
        self.0.peak.fetch_max(self.held_memory(), Ordering::Relaxed);
    }

    pub(crate) fn release(&self, bytes: usize) {
        self.0.held.fetch_sub(bytes, Ordering::Relaxed);
    }

    fn limit(&self) -> usize {
        self.0.options.memory_limit.unwrap_or(isize::MAX as usize)
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.staging.clear(&*self.backend);
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.properties().fmt(formatter)
    }
}
