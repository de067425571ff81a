//! Text as editors and operating systems save it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::error::bail;
use super::{Result, quoted};

/// The encoding that a file's first bytes give away: by a byte order mark, or by the zeros of UTF-16.
pub fn marked_encoding(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, ..] => Some(UTF_16BE),
        _ => Encoding::for_bom(start).map(|(encoding, _)| encoding),
    }
}

/// Whether decoded text is none after all. A message must not quote such a file, as it may be a key.
pub fn is_binary(text: &[u8]) -> bool {
    text.iter().take(1024).any(|&byte| byte < b'\t')
}

/// The text of a file, with every line ending in a line feed.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    // DOS tools end a text with Ctrl-Z.
    let bytes = bytes.strip_suffix(b"\x1a").unwrap_or(bytes);
    let unmarked = || if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let (text, _) = marked_encoding(bytes).unwrap_or_else(unmarked).decode_with_bom_removal(bytes);
    let has_bare_return = text.split('\r').skip(1).any(|rest| !rest.starts_with('\n'));
    if has_bare_return { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}

/// Splits a text into lines of words, without `#` comments and blank lines. A final `\` continues a line.
#[derive(Clone)]
pub struct Lines<'a> {
    lines: std::str::Lines<'a>,
    number: u32,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { lines: text.lines(), number: 0 }
    }

    /// Replaces `words` with those of the next line, at least one, and returns the line's number.
    pub fn read(&mut self, words: &mut Vec<&'a str>) -> Option<u32> {
        words.clear();
        let mut first = 0;
        for line in &mut self.lines {
            self.number = self.number.saturating_add(1);
            if words.is_empty() {
                first = self.number;
            }
            let line = line.split_once('#').map_or(line, |(code, _)| code).trim_end();
            let continued = line.strip_suffix('\\');
            words.extend(continued.unwrap_or(line).split_whitespace());
            if continued.is_none() && !words.is_empty() {
                break;
            }
        }
        (!words.is_empty()).then_some(first)
    }
}

/// A count or an index.
pub fn number(word: &str, line: u32) -> Result<usize> {
    match word.parse() {
        Ok(number) => Ok(number),
        Err(_) if word.bytes().all(|byte| byte.is_ascii_digit()) => {
            bail!(line, "{} is too large", quoted(word))
        }
        Err(_) => bail!(line, "expected a number, found {}", quoted(word)),
    }
}
