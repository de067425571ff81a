//! Finds or installs what the kernels need beyond stable Rust. Nothing here needs a GPU.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};

use crate::shell::{Run, is_installed, root};

/// The folder of conda-forge's `packages`, installed under `target/tools` unless `proof` is there.
pub fn conda(name: &str, packages: &[&str], proof: &str) -> Result<PathBuf> {
    let prefix = root().join("target/tools").join(name);
    if !prefix.join(proof).exists() {
        let installer = ["micromamba", "mamba", "conda"].into_iter().find(|i| is_installed(i));
        let installer = installer.with_context(|| {
            format!("{proof} is missing: install it, or micromamba to fetch {packages:?} for you")
        })?;
        Command::new(installer)
            .args(["create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"])
            .arg(&prefix)
            .args(packages)
            .run()?;
    }
    Ok(prefix)
}

/// Lets `cargo` rebuild `core` for the GPU, which takes the standard library's source.
pub fn provide_rust_source(cargo: &mut Command) -> Result<()> {
    let sysroot =
        Command::new("rustc").current_dir(root()).args(["--print", "sysroot"]).output()?;
    let library = "lib/rustlib/src/rust/library";
    let installed = Path::new(String::from_utf8(sysroot.stdout)?.trim()).join(library);
    if !installed.exists() {
        // Where rustup cannot add it, conda-forge's copy serves.
        let _ =
            Command::new("rustup").current_dir(root()).args(["component", "add", "rust-src"]).run();
    }
    if !installed.exists() {
        let prefix = conda("rust-src", &["rust-src=1.95.0"], library)?;
        cargo.env("__CARGO_TESTS_ONLY_SRC_ROOT", prefix.join(library));
    }
    Ok(())
}

/// NVIDIA's assembler.
pub fn ptxas() -> Result<PathBuf> {
    if is_installed("ptxas") {
        return Ok("ptxas".into());
    }
    Ok(conda("ptxas", &["cuda-nvcc-tools", "cuda-version=13.0"], "bin/ptxas")?.join("bin/ptxas"))
}

/// Whether an NVIDIA driver is installed and sees a card.
pub fn has_gpu() -> bool {
    let listing = Command::new("nvidia-smi").arg("-L").stderr(Stdio::null()).output();
    listing.is_ok_and(|listing| listing.status.success() && listing.stdout.starts_with(b"GPU"))
}

/// Lets `cargo` link a `cuda` build. Where there is no GPU, the programs that it runs also find
/// the stub driver, so that they start.
pub fn provide_libcuda(cargo: &mut Command) -> Result<()> {
    // cust's build script wants a `lib64` folder, which a driver alone does not bring.
    let folder = root().join("target/tools/libcuda");
    let lib64 = folder.join("lib64");
    fs::create_dir_all(&lib64)?;
    let driver = installed_driver();
    let library = match &driver {
        Some(driver) => driver.clone(),
        None => {
            let stub = "lib/stubs/libcuda.so";
            conda("stub", &["cuda-driver-dev", "cuda-version=13.0"], stub)?.join(stub)
        }
    };
    for name in ["libcuda.so", "libcuda.so.1"] {
        // A link from an earlier run may be there, or not.
        let _ = fs::remove_file(lib64.join(name));
        std::os::unix::fs::symlink(&library, lib64.join(name))?;
    }
    cargo.env("CUDA_LIBRARY_PATH", folder);
    if driver.is_none() {
        let others = env::var_os("LD_LIBRARY_PATH");
        let others = others.iter().flat_map(env::split_paths);
        cargo.env("LD_LIBRARY_PATH", env::join_paths(others.chain([lib64]))?);
    }
    Ok(())
}

/// The `libcuda.so.1` that the loader knows.
fn installed_driver() -> Option<PathBuf> {
    let listing = Command::new("/sbin/ldconfig").arg("-p").output().ok()?.stdout;
    let listing = String::from_utf8(listing).ok()?;
    let line =
        listing.lines().find(|line| line.contains("libcuda.so.1 ") && line.contains("64"))?;
    Some(line.split_once("=> ")?.1.into())
}
