//! What a file says about itself.

use std::io::{Read, Seek};
use std::path::Path;

use oxtorus_container::{Kind, Source};

use super::header::{Content, Header, StoredBatch, StoredKey};
use super::paths::naming;
use crate::key_name::KeyName;
use crate::server_key::rotations;
use crate::{KeyId, Parameters, Result};

/// What a file holds. It shows no secret.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// Its kind.
    pub kind: Kind,
    /// Its length in bytes.
    pub length: u64,
    /// The parameter set.
    pub parameters: Parameters,
    /// The secret key that it belongs to, unless it came from SEAL.
    pub key_id: Option<KeyId>,
    /// In a server key or a public key.
    pub keys: Option<KeysSummary>,
    /// In a file of ciphertexts.
    pub ciphertexts: Option<CiphertextsSummary>,
}

/// The keys in a file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KeysSummary {
    /// Whether it can encrypt.
    pub public_key: bool,
    /// Whether it can relinearize.
    pub relinearization: bool,
    /// Whether it can conjugate or swap rows.
    pub conjugation: bool,
    /// Whether it has the keys of a sparse secret, which every bootstrap takes.
    pub bootstrapping: bool,
    /// The steps that have a key of their own.
    pub rotations: Vec<i64>,
    /// The bytes that they take in memory.
    pub memory_bytes: u64,
}

/// The ciphertexts in a file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CiphertextsSummary {
    /// How many there are.
    pub len: usize,
    /// Their level.
    pub level: usize,
    /// The scale of CKKS, and otherwise 1.
    pub scale: f64,
    /// The polynomials in each.
    pub polynomials: usize,
    /// See [`Ciphertexts::noise_budget`](crate::Ciphertexts::noise_budget).
    pub noise_budget: Option<f64>,
    /// Whether their masks are stored as seeds.
    pub is_seeded: bool,
}

impl Summary {
    /// Checks every byte of a file of any kind of this crate, in constant memory.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        naming(path.as_ref(), || Self::read(Source::open(path.as_ref())?))
    }

    fn read(input: impl Read + Seek) -> Result<Self> {
        let (header, input) = Header::open(input, None)?;
        let (kind, length) = (header.kind(), input.file_length());
        let (parameters, key_id) = (header.tag.parameters, header.tag.key);
        let (keys, ciphertexts) = match header.content {
            Content::Secret => (None, None),
            Content::Keys { keys, .. } => (Some(KeysSummary::of(&parameters, &keys)), None),
            Content::Ciphertexts(it) => (None, Some(CiphertextsSummary::of(&parameters, it))),
        };
        Ok(Self { kind, length, parameters, key_id, keys, ciphertexts })
    }
}

impl KeysSummary {
    fn of(parameters: &Parameters, keys: &[StoredKey]) -> Self {
        let has = |name| keys.binary_search_by_key(&name, |key| key.name).is_ok();
        Self {
            public_key: has(KeyName::Public),
            relinearization: has(KeyName::Relinearization),
            conjugation: has(KeyName::conjugation(parameters)),
            bootstrapping: has(KeyName::ToSparse),
            rotations: rotations(parameters, has),
            memory_bytes: keys.iter().map(|key| key.name.shape(parameters).bytes() as u64).sum(),
        }
    }
}

impl CiphertextsSummary {
    fn of(parameters: &Parameters, batch: StoredBatch) -> Self {
        let StoredBatch { len, polynomials, state, is_seeded } = batch;
        let noise_budget = state.budget(parameters);
        Self { len, level: state.level, scale: state.scale, polynomials, noise_budget, is_seeded }
    }
}
