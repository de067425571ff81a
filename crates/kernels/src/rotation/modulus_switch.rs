//! The centred switch from the torus to *angles*, the exponents of X modulo 2N.

use core::marker::PhantomData;

use oxtorus_device::{Global, Memory, Shared, WARP, lane, warp_sum};

use super::design::{Layout, angles_len};
use crate::ring::Ring;

/// The angle nearest to a word.
#[inline]
pub fn angle<R: Ring>(word: u32) -> u32 {
    word.wrapping_add(1 << (unit_bits::<R>() - 1)) >> unit_bits::<R>()
}

#[inline]
const fn unit_bits<R: Ring>() -> u32 {
    u32::BITS - (2 * R::DEGREE).ilog2()
}

/// The angles of one gate's mask and body, in shared memory.
pub struct Angles<R>(Shared<u16>, PhantomData<R>);

impl<R: Ring> Angles<R> {
    #[inline]
    pub fn new(layout: &Layout, gate: u32) -> Self {
        Self(Shared::at(layout.angles).skip(gate * angles_len(layout.dimension)), PhantomData)
    }

    #[inline]
    pub fn get(&self, index: u32) -> u32 {
        self.0.read(index).into()
    }

    /// The two angles of a bundled step.
    #[inline]
    pub fn pair(&self, step: u32) -> [u32; 2] {
        self.0.cast::<[u16; 2]>().read(step).map(u32::from)
    }

    /// Computes them all, with one warp. Half the key's bits are set, so the body makes up for half
    /// of what the mask loses to rounding.
    #[inline]
    pub fn switch_modulus(&self, input: Global<u32>, dimension: u32, torus_bits: u32) {
        let padding = u32::BITS - torus_bits;
        let mut lost = 0;
        for index in (lane()..dimension).step_by(WARP as usize) {
            let word = input.read_constant(index);
            self.0.write(index, angle::<R>(word) as u16);
            lost += word.wrapping_sub(angle::<R>(word) << unit_bits::<R>()) as i32 >> padding;
        }
        // A lane's sum fits in 32 bits, but the warp's may not.
        let high = i64::from(warp_sum((lost >> 16) as u32) as i32);
        let lost = (high << 16) + i64::from(warp_sum(lost as u32 & 0xffff));
        if lane() == 0 {
            let body = input.read_constant(dimension).wrapping_sub(((lost / 2) as u32) << padding);
            self.0.write(dimension, angle::<R>(body) as u16);
        }
    }
}
