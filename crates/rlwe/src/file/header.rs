//! What a file says before its payload.

use std::io::{Read, Seek, Write};

use oxtorus_container::{
    EnvelopeReader, EnvelopeWriter, Fields, FileError, Kind, code_of, write_count,
};
use oxtorus_rlwe_cpu::{Noise, Shape};

use super::words::stored_bytes;
use crate::arithmetic::{MOST_POLYNOMIALS, State, check_state};
use crate::key_name::KeyName;
use crate::tag::Tag;
use crate::{Conventions, Error, ParameterLiteral, Parameters, Result, Scheme};

const SCHEMES: [Scheme; 3] = [Scheme::Bfv, Scheme::Bgv, Scheme::Ckks];
const CONVENTIONS: [Conventions; 2] = [Conventions::Centred, Conventions::Seal];
/// Whether a file names its key, and whether anything of an unknown secret went into it.
const ORIGINS: [(bool, bool); 3] = [(false, true), (true, false), (true, true)];

/// The magic, the version, two lengths, the kind and two checksums.
const ENVELOPE_BYTES: u64 = 33;

pub struct Header {
    pub tag: Tag,
    pub content: Content,
}

pub enum Content {
    Secret,
    /// The keys of a server key, in order, or the public key alone.
    Keys {
        kind: Kind,
        keys: Vec<StoredKey>,
    },
    Ciphertexts(StoredBatch),
}

#[derive(Clone, Copy)]
pub struct StoredKey {
    pub name: KeyName,
    pub is_seeded: bool,
}

#[derive(Clone, Copy)]
pub struct StoredBatch {
    pub len: usize,
    pub polynomials: usize,
    pub state: State,
    pub is_seeded: bool,
}

impl StoredBatch {
    pub fn shape(&self, parameters: &Parameters) -> Shape {
        let (basis, form) = (self.state.basis(parameters), parameters.scheme().form());
        parameters.shape(self.len, self.polynomials, basis, form)
    }
}

impl Header {
    pub fn kind(&self) -> Kind {
        match self.content {
            Content::Secret => Kind::RlweClientKey,
            Content::Keys { kind, .. } => kind,
            Content::Ciphertexts(_) => Kind::RlweCiphertexts,
        }
    }

    pub fn file_length(&self) -> u64 {
        self.payload_length().saturating_add(ENVELOPE_BYTES + self.fields().len() as u64)
    }

    /// Writes all that comes before the payload.
    pub fn start<W: Write>(&self, output: W) -> Result<EnvelopeWriter<W>> {
        Ok(EnvelopeWriter::new(output, self.kind(), &self.fields(), self.payload_length())?)
    }

    /// Checks a whole file, of the `expected` kind or of any of ours, and stops at its payload.
    pub fn open<R: Read + Seek>(
        input: R,
        expected: Option<Kind>,
    ) -> Result<(Self, EnvelopeReader<R>)> {
        let (mut reader, fields) = EnvelopeReader::open(input)?;
        expected.map_or(Ok(()), |kind| reader.check_kind(kind))?;
        let header = Self::parse(reader.kind(), &mut Fields::new(&fields))?;
        let (expected, found) = (header.payload_length(), reader.payload_length());
        if expected != found {
            return Err(invalid(format!("expected a payload of {expected} bytes, found {found}")));
        }
        reader.verify()?;
        Ok((header, reader))
    }

    fn payload_length(&self) -> u64 {
        let parameters = &self.tag.parameters;
        match &self.content {
            Content::Secret => parameters.degree() as u64,
            Content::Keys { keys, .. } => (keys.iter())
                .map(|key| stored_bytes(parameters, key.name.shape(parameters), key.is_seeded))
                .sum(),
            Content::Ciphertexts(it) => {
                stored_bytes(parameters, it.shape(parameters), it.is_seeded)
            }
        }
    }

    fn fields(&self) -> Vec<u8> {
        let mut fields = Vec::new();
        write_parameters(&mut fields, self.tag.parameters.literal());
        let Tag { key, has_foreign, .. } = self.tag;
        fields.push(code_of(&ORIGINS, (key.is_some(), has_foreign || key.is_none())));
        fields.extend(key.iter().flat_map(|key| key.to_bytes()));
        match &self.content {
            Content::Secret => {}
            Content::Keys { keys, .. } => {
                write_count(&mut fields, keys.len());
                keys.iter().for_each(|key| write_key(&mut fields, key));
            }
            Content::Ciphertexts(batch) => write_batch(&mut fields, batch),
        }
        fields
    }

    fn parse(kind: Kind, fields: &mut Fields) -> Result<Self> {
        let read_content = match kind {
            Kind::RlweClientKey => |_, _: &mut Fields, _: &Parameters| Ok(Content::Secret),
            Kind::RlweServerKey | Kind::RlwePublicKey => read_keys,
            Kind::RlweCiphertexts => read_batch,
            found => Err(FileError::Kind { expected: "a file of BFV, BGV or CKKS", found })?,
        };
        let parameters = read_parameters(fields)?;
        let (has_key, has_foreign) = fields.choice("the origin", &ORIGINS)?;
        let key = has_key.then(|| fields.key_id()).transpose()?;
        let content = read_content(kind, fields, &parameters)?;
        fields.finish()?;
        Ok(Self { tag: Tag { parameters, key, has_foreign }, content })
    }
}

