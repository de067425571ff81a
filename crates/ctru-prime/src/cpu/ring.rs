//! Arithmetic modulo x^n - x - 1, in constant time and in loops that the compiler vectorises.

use zeroize::Zeroizing;

/// Coefficients from the constant term up.
pub type Polynomial = Zeroizing<Vec<i16>>;

/// The polynomial with these `n` coefficients, each of which must fit 16 bits.
pub fn polynomial(n: usize, coefficient: impl FnMut(usize) -> i32) -> Polynomial {
    Zeroizing::new((0..n).map(coefficient).map(|x| x as i16).collect())
}

/// An odd modulus below 2^13, with the constants that replace division by it.
#[derive(Clone, Copy)]
pub struct Modulus {
    q: u32,
    reciprocal: u64,
    inverse_mod_2_16: i16,
}

impl Modulus {
    const RECIPROCAL_BITS: u32 = 43;

    pub fn new(q: u32) -> Self {
        // Each Newton step doubles the number of right bits, of which q itself has three.
        let newton = |x: u32, _| x.wrapping_mul(2u32.wrapping_sub(q.wrapping_mul(x)));
        Self {
            q,
            reciprocal: (1u64 << Self::RECIPROCAL_BITS).div_ceil(q.into()),
            inverse_mod_2_16: (0..3).fold(q, newton) as i16,
        }
    }

    /// floor(x / q), for x below 2^30.
    pub fn quotient(self, x: u32) -> u32 {
        ((u64::from(x) * self.reciprocal) >> Self::RECIPROCAL_BITS) as u32
    }

    /// x mod q in 0..q, for |x| up to 2^16 q.
    pub fn reduce(self, x: i32) -> i32 {
        let positive = (x + (self.q << 16) as i32) as u32;
        (positive - self.quotient(positive) * self.q) as i32
    }

    /// Multiplication by `factor` / 2^16 (Montgomery). With both operands below q in magnitude,
    /// the product is below 0.63 q; it stays below 0.7 q when the other operand is below 1.4 q.
    fn scaling(self, factor: i32) -> impl Fn(i16) -> i16 {
        let high = |a: i16, b: i16| ((i32::from(a) * i32::from(b)) >> 16) as i16;
        let twisted = (factor as i16).wrapping_mul(self.inverse_mod_2_16);
        move |x| high(x, factor as i16).wrapping_sub(high(x.wrapping_mul(twisted), self.q as i16))
    }

    /// 1 / x by Fermat's little theorem, whose exponent is public.
    fn invert(self, x: i32) -> i32 {
        (0..13).rev().fold(1, |power, bit| {
            let square = self.reduce(power * power);
            if (self.q - 2) >> bit & 1 == 1 { self.reduce(square * x) } else { square }
        })
    }
}

/// `wide` times `small`, with `reduce` applied to each exact coefficient. Those are below
/// 2n q max|small|, which every caller's reduction accepts.
pub fn multiply(wide: &[i16], small: &[i16], reduce: impl Fn(i32) -> i32) -> Polynomial {
    let n = wide.len();
    let reversed = polynomial(n, |i| small[n - 1 - i].into());
    let dot = |a: &[i16], b: &[i16]| {
        a.iter().zip(b).fold(0i32, |sum, (&a, &b)| sum.wrapping_add(i32::from(a) * i32::from(b)))
    };
    // Coefficient n + i of the plain product folds onto coefficients i and i + 1.
    let mut carried = 0;
    polynomial(n, |i| {
        let low = dot(&wide[..=i], &reversed[n - 1 - i..]);
        let high = dot(&wide[i + 1..], &reversed);
        reduce(low + high + std::mem::replace(&mut carried, high))
    })
}

/// The inverse of a non-zero `a`, by 2n - 1 division steps (Bernstein and Yang).
pub fn invert(a: &[i16], q: Modulus) -> Polynomial {
    let n = a.len();
    // f and g start as the modulus and a, reversed; v and r are their cofactors of a.
    let mut f = polynomial(n + 1, |i| i32::from(i == 0) - i32::from(i >= n - 1));
    let mut g = polynomial(n + 1, |i| if i < n { a[n - 1 - i].into() } else { 0 });
    let mut v = polynomial(n + 1, |_| 0);
    let mut r = polynomial(n + 1, |i| i32::from(i == 0));
    let mut delta = 1;

    for _ in 0..2 * n - 1 {
        v.copy_within(..n, 1);
        v[0] = 0;
        let (f0, g0) = (q.reduce(f[0].into()), q.reduce(g[0].into()));
        // All ones if delta > 0 and g0 != 0. Hidden from the optimiser, which might branch on it.
        let swap = std::hint::black_box((-delta & -g0) >> 31);
        delta = (delta ^ swap) - swap + 1;

        let (times_f0, times_g0) = (q.scaling(f0), q.scaling(g0));
        for (kept, eliminated) in [(&mut f, &mut g), (&mut v, &mut r)] {
            for (x, y) in kept.iter_mut().zip(eliminated.iter_mut()) {
                // A swap would only negate the new g and r together, so they ignore it.
                let combined = times_f0(*y).wrapping_sub(times_g0(*x));
                *x ^= (*x ^ *y) & swap as i16;
                *y = combined;
            }
        }
        g.copy_within(1.., 0);
        g[n] = 0;
    }
    let scale = q.invert(q.reduce(f[0].into()));
    polynomial(n, |i| q.reduce(scale * i32::from(v[n - 1 - i])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reduction_is_exact_to_the_ends_of_its_range() {
        for q in [4591, 4621, 7879] {
            let limit = q << 16;
            for x in (-limit..-limit + 2 * q).chain(-q..q).chain(limit - 2 * q..=limit) {
                assert_eq!(Modulus::new(q as u32).reduce(x), x.rem_euclid(q));
            }
        }
    }

    #[test]
    fn sparse_and_extreme_polynomials_invert() {
        let (n, q) = (653, Modulus::new(4621));
        let one = polynomial(n, |i| i32::from(i == 0));
        for a in [one.clone(), polynomial(n, |i| i32::from(i == n - 1)), polynomial(n, |_| -6)] {
            assert_eq!(multiply(&invert(&a, q), &a, |x| q.reduce(x)), one);
        }
    }
}
