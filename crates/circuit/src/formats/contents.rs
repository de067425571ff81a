//! Tells the formats apart by what a file holds.

use std::path::Path;

use super::bench;
use super::error::{Result, bail, quoted};
use super::text::{self, Lines, is_binary};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

pub enum Contents {
    BinaryAiger,
    Netlist(Format, String),
    Verilog(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Aiger,
    Bench,
    Blif,
    Bristol,
    YosysJson,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Aiger => "AIGER",
            Self::Bench => "ISCAS bench",
            Self::Blif => "BLIF",
            Self::Bristol => "Bristol",
            Self::YosysJson => "Yosys JSON",
        }
    }

    fn of(text: &str) -> Option<Self> {
        if text.trim_start().starts_with('{') {
            return Some(Self::YosysJson);
        }
        let mut words = Vec::new();
        Lines::new(text).read(&mut words)?;
        match words[..] {
            ["aag", ..] => Some(Self::Aiger),
            [first, ..] if first.starts_with('.') => Some(Self::Blif),
            [first, _] if first.bytes().all(|byte| byte.is_ascii_digit()) => Some(Self::Bristol),
            _ => None,
        }
        .or_else(|| (!is_verilog(text) && bench::starts_like(&words)).then_some(Self::Bench))
    }
}

impl Contents {
    pub fn of(bytes: &[u8], path: Option<&Path>) -> Result<Self> {
        if bytes.starts_with(b"aig ") {
            return Ok(Self::BinaryAiger);
        }
        if bytes.starts_with(GZIP_MAGIC) || bytes.starts_with(ZIP_MAGIC) {
            bail!(0, "the file is compressed; unpack it first");
        }
        let text = text::decode(bytes)?;
        if let Some(format) = Format::of(&text) {
            return Ok(Self::Netlist(format, text));
        }
        let found = match text.trim_start().lines().next() {
            None => bail!(0, "the file is empty"),
            Some(_) if is_binary(text.as_bytes()) => "binary data".into(),
            Some(_) if is_verilog(&text) || path.is_some_and(has_verilog_extension) => {
                return Ok(Self::Verilog(text));
            }
            Some(start) => quoted(start),
        };
        bail!(
            0,
            "expected a Bristol, BLIF, AIGER, ISCAS bench, Yosys JSON or Verilog circuit, found {found}"
        )
    }
}

fn is_verilog(text: &str) -> bool {
    let starts = ["module", "//", "/*", "(*", "`"];
    starts.iter().any(|start| text.trim_start().starts_with(start)) && text.contains("endmodule")
}

pub fn has_verilog_extension(path: &Path) -> bool {
    has_extension(path, &["v", "sv"])
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|one| own.eq_ignore_ascii_case(one)))
}
