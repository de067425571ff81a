//! Compiles the kernel crates to the compressed PTX that ships in the repository.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::shell::{Run, cargo, root};
use crate::tools;

/// Each kernel package, and the folder of the package that embeds its PTX.
const KERNEL_CRATES: &[(&str, &str)] =
    &[("oxtorus-kernels", "crates/host/ptx"), ("oxtorus-ctru-kernels", "crates/ctru-prime/ptx")];

const ARCHITECTURES: [&str; 2] = ["sm_90", "sm_75"];

/// Every call is inlined, and a loop with a constant trip count is always unrolled, so that arrays
/// stay in registers. No other loop is unrolled.
const FLAGS: &str = "-Ctarget-feature=+ptx80 -Zunstable-options -Cpanic=immediate-abort \
    -Cllvm-args=--inline-threshold=1000000 \
    -Cllvm-args=--unroll-threshold=1000000 -Cllvm-args=--unroll-runtime=false \
    -Cllvm-args=--unroll-allow-partial=false -Cllvm-args=--unroll-allow-peeling=false";

const ENTRY: &str = ".visible .entry ";

/// What to do with the PTX once it is built.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Replace the shipped files.
    Write,
    /// Fail if the shipped files differ, or if ptxas rejects them.
    Check,
}

/// Builds every kernel package whose name ends with `only`. Readable copies stay in `target/ptx`.
pub fn run(mode: Mode, only: &str) -> Result<()> {
    for (package, folder) in KERNEL_CRATES.iter().filter(|(package, _)| package.ends_with(only)) {
        for architecture in ARCHITECTURES {
            let text = normalise(&compile(package, architecture)?)?;
            let readable = root().join(format!("target/ptx/{package}.{architecture}.ptx"));
            fs::write(&readable, &text)?;
            let shipped = root().join(folder).join(format!("{architecture}.ptx.zlib"));
            let current = fs::read(&shipped).is_ok_and(|bytes| {
                miniz_oxide::inflate::decompress_to_vec_zlib(&bytes)
                    .is_ok_and(|old| old == text.as_bytes())
            });
            if mode == Mode::Check {
                ensure!(current, "{} is stale: run `cargo xtask ptx`", shipped.display());
                Command::new(tools::ptxas()?)
                    .args(["--gpu-name", architecture, "--output-file"])
                    .args([readable.with_extension("cubin"), readable])
                    .run()?;
            } else if !current {
                fs::create_dir_all(root().join(folder))?;
                fs::write(shipped, miniz_oxide::deflate::compress_to_vec_zlib(text.as_bytes(), 9))?;
            }
        }
    }
    Ok(())
}

/// Lints the code that only the GPU's target compiles.
pub fn lint() -> Result<()> {
    let mut clippy = cargo_for_gpu("clippy", ARCHITECTURES[0])?;
    for (package, _) in KERNEL_CRATES {
        clippy.args(["--package", package]);
    }
    clippy.args(["--package", "oxtorus-device", "--", "-Dwarnings"]).run()
}

fn target_dir(architecture: &str) -> PathBuf {
    root().join("target/ptx").join(architecture)
}

fn cargo_for_gpu(subcommand: &str, architecture: &str) -> Result<Command> {
    let mut command = cargo(subcommand);
    command
        .args(["--quiet", "--profile", "ptx", "--target", "nvptx64-nvidia-cuda"])
        .args(["-Zbuild-std=core", "--target-dir"])
        .arg(target_dir(architecture))
        .env("RUSTC_BOOTSTRAP", "1")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env("RUSTFLAGS", format!("-Ctarget-cpu={architecture} {FLAGS}"));
    tools::provide_rust_source(&mut command)?;
    Ok(command)
}

fn compile(package: &str, architecture: &str) -> Result<String> {
    let assembly = target_dir(architecture).join(format!("{package}.s"));
    cargo_for_gpu("rustc", architecture)?
        .args(["--crate-type", "staticlib", "--package", package, "--", "-Dwarnings"])
        .arg(format!("--emit=asm={}", assembly.display()))
        .run()?;
    fs::read_to_string(&assembly).with_context(|| format!("cannot read {}", assembly.display()))
}

/// Puts the kernels in order of name, each complete in itself, so that the text is the same from
/// any checkout and the driver layer can compile one kernel at a time.
fn normalise(assembly: &str) -> Result<String> {
    let mut parts = assembly.split(ENTRY);
    let common = strip(parts.next().unwrap_or_default());
    let mut kernels = parts.map(normalise_kernel).collect::<Result<Vec<_>>>()?;
    kernels.sort();
    let text = [vec![common], kernels].concat().join(ENTRY);
    for (sign, cause) in
        [(".func ", "a function is not inlined"), (".b8 anon", "a table is indexed at run time")]
    {
        if let Some(line) = text.lines().find(|line| line.contains(sign)) {
            bail!("{cause}, so kernels would share it: {line:.160}");
        }
    }
    Ok(text)
}

fn normalise_kernel(kernel: &str) -> Result<String> {
    let bounds = kernel.split_once("// bounds ").and_then(|(_, rest)| rest.lines().next());
    let (threads, blocks) =
        bounds.and_then(|b| b.split_once(' ')).context("an entry was not made by `kernel!`")?;
    let mut text = strip(kernel);
    text =
        text.replacen("\n{\n", &format!("\n.maxntid {threads}\n.minnctapersm {blocks}\n{{\n"), 1);
    // Labels carry the kernel's position in the compiler's output.
    for prefix in ["$L__BB", "__local_depot"] {
        let mut pieces = text.split(prefix);
        let first = pieces.next().unwrap_or_default();
        let rest = pieces.map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit()));
        text = [first].into_iter().chain(rest).collect::<Vec<_>>().join(prefix);
    }
    Ok(text)
}

/// Drops comments, indentation and empty lines.
fn strip(text: &str) -> String {
    let code = text.lines().map(|line| line.split("//").next().unwrap_or_default().trim());
    code.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::normalise;

    fn kernel(name: &str, position: u32) -> String {
        format!(".visible .entry {name}()\n{{\n\t// bounds 64 2\n$L__BB{position}_1: // loop\n}}\n")
    }

    #[test]
    fn the_order_of_compilation_leaves_no_trace() {
        let one =
            normalise(&format!(".version 8.0\n{}{}", kernel("a", 0), kernel("b", 1))).unwrap();
        let two =
            normalise(&format!(".version 8.0\n{}{}", kernel("b", 0), kernel("a", 1))).unwrap();
        assert_eq!(one, two);
        assert!(one.contains("a()\n.maxntid 64\n.minnctapersm 2\n{\n$L__BB_1:\n}"), "{one}");
    }

    #[test]
    fn a_function_that_is_not_inlined_is_refused() {
        assert!(normalise(&format!(".func helper()\n{}", kernel("a", 0))).is_err());
    }
}
