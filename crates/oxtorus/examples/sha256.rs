//! The SHA-256 digest of an encrypted message of one block: a deep and narrow circuit, whose time
//! is that of a single gate times its levels.
//!
//!     cargo run --release --features cuda --example sha256 [PRESET]

use std::array;
use std::time::Instant;

use oxtorus::{Backend, ClientKey, Evaluator, Function, Result, Uint, params};
use sha2::{Digest, Sha256};

type Word = Uint<32>;

/// The first 32 bits after the point, of a root of each prime.
fn constants(root: fn(f64) -> f64) -> impl Iterator<Item = Word> {
    let primes = (2u32..).filter(|n| (2..*n).all(|divisor| n % divisor != 0));
    primes.map(move |prime| ((root(prime.into()).fract() * 2f64.powi(32)) as u32).into())
}

fn schedule(block: [Word; 16]) -> Vec<Word> {
    let mut words = block.to_vec();
    for at in 16..64 {
        let (x, y) = (words[at - 15], words[at - 2]);
        let early = x.rotate_right(7) ^ x.rotate_right(18) ^ (x >> 3);
        let late = y.rotate_right(17) ^ y.rotate_right(19) ^ (y >> 10);
        words.push(words[at - 16] + early + words[at - 7] + late);
    }
    words
}

fn hash(block: [Word; 16]) -> [Word; 8] {
    let start = Vec::from_iter(constants(f64::sqrt).take(8));
    let mut state = array::from_fn(|at| start[at]);
    for (word, constant) in schedule(block).into_iter().zip(constants(f64::cbrt)) {
        let [a, b, c, d, e, f, g, h] = state;
        let choice = (e & f) ^ (!e & g);
        let majority = (a & b) ^ (a & c) ^ (b & c);
        let mixed_e = e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25);
        let mixed_a = a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22);
        let sum = h + constant + word + choice + mixed_e;
        state = [sum + mixed_a + majority, a, b, c, d + sum, e, f, g];
    }
    array::from_fn(|at| start[at] + state[at])
}

/// For a message of at most 55 bytes.
fn padded(message: &str) -> [u32; 16] {
    let mut bytes = [message.as_bytes(), &[0x80]].concat();
    bytes.resize(56, 0);
    bytes.extend((8 * message.len() as u64).to_be_bytes());
    array::from_fn(|at| u32::from_be_bytes(bytes.as_chunks().0[at]))
}

fn check(message: &str, digest: [u32; 8]) {
    assert_eq!(digest.map(u32::to_be_bytes).as_flattened(), &Sha256::digest(message)[..]);
}

fn main() -> Result<()> {
    let preset = std::env::args().nth(1).map(|name| name.parse()).transpose()?;
    let client = ClientKey::generate(preset.unwrap_or(params::BOOL_128_FAST))?;
    let server = Evaluator::new(&client.server_key(), &Backend::auto())?;
    let function = Function::build(hash)?.compile(&server)?;
    let plan = function.plan(1)?;
    println!("{} bootstraps in {} levels.", plan.mapped().bootstraps(), plan.mapped().depth());

    // The first call also compiles the kernels.
    for message in ["abc", "Nobody but the client reads this, or its digest."] {
        let block = client.encrypt(padded(message))?;
        let start = Instant::now();
        let digest = function.call(&block)?;
        println!("Hashed {message:?} in {:.3?}.", start.elapsed());
        check(message, client.decrypt(&digest)?);
    }
    Ok(())
}

#[test]
fn the_circuit_is_sha_256() -> Result<()> {
    let function = Function::build(hash)?;
    for message in ["", "abc", &"x".repeat(55)] {
        check(message, function.simulate(padded(message))?);
    }
    Ok(())
}
