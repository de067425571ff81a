//! cereal's PortableBinary: one byte for the byte order, then bare values.

use super::TfheppError;

/// The unread part of a file.
#[derive(Clone, Copy)]
pub(super) struct Archive<'a> {
    bytes: &'a [u8],
    big_endian: bool,
}

impl<'a> Archive<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self, TfheppError> {
        match file.split_first() {
            Some((&flag @ 0..=1, bytes)) => Ok(Self { bytes, big_endian: flag == 0 }),
            Some((flag, _)) => Err(TfheppError::Unrecognised(format!(
                "expected 0 or 1 as its first byte, found {flag}"
            ))),
            None => Err(TfheppError::Unrecognised("it is empty".into())),
        }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Splits off the next `count` bytes, if there are that many.
    pub fn take(&mut self, count: usize) -> Option<Self> {
        Some(Self { bytes: self.bytes.split_off(..count)?, ..*self })
    }

    /// The next unsigned integer of `width` bytes.
    pub fn integer(&mut self, width: usize) -> Option<u64> {
        self.take(width)?.integers(width).next()
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.integer(4).map(|value| value as u32)
    }

    /// All that is left, as unsigned integers of `width` bytes.
    pub fn integers(self, width: usize) -> impl ExactSizeIterator<Item = u64> + 'a {
        let append = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
        self.bytes.chunks_exact(width).map(move |word| {
            if self.big_endian { word.iter().fold(0, append) } else { word.iter().rfold(0, append) }
        })
    }
}
