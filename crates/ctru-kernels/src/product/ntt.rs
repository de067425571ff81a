//! The product by an incomplete NTT over the pseudo-Mersenne prime p = 2^25 − 2^12 + 1.
//!
//! A polynomial is cut into 512 blocks of three coefficients (five for n = 1277), and transformed
//! as one in y = x^block, modulo y^512 − 1. The nine layers are merged into three passes of eight
//! values in registers. The blocks are then multiplied modulo x^block − ζ by the schoolbook.
//!
//! The centred operands give coefficients below 0.31 p in magnitude, so their residues are exact.

use core::array::from_fn;

use oxtorus_device::{Global, Memory, Shared, wide_product};

use super::Product;
use crate::Job;
use crate::workspace::{Workspace, for_each};

const P: i64 = (1 << 25) - (1 << 12) + 1;
/// 1/p mod 2^32. With e = 1 − p, a multiple of 2^12, it is 1 + e + e².
const P_INVERSE: i32 = (1 + (1 - P) + (1 - P) * (1 - P)) as i32;
const BLOCKS: u32 = 512;
const LONGEST_BLOCK: usize = 5;

const fn power(mut base: i64, mut exponent: i64) -> i64 {
    let mut result = 1;
    while exponent > 0 {
        if exponent % 2 == 1 {
            result = result * base % P;
        }
        (base, exponent) = (base * base % P, exponent / 2);
    }
    result
}

/// `x`·2^32 mod p, centred.
const fn to_montgomery(x: i64) -> i32 {
    (((x << 32) + P / 2) % P - P / 2) as i32
}

/// Entry b holds the ζ that splits node b of any layer into y^m − ζ and y^m + ζ, and its inverse,
/// both in Montgomery form.
pub const TWIDDLES: [[i32; 2]; 256] = {
    // Three is not a square mod p, so this has order 512.
    let root = power(3, (P - 1) / BLOCKS as i64);
    assert!(power(root, 256) == P - 1);
    let (mut table, mut node) = ([[0; 2]; 256], 0);
    while node < 256 {
        let twiddle = power(root, (node as u8).reverse_bits() as i64);
        table[node] = [to_montgomery(twiddle), to_montgomery(power(twiddle, P - 2))];
        node += 1;
    }
    table
};

/// Put on the small operand, it cancels the block products' 1/2^32 and the inverse's factor 512.
const SCALE: i32 = to_montgomery(power(BLOCKS as i64, P - 2));

/// `x` / 2^32 mod p, at most p/2 + |x| / 2^32 in magnitude.
#[inline(always)]
fn reduce(x: i64) -> i32 {
    let multiple = wide_product((x as i32).wrapping_mul(P_INVERSE), P as i32);
    (x >> 32) as i32 - (multiple >> 32) as i32
}

#[inline(always)]
fn times(x: i32, twiddle: i32) -> i32 {
    reduce(wide_product(x, twiddle))
}

/// `x` mod p, at most 0.51 p in magnitude: p is so near 2^25 that a shift gives the quotient.
#[inline(always)]
fn fold(x: i32) -> i32 {
    x - ((x + (1 << 24)) >> 25) * P as i32
}

/// The product by the NTT. It runs on every card.
pub struct Ntt;

/// Where coefficients lie in a spectrum. A gap after every eighth block spreads the banks.
struct Spectrum<const N: usize>;

impl<const N: usize> Spectrum<N> {
    const BLOCK: u32 = (2 * N as u32).div_ceil(BLOCKS);
    const LEN: u32 = BLOCKS / 8 * 9 * Self::BLOCK;

    #[inline(always)]
    fn position(index: u32) -> u32 {
        index + index / (8 * Self::BLOCK) * Self::BLOCK
    }
}

/// Eight coefficients, `span` blocks apart, that go through three layers together.
struct Merged {
    /// The first coefficient and the step to the next, by index and by position in a spectrum.
    index: (u32, u32),
    position: (u32, u32),
    /// The node's twiddle, those of its two halves, and those of its four quarters.
    twiddles: [i32; 7],
}

impl Merged {
    /// Runs `act` on each group of a pass. `direction` is 0 for the transform and 1 for its inverse.
    #[inline(always)]
    fn pass<const N: usize>(
        table: Global<[i32; 2]>,
        span: u32,
        direction: u32,
        act: impl Fn(Self),
    ) {
        let step = span * Spectrum::<N>::BLOCK;
        let table = table.cast::<i32>().skip(direction);
        for_each(BLOCKS / 8 * Spectrum::<N>::BLOCK, |item| {
            let node = item / step;
            let first = item + 7 * step * node;
            act(Self {
                index: (first, step),
                position: (Spectrum::<N>::position(first), Spectrum::<N>::position(step)),
                twiddles: from_fn(|i| {
                    let layer = (i as u32 + 1).ilog2();
                    table.read_constant(2 * ((node << layer) + i as u32 + 1 - (1 << layer)))
                }),
            })
        });
    }

