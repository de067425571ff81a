//! The secret key: encryption and decryption.

use std::fmt;

use oxtorus_random::{Purpose, SecretSeed};
use oxtorus_threads::in_pool;
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::error::check_length;
use crate::scheme::sampling::{Nonce, add_noise, draw_key, fill_mask};
use crate::scheme::torus::decode_message;
use crate::{
    Batch, CompactBatch, Error, KeyId, KeyKind, MaskSeed, Order, Parameters, Result, SecretRng,
    ServerKey, Shape, Word, Words, encode_bit, encode_message, with_word,
};

/// The small secret and the ring secret. They are wiped on drop and never printed.
#[derive(Clone)]
pub struct ClientKey {
    parameters: Parameters,
    id: KeyId,
    small: Zeroizing<Vec<i8>>,
    ring: Zeroizing<Vec<i8>>,
}

impl ClientKey {
    /// Draws a new key.
    pub fn generate(parameters: Parameters, rng: &mut SecretRng) -> Self {
        let mut sampler = rng.secret_seed(Purpose::SecretKey).sampler(Nonce::Ciphertext(0));
        let small = draw_key(&mut sampler, KeyKind::Binary, parameters.lwe_dimension());
        let ring = draw_key(&mut sampler, parameters.ring_key(), parameters.ring_shape().dimension);
        Self::new(parameters, small, ring)
    }

    /// Takes stored or imported secrets: n bits, and the ring's k polynomials end to end.
    pub fn from_secrets(parameters: Parameters, small: &[i8], ring: &[i8]) -> Result<Self> {
        check_length("small key coefficients", parameters.lwe_dimension(), small.len())?;
        check_length("ring key coefficients", parameters.ring_shape().dimension, ring.len())?;
        check_coefficients("small key", KeyKind::Binary, small)?;
        check_coefficients("ring key", parameters.ring_key(), ring)?;
        Ok(Self::new(parameters, small.to_vec().into(), ring.to_vec().into()))
    }

    fn new(parameters: Parameters, small: Zeroizing<Vec<i8>>, ring: Zeroizing<Vec<i8>>) -> Self {
        let id = KeyId::of(&[bytemuck::cast_slice(&small), bytemuck::cast_slice(&ring)]);
        Self { parameters, id, small, ring }
    }

    /// The same secrets, for ciphertexts at the level that `order` implies.
    pub fn with_order(&self, order: Order) -> Self {
        Self { parameters: self.parameters.with_order(order), ..self.clone() }
    }

    /// The parameter set.
    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    /// Whether the ring key starts with the small key, as in a subset key of TFHEpp's.
    pub fn is_subset(&self) -> bool {
        /// Keys shorter than this can agree by chance, and protect nothing anyway.
        const SHORTEST: usize = 32;
        let pairs = self.small.iter().zip(self.ring.iter());
        pairs.len() >= SHORTEST && pairs.fold(true, |all, (small, ring)| all & (small == ring))
    }

    /// A hash of the two secrets, so importing a key twice gives the same identifier.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// The n secret bits.
    pub fn small_secret(&self) -> &[i8] {
        &self.small
    }

    /// The kN secret coefficients of the ring key.
    pub fn ring_secret(&self) -> &[i8] {
        &self.ring
    }

    /// Makes the key that evaluates gates on this key's ciphertexts.
    pub fn server_key(&self, rng: &mut SecretRng) -> ServerKey {
        ServerKey::generate(self, rng)
    }

    /// Encrypts bits as ±1/8.
    pub fn encrypt_bits(&self, bits: &[bool], rng: &mut SecretRng) -> CompactBatch {
        self.encrypt_with(bits.len(), |index| encode_bit(bits[index]), rng)
    }

    /// Encrypts messages from 0 to 15 as m/32.
    pub fn encrypt_messages(&self, messages: &[u8], rng: &mut SecretRng) -> Result<CompactBatch> {
        if let Some(index) = messages.iter().position(|&message| message > 15) {
            return Err(Error::MessageTooLarge { index });
        }
        Ok(self.encrypt_with(messages.len(), |index| encode_message(messages[index]), rng))
    }

    /// Encrypts top-aligned torus values.
    pub fn encrypt_torus(&self, values: &[u64], rng: &mut SecretRng) -> CompactBatch {
        self.encrypt_with(values.len(), |index| values[index], rng)
    }

    fn encrypt_with(
        &self,
        count: usize,
        value: impl Fn(usize) -> u64 + Sync,
        rng: &mut SecretRng,
    ) -> CompactBatch {
        let seed = rng.mask_seed(Purpose::CiphertextMask);
        let noise = rng.secret_seed(Purpose::CiphertextNoise);
        let key = self.ciphertext_level();
        let bodies: Words = with_word!(key.shape.word_bits(), W => {
            key.bodies::<W>(count, value, Nonce::Ciphertext, seed, &noise).into()
        });
        CompactBatch::seeded(key.shape, seed, bodies)
            .expect("the bodies are on the torus of the key")
    }

