//! The values of `cuda.h` that are used here.

use std::ffi::c_void;

/// `CUresult`.
pub mod status {
    pub const SUCCESS: i32 = 0;
    pub const OUT_OF_MEMORY: i32 = 2;
    pub const STUB_LIBRARY: i32 = 34;
    pub const NO_DEVICE: i32 = 100;
    #[cfg(any(feature = "cuda", feature = "cuda-dlopen"))]
    pub const NOT_FOUND: i32 = 500;
    pub const NOT_READY: i32 = 600;

    /// Whether every later call in the context fails too: after a kernel's fault or time-out, a
    /// reset by other code, or an error of the hardware.
    pub fn loses_context(status: i32) -> bool {
        matches!(status, 214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 | 911)
    }
}

/// `CUdevice_attribute`.
pub mod card_attribute {
    pub const KILOHERTZ: u32 = 13;
    pub const MULTIPROCESSORS: u32 = 16;
    pub const HAS_WATCHDOG: u32 = 17;
    pub const CAPABILITY_MAJOR: u32 = 75;
    pub const CAPABILITY_MINOR: u32 = 76;
    pub const F64_RATIO: u32 = 87;
    pub const SHARED_BYTES: u32 = 97;
    pub const HAS_POOLS: u32 = 115;
}

/// `CUmemPool_attribute`.
pub mod pool_attribute {
    pub const OPPORTUNISTIC_REUSE: u32 = 2;
    pub const RELEASE_THRESHOLD: u32 = 4;
    pub const RESERVED_BYTES: u32 = 5;
    pub const USED_BYTES: u32 = 7;
}

pub const STREAM_NON_BLOCKING: u32 = 1;
pub const EVENT_DISABLE_TIMING: u32 = 2;
pub const FUNCTION_DYNAMIC_SHARED_BYTES: u32 = 8;

/// `CUmemPoolProps`.
#[repr(C)]
pub struct PoolProperties {
    allocation_type: u32,
    handle_types: u32,
    location_type: u32,
    card: i32,
    win32_security: *const c_void,
    reserved: [u8; 64],
}

impl PoolProperties {
    /// A pool of a card's memory that no other process can open.
    pub fn on_card(card: i32) -> Self {
        const PINNED: u32 = 1;
        const DEVICE: u32 = 1;
        Self {
            allocation_type: PINNED,
            handle_types: 0,
            location_type: DEVICE,
            card,
            win32_security: std::ptr::null(),
            reserved: [0; 64],
        }
    }
}

/// `CUlaunchConfig`, without a stream or attributes.
#[repr(C)]
pub struct LaunchConfiguration {
    pub blocks: [u32; 3],
    threads: [u32; 3],
    shared_bytes: u32,
    stream: usize,
    attributes: *const c_void,
    attribute_count: u32,
}

impl LaunchConfiguration {
    pub fn new(blocks: u32, threads: u32, shared_bytes: u32) -> Self {
        Self {
            blocks: [blocks, 1, 1],
            threads: [threads, 1, 1],
            shared_bytes,
            stream: 0,
            attributes: std::ptr::null(),
            attribute_count: 0,
        }
    }
}