    /// The first pass's input: an operand, which fills at most the lower half.
    #[inline(always)]
    fn gather<const N: usize>(&self, coefficient: impl Fn(u32) -> i32) -> [i32; 8] {
        from_fn(|i| {
            let index = self.index.0 + i as u32 * self.index.1;
            if i < 4 && index < N as u32 { coefficient(index) } else { 0 }
        })
    }

    #[inline(always)]
    fn load(&self, spectrum: Shared<i32>) -> [i32; 8] {
        from_fn(|i| spectrum.skip(self.position.0).read(i as u32 * self.position.1))
    }

    #[inline(always)]
    fn store(to: Shared<i32>, (first, step): (u32, u32), values: [i32; 8]) {
        for (i, value) in values.into_iter().enumerate() {
            to.skip(first).write(i as u32 * step, value);
        }
    }

    /// The two values of butterfly `pair` in `layer`, and its twiddle.
    #[inline(always)]
    fn butterfly(&self, layer: usize, pair: usize) -> (usize, usize, i32) {
        let half = 4 >> layer;
        let low = pair + pair / half * half;
        (low, low + half, self.twiddles[(1 << layer) - 1 + pair / half])
    }

    /// Each layer adds less than 0.6 p to a value's magnitude.
    #[inline(always)]
    fn forward(&self, mut x: [i32; 8], spectrum: Shared<i32>) {
        for layer in 0..3 {
            for pair in 0..4 {
                let (low, high, twiddle) = self.butterfly(layer, pair);
                let product = times(x[high], twiddle);
                (x[low], x[high]) = (x[low] + product, x[low] - product);
            }
        }
        Self::store(spectrum, self.position, x);
    }

    /// The values grow eightfold, and are then folded.
    #[inline(always)]
    fn inverse(&self, spectrum: Shared<i32>) -> [i32; 8] {
        let mut x = self.load(spectrum);
        for layer in (0..3).rev() {
            for pair in 0..4 {
                let (low, high, twiddle) = self.butterfly(layer, pair);
                (x[low], x[high]) = (x[low] + x[high], times(x[low] - x[high], twiddle));
            }
        }
        x.map(fold)
    }
}

impl<const N: usize> Product<N> for Ntt {
    const WORK_BYTES: u32 = 2 * Spectrum::<N>::LEN * 4;
    const DIGIT_BITS: u32 = 2;

    #[inline(always)]
    fn multiply(job: &Job, space: Workspace<N>) {
        let wide = space.work.cast::<i32>();
        let small = wide.skip(Spectrum::<N>::LEN);

        Merged::pass::<N>(job.twiddles, 64, 0, |group| {
            let centred = |i| Workspace::<N>::centre(space.wide.cast::<u16>().read(i).into());
            let scaled = |i| SCALE * i32::from(space.small.cast::<i8>().read(i));
            group.forward(group.gather::<N>(centred), wide);
            group.forward(group.gather::<N>(scaled), small);
        });
        for span in [8, 1] {
            Merged::pass::<N>(job.twiddles, span, 0, |group| {
                group.forward(group.load(wide), wide);
                group.forward(group.load(small), small);
            });
        }
        multiply_blocks::<N>(job.twiddles, wide, small);
        for span in [1, 8] {
            Merged::pass::<N>(job.twiddles, span, 1, |group| {
                Merged::store(small, group.position, group.inverse(small));
            });
        }
        Merged::pass::<N>(job.twiddles, 64, 1, |group| {
            Merged::store(wide, group.index, group.inverse(small));
        });
    }
}

/// Multiplies each block of `small` by that of `wide`. They are below 9 p and 5 p, so the
/// results are below 3 p.
#[inline(always)]
fn multiply_blocks<const N: usize>(table: Global<[i32; 2]>, wide: Shared<i32>, small: Shared<i32>) {
    let length = Spectrum::<N>::BLOCK as usize;
    for_each(BLOCKS, |block| {
        let start = (block + block / 8) * Spectrum::<N>::BLOCK;
        let load = |from: Shared<i32>| -> [i32; LONGEST_BLOCK] {
            from_fn(|i| if i < length { from.skip(start).read(i as u32) } else { 0 })
        };
        let (a, b) = (load(wide), load(small));
        let [twiddle, _] = table.read_constant(block / 2);
        let zeta = if block % 2 == 0 { twiddle } else { -twiddle };
        let wrapped = b.map(|x| times(x, zeta));
        for k in 0..length {
            let mut sum = 0;
            for i in 0..length {
                let other = if i <= k { b[k - i] } else { wrapped[length + k - i] };
                sum += wide_product(a[i], other);
            }
            small.skip(start).write(k as u32, reduce(sum));
        }
    });
}
