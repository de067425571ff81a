//! Ports of ciphertexts, read and written a few instances at a time.
//!
//! A file holds instance after instance, each with all its ports. In memory each port is a batch of
//! its own, value after value.

use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;

use rayon::prelude::*;

use super::container::{self, BLOCK_BYTES};
use super::words::{decode, encode, stored_bytes};
use super::{Content, FileError, Header, Kind, Layout, Port, Verified, start};
use crate::error::check_length;
use crate::random::{Purpose, Stream};
use crate::{Batch, ClientKey, KeyId, Parameters, SecretRng, Shape, Word, Words, with_word};

/// The words of each of a port's ciphertexts that the file stores.
fn stored_words(port: &Port, shape: Shape) -> Range<usize> {
    if port.seed.is_some() { shape.dimension..shape.words() } else { 0..shape.words() }
}

/// Writes a file of ciphertexts or a checkpoint.
pub struct CiphertextWriter<W: Write> {
    payload: container::Writer<BufWriter<W>>,
    shape: Shape,
    layout: Layout,
    written: usize,
}

impl<O: Write> CiphertextWriter<O> {
    /// Writes the header. A port with a seed must be given the very ciphertexts of that seed.
    pub fn new(
        output: O,
        parameters: Parameters,
        id: KeyId,
        layout: Layout,
    ) -> Result<Self, FileError> {
        let header = Header { parameters, id, content: Content::Ciphertexts(layout.clone()) };
        let payload = start(BufWriter::with_capacity(BLOCK_BYTES, output), &header)?;
        Ok(Self { payload, shape: parameters.ciphertext_shape(), layout, written: 0 })
    }

    /// Starts a file for [`Self::encrypt`], with a fresh seed for each port.
    pub fn seeded(
        output: O,
        key: &ClientKey,
        mut layout: Layout,
        rng: &mut SecretRng,
    ) -> Result<Self, FileError> {
        for port in &mut layout.ports {
            port.seed = Some(rng.mask_seed(Purpose::CiphertextMask));
        }
        Self::new(output, key.parameters(), key.id(), layout)
    }

    /// What is being written.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Appends `count` instances: one batch for each port.
    pub fn write(&mut self, count: usize, ports: &[&Batch]) -> Result<(), FileError> {
        self.check_counts(count, ports.iter().map(|batch| batch.len()))?;
        ports.iter().try_for_each(|batch| self.shape.check(batch.shape()))?;
        let words: Vec<_> = ports.iter().map(|batch| batch.words()).collect();
        self.append(count, &words, self.shape.words())
    }

    /// Appends `count` instances of top-aligned values to a file started by [`Self::seeded`] with
    /// this key. The position in the file only advances, so no mask is used twice.
    pub fn encrypt(
        &mut self,
        key: &ClientKey,
        count: usize,
        ports: &[impl AsRef<[u64]> + Sync],
        rng: &mut SecretRng,
    ) -> Result<(), FileError> {
        self.check_counts(count, ports.iter().map(|values| values.as_ref().len()))?;
        let mut bodies = Vec::new();
        for (port, values) in self.layout.ports.iter().zip(ports) {
            let seed =
                port.seed.ok_or_else(|| FileError::Unwritable("a port has no seed".into()))?;
            let (values, noise) = (values.as_ref(), rng.secret_seed(Purpose::CiphertextNoise));
            let stream = |index| Stream::Ciphertext(self.written * port.width + index);
            bodies.push(with_word!(self.shape.word_bits(), W => {
                let level = key.ciphertext_level();
                Words::from(level.bodies::<W>(values.len(), |i| values[i], stream, seed, &noise))
            }));
        }
        self.append(count, &bodies.iter().collect::<Vec<_>>(), 1)
    }

    /// Ends the file, once every instance has been written.
    pub fn finish(self) -> Result<O, FileError> {
        check_length("instances", self.layout.instances, self.written)?;
        self.payload.finish()?.into_inner().map_err(|error| FileError::Write(error.into_error()))
    }

    fn check_counts(
        &self,
        count: usize,
        lengths: impl ExactSizeIterator<Item = usize>,
    ) -> crate::Result<()> {
        let total = self.written.saturating_add(count);
        check_length("instances", total.min(self.layout.instances), total)?;
        check_length("ports", self.layout.ports.len(), lengths.len())?;
        self.layout.ports.iter().zip(lengths).try_for_each(|(port, length)| {
            check_length("ciphertexts in a port", port.width.saturating_mul(count), length)
        })
    }

