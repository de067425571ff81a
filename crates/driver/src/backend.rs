//! The choice of where to compute, which every scheme offers.

use crate::{Error, Gpu, Options, Result, card_is_expected};

/// Where an evaluator runs: on the CPU, or on one or more GPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Backend {
    hardware: Hardware,
    options: Options,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hardware {
    Cpu,
    Gpus(Vec<usize>),
    Emulated(usize),
}

impl Backend {
    /// The first GPU where this build and host can have one, and otherwise the CPU.
    ///
    /// | Feature | Choice |
    /// |---|---|
    /// | none | The CPU |
    /// | `cuda` | The first GPU |
    /// | `cuda-dlopen` | The first GPU, or with a warning the CPU if there is no driver or no card |
    pub fn auto() -> Self {
        if card_is_expected() { Self::gpu(0) } else { Self::cpu() }
    }

    /// The CPU, on the threads of the current rayon pool.
    pub fn cpu() -> Self {
        Self::on(Hardware::Cpu)
    }

    /// The GPU that the driver lists at `index`.
    pub fn gpu(index: usize) -> Self {
        Self::gpus([index])
    }

    /// Several GPUs. Each gets a copy of the keys and an equal share of every batch.
    pub fn gpus(indices: impl IntoIterator<Item = usize>) -> Self {
        Self::on(Hardware::Gpus(indices.into_iter().collect()))
    }

    /// `count` GPUs emulated on the CPU, for tests. This needs the feature `emulate`, and is slow.
    pub fn emulated(count: usize) -> Self {
        Self::on(Hardware::Emulated(count))
    }

    fn on(hardware: Hardware) -> Self {
        Self { hardware, options: Options::default() }
    }

    /// Uses the kernels for sm_75 and later even on a card that has faster ones.
    pub fn portable(mut self) -> Self {
        self.options.portable = true;
        self
    }

    /// Uses at most this many bytes on each GPU, keys included.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.options.memory_limit = Some(bytes);
        self
    }

    /// Whether this is the CPU.
    pub fn is_cpu(&self) -> bool {
        self.hardware == Hardware::Cpu
    }

    /// Whether [`Self::portable`] was chosen.
    #[doc(hidden)]
    pub fn is_portable(&self) -> bool {
        self.options.portable
    }

    /// Its GPUs, of which only the CPU has none. With `wipe` they zero all memory that they free.
    #[doc(hidden)]
    pub fn open(&self, wipe: bool) -> Result<Vec<Gpu>> {
        let options = Options { wipe, ..self.options };
        let gpus: Result<Vec<_>> = match &self.hardware {
            Hardware::Cpu => return Ok(Vec::new()),
            Hardware::Gpus(indices) => indices.iter().map(|&i| Gpu::open(i, options)).collect(),
            Hardware::Emulated(count) => (0..*count).map(|_| Gpu::emulated(options)).collect(),
        };
        gpus.and_then(|gpus| if gpus.is_empty() { Err(Error::NoGpus) } else { Ok(gpus) })
    }
}

impl Default for Backend {
    fn default() -> Self {
        Self::auto()
    }
}
