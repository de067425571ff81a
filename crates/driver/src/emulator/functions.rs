//! The driver's functions, on an emulated machine.
//!
//! Each `unsafe` block here reads or writes a pointer that the function's contract makes valid.
#![allow(non_snake_case, clippy::undocumented_unsafe_blocks)]

use std::ffi::{c_char, c_void};
use std::sync::Mutex;

use super::heap::pointer;
use super::machine::*;
use super::work::{Body, Work};
use crate::api::constants::{
    LaunchConfiguration, PoolProperties, card_attribute, pool_attribute, status,
};
use crate::api::{Api, Handle, Status};
use crate::lock;

pub struct Functions(pub Mutex<Machine>);

type Outcome = Result<(), Status>;

impl Functions {
    fn answer(&self, function: &'static str, act: impl FnOnce(&mut Machine) -> Outcome) -> Status {
        let machine = &mut *lock(&self.0);
        machine.admit(function).and_then(|()| act(machine)).err().unwrap_or(status::SUCCESS)
    }

    /// For a function that needs the context to be current and sound, before it and after.
    fn in_context(&self, name: &'static str, act: impl FnOnce(&mut Machine) -> Outcome) -> Status {
        self.answer(name, |machine| {
            machine.check_context()?;
            act(machine)?;
            machine.check_context()
        })
    }
}

unsafe fn put<T>(place: *mut T, value: T) -> Outcome {
    unsafe { place.write(value) };
    Ok(())
}

impl Api for Functions {
    unsafe fn cuInit(&self, _: u32) -> Status {
        self.answer("cuInit", |machine| machine.card.map(drop).ok_or(status::NO_DEVICE))
    }

    unsafe fn cuDriverGetVersion(&self, version: *mut i32) -> Status {
        self.answer("cuDriverGetVersion", |machine| {
            let (major, minor) = machine.version;
            unsafe { put(version, (1000 * major + 10 * minor) as i32) }
        })
    }

    unsafe fn cuGetErrorString(&self, status: Status, text: *mut *const c_char) -> Status {
        self.answer("cuGetErrorString", |_| match status {
            LAUNCH_FAILED => unsafe { put(text, c"an emulated kernel faulted".as_ptr()) },
            ..=999 => unsafe { put(text, c"an emulated failure".as_ptr()) },
            _ => Err(INVALID_VALUE),
        })
    }

    unsafe fn cuDeviceGetCount(&self, count: *mut i32) -> Status {
        self.answer("cuDeviceGetCount", |_| unsafe { put(count, 1) })
    }

    unsafe fn cuDeviceGet(&self, card: *mut i32, index: i32) -> Status {
        self.answer("cuDeviceGet", |_| unsafe { put(card, index) })
    }

    unsafe fn cuDeviceGetName(&self, name: *mut c_char, _: i32, _: i32) -> Status {
        self.answer("cuDeviceGetName", |_| unsafe { put(name.cast(), *b"emulated GPU\0") })
    }

    unsafe fn cuDeviceGetAttribute(&self, value: *mut i32, attribute: u32, _: i32) -> Status {
        self.answer("cuDeviceGetAttribute", |machine| {
            let model = machine.model()?;
            let found = match attribute {
                card_attribute::KILOHERTZ => 1000 * model.megahertz,
                card_attribute::MULTIPROCESSORS => model.multiprocessors,
                card_attribute::HAS_WATCHDOG => model.has_watchdog.into(),
                card_attribute::CAPABILITY_MAJOR => model.capability.0,
                card_attribute::CAPABILITY_MINOR => model.capability.1,
                card_attribute::F64_RATIO => model.f64_ratio,
                card_attribute::SHARED_BYTES => model.shared_bytes,
                card_attribute::HAS_POOLS => model.has_pools.into(),
                _ => return Err(INVALID_VALUE),
            };
            unsafe { put(value, found as i32) }
        })
    }

    unsafe fn cuDeviceTotalMem_v2(&self, bytes: *mut usize, _: i32) -> Status {
        self.answer("cuDeviceTotalMem_v2", |machine| unsafe {
            put(bytes, machine.model()?.memory_bytes as usize)
        })
    }

    unsafe fn cuDevicePrimaryCtxRetain(&self, context: *mut Handle, _: i32) -> Status {
        self.answer("cuDevicePrimaryCtxRetain", |machine| {
            machine.context_holds += 1;
            unsafe { put(context, PRIMARY_CONTEXT) }
        })
    }

