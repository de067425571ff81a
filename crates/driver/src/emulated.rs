//! A device made of host memory, on which each call does its work at once.

use std::alloc::{Layout, alloc, dealloc};
use std::ptr::{self, with_exposed_provenance_mut};

use crate::backend::{Backend, Handle, Launch};
use crate::{Device, Error, Options, Properties, Result, Target};

/// Few, so that small batches reach the code for full waves.
const MULTIPROCESSORS: u32 = 4;
const MEMORY_BYTES: usize = 8 << 30;

struct Emulated(Target);

pub fn open(options: Options) -> Device {
    let target = if options.portable { Target::Portable } else { Target::Hopper };
    let properties = Properties {
        name: "emulated GPU".into(),
        driver: (0, 0),
        target,
        multiprocessors: MULTIPROCESSORS,
        shared_bytes: target.shared_bytes(),
    };
    let memory_limit = Some(options.memory_limit.unwrap_or(usize::MAX).min(MEMORY_BYTES));
    Device::new(Box::new(Emulated(target)), properties, Options { memory_limit, ..options })
}

fn pointer(address: u64) -> *mut u8 {
    with_exposed_provenance_mut(address as usize)
}

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes.max(1), 256).expect("the memory limit bounds the size")
}

impl Backend for Emulated {
    fn free_memory(&self) -> Result<usize> {
        Ok(MEMORY_BYTES)
    }

    fn create_stream(&self) -> Result<Handle> {
        Ok(0)
    }

    unsafe fn destroy_stream(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn synchronize(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn is_idle(&self, _: Handle) -> Result<bool> {
        Ok(true)
    }

    unsafe fn record(&self, _: Handle) -> Result<Handle> {
        Ok(0)
    }

    unsafe fn destroy_event(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn has_happened(&self, _: Handle) -> Result<bool> {
        Ok(true)
    }

    unsafe fn await_on_host(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn await_on_stream(&self, _: Handle, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn allocate(&self, _: Handle, bytes: usize) -> Result<Option<u64>> {
        Ok(self.allocate_pinned(bytes).ok())
    }

    unsafe fn free(&self, _: Handle, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: `allocate` made it with `allocate_pinned`.
        unsafe { self.free_pinned(address, bytes) }
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<u64> {
        // SAFETY: the layout is not empty.
        let memory = unsafe { alloc(layout(bytes)) };
        if memory.is_null() {
            return Err(Error::OutOfMemory { needed: bytes, free: 0 });
        }
        // SAFETY: the bytes were just allocated. They are not zero, as a card's are not.
        unsafe { memory.write_bytes(0x5a, bytes) };
        Ok(memory.expose_provenance() as u64)
    }

    unsafe fn free_pinned(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: `allocate_pinned` made it with this layout.
        unsafe { dealloc(pointer(address), layout(bytes)) };
        Ok(())
    }

    unsafe fn copy(&self, _: Handle, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller passes live ranges that do not overlap.
        unsafe { ptr::copy_nonoverlapping(pointer(from), pointer(to), bytes) };
        Ok(())
    }

    unsafe fn zero(&self, _: Handle, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller passes a live range.
        unsafe { pointer(address).write_bytes(0, bytes) };
        Ok(())
    }

    unsafe fn launch(&self, _: Handle, launch: &Launch) -> Result<()> {
        if launch.shared_bytes > self.0.shared_bytes() {
            let status = format!("{} asks for too much shared memory", launch.name);
            return Err(Error::Driver { call: "an emulated launch", status });
        }
        (launch.emulate)();
        Ok(())
    }
}
