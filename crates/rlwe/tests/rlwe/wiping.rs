//! Memory that a client frees gives no secret away. SEAL's files show the words to look for.

use oxtorus_rlwe::seal::Codec;
use oxtorus_rlwe::{ClientKey, Keys, Parameters, Result, Scheme};
use oxtorus_rlwe_cpu::Modulus;

use crate::memory::{Start, freed_by, on_one_thread};
use crate::support::*;

/// Where the words of SEAL's objects start.
const SECRET_WORDS: usize = 88;
const CIPHERTEXT_WORDS: usize = 113;
/// Where the first element of relinearization keys starts.
const FIRST_KEY: usize = 64;

const DEGREE: usize = 64;

/// All is in NTT form, so polynomials multiply word by word.
fn parameters() -> Parameters {
    like_seal(Scheme::Ckks, DEGREE, &[50, 40, 50])
}

fn start(bytes: &[u8]) -> Start {
    [0, 8].map(|at| u64::from_le_bytes(*bytes[at..].first_chunk().unwrap()))
}

fn secret_of(codec: &Codec, client: &ClientKey) -> Start {
    start(&codec.write_secret_key(client).unwrap()[SECRET_WORDS..])
}

/// The body and the mask of a ciphertext that has so many primes.
fn parts(ciphertext: &[u8], primes: usize) -> [Start; 2] {
    [0, primes].map(|limb| start(&ciphertext[CIPHERTEXT_WORDS + 8 * DEGREE * limb..]))
}

fn phase([body, mask]: [Start; 2], secret: Start, prime: Modulus) -> Start {
    [0, 1].map(|i| prime.add(body[i], prime.multiply(mask[i], secret[i])))
}

#[test]
fn no_secret_and_no_phase_is_left() {
    let parameters = parameters();
    let (codec, prime) = (Codec::new(&parameters).unwrap(), Modulus(parameters.moduli()[0]));
    let client = ClientKey::from_seed(&parameters, [1; 32]).unwrap();
    let x = client.encrypt(&[0.5]).unwrap();
    let session = || -> Result<()> {
        let client = ClientKey::from_seed(&parameters, [1; 32])?;
        let client = codec.read_secret_key(&codec.write_secret_key(&client)?[..])?;
        client.server_key_with(&Keys::new().rotations([1]))?;
        client.encrypt(&[0.25])?;
        client.decrypt::<f64>(&x).map(drop)
    };
    let (result, freed) = on_one_thread(|| freed_by(session));
    result.unwrap();

    let (secret, file) = (secret_of(&codec, &client), client.to_bytes().unwrap());
    let [body, mask] = parts(&codec.write_ciphertexts(&x).unwrap(), 2);
    let traces = [
        ("coefficients", start(&file[file.len() - 4 - DEGREE..])),
        ("secret", secret),
        ("square", phase([[0; 2], secret], secret, prime)),
        ("pad", phase([[0; 2], mask], secret, prime)),
        ("phase", phase([body, mask], secret, prime)),
    ];
    for (name, trace) in traces {
        assert!(!freed.contains(&trace), "{name}");
    }
    let copy = || drop(std::hint::black_box(secret.repeat(DEGREE)));
    assert_eq!(freed_by(copy).1, [secret], "a trace would be seen");
}

/// A seeded object is first made with a mask of ours. The two have one phase, which gives the secret.
#[test]
fn no_second_form_of_a_seeded_object_is_left() {
    let parameters = parameters();
    let (codec, prime) = (Codec::new(&parameters).unwrap(), Modulus(parameters.moduli()[0]));
    let client = ClientKey::generate(&parameters).unwrap();
    let (seeded, secret) = (codec.seeded(&client).unwrap(), secret_of(&codec, &client));
    let check = |published: [Start; 2], freed: &[Start]| {
        let phase_of = |parts| phase(parts, secret, prime);
        let pairs = freed.iter().flat_map(|&body| freed.iter().map(move |&mask| [body, mask]));
        let mut others = pairs.filter(|&[body, _]| body != published[0]);
        assert!(others.all(|pair| phase_of(pair) != phase_of(published)));
    };

    let (file, freed) = on_one_thread(|| freed_by(|| seeded.write_ciphertexts(&[0.5]).unwrap()));
    let whole = codec.write_ciphertexts(&codec.read_ciphertext(&file[..]).unwrap()).unwrap();
    check(parts(&whole, 2), &freed);

    let (file, freed) = on_one_thread(|| freed_by(|| seeded.write_relinearization_keys().unwrap()));
    let keys = codec.read_relinearization_keys(&file[..]).unwrap();
    check(parts(&codec.write_relinearization_keys(&keys).unwrap()[FIRST_KEY..], 3), &freed);
}