    unsafe fn cuDevicePrimaryCtxRelease_v2(&self, _: i32) -> Status {
        self.answer("cuDevicePrimaryCtxRelease_v2", |machine| {
            machine.context_holds -= 1;
            Ok(())
        })
    }

    unsafe fn cuCtxPushCurrent_v2(&self, context: Handle) -> Status {
        self.answer("cuCtxPushCurrent_v2", |_| {
            CONTEXT_STACK.with_borrow_mut(|stack| stack.push(context));
            Ok(())
        })
    }

    unsafe fn cuCtxPopCurrent_v2(&self, context: *mut Handle) -> Status {
        self.answer("cuCtxPopCurrent_v2", |_| unsafe {
            put(context, CONTEXT_STACK.with_borrow_mut(Vec::pop).ok_or(INVALID_CONTEXT)?)
        })
    }

    unsafe fn cuCtxSynchronize(&self) -> Status {
        self.in_context("cuCtxSynchronize", |machine| {
            machine.queues.run_all();
            Ok(())
        })
    }

    unsafe fn cuStreamCreate(&self, stream: *mut Handle, _: u32) -> Status {
        self.in_context("cuStreamCreate", |machine| unsafe { put(stream, machine.create()) })
    }

    unsafe fn cuStreamDestroy_v2(&self, stream: Handle) -> Status {
        self.in_context("cuStreamDestroy_v2", |machine| machine.destroy(stream))
    }

    unsafe fn cuStreamSynchronize(&self, stream: Handle) -> Status {
        self.in_context("cuStreamSynchronize", |machine| {
            machine.end_of(stream).map(|end| machine.queues.run_to(end))
        })
    }

    unsafe fn cuStreamQuery(&self, stream: Handle) -> Status {
        self.in_context("cuStreamQuery", |machine| machine.query(stream, machine.end_of(stream)?))
    }

    unsafe fn cuStreamWaitEvent(&self, stream: Handle, event: Handle, _: u32) -> Status {
        self.in_context("cuStreamWaitEvent", |machine| {
            machine.push(stream, Work::Await(machine.mark_of(event)?))
        })
    }

    unsafe fn cuEventCreate(&self, event: *mut Handle, _: u32) -> Status {
        self.in_context("cuEventCreate", |machine| unsafe { put(event, machine.create()) })
    }

    unsafe fn cuEventDestroy_v2(&self, event: Handle) -> Status {
        self.in_context("cuEventDestroy_v2", |machine| machine.destroy(event))
    }

    unsafe fn cuEventRecord(&self, event: Handle, stream: Handle) -> Status {
        self.in_context("cuEventRecord", |machine| {
            machine.marks.insert(machine.check(event)?, machine.end_of(stream)?);
            Ok(())
        })
    }

    unsafe fn cuEventQuery(&self, event: Handle) -> Status {
        self.in_context("cuEventQuery", |machine| machine.query(event, machine.mark_of(event)?))
    }

    unsafe fn cuEventSynchronize(&self, event: Handle) -> Status {
        self.in_context("cuEventSynchronize", |machine| {
            machine.mark_of(event).map(|mark| machine.queues.run_to(mark))
        })
    }

    unsafe fn cuMemGetInfo_v2(&self, free: *mut usize, total: *mut usize) -> Status {
        self.in_context("cuMemGetInfo_v2", |machine| {
            let all = machine.model()?.memory_bytes as usize;
            unsafe { put(total, all).and(put(free, all - machine.used_bytes)) }
        })
    }

    unsafe fn cuMemAlloc_v2(&self, address: *mut u64, bytes: usize) -> Status {
        self.in_context("cuMemAlloc_v2", |machine| unsafe {
            put(address, machine.allocate(bytes)?)
        })
    }

    unsafe fn cuMemFree_v2(&self, address: u64) -> Status {
        self.in_context("cuMemFree_v2", |machine| machine.free(address, None))
    }

    unsafe fn cuMemAllocHost_v2(&self, memory: *mut *mut c_void, bytes: usize) -> Status {
        self.in_context("cuMemAllocHost_v2", |machine| {
            let address = machine.queues.heap.allocate(bytes).ok_or(status::OUT_OF_MEMORY)?;
            unsafe { put(memory, pointer(address).cast()) }
        })
    }

    unsafe fn cuMemFreeHost(&self, memory: *mut c_void) -> Status {
        self.in_context("cuMemFreeHost", |machine| {
            machine.queues.heap.free(memory.addr() as u64);
            Ok(())
        })
    }

