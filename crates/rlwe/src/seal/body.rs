//! The fields of a body, read as they are inflated. Nothing is inflated that no field asks for.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Read};

use oxtorus_container::check_expansion;
use zeroize::Zeroizing;

use super::SealError;
use super::format::{Compression, Format, HEADER_BYTES};
use crate::{Error, Result};

pub fn malformed(message: impl Display) -> Error {
    SealError::Malformed(message.to_string()).into()
}

pub fn damaged(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => malformed("its body ends before its last field"),
        _ => malformed(format_args!("its body does not inflate: {error}")),
    }
}

pub fn expect(field: &str, expected: usize, found: u64) -> Result<()> {
    if expected as u64 == found {
        return Ok(());
    }
    Err(malformed(format_args!("expected {expected} as {field}, found {found}")))
}

pub struct Body<'a> {
    input: &'a mut dyn Read,
    /// The bytes taken from `input`.
    position: u64,
    /// The bytes that those took before they were inflated.
    stored: &'a Cell<u64>,
    /// The bytes of memory that the polynomials so far take.
    expanded: u64,
}

impl<'a> Body<'a> {
    pub fn new(input: &'a mut dyn Read, stored: &'a Cell<u64>) -> Self {
        Self { input, position: 0, stored, expanded: 0 }
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn f64(&mut self) -> Result<f64> {
        self.array().map(f64::from_le_bytes)
    }

    /// `count` words, each below `modulus`. They may be a secret.
    pub fn words(&mut self, count: usize, modulus: u64) -> Result<Zeroizing<Vec<u64>>> {
        let mut words = Zeroizing::new(vec![0u64; count]);
        self.fill(bytemuck::cast_slice_mut(&mut words))?;
        words.iter_mut().for_each(|word| *word = u64::from_le(*word));
        if words.iter().fold(false, |any, &word| any | (word >= modulus)) {
            return Err(malformed(format_args!(
                "expected words below {modulus}, found a larger one"
            )));
        }
        Ok(words)
    }

    /// An object inside this one.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let header = Format::parse(&self.array::<HEADER_BYTES>()?);
        let (format, size) =
            header.map_err(|error| malformed(format_args!("inside it, {error}")))?;
        if format.compression != Compression::None {
            return Err(malformed("expected no compression inside an object"));
        }
        let start = self.position;
        let value = read(self)?;
        expect("the size of a nested body", (self.position - start) as usize, size).map(|()| value)
    }

    /// Announces polynomials of so many bytes, and refuses them past the limit of the process.
    pub fn expand_by(&mut self, bytes: usize) -> Result<()> {
        self.expanded += bytes as u64;
        Ok(check_expansion(self.stored.get().into(), self.expanded.into())?)
    }

    /// How many times larger than its stored bytes the polynomials so far are.
    pub fn inflation(&self) -> u64 {
        self.expanded / self.stored.get().max(1)
    }

    pub fn finish(self) -> Result<()> {
        match self.input.read(&mut [0]).map_err(damaged)? {
            0 => Ok(()),
            _ => Err(malformed("its body goes on after its last field")),
        }
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.position += bytes.len() as u64;
        self.input.read_exact(bytes).map_err(damaged)
    }
}
