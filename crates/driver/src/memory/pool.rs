//! Memory from one of the driver's pools.

use std::sync::{Arc, Mutex};

use crate::api::Handle;
use crate::api::constants::PoolProperties;
use crate::api::constants::pool_attribute::{
    OPPORTUNISTIC_REUSE, RELEASE_THRESHOLD, RESERVED_BYTES, USED_BYTES,
};
use crate::context::{Context, call_in};
use crate::{Result, lock};

pub struct Pool {
    context: Arc<Context>,
    handle: Handle,
    most_kept: usize,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    used: usize,
    threshold: usize,
}

impl Pool {
    pub fn new(context: &Arc<Context>, most_kept: usize) -> Result<Self> {
        let (mut handle, properties) = (0, PoolProperties::on_card(context.card));
        // SAFETY: both pointers are to locals.
        unsafe { call_in!(context, cuMemPoolCreate(&mut handle, &properties))? };
        let pool = Self { context: context.clone(), handle, most_kept, usage: Mutex::default() };
        // Else an allocation may search all other streams: 0.8 ms with a hundred evaluators.
        // SAFETY: the pool is alive, and the attribute has at most 64 bits.
        unsafe { call_in!(context, cuMemPoolSetAttribute(handle, OPPORTUNISTIC_REUSE, &0))? };
        Ok(pool)
    }

    pub fn kept_bytes(&self) -> Result<usize> {
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: the pool is alive, and both attributes have 64 bits.
            unsafe { call_in!(self.context, cuMemPoolGetAttribute(self.handle, which, &mut value)) }
                .map(|()| value as usize)
        };
        Ok(attribute(RESERVED_BYTES)?.saturating_sub(attribute(USED_BYTES)?))
    }

    pub unsafe fn allocate(&self, stream: Handle, bytes: usize) -> Result<Option<u64>> {
        let mut address = 0;
        // SAFETY: the pool is alive, and the caller vouches for the stream.
        let fits = self.context.finds_room("cuMemAllocFromPoolAsync", |api| unsafe {
            api.cuMemAllocFromPoolAsync(&mut address, bytes, self.handle, stream)
        })?;
        if fits {
            self.note_usage(|used| used + bytes)?;
        }
        Ok(fits.then_some(address))
    }

    pub unsafe fn free(&self, stream: Handle, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the stream and the memory.
        unsafe { call_in!(self.context, cuMemFreeAsync(address, stream))? };
        self.note_usage(|used| used - bytes)
    }

    /// The driver's threshold counts memory in use too. Were it fixed, a pool that holds many keys
    /// would give back its scratch space at every wait, and map it again for the next call.
    fn note_usage(&self, change: impl FnOnce(usize) -> usize) -> Result<()> {
        let mut usage = lock(&self.usage);
        usage.used = change(usage.used);
        let step = (self.most_kept / 8).max(1);
        let threshold = usage.used / step * step + self.most_kept;
        if threshold != usage.threshold {
            usage.threshold = threshold;
            let value = threshold as u64;
            // SAFETY: the pool is alive, and the attribute has 64 bits.
            unsafe {
                call_in!(
                    self.context,
                    cuMemPoolSetAttribute(self.handle, RELEASE_THRESHOLD, &value)
                )?
            };
        }
        Ok(())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: this is the last use. The driver lets frees that are queued finish.
        let _ = unsafe { call_in!(self.context, cuMemPoolDestroy(self.handle)) };
    }
}
