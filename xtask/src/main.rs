//! The project's automation. Run `cargo xtask help` for the list of tasks.

mod ptx;
mod shell;
mod test;
mod tools;

use std::process::ExitCode;

const USAGE: &str = "\
Usage: cargo xtask TASK

  test    check formatting, lints and docs, and run every test that needs no GPU
  ptx     rebuild the kernels; with --check, fail if the shipped PTX is stale or invalid";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let outcome = match arguments[..] {
        ["test"] => test::run(),
        ["ptx"] => ptx::run(ptx::Mode::Write, ""),
        ["ptx", "--check"] => ptx::run(ptx::Mode::Check, ""),
        ["ptx", "--only", package] => ptx::run(ptx::Mode::Write, package),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
