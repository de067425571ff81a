//! What only a stream does: transfers and waits.

use std::fmt;

use oxtorus_rlwe_host::Stopwatch;

use crate::arithmetic::{Cipher, State};
use crate::engine::{Download, Worker};
use crate::tag::Tag;
use crate::{Ciphertexts, Device, KernelTime, Result, Stream};

impl Stream {
    /// Copies ciphertexts to the device.
    pub fn upload(&self, x: &Ciphertexts) -> Result<Ciphertexts<Device>> {
        self.call(&x.tag, &x.cipher, |_, held| Ok(held.clone()))
    }

    /// Starts to copy ciphertexts to the host.
    pub fn download(&self, x: &Ciphertexts<Device>) -> Result<Pending> {
        let download = self.own_worker().download(&x.cipher.buffer)?;
        Ok(Pending { tag: x.tag.clone(), state: x.cipher.label, download })
    }

    /// Blocks until all work queued so far is done.
    pub fn synchronize(&self) -> Result<()> {
        self.own_worker().synchronize()
    }

    /// The bytes that can still be allocated on this stream's GPU, or `None` on the CPU.
    pub fn free_memory(&self) -> Result<Option<usize>> {
        self.own_worker().free_memory()
    }

    /// Runs `work` on this queue, and says where a GPU's time went. The CPU has no kernels.
    ///
    /// Each launch is waited for, which adds some microseconds to it. The first use of a kernel
    /// includes its compilation.
    #[doc(hidden)]
    pub fn time_kernels<T>(
        &self,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<(T, Vec<KernelTime>)> {
        let (mut timed, stopwatch) = (self.clone(), Stopwatch::default());
        timed.worker.iter_mut().for_each(|worker| worker.time_with(&stopwatch));
        Ok((work(&timed)?, stopwatch.kernels()))
    }

    pub(crate) fn own_worker(&self) -> &Worker {
        self.worker.as_ref().expect("every stream has one")
    }
}

/// A download under way. Dropping it abandons the result and harms nothing.
#[must_use = "the ciphertexts arrive only through `wait`"]
pub struct Pending {
    tag: Tag,
    state: State,
    download: Download,
}

impl Pending {
    /// Blocks until the ciphertexts are in host memory.
    pub fn wait(self) -> Result<Ciphertexts> {
        Ok(Ciphertexts::new(&self.tag, Cipher { buffer: self.download.wait()?, label: self.state }))
    }
}

impl fmt::Debug for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}
