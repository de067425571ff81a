//! AES-128 encryption as a function of bits.
//!
//! One bootstrap does an XOR of many bits, so linear maps are cheap, and the S-box is built to need few
//! products: it inverts in GF(256) by way of the subfield GF(16). All constants are computed here from
//! the field's polynomial.

use std::array;
use std::sync::LazyLock;

use oxtorus::{Bit, Uint};

pub type Byte = Uint<8>;
pub type Block = [Byte; 16];

pub fn expand_key(key: Block) -> [Block; 11] {
    let mut round_keys = [key; 11];
    for round in 1..11 {
        let previous = round_keys[round - 1];
        let mut word = [13, 14, 15, 12].map(|index| substitute(previous[index]));
        word[0] ^= power(2, round - 1);
        round_keys[round] = array::from_fn(|index| {
            word[index % 4] ^= previous[index];
            word[index % 4]
        });
    }
    round_keys
}

pub fn encrypt(round_keys: &[Block; 11], block: Block) -> Block {
    (1..11).fold(xor(block, round_keys[0]), |state, round| {
        let shifted = array::from_fn(|index| substitute(state[index * 5 % 16]));
        xor(if round < 10 { mix_columns(shifted) } else { shifted }, round_keys[round])
    })
}

pub fn xor(a: Block, b: Block) -> Block {
    array::from_fn(|index| a[index] ^ b[index])
}

fn mix_columns(state: Block) -> Block {
    array::from_fn(|index| {
        let [a, b, c, d] = array::from_fn(|down| state[index / 4 * 4 + (index + down) % 4]);
        apply(&terms_of(a ^ b), |x| multiply(x, 2)) ^ b ^ (c ^ d)
    })
}

/// Writing x = l + h·Y with l and h in GF(16), the conjugate x̄ = l + h·Ȳ and the norm
/// x·x̄ = l² + l·h·(Y + Ȳ) + h²·Y·Ȳ give 1/x = x̄ / norm.
fn substitute(x: Byte) -> Byte {
    let bits = terms_of(x);
    let low = factors(&bits, |x| coordinates(x) & 15);
    let high = factors(&bits, |x| coordinates(x) >> 4);
    let conjugate = power(Y, 16);

    let mut norm = product(low, high, Y ^ conjugate);
    // On a basis element, which is a bit of l or of h, the cross term vanishes.
    let basis_bits = apply(&bits, coordinates).bits();
    norm.extend(basis_bits.into_iter().zip(basis().map(|element| power(element, 17))));
    let inverse = factors(&invert(apply(&norm, coordinates).resize()), coordinates);

    let terms = [product(low, inverse, 1), product(high, inverse, conjugate)].concat();
    apply(&terms, |x| (0..5).fold(0, |sum, turn| sum ^ x.rotate_left(turn))) ^ 0x63
}

/// A field element as a sum of public elements, each switched on by a bit.
type Terms = Vec<(Bit, u8)>;

fn terms_of(byte: Byte) -> Terms {
    byte.bits().into_iter().zip((0..8).map(|index| 1 << index)).collect()
}

/// Applies a function that is linear over GF(2).
fn apply(terms: &Terms, linear: impl Fn(u8) -> u8) -> Byte {
    let images: Terms = terms.iter().map(|&(bit, element)| (bit, linear(element))).collect();
    Byte::from_bits(array::from_fn(|index| {
        Bit::parity(images.iter().filter(|(_, image)| image >> index & 1 == 1).map(|&(bit, _)| bit))
    }))
}

/// The nine sums of an element's four coordinates that two rounds of Karatsuba multiply.
fn factors(terms: &Terms, nibble: impl Fn(u8) -> u8) -> [Bit; 9] {
    [0x1, 0x2, 0x3, 0x4, 0x8, 0xc, 0x5, 0xa, 0xf]
        .map(|mask| apply(terms, |x| (nibble(x) & mask).count_ones() as u8).bits()[0])
}

/// `a · b · scale` for `a` and `b` in GF(16), in nine ANDs.
fn product(a: [Bit; 9], b: [Bit; 9], scale: u8) -> Terms {
    // (a0 + a1·t)(b0 + b1·t) = a0·b0·(1 + t) + a1·b1·(t + t²) + (a0 + a1)(b0 + b1)·t
    let weights = |t: u8| [1 ^ t, t ^ multiply(t, t), t];
    let weight = |index: usize| multiply(weights(U)[index % 3], weights(V)[index / 3]);
    (0..9).map(|index| (a[index] & b[index], multiply(weight(index), scale))).collect()
}

/// The inverse in GF(16), as a polynomial in the four coordinates.
fn invert(nibble: Uint<4>) -> Terms {
    let subsets = |set: u8| (0..16).filter(move |subset| subset & set == *subset);
    let monomial =
        |set: u8| Bit::all((0..4).filter(|i| set >> i & 1 == 1).map(|i| nibble.bits()[i]));
    let coefficient = |set| subsets(set).fold(0, |sum, subset| sum ^ power(element(subset), 14));
    (1..16).map(|set| (monomial(set), coefficient(set))).collect()
}

/// Lies in GF(4).
const U: u8 = power(3, 85);
/// Lies in GF(16) but not in GF(4).
const V: u8 = power(3, 17);
/// Lies outside GF(16).
const Y: u8 = 3;

/// A basis of GF(256) whose first half spans GF(16).
fn basis() -> [u8; 8] {
    let low = [1, U, V, multiply(U, V)];
    array::from_fn(|index| multiply(low[index % 4], power(Y, index / 4)))
}

fn element(coordinates: u8) -> u8 {
    (0..8)
        .zip(basis())
        .fold(0, |sum, (index, element)| sum ^ (element * (coordinates >> index & 1)))
}

fn coordinates(x: u8) -> u8 {
    static TABLE: LazyLock<[u8; 256]> = LazyLock::new(|| {
        let mut table = [0; 256];
        (0..=255).for_each(|coordinates| table[usize::from(element(coordinates))] = coordinates);
        table
    });
    TABLE[usize::from(x)]
}

/// The product modulo x⁸ + x⁴ + x³ + x + 1.
const fn multiply(a: u8, b: u8) -> u8 {
    if b == 0 { 0 } else { (a * (b & 1)) ^ multiply((a << 1) ^ ((a >> 7) * 0x1b), b >> 1) }
}

const fn power(base: u8, exponent: usize) -> u8 {
    match exponent {
        0 => 1,
        _ if exponent % 2 == 1 => multiply(base, power(base, exponent - 1)),
        _ => power(multiply(base, base), exponent / 2),
    }
}
