//! The files of the memory ring: its key, and batches of TRLWE or TRGSW ciphertexts.

use std::io::{Read, Seek, Write};

use super::keys::{write_ring_and_small, write_words};
use super::memory_header::{MemorySeeds, RingBatch, RingForm};
use super::{Content, FileError, Header, Kind, Verified};
use crate::memory::{DEGREE, KEY_ROWS, MemoryKey, MemoryParameters, TRLWE, Variance};
use crate::{Batch, KeyId, KeyMaterial, Parameters, ServerKey};

/// Writes the key, seeded.
pub fn write_memory_key(key: &MemoryKey, output: impl Write) -> Result<(), FileError> {
    let KeyMaterial { seed, bootstrap, key_switch } = key.rotation.material();
    let seeds =
        MemorySeeds { rotation: seed.expect("a memory key is made seeded"), rows: key.seed };
    let content = Content::MemoryKey(seeds);
    let header = Header { parameters: key.parameters.gates(), id: key.id(), content };
    let mut writer = header.write(output)?;
    write_ring_and_small(&mut writer, &header, bootstrap, key_switch)?;
    write_words(&mut writer, TRLWE, &key.bodies)?;
    writer.finish().map(drop)
}

/// Writes the TRLWE ciphertexts that `content` describes.
pub fn write_ring_batch(
    parameters: Parameters,
    id: KeyId,
    content: RingBatch,
    rows: &Batch,
    output: impl Write,
) -> Result<(), FileError> {
    let mut writer = Header { parameters, id, content: Content::Ring(content) }.write(output)?;
    write_words::<u64>(&mut writer, TRLWE, rows.as_slice())?;
    writer.finish().map(drop)
}

impl<R: Read + Seek> Verified<R> {
    /// The memory key, if the file is one.
    pub fn memory_key(mut self) -> Result<MemoryKey, FileError> {
        let Header { parameters, id, content: Content::MemoryKey(seeds) } = self.header else {
            return Err(self.wrong_kind(Kind::MemoryKey));
        };
        let parameters = MemoryParameters::new(parameters)?;
        let ring = parameters.ring();
        self.check_expansion(ServerKey::material_lengths(&ring, false))?;
        let [bootstrap, key_switch] =
            self.read_ring_and_small(ServerKey::material_lengths(&ring, true))?;
        let material = KeyMaterial { seed: Some(seeds.rotation), bootstrap, key_switch };
        let rotation = ServerKey::from_material(ring, id, material)?;
        let bodies = self.read_words(TRLWE, KEY_ROWS * DEGREE)?;
        Ok(MemoryKey { parameters, rotation, seed: seeds.rows, bodies })
    }

    /// The rows and their noise, if the file has ciphertexts of this form.
    pub fn ring_batch(mut self, form: RingForm) -> Result<(Batch, Variance), FileError> {
        match self.header.content {
            Content::Ring(content) if content.form == form => {
                let words =
                    self.read_words::<u64>(TRLWE, content.count * form.rows() * TRLWE.words())?;
                Ok((Batch::from_words(TRLWE, words)?, content.noise))
            }
            _ => Err(self.wrong_kind(form.kind())),
        }
    }
}