    /// The top-aligned phase, message plus noise, of ciphertexts at either level.
    pub fn phases(&self, batch: &Batch) -> Result<Vec<u64>> {
        self.map_phases(batch, |phase| phase)
    }

    /// Decrypts bits: true where the signed phase is positive.
    pub fn decrypt_bits(&self, batch: &Batch) -> Result<Vec<bool>> {
        self.map_phases(batch, |phase| phase as i64 > 0)
    }

    /// Decrypts 4-bit messages. A result of 16 to 31 has overflowed into the padding bit.
    pub fn decrypt_messages(&self, batch: &Batch) -> Result<Vec<u8>> {
        self.map_phases(batch, decode_message)
    }

    /// The signed distance of each phase from the nearer of ±1/8, on the unit torus.
    pub fn bit_noise(&self, batch: &Batch) -> Result<Vec<f64>> {
        self.map_phases(batch, |phase| distance(phase, encode_bit(phase as i64 > 0)))
    }

    fn map_phases<T: Send>(&self, batch: &Batch, map: impl Fn(u64) -> T + Sync) -> Result<Vec<T>> {
        // A custom set may have n = kN, so the level at which ciphertexts live is tried first.
        let levels = match self.parameters.order() {
            Order::SwitchFirst => [self.ring_level(), self.small_level()],
            Order::RotateFirst => [self.small_level(), self.ring_level()],
        };
        let shape = batch.shape();
        let Some(key) = levels.iter().find(|key| key.shape == shape) else {
            return Err(levels[0].shape.mismatch(shape));
        };
        Ok(with_word!(shape.word_bits(), W => {
            let ciphertexts = batch.as_slice::<W>().par_chunks(shape.words()).with_min_len(64);
            in_pool(|| ciphertexts.map(|c| map(c[shape.dimension].minus(key.dot(c)).to_top())).collect())
        }))
    }

    pub(crate) fn ciphertext_level(&self) -> LweKey<'_> {
        match self.parameters.order() {
            Order::SwitchFirst => self.ring_level(),
            Order::RotateFirst => self.small_level(),
        }
    }

    pub(crate) fn small_level(&self) -> LweKey<'_> {
        let set = &self.parameters;
        LweKey { shape: set.small_shape(), noise: set.lwe_noise(), secret: &self.small }
    }

    fn ring_level(&self) -> LweKey<'_> {
        let set = &self.parameters;
        LweKey { shape: set.ring_shape(), noise: set.encryption_noise(), secret: &self.ring }
    }
}

impl fmt::Debug for ClientKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ClientKey({}, {}, secrets hidden)", self.parameters, self.id)
    }
}

/// One of the two secrets, used as a plain LWE key.
pub(crate) struct LweKey<'a> {
    shape: Shape,
    noise: f64,
    secret: &'a [i8],
}

impl LweKey<'_> {
    fn dot<W: Word>(&self, mask: &[W]) -> W {
        let products = mask.iter().zip(self.secret).map(|(word, &s)| word.times(s.into()));
        products.fold(W::default(), W::plus)
    }

    /// The bodies of `count` ciphertexts of top-aligned values, whose masks come from `seed`.
    pub(crate) fn bodies<W: Word>(
        &self,
        count: usize,
        value: impl Fn(usize) -> u64 + Sync,
        nonce: impl Fn(usize) -> Nonce + Sync,
        seed: MaskSeed,
        noise: &SecretSeed,
    ) -> Vec<W> {
        let new_mask = || vec![W::default(); self.shape.dimension];
        let body = |mask: &mut Vec<W>, index| {
            fill_mask(seed, nonce(index), self.shape, mask);
            let mut body = [self.dot(mask).plus(W::from_top(self.shape.truncate(value(index))))];
            add_noise(&mut noise.sampler(nonce(index)), self.noise, self.shape, &mut body);
            body[0]
        };
        in_pool(|| (0..count).into_par_iter().with_min_len(16).map_init(new_mask, body).collect())
    }
}

fn distance(phase: u64, ideal: u64) -> f64 {
    phase.wrapping_sub(ideal) as i64 as f64 / 2f64.powi(64)
}

fn check_coefficients(what: &'static str, kind: KeyKind, secret: &[i8]) -> Result<()> {
    let (lowest, expected) = match kind {
        KeyKind::Binary => (0, "coefficients of 0 or 1"),
        KeyKind::Ternary | KeyKind::Subset => (-1, "coefficients of -1, 0 or 1"),
    };
    let valid = secret.iter().fold(true, |valid, &s| valid & (s >= lowest) & (s <= 1));
    if valid { Ok(()) } else { Err(Error::InvalidData { what, expected }) }
}
