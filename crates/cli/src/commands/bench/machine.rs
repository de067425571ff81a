//! What the rows were measured on.

use std::fs;

use oxtorus_host::{Gpu, Options, Target};
use serde::Serialize;

use super::Bench;
use crate::failure::{Failure, Result};

#[derive(Serialize)]
pub struct Machine {
    pub card: Option<String>,
    pub driver: Option<String>,
    /// The build of the kernels that ran.
    pub kernels: Option<&'static str>,
    pub cpu: String,
    pub threads: usize,
    pub oxtorus: &'static str,
}

impl Bench {
    pub(super) fn open_gpu(&self) -> Result<Gpu> {
        let options = Options { portable: self.portable, ..Options::default() };
        Gpu::open(self.device, options).map_err(Failure::other)
    }
}

pub fn describe(gpu: Option<Gpu>) -> Machine {
    let card = gpu.as_ref().map(Gpu::properties);
    Machine {
        card: card.map(|card| card.name.clone()),
        driver: card.map(|card| {
            let cuda = format!("CUDA {}.{}", card.driver.0, card.driver.1);
            driver_release().map_or(cuda.clone(), |release| format!("{release}, {cuda}"))
        }),
        kernels: card.map(|card| if card.target == Target::Hopper { "sm_90" } else { "portable" }),
        cpu: cpu_name().unwrap_or_else(|| std::env::consts::ARCH.into()),
        threads: rayon::current_num_threads(),
        oxtorus: env!("CARGO_PKG_VERSION"),
    }
}

fn cpu_name() -> Option<String> {
    let info = fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = info.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().into())
}

/// The kernel module's version, such as 580.95.05.
fn driver_release() -> Option<String> {
    let info = fs::read_to_string("/proc/driver/nvidia/version").ok()?;
    let is_release =
        |word: &&str| word.contains('.') && word.chars().all(|c| c == '.' || c.is_ascii_digit());
    info.split_whitespace().find(is_release).map(String::from)
}
