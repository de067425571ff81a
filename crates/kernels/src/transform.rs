//! The negacyclic transform of one polynomial by a team of threads.
//!
//! A polynomial of degree N is folded to M = N/2 points, a polynomial modulo X^M − i. With
//! ζ = exp(πi/N), the transform splits that modulus in halves again and again; once there are 2^s
//! blocks, block g is the remainder modulo X^(M/2^s) − ζ^(e·M/2^s), where e = [`exponent`]. So
//! point f of the spectrum is the value at ζ^e(f).
//!
//! A *pass* does several of these stages in registers. Between passes the points go through a
//! buffer, in place.

use core::marker::PhantomData;

use bytemuck::Zeroable;
use oxtorus_device::{Global, Memory, WARP, sync_team, sync_warp, thread};

use crate::scalar::{CIRCLE_ORDER, Complex, Fused, Point, Scalar};

const LARGEST_RADIX: usize = CIRCLE_ORDER as usize / 4;

/// The radices of the two or three passes. More points a thread mean less traffic through the
/// buffer; fewer mean more threads on one polynomial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Radices(pub &'static [u32]);

/// [`Radices`] as a type.
pub trait Passes {
    /// The last is the largest, and at least 8.
    const RADICES: Radices;
}

/// The odd power of ζ that belongs to `block` of `blocks`.
#[inline]
pub const fn exponent(block: u32, blocks: u32) -> u32 {
    1 + 4 * (block.reverse_bits() as u64 >> (32 - blocks.ilog2())) as u32
}

impl Radices {
    /// M.
    pub const fn points(self) -> u32 {
        self.blocks_before(self.0.len())
    }

    /// The threads on one polynomial.
    pub const fn team(self) -> u32 {
        self.points() / self.last()
    }

    /// The points of a buffer, padding included.
    pub const fn buffer_len(self) -> u32 {
        self.position(self.points())
    }

    /// Where a point lies in the buffer. The padding spreads the last pass over the banks.
    #[inline]
    pub const fn position(self, point: u32) -> u32 {
        point + point / self.last()
    }

    /// The powers of ζ in the table that a [`Transform`] reads, in order.
    pub fn twiddle_exponents(self) -> impl Iterator<Item = u32> {
        (1..self.0.len()).map(move |index| self.pass(index)).flat_map(|pass| {
            let forward = (0..pass.radix / 2)
                .flat_map(move |slot| (0..pass.blocks).map(move |b| pass.twiddle(slot, b)));
            let inverse = (0..pass.radix)
                .flat_map(move |point| (0..pass.blocks).map(move |b| pass.untwist(point, b)));
            forward.chain(inverse)
        })
    }

    #[inline]
    const fn last(self) -> u32 {
        self.0[self.0.len() - 1]
    }

    const fn blocks_before(self, pass: usize) -> u32 {
        if pass == 0 { 1 } else { self.0[pass - 1] * self.blocks_before(pass - 1) }
    }

    /// Pass `index`, or the last if there are fewer.
    const fn pass(self, index: usize) -> Pass {
        let index = if index < self.0.len() { index } else { self.0.len() - 1 };
        let (radix, blocks) = (self.0[index], self.blocks_before(index));
        let table = if index == 2 { blocks * 3 / 2 } else { 0 };
        Pass { radix, blocks, stride: self.points() / (blocks * radix), table }
    }
}

/// Splits each of `blocks` blocks into `radix`, combining points that are `stride` apart.
#[derive(Clone, Copy)]
struct Pass {
    radix: u32,
    blocks: u32,
    stride: u32,
    /// Where its part of the twiddle table starts. The first pass has none: it uses constants.
    table: u32,
}

impl Pass {
    /// 2N, the order of ζ.
    #[inline]
    const fn order(self) -> u32 {
        4 * self.blocks * self.radix * self.stride
    }

    /// The power of ζ in forward twiddle `slot`; see [`twiddle_slot`].
    #[inline]
    const fn twiddle(self, slot: u32, block: u32) -> u32 {
        let stage = u32::BITS - slot.leading_zeros();
        let group = (2 * slot) % (1 << stage);
        let half = (self.radix * self.stride) >> (stage + 1);
        exponent((block << stage) + group, self.blocks << stage) * half
    }

    /// The power of ζ that `point` of a plain inverse DFT still needs.
    #[inline]
    const fn untwist(self, point: u32, block: u32) -> u32 {
        (exponent(block, self.blocks) * self.stride * point).wrapping_neg() % self.order()
    }
}

/// An odd group's twiddle is i times its neighbour's, so the two share a slot.
#[inline]
const fn twiddle_slot(stage: u32, group: u32) -> u32 {
    ((1 << stage) + group) / 2
}

type Registers<S> = [Complex<S>; LARGEST_RADIX];

/// The stages of one forward pass, at six operations a butterfly.
#[inline]
fn split<S: Scalar>(x: &mut Registers<S>, radix: u32, twiddles: &Registers<S>) {
    for stage in 0..radix.ilog2() {
        let half = radix >> (stage + 1);
        for butterfly in 0..radix / 2 {
            let group = butterfly / half;
            let low = (group * half + butterfly) as usize;
            let high = low + half as usize;
            let other = if group % 2 == 1 { x[high].times_i() } else { x[high] };
            let twiddle = twiddles[twiddle_slot(stage, group) as usize];
            (x[low], x[high]) = x[low].butterfly(other, twiddle);
        }
    }
}

