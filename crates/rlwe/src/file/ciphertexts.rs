//! Ciphertexts in files, whole or a part at a time.

use std::fmt;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use oxtorus_container::{AtomicFile, EnvelopeReader, EnvelopeWriter, Kind, Source};

use super::header::{Content, Header, StoredBatch};
use super::paths::naming;
use super::persist::{Persist, persistent};
use super::words;
use crate::arithmetic::Cipher;
use crate::tag::Tag;
use crate::{Ciphertexts, Error, Parameters, Result};

persistent!(Ciphertexts, "Writes a file, over any that does not hold a key.");

impl Persist for Ciphertexts {
    const KIND: Kind = Kind::RlweCiphertexts;

    fn header(&self) -> Header {
        Header { tag: self.tag.clone(), content: Content::Ciphertexts(stored(self)) }
    }

    fn write_payload(&self, output: &mut EnvelopeWriter<impl Write>) -> Result<()> {
        words::write(output, self.parameters(), self.cipher.buffer.host()?, self.masks.as_ref())
    }

    fn read_payload(header: Header, input: &mut EnvelopeReader<impl Read + Seek>) -> Result<Self> {
        read(input, &header.tag, batch_of(&header))
    }
}

fn stored(x: &Ciphertexts) -> StoredBatch {
    let (state, is_seeded) = (x.cipher.label, x.masks.is_some());
    StoredBatch { len: x.len(), polynomials: x.polynomials(), state, is_seeded }
}

fn batch_of(header: &Header) -> StoredBatch {
    let Content::Ciphertexts(batch) = header.content else { unreachable!("the kind was checked") };
    batch
}

fn read(
    input: &mut EnvelopeReader<impl Read + Seek>,
    tag: &Tag,
    batch: StoredBatch,
) -> Result<Ciphertexts> {
    let shape = batch.shape(&tag.parameters);
    let (words, masks) = words::read(input, &tag.parameters, shape, batch.is_seeded)?;
    Ok(Ciphertexts::new(tag, Cipher { buffer: words.into(), label: batch.state }).with_masks(masks))
}

/// Reads a file of ciphertexts a part at a time.
pub struct Reader {
    path: PathBuf,
    tag: Tag,
    /// What has not been read.
    rest: StoredBatch,
    /// There is none after an error, since its place in the file is then unknown.
    input: Option<EnvelopeReader<Source>>,
}

impl Reader {
    /// Checks the whole file, in constant memory.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (header, input) =
            naming(path, || Header::open(Source::open(path)?, Some(Ciphertexts::KIND)))?;
        Ok(Self { path: path.into(), rest: batch_of(&header), tag: header.tag, input: Some(input) })
    }

    /// The parameter set.
    pub fn parameters(&self) -> &Parameters {
        &self.tag.parameters
    }

    /// The number of ciphertexts that have not been read.
    pub fn remaining(&self) -> usize {
        self.rest.len
    }

    /// The next `most` ciphertexts or as many as remain, or `None` at the end.
    pub fn read(&mut self, most: usize) -> Result<Option<Ciphertexts>> {
        if most == 0 {
            return Err(Error::argument("a part of 1 or more ciphertexts", most));
        }
        let len = most.min(self.rest.len);
        if len == 0 {
            return Ok(None);
        }
        naming(&self.path, || {
            let mut input = self.input.take().ok_or_else(failed_before)?;
            let part = read(&mut input, &self.tag, StoredBatch { len, ..self.rest })?;
            (self.input, self.rest.len) = (Some(input), self.rest.len - len);
            Ok(Some(part))
        })
    }
}

/// Writes a file of ciphertexts a part at a time. Nothing appears until [`Self::finish`].
pub struct Writer {
    path: PathBuf,
    remaining: usize,
    stage: Stage,
}

enum Stage {
    /// The header waits for the first part.
    Empty(AtomicFile),
    Started(EnvelopeWriter<AtomicFile>, Header),
    Failed,
}

impl Writer {
    /// Starts a file of `len` ciphertexts, which will replace any but a key file of oxtorus.
    pub fn create(path: impl AsRef<Path>, len: usize) -> Result<Self> {
        if len == 0 {
            return Err(Error::argument("a file of 1 or more ciphertexts", len));
        }
        let path = path.as_ref();
        let file = naming(path, || Ok(AtomicFile::unless_key(path)?))?;
        Ok(Self { path: path.into(), remaining: len, stage: Stage::Empty(file) })
    }

    /// Appends ciphertexts. All parts must have taken the same steps as the first.
    pub fn write(&mut self, part: &Ciphertexts) -> Result<()> {
        self.check(part)?;
        naming(&self.path, || {
            let (mut output, header) = match std::mem::replace(&mut self.stage, Stage::Failed) {
                Stage::Empty(file) => {
                    let content =
                        Content::Ciphertexts(StoredBatch { len: self.remaining, ..stored(part) });
                    let header = Header { tag: part.tag.clone(), content };
                    (header.start(file)?, header)
                }
                Stage::Started(output, header) => (output, header),
                Stage::Failed => return Err(failed_before()),
            };
            let masks = part.masks.as_ref().filter(|_| batch_of(&header).is_seeded);
            words::write(&mut output, part.parameters(), part.cipher.buffer.host()?, masks)?;
            (self.stage, self.remaining) =
                (Stage::Started(output, header), self.remaining - part.len());
            Ok(())
        })
    }

    /// Gives the file its name, once all ciphertexts have been written.
    pub fn finish(self) -> Result<()> {
        naming(&self.path, || match self.stage {
            Stage::Started(output, _) if self.remaining == 0 => {
                Ok(output.finish()?.commit(true)?)
            }
            Stage::Failed => Err(failed_before()),
            _ => Err(Error::argument("all its ciphertexts", format!("{} too few", self.remaining))),
        })
    }

    fn check(&self, part: &Ciphertexts) -> Result<()> {
        if part.len() > self.remaining {
            let found = format!("{} too many", part.len() - self.remaining);
            return Err(Error::argument("as many ciphertexts as the file was created for", found));
        }
        let Stage::Started(_, header) = &self.stage else { return Ok(()) };
        let (first, next) = (batch_of(header), stored(part));
        if header.tag.join(&part.tag)?.has_foreign && !header.tag.has_foreign {
            let found = "one that was made with SEAL's ciphertexts or keys";
            return Err(Error::argument("a part of a known key, like the first", found));
        }
        part.check_like(first.state, first.polynomials)?;
        let within = |bound| next.state.noise.is_some_and(|noise| noise <= bound);
        if (first.is_seeded && !next.is_seeded) || !first.state.noise.is_none_or(within) {
            return Err(Error::argument("a part as fresh as the first", "one with more noise"));
        }
        Ok(())
    }
}

fn failed_before() -> Error {
    Error::argument("a file in good order", "one on which an earlier call failed")
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reader({:?}, {} to go)", self.path, self.remaining())
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Writer({:?}, {} to go)", self.path, self.remaining)
    }
}
