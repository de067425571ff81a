//! The CPU version, its encodings and the `kem` traits.

use oxtorus_ctru_prime::kem::{self, Decapsulate, Encapsulate, Kem, KeyExport, TryKeyInit};
use oxtorus_ctru_prime::{self as ctru, Ciphertext, Error, ParameterSet, PublicKey, SecretKey};
use proptest::prelude::*;
use sha3::{Digest, Sha3_512};

use crate::check_values::{self, flip};

for_each_set!(
    matches_the_check_values,
    any_one_changed_bit_gives_the_rejection_key,
    both_sides_agree_through_bytes,
    wrong_lengths_are_errors,
    only_canonical_public_keys_are_read,
    damaged_secret_keys_are_errors,
    secrets_are_fresh_and_never_printed,
    the_kem_traits_carry_the_same_bytes,
);

fn matches_the_check_values<P: ParameterSet>() {
    check_values::assert_matches::<P>(
        ctru::generate_from_seed,
        |key, seed| ctru::encapsulate_with_seed(key.public_key(), seed),
        ctru::decapsulate,
    );
}

fn any_one_changed_bit_gives_the_rejection_key<P: ParameterSet>() {
    let key = ctru::generate_from_seed::<P>(&[7; 64]);
    let (ciphertext, _) = ctru::encapsulate_with_seed(key.public_key(), &[9; 32]);
    let id_and_z =
        Sha3_512::new_with_prefix([&key.public_key().as_bytes()[..33], &[7; 32]].concat());
    for bit in 0..8 * P::CIPHERTEXT_BYTES {
        let damaged = flip(&ciphertext, bit);
        let rejection = id_and_z.clone().chain_update(damaged.as_bytes()).finalize();
        assert_eq!(ctru::decapsulate(&key, &damaged).as_bytes()[..], rejection[..32], "bit {bit}");
    }
}

fn both_sides_agree_through_bytes<P: ParameterSet>() {
    proptest!(ProptestConfig::with_cases(24), |(key_seed: [u8; 64], seed: [u8; 32])| {
        let original = ctru::generate_from_seed::<P>(&key_seed);
        let key = SecretKey::<P>::from_bytes(&original.to_bytes())?;
        let public_key = PublicKey::<P>::from_bytes(original.public_key().as_bytes())?;
        let (ciphertext, sent) = ctru::encapsulate_with_seed(&public_key, &seed);
        let ciphertext = Ciphertext::from_bytes(ciphertext.as_bytes())?;
        prop_assert_eq!(ctru::decapsulate(&key, &ciphertext), sent);
        prop_assert_eq!(key.to_bytes(), original.to_bytes());
    });
}

fn wrong_lengths_are_errors<P: ParameterSet>() {
    let check = |what: &str, expected: usize, read: &dyn Fn(&[u8]) -> Option<Error>| {
        for found in [0, expected - 1, expected + 1] {
            let message = read(&vec![0; found]).expect("a wrong length was accepted").to_string();
            let start = format!("a {} {what} has {expected} bytes, found {found};", P::NAME);
            assert!(message.starts_with(&start), "{message}");
        }
    };
    check("public key", P::PUBLIC_KEY_BYTES, &|bytes| PublicKey::<P>::from_bytes(bytes).err());
    check("secret key", P::SECRET_KEY_BYTES, &|bytes| SecretKey::<P>::from_bytes(bytes).err());
    check("ciphertext", P::CIPHERTEXT_BYTES, &|bytes| Ciphertext::<P>::from_bytes(bytes).err());
}

fn only_canonical_public_keys_are_read<P: ParameterSet>() {
    let mut bytes = vec![0xFF; P::PUBLIC_KEY_BYTES];
    assert!(matches!(PublicKey::<P>::from_bytes(&bytes), Err(Error::NonCanonicalPublicKey)));
    bytes.fill(0);
    assert!(PublicKey::<P>::from_bytes(&bytes).is_ok());
    bytes[P::PUBLIC_KEY_BYTES - 1] = 0xFF;
    assert!(matches!(PublicKey::<P>::from_bytes(&bytes), Err(Error::NonCanonicalPublicKey)));
}

fn damaged_secret_keys_are_errors<P: ParameterSet>() {
    let bytes = ctru::generate_from_seed::<P>(&[3; 64]).to_bytes();
    // Any bytes make a valid z. Every bit of the last byte of f is tried, since half is padding.
    let end_of_f = 8 * (P::SECRET_KEY_BYTES - P::PUBLIC_KEY_BYTES - 32);
    for bit in (0..8 * (P::SECRET_KEY_BYTES - 32)).step_by(61).chain(end_of_f - 8..end_of_f) {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        let result = SecretKey::<P>::from_bytes(&damaged);
        assert!(matches!(result, Err(Error::MalformedSecretKey)), "bit {bit}");
    }
}

fn secrets_are_fresh_and_never_printed<P: ParameterSet>() {
    let key = ctru::generate::<P>().unwrap();
    assert_ne!(key.public_key(), ctru::generate::<P>().unwrap().public_key());
    let (_, shared) = ctru::encapsulate(key.public_key()).unwrap();
    assert_ne!(shared, ctru::encapsulate(key.public_key()).unwrap().1);
    let expected = format!("SecretKey({}, redacted) SharedKey(redacted)", P::NAME);
    assert_eq!(format!("{key:?} {shared:?}"), expected);
}

fn the_kem_traits_carry_the_same_bytes<P>()
where
    P: ParameterSet + Kem<DecapsulationKey = SecretKey<P>, EncapsulationKey = PublicKey<P>>,
{
    let (key, public_key) = P::generate_keypair();
    assert_eq!(public_key.to_bytes().as_slice(), public_key.as_bytes());
    assert_eq!(PublicKey::new(&public_key.to_bytes()).as_ref(), Ok(&public_key));
    assert_eq!(
        PublicKey::<P>::new_from_slice(&vec![0xFF; P::PUBLIC_KEY_BYTES]),
        Err(kem::InvalidKey)
    );

    let (ciphertext, sent) = public_key.encapsulate();
    assert_eq!(key.decapsulate(&ciphertext), sent);
    let typed = Ciphertext::from_bytes(&ciphertext[..P::CIPHERTEXT_BYTES]).unwrap();
    assert_eq!(ctru::decapsulate(&key, &typed).as_bytes()[..], sent[..]);

    // This byte is padding.
    let mut damaged = ciphertext.clone();
    *damaged.last_mut().unwrap() ^= 1;
    assert_ne!(key.decapsulate(&damaged), sent);
}
