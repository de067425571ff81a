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
    /// A buffer or event was given to a stream of another device.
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
    #[error("the embedded PTX has no kernel `{0}`; rebuild it with `cargo xtask ptx`")]
    MissingKernel(&'static str),
    /// Any other failure of a driver call.
    #[error("the NVIDIA driver failed in {call}: {status}")]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// Its status, as the driver describes it.
        status: String,
    },
}
