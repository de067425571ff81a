//! Public data that a device encodes once and keeps.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::buffer::Buffer;
use super::worker::Worker;
use crate::Result;
use crate::key_name::KeyName;

/// A buffer on each device that has asked for it, in the variant that it asked for last.
pub struct DeviceCache<V>(Mutex<Vec<Entry<V>>>);

struct Entry<V> {
    /// The keys stand for their device, and go when its evaluator does.
    device: Weak<BTreeMap<KeyName, Buffer>>,
    variant: V,
    buffer: Buffer,
}

impl<V> Default for DeviceCache<V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<V: PartialEq> DeviceCache<V> {
    /// The buffer of `variant`, from `make` if it is new. Two threads may both make it.
    pub fn get(
        &self,
        worker: &Worker,
        variant: V,
        make: impl FnOnce() -> Result<Buffer>,
    ) -> Result<Buffer> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let device = Arc::downgrade(&worker.keys);
        let is_own = |entry: &Entry<V>| entry.device.ptr_eq(&device);
        if let Some(entry) = lock().iter().find(|it| is_own(it) && it.variant == variant) {
            return Ok(entry.buffer.clone());
        }
        lock().retain(|entry| !is_own(entry) && entry.device.strong_count() > 0);
        let buffer = make()?;
        let mut entries = lock();
        entries.retain(|entry| !is_own(entry));
        entries.push(Entry { device, variant, buffer: buffer.clone() });
        Ok(buffer)
    }
}
