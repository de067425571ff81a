//! `cargo xtask demo`: a real encrypted computation, on a GPU if there is one.

use anyhow::Result;

use crate::shell::{Run, cargo};
use crate::tools::{has_gpu, provide_libcuda};

/// Picks the build by probing the driver, since a `cuda` build cannot start without one.
pub fn run() -> Result<()> {
    let mut demo = cargo("run --release --package oxtorus --example auction");
    if has_gpu() {
        eprintln!("Found an NVIDIA GPU: building with the feature `cuda`.");
        provide_libcuda(demo.args(["--features", "cuda"]))?;
    } else {
        eprintln!("Found no NVIDIA GPU: building for the CPU.");
    }
    demo.run()
}
