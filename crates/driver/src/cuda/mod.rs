//! The CUDA back end, through `cust`.
//!
//! Most calls go through `cust::sys`: cust's wrappers turn newer statuses, the stub's among them,
//! into `UnknownError`, and have no memory pools or large shared memory.

mod modules;
mod status;

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use cust::sys::{self, CUdevice_attribute::*, CUmemPool_attribute::*, CUresult};

use crate::backend::{Backend, Handle, Launch};
use crate::{Device, Error, Options, Properties, Result, Target};
use modules::Modules;
use status::{check, driver};

/// The version of CUDA whose PTX the kernels are written in.
const OLDEST_DRIVER: (u32, u32) = (12, 0);
const OLDEST_CARD: (u32, u32) = (7, 5);

/// Freed memory stays in the pool up to this size, so that repeated calls do not map it again.
const POOL_KEPT_BYTES: u64 = 2 << 30;

/// A hold on a card's primary context.
struct Context {
    card: sys::CUdevice,
    handle: Handle,
}

struct Cuda {
    pool: Handle,
    modules: Modules,
    context: Context,
}

/// The value that a driver call writes through its first argument.
///
/// # Safety
/// `call` must initialise the value when it succeeds.
unsafe fn output<T>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    call(value.as_mut_ptr())?;
    // SAFETY: the call succeeded.
    Ok(unsafe { value.assume_init() })
}

pub fn open(index: usize, options: Options) -> Result<Device> {
    // SAFETY: each call gets valid pointers for its results, and handles that the driver returned.
    unsafe {
        let count = match sys::cuInit(0) {
            CUresult::CUDA_ERROR_NO_DEVICE => 0,
            status => {
                check("cuInit", status)?;
                output(|count| driver!(cuDeviceGetCount(count)))? as usize
            }
        };
        if index >= count {
            return Err(Error::NoSuchDevice { index, count });
        }
        let version = output(|version| driver!(cuDriverGetVersion(version)))? as u32;
        let card = output(|card| driver!(cuDeviceGet(card, index as i32)))?;
        let attribute = |which| {
            output(|value| driver!(cuDeviceGetAttribute(value, which, card))).map(|n| n as u32)
        };
        let mut name = [0u8; 256];
        driver!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, card))?;
        let found = Found {
            name: String::from_utf8_lossy(&name).split('\0').next().unwrap_or_default().into(),
            driver: (version / 1000, version % 1000 / 10),
            capability: (
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_bytes: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        };
        let properties = found.accept(options.portable)?;

        let handle = output(|context| driver!(cuDevicePrimaryCtxRetain(context, card)))? as Handle;
        let context = Context { card, handle };
        driver!(cuCtxSetCurrent(handle as _))?;
        let cuda = Cuda { pool: create_pool(card)?, modules: Modules::new(&properties), context };
        let mut kept = POOL_KEPT_BYTES;
        let threshold = CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        driver!(cuMemPoolSetAttribute(cuda.pool as _, threshold, (&raw mut kept).cast()))?;
        Ok(Device::new(Box::new(cuda), properties, options))
    }
}

fn create_pool(card: sys::CUdevice) -> Result<Handle> {
    let location =
        sys::CUmemLocation { type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: card };
    let properties = sys::CUmemPoolProps {
        allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
        location,
        win32SecurityAttributes: null_mut(),
        reserved: [0; 64],
    };
    // SAFETY: both pointers are valid, and success initialises the result.
    Ok(unsafe { output(|pool| driver!(cuMemPoolCreate(pool, &properties))) }? as Handle)
}

/// What the driver says of itself and a card.
#[derive(Clone)]
struct Found {
    name: String,
    driver: (u32, u32),
    capability: (u32, u32),
    multiprocessors: u32,
    shared_bytes: u32,
}

impl Found {
    fn accept(self, force_portable: bool) -> Result<Properties> {
        let Self { name, driver, capability, multiprocessors, shared_bytes } = self;
        if driver < OLDEST_DRIVER {
            return Err(Error::OldDriver { major: driver.0, minor: driver.1 });
        }
        if capability < OLDEST_CARD {
            return Err(Error::OldCard { name, major: capability.0, minor: capability.1 });
        }
        // Later consumer cards have Hopper's instructions but not its shared memory.
        let hopper = capability >= (9, 0) && shared_bytes >= Target::Hopper.shared_bytes();
        let target = if hopper && !force_portable { Target::Hopper } else { Target::Portable };
        let shared_bytes = if force_portable { target.shared_bytes() } else { shared_bytes };
        Ok(Properties { name, driver, target, multiprocessors, shared_bytes })
    }
}

/// Makes the context current on this thread, then makes a checked driver call.
macro_rules! in_context {
    ($cuda:expr, $($call:tt)*) => {
        // SAFETY: the context is retained, the contract of `Backend` keeps the handles and
        // addresses live, and results are written to locals.
        unsafe {
            driver!(cuCtxSetCurrent($cuda.context.handle as _)).and_then(|()| driver!($($call)*))
        }
    };
}

impl Cuda {
    fn pool_attribute(&self, which: sys::CUmemPool_attribute) -> Result<usize> {
        let mut value = 0u64;
        in_context!(self, cuMemPoolGetAttribute(self.pool as _, which, (&raw mut value).cast()))?;
        Ok(value as usize)
    }

    /// Whether a query found its work done.
    fn done(&self, call: &'static str, query: impl FnOnce() -> CUresult) -> Result<bool> {
        in_context!(self, cuCtxSetCurrent(self.context.handle as _))?;
        match query() {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            status => check(call, status).map(|()| true),
        }
    }
}

