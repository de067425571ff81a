//! `cargo xtask verify`: the tests that need a card, as a bundle that runs without Rust.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell::{Run, cargo, root};
use crate::tools::{has_gpu, provide_libcuda};

/// The test binaries whose ignored tests need a card.
const TESTS: &str =
    "--package oxtorus-tests --package oxtorus --package oxtorus-ctru-prime --lib --test *";

/// The samples that those tests read, if the folder `shared` is beside the checkout.
const SAMPLES: &str = "shared/tfhepp/n32";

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
    copy_binaries(&format!("test {TESTS}"), &bundle.join("tests"))?;
    if let Ok(samples) = fs::read_dir(root().join("..").join(SAMPLES)) {
        fs::create_dir_all(bundle.join(SAMPLES))?;
        for sample in samples {
            let sample = sample?;
            fs::copy(sample.path(), bundle.join(SAMPLES).join(sample.file_name()))?;
        }
    }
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
