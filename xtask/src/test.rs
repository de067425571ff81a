//! `cargo xtask test`: every check that needs no GPU.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use crate::shell::{Run, cargo, is_installed, root};

/// Runs the checks, the quickest first, and stops at the first that fails.
pub fn run() -> Result<()> {
    cargo("fmt --all --check").run()?;
    cargo("clippy --workspace --all-targets -- -D warnings").run()?;
    cargo("doc --workspace --no-deps").env("RUSTDOCFLAGS", "-D warnings").run()?;
    cargo("test --workspace").env("PATH", path_with_yosys()?).run()
}

/// The search path, extended by a private copy of Yosys if the system has none.
fn path_with_yosys() -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    let prefix = root().join("target/tools/yosys");
    if !is_installed("yosys") && !prefix.join("bin/yosys").exists() {
        if !is_installed("micromamba") {
            eprintln!(
                "warning: neither yosys nor micromamba is installed, so Verilog input is not tested"
            );
            return Ok(path);
        }
        Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "yosys", "--prefix"])
            .arg(&prefix)
            .run()?;
    }
    Ok(env::join_paths(env::split_paths(&path).chain([prefix.join("bin")]))?)
}
