//! Encryption without the secret.
//!
//! The key is k ring encryptions of zero. A ciphertext is their combination by k fresh ternary
//! polynomials, with fresh noise on every word, and holds N messages. To an observer that is
//! module LWE in a ternary secret of dimension kN, so it is at least as hard as the ring key. One
//! row would do only for k = 1: its secret has dimension N, which for N = 512 is far too short.

use oxtorus_random::Purpose;
use oxtorus_threads::in_pool;
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::error::try_zeroed;
use crate::scheme::batch::expand_rows;
use crate::scheme::key_switch::KeySwitchKey;
use crate::scheme::noise::{sample_variance, word_rounding_variance};
use crate::scheme::ring::{RingInstance, SecretPolynomials, extract};
use crate::scheme::sampling::{Nonce, add_noise};
use crate::scheme::server_key::key_switch_bodies;
use crate::scheme::torus::add_multiple;
use crate::{
    Batch, ClientKey, CompactBatch, InstructionSet, KeyId, LazyBatch, MaskForm, MaskSeed, Order,
    Parameters, Result, SecretRng, Word, Words, with_word,
};

/// The bits of a word that a ciphertext keeps. What that drops is far below a gate's noise.
fn kept_bits(set: &Parameters) -> u32 {
    set.ring_shape().torus_bits / 4 * 3
}

/// Lets anyone encrypt for the holder of a [`ClientKey`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    pub(crate) parameters: Parameters,
    pub(crate) id: KeyId,
    pub(crate) seed: MaskSeed,
    /// The bodies of the k encryptions of zero.
    pub(crate) zeros: Words,
    /// The bodies of a key-switching key, where ciphertexts live at the small level.
    pub(crate) key_switch: Words,
}

impl PublicKey {
    /// Draws a new public key. All public keys of one client key are interchangeable.
    pub fn generate(client: &ClientKey, rng: &mut SecretRng) -> Self {
        let parameters = client.parameters();
        let seed = rng.mask_seed(Purpose::PublicKeyMask);
        let noise = rng.secret_seed(Purpose::PublicKeyNoise);
        let (shape, degree) = (parameters.ring_shape(), parameters.ring_degree());
        let ring = RingInstance { shape, degree, noise: parameters.encryption_noise() };
        let zeros = with_word!(shape.word_bits(), W => {
            let rows = parameters.ring_rank();
            ring.encrypt_rows::<W>(client.ring_secret(), rows, seed, &noise, |_, _| ()).into()
        });
        let key_switch = match parameters.order() {
            Order::SwitchFirst => Vec::new(),
            Order::RotateFirst => key_switch_bodies(client, seed, &noise),
        };
        Self { parameters, id: client.id(), seed, zeros, key_switch: key_switch.into() }
    }

    /// The words in `zeros` and in `key_switch`.
    pub(crate) fn lengths(parameters: &Parameters) -> [usize; 2] {
        let switches = usize::from(parameters.order() == Order::RotateFirst);
        [parameters.ring_shape().dimension, switches * parameters.key_switch_key_rows()]
    }

    /// [`Self::lengths`] with the masks.
    pub(crate) fn expanded_lengths(parameters: &Parameters) -> [usize; 2] {
        let [zeros, key_switch] = Self::lengths(parameters);
        [zeros * parameters.columns(), key_switch * parameters.small_shape().words()]
    }

    /// The parameter set.
    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    /// The identifier of the secret key.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// The variance of a ciphertext from this key. Re-randomising adds no more.
    pub fn variance(&self) -> f64 {
        let set = &self.parameters;
        let terms = set.ring_shape().dimension as f64 * 2.0 / 3.0 + set.ring_key_norm() + 1.0;
        let torus_bits = set.ring_shape().torus_bits;
        let further = match set.order() {
            Order::RotateFirst => set.noise().key_switch,
            Order::SwitchFirst => {
                (set.ring_key_norm() + 1.0) * word_rounding_variance(kept_bits(set))
            }
        };
        terms * sample_variance(set.encryption_noise(), torus_bits) + further
    }

