//! What ties data to their parameters and their secret.

use crate::{Error, KeyId, Parameters, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Tag {
    pub parameters: Parameters,
    /// Plaintexts have none, and nor has anything that SEAL wrote.
    pub key: Option<KeyId>,
    /// Whether ciphertexts or keys of an unknown secret went in. Then `key` and a bound on the
    /// noise prove nothing.
    pub has_foreign: bool,
}

/// Refuses data of other parameters.
pub fn check_parameters(expected: &Parameters, found: &Parameters) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    Err(Error::WrongParameters { expected: expected.clone(), found: found.clone() })
}

impl Tag {
    pub fn keyless(parameters: &Parameters) -> Self {
        Self { parameters: parameters.clone(), key: None, has_foreign: false }
    }

    /// For SEAL's ciphertexts and keys.
    pub fn foreign(parameters: &Parameters) -> Self {
        Self { has_foreign: true, ..Self::keyless(parameters) }
    }

    pub fn of_key(parameters: &Parameters, key: KeyId) -> Self {
        Self { key: Some(key), ..Self::keyless(parameters) }
    }

    /// The tag of what is made from both.
    pub fn join(&self, other: &Self) -> Result<Self> {
        check_parameters(&self.parameters, &other.parameters)?;
        match self.key.zip(other.key) {
            Some((expected, found)) if expected != found => {
                Err(Error::WrongKey { expected, found })
            }
            _ => Ok(Self {
                parameters: self.parameters.clone(),
                key: self.key.or(other.key),
                has_foreign: self.has_foreign || other.has_foreign,
            }),
        }
    }
}
