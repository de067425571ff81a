//! The payloads of the three keys.

use std::io::{Read, Seek, Write};

use oxtorus_container::{BLOCK_BYTES, EnvelopeWriter, check_expansion, try_zeroed};
use zeroize::Zeroizing;

use super::{Content, FileError, Header, Kind, ServerSeeds, Verified};
use crate::scheme::words::{decode, encode, stored_bytes};
use crate::{
    ClientKey, KeyMaterial, PackingKey, PublicKey, ServerKey, Shape, Word, Words, with_word,
};

/// Writes the secrets with no copy of them left in a buffer.
pub fn write_client_key(key: &ClientKey, output: impl Write) -> Result<(), FileError> {
    let header = Header { parameters: key.parameters(), id: key.id(), content: Content::ClientKey };
    let mut writer = header.write(output)?;
    writer.write(bytemuck::cast_slice(key.small_secret()))?;
    writer.write(bytemuck::cast_slice(key.ring_secret()))?;
    writer.finish().map(drop)
}

/// Writes the key seeded if it has a seed, and otherwise whole.
pub fn write_server_key(key: &ServerKey, output: impl Write) -> Result<(), FileError> {
    let KeyMaterial { seed, bootstrap, key_switch } = key.material();
    let seeds = ServerSeeds { evaluation: *seed, packing: key.packing().map(|key| key.seed) };
    let set = key.parameters();
    let header = Header { parameters: set, id: key.id(), content: Content::ServerKey(seeds) };
    let mut writer = header.write(output)?;
    write_ring_and_small(&mut writer, &header, bootstrap, key_switch)?;
    if let Some(packing) = key.packing() {
        write_words(&mut writer, PackingKey::ring(&set).shape, &packing.bodies)?;
    }
    writer.finish().map(drop)
}

/// Writes the key.
pub fn write_public_key(key: &PublicKey, output: impl Write) -> Result<(), FileError> {
    let content = Content::PublicKey(key.seed);
    let header = Header { parameters: key.parameters, id: key.id, content };
    let mut writer = header.write(output)?;
    write_ring_and_small(&mut writer, &header, &key.zeros, &key.key_switch)?;
    writer.finish().map(drop)
}

pub(super) fn write_ring_and_small(
    writer: &mut EnvelopeWriter<impl Write>,
    header: &Header,
    ring: &Words,
    small: &Words,
) -> Result<(), FileError> {
    let shape = header.ring_words();
    with_word!(shape.word_bits(), W => write_words::<W>(writer, shape, ring.as_slice()))?;
    write_words::<u32>(writer, header.parameters.small_shape(), small.as_slice())
}

pub(super) fn write_words<W: Word>(
    writer: &mut EnvelopeWriter<impl Write>,
    shape: Shape,
    words: &[W],
) -> Result<(), FileError> {
    let mut bytes = Vec::new();
    words.chunks(BLOCK_BYTES / size_of::<W>()).try_for_each(|block| {
        bytes.clear();
        encode(shape, block, &mut bytes);
        writer.write(&bytes)
    })
}

impl<R: Read + Seek> Verified<R> {
    /// The client key, if the file is one.
    pub fn client_key(mut self) -> Result<ClientKey, FileError> {
        if self.header.content != Content::ClientKey {
            return Err(self.wrong_kind(Kind::ClientKey));
        }
        let mut secrets = Zeroizing::new(vec![0i8; self.payload.payload_length() as usize]);
        self.payload.read(bytemuck::cast_slice_mut(&mut secrets))?;
        let (small, ring) = secrets.split_at(self.header.parameters.lwe_dimension());
        let key = ClientKey::from_secrets(self.header.parameters, small, ring)?;
        if key.id() != self.header.id {
            let (expected, found) = (self.header.id, key.id());
            let message = format!("expected the secrets of key {expected}, found those of {found}");
            return Err(FileError::Invalid(message));
        }
        Ok(key)
    }

    /// The server key, if the file is one.
    pub fn server_key(mut self) -> Result<ServerKey, FileError> {
        let Header { parameters, id, content: Content::ServerKey(seeds) } = self.header else {
            return Err(self.wrong_kind(Kind::ServerKey));
        };
        let [ring, small] = ServerKey::material_lengths(&parameters, false);
        let packing = seeds.packing.map_or(0, |_| PackingKey::expanded_words(&parameters));
        self.check_expansion([ring, small + packing])?;
        let seed = seeds.evaluation;
        let [bootstrap, key_switch] =
            self.read_ring_and_small(ServerKey::material_lengths(&parameters, seed.is_some()))?;
        let mut key =
            ServerKey::from_material(parameters, id, KeyMaterial { seed, bootstrap, key_switch })?;
        if let Some(seed) = seeds.packing {
            let shape = PackingKey::ring(&parameters).shape;
            let bodies = self.read_words(shape, PackingKey::body_words(&parameters))?;
            key.packing = Some(PackingKey::new(parameters, seed, bodies));
        }
        Ok(key)
    }

    /// The public key, if the file is one.
    pub fn public_key(mut self) -> Result<PublicKey, FileError> {
        let Header { parameters, id, content: Content::PublicKey(seed) } = self.header else {
            return Err(self.wrong_kind(Kind::PublicKey));
        };
        self.check_expansion(PublicKey::expanded_lengths(&parameters))?;
        let [zeros, key_switch] = self.read_ring_and_small(PublicKey::lengths(&parameters))?;
        Ok(PublicKey { parameters, id, seed, zeros, key_switch })
    }

    /// Refuses a key whose seed stands for too much: so many ring words, and so many of 32 bits.
    pub(super) fn check_expansion(&self, [ring, small]: [usize; 2]) -> Result<(), FileError> {
        let ring_word = self.header.ring_words().word_bits() / 8;
        let expanded =
            ring as u128 * u128::from(ring_word) + small as u128 * size_of::<u32>() as u128;
        check_expansion(self.payload.payload_length().into(), expanded)
    }

    /// Reads so many ring words, then so many small ones.
    pub(super) fn read_ring_and_small(
        &mut self,
        [ring, small]: [usize; 2],
    ) -> Result<[Words; 2], FileError> {
        let (set, shape) = (self.header.parameters, self.header.ring_words());
        let ring = with_word!(shape.word_bits(), W => self.read_words::<W>(shape, ring)?.into());
        Ok([ring, self.read_words::<u32>(set.small_shape(), small)?.into()])
    }

    pub(super) fn read_words<W: Word>(
        &mut self,
        shape: Shape,
        count: usize,
    ) -> Result<Vec<W>, FileError> {
        let (mut words, mut bytes) = (try_zeroed(count as u128)?, Vec::new());
        for block in words.chunks_mut(BLOCK_BYTES / stored_bytes(shape)) {
            bytes.resize(block.len() * stored_bytes(shape), 0);
            self.payload.read(&mut bytes)?;
            decode(shape, &bytes, block);
        }
        Ok(words)
    }
}
