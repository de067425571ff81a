//! What can go wrong with a device.

/// The result of a call on a device.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a device could not be opened or used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The build lacks the feature that this kind of device needs.
    #[error("this build has no GPU support; build it with `--features {0}`")]
    NotBuilt(&'static str),
    /// No driver library was found.
    #[error("no NVIDIA driver is installed ({0})")]
    NoDriver(String),
    /// The driver library was found, but could not be loaded.
    #[error("the NVIDIA driver cannot be loaded ({0}); install it again")]
    BrokenDriver(String),
    /// The `libcuda.so.1` that was loaded is the toolkit's stub.
    #[error(
        "libcuda.so.1 is NVIDIA's stub, which only serves for linking; install the driver, \
         and keep the stub's folder out of LD_LIBRARY_PATH"
    )]
    StubDriver,
    /// The driver cannot compile our PTX.
    #[error(
        "the NVIDIA driver supports CUDA {major}.{minor}, but 12.0 is needed; \
         install driver 525 or later"
    )]
    OldDriver {
        /// The major version of CUDA that it supports.
        major: u32,
        /// The minor version.
        minor: u32,
    },
    /// The card is older than the portable kernels.
    #[error("{name} has compute capability {major}.{minor}, but 7.5 (Turing) or later is needed")]
    OldCard {
        /// The card's name.
        name: String,
        /// Its major compute capability.
        major: u32,
        /// Its minor compute capability.
        minor: u32,
    },
    /// The pose for a test is misspelt, or beyond the card.
    #[error("the GPU cannot take the pose in OXTORUS_POSE: {0}")]
    Pose(String),
    /// No device has the index that was asked for.
    #[error(
        "there is no GPU {index}: the driver sees {count}, numbered from 0; \
         check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
    )]
    NoSuchDevice {
        /// The index asked for.
        index: usize,
        /// The number of devices.
        count: usize,
    },
    /// A back end lists no GPU.
    #[error("expected at least one GPU in the list, found none")]
    NoGpus,
    /// An allocation did not fit.
    #[error(
        "out of GPU memory: {needed} more bytes are needed and {free} are free; \
         drop resident data or stop other programs on the card"
    )]
    OutOfMemory {
        /// The bytes asked for.
        needed: usize,
        /// The bytes that were free.
        free: usize,
    },
    /// The host has no memory for a transfer.
    #[error(
        "out of host memory: a transfer needs {needed} more bytes; \
         wait for the downloads that have started, or move less at once"
    )]
    OutOfHostMemory {
        /// The bytes asked for.
        needed: usize,
    },
    /// A buffer was given to a stream of another device.
    #[error("the data is on another device than the stream; download it and upload it there")]
    WrongDevice,
    /// A copy names elements that its buffer does not have.
    #[error("a copy reaches element {end} of a buffer of {len}")]
    OutOfRange {
        /// One past the last element named.
        end: usize,
        /// The buffer's length.
        len: usize,
    },
    /// The embedded PTX lacks a kernel.
    #[error(
        "the embedded PTX has no kernel `{0}` for this card; rebuild it with `cargo xtask ptx`"
    )]
    MissingKernel(&'static str),
    /// A launch asks for more shared memory than a block has.
    #[error("the kernel `{kernel}` needs {needed} bytes of shared memory, more than the GPU has")]
    SharedMemory {
        /// The kernel's name.
        kernel: &'static str,
        /// The bytes asked for.
        needed: u32,
    },
    /// The driver was started before this process was forked.
    #[error(
        "the GPU was opened before this process was forked, and CUDA does not survive a fork; \
         fork first, or start a new process"
    )]
    Forked,
    /// A fault or a reset has ended the card's context. All its data is gone.
    #[error(
        "the GPU's context is lost, with all that was on it: {call} gave {status}; \
         restart the process"
    )]
    ContextLost {
        /// The driver's function.
        call: &'static str,
        /// Its status, as the driver describes it.
        status: String,
    },
    /// Any other failure of a driver call.
    #[error("the NVIDIA driver failed in {call}: {status}")]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// Its status, as the driver describes it.
        status: String,
    },
}

impl Error {
    /// Whether a smaller request might succeed.
    pub fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::OutOfMemory { .. } | Self::OutOfHostMemory { .. })
    }
}
