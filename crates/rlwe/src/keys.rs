//! Which keys a server gets.

use std::collections::BTreeSet;

use oxtorus_rlwe_cpu::rotation_element;

use crate::arithmetic::slot_sum_steps;
use crate::key_name::KeyName;
use crate::server_key::rotations;
use crate::tag::check_parameters;
use crate::{Error, Parameters, Result, Scheme};

/// What a [`ServerKey`](crate::ServerKey) will be able to do. Each rotation adds a key as large as
/// that for relinearization, so ask for those that the computation uses.
///
/// ```
/// # use oxtorus_rlwe::{Keys, Parameters};
/// let keys = Keys::new().rotations([1, -1, 16]);
/// assert_eq!(keys.memory_bytes(&Parameters::preset("bfv-seal-8192")?)?, 11_141_120);
/// # Ok::<(), oxtorus_rlwe::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Keys {
    steps: BTreeSet<i64>,
    conjugation: bool,
    slot_sums: bool,
    any_rotation: bool,
    no_relinearization: bool,
    no_public_key: bool,
    /// Those of matrices, bootstraps and rehearsals, which hold for one parameter set.
    named: Vec<(Parameters, BTreeSet<KeyName>)>,
}

impl Keys {
    /// The public key, and the relinearization key if the parameters have a special prime.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds rotations to the left by these steps. Negative ones go to the right.
    pub fn rotations(mut self, steps: impl IntoIterator<Item = i64>) -> Self {
        self.steps.extend(steps);
        self
    }

    /// Adds conjugation, which for BFV and BGV swaps the rows.
    pub fn conjugation(self) -> Self {
        Self { conjugation: true, ..self }
    }

    /// Adds the log2 N or so keys that sum the slots. They also compose any rotation.
    pub fn slot_sums(self) -> Self {
        Self { slot_sums: true, ..self }
    }

    /// Adds SEAL's default set: conjugation, and each power of two in both directions. It composes
    /// any rotation in fewer steps than [`Self::slot_sums`], and is twice as large.
    pub fn any_rotation(self) -> Self {
        Self { any_rotation: true, ..self }
    }

    /// Leaves out the key for products of ciphertexts.
    pub fn no_relinearization(self) -> Self {
        Self { no_relinearization: true, ..self }
    }

    /// Leaves out the key with which a server encrypts and re-randomises.
    pub fn no_public_key(self) -> Self {
        Self { no_public_key: true, ..self }
    }

    /// The bytes that these keys take in memory, and on each GPU.
    pub fn memory_bytes(&self, parameters: &Parameters) -> Result<u64> {
        Ok(self.names(parameters)?.iter().map(|name| name.shape(parameters).bytes() as u64).sum())
    }

    /// The steps that will have a key of their own, each from −N/4 + 1 to N/4.
    pub fn steps(&self, parameters: &Parameters) -> Result<Vec<i64>> {
        let names = self.names(parameters)?;
        Ok(rotations(parameters, |name| names.contains(&name)))
    }

    pub(crate) fn with_names(mut self, parameters: &Parameters, names: BTreeSet<KeyName>) -> Self {
        self.named.push((parameters.clone(), names));
        self
    }

    pub(crate) fn names(&self, parameters: &Parameters) -> Result<BTreeSet<KeyName>> {
        let mut steps = self.steps.clone();
        if self.slot_sums || self.any_rotation {
            steps.extend(slot_sum_steps(parameters));
        }
        if self.any_rotation {
            steps.extend(slot_sum_steps(parameters).map(|step| -step));
        }
        let elements = steps.into_iter().map(|step| rotation_element(step, parameters.degree()));
        let mut names: BTreeSet<_> = elements.filter(|&it| it != 1).map(KeyName::Element).collect();
        let sums_rows = self.slot_sums && parameters.scheme() != Scheme::Ckks;
        if self.conjugation || self.any_rotation || sums_rows {
            names.insert(KeyName::conjugation(parameters));
        }
        for (own, named) in &self.named {
            check_parameters(parameters, own)?;
            names.extend(named.iter().filter(|&&name| name != KeyName::Public));
        }
        // Either is useless alone, and in a merger would part another key's pair.
        let sparse = [KeyName::ToSparse, KeyName::FromSparse];
        if sparse.iter().any(|name| names.contains(name)) {
            names.extend(sparse);
        }
        let can_switch = parameters.key_basis().special > 0;
        if !can_switch && !names.is_empty() {
            return Err(Error::NoKeySwitching);
        }
        names.extend((can_switch && !self.no_relinearization).then_some(KeyName::Relinearization));
        names.extend((!self.no_public_key).then_some(KeyName::Public));
        Ok(names)
    }
}
