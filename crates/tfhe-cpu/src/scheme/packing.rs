//! Packing: up to M ciphertexts of the ring's level become the coefficients of one ring ciphertext.
//!
//! That ring is the same in every set: words of 32 bits, and the ring secret cut into polynomials of
//! M = 512 coefficients. The key grows with M, and a packed ciphertext shrinks.
//!
//! The packing key is a key-switching key whose rows are ring ciphertexts. Row (i, j) has the phase
//! S_i·g_j in its last coefficient, where an LWE row has its body, so an ordinary key switch by it
//! gives a ring ciphertext R with the input's phase in that coefficient. The packed block is
//! Σ X^(m − (M − 1))·R_m over its inputs m, with each word rounded to a few bits.

use std::sync::Arc;

use oxtorus_random::Purpose;

use crate::scheme::batch::expand_rows;
use crate::scheme::compact::body_bits;
use crate::scheme::noise::{
    digit_variance, rounding_variance, sample_variance, word_rounding_variance,
};
use crate::scheme::parameters::LEAST_NOISE;
use crate::scheme::ring::RingInstance;
use crate::scheme::sampling::Nonce;
use crate::{
    Batch, ClientKey, CompactBatch, Gadget, KeyKind, MaskForm, MaskSeed, Order, Parameters, Result,
    SecretRng, Security, Shape, Word,
};

/// A mask word's bits. With kN = 1,024 and a body of two bytes, a ciphertext takes 5.25 bytes.
const MASK_BITS: u32 = 13;

/// The largest kN, which makes a key of 8 MB.
const LONGEST_SECRET: usize = 2048;

/// The seeded key that packs. It holds no secret and is cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct PackingKey {
    /// In the order "switch first", whichever the server key is used in.
    parameters: Parameters,
    pub(crate) seed: MaskSeed,
    /// `[kN][level][M]`
    pub(crate) bodies: Arc<Vec<u32>>,
}

impl PackingKey {
    /// M, the ciphertexts in a block.
    pub const DEGREE: usize = 512;

    /// The form of what it has packed.
    pub const FORM: MaskForm = MaskForm::Ring { degree: Self::DEGREE, bits: MASK_BITS };

    /// The digits of a mask word. A GPU multiplies them as bytes.
    pub const GADGET: Gadget = Gadget::new(2, 7);

    /// What keeps ciphertexts of this set from being packed and then bootstrapped, if anything.
    pub fn obstacle(set: &Parameters) -> Option<&'static str> {
        let (order, set) = (set.order(), &set.with_order(Order::SwitchFirst));
        let (ring, noise) = (Self::ring(set), set.noise());
        let rounds_again = set.key_switch().levels * set.key_switch().base_log < MASK_BITS;
        Some(if !Self::fits(set) {
            "its ring key does not have 512, 1,024, 1,536 or 2,048 coefficients"
        } else if Security::of(ring.shape, set.ring_key(), ring.noise) < Security::of_ring_key(set)
        {
            "a packing key would be less secure than its ring"
        } else if rounds_again && set.ring_key() != KeyKind::Ternary {
            "a ring key that is not ternary would add up the bias of rounding short words"
        } else if noise.select_weight().saturating_add(Self::added_weight(set)) > noise.and_budget()
        {
            "the noise of packing would exceed its budget"
        } else if order == Order::RotateFirst {
            "they are not under the ring key; use the order switch-first"
        } else {
            return None;
        })
    }

    /// Whether the ring secret of this set has a length that a packing key can have.
    pub(crate) fn fits(set: &Parameters) -> bool {
        let length = set.ring_shape().dimension;
        length.is_multiple_of(Self::DEGREE) && length <= LONGEST_SECRET
    }

    /// The variance that packing adds to each ciphertext of a full block.
    pub fn variance(set: &Parameters) -> f64 {
        let key_noise = sample_variance(Self::ring(set).noise, u32::BITS);
        let products = Self::body_words(set) as f64 * digit_variance(Self::GADGET) * key_noise;
        let masks = rounding_variance(Self::GADGET) + word_rounding_variance(MASK_BITS);
        products + set.ring_key_norm() * masks + word_rounding_variance(body_bits(MASK_BITS))
    }

    /// What packing adds to a noise weight.
    ///
    /// Beside [`Self::variance`] this counts that the next key switch rounds words that are already
    /// short. Its halves then all go up, which adds twice the variance of the first rounding.
    pub fn added_weight(set: &Parameters) -> u32 {
        let ties = 2.0 * set.ring_key_norm() * word_rounding_variance(MASK_BITS);
        ((Self::variance(set) + ties) / set.noise().output_variance()).ceil() as u32
    }

    /// A new key, unless the client's set has an [obstacle](Self::obstacle) in both orders.
    pub(crate) fn generate(client: &ClientKey, rng: &mut SecretRng) -> Option<Self> {
        let set = client.parameters().with_order(Order::SwitchFirst);
        if Self::obstacle(&set).is_some() {
            return None;
        }
        let seed = rng.mask_seed(Purpose::ServerKeyMask);
        let noise = rng.secret_seed(Purpose::ServerKeyNoise);
        let (secret, levels) = (client.ring_secret(), Self::GADGET.levels as usize);
        let add_message = |row: usize, body: &mut [u32]| {
            let weight = u32::from_top(Self::GADGET.weight((row % levels) as u32));
            let last = &mut body[Self::DEGREE - 1];
            *last = last.plus(weight.times(secret[row / levels].into()));
        };
        let rows = secret.len() * levels;
        let bodies = Self::ring(&set).encrypt_rows(secret, rows, seed, &noise, add_message);
        Some(Self::new(set, seed, bodies))
    }

    pub(crate) fn new(parameters: Parameters, seed: MaskSeed, bodies: Vec<u32>) -> Self {
        Self { parameters: parameters.with_order(Order::SwitchFirst), seed, bodies: bodies.into() }
    }

    pub(crate) fn ring(set: &Parameters) -> RingInstance {
        let shape = Shape { torus_bits: u32::BITS, ..set.ring_shape() };
        RingInstance { shape, degree: Self::DEGREE, noise: set.ring_noise().max(LEAST_NOISE) }
    }

    pub(crate) fn body_words(set: &Parameters) -> usize {
        set.ring_shape().dimension * Self::GADGET.levels as usize * Self::DEGREE
    }

    pub(crate) fn expanded_words(set: &Parameters) -> usize {
        Self::body_words(set) / Self::DEGREE * Self::block_shape(set).words()
    }

    /// The set of the ciphertexts that it packs.
    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    /// The whole key, `[kN][level][polynomial][M]`.
    pub fn words(&self) -> Result<Vec<u32>> {
        let shape = Self::ring(&self.parameters).shape;
        expand_rows(self.seed, Nonce::RingRow, shape, &self.bodies, Self::DEGREE)
    }

    /// The shape under which a [`Batch`] holds whole ring ciphertexts of `set`, one for each block.
    pub fn block_shape(set: &Parameters) -> Shape {
        Shape { dimension: set.ring_shape().dimension + Self::DEGREE - 1, torus_bits: u32::BITS }
    }

    /// Rounds the blocks that a back end made of `count` ciphertexts.
    pub fn round(&self, blocks: &Batch, count: usize) -> CompactBatch {
        let shape = self.parameters.ring_shape();
        CompactBatch::of_rings(shape, Self::DEGREE, MASK_BITS, blocks.as_slice::<u32>(), count)
    }
}

impl std::fmt::Debug for PackingKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PackingKey({})", self.parameters)
    }
}
