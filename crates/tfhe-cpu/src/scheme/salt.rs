//! Salts: public, nearly noiseless encryptions of zero, taken from the server key.
//!
//! Bootstrapping is deterministic, so two gates that are given equal ciphertexts leave equal noise,
//! which a later sum adds in amplitude. Adding a different set of salts to each keeps them apart.

use crate::scheme::noise::narrowing;
use crate::scheme::ring::extract;
use crate::scheme::sampling::{Nonce, fill_mask};
use crate::scheme::torus::add_multiple;
use crate::{Batch, Noise, Order, Parameters, ServerKey, Word, with_word};

/// The number of salts. Their subsets tell 2^30 gates apart.
pub const SALTS: usize = 30;

impl Parameters {
    /// [`Self::noise`] for sums to which every salt may have been added.
    #[doc(hidden)]
    pub fn salted_noise(&self) -> Noise {
        let salt = match self.order() {
            Order::SwitchFirst => self.ring_noise().powi(2) + narrowing(self),
            Order::RotateFirst => {
                let weight: i32 = vanishing_rows(self).iter().map(|factor| factor * factor).sum();
                f64::from(weight) * self.lwe_noise().powi(2)
            }
        };
        // Like the modulus switch, salts add the same variance to a sum of any weight.
        let mut noise = self.noise();
        noise.modulus_switch += SALTS as f64 * salt;
        noise
    }
}

impl ServerKey {
    /// [`SALTS`] encryptions of zero with unrelated masks, at the level of this key's ciphertexts.
    pub fn salts(&self) -> Batch {
        let set = self.parameters();
        if set.order() == Order::RotateFirst {
            let mut salts = Batch::zeroed(set.small_shape(), SALTS);
            self.small_salts(salts.as_mut_slice());
            return salts;
        }
        let mut salts = Batch::zeroed(set.bootstrap_shape(), SALTS);
        with_word!(set.ring_bits(), W => self.ring_salts::<W>(salts.as_mut_slice()));
        salts.rounded_to(set.ring_shape()).expect("memory for so few ciphertexts")
    }

    /// A TRGSW ciphertext's last row encrypts a constant, so its other coefficients are zeros.
    fn ring_salts<W: Word>(&self, salts: &mut [W]) {
        let (parameters, material) = (self.parameters(), self.material());
        let (shape, degree, row) =
            (parameters.bootstrap_shape(), parameters.ring_degree(), parameters.rows() - 1);
        let mut words = vec![W::default(); shape.dimension + degree];
        let stored = if material.seed.is_some() { degree } else { words.len() };
        let (mask, kept) = words.split_at_mut(shape.dimension + degree - stored);
        kept.copy_from_slice(&material.bootstrap.as_slice()[row * stored..][..stored]);
        if let Some(seed) = material.seed {
            fill_mask(seed, Nonce::RingRow(row), shape, mask);
        }
        for (salt, coefficient) in salts.chunks_mut(shape.words()).zip(1..) {
            extract(&words, degree, coefficient, salt);
        }
    }

    fn small_salts(&self, salts: &mut [u32]) {
        let (parameters, material) = (self.parameters(), self.material());
        let (shape, stored) = (parameters.small_shape(), material.key_switch.as_slice::<u32>());
        let rows_a_coefficient =
            parameters.key_switch_key_rows() / parameters.ring_shape().dimension;
        let mut words = vec![0; shape.words()];
        for (coefficient, salt) in salts.chunks_mut(shape.words()).enumerate() {
            for (row, factor) in
                (coefficient * rows_a_coefficient..).zip(vanishing_rows(&parameters))
            {
                if let Some(seed) = material.seed {
                    fill_mask(seed, Nonce::KeySwitchRow(row), shape, &mut words[..shape.dimension]);
                    words[shape.dimension] = stored[row];
                } else {
                    words.copy_from_slice(&stored[row * shape.words()..][..shape.words()]);
                }
                add_multiple(salt, &words, factor);
            }
        }
    }
}

/// Small factors that cancel the messages S/β, 2S/β, … of a secret coefficient's first rows in the
/// key-switching key.
fn vanishing_rows(parameters: &Parameters) -> Vec<i32> {
    match parameters.key_switch_multiples() {
        1 => vec![1 << parameters.key_switch().base_log],
        _ => vec![2, -1],
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::{ClientKey, KeyMaterial, KeySwitchForm, ParameterLiteral, SecretRng};

    #[test]
    fn salts_are_distinct_zeros_with_the_stated_noise() {
        let mut rng = SecretRng::insecure(1);
        for (order, key_switch_form) in [
            (Order::SwitchFirst, KeySwitchForm::Multiply),
            (Order::RotateFirst, KeySwitchForm::Multiply),
            (Order::RotateFirst, KeySwitchForm::Table),
        ] {
            let literal = ParameterLiteral { order, key_switch_form, ..Parameters::TOY.literal() };
            let parameters = Parameters::new(literal).unwrap();
            let client = ClientKey::generate(parameters, &mut rng);
            let server = client.server_key(&mut rng);
            let salts = server.salts();

            let phases = client.phases(&salts).unwrap();
            let total: f64 =
                phases.iter().map(|&phase| (phase as i64 as f64 / 2f64.powi(64)).powi(2)).sum();
            let stated =
                parameters.salted_noise().modulus_switch - parameters.noise().modulus_switch;
            assert!((0.3..2.5).contains(&(total / stated)), "{order:?}: {total} against {stated}");
            let distinct: HashSet<_> = salts.as_bytes().chunks(salts.shape().bytes()).collect();
            assert_eq!(distinct.len(), SALTS);

            let whole = KeyMaterial {
                seed: None,
                bootstrap: server.bootstrap_key().unwrap().into_owned(),
                key_switch: server.key_switch_key().unwrap().into_owned().into(),
            };
            assert_eq!(
                ServerKey::from_material(parameters, server.id(), whole).unwrap().salts(),
                salts
            );
        }
    }
}
