//! The numbers that transforms compute with.
//!
//! The FFT and the NTT are one algorithm, on complex numbers over two kinds of [`Scalar`]: floats,
//! or [`Residues`] modulo two primes, where cosines and sines of the needed angles exist exactly.

mod float;
mod residues;

use bytemuck::Pod;
pub(crate) use float::ROUNDER;
pub use num_complex::Complex;
pub use residues::Residues;

use crate::torus::Word;

/// A complex number of either kind, as the host and the arguments of a kernel see it.
pub type Point = [u64; 2];

/// The order of the roots of [`Scalar::on_circle`].
pub const CIRCLE_ORDER: u32 = 128;

/// The real or imaginary part of a point.
pub trait Scalar: Pod {
    /// Whether products are exact at any width.
    const EXACT: bool;

    /// exp(2πi·`exponent`/`order`), for an order from 8 to 4096 that is a power of two.
    fn root(exponent: u32, order: u32) -> Complex<Self>;
    /// The root of order [`CIRCLE_ORDER`] from a table, which unrolled code folds to a constant.
    fn on_circle(exponent: u32) -> Complex<Self>;
    /// A small integer.
    fn from_digit(digit: i32) -> Self;
    /// The sum.
    fn plus(self, other: Self) -> Self;
    /// The difference.
    fn minus(self, other: Self) -> Self;
    /// The negation.
    fn negated(self) -> Self;
    /// The dot product of `a` and `b`.
    fn dot(a: [Self; 2], b: [Self; 2]) -> Self;

    /// `self` plus the dot product.
    #[inline]
    fn plus_dot(self, a: [Self; 2], b: [Self; 2]) -> Self {
        self.plus(Self::dot(a, b))
    }

    /// `self` plus and minus the dot product.
    #[inline]
    fn spread(self, a: [Self; 2], b: [Self; 2]) -> [Self; 2] {
        let dot = Self::dot(a, b);
        [self.plus(dot), self.minus(dot)]
    }
}

/// A scalar that multiplies digits with key words of type `W`.
pub trait Multiplies<W: Word>: Scalar {
    /// The pieces that a key word is cut into, each with a product of its own.
    const LIMBS: u32;

    /// A limb of a key word, scaled to cancel the factor `points` of the inverse transform.
    fn from_key(word: W, limb: u32, points: u32) -> Self;
    /// What this coefficient of a limb's product adds to the torus word.
    fn to_word(self, limb: u32) -> W;
}

/// Complex arithmetic in the fewest operations of a [`Scalar`].
pub trait Fused: Copy {
    /// The sum.
    fn plus(self, other: Self) -> Self;
    /// The difference.
    fn minus(self, other: Self) -> Self;
    /// The product with i.
    fn times_i(self) -> Self;
    /// The product.
    fn times(self, factor: Self) -> Self;
    /// `self + a·b`.
    fn plus_product(self, a: Self, b: Self) -> Self;
    /// `self ± other·twiddle`.
    fn butterfly(self, other: Self, twiddle: Self) -> (Self, Self);
}

impl<S: Scalar> Fused for Complex<S> {
    #[inline]
    fn plus(self, other: Self) -> Self {
        Self::new(self.re.plus(other.re), self.im.plus(other.im))
    }

    #[inline]
    fn minus(self, other: Self) -> Self {
        Self::new(self.re.minus(other.re), self.im.minus(other.im))
    }

    #[inline]
    fn times_i(self) -> Self {
        Self::new(self.im.negated(), self.re)
    }

    #[inline]
    fn times(self, factor: Self) -> Self {
        let (parts, [re, im]) = ([self.re, self.im], matrix(factor));
        Self::new(S::dot(parts, re), S::dot(parts, im))
    }

    #[inline]
    fn plus_product(self, a: Self, b: Self) -> Self {
        let (parts, [re, im]) = ([a.re, a.im], matrix(b));
        Self::new(self.re.plus_dot(parts, re), self.im.plus_dot(parts, im))
    }

    #[inline]
    fn butterfly(self, other: Self, twiddle: Self) -> (Self, Self) {
        let (parts, [re, im]) = ([other.re, other.im], matrix(twiddle));
        let (re, im) = (self.re.spread(parts, re), self.im.spread(parts, im));
        (Self::new(re[0], im[0]), Self::new(re[1], im[1]))
    }
}

/// The rows of multiplication by `factor`.
#[inline]
fn matrix<S: Scalar>(factor: Complex<S>) -> [[S; 2]; 2] {
    [[factor.re, factor.im.negated()], [factor.im, factor.re]]
}

/// The table of [`Scalar::on_circle`], from a `const fn` with the signature of [`Scalar::root`].
macro_rules! circle {
    ($root:ident) => {{
        let mut circle = [$root(0, CIRCLE_ORDER); CIRCLE_ORDER as usize];
        let mut exponent = 1;
        while exponent < CIRCLE_ORDER {
            circle[exponent as usize] = $root(exponent, CIRCLE_ORDER);
            exponent += 1;
        }
        circle
    }};
}
use circle;
