//! Exact external products through the NTT.
//!
//! Key words are cut into signed limbs so short that no coefficient of a product can wrap around
//! the prime, whatever the digits. The limbs share the digits' spectra, and their products are
//! shifted back together on the torus.

use oxtorus_threads::in_pool;
use rayon::prelude::*;

use super::rotation::ExternalProduct;
use crate::error::try_zeroed;
use crate::math::ntt::{self, Ntt};
use crate::scheme::digits::Decomposer;
use crate::{Parameters, Result, Word, Words, with_word};

/// The bootstrapping key as spectra modulo the prime.
pub(super) struct ModularKey {
    parameters: Parameters,
    ntt: Ntt,
    limb_bits: u32,
    limbs: usize,
    /// For each step, `[column][limb][position][term][row]`, divided by N.
    steps: Vec<Vec<u64>>,
}

pub(super) struct Scratch {
    spectrum: Vec<u64>,
    /// `[position][row]`
    digits: Vec<u64>,
    /// The three monomials of a bundle, each less one, at every position.
    factors: Vec<[u64; 3]>,
}

impl ModularKey {
    pub(super) fn new(parameters: Parameters, words: &Words) -> Result<Self> {
        let digits: u64 =
            parameters.row_digits().map(|(_, gadget, _)| 1 << (gadget.base_log - 1)).sum();
        // Each of a bundle's three terms is multiplied by X^a − 1.
        let monomials = if parameters.bundled() { 6 } else { 1 };
        let growth = digits * monomials * parameters.ring_degree() as u64;
        // A limb's magnitude is at most 2^(limb_bits − 1).
        let limb_bits = (ntt::SIGNED_BITS + 1 - growth.next_power_of_two().ilog2()).min(32);
        let limbs = words.bits().div_ceil(limb_bits) as usize;
        let ntt = Ntt::new(parameters.ring_degree());
        let mut key = Self { parameters, ntt, limb_bits, limbs, steps: Vec::new() };
        key.steps = with_word!(words.bits(), W => {
            let steps = words.as_slice::<W>().par_chunks(words.len() / parameters.steps());
            in_pool(|| steps.map(|step| key.transform_step(step)).collect::<Result<_>>())?
        });
        Ok(key)
    }

    fn transform_step<W: Word>(&self, words: &[W]) -> Result<Vec<u64>> {
        let (degree, columns) = (self.parameters.ring_degree(), self.parameters.columns());
        let entries = self.parameters.terms() * self.parameters.rows();
        let (scale, spare_bits) = (self.ntt.key_scale(), 64 - self.limb_bits);
        let mut spectra = try_zeroed(words.len() * self.limbs)?;
        let mut spectrum = vec![0; degree];
        for (index, polynomial) in words.chunks(degree).enumerate() {
            let mut rests: Vec<i64> = polynomial.iter().map(|word| word.to_signed()).collect();
            for limb in 0..self.limbs {
                for (value, rest) in spectrum.iter_mut().zip(&mut rests) {
                    let low = *rest << spare_bits >> spare_bits;
                    *rest = rest.wrapping_sub(low) >> self.limb_bits;
                    *value = ntt::mul(ntt::from_signed(low), scale);
                }
                self.ntt.forward(&mut spectrum);
                let start =
                    (index % columns * self.limbs + limb) * degree * entries + index / columns;
                for (entry, &value) in spectra[start..].iter_mut().step_by(entries).zip(&spectrum) {
                    *entry = value;
                }
            }
        }
        Ok(spectra)
    }
}

impl ExternalProduct for ModularKey {
    type Scratch = Scratch;

    fn scratch(&self) -> Scratch {
        let degree = self.parameters.ring_degree();
        let digits = vec![0; degree * self.parameters.rows()];
        Scratch { spectrum: vec![0; degree], digits, factors: vec![[0; 3]; degree] }
    }

    fn add_product<W: Word>(
        &self,
        step: usize,
        bundle: Option<[usize; 3]>,
        source: &[W],
        sum: &mut [W],
        Scratch { spectrum, digits, factors }: &mut Scratch,
    ) {
        let (degree, rows) = (self.parameters.ring_degree(), self.parameters.rows());
        for (row, (column, gadget, level)) in self.parameters.row_digits().enumerate() {
            let decomposer = Decomposer::new(gadget);
            for (value, &word) in spectrum.iter_mut().zip(&source[column * degree..]) {
                *value = ntt::from_signed(decomposer.digit(word, level).into());
            }
            self.ntt.forward(spectrum);
            for (digits, &value) in digits.chunks_mut(rows).zip(spectrum.iter()) {
                digits[row] = value;
            }
        }
        if let Some(powers) = bundle {
            for (position, factors) in factors.iter_mut().enumerate() {
                *factors = powers.map(|power| self.ntt.monomial_less_one(power, position));
            }
        }

        let entries = self.parameters.terms() * rows;
        for (index, key) in self.steps[step].chunks(degree * entries).enumerate() {
            let positions = key.chunks(entries).zip(digits.chunks(rows)).zip(factors.iter());
            for (value, ((key, digits), factors)) in spectrum.iter_mut().zip(positions) {
                let term = |term: usize| ntt::dot(digits, &key[term * rows..][..rows]);
                *value = match bundle {
                    Some(_) => ntt::dot(&[term(0), term(1), term(2)], factors),
                    None => term(0),
                };
            }
            self.ntt.inverse(spectrum);
            let (column, shift) =
                (index / self.limbs, (index % self.limbs) as u32 * self.limb_bits);
            for (word, &value) in sum[column * degree..].iter_mut().zip(spectrum.iter()) {
                *word = word.plus(W::from_signed(ntt::to_signed(value) << shift));
            }
        }
    }
}
