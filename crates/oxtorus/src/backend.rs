//! The choice of where and how to evaluate.

use oxtorus_driver::{self as driver, Target};
use oxtorus_host::check_kernels;

use crate::{Arithmetic, Parameters, Result};

/// Where an [`Evaluator`](crate::Evaluator) runs. Every choice gives the same ciphertexts, bit for
/// bit, except that the FFT adds a little noise of its own on a 64-bit ring.
///
/// ```
/// # use oxtorus::{Arithmetic, Backend};
/// let two_cards_in_integers = Backend::gpus([0, 1]).arithmetic(Arithmetic::Ntt);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Backend {
    /// The part of the choice that all schemes have.
    pub(crate) devices: driver::Backend,
    pub(crate) arithmetic: Option<Arithmetic>,
}

impl Backend {
    /// The first GPU where this build and host can have one, and otherwise the CPU.
    ///
    /// | Feature | Choice |
    /// |---|---|
    /// | none | The CPU |
    /// | `cuda` | The first GPU |
    /// | `cuda-dlopen` | The first GPU, or the CPU if the host has no NVIDIA driver or no card |
    ///
    /// In the last case it warns once, through `tracing` or, if nothing listens there, on standard
    /// error. A card that is there but cannot be used is always an error.
    pub fn auto() -> Self {
        Self::on(driver::Backend::auto())
    }

    /// The CPU, on the threads of the current rayon pool.
    pub fn cpu() -> Self {
        Self::on(driver::Backend::cpu())
    }

    /// The GPU that the driver lists at `index`.
    pub fn gpu(index: usize) -> Self {
        Self::gpus([index])
    }

    /// Several GPUs. Each gets a copy of the key and an equal share of every batch.
    pub fn gpus(indices: impl IntoIterator<Item = usize>) -> Self {
        Self::on(driver::Backend::gpus(indices))
    }

    /// `count` GPUs emulated on the CPU, for tests. This needs the feature `emulate`, and is slow.
    pub fn emulated(count: usize) -> Self {
        Self::on(driver::Backend::emulated(count))
    }

    fn on(devices: driver::Backend) -> Self {
        Self { devices, arithmetic: None }
    }

    /// Chooses how polynomials are multiplied. The default is the f64 FFT, or the NTT for a custom
    /// 32-bit gadget that the FFT would not multiply exactly. A card with slow f64 takes the fastest
    /// that gives the same ciphertexts, which [`Evaluator::arithmetics`](crate::Evaluator::arithmetics) tells.
    pub fn arithmetic(self, arithmetic: Arithmetic) -> Self {
        Self { arithmetic: Some(arithmetic), ..self }
    }

    /// Uses the kernels for sm_75 and later even on a card that has faster ones.
    pub fn portable(self) -> Self {
        Self { devices: self.devices.portable(), ..self }
    }

    /// Uses at most this many bytes on each GPU, keys included.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { devices: self.devices.memory_limit(bytes), ..self }
    }

    /// Says why this back end could not run a custom parameter set, if it could not. No device is
    /// opened: a GPU is taken to be a Hopper card, or with [`Self::portable`] any other.
    pub fn supports(&self, parameters: Parameters) -> Result<()> {
        let arithmetic = self.arithmetic_for(parameters);
        if arithmetic != Arithmetic::Ntt {
            parameters.check_fft()?;
        }
        if !self.is_cpu() {
            let target = if self.devices.is_portable() { Target::Portable } else { Target::Hopper };
            check_kernels(&parameters, arithmetic, target)?;
        }
        Ok(())
    }

    pub(crate) fn arithmetic_for(&self, parameters: Parameters) -> Arithmetic {
        self.arithmetic.unwrap_or_else(|| Arithmetic::default_for(&parameters))
    }

    /// Whether this is the CPU.
    pub fn is_cpu(&self) -> bool {
        self.devices.is_cpu()
    }
}
