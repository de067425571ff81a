//! Little-endian fields read from a slice, with an error in place of a panic at its end.

use super::FileError;

#[derive(Clone)]
pub(crate) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn remaining(&self) -> usize {
        self.0.len()
    }

    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8], FileError> {
        self.0.split_off(..count).ok_or_else(|| {
            FileError::Invalid(format!(
                "expected {count} more bytes of header, found {}",
                self.0.len()
            ))
        })
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], FileError> {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(N)?);
        Ok(array)
    }

    pub fn u8(&mut self) -> Result<u8, FileError> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32, FileError> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64, FileError> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn f64(&mut self) -> Result<f64, FileError> {
        self.array().map(f64::from_le_bytes)
    }

    /// One byte that indexes `choices`.
    pub fn choice<T: Copy>(&mut self, field: &str, choices: &[T]) -> Result<T, FileError> {
        let code = self.u8()?;
        choices.get(usize::from(code)).copied().ok_or_else(|| {
            let last = choices.len() - 1;
            FileError::Invalid(format!("expected 0 to {last} as {field}, found {code}"))
        })
    }

    pub fn flag(&mut self, field: &str) -> Result<bool, FileError> {
        self.choice(field, &[false, true])
    }
}
