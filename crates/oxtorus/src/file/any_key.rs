//! A key whose kind is not known in advance.

use std::path::Path;

use oxtorus_tfhe_cpu::file::{FileError, Kind};

use super::opening::open;
use super::persist::Persist;
use crate::key::KeyTag;
use crate::keyed::Tagged;
use crate::{ClientKey, Keyed, MemoryKey, Parameters, PublicKey, Result, ServerKey};

/// Any key.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is its type")]
pub enum Key {
    Client(ClientKey),
    Server(ServerKey),
    Public(PublicKey),
    Memory(MemoryKey),
}

impl Key {
    /// Reads a key of any kind.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        open(path.as_ref(), |file| match file.header().kind() {
            Kind::ClientKey => ClientKey::read(file).map(Self::Client),
            Kind::ServerKey => ServerKey::read(file).map(Self::Server),
            Kind::PublicKey => PublicKey::read(file).map(Self::Public),
            Kind::MemoryKey => MemoryKey::read(file).map(Self::Memory),
            found => Err(FileError::Kind { expected: "a key", found }.into()),
        })
    }

    /// The bytes of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Client(key) => key.to_bytes(),
            Self::Server(key) => key.to_bytes(),
            Self::Public(key) => key.to_bytes(),
            Self::Memory(key) => key.to_bytes(),
        }
    }

    /// Which key it is.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Client(_) => Kind::ClientKey,
            Self::Server(_) => Kind::ServerKey,
            Self::Public(_) => Kind::PublicKey,
            Self::Memory(_) => Kind::MemoryKey,
        }
    }

    /// The parameter set.
    pub fn parameters(&self) -> Parameters {
        self.key_tag().parameters
    }
}

impl Keyed for Key {}

impl Tagged for Key {
    fn key_tag(&self) -> KeyTag {
        match self {
            Self::Client(key) => key.tag(),
            Self::Server(key) => key.tag(),
            Self::Public(key) => key.tag(),
            Self::Memory(key) => key.tag(),
        }
    }
}
