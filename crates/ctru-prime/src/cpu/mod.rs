//! The scheme on bytes. It shares only constants with the kernels, so each checks the other.
//!
//! Nothing here branches on, indexes by or divides a secret, and whatever holds one is wiped.

mod coding;
mod ring;

use oxtorus_ctru_kernels::{ID_BYTES, SECRET_BITS, SEED_BYTES, Scheme};
use sha3::digest::{ExtendableOutput, FixedOutput, Update};
use sha3::{Sha3_512, Shake256};
use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};
use zeroize::Zeroizing;

use crate::SharedKey;
use ring::{Modulus, Polynomial, polynomial};

type SecretBytes = Zeroizing<Vec<u8>>;

/// The packed secret polynomial and the public key that the seed `d` gives.
pub fn generate(scheme: &Scheme, d: &[u8]) -> (SecretBytes, Vec<u8>) {
    let coins = xof(d, 2 * scheme.coin_bytes());
    let (f_coins, g_coins) = coins.split_at(scheme.coin_bytes());
    let mut f = sample(scheme, f_coins);
    f.iter_mut().for_each(|coefficient| *coefficient *= 2);
    f[0] += 1;

    // The ring is a field and f has an odd coefficient, so the inverse exists.
    let q = Modulus::new(scheme.q);
    let h = ring::multiply(&ring::invert(&f, q), &sample(scheme, g_coins), |x| q.reduce(x));
    let stored = polynomial(scheme.n, |i| scheme.secret_offset() - i32::from(f[i]));
    (coding::pack(&stored, SECRET_BITS), coding::encode_public_key(scheme, &h))
}

/// The ciphertext and shared key that `seed` gives.
pub fn encapsulate(scheme: &Scheme, public_key: &[u8], seed: &[u8]) -> (SecretBytes, SharedKey) {
    encapsulate_message(scheme, public_key, &xof(seed, scheme.message_bytes()))
}

/// The shared key if `ciphertext` is exactly what its message encrypts to, else the rejection key.
pub fn decapsulate(
    scheme: &Scheme,
    packed_f: &[u8],
    public_key: &[u8],
    z: &[u8],
    ciphertext: &[u8],
) -> SharedKey {
    let c = coding::unpack(ciphertext, scheme.ciphertext_bits, scheme.n);
    let mask = scheme.q2() as i32 - 1;
    let noisy = ring::multiply(&c, &unpack_secret(scheme, packed_f), |x| x & mask);
    let message = coding::decode_message(scheme, &noisy);

    let (expected, mut key) = encapsulate_message(scheme, public_key, &message);
    let rejected = !expected.ct_eq(ciphertext);
    let rejection = hash(&[&public_key[..ID_BYTES], z, ciphertext]);
    for (byte, other) in key.0.iter_mut().zip(rejection.iter()) {
        byte.conditional_assign(other, rejected);
    }
    key
}

/// Whether some polynomial encodes to `public_key`.
pub fn is_canonical_public_key(scheme: &Scheme, public_key: &[u8]) -> bool {
    coding::decode_public_key(scheme, public_key).1
}

/// Whether key generation can have written this pair: f = 2f' + 1, with f' and h f both small.
pub fn is_key_pair(scheme: &Scheme, packed_f: &[u8], public_key: &[u8]) -> bool {
    let (h, canonical) = coding::decode_public_key(scheme, public_key);
    let (q, eta) = (Modulus::new(scheme.q), scheme.eta as i32);
    let mut f = unpack_secret(scheme, packed_f);
    let g_plus_eta = ring::multiply(&h, &f, |x| q.reduce(x + eta));
    f[0] -= 1;

    // Each term is negative exactly when its condition fails. The degree is odd, so the last
    // nibble is padding.
    let mut faults = -i32::from(packed_f[packed_f.len() - 1] >> SECRET_BITS);
    for (&doubled, &g) in f.iter().zip(g_plus_eta.iter()) {
        let (doubled, g) = (i32::from(doubled), i32::from(g));
        faults |= -(doubled & 1) | (2 * eta + doubled) | (2 * eta - doubled) | (2 * eta - g);
    }
    canonical & bool::from(!Choice::from((faults as u32 >> 31) as u8))
}

fn encapsulate_message(
    scheme: &Scheme,
    public_key: &[u8],
    message: &[u8],
) -> (SecretBytes, SharedKey) {
    let digest = hash(&[&public_key[..ID_BYTES], message]);
    let r = sample(scheme, &xof(&digest[SEED_BYTES..], scheme.coin_bytes()));
    let (h, _) = coding::decode_public_key(scheme, public_key);
    let q = Modulus::new(scheme.q);
    let s = ring::multiply(&h, &r, |x| q.reduce(x));

    let c = polynomial(scheme.n, |i| {
        let rounded = q.quotient(s[i] as u32 * scheme.q2() + scheme.q / 2);
        let bit = coding::codeword_bit(message, i);
        ((rounded + bit * (scheme.q2() / 2)) & (scheme.q2() - 1)) as i32
    });
    (coding::pack(&c, scheme.ciphertext_bits), SharedKey(std::array::from_fn(|i| digest[i])))
}

fn unpack_secret(scheme: &Scheme, packed_f: &[u8]) -> Polynomial {
    let stored = coding::unpack(packed_f, SECRET_BITS, scheme.n);
    polynomial(scheme.n, |i| scheme.secret_offset() - i32::from(stored[i]))
}

/// A centred binomial polynomial.
fn sample(scheme: &Scheme, coins: &[u8]) -> Polynomial {
    let halves = coding::unpack(coins, scheme.eta, 2 * scheme.n);
    // `count_ones` may become a table on processors without the instruction.
    let weight = |x: i16| i32::from((x & 1) + (x >> 1 & 1) + (x >> 2));
    polynomial(scheme.n, |i| weight(halves[2 * i]) - weight(halves[2 * i + 1]))
}

fn xof(seed: &[u8], length: usize) -> SecretBytes {
    let mut output = Zeroizing::new(vec![0; length]);
    Shake256::digest_xof(seed, &mut output);
    output
}

fn hash(parts: &[&[u8]]) -> Zeroizing<[u8; 64]> {
    let mut hasher = Sha3_512::default();
    parts.iter().for_each(|part| hasher.update(part));
    let mut digest = Zeroizing::new([0; 64]);
    hasher.finalize_into((&mut *digest).into());
    digest
}
