//! The NTT's scalar: an integer modulo two 31-bit primes.
//!
//! Every operation returns residues in [0, p). A product is divided by R = 2³² (Montgomery), so
//! one factor, always a root or a key, is stored times R.

use bytemuck::{Pod, Zeroable};

use super::{CIRCLE_ORDER, Complex, Multiplies, Scalar, circle};

/// An integer of magnitude at most [`Residues::LARGEST`], as its residues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Residues([u32; 2]);

/// A prime that is 1 modulo 4096, and so has the roots of unity of every ring here.
#[derive(Clone, Copy)]
struct Prime {
    p: u32,
    /// p⁻¹ modulo R.
    inverse: u32,
    non_square: u32,
}

const PRIMES: [Prime; 2] = [Prime::new(2_147_389_441, 11), Prime::new(2_147_377_153, 5)];

/// The bits of a limb of a 64-bit key word.
const LIMB_BITS: u32 = 22;

impl Prime {
    const fn new(p: u32, non_square: u32) -> Self {
        Self { p, inverse: p.wrapping_pow((1 << 31) - 1), non_square }
    }

    /// Reduces a value in [−p, p), given as a wrapped word.
    #[inline]
    fn lift(self, value: u32) -> u32 {
        value.min(value.wrapping_add(self.p))
    }

    /// `value / R`, for a value below p·R.
    #[inline]
    fn reduce(self, value: u64) -> u32 {
        let multiple = u64::from((value as u32).wrapping_mul(self.inverse)) * u64::from(self.p);
        self.lift(((value >> 32) as u32).wrapping_sub((multiple >> 32) as u32))
    }

    /// The plain product, for constants.
    const fn multiply(self, a: u32, b: u32) -> u32 {
        (a as u64 * b as u64 % self.p as u64) as u32
    }

    const fn power(self, base: u32, exponent: u32) -> u32 {
        let (mut result, mut bit) = (1, 32);
        while bit > 0 {
            bit -= 1;
            result = self.multiply(result, result);
            if exponent >> bit & 1 == 1 {
                result = self.multiply(result, base);
            }
        }
        result
    }

    const fn times_r(self, value: u32) -> u32 {
        (((value as u64) << 32) % self.p as u64) as u32
    }

    /// The inverse of a power of two that divides p − 1.
    const fn reciprocal(self, power_of_two: u32) -> u32 {
        self.p - (self.p - 1) / power_of_two
    }

    /// cos = (ψ + ψ⁻¹)/2 and sin = (ψ⁻¹ − ψ)·√−1/2, both times R.
    const fn cos_and_sin(self, exponent: u32, order: u32) -> (u32, u32) {
        let primitive = self.power(self.non_square, (self.p - 1) / order);
        let forward = self.power(primitive, exponent % order);
        let backward = self.power(primitive, order - exponent % order);
        let half = self.times_r(self.reciprocal(2));
        let half_i = self.multiply(half, self.power(primitive, order / 4));
        (
            self.multiply(forward + backward, half),
            self.multiply(backward + self.p - forward, half_i),
        )
    }
}

const fn root(exponent: u32, order: u32) -> Complex<Residues> {
    let (a, b) = (PRIMES[0].cos_and_sin(exponent, order), PRIMES[1].cos_and_sin(exponent, order));
    Complex::new(Residues([a.0, b.0]), Residues([a.1, b.1]))
}

impl Residues {
    /// The largest magnitude that a coefficient of a product may have.
    pub const LARGEST: u64 = PRIMES[0].p as u64 * PRIMES[1].p as u64 / 2;

    /// The largest magnitude of a limb of a key word that is `bits` wide.
    pub const fn largest_limb(bits: u32) -> u64 {
        if bits == 32 { 1 << 31 } else { 1 << LIMB_BITS }
    }

    #[inline]
    fn each(residue: impl Fn(Prime, usize) -> u32) -> Self {
        Self([residue(PRIMES[0], 0), residue(PRIMES[1], 1)])
    }