    /// The form that [`Self::encrypt_torus`] gives, if it is a compact one.
    pub fn form(&self) -> Option<MaskForm> {
        let set = &self.parameters;
        let (degree, bits) = (set.ring_degree(), kept_bits(set));
        (set.order() == Order::SwitchFirst).then_some(MaskForm::Ring { degree, bits })
    }

    /// Encrypts top-aligned torus values: N in each ring ciphertext, unless they have to be switched
    /// to the small level.
    pub fn encrypt_torus(&self, values: &[u64], rng: &mut SecretRng) -> Result<LazyBatch> {
        let Some(MaskForm::Ring { degree, bits }) = self.form() else {
            return self.encrypt_apart(values, rng).map(LazyBatch::from);
        };
        let shape = self.parameters.ring_shape();
        let ring_size = shape.dimension + degree;
        with_word!(shape.word_bits(), W => {
            let mut rings = try_zeroed::<W>(values.len().div_ceil(degree) * ring_size)?;
            self.for_each_zero(&mut rings, ring_size, rng, |block, zero, ring| {
                ring.copy_from_slice(zero);
                for (word, &value) in ring[ring_size - degree..].iter_mut().zip(&values[block * degree..]) {
                    *word = word.plus(W::from_top(value));
                }
            })?;
            Ok(CompactBatch::of_rings(shape, degree, bits, &rings, values.len()).into())
        })
    }

    /// The same messages under fresh masks. This hides which ciphertext a result came from, but
    /// not its noise from the holder of the secret key.
    pub fn rerandomize(&self, batch: &Batch, rng: &mut SecretRng) -> Result<Batch> {
        self.parameters.ciphertext_shape().check(batch.shape())?;
        // The masks of one block are rotations of each other, which would link inputs to results.
        let mut result = self.encrypt_apart(&vec![0; batch.len()], rng)?;
        with_word!(batch.shape().word_bits(), W => {
            add_multiple::<W>(result.as_mut_slice(), batch.as_slice(), 1);
        });
        Ok(result)
    }

    /// Encrypts each value in the constant coefficient of a ring ciphertext of its own.
    fn encrypt_apart(&self, values: &[u64], rng: &mut SecretRng) -> Result<Batch> {
        let set = &self.parameters;
        let (shape, degree) = (set.ring_shape(), set.ring_degree());
        let mut batch = Batch::try_zeroed(shape, values.len())?;
        with_word!(shape.word_bits(), W => {
            self.for_each_zero(batch.as_mut_slice(), shape.words(), rng, |index, zero: &[W], ciphertext| {
                extract(zero, degree, 0, ciphertext);
                let body = &mut ciphertext[shape.dimension];
                *body = body.plus(W::from_top(values[index]));
            })?;
        });
        if set.order() == Order::SwitchFirst {
            return Ok(batch);
        }
        let bodies = self.key_switch.as_slice::<u32>();
        let key = expand_rows(self.seed, Nonce::KeySwitchRow, set.small_shape(), bodies, 1)?;
        KeySwitchKey::new(*set, &key, InstructionSet::best())?.apply(&batch)
    }

    /// Calls `fill` with the index of each chunk of `size` words, a fresh ring encryption of zero,
    /// and the chunk.
    fn for_each_zero<W: Word>(
        &self,
        words: &mut [W],
        size: usize,
        rng: &mut SecretRng,
        fill: impl Fn(usize, &[W], &mut [W]) + Sync,
    ) -> Result<()> {
        let set = &self.parameters;
        let (shape, degree) = (set.ring_shape(), set.ring_degree());
        let secrets = rng.secret_seed(Purpose::PublicEncryption);
        let rows =
            expand_rows::<W>(self.seed, Nonce::RingRow, shape, self.zeros.as_slice(), degree)?;
        let columns = transpose(&rows, set.columns(), degree);
        let new_factors = || SecretPolynomials::new(degree, &vec![0; shape.dimension]);
        let encrypt = |factors: &mut SecretPolynomials, (index, chunk)| {
            let mut sampler = secrets.sampler(Nonce::Ciphertext(index));
            factors.replace(&sampler.ternary(shape.dimension));
            // Beside the ciphertext, its body gives the messages away.
            let mut zero = Zeroizing::new(vec![W::default(); shape.dimension + degree]);
            for (column, polynomial) in columns.iter().zip(zero.chunks_mut(degree)) {
                factors.add_product(column, polynomial);
            }
            add_noise(&mut sampler, set.encryption_noise(), shape, &mut zero);
            fill(index, &zero, chunk);
        };
        let chunks = words.par_chunks_mut(size).enumerate().with_min_len(16);
        in_pool(|| chunks.for_each_init(new_factors, encrypt));
        Ok(())
    }
}

