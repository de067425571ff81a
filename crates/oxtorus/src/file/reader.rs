//! Files of ciphertexts, read a few instances at a time.

use std::fmt;
use std::io::{Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use oxtorus_tfhe_cpu::file::{CiphertextReader, Source, Verified};
use oxtorus_tfhe_cpu::tfhepp;

use super::{FileError, Kind, Port, Summary, naming, open};
use crate::ciphertexts::Values;
use crate::key::KeyTag;
use crate::{Ciphertexts, Error, Keyed, Result};

/// How sure it is that a file belongs to a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum Link {
    /// They name the same secret key.
    Checked,
    /// Their sizes agree, but one comes from a TFHEpp EvalKey, which does not name its secret key.
    Unchecked,
}

/// Reads a file of ciphertexts, or a checkpoint, in memory that does not grow with its instances.
pub struct Reader {
    path: PathBuf,
    summary: Summary,
    key: KeyTag,
    file: CiphertextReader<Source>,
    held: Option<Ciphertexts>,
}

impl Reader {
    /// Opens a file of ciphertexts, after checking all of it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::of_kind(path.as_ref(), &[Kind::Ciphertexts])
    }

    /// [`Self::open`] that also takes a file of [`Kind::Cycles`]. That is of one instance, and what
    /// this type calls its instances are its cycles.
    pub fn open_with_cycles(path: impl AsRef<Path>) -> Result<Self> {
        Self::of_kind(path.as_ref(), &[Kind::Ciphertexts, Kind::Cycles])
    }

    /// Opens a checkpoint, after checking all of it.
    pub fn open_checkpoint(path: impl AsRef<Path>) -> Result<Self> {
        Self::of_kind(path.as_ref(), &[Kind::Checkpoint])
    }

    fn of_kind(path: &Path, kinds: &[Kind]) -> Result<Self> {
        open(path, |file| {
            let summary = Summary::of(&file);
            let key = KeyTag { id: summary.key_id, parameters: summary.parameters };
            let kind = if kinds.contains(&summary.kind) { summary.kind } else { kinds[0] };
            let file = file.ciphertexts(kind)?;
            Ok(Self { path: path.to_owned(), summary, key, held: read_held(&file, key)?, file })
        })
    }

    /// Where it was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// In a file by cycle, the further ports that keep one value through all cycles.
    pub fn held(&self) -> Option<&Ciphertexts> {
        self.held.as_ref()
    }

    /// The ports that are [held](Self::held), and then those of the summary.
    #[doc(hidden)]
    pub fn all_ports(&self) -> impl Iterator<Item = &Port> {
        self.held.iter().flat_map(Ciphertexts::ports).chain(&self.summary.ports)
    }

    /// Its ports, parameters and key.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The checksum of its content.
    pub fn checksum(&self) -> u32 {
        self.file.checksum()
    }

    /// Checks that the file belongs to `key`, and has [`Self::read`] give ciphertexts that `key`
    /// accepts. That takes no change, except between keys imported from TFHEpp one by one.
    pub fn bind(&mut self, key: &impl Keyed) -> Result<Link> {
        let ours = KeyTag { id: self.summary.key_id, parameters: self.summary.parameters };
        let link = naming(&self.path, || link(key.key_tag(), ours))?;
        if std::mem::replace(&mut self.key, key.key_tag()) != self.key {
            self.held = naming(&self.path, || read_held(&self.file, self.key))?;
        }
        Ok(link)
    }

    /// The instances not read yet.
    pub fn remaining(&self) -> usize {
        self.file.remaining()
    }

    /// The next `count` instances, or all that are left if those are fewer.
    pub fn read(&mut self, count: usize) -> Result<Ciphertexts> {
        naming(&self.path, || read_chunk(&mut self.file, self.key, count))
    }

    /// Returns to the first instance.
    pub fn rewind(&mut self) -> Result<()> {
        naming(&self.path, || Ok(self.file.rewind()?))
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reader").field(&self.path).field(&self.summary).finish()
    }
}

fn link(key: KeyTag, file: KeyTag) -> Result<Link> {
    let (ours, theirs) = (key.parameters, file.parameters);
    if [ours, theirs].iter().all(|set| tfhepp::check_parameters(set).is_ok()) {
        // Ciphertexts depend neither on bundling, which a SecretKey does not record, nor on whether
        // it was known to be a subset key.
        let aligned =
            theirs.modified(|set| (set.bundled, set.ring_key) = (ours.bundled(), ours.ring_key()));
        if key.id == file.id && aligned == Ok(ours) {
            return Ok(Link::Checked);
        }
        let same_sizes = ours.small_shape() == theirs.small_shape()
            && ours.ciphertext_shape() == theirs.ciphertext_shape();
        if same_sizes && tfhepp::is_unlinked(key.id) != tfhepp::is_unlinked(file.id) {
            return Ok(Link::Unchecked);
        }
    }
    key.check(&file).map(|()| Link::Checked)
}

fn read_held(file: &CiphertextReader<Source>, key: KeyTag) -> Result<Option<Ciphertexts>> {
    let Some(bytes) = &file.table().held else { return Ok(None) };
    let mut inner = Verified::open(Cursor::new(bytes))?.ciphertexts(Kind::Ciphertexts)?;
    if (inner.id(), inner.parameters(), inner.remaining()) != (file.id(), file.parameters(), 1) {
        return Err(FileError::Invalid(
            "expected held ports of one instance and the file's key".into(),
        )
        .into());
    }
    let held = read_chunk(&mut inner, key, 1)?;
    match file.table().ports.iter().find(|port| held.has_port(&port.name)) {
        Some(port) => Err(Error::RepeatedPort(port.name.clone())),
        None => Ok(Some(held)),
    }
}

pub(super) fn read_chunk(
    file: &mut CiphertextReader<impl Read + Seek>,
    key: KeyTag,
    count: usize,
) -> Result<Ciphertexts> {
    let count = count.min(file.remaining());
    // Masks are numbered from the first instance, so only a chunk that starts there can be saved
    // in its compact form.
    let from_start = file.remaining() == file.table().instances && file.table().starts.is_empty();
    let batches = file.read(count)?;
    let mut chunk = Ciphertexts::under(key, count);
    for (port, batch) in file.table().ports.iter().zip(batches) {
        let port = Port(port.clone());
        let values = Values::new(key, &port, batch);
        chunk.push(if from_start { port } else { port.in_form(None, false) }, values)?;
    }
    Ok(chunk)
}
