//! Has Yosys turn rewritten source into word-level cells.
//!
//! No pass that optimises is run. Those take `x` for whatever suits them, drop the names of state,
//! and leave arithmetic in a form that costs twice the bootstraps.

use std::fs;
use std::io;
use std::process::{Command, Output, Stdio};

use super::lexer::is_number;
use super::preprocess::Source;
use super::project::Project;
use crate::formats::error::{ReadError, Result, escaped};

/// What the top module is called while Yosys has it. The user's name need not be safe in a script.
pub const TOP: &str = "oxtorus_top";

/// Yosys takes the two sides of an assignment for one net, which would join the drivers of a bus.
/// Buffers keep them apart. They come before `flatten`, because a port does join two nets into one.
const BUFFER: &str = "insbuf -buf $__buffer A Y";

/// The steps of `proc` that follow `proc_rmdead`, without its optimisation.
const PROCESSES: &str = "proc_prune; proc_init; proc_arst; proc_rom; proc_mux; proc_dlatch; \
    proc_dff; proc_memwr; proc_clean";

/// Marks the wires on the `Q` ports of flip-flops and latches.
const MARK_REGISTERS: &str =
    "setattr -set oxtorus_register 1 t:$*dff* t:$*latch* %u %co:+[Q] w:* %i";

/// Warnings that say nothing of what the circuit computes.
const HARMLESS: [&str; 3] =
    ["limited support for tri-state", "with list of registers", "Latch inferred"];

const SOURCE_PREFIX: &str = "oxtorus-source-";

/// What Yosys said. It names places in the rewritten files.
pub struct Elaborated {
    /// Or else its error.
    pub json: std::result::Result<String, String>,
    pub warnings: Vec<String>,
}

pub fn run(
    sources: &[Source],
    files: &[(String, String)],
    keeps_all_branches: bool,
) -> Result<Elaborated> {
    // Yosys expands wildcards in names, and its WebAssembly build sees only some folders.
    let folder = tempfile::tempdir()?;
    let mut script = String::new();
    for (number, source) in sources.iter().enumerate() {
        let name = format!("{SOURCE_PREFIX}{number}.v");
        fs::write(folder.path().join(&name), format!("{}\n", source.expanded.text))?;
        let language = if source.is_system_verilog { "-sv" } else { "" };
        script += &format!("read_verilog -defer -noblackbox -icells {language} {name}\n");
    }
    let pruning = if keeps_all_branches { "" } else { "proc_rmdead;" };
    script += &format!(
        "hierarchy -check -top {TOP}; {BUFFER}; proc_clean; {pruning} {PROCESSES}\n\
        {BUFFER}; {MARK_REGISTERS}; flatten; write_json\n"
    );
    for (name, text) in files.iter().chain([&("script.ys".to_owned(), script)]) {
        fs::write(folder.path().join(name), text)?;
    }
    let output = yosys(Command::new("yosys").args(["-q", "-s", "script.ys"]).current_dir(&folder))?;
    let log = String::from_utf8_lossy(&output.stderr);
    let labelled = |label: &'static str| {
        log.lines()
            .filter(move |line| line.contains(label))
            .map(move |line| line.replacen(label, "", 1))
    };
    let warnings =
        labelled("Warning: ").filter(|line| !HARMLESS.iter().any(|part| line.contains(part)));
    let json = match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(labelled("ERROR: ").next().unwrap_or(output.status.to_string())),
    };
    Ok(Elaborated { json, warnings: warnings.collect() })
}

fn yosys(command: &mut Command) -> Result<Output> {
    match command.stdin(Stdio::null()).output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(ReadError::YosysMissing),
        output => Ok(output?),
    }
}

/// As in `Yosys 0.23`.
pub fn version() -> Result<String> {
    let banner = yosys(Command::new("yosys").arg("-V"))?.stdout;
    Ok(Vec::from_iter(String::from_utf8_lossy(&banner).split_whitespace().take(2)).join(" "))
}

/// The version, if it is older than the one that is known to have none of the faults of 0.23.
pub fn old_version() -> Result<Option<String>> {
    const MENDED: u32 = 69;
    let version = version()?;
    let digits = version.strip_prefix("Yosys 0.").map(|rest| split_digits(rest).0);
    let is_old = digits.is_some_and(|digits| digits.parse().is_ok_and(|minor: u32| minor < MENDED));
    Ok(is_old.then_some(version))
}

/// A message with the user's files, lines and top module in place of those that Yosys saw.
pub fn relocated(message: &str, sources: &[Source], top: &str, project: &Project) -> String {
    let message = escaped(&message.replace(TOP, top));
    let mut parts = message.split(SOURCE_PREFIX);
    let start = parts.next().unwrap_or_default().to_owned();
    let located = |part: &str| {
        let (number, rest) = part.split_once(".v:")?;
        let (line, mut rest) = split_digits(rest);
        // Columns would be those of the rewritten text.
        while let Some(after) = rest.strip_prefix(['.', '-']).filter(|after| is_number(after)) {
            rest = split_digits(after).1;
        }
        let places = &sources.get(number.parse::<usize>().ok()?)?.expanded.places;
        let place = match line.parse::<usize>().ok()?.checked_sub(1) {
            Some(line) => project.show(*places.get(line).or(places.last())?),
            None => project.show(*places.first()?).rsplit_once(':')?.0.to_owned(),
        };
        Some(place + rest)
    };
    parts.fold(start, |text, part| text + &located(part).unwrap_or_else(|| part.to_owned()))
}

/// The digits that a text starts with, and the rest.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|next: char| !next.is_ascii_digit()).unwrap_or(text.len()))
}
