//! Ciphertexts and products with a secret in the ring Z[X]/(X^N + 1).

use oxtorus_random::SecretSeed;
use oxtorus_threads::in_pool;
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::math::aligned::Aligned;
use crate::math::fft::{Fft, ROUNDER, add_pointwise_product};
use crate::scheme::sampling::{Nonce, add_noise, fill_mask};
use crate::{InstructionSet, MaskSeed, Shape, Word};

/// Ring ciphertexts under the ring secret, cut into polynomials of `degree` coefficients.
#[derive(Clone, Copy)]
pub(crate) struct RingInstance {
    /// That of an LWE ciphertext extracted from one.
    pub shape: Shape,
    pub degree: usize,
    /// The deviation of a fresh one.
    pub noise: f64,
}

impl RingInstance {
    /// The bodies of `rows` ciphertexts whose masks come from `seed`. Each starts as an encryption
    /// of zero, and is given to `add_message` with its row.
    pub(crate) fn encrypt_rows<W: Word>(
        self,
        secret: &[i8],
        rows: usize,
        seed: MaskSeed,
        noise: &SecretSeed,
        add_message: impl Fn(usize, &mut [W]) + Sync,
    ) -> Vec<W> {
        let Self { shape, degree, .. } = self;
        let secret = SecretPolynomials::new(degree, secret);
        let mut bodies = vec![W::default(); rows * degree];
        let new_mask = || vec![W::default(); shape.dimension];
        let encrypt = |mask: &mut Vec<W>, (row, body): (usize, &mut [W])| {
            let nonce = Nonce::RingRow(row);
            fill_mask(seed, nonce, shape, mask);
            secret.add_product(mask, body);
            add_noise(&mut noise.sampler(nonce), self.noise, shape, body);
            add_message(row, body);
        };
        in_pool(|| bodies.par_chunks_mut(degree).enumerate().for_each_init(new_mask, encrypt));
        bodies
    }
}

/// Writes the LWE ciphertext of one coefficient of a ring ciphertext, or the mask of that from a
/// mask alone.
///
/// Each polynomial gives its coefficients from that one downward, and then, negated since
/// X^N = −1, those from the top downward. For the body, `lwe` has room for only the first.
pub(crate) fn extract<W: Word>(ring: &[W], degree: usize, coefficient: usize, lwe: &mut [W]) {
    for (polynomial, words) in ring.chunks(degree).zip(lwe.chunks_mut(degree)) {
        let (lower, upper) = polynomial.split_at(coefficient + 1);
        for (word, value) in words.iter_mut().zip(lower.iter().rev()) {
            *word = *value;
        }
        for (word, value) in words.iter_mut().skip(lower.len()).zip(upper.iter().rev()) {
            *word = value.negated();
        }
    }
}

/// Secret polynomials with coefficients in {−1, 0, 1}, ready for exact products.
pub(crate) struct SecretPolynomials {
    degree: usize,
    fft: Fft,
    /// Divided by N/2, which the inverse transform multiplies by.
    spectra: Zeroizing<Aligned<f64>>,
}

impl SecretPolynomials {
    /// Takes polynomials of `degree` coefficients, end to end.
    pub(crate) fn new(degree: usize, coefficients: &[i8]) -> Self {
        let fft = Fft::new(degree, InstructionSet::best());
        let spectra = Zeroizing::new(Aligned::zeroed(coefficients.len()));
        let mut polynomials = Self { degree, fft, spectra };
        polynomials.replace(coefficients);
        polynomials
    }

    /// Takes as many other polynomials, and keeps the transform's tables.
    pub(crate) fn replace(&mut self, coefficients: &[i8]) {
        for (value, &coefficient) in self.spectra.iter_mut().zip(coefficients) {
            *value = f64::from(coefficient) * (2.0 / self.degree as f64);
        }
        self.spectra.chunks_mut(self.degree).for_each(|spectrum| self.fft.forward(spectrum));
    }

    /// Adds Σ `public[c]` · `self[c]` to `sum`, with no branch or index that depends on the secret.
    ///
    /// Words are multiplied 32 bits at a time. A coefficient then stays under 2^47 and the
    /// transform's error under 2^-8, so rounding gives the exact product on every CPU.
    pub(crate) fn add_product<W: Word>(&self, public: &[W], sum: &mut [W]) {
        let degree = self.degree;
        let mut factor = Aligned::zeroed(degree);
        let mut product = Zeroizing::new(Aligned::<f64>::zeroed(degree));
        for shift in (0..W::BITS).step_by(32) {
            product.fill(0.0);
            for (public, secret) in public.chunks(degree).zip(self.spectra.chunks(degree)) {
                for (value, word) in factor.iter_mut().zip(public) {
                    *value = f64::from((word.to_signed() >> shift) as u32);
                }
                self.fft.forward(&mut factor);
                add_pointwise_product(&mut product, &factor, secret);
            }
            self.fft.inverse(&mut product);
            for (word, value) in sum.iter_mut().zip(product.iter()) {
                let integer = (value + ROUNDER).to_bits() as i64 - ROUNDER.to_bits() as i64;
                *word = word.plus(W::from_signed(integer << shift));
            }
        }
    }
}
