//! Splits delimited text into rows of cells.
//!
//! The `csv` crate skips empty rows without counting them and takes no space before a quote, and we need both.

use std::io::{BufRead, Bytes};
use std::iter::Peekable;

use crate::failure::{Failure, Result, refuse};

pub struct Row {
    /// As a spreadsheet numbers it, from 1.
    pub number: usize,
    /// Unquoted and trimmed, up to the last that is not empty.
    pub cells: Vec<String>,
}

/// The rows that hold anything.
pub struct Rows<R: BufRead> {
    bytes: Peekable<Bytes<R>>,
    delimiter: u8,
    number: usize,
}

impl<R: BufRead> Rows<R> {
    pub fn new(text: R, delimiter: u8) -> Self {
        Self { bytes: text.bytes().peekable(), delimiter, number: 0 }
    }

    fn skip_byte(&mut self, byte: u8) -> bool {
        self.bytes.next_if(|next| next.as_ref().is_ok_and(|&next| next == byte)).is_some()
    }

    /// The next cell, and whether it ends its row.
    fn cell(&mut self) -> Result<(String, bool)> {
        let (mut cell, mut in_quotes) = (Vec::new(), false);
        let ends_row = loop {
            match self.bytes.next().transpose().map_err(Failure::input)? {
                None if in_quotes => refuse!("row {}: a quote is never closed", self.number),
                None => break true,
                Some(b'"') if in_quotes && self.skip_byte(b'"') => cell.push(b'"'),
                Some(b'"') if in_quotes || cell.trim_ascii().is_empty() => in_quotes = !in_quotes,
                Some(byte) if in_quotes => cell.push(byte),
                Some(b'\n') => break true,
                Some(b'\r') => {
                    self.skip_byte(b'\n');
                    break true;
                }
                Some(byte) if byte == self.delimiter => break false,
                Some(byte) => cell.push(byte),
            }
        };
        // What is not UTF-8 is taken as Latin-1.
        let text = String::from_utf8(cell)
            .unwrap_or_else(|bad| bad.as_bytes().iter().copied().map(char::from).collect());
        let is_blank =
            |c: char| c.is_whitespace() || matches!(c, '\u{1a}' | '\u{200b}' | '\u{feff}');
        Ok((text.trim_matches(is_blank).into(), ends_row))
    }

    pub fn next_row(&mut self) -> Result<Option<Row>> {
        while self.bytes.peek().is_some() {
            self.number += 1;
            let mut cells = Vec::new();
            loop {
                let (cell, ends_row) = self.cell()?;
                cells.push(cell);
                if ends_row {
                    break;
                }
            }
            if let Some(last) = cells.iter().rposition(|cell| !cell.is_empty()) {
                cells.truncate(last + 1);
                return Ok(Some(Row { number: self.number, cells }));
            }
        }
        Ok(None)
    }
}
