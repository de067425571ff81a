//! What a file says about itself, and how long its payload must therefore be.

use std::io::Write;

use oxtorus_container::{EnvelopeWriter, Fields, FileError, Kind, code_of};

use super::{MemorySeeds, PortTable, RingBatch};
use crate::memory::TRLWE;
use crate::scheme::words::stored_bytes;
use crate::{
    Gadget, KeyId, KeyKind, KeySwitchForm, MaskSeed, MessageKind, Order, PackingKey,
    ParameterLiteral, Parameters, PublicKey, ServerKey, Shape,
};

// In each list the position is the code in the file, so they only ever grow.
const RING_KEYS: [KeyKind; 3] = [KeyKind::Binary, KeyKind::Ternary, KeyKind::Subset];
const KEY_SWITCH_FORMS: [KeySwitchForm; 2] = [KeySwitchForm::Table, KeySwitchForm::Multiply];
const ORDERS: [Order; 2] = [Order::SwitchFirst, Order::RotateFirst];
const MESSAGES: [MessageKind; 3] = [MessageKind::Bit, MessageKind::Nibble, MessageKind::CompactBit];

/// The part of a header that depends on the kind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are those of `Kind`")]
pub enum Content {
    ClientKey,
    ServerKey(ServerSeeds),
    PublicKey(MaskSeed),
    Ciphertexts(PortTable),
    MemoryKey(MemorySeeds),
    Ring(RingBatch),
}

/// Everything in a file but its words. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// The whole tuple, so that a file does not depend on the presets of a release.
    pub parameters: Parameters,
    /// The secret key that it belongs to.
    pub id: KeyId,
    /// The rest.
    pub content: Content,
}

impl Header {
    /// What the file holds.
    pub fn kind(&self) -> Kind {
        match &self.content {
            Content::ClientKey => Kind::ClientKey,
            Content::ServerKey(_) => Kind::ServerKey,
            Content::PublicKey(_) => Kind::PublicKey,
            Content::Ciphertexts(table) => table.kind(),
            Content::MemoryKey(_) => Kind::MemoryKey,
            Content::Ring(batch) => batch.form.kind(),
        }
    }

    /// The shape that gives the width of a key's ring words.
    pub(super) fn ring_words(&self) -> Shape {
        match self.content {
            Content::ServerKey(_) => self.parameters.bootstrap_shape(),
            Content::MemoryKey(_) => TRLWE,
            _ => self.parameters.ring_shape(),
        }
    }

    /// Bytes of payload, or `u64::MAX` if that overflows.
    pub(super) fn payload_length(&self) -> u64 {
        let set = &self.parameters;
        let key_bytes = |[ring, small]: [usize; 2]| {
            ring as u64 * stored_bytes(self.ring_words()) as u64
                + small as u64 * stored_bytes(set.small_shape()) as u64
        };
        match &self.content {
            Content::ClientKey => (set.lwe_dimension() + set.ring_shape().dimension) as u64,
            Content::ServerKey(seeds) => {
                let packing = seeds.packing.map_or(0, |_| PackingKey::body_words(set));
                key_bytes(ServerKey::material_lengths(set, seeds.evaluation.is_some()))
                    + (packing * size_of::<u32>()) as u64
            }
            Content::PublicKey(_) => key_bytes(PublicKey::lengths(set)),
            Content::Ciphertexts(table) => table.payload_length(set),
            Content::MemoryKey(_) => MemorySeeds::payload_length(*set),
            Content::Ring(batch) => batch.payload_length(),
        }
    }

    /// The kind in the envelope: the oldest that can hold this content.
    fn stored_kind(&self) -> Kind {
        match &self.content {
            Content::ServerKey(ServerSeeds { packing: Some(_), .. }) => Kind::ServerKeyWithPacking,
            Content::Ciphertexts(table) => table.stored_kind(),
            _ => self.kind(),
        }
    }

    /// Starts a file with this header.
    pub(super) fn write<W: Write>(&self, output: W) -> Result<EnvelopeWriter<W>, FileError> {
        EnvelopeWriter::new(output, self.stored_kind(), &self.fields()?, self.payload_length())
    }

    fn fields(&self) -> Result<Vec<u8>, FileError> {
        let mut bytes = Vec::new();
        write_parameters(&mut bytes, self.parameters.literal());
        bytes.extend(self.id.to_bytes());
        match &self.content {
            Content::ClientKey => {}
            Content::ServerKey(seeds) => seeds.write(&mut bytes),
            Content::PublicKey(seed) => bytes.extend(seed.0),
            Content::Ciphertexts(table) => table.write(&self.parameters, &mut bytes)?,
            Content::MemoryKey(seeds) => seeds.write(&mut bytes),
            Content::Ring(batch) => batch.write(&mut bytes),
        }
        Ok(bytes)
    }

