//! What is public in a file of any kind.

use std::path::Path;

use oxtorus_tfhe_cpu::file::{Content, Header, Kind, Source, Verified};

use super::Port;
use super::checkpoint::Checkpoint;
use super::opening::open;
use crate::key::security;
use crate::params::Security;
use crate::{KeyId, Parameters, Result};

/// What a file says about itself. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// What the file holds.
    pub kind: Kind,
    /// Its length in bytes.
    pub length: u64,
    /// The parameter set.
    pub parameters: Parameters,
    /// The secret key that it belongs to.
    pub key_id: KeyId,
    /// The number of values in each port; 0 in a key.
    pub instances: usize,
    /// The ports; none in a key.
    pub ports: Vec<Port>,
    /// How far the run has come, in a checkpoint.
    pub checkpoint: Option<Checkpoint>,
    is_subset_key: bool,
}

impl Summary {
    /// Checks every byte of a file of any kind, in constant memory.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        open(path.as_ref(), |file| {
            let summary = Self::of(&file);
            Ok(Self {
                is_subset_key: file.client_key().is_ok_and(|key| key.is_subset()),
                ..summary
            })
        })
    }

    /// The security of its parameter set, or in a client key
    /// [`ClientKey::security`](crate::ClientKey::security).
    pub fn security(&self) -> Security {
        security(self.parameters, self.is_subset_key)
    }

    pub(super) fn of(file: &Verified<Source>) -> Self {
        let header @ &Header { parameters, id: key_id, .. } = file.header();
        let table =
            if let Content::Ciphertexts(table) = &header.content { Some(table) } else { None };
        Self {
            kind: header.kind(),
            length: file.length(),
            parameters,
            key_id,
            instances: match &header.content {
                Content::Ring(batch) => batch.count,
                _ => table.map_or(0, |table| table.instances),
            },
            ports: table.iter().flat_map(|table| &table.ports).cloned().map(Port).collect(),
            checkpoint: table.and_then(|table| table.progress).map(Checkpoint),
            is_subset_key: false,
        }
    }
}

/// The kind that a file of any scheme claims to be, which does not show that it is whole. A pipe
/// has none, since it cannot be read twice.
pub fn kind_of(path: impl AsRef<Path>) -> Option<Kind> {
    match oxtorus_container::stored_kind(path.as_ref())? {
        Kind::ServerKeyWithPacking => Some(Kind::ServerKey),
        Kind::CompactPorts | Kind::Excerpt => {
            Some(Summary::load(path).map_or(Kind::Ciphertexts, |file| file.kind))
        }
        kind => Some(kind),
    }
}