pub fn invalid(message: impl Into<String>) -> Error {
    FileError::Invalid(message.into()).into()
}

fn write_parameters(fields: &mut Vec<u8>, literal: &ParameterLiteral) {
    fields.extend([code_of(&SCHEMES, literal.scheme), code_of(&CONVENTIONS, literal.conventions)]);
    write_count(fields, literal.degree);
    fields.extend(literal.plain_modulus.to_le_bytes());
    fields.extend(literal.scale.to_le_bytes());
    for primes in [&literal.primes, &literal.special_primes] {
        write_count(fields, primes.len());
        fields.extend(primes.iter().flat_map(|prime| prime.to_le_bytes()));
    }
    write_count(fields, literal.levels.len());
    let ends = literal.levels.iter().flat_map(|level| [level.start, level.end]);
    ends.for_each(|end| write_count(fields, end));
}

fn read_parameters(fields: &mut Fields) -> Result<Parameters> {
    let scheme = fields.choice("the scheme", &SCHEMES)?;
    let conventions = fields.choice("the conventions", &CONVENTIONS)?;
    let mut literal = ParameterLiteral::new(scheme, fields.count()?, Vec::new());
    literal.conventions = conventions;
    literal.plain_modulus = fields.u64()?;
    literal.scale = fields.f64()?;
    literal.primes = list(fields, |fields| Ok(fields.u64()?))?;
    literal.special_primes = list(fields, |fields| Ok(fields.u64()?))?;
    literal.levels = list(fields, |fields| Ok(fields.count()?..fields.count()?))?;
    Ok(Parameters::insecure(literal).map_err(FileError::from)?)
}

fn list<T>(fields: &mut Fields, item: impl Fn(&mut Fields) -> Result<T>) -> Result<Vec<T>> {
    (0..fields.u64()?).map(|_| item(fields)).collect()
}

fn write_key(fields: &mut Vec<u8>, key: &StoredKey) {
    match key.name {
        KeyName::Secret => unreachable!("no list of keys has the secret"),
        KeyName::Public => fields.push(0),
        KeyName::Relinearization => fields.push(1),
        KeyName::Element(element) => {
            fields.push(2);
            write_count(fields, element);
        }
        KeyName::ToSparse => fields.push(3),
        KeyName::FromSparse => fields.push(4),
    }
    fields.push(key.is_seeded.into());
}

fn read_keys(kind: Kind, fields: &mut Fields, parameters: &Parameters) -> Result<Content> {
    let keys = list(fields, |fields| {
        let name = match fields.u8()? {
            0 => KeyName::Public,
            1 => KeyName::Relinearization,
            2 => KeyName::Element(fields.count()?),
            3 => KeyName::ToSparse,
            4 => KeyName::FromSparse,
            code => {
                return Err(invalid(format!("found a key of the unknown role {code}; upgrade")));
            }
        };
        Ok(StoredKey { name, is_seeded: fields.flag("the flag of a seed")? })
    })?;
    let has = |name| keys.iter().any(|key| key.name == name);
    let is_paired = has(KeyName::ToSparse) == has(KeyName::FromSparse);
    let exists = |key: &StoredKey| is_paired && key.name.exists(parameters);
    let is_public = matches!(keys[..], [StoredKey { name: KeyName::Public, .. }]);
    if !(keys.iter().all(exists) && keys.is_sorted_by(|a, b| a.name < b.name))
        || (kind == Kind::RlwePublicKey && !is_public)
    {
        return Err(invalid("expected keys that its kind and parameters allow, in order"));
    }
    Ok(Content::Keys { kind, keys })
}

fn write_batch(fields: &mut Vec<u8>, batch: &StoredBatch) {
    let State { level, scale, factor, noise } = batch.state;
    [batch.len, batch.polynomials, level].into_iter().for_each(|it| write_count(fields, it));
    fields.extend(scale.to_le_bytes());
    fields.extend(factor.to_le_bytes());
    fields.extend([u8::from(batch.is_seeded), u8::from(noise.is_some())]);
    fields.extend(noise.iter().flat_map(|noise| noise.0.to_le_bytes()));
}

fn read_batch(_: Kind, fields: &mut Fields, parameters: &Parameters) -> Result<Content> {
    let (len, polynomials, level) = (fields.count()?, fields.count()?, fields.count()?);
    let (scale, factor) = (fields.f64()?, fields.u64()?);
    let is_seeded = fields.flag("the flag of a seed")?;
    let noise =
        fields.flag("the flag of the noise")?.then(|| fields.f64().map(Noise)).transpose()?;
    let most = if is_seeded { 2 } else { MOST_POLYNOMIALS };
    if len == 0 || !(2..=most).contains(&polynomials) {
        let found = format!("{len} of {polynomials}");
        return Err(invalid(format!(
            "expected ciphertexts of 2 to {most} polynomials, found {found}"
        )));
    }
    let state = State { level, scale, factor, noise };
    check_state(parameters, state).map_err(invalid)?;
    Ok(Content::Ciphertexts(StoredBatch { len, polynomials, state, is_seeded }))
}
