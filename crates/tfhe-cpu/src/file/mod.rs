//! The one file format, for keys, ciphertexts and checkpoints. docs/file-format.md gives the bytes.

mod atomic;
mod ciphertexts;
mod container;
mod error;
mod fields;
mod header;
mod keys;
mod source;
pub(crate) mod words;

use std::io::{Read, Seek, Write};

pub use atomic::{Access, AtomicFile};
pub use ciphertexts::{CiphertextReader, CiphertextWriter};
pub use container::{MAGIC, VERSION};
pub use error::FileError;
pub use header::{Content, Encoding, Header, Kind, Layout, Port, Progress};
pub use keys::{write_client_key, write_public_key, write_server_key};
pub use source::{Source, read_secret};

/// The one loader: a file whose header, length and checksums are right.
pub struct Verified<R> {
    header: Header,
    payload: container::Reader<R>,
}

impl<R: Read + Seek> Verified<R> {
    /// Checks every byte, in memory that does not grow with the payload.
    pub fn open(input: R) -> Result<Self, FileError> {
        let (mut payload, header) = container::Reader::open(input)?;
        let header = Header::from_bytes(&header)?;
        let (expected, found) = (header.payload_length(), payload.payload_length());
        if expected != found {
            return Err(FileError::Invalid(format!(
                "expected {expected} bytes of payload for its parameters and ports, found {found}"
            )));
        }
        payload.verify()?;
        Ok(Self { header, payload })
    }

    /// What the file says about itself.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The length of the whole file.
    pub fn length(&self) -> u64 {
        self.payload.file_length()
    }

    fn wrong_kind(&self, expected: Kind) -> FileError {
        FileError::Kind { expected: expected.with_article(), found: self.header.kind() }
    }
}

fn start<W: Write>(output: W, header: &Header) -> Result<container::Writer<W>, FileError> {
    container::Writer::new(output, &header.to_bytes()?, header.payload_length())
}