impl Backend for Cuda {
    fn free_memory(&self) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        in_context!(self, cuMemGetInfo_v2(&mut free, &mut total))?;
        let pooled = self.pool_attribute(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?;
        Ok(free + pooled.saturating_sub(self.pool_attribute(CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?))
    }

    fn create_stream(&self) -> Result<Handle> {
        let (mut stream, flags) = (null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING);
        in_context!(self, cuStreamCreate(&mut stream, flags as u32))?;
        Ok(stream as Handle)
    }

    unsafe fn destroy_stream(&self, stream: Handle) -> Result<()> {
        in_context!(self, cuStreamDestroy_v2(stream as _))
    }

    unsafe fn synchronize(&self, stream: Handle) -> Result<()> {
        in_context!(self, cuStreamSynchronize(stream as _))
    }

    unsafe fn is_idle(&self, stream: Handle) -> Result<bool> {
        // SAFETY: the caller passes a live stream.
        self.done("cuStreamQuery", || unsafe { sys::cuStreamQuery(stream as _) })
    }

    unsafe fn record(&self, stream: Handle) -> Result<Handle> {
        let (mut event, flags) = (null_mut(), sys::CUevent_flags::CU_EVENT_DISABLE_TIMING);
        in_context!(self, cuEventCreate(&mut event, flags as u32))?;
        in_context!(self, cuEventRecord(event, stream as _))?;
        Ok(event as Handle)
    }

    unsafe fn destroy_event(&self, event: Handle) -> Result<()> {
        in_context!(self, cuEventDestroy_v2(event as _))
    }

    unsafe fn has_happened(&self, event: Handle) -> Result<bool> {
        // SAFETY: the caller passes a live event.
        self.done("cuEventQuery", || unsafe { sys::cuEventQuery(event as _) })
    }

    unsafe fn await_on_host(&self, event: Handle) -> Result<()> {
        in_context!(self, cuEventSynchronize(event as _))
    }

    unsafe fn await_on_stream(&self, stream: Handle, event: Handle) -> Result<()> {
        in_context!(self, cuStreamWaitEvent(stream as _, event as _, 0))
    }

    unsafe fn allocate(&self, stream: Handle, bytes: usize) -> Result<Option<u64>> {
        let mut address = 0;
        in_context!(self, cuCtxSetCurrent(self.context.handle as _))?;
        // SAFETY: the pool and the stream are live.
        match unsafe {
            sys::cuMemAllocFromPoolAsync(&mut address, bytes, self.pool as _, stream as _)
        } {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Ok(None),
            status => check("cuMemAllocFromPoolAsync", status).map(|()| Some(address)),
        }
    }

    unsafe fn free(&self, stream: Handle, address: u64, _: usize) -> Result<()> {
        in_context!(self, cuMemFreeAsync(address, stream as _))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<u64> {
        let mut memory = null_mut();
        in_context!(self, cuMemAllocHost_v2(&mut memory, bytes))?;
        Ok(memory.expose_provenance() as u64)
    }

    unsafe fn free_pinned(&self, address: u64, _: usize) -> Result<()> {
        in_context!(self, cuMemFreeHost(address as *mut c_void))
    }

    unsafe fn copy(&self, stream: Handle, to: u64, from: u64, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        in_context!(self, cuMemcpyAsync(to, from, bytes, stream as _))
    }

    unsafe fn zero(&self, stream: Handle, address: u64, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        in_context!(self, cuMemsetD8Async(address, 0, bytes, stream as _))
    }

    unsafe fn launch(&self, stream: Handle, launch: &Launch) -> Result<()> {
        in_context!(self, cuCtxSetCurrent(self.context.handle as _))?;
        let function = self.modules.function(launch.ptx, launch.name)?;
        let Launch { blocks, threads, shared_bytes, .. } = *launch;
        let mut parameters = [launch.arguments.cast_mut()];
        in_context!(
            self,
            cuLaunchKernel(
                function as _,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared_bytes,
                stream as _,
                parameters.as_mut_ptr(),
                null_mut()
            )
        )
    }
}

// A drop has nobody to tell, and these calls fail only once the context is lost.

impl Drop for Cuda {
    fn drop(&mut self) {
        // Streams that were dropped may still be running our modules.
        let _ = in_context!(self, cuCtxSynchronize());
        let _ = in_context!(self, cuMemPoolDestroy(self.pool as _));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this gives back the hold that `open` took.
        let _ = unsafe { driver!(cuDevicePrimaryCtxRelease_v2(self.card)) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(driver: (u32, u32), capability: (u32, u32), shared_kib: u32) -> Found {
        let name = "Card".into();
        Found { name, driver, capability, multiprocessors: 1, shared_bytes: shared_kib << 10 }
    }

    #[test]
    fn old_drivers_and_cards_are_named() {
        let old_driver = card((11, 8), (9, 0), 227).accept(false).unwrap_err();
        assert_eq!(old_driver, Error::OldDriver { major: 11, minor: 8 });
        let old_card = card((12, 0), (7, 0), 96).accept(false).unwrap_err();
        assert_eq!(old_card, Error::OldCard { name: "Card".into(), major: 7, minor: 0 });
    }

    #[test]
    fn the_build_follows_the_card() {
        let choice = |capability, shared_kib, force| {
            let accepted = card((13, 0), capability, shared_kib).accept(force).unwrap();
            (accepted.target, accepted.shared_bytes >> 10)
        };
        assert_eq!(choice((9, 0), 227, false), (Target::Hopper, 227));
        assert_eq!(choice((9, 0), 227, true), (Target::Portable, 64));
        assert_eq!(choice((8, 0), 163, false), (Target::Portable, 163));
        assert_eq!(choice((12, 0), 99, false), (Target::Portable, 99));
    }
}
