//! Output that survives a closed pipe, and in which names from users' files cannot steer a terminal.

use std::fmt::{Display, Write as _};
use std::io::{self, BufWriter, StdoutLock, Write};

use serde::Serialize;

use crate::failure::{Failure, Result};

/// Control characters, and those that reorder or break a line.
fn steers(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with whatever could steer a terminal escaped.
pub fn safe(text: impl Display) -> String {
    let mut shown = String::new();
    for character in text.to_string().chars() {
        if steers(character) {
            shown.extend(character.escape_default())
        } else {
            shown.push(character)
        }
    }
    shown
}

/// JSON text with the same characters escaped, in JSON's way.
pub fn safe_json(json: &str) -> String {
    let mut shown = String::new();
    for character in json.chars() {
        if steers(character) && character != '\n' {
            let _ = write!(shown, "\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Writes one line to standard error. If that fails there is nowhere left to say so.
pub fn note(line: impl Display) {
    let _ = io::stderr().write_all((safe(line) + "\n").as_bytes());
}

pub fn warn(message: impl Display) {
    note(format_args!("warning: {message}"));
}

/// Rows of cells as lines with aligned columns. The cells are made [`safe`].
pub fn columns(rows: impl IntoIterator<Item = impl IntoIterator<Item = impl Display>>) -> String {
    let rows: Vec<Vec<_>> =
        rows.into_iter().map(|row| row.into_iter().map(safe).collect()).collect();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = cell.chars().count().max(widths[column]);
    }
    rows.iter().map(|row| aligned(row, &widths)).collect::<Vec<_>>().join("\n")
}

/// One line of cells, each padded to its width.
pub fn aligned(cells: &[String], widths: &[usize]) -> String {
    // `format!` panics on a width over 65,535, which a wide port's value can have.
    let padding =
        |cell: &str, width: usize| " ".repeat(width.saturating_sub(cell.chars().count()) + 2);
    let line: String = cells
        .iter()
        .zip(widths)
        .map(|(cell, &width)| cell.clone() + &padding(cell, width))
        .collect();
    line.trim_end().into()
}

/// A probability from its logarithm, rounded up.
pub fn power_of_two(log2: f64) -> String {
    if log2 == f64::NEG_INFINITY { "0".into() } else { format!("2^{}", log2.ceil() as i64) }
}

/// Buffered standard output. Callers make users' text [`safe`].
pub struct Stdout(BufWriter<StdoutLock<'static>>);

impl Stdout {
    pub fn lock() -> Self {
        Self(BufWriter::new(io::stdout().lock()))
    }

    /// Writes some lines at once.
    pub fn print(text: impl Display) -> Result {
        let mut stdout = Self::lock();
        stdout.line(text)?;
        stdout.flush()
    }

    pub fn print_json(value: &impl Serialize) -> Result {
        Self::print(safe_json(&serde_json::to_string_pretty(value).map_err(Failure::other)?))
    }

    pub fn line(&mut self, text: impl Display) -> Result {
        writeln!(self.0, "{text}").map_err(write_failure)
    }

    pub fn flush(&mut self) -> Result {
        self.0.flush().map_err(write_failure)
    }
}

fn write_failure(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::other(error).at("cannot write to standard output"),
    }
}