    /// `value·R / points`.
    #[inline]
    fn scaled(value: i32, points: u32) -> Self {
        Self::each(|prime, _| {
            let scale = prime.times_r(prime.times_r(prime.reciprocal(points)));
            let magnitude = prime.reduce(u64::from(value.unsigned_abs()) * u64::from(scale));
            if value < 0 { prime.lift(magnitude.wrapping_neg()) } else { magnitude }
        })
    }

    /// The integer itself, by the Chinese remainder theorem, as a wrapped word.
    #[inline]
    fn integer(self) -> u64 {
        const LARGER: Prime = PRIMES[0];
        const SMALLER: u32 = PRIMES[1].p;
        const INVERSE: u32 = LARGER.times_r(LARGER.power(SMALLER, LARGER.p - 2));
        let difference = LARGER.lift(self.0[0].wrapping_sub(self.0[1]));
        let multiples = LARGER.reduce(u64::from(difference) * u64::from(INVERSE));
        let value = u64::from(self.0[1]) + u64::from(multiples) * u64::from(SMALLER);
        if value > Self::LARGEST { value.wrapping_sub(2 * Self::LARGEST + 1) } else { value }
    }
}

impl Scalar for Residues {
    const EXACT: bool = true;

    #[inline]
    fn on_circle(exponent: u32) -> Complex<Self> {
        (const { &circle!(root) })[exponent as usize]
    }

    #[inline]
    fn root(exponent: u32, order: u32) -> Complex<Self> {
        root(exponent, order)
    }

    #[inline]
    fn from_digit(digit: i32) -> Self {
        Self::each(|prime, _| prime.lift(digit as u32))
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        Self::each(|prime, i| {
            let sum = self.0[i] + other.0[i];
            sum.min(sum.wrapping_sub(prime.p))
        })
    }

    #[inline]
    fn minus(self, other: Self) -> Self {
        Self::each(|prime, i| prime.lift(self.0[i].wrapping_sub(other.0[i])))
    }

    #[inline]
    fn negated(self) -> Self {
        Self::zeroed().minus(self)
    }

    #[inline]
    fn dot(a: [Self; 2], b: [Self; 2]) -> Self {
        Self::each(|prime, i| {
            let product = |term: usize| u64::from(a[term].0[i]) * u64::from(b[term].0[i]);
            prime.reduce(product(0) + product(1))
        })
    }
}

impl Multiplies<u32> for Residues {
    const LIMBS: u32 = 1;

    #[inline]
    fn from_key(word: u32, _: u32, points: u32) -> Self {
        Self::scaled(word as i32, points)
    }

    #[inline]
    fn to_word(self, _: u32) -> u32 {
        self.integer() as u32
    }
}

impl Multiplies<u64> for Residues {
    const LIMBS: u32 = u64::BITS.div_ceil(LIMB_BITS);

    #[inline]
    fn from_key(word: u64, limb: u32, points: u32) -> Self {
        Self::scaled((word >> (limb * LIMB_BITS)) as i32 & ((1 << LIMB_BITS) - 1), points)
    }

    #[inline]
    fn to_word(self, limb: u32) -> u64 {
        self.integer() << (limb * LIMB_BITS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scalar::Fused;

    #[test]
    fn the_moduli_are_primes_with_the_roots_we_need() {
        for prime in PRIMES {
            assert!((2..1 << 16).all(|divisor| prime.p % divisor != 0));
            assert_eq!((prime.p % 4096, prime.p.wrapping_mul(prime.inverse)), (1, 1));
            assert_eq!(prime.power(prime.non_square, prime.p / 2), prime.p - 1);
        }
    }

    #[test]
    fn roots_turn_as_complex_ones_do() {
        assert_eq!(root(1024, 4096), root(0, 4096).times_i());
        assert_eq!(root(1, 128), root(32, 4096));
        assert_eq!(root(4000, 4096).times(root(101, 4096)), root(5, 4096));
    }

    #[test]
    fn the_whole_range_is_recovered() {
        let largest = Residues::LARGEST as i64;
        for value in [0, 1, -1, 1 << 53, largest, -largest] {
            let residues = Residues::each(|prime, _| value.rem_euclid(prime.p.into()) as u32);
            assert_eq!(residues.integer() as i64, value);
        }
    }
}
