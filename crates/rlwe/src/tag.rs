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
        let expected = self.parameters.clone();
        if expected != other.parameters {
            return Err(Error::WrongParameters { expected, found: other.parameters.clone() });
        }
        match self.key.zip(other.key) {
            Some((expected, found)) if expected != found => {
                Err(Error::WrongKey { expected, found })
            }
            _ => Ok(Self {
                parameters: expected,
                key: self.key.or(other.key),
                has_foreign: self.has_foreign || other.has_foreign,
            }),
        }
    }
}
