//! The FFT's scalars: f64, and f32 for cards where that is slow. [`crate::rounds::limbs`] says why
//! f32 is exact too.

use oxtorus_device::{fma, fma_single};

use super::{CIRCLE_ORDER, Complex, Multiplies, Scalar, circle};

/// Adding this to a number below 2⁵¹ rounds it to an integer, which lands in the low bits.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

/// Correct to about one unit in the last place, and the same on every host.
const fn root(exponent: u32, order: u32) -> Complex<f64> {
    let quarter = order / 4;
    // The nearest axis, so that the series has at most an eighth of a turn to cover.
    let axis = (exponent + quarter / 2) / quarter;
    let angle = core::f64::consts::TAU * (exponent as f64 - (axis * quarter) as f64) / order as f64;
    let (mut cos, mut sin, mut term) = (1.0, 0.0, 22);
    while term > 0 {
        let step = angle / term as f64;
        (cos, sin) = (1.0 - sin * step, cos * step);
        term -= 1;
    }
    match axis % 4 {
        0 => Complex::new(cos, sin),
        1 => Complex::new(-sin, cos),
        2 => Complex::new(-cos, -sin),
        _ => Complex::new(sin, -cos),
    }
}

const fn single_root(exponent: u32, order: u32) -> Complex<f32> {
    let root = root(exponent, order);
    Complex::new(root.re as f32, root.im as f32)
}

macro_rules! float_scalar {
    ($float:ty, $root:ident, $fma:ident) => {
        impl Scalar for $float {
            const EXACT: bool = false;

            #[inline]
            fn on_circle(exponent: u32) -> Complex<Self> {
                (const { &circle!($root) })[exponent as usize]
            }

            #[inline]
            fn root(exponent: u32, order: u32) -> Complex<Self> {
                $root(exponent, order)
            }

            #[inline]
            fn from_digit(digit: i32) -> Self {
                digit as Self
            }

            #[inline]
            fn plus(self, other: Self) -> Self {
                self + other
            }

            #[inline]
            fn minus(self, other: Self) -> Self {
                self - other
            }

            #[inline]
            fn negated(self) -> Self {
                -self
            }

            #[inline]
            fn dot(a: [Self; 2], b: [Self; 2]) -> Self {
                $fma(a[1], b[1], a[0] * b[0])
            }

            #[inline]
            fn plus_dot(self, a: [Self; 2], b: [Self; 2]) -> Self {
                $fma(a[1], b[1], $fma(a[0], b[0], self))
            }

            /// Three operations instead of four: the difference is the sum mirrored in `self`.
            #[inline]
            fn spread(self, a: [Self; 2], b: [Self; 2]) -> [Self; 2] {
                let sum = self.plus_dot(a, b);
                [sum, $fma(2.0, self, -sum)]
            }
        }
    };
}

float_scalar!(f64, root, fma);
float_scalar!(f32, single_root, fma_single);

/// The rounding error stays far below one half for the gadgets that the host admits, so the
/// rounded product is the exact one.
impl Multiplies<u32> for f64 {
    const LIMBS: u32 = 1;

    #[inline]
    fn from_key(word: u32, _: u32, points: u32) -> Self {
        f64::from(word as i32) / f64::from(points)
    }

    #[inline]
    fn to_word(self, _: u32) -> u32 {
        (self + ROUNDER).to_bits() as u32
    }
}

/// The product is counted in whole turns of the torus, and only its fraction matters.
impl Multiplies<u64> for f64 {
    const LIMBS: u32 = 1;

    #[inline]
    fn from_key(word: u64, _: u32, points: u32) -> Self {
        word as i64 as f64 / ((1u128 << 64) as f64 * f64::from(points))
    }

    /// Keeps 51 bits of the fraction, which is finer than the transform's own error.
    #[inline]
    fn to_word(self, _: u32) -> u64 {
        let fraction = self - ((self + ROUNDER) - ROUNDER);
        (fraction + 3.0).to_bits() << 13
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_agree_with_the_standard_library() {
        for exponent in 0..4096 {
            let angle = core::f64::consts::TAU * (f64::from(exponent) / 4096.0 - 0.5);
            let found = root(exponent, 4096);
            let error = (found.re + angle.cos()).abs().max((found.im + angle.sin()).abs());
            assert!(error < 5e-16, "{exponent}: {error:e}");
        }
    }

    #[test]
    fn a_wide_product_keeps_its_fraction() {
        for (turns, word) in [(0.25, 1 << 62), (-7.125, 7 << 61), (1e9 + 0.5, 1 << 63), (3.0, 0)] {
            assert_eq!(Multiplies::<u64>::to_word(turns, 0), word);
        }
    }
}
