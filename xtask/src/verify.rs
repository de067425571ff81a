//! `cargo xtask verify`: the tests that need a card, as a bundle that runs without Rust.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{Run, cargo, root};
use crate::tools::{has_gpu, provide_libcuda};

/// One build for the tests and the command line, which its own tests bring along.
const BUILD: &str = "test --no-run --release --features cuda --test * \
    --package oxtorus-tests --package oxtorus-host --package oxtorus-ctru-prime \
    --package oxtorus-cli \
    --message-format json-render-diagnostics";

/// The test binaries that have tests for a card and need no checkout.
const TESTS: [&str; 3] = ["kernels", "suite", "kem"];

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
    let mut build = cargo(BUILD);
    provide_libcuda(&mut build)?;
    let messages = build.read()?;

    let bundle = root().join("target/verify");
    if bundle.exists() {
        fs::remove_dir_all(&bundle)?;
    }
    fs::create_dir_all(bundle.join("tests"))?;
    fs::copy(root().join("xtask/verify.sh"), bundle.join("run.sh"))?;
    fs::copy(executable(&messages, |name| name == "oxtorus")?, bundle.join("oxtorus"))?;
    for test in TESTS {
        let binary = executable(&messages, |name| name.starts_with(&format!("{test}-")))?;
        fs::copy(binary, bundle.join("tests").join(test))?;
    }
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

/// The executable in cargo's JSON `messages` whose file name is `wanted`.
fn executable(messages: &str, wanted: impl Fn(&str) -> bool) -> Result<&Path> {
    let paths =
        messages.split(r#""executable":""#).skip(1).filter_map(|rest| rest.split('"').next());
    let mut paths = paths.map(Path::new);
    let found =
        paths.find(|path| path.file_name().is_some_and(|name| wanted(&name.to_string_lossy())));
    found.context("cargo did not build a binary that the bundle needs")
}
