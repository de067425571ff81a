//! Bit packing, the E8 code of messages and the mixed-radix code of public keys.

use oxtorus_ctru_kernels::{RADIX_LIMIT, Scheme, codeword};
use zeroize::Zeroizing;

use super::SecretBytes;
use super::ring::{Polynomial, polynomial};

/// `values`, each below 2^`bits`, as a little-endian bit string.
pub fn pack(values: &[i16], bits: usize) -> SecretBytes {
    let mut bytes = Zeroizing::new(vec![0; (values.len() * bits).div_ceil(8)]);
    for (i, &value) in values.iter().enumerate() {
        let shifted = (value as u32) << (i * bits % 8);
        for (byte, part) in bytes[i * bits / 8..].iter_mut().zip(shifted.to_le_bytes()) {
            *byte |= part;
        }
    }
    bytes
}

/// The first `count` fields of a little-endian bit string.
pub fn unpack(bytes: &[u8], bits: usize, count: usize) -> Polynomial {
    let byte = |at: usize| i32::from(bytes.get(at).copied().unwrap_or(0));
    polynomial(count, |i| {
        let at = i * bits / 8;
        let window = byte(at) | byte(at + 1) << 8 | byte(at + 2) << 16;
        window >> (i * bits % 8) & ((1 << bits) - 1)
    })
}

/// The bit of the encoded message that coefficient `i` carries; zero beyond the message.
pub fn codeword_bit(message: &[u8], i: usize) -> u32 {
    let byte = message.get(i / 16).copied().unwrap_or(0);
    codeword(u32::from(byte) >> (i / 8 % 2 * 4)) >> (i % 8) & 1
}

/// For each block of eight coefficients in 0..q2, the nibble of the nearest codeword; the lowest
/// one on a tie.
pub fn decode_message(scheme: &Scheme, noisy: &[i16]) -> SecretBytes {
    let half = scheme.q2() as i32 / 2;
    let centred = |x: i32| ((x + half) & (2 * half - 1)) - half;
    let nibbles = polynomial(2 * scheme.message_bytes(), |block| {
        let ranked = (0..16).map(|nibble| {
            let squared_distance = (0..8).map(|j| {
                let bit = (codeword(nibble) >> j & 1) as i32;
                centred(i32::from(noisy[8 * block + j]) - bit * half).pow(2)
            });
            squared_distance.sum::<i32>() << 4 | nibble as i32
        });
        let minimum = |a: i32, b: i32| a + ((b - a) & std::hint::black_box((b - a) >> 31));
        ranked.fold(i32::MAX, minimum) & 15
    });
    pack(&nibbles, 4)
}

/// NTRU Prime's Encode of coefficients in 0..q.
pub fn encode_public_key(scheme: &Scheme, h: &[i16]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(scheme.public_key_bytes);
    let mut emit = |mut digit: u32, radix: u32, limit: u32| {
        let (length, radix) = shrink(radix, limit);
        for _ in 0..length {
            bytes.push(digit as u8);
            digit >>= 8;
        }
        (digit, radix)
    };
    let mut digits: Vec<(u32, u32)> = h.iter().map(|&x| (x as u32, scheme.q)).collect();
    while digits.len() > 1 {
        let merged = digits.chunks(2).map(|pair| match *pair {
            [(low, radix), (high, above)] => emit(low + radix * high, radix * above, RADIX_LIMIT),
            _ => pair[0],
        });
        digits = merged.collect();
    }
    emit(digits[0].0, digits[0].1, 2);
    bytes
}

/// The coefficients of a public key of the right length, and whether it is canonical.
pub fn decode_public_key(scheme: &Scheme, bytes: &[u8]) -> (Polynomial, bool) {
    let mut canonical = true;
    let digits = decode_digits(bytes, &vec![scheme.q; scheme.n], &mut canonical);
    (polynomial(scheme.n, |i| digits[i] as i32), canonical)
}

fn decode_digits(bytes: &[u8], radices: &[u32], canonical: &mut bool) -> Vec<u32> {
    let append = |high: u32, low: &[u8]| low.iter().rfold(high, |x, &b| x << 8 | u32::from(b));
    let mut in_range = |digit: u32, radix: u32| {
        *canonical &= digit < radix;
        digit.min(radix - 1)
    };
    if let [radix] = *radices {
        return vec![in_range(append(0, bytes), radix)];
    }
    // A last digit without a partner is already below the limit, so it passes up unchanged.
    let (lengths, merged_radices): (Vec<usize>, Vec<u32>) =
        radices.chunks(2).map(|pair| shrink(pair.iter().product(), RADIX_LIMIT)).unzip();
    let (mut own, rest) = bytes.split_at(lengths.iter().sum());
    let mut rest_canonical = true;
    let merged = decode_digits(rest, &merged_radices, &mut rest_canonical);

    let mut digits = Vec::with_capacity(radices.len());
    for ((pair, length), high) in radices.chunks(2).zip(lengths).zip(merged) {
        let digit = append(high, &own[..length]);
        own = &own[length..];
        match *pair {
            [radix, above] => digits.extend([digit % radix, in_range(digit / radix, above)]),
            _ => digits.push(digit),
        }
    }
    *canonical &= rest_canonical;
    digits
}

/// How many low bytes a digit sheds to bring its radix below `limit`, and the radix that is left.
fn shrink(mut radix: u32, limit: u32) -> (usize, u32) {
    let mut length = 0;
    while radix >= limit {
        radix = radix.div_ceil(256);
        length += 1;
    }
    (length, radix)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// In the largest key every digit is one short of its radix, at every level of the code.
        #[test]
        fn a_public_key_is_canonical_exactly_if_it_encodes_back(
            n in prop::sample::select(&[653, 761, 1277][..]),
            lowered in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..3),
            raised in prop::collection::vec(any::<prop::sample::Index>(), 0..2),
        ) {
            let scheme = Scheme::of(n);
            let mut bytes = encode_public_key(&scheme, &vec![scheme.q as i16 - 1; n]);
            prop_assert_eq!(bytes.len(), scheme.public_key_bytes);
            lowered.iter().for_each(|(at, mask)| *at.get_mut(&mut bytes) &= mask);
            raised.iter().for_each(|at| *at.get_mut(&mut bytes) = 0xFF);
            let (h, canonical) = decode_public_key(&scheme, &bytes);
            prop_assert_eq!(canonical, encode_public_key(&scheme, &h) == bytes);
        }
    }
}