    unsafe fn cuMemPoolCreate(&self, pool: *mut Handle, _: *const PoolProperties) -> Status {
        self.in_context("cuMemPoolCreate", |machine| {
            if !machine.model()?.has_pools {
                return Err(NOT_SUPPORTED);
            }
            unsafe { put(pool, machine.create()) }
        })
    }

    unsafe fn cuMemPoolDestroy(&self, pool: Handle) -> Status {
        self.in_context("cuMemPoolDestroy", |machine| machine.destroy(pool))
    }

    unsafe fn cuMemPoolGetAttribute(&self, _: Handle, attribute: u32, value: *mut u64) -> Status {
        self.in_context("cuMemPoolGetAttribute", |machine| match attribute {
            pool_attribute::RESERVED_BYTES | pool_attribute::USED_BYTES => unsafe {
                put(value, machine.used_bytes as u64)
            },
            _ => Err(INVALID_VALUE),
        })
    }

    unsafe fn cuMemPoolSetAttribute(&self, _: Handle, attribute: u32, value: *const u64) -> Status {
        self.in_context("cuMemPoolSetAttribute", |machine| match attribute {
            pool_attribute::RELEASE_THRESHOLD => unsafe {
                put(&mut machine.pool_threshold, value.read())
            },
            pool_attribute::OPPORTUNISTIC_REUSE => Ok(()),
            _ => Err(INVALID_VALUE),
        })
    }

    unsafe fn cuMemAllocFromPoolAsync(
        &self,
        address: *mut u64,
        bytes: usize,
        pool: Handle,
        stream: Handle,
    ) -> Status {
        self.in_context("cuMemAllocFromPoolAsync", |machine| {
            machine.check(pool).and(machine.check(stream))?;
            unsafe { put(address, machine.allocate(bytes)?) }
        })
    }

    unsafe fn cuMemFreeAsync(&self, address: u64, stream: Handle) -> Status {
        self.in_context("cuMemFreeAsync", |machine| machine.free(address, Some(stream)))
    }

    unsafe fn cuMemcpyAsync(&self, to: u64, from: u64, bytes: usize, stream: Handle) -> Status {
        self.in_context("cuMemcpyAsync", |machine| {
            machine.push(stream, Work::Copy { to, from, bytes })
        })
    }

    unsafe fn cuMemsetD8Async(
        &self,
        address: u64,
        value: u8,
        bytes: usize,
        stream: Handle,
    ) -> Status {
        self.in_context("cuMemsetD8Async", |machine| {
            machine.push(stream, Work::Fill { address, value, bytes })
        })
    }

    unsafe fn cuModuleLoadData(&self, module: *mut Handle, _: *const c_char) -> Status {
        self.in_context("cuModuleLoadData", |machine| unsafe { put(module, machine.create()) })
    }

    unsafe fn cuModuleUnload(&self, module: Handle) -> Status {
        self.in_context("cuModuleUnload", |machine| machine.destroy(module))
    }

    unsafe fn cuModuleGetFunction(
        &self,
        function: *mut Handle,
        module: Handle,
        _: *const c_char,
    ) -> Status {
        self.in_context("cuModuleGetFunction", |machine| {
            // Each module has one function.
            unsafe { put(function, machine.check(module)?) }
        })
    }

    unsafe fn cuFuncSetAttribute(&self, function: Handle, _: u32, _: i32) -> Status {
        self.in_context("cuFuncSetAttribute", |machine| machine.check(function).map(drop))
    }

    /// The launch is of one cluster, and a multiprocessor takes one block.
    unsafe fn cuOccupancyMaxActiveClusters(
        &self,
        count: *mut i32,
        _: Handle,
        launch: *const LaunchConfiguration,
    ) -> Status {
        self.in_context("cuOccupancyMaxActiveClusters", |machine| unsafe {
            put(count, (machine.model()?.multiprocessors / (*launch).blocks[0]) as i32)
        })
    }

    unsafe fn cuLaunchKernel(
        &self,
        function: Handle,
        blocks: u32,
        _: u32,
        _: u32,
        _: u32,
        _: u32,
        _: u32,
        shared_bytes: u32,
        stream: Handle,
        parameters: *const *const c_void,
        _: *const *const c_void,
    ) -> Status {
        self.in_context("cuLaunchKernel", |machine| {
            machine.check(function)?;
            let body = unsafe { &*parameters.add(1).read().cast::<Body>() };
            machine.push(stream, body.launch(blocks, shared_bytes))
        })
    }
}
