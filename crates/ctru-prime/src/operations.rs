//! KeyGen, Encaps and Decaps on the CPU, with typed keys.

use oxtorus_ctru_kernels::SEED_BYTES;
use zeroize::Zeroizing;

use crate::parameters::Padded;
use crate::{Ciphertext, Error, ParameterSet, PublicKey, SecretKey, SharedKey, cpu};

pub(crate) fn fresh_seed<const BYTES: usize>() -> Result<Zeroizing<[u8; BYTES]>, Error> {
    let mut seed = Zeroizing::new([0; BYTES]);
    getrandom::fill(seed.as_mut()).map_err(|error| Error::Entropy(std::io::Error::other(error)))?;
    Ok(seed)
}

/// Generates a key pair from the operating system's randomness.
///
/// # Errors
/// If the operating system gives no random bytes.
pub fn generate<P: ParameterSet>() -> Result<SecretKey<P>, Error> {
    Ok(generate_from_seed(&*fresh_seed()?))
}

/// The key pair that a secret, uniformly random seed (d, then z) determines.
pub fn generate_from_seed<P: ParameterSet>(seed: &[u8; 64]) -> SecretKey<P> {
    let (d, z) = seed.split_at(SEED_BYTES);
    let (polynomial, public_key) = cpu::generate(&P::SCHEME, d);
    SecretKey {
        polynomial: Padded::holding(&polynomial),
        public_key: PublicKey(Padded::holding(&public_key)),
        rejection_secret: Padded::holding(z),
    }
}

/// Makes a fresh shared key, and the ciphertext that carries it to the owner of `key`.
///
/// # Errors
/// If the operating system gives no random bytes.
pub fn encapsulate<P: ParameterSet>(
    key: &PublicKey<P>,
) -> Result<(Ciphertext<P>, SharedKey), Error> {
    Ok(encapsulate_with_seed(key, &*fresh_seed()?))
}

/// [`encapsulate`] with the caller's randomness. The seed gives away the shared key: it must be
/// secret, uniformly random and used once.
pub fn encapsulate_with_seed<P: ParameterSet>(
    key: &PublicKey<P>,
    seed: &[u8; 32],
) -> (Ciphertext<P>, SharedKey) {
    let (ciphertext, shared_key) = cpu::encapsulate(&P::SCHEME, key.as_bytes(), seed);
    (Ciphertext(Padded::holding(&ciphertext)), shared_key)
}

/// Recovers the shared key. A damaged ciphertext gives a pseudorandom key that only the owner of
/// `key` can compute, and no other sign.
pub fn decapsulate<P: ParameterSet>(key: &SecretKey<P>, ciphertext: &Ciphertext<P>) -> SharedKey {
    decapsulate_bytes(key, ciphertext.as_bytes())
}

/// Rejects whatever is longer than a ciphertext.
pub(crate) fn decapsulate_bytes<P: ParameterSet>(key: &SecretKey<P>, bytes: &[u8]) -> SharedKey {
    let (f, public_key) = (key.polynomial.as_ref(), key.public_key.as_bytes());
    cpu::decapsulate(&P::SCHEME, f, public_key, &key.rejection_secret, bytes)
}