/// For each column, that polynomial of every row, end to end.
fn transpose<W: Word>(rows: &[W], columns: usize, degree: usize) -> Vec<Vec<W>> {
    let column = |c| rows.chunks(degree).skip(c).step_by(columns).flatten().copied().collect();
    (0..columns).map(column).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{KeyKind, MU, ParameterLiteral};

    /// The mean square of the noise in `count` encryptions under each of `keys` keys, over the stated.
    fn variance_ratio(parameters: Parameters, keys: u64, count: usize) -> f64 {
        let ratios = (0..keys).map(|seed| {
            let mut rng = SecretRng::insecure(seed);
            let client = ClientKey::generate(parameters, &mut rng);
            let public = PublicKey::generate(&client, &mut rng);
            let batch = public.encrypt_torus(&vec![MU; count], &mut rng).unwrap();
            assert_eq!(batch.shape(), parameters.ciphertext_shape());
            let noise = client.bit_noise(batch.whole().unwrap()).unwrap();
            noise.iter().map(|e| e * e).sum::<f64>() / count as f64 / public.variance()
        });
        ratios.sum::<f64>() / keys as f64
    }

    /// Each shortcut shows here. One row in place of k takes a quarter off the variance, binary
    /// factors an eighth, and a mask without fresh noise a half.
    #[test]
    fn noise_is_that_of_k_ternary_factors_and_fresh_noise_on_every_word() {
        let binary = ParameterLiteral { ring_key: KeyKind::Binary, ..Parameters::TOY.literal() };
        for parameters in
            [Parameters::BOOL_128, Parameters::new(binary).unwrap(), Parameters::LUT_128]
        {
            let ratio = variance_ratio(parameters, 32, 2048);
            assert!((0.94..1.06).contains(&ratio), "{parameters}: {ratio}");
        }
    }

    #[test]
    fn ciphertexts_at_the_small_level_have_the_noise_of_one_key_switch() {
        let ratio = variance_ratio(Parameters::TOY.with_order(Order::RotateFirst), 16, 256);
        assert!((0.85..1.15).contains(&ratio), "{ratio}");
    }

    #[test]
    fn rerandomising_changes_every_ciphertext_and_no_message() {
        let mut rng = SecretRng::insecure(1);
        let client = ClientKey::generate(Parameters::BOOL_128, &mut rng);
        let public = PublicKey::generate(&client, &mut rng);
        let shape = client.parameters().ciphertext_shape();
        let constants = Batch::trivial(shape, &[MU, MU.wrapping_neg(), MU, MU]);
        let [first, second] = [(); 2].map(|()| public.rerandomize(&constants, &mut rng).unwrap());
        assert_eq!(client.decrypt_bits(&first).unwrap(), [true, false, true, true]);

        // Masks that shared their factors would agree in their high bits, up to order and sign.
        let magnitudes = |mask: &[u32]| {
            let mut high: Vec<_> = mask.iter().map(|word| word.to_signed().abs()).collect();
            high.sort_unstable();
            high
        };
        let words = [first.as_slice::<u32>(), second.as_slice()].concat();
        let masks: Vec<_> =
            words.chunks(shape.words()).map(|c| magnitudes(&c[..shape.dimension])).collect();
        for (index, mask) in masks.iter().enumerate() {
            for other in &masks[..index] {
                let apart = mask.iter().zip(other).map(|(a, b)| (a - b).abs()).max().unwrap();
                assert!(apart > 1 << 20);
            }
        }
    }
}
