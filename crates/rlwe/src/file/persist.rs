//! `save` and `load` for each type that one file holds.

use std::io::{Cursor, Read, Seek, Write};
use std::path::Path;

use oxtorus_container::{EnvelopeReader, EnvelopeWriter, FileError, Kind, Source};

use super::header::Header;
use super::paths::{naming, store};
use crate::Result;

pub trait Persist: Sized {
    const KIND: Kind;

    fn header(&self) -> Header;

    fn write_payload(&self, output: &mut EnvelopeWriter<impl Write>) -> Result<()>;

    fn read_payload(header: Header, input: &mut EnvelopeReader<impl Read + Seek>) -> Result<Self>;

    fn write(&self, output: impl Write) -> Result<()> {
        let mut output = self.header().start(output)?;
        self.write_payload(&mut output)?;
        Ok(output.finish().map(drop)?)
    }

    fn read(input: impl Read + Seek) -> Result<Self> {
        let (header, mut input) = Header::open(input, Some(Self::KIND))?;
        Self::read_payload(header, &mut input)
    }

    /// The buffer never grows, which would leave a copy of a secret behind.
    fn encode(&self) -> Result<Vec<u8>> {
        let (mut bytes, length) = (Vec::new(), self.header().file_length());
        let reserved = bytes.try_reserve_exact(length.try_into().unwrap_or(usize::MAX));
        reserved.map_err(|_| FileError::Memory { bytes: length.into() })?;
        self.write(&mut bytes).map(|()| bytes)
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        Self::read(Cursor::new(bytes))
    }

    fn store(&self, path: &Path, overwrite: bool) -> Result<()> {
        store(path, Self::KIND, overwrite, |file| self.write(file))
    }

    fn open(path: &Path) -> Result<Self> {
        naming(path, || Self::read(Source::open(path)?))
    }
}

/// Gives a [`Persist`] type its public methods.
macro_rules! persistent {
    (key $type:ty) => {
        persistent!($type, "Writes a new file. One that exists is an error.");

        impl $type {
            /// [`Self::save`], over whatever is at `path`.
            pub fn save_over(&self, path: impl AsRef<Path>) -> Result<()> {
                self.store(path.as_ref(), true)
            }
        }
    };
    ($type:ty, $save:literal) => {
        /// # Files
        /// See [`file`](crate::file).
        impl $type {
            #[doc = $save]
            pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
                self.store(path.as_ref(), false)
            }

            /// Reads a file, after checking all of it.
            pub fn load(path: impl AsRef<Path>) -> Result<Self> {
                <Self as Persist>::open(path.as_ref())
            }

            /// The bytes that [`Self::save`] writes.
            pub fn to_bytes(&self) -> Result<Vec<u8>> {
                self.encode()
            }

            /// The inverse of [`Self::to_bytes`].
            pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
                Self::decode(bytes)
            }
        }
    };
}

pub(super) use persistent;