/// A plain inverse DFT from bit-reversed order. Many of its twiddles are 1 or −i, and cost nothing.
#[inline]
fn merge<S: Scalar>(x: &mut Registers<S>, radix: u32) {
    for stage in 0..radix.ilog2() {
        let half = 1 << stage;
        for butterfly in 0..radix / 2 {
            let turn = butterfly % half;
            let low = (2 * butterfly - turn) as usize;
            let (a, b) = (x[low], x[low + half as usize]);
            (x[low], x[low + half as usize]) = match turn {
                0 => (a.plus(b), a.minus(b)),
                _ if 2 * turn == half => (a.minus(b.times_i()), a.plus(b.times_i())),
                _ => a.butterfly(b, constant(2 * half - turn, 2 * half)),
            };
        }
    }
}

#[inline]
fn constant<S: Scalar>(exponent: u32, order: u32) -> Complex<S> {
    S::on_circle(exponent * CIRCLE_ORDER / order)
}

/// One thread's part in its team's transforms. All teams of a warp must work in step.
pub struct Transform<S, P> {
    twiddles: Global<Complex<S>>,
    /// The team's index in the block.
    pub team: u32,
    member: u32,
    passes: PhantomData<P>,
}

impl<S: Scalar, P: Passes> Transform<S, P> {
    /// The threads in a team.
    pub const TEAM: u32 = P::RADICES.team();
    const HAS_THIRD_PASS: bool = P::RADICES.0.len() == 3;

    /// `twiddles` holds the roots of [`Radices::twiddle_exponents`].
    #[inline]
    pub fn new(twiddles: Global<Point>) -> Self {
        let (team, member) = (thread() / Self::TEAM, thread() % Self::TEAM);
        Self { twiddles: twiddles.cast(), team, member, passes: PhantomData }
    }

    /// Leaves in `buffer` the spectrum of the points that `load` gives. Others may read it after a
    /// barrier.
    #[inline]
    pub fn forward(&self, load: impl Fn(u32) -> Complex<S>, buffer: impl Memory<Complex<S>>) {
        let read = |_, position| buffer.read(position);
        self.forward_pass::<0>(|point, _| load(point), buffer);
        self.sync();
        self.forward_pass::<1>(read, buffer);
        if Self::HAS_THIRD_PASS {
            self.sync();
            self.forward_pass::<2>(read, buffer);
        }
    }

    /// Gives `store` M times the points whose spectrum is in `buffer`, which is overwritten.
    #[inline]
    pub fn inverse(&self, buffer: impl Memory<Complex<S>>, store: impl Fn(u32, Complex<S>)) {
        let write = |_, position, value| buffer.write(position, value);
        if Self::HAS_THIRD_PASS {
            self.inverse_pass::<2>(buffer, write);
            self.sync();
        }
        self.inverse_pass::<1>(buffer, write);
        self.sync();
        self.inverse_pass::<0>(buffer, |point, _, value| store(point, value));
    }

    #[inline]
    fn sync(&self) {
        if Self::TEAM <= WARP { sync_warp() } else { sync_team(self.team, Self::TEAM) }
    }

    /// Calls `act` with the block, first point and first position of each of this thread's groups
    /// of `radix` points.
    #[inline]
    fn for_each_group(&self, pass: Pass, act: impl Fn(u32, u32, u32)) {
        for round in 0..P::RADICES.last() / pass.radix {
            let group = self.member + round * Self::TEAM;
            let block = if pass.blocks == 1 { 0 } else { group / pass.stride };
            let first = block * pass.radix * pass.stride + group % pass.stride;
            act(block, first, P::RADICES.position(first));
        }
    }

    #[inline]
    fn forward_pass<const INDEX: usize>(
        &self,
        load: impl Fn(u32, u32) -> Complex<S>,
        buffer: impl Memory<Complex<S>>,
    ) {
        let (pass, step) = const { Self::pass_and_step(INDEX) };
        self.for_each_group(pass, |block, first, position| {
            let (mut x, mut twiddles) = (Registers::zeroed(), Registers::zeroed());
            for slot in 0..pass.radix / 2 {
                twiddles[slot as usize] = match INDEX {
                    0 => constant(pass.twiddle(slot, 0), pass.order()),
                    _ => self.twiddles.skip(block).read_constant(pass.table + slot * pass.blocks),
                };
            }
            for j in 0..pass.radix {
                x[j as usize] = load(first + j * pass.stride, position + j * step);
            }
            split(&mut x, pass.radix, &twiddles);
            for j in 0..pass.radix {
                buffer.write(position + j * step, x[j as usize]);
            }
        });
    }

    #[inline]
    fn inverse_pass<const INDEX: usize>(
        &self,
        buffer: impl Memory<Complex<S>>,
        store: impl Fn(u32, u32, Complex<S>),
    ) {
        let (pass, step) = const { Self::pass_and_step(INDEX) };
        self.for_each_group(pass, |block, first, position| {
            let mut x = Registers::zeroed();
            for j in 0..pass.radix {
                x[j as usize] = buffer.read(position + j * step);
            }
            merge(&mut x, pass.radix);
            let untwists = self.twiddles.skip(block);
            for j in 1..pass.radix {
                x[j as usize] = x[j as usize].times(match INDEX {
                    0 => constant(pass.untwist(j, 0), pass.order()),
                    _ => untwists.read_constant(pass.table + (pass.radix / 2 + j) * pass.blocks),
                });
            }
            for j in 0..pass.radix {
                store(first + j * pass.stride, position + j * step, x[j as usize]);
            }
        });
    }

    /// A pass, and the distance in the buffer between the points that it combines.
    const fn pass_and_step(index: usize) -> (Pass, u32) {
        let pass = P::RADICES.pass(index);
        (pass, P::RADICES.position(pass.stride))
    }
}