    pub(super) fn read(kind: Kind, bytes: &[u8], payload_length: u64) -> Result<Self, FileError> {
        const KEYS: [Kind; 4] =
            [Kind::ClientKey, Kind::ServerKey, Kind::ServerKeyWithPacking, Kind::PublicKey];
        const PORTS: [Kind; 5] =
            [Kind::Ciphertexts, Kind::Checkpoint, Kind::Cycles, Kind::CompactPorts, Kind::Excerpt];
        const MEMORY: [Kind; 3] = [Kind::MemoryKey, Kind::Trlwe, Kind::Trgsw];
        if !KEYS.contains(&kind) && !PORTS.contains(&kind) && !MEMORY.contains(&kind) {
            return Err(FileError::Kind { expected: "a TFHE key or ciphertexts", found: kind });
        }
        let fields = &mut Fields::new(bytes);
        let parameters = Parameters::new(read_parameters(fields)?)?;
        let id = fields.key_id()?;
        let content = match kind {
            Kind::ClientKey => Content::ClientKey,
            Kind::PublicKey => Content::PublicKey(MaskSeed(fields.array()?)),
            Kind::ServerKey | Kind::ServerKeyWithPacking => {
                Content::ServerKey(ServerSeeds::read(fields, kind, &parameters)?)
            }
            Kind::MemoryKey => Content::MemoryKey(MemorySeeds::read(fields, parameters)?),
            Kind::Trlwe | Kind::Trgsw => Content::Ring(RingBatch::read(fields, kind)?),
            _ => Content::Ciphertexts(PortTable::read(fields, kind, &parameters, payload_length)?),
        };
        fields.finish()?;
        let header = Self { parameters, id, content };
        // So that equal content is equal bytes.
        if header.stored_kind() != kind || header.fields()? != bytes {
            return Err(FileError::Invalid(
                "expected its ports in their shortest form, found another".into(),
            ));
        }
        Ok(header)
    }
}

/// The seeds of a server key's masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ServerSeeds {
    /// Of the bootstrapping key and the key-switching key, unless they are stored whole.
    pub evaluation: Option<MaskSeed>,
    /// Of the packing key, if there is one.
    pub packing: Option<MaskSeed>,
}

/// Stored so that a later release can choose others.
const PACKING_SIZES: [u8; 3] = [
    PackingKey::DEGREE.ilog2() as u8,
    PackingKey::GADGET.levels as u8,
    PackingKey::GADGET.base_log as u8,
];

impl ServerSeeds {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.push(self.evaluation.is_some().into());
        bytes.extend(self.evaluation.iter().flat_map(|seed| seed.0));
        if let Some(seed) = self.packing {
            bytes.extend(PACKING_SIZES.iter().chain(&seed.0));
        }
    }

    fn read(fields: &mut Fields, kind: Kind, set: &Parameters) -> Result<Self, FileError> {
        let is_seeded = fields.flag("the flag of a seed")?;
        let evaluation = is_seeded.then(|| fields.array().map(MaskSeed)).transpose()?;
        if kind == Kind::ServerKey {
            return Ok(Self { evaluation, packing: None });
        }
        let (sizes, length) = (fields.array()?, set.ring_shape().dimension);
        if sizes != PACKING_SIZES || !PackingKey::fits(set) {
            return Err(FileError::Invalid(format!(
                "expected a packing key of sizes {PACKING_SIZES:?} for a secret that they suit, found \
                 {sizes:?} for {length} coefficients"
            )));
        }
        Ok(Self { evaluation, packing: Some(MaskSeed(fields.array()?)) })
    }
}

fn write_parameters(bytes: &mut Vec<u8>, set: ParameterLiteral) {
    for size in [set.lwe_dimension, set.ring_degree, set.ring_rank] {
        bytes.extend((size as u32).to_le_bytes());
    }
    bytes.extend([set.lwe_noise, set.ring_noise].into_iter().flat_map(f64::to_le_bytes));
    bytes.extend([set.lwe_bits as u8, set.ring_bits as u8]);
    for gadget in [set.mask_gadget, set.body_gadget, set.key_switch] {
        bytes.extend([gadget.levels as u8, gadget.base_log as u8]);
    }
    bytes.extend([
        code_of(&RING_KEYS, set.ring_key),
        set.bundled.into(),
        code_of(&KEY_SWITCH_FORMS, set.key_switch_form),
        code_of(&ORDERS, set.order),
        code_of(&MESSAGES, set.message),
    ]);
}

fn read_parameters(fields: &mut Fields) -> Result<ParameterLiteral, FileError> {
    let gadget = |[levels, base_log]: [u8; 2]| Gadget::new(levels.into(), base_log.into());
    Ok(ParameterLiteral {
        lwe_dimension: fields.u32()? as usize,
        ring_degree: fields.u32()? as usize,
        ring_rank: fields.u32()? as usize,
        lwe_noise: fields.f64()?,
        ring_noise: fields.f64()?,
        lwe_bits: fields.u8()?.into(),
        ring_bits: fields.u8()?.into(),
        mask_gadget: gadget(fields.array()?),
        body_gadget: gadget(fields.array()?),
        key_switch: gadget(fields.array()?),
        ring_key: fields.choice("the kind of ring key", &RING_KEYS)?,
        bundled: fields.flag("the flag of bundling")?,
        key_switch_form: fields.choice("the form of key switch", &KEY_SWITCH_FORMS)?,
        order: fields.choice("the order", &ORDERS)?,
        message: fields.choice("the kind of message", &MESSAGES)?,
    })
}