    /// Takes from every `stride` words as many of the last as the port stores.
    fn append(&mut self, count: usize, ports: &[&Words], stride: usize) -> Result<(), FileError> {
        // Counted first, so that a retry after a failure cannot reuse a mask either.
        self.written += count;
        let mut bytes = Vec::new();
        for instance in 0..count {
            for (port, words) in self.layout.ports.iter().zip(ports) {
                let stored = stored_words(port, self.shape).len();
                for index in instance * port.width..(instance + 1) * port.width {
                    let end = (index + 1) * stride;
                    bytes.clear();
                    with_word!(self.shape.word_bits(), W => {
                        encode(self.shape, &words.as_slice::<W>()[end - stored..end], &mut bytes);
                    });
                    self.payload.write(&bytes)?;
                }
            }
        }
        Ok(())
    }
}

/// Reads a file of ciphertexts or a checkpoint.
pub struct CiphertextReader<R> {
    payload: container::Reader<BufReader<R>>,
    parameters: Parameters,
    id: KeyId,
    layout: Layout,
    position: usize,
}

impl<R: Read + Seek> Verified<R> {
    /// The ports, if the file is of this kind: [`Kind::Ciphertexts`] or [`Kind::Checkpoint`].
    pub fn ciphertexts(self, kind: Kind) -> Result<CiphertextReader<R>, FileError> {
        let error = self.wrong_kind(kind);
        let matches = self.header.kind() == kind;
        match self.header {
            Header { parameters, id, content: Content::Ciphertexts(layout) } if matches => {
                let payload = self.payload.buffered();
                Ok(CiphertextReader { payload, parameters, id, layout, position: 0 })
            }
            _ => Err(error),
        }
    }
}

impl<R: Read + Seek> CiphertextReader<R> {
    /// The parameter set.
    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    /// The identifier of the secret key.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// The ports and the number of instances.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The checksum of the whole file, which tells it from others of the same layout.
    pub fn checksum(&self) -> u32 {
        self.payload.checksum()
    }

    /// The instances not read yet.
    pub fn remaining(&self) -> usize {
        self.layout.instances - self.position
    }

    /// Returns to the first instance.
    pub fn rewind(&mut self) -> Result<(), FileError> {
        self.position = 0;
        self.payload.rewind()
    }

    /// The next `count` instances, or all that are left if those are fewer: one batch a port.
    pub fn read(&mut self, count: usize) -> Result<Vec<Batch>, FileError> {
        let chunk = self.position..self.position + count.min(self.remaining());
        self.position = chunk.end;
        with_word!(self.parameters.ciphertext_shape().word_bits(), W => self.read_as::<W>(chunk))
    }

    fn read_as<W: Word>(&mut self, chunk: Range<usize>) -> Result<Vec<Batch>, FileError> {
        let (shape, count) = (self.parameters.ciphertext_shape(), chunk.len());
        let ports = &self.layout.ports;
        let allocate =
            |port: &Port| zeroed::<W>((port.width * count) as u128 * shape.words() as u128);
        let mut buffers = ports.iter().map(allocate).collect::<Result<Vec<_>, _>>()?;
        let mut bytes = Vec::new();
        for instance in 0..count {
            for (port, words) in ports.iter().zip(&mut buffers) {
                let stored = stored_words(port, shape);
                bytes.resize(stored.len() * stored_bytes(shape), 0);
                let ciphertexts = words.chunks_mut(shape.words());
                for ciphertext in ciphertexts.skip(instance * port.width).take(port.width) {
                    self.payload.read(&mut bytes)?;
                    decode(shape, &bytes, &mut ciphertext[stored.clone()]);
                }
            }
        }
        let expand = |(port, mut words): (&Port, Vec<W>)| {
            if let Some(seed) = port.seed {
                words.par_chunks_mut(shape.words()).enumerate().for_each(|(index, ciphertext)| {
                    let stream = Stream::Ciphertext(chunk.start * port.width + index);
                    seed.fill(stream, shape, &mut ciphertext[..shape.dimension]);
                });
            }
            Ok(Batch::from_words(shape, words)?)
        };
        ports.iter().zip(buffers).map(expand).collect()
    }
}

/// A seeded port grows a thousandfold in memory, so running out is an error and not an abort.
fn zeroed<W: Word>(count: u128) -> Result<Vec<W>, FileError> {
    let mut words = Vec::new();
    let reserved = usize::try_from(count).ok().filter(|&n| words.try_reserve_exact(n).is_ok());
    let count = reserved.ok_or(FileError::Memory { bytes: count * size_of::<W>() as u128 })?;
    words.resize(count, W::default());
    Ok(words)
}
