//! Inversion in the field by 2N − 1 division steps (Bernstein and Yang), in a warp's registers.

use core::array::from_fn;

use oxtorus_device::{Memory, WARP, lane, opaque, shuffle, sync_warp};

use crate::Scheme;
use crate::workspace::Workspace;

/// A lane's run of consecutive coefficients, in 0..q. Smaller sets leave its end unused.
type Run = [u32; 40];

/// The map (x, y) → (f0·y − g0·x) / −2^32 mod q, which cancels the constant term of g.
///
/// Both factors are divided by q mod 2^32, so that the sum times q is the integer wanted plus a
/// multiple of 2^32, which one high product extracts (Plantard's reduction).
struct Elimination<const N: usize> {
    x_factor: u32,
    y_factor: u32,
}

impl<const N: usize> Elimination<N> {
    const Q: u32 = Scheme::of(N).q;
    /// The odd numbers mod 2^32 have exponent 2^30.
    const Q_INVERSE: u32 = Self::Q.wrapping_pow((1 << 30) - 1);

    #[inline(always)]
    fn new(f0: u32, g0: u32) -> Self {
        let x_factor = g0.wrapping_mul(Self::Q_INVERSE).wrapping_neg();
        // Hidden, or the optimiser pulls the common factor out and multiplies each sum by it.
        Self { x_factor: opaque(x_factor), y_factor: opaque(f0.wrapping_mul(Self::Q_INVERSE)) }
    }

    #[inline(always)]
    fn apply(&self, x: u32, y: u32) -> u32 {
        // Adding Q here adds Q² to the integer, which keeps that positive.
        let sum = x.wrapping_mul(self.x_factor).wrapping_add(Self::Q);
        let sum = y.wrapping_mul(self.y_factor).wrapping_add(sum);
        ((u64::from(sum) * u64::from(Self::Q)) >> 32) as u32
    }
}

/// Replaces the wide operand, which must not be zero, by its inverse.
#[inline(always)]
pub fn invert<const N: usize>(space: Workspace<N>) {
    let (n, q, run) = (N as u32, Scheme::of(N).q, (N + 1).div_ceil(WARP as usize));
    let coefficients = space.wide.cast::<u16>();
    let degree = |i: usize| lane() * run as u32 + i as u32;
    let load = |coefficient: &dyn Fn(u32) -> u32| -> Run {
        from_fn(|i| if i < run { coefficient(degree(i)) } else { 0 })
    };

    // f and g start as the modulus and the operand, reversed; v and r are their cofactors.
    let mut f = load(&|d| if d == n - 1 || d == n { q - 1 } else { u32::from(d == 0) });
    let mut g = load(&|d| if d < n { coefficients.read(n - 1 - d).into() } else { 0 });
    let (mut v, mut r) = (load(&|_| 0), load(&|d| u32::from(d == 0)));
    let mut delta = 1i32;

    for _ in 0..opaque(2 * n - 1) {
        let (f0, g0) = (shuffle(f[0], 0), shuffle(g[0], 0));
        // All ones if delta > 0 and g0 != 0. Hidden from the optimiser, which might branch on it.
        let swap = opaque(((-delta & -(g0 as i32)) >> 31) as u32);
        delta = (delta ^ swap as i32) - swap as i32 + 1;

        // A swap would only negate the new g and r together, so they ignore it.
        let elimination = Elimination::<N>::new(f0, g0);
        let step = |x: u32, y: u32| (x & !swap | y & swap, elimination.apply(x, y));

        // The new g is divided by x, and the new v multiplied by x. In this order each coefficient
        // lands in a register that has just come free.
        let (down, up);
        (f[0], down) = step(f[0], g[0]);
        (up, r[run - 1]) = step(v[run - 1], r[run - 1]);
        // The cancelled term of g wraps round as a zero.
        let (down, up) = (shuffle(down, lane() + 1), shuffle(up, lane() + WARP - 1));
        for i in 1..run {
            (f[i], g[i - 1]) = step(f[i], g[i]);
        }
        for i in (0..run - 1).rev() {
            (v[i + 1], r[i]) = step(v[i], r[i]);
        }
        (g[run - 1], v[0]) = (down, if lane() == 0 { 0 } else { up });
    }

    let scale = invert_scalar(shuffle(f[0], 0), q);
    sync_warp();
    for (i, coefficient) in v[..run].iter().enumerate() {
        if (1..=n).contains(&degree(i)) {
            coefficients.write(n - degree(i), (scale * coefficient % q) as u16);
        }
    }
    sync_warp();
}

/// 1/x mod q by Fermat's little theorem, whose exponent is public.
#[inline(always)]
fn invert_scalar(x: u32, q: u32) -> u32 {
    let mut power = 1;
    for bit in (0..13).rev() {
        power = power * power % q;
        if (q - 2) >> bit & 1 == 1 {
            power = power * x % q;
        }
    }
    power
}
