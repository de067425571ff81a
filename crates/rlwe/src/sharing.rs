//! The noise that makes a decryption of CKKS safe to show.

use oxtorus_random::{Purpose, SecretRng};

use crate::{Error, Result};

/// The noise is drawn as a whole number with this deviation.
const DRAWN_DEVIATION: f64 = (1u64 << 48) as f64;
/// A flooded value is rounded to steps of at most this share of the deviation. An `f64` Gaussian
/// favours some of its lowest digits, and that pattern would show how far the error has moved it.
const RESOLUTION: f64 = 1.0 / 16.0;

/// How [`ClientKey::decrypt_for_sharing`](crate::ClientKey::decrypt_for_sharing) hides the error of
/// a result, from which others could compute the secret key.
///
/// Each coefficient gets Gaussian noise of deviation √(12·decryptions)·2^(bits/2)·error.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Sharing {
    error: f64,
    decryptions: u64,
    bits: u32,
}

impl Sharing {
    /// `error` bounds the error of every slot, imaginary part included, for the worst computation and
    /// inputs that you allow. Find it with other keys and data, and never from the ciphertexts at hand.
    /// `decryptions` counts all ciphertexts that will ever be shared under this key.
    pub fn new(error: f64, decryptions: u64) -> Self {
        Self { error, decryptions, bits: 30 }
    }

    /// The bits of statistical security, from 30, the default, to 64. Two cost one of precision.
    pub fn statistical_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    /// The deviation of the noise that the real or imaginary part of a slot gets.
    pub fn slot_deviation(self, slots: usize) -> f64 {
        self.deviation() * (slots as f64).sqrt()
    }

    fn deviation(self) -> f64 {
        (12.0 * self.decryptions as f64).sqrt() * (f64::from(self.bits) / 2.0).exp2() * self.error
    }

    /// Adds the noise to the real coefficients of `len` plaintexts at `scale`.
    pub(crate) fn flood(self, coefficients: &mut [f64], len: usize, scale: f64) -> Result<()> {
        // Rounding alone leaves an error of more than one unit.
        if !(1.0 / scale..1e100).contains(&self.error) {
            return Err(Error::argument("a finite bound on the error above 1/scale", self.error));
        }
        if !(30..=64).contains(&self.bits) {
            return Err(Error::argument("30 to 64 statistical bits", self.bits));
        }
        if self.decryptions < len as u64 {
            let found = format!("{} for a batch of {len}", self.decryptions);
            return Err(Error::argument("a decryption counted for each ciphertext", found));
        }
        let unit = self.deviation() / DRAWN_DEVIATION;
        let step = (self.deviation() * RESOLUTION).log2().floor().exp2();
        let mut sampler = SecretRng::from_os()?.secret_seed(Purpose::CiphertextNoise).sampler(0u64);
        for pair in coefficients.chunks_mut(2) {
            for (value, noise) in pair.iter_mut().zip(sampler.gaussian_pair(DRAWN_DEVIATION)) {
                *value = ((*value + noise as f64 * unit) / step).round() * step;
            }
        }
        Ok(())
    }
}
