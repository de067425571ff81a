//! `cargo xtask verify`: the tests that need a card, as a bundle that runs without Rust.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell::{Run, cargo, root};
use crate::tools::{has_gpu, provide_libcuda};

/// The packages whose ignored integration tests need a card.
const TESTED: &str = "--package oxtorus-tests --package oxtorus-ctru-prime";

/// Builds the bundle and runs its script with `arguments`.
pub fn run(arguments: &[&str]) -> Result<()> {
    ensure!(
        has_gpu(),
        "found no NVIDIA GPU; `cargo xtask verify --bundle` makes a folder to run on a host with one"
    );
    Command::new(bundle()?.join("run.sh")).args(arguments).run()
}

/// Builds `target/verify`: the `oxtorus` binary, the test binaries and `run.sh`.
pub fn bundle() -> Result<PathBuf> {
    let bundle = root().join("target/verify");
    if bundle.exists() {
        fs::remove_dir_all(&bundle)?;
    }
    fs::create_dir_all(bundle.join("tests"))?;
    fs::copy(root().join("xtask/verify.sh"), bundle.join("run.sh"))?;
    copy_binaries("run --package oxtorus-cli", &bundle)?;
    copy_binaries(&format!("test {TESTED} --test *"), &bundle.join("tests"))?;
    eprintln!("The bundle is {}; start it with run.sh.", bundle.display());
    Ok(bundle)
}

/// Builds for the GPU what a cargo command would run, and copies it to `folder` instead.
fn copy_binaries(command: &str, folder: &Path) -> Result<()> {
    let runner = format!("target.'cfg(all())'.runner = ['install', '--strip', '-t', {folder:?}]");
    let mut cargo = cargo(command);
    provide_libcuda(&mut cargo)?;
    cargo.args(["--release", "--features", "cuda", "--config", &runner]).run()
}
