//! Values from the scheme's public C code and an independent model of it. They are not official.
//! The rejection keys are from the model alone, since the C code's rejection is broken.

use std::array::from_fn;

use oxtorus_ctru_prime::{Ciphertext, ParameterSet, SecretKey, SharedKey};
use sha2::{Digest, Sha256};

/// SHA-256 of public key, secret key and ciphertext; the shared key; the rejection key.
fn expected(set: &str) -> [&'static str; 3] {
    match set {
        "ctru-prime-653" => [
            "28f6c71ed91bfacf43a57529a9dc071b14c1e6268c97ac5ebfb84d1b800e71c5",
            "cdd4dc9f3bd633f601c3cad50c763aee6261f754303118d4af0046e3f503877c",
            "abd5933dcbbf6d55879574d1271c6d8b5e01e182617ac0b5b393a9c36e108a6b",
        ],
        "ctru-prime-761" => [
            "6ddb8b8af116a0de31bb7127765356242bdc155fcb062f50219038b1ae0ceb88",
            "f4066027010daddb848ff4151a3e8050fb6b8e640a7d9f63c5c74f4ece39c780",
            "7fad877dcad3e5ab30f71705ad0b90f9c632cedc1d627599165d7d1ff5d918f6",
        ],
        _ => [
            "ae41b21177ae16d9ce93d3047f70780187e7330ba855e6c784b262a3a19f4ba8",
            "89431a736d487862271ba0d38c2bba90157bd991917b0f2a77793834a27a218d",
            "2e0db6771a7ed1d5a79ab2b30a743997229cddd428ce2cfaa075cd4bb93c68da",
        ],
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn flip<P: ParameterSet>(ciphertext: &Ciphertext<P>, bit: usize) -> Ciphertext<P> {
    let mut bytes = ciphertext.as_bytes().to_vec();
    bytes[bit / 8] ^= 1 << (bit % 8);
    Ciphertext::from_bytes(&bytes).unwrap()
}

/// Asserts that an implementation gives the check values.
pub fn assert_matches<P: ParameterSet>(
    generate: impl Fn(&[u8; 64]) -> SecretKey<P>,
    encapsulate: impl Fn(&SecretKey<P>, &[u8; 32]) -> (Ciphertext<P>, SharedKey),
    decapsulate: impl Fn(&SecretKey<P>, &Ciphertext<P>) -> SharedKey,
) {
    let [digest, shared, rejection] = expected(P::NAME);
    let key = generate(&from_fn(|i| i as u8));
    let (ciphertext, sent) = encapsulate(&key, &from_fn(|i| 64 + i as u8));
    let transcript = [key.public_key().as_bytes(), &key.to_bytes(), ciphertext.as_bytes()].concat();
    assert_eq!(hex(&Sha256::digest(transcript)), digest);
    assert_eq!(hex(sent.as_bytes()), shared);
    assert_eq!(hex(decapsulate(&key, &ciphertext).as_bytes()), shared);
    assert_eq!(hex(decapsulate(&key, &flip(&ciphertext, 0)).as_bytes()), rejection);
}
