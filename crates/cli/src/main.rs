//! The `oxtorus` command line.

#![deny(clippy::print_stdout, clippy::print_stderr, reason = "they panic on a closed pipe")]

mod circuit;
mod commands;
mod failure;
mod files;
mod inputs;
mod options;
mod ports;
mod progress;
mod results;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::terminal::Stdout;

/// Fully homomorphic encryption on NVIDIA GPUs: runs Boolean circuits on encrypted inputs.
#[derive(Parser)]
#[command(name = "oxtorus", bin_name = "oxtorus", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let outcome = match Cli::try_parse() {
        Ok(cli) => cli.command.execute(),
        Err(usage) if usage.use_stderr() => {
            usage.to_string().lines().for_each(terminal::note);
            return ExitCode::from(failure::BAD_INPUT);
        }
        Err(help) => Stdout::print(help.to_string().trim_end()),
    };
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
