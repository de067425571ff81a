//! `cargo xtask test`: every check that needs no GPU.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use crate::ptx;
use crate::shell::{Run, cargo, is_installed, root};
use crate::tools::{conda, provide_libcuda};

/// The comparison with tfhe-rs, which is outside the workspace.
const PEER: &str = "--manifest-path benches/tfhe-rs/Cargo.toml";

/// Runs the checks, the quickest first, and stops at the first that fails.
pub fn run() -> Result<()> {
    cargo("fmt --all --check").run()?;
    cargo(&format!("fmt {PEER} --check")).run()?;
    Command::new("shellcheck")
        .args([".ci/run", "xtask/verify.sh"])
        .current_dir(root())
        .env("PATH", path_with("shellcheck")?)
        .run()?;
    cargo("clippy --workspace --all-targets -- -D warnings").run()?;
    cargo_with_cuda("clippy --workspace --all-targets --all-features -- -D warnings")?.run()?;
    ptx::lint()?;
    cargo(&format!("clippy {PEER} --all-targets -- -D warnings")).run()?;
    // With DOCS_RS set, tfhe-rs does not build its CUDA code.
    cargo_with_cuda(&format!("clippy {PEER} --features gpu -- -D warnings"))?
        .env("DOCS_RS", "1")
        .run()?;
    cargo("doc --workspace --no-deps").env("RUSTDOCFLAGS", "-D warnings").run()?;
    ptx::run(ptx::Mode::Check, "")?;
    // Its refusals of old drivers and cards are tested without calling the driver.
    cargo_with_cuda("test --package oxtorus-driver --features cuda")?.run()?;
    cargo("test --workspace --features emulate --no-fail-fast")
        .env("PATH", path_with("yosys")?)
        .run()
}

/// A cargo command that can link to the driver, or to its stub if there is none.
fn cargo_with_cuda(arguments: &str) -> Result<Command> {
    let mut command = cargo(arguments);
    provide_libcuda(&mut command)?;
    Ok(command)
}

/// The search path, extended by a private copy of `program` if the system has none.
fn path_with(program: &str) -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    if is_installed(program) {
        return Ok(path);
    }
    let prefix = conda(program, &[program], &format!("bin/{program}"))?;
    Ok(env::join_paths(env::split_paths(&path).chain([prefix.join("bin")]))?)
}
