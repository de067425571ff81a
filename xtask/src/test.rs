//! `cargo xtask test`: every check that needs no GPU.

use std::env;
use std::ffi::OsString;

use anyhow::Result;

use crate::ptx;
use crate::shell::{Run, cargo, is_installed};
use crate::tools::{conda, provide_libcuda};

/// Runs the checks, the quickest first, and stops at the first that fails.
pub fn run() -> Result<()> {
    cargo("fmt --all --check").run()?;
    cargo("clippy --workspace --all-targets -- -D warnings").run()?;
    let mut clippy = cargo("clippy --workspace --all-targets --all-features -- -D warnings");
    provide_libcuda(&mut clippy)?;
    clippy.run()?;
    cargo("doc --workspace --no-deps").env("RUSTDOCFLAGS", "-D warnings").run()?;
    ptx::run(ptx::Mode::Check, "")?;
    cargo("test --workspace --features emulate --no-fail-fast")
        .env("PATH", path_with_yosys()?)
        .run()
}

/// The search path, extended by a private copy of Yosys if the system has none.
fn path_with_yosys() -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    if is_installed("yosys") {
        return Ok(path);
    }
    let prefix = conda("yosys", &["yosys"], "bin/yosys")?;
    Ok(env::join_paths(env::split_paths(&path).chain([prefix.join("bin")]))?)
}
