//! Randomness: public masks and secret noise come from separate ChaCha20 keys.
//!
//! Every row of a key or batch reads its own stream, so the thread count changes no byte.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};
use std::fmt;

use chacha20::ChaCha20Rng;
use rand::{Rng, SeedableRng, TryRng};
use zeroize::Zeroizing;

use crate::{Error, KeyKind, Result, Shape, Word};

/// The source of everything random: keys, noise and mask seeds. It is wiped on drop.
pub struct SecretRng {
    seed: Zeroizing<[u8; 32]>,
    draws: u64,
    from_os: bool,
}

/// What a derived seed is for. Purposes never share bytes, so a published mask seed cannot be the
/// seed of a secret even when two generators start from the same explicit seed.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    SecretKey,
    CiphertextMask,
    CiphertextNoise,
    ServerKeyMask,
    ServerKeyNoise,
    PublicKeyMask,
    PublicKeyNoise,
    PublicEncryption,
    Branch,
}

impl SecretRng {
    /// A generator seeded by the operating system.
    pub fn from_os() -> Result<Self> {
        let mut rng = Self::from_seed([0; 32]);
        let filled = rand::rngs::SysRng.try_fill_bytes(&mut *rng.seed);
        filled.map_err(|error| Error::Entropy(error.to_string()))?;
        Ok(Self { from_os: true, ..rng })
    }

    /// A generator that reproduces every byte. The seed is as secret as the keys made from it, and
    /// two encryptions from the same seed reveal the difference of their messages.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self { seed: Zeroizing::new(seed), draws: 0, from_os: false }
    }

    /// [`Self::from_seed`] with a guessable seed, for tests and benchmarks.
    pub fn insecure(seed: u64) -> Self {
        let mut bytes = [0; 32];
        bytes[..8].copy_from_slice(&seed.to_le_bytes());
        Self::from_seed(bytes)
    }

    /// An independent generator for one call, so that a shared one need not stay locked during it.
    ///
    /// One that the operating system seeded adds new entropy. Otherwise the two sides of a `fork`,
    /// or two runs from one snapshot of a machine, would encrypt with the same masks and noise.
    pub fn branch(&mut self) -> Self {
        let mut seed = self.secret_seed(Purpose::Branch).0;
        // If the system has stopped answering, what it gave at first is still a secret seed.
        if let Some(Ok(fresh)) = self.from_os.then(Self::from_os) {
            seed.iter_mut().zip(fresh.seed.iter()).for_each(|(byte, fresh)| *byte ^= fresh);
        }
        Self { seed, draws: 0, from_os: self.from_os }
    }

    pub(crate) fn secret_seed(&mut self, purpose: Purpose) -> SecretSeed {
        let mut seed = Zeroizing::new([0; 32]);
        keystream(&self.seed, (purpose as u64) << 56 | self.draws).fill_bytes(&mut *seed);
        self.draws += 1;
        SecretSeed(seed)
    }

    pub(crate) fn mask_seed(&mut self, purpose: Purpose) -> MaskSeed {
        MaskSeed(*self.secret_seed(purpose).0)
    }
}

impl fmt::Debug for SecretRng {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretRng").finish_non_exhaustive()
    }
}

/// Which row of which object a keystream belongs to.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Ciphertext(usize),
    BootstrapRow(usize),
    KeySwitchRow(usize),
}

impl Stream {
    /// The 64-bit ChaCha20 nonce. Stored seeds depend on it, so it may never change.
    fn nonce(self) -> u64 {
        match self {
            Self::Ciphertext(index) => index as u64,
            Self::BootstrapRow(index) => 1 << 56 | index as u64,
            Self::KeySwitchRow(index) => 2 << 56 | index as u64,
        }
    }
}

fn keystream(seed: &[u8; 32], nonce: u64) -> ChaCha20Rng {
    let mut rng = ChaCha20Rng::from_seed(*seed);
    rng.set_stream(nonce);
    rng
}

/// The public seed from which masks are expanded.
///
/// A mask is the start of the ChaCha20 keystream under this key (64-bit counter from zero), read
/// as little-endian stored words; a 16-bit torus keeps the high half of each `u32`. The 64-bit
/// nonce is the row's index, plus 2^56 in a bootstrapping key and 2^57 in a key-switching key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaskSeed(pub [u8; 32]);

