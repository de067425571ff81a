//! The words of keys.

use oxtorus_random::{MaskSeed, SecretSeed};
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::encryption::small_row;
use super::ring::{Automorphism, Polynomial, Ring, store};
use crate::math::rows::Word;
use crate::{Basis, Batch, Form};

/// The secret that a switching key takes ciphertexts from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Square(&'a Batch),
    Image(&'a Batch, usize),
}

impl<W: Word> Ring<W> {
    pub fn transform_secret(&self, coefficients: &[i8]) -> Zeroizing<Batch> {
        let shape = self.parameters.shape(1, 1, self.parameters.key_basis(), Form::Ntt);
        let rows = Zeroizing::new(self.build(shape.basis, shape.form, |_, limb| {
            limb.forward(small_row(limb, coefficients, 1, &[]))
        }));
        let mut batch = Zeroizing::new(Batch::zeroed(shape));
        store(std::slice::from_ref(&rows), batch.words_mut().chunks_mut(shape.degree));
        batch
    }

    /// Element i encrypts P·source modulo the primes of digit i, and 0 modulo the others.
    pub fn switching_key(
        &self,
        secret: &Batch,
        source: Source,
        basis: Basis,
        seeds: (MaskSeed, &SecretSeed),
    ) -> Batch {
        let shape = self.parameters.switching_key_shape(basis);
        let (Source::Square(old) | Source::Image(old, _)) = source;
        let [secret, old] = [secret, old].map(|key| Polynomial::of(key, 0).remove(0));
        let map = match source {
            Source::Square(_) => None,
            Source::Image(_, element) => Some(Automorphism::new(element, shape.degree)),
        };
        let mut key = Batch::zeroed(shape);
        let elements = key.words_mut::<W>().par_chunks_mut(shape.element_words());
        elements.zip(Vec::from_iter(basis.digits())).enumerate().for_each(
            |(row, (words, digit))| {
                let message = Zeroizing::new(self.build(basis, Form::Ntt, |index, limb| {
                    if !digit.contains(&index) {
                        return limb.zeros();
                    }
                    let old = self.row(&old, index);
                    let old = Zeroizing::new(match &map {
                        Some(map) => map.apply(limb.modulus, old, Form::Ntt),
                        None => limb.dot(&[[old, old]]),
                    });
                    limb.combine(
                        &[(&old, self.surplus(basis, basis.with_special(0), limb.modulus))],
                        0,
                    )
                }));
                // It gives the secret away if its mask is then traded for SEAL's.
                let element = Zeroizing::new(self.encrypt(&message, &secret, seeds, row as u64));
                store(&element, words.chunks_mut(shape.degree));
            },
        );
        key
    }
}
