//! Verilog as release 0.1.0 lowered it, kept for the checkpoints of that release.
//!
//! They name their run by a hash of the netlist and hold its flip-flops in order, so neither the
//! script nor the way the file reaches Yosys may change.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use super::contents::{has_extension, has_verilog_extension};
use super::design::Design;
use super::error::{ReadError, Result, bail};
use super::options::ReadOptions;
use super::yosys;

/// Registers and memories with no initial value are set to 0 first, or the optimiser would pick values that suit it.
const SCRIPT: &str = "hierarchy -check -auto-top; proc; flatten; opt_clean; check; memory_collect; memory_map; \
    setundef -zero -init; synth -nofsm -noabc; write_json";

/// Warnings of faults that synthesis would otherwise paper over.
const FATAL_WARNINGS: &str =
    "is used but has no driver|multiple conflicting drivers|Driver-driver conflict";

/// `text` is the file's content, and `is_verbatim` if decoding left its bytes as they are.
pub fn read(path: &Path, text: &str, is_verbatim: bool) -> Result<Design> {
    let path = std::path::absolute(path)?;
    let is_system_verilog = has_extension(&path, &["sv"]);
    let mut command = Command::new("yosys");
    command.args([
        "-q",
        "-e",
        FATAL_WARNINGS,
        "-p",
        SCRIPT,
        "-f",
        if is_system_verilog { "verilog -noblackbox -sv" } else { "verilog -noblackbox" },
    ]);
    // Yosys expands wildcards in its arguments and pastes them into the source, so it gets only plain names.
    let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    let piped = if is_verbatim
        && path.is_file()
        && has_verilog_extension(&path)
        && path.to_str().is_some_and(is_plain)
    {
        command.arg(&path);
        ""
    } else {
        command.arg("-").current_dir(path.parent().unwrap_or(&path));
        text
    };
    let mut child =
        match command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(ReadError::YosysMissing);
            }
            child => child?,
        };
    let mut stdin = child.stdin.take().expect("standard input is piped");
    let output = std::thread::scope(|scope| {
        // If Yosys stops reading, its exit status says why.
        scope.spawn(move || stdin.write_all(piped.as_bytes()));
        child.wait_with_output()
    })?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr).replace("<stdin>:", "line ");
        let cause = log
            .lines()
            .find(|line| line.contains("ERROR: "))
            .map(|line| line.replacen("ERROR: ", "", 1));
        bail!(
            0,
            "yosys failed: {}",
            cause.unwrap_or(output.status.to_string()).trim_end_matches(':')
        );
    }
    // Lines of the JSON would mean nothing to the Verilog's author.
    yosys::read(&String::from_utf8_lossy(&output.stdout), &ReadOptions::new()).map_err(|error| {
        match error {
            ReadError::Invalid { message, .. } => ReadError::invalid(0, message),
            other => other,
        }
    })
}