impl MaskSeed {
    pub(crate) fn fill<W: Word>(&self, stream: Stream, shape: Shape, mask: &mut [W]) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(mask);
        keystream(&self.0, stream.nonce()).fill_bytes(bytes);
        if cfg!(target_endian = "big") {
            bytes.chunks_mut(size_of::<W>()).for_each(<[u8]>::reverse);
        }
        if shape.torus_bits < W::BITS {
            mask.iter_mut().for_each(|word| *word = W::from_top(shape.truncate(word.to_top())));
        }
    }
}

/// The seed of secret values, wiped on drop.
pub(crate) struct SecretSeed(Zeroizing<[u8; 32]>);

impl SecretSeed {
    pub(crate) fn sampler(&self, stream: Stream) -> Sampler {
        Sampler(keystream(&self.0, stream.nonce()))
    }
}

/// Draws secrets with no branch or memory index that depends on them.
pub(crate) struct Sampler(ChaCha20Rng);

impl Sampler {
    /// Uniform key coefficients. Scaling 64 bits, rather than rejecting, leaves a bias of 2^-64.
    pub(crate) fn key(&mut self, kind: KeyKind, count: usize) -> Zeroizing<Vec<i8>> {
        let (values, lowest) = match kind {
            KeyKind::Binary => (2, 0),
            KeyKind::Ternary => (3, -1),
        };
        let draw = |_| ((u128::from(self.0.next_u64()) * values) >> 64) as i8 + lowest;
        Zeroizing::new((0..count).map(draw).collect())
    }

    /// Adds Gaussian noise of deviation `sigma`, rounded to the nearest point of a torus of
    /// `torus_bits`, to each word.
    pub(crate) fn add_noise<W: Word>(&mut self, sigma: f64, torus_bits: u32, words: &mut [W]) {
        let units = sigma * (1u128 << torus_bits) as f64;
        for pair in words.chunks_mut(2) {
            let normals = normal_pair(self.0.next_u64(), self.0.next_u64());
            for (word, normal) in pair.iter_mut().zip(normals) {
                let rounded = (normal * units + 0.5f64.copysign(normal)) as i64;
                *word = word.plus(W::from_top((rounded as u64) << (64 - torus_bits)));
            }
        }
    }
}

/// Two independent standard normals from 128 uniform bits, by Box and Muller's method.
///
/// The logarithm, sine and cosine are fixed series, because a maths library branches on its
/// argument and differs between platforms. The tail ends at 9.3 deviations.
fn normal_pair(radius_bits: u64, angle_bits: u64) -> [f64; 2] {
    let uniform = ((radius_bits >> 1) | 1) as i64 as f64 / (1u64 << 63) as f64;
    let radius = (-2.0 * logarithm(uniform)).abs().sqrt();
    // The angle covers one quadrant, and the two spare low bits choose the signs.
    let angle = (angle_bits >> 11) as i64 as f64 * (FRAC_PI_2 / (1u64 << 53) as f64);
    let (sine, cosine) = sine_cosine(angle);
    let signed = |value: f64, bit: u64| f64::from_bits(value.to_bits() ^ (bit << 63));
    [signed(radius * cosine, angle_bits), signed(radius * sine, angle_bits >> 1)]
}

/// ln x for a positive normal x = m·2^e with m in [√½, √2), by ln m = 2·atanh((m−1)/(m+1)).
fn logarithm(x: f64) -> f64 {
    let exponent = (x.to_bits() as i64 - (SQRT_2 / 2.0).to_bits() as i64) >> 52;
    let mantissa = f64::from_bits((x.to_bits() as i64 - (exponent << 52)) as u64);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = (0..11).rev().fold(0.0, |sum, i| sum * square + 1.0 / f64::from(2 * i + 1));
    exponent as f64 * LN_2 + 2.0 * ratio * series
}

/// Taylor series, accurate to 2^-50 on [0, π/2].
fn sine_cosine(angle: f64) -> (f64, f64) {
    let square = angle * angle;
    let series = |odd: i32| {
        let term =
            |sum, i| 1.0 - sum * (square * (1.0 / f64::from((2 * i + odd - 1) * (2 * i + odd))));
        (1..=10).rev().fold(1.0, term)
    };
    (angle * series(1), series(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_of_a_generator_part_ways_unless_its_seed_was_explicit() {
        for from_os in [false, true] {
            let copy = || SecretRng { from_os, ..SecretRng::insecure(1) };
            let [first, second] = [copy(), copy()].map(|mut rng| rng.branch().seed);
            assert_eq!(first != second, from_os);
        }
        let mut rng = SecretRng::from_os().unwrap();
        assert!(rng.branch().from_os);
        rng.from_os = false;
        assert!(rng.branch().seed != rng.branch().seed);
    }
}
