//! Opens files, and names them in errors.

use std::io::{self, BufRead, Read};
use std::path::Path;

use oxtorus_tfhe_cpu::file::{Source, Verified};

use crate::{Error, Result};

/// A text file as UTF-8, decoded as circuits are: from UTF-8, UTF-16 or Latin-1.
#[doc(hidden)]
pub fn text(bytes: impl BufRead) -> io::Result<impl Read> {
    oxtorus_circuit::decoded(bytes)
}

/// Runs `work`, and puts the name of the file before any error.
pub(crate) fn naming<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| Error::InFile { path: path.to_owned(), error: Box::new(error) })
}

pub(crate) fn open<T>(path: &Path, read: impl FnOnce(Verified<Source>) -> Result<T>) -> Result<T> {
    let _span = tracing::info_span!("load", path = %path.display()).entered();
    naming(path, || read(Verified::open(Source::open(path)?)?))
}
