//! The centred switch from the torus to *angles*, the exponents of X modulo 2N.

use oxtorus_device::{Global, WARP, lane, warp_sum};

use crate::ring::Ring;

#[inline]
const fn unit_bits<R: Ring>() -> u32 {
    u32::BITS - (2 * R::DEGREE).ilog2()
}

/// The angle nearest to a word.
#[inline]
pub fn angle<R: Ring>(word: u32) -> u32 {
    word.wrapping_add(1 << (unit_bits::<R>() - 1)) >> unit_bits::<R>()
}

/// The two angles of a bundled step.
#[inline]
pub fn angle_pair<R: Ring>(input: Global<u32>, step: u32) -> [u32; 2] {
    [0, 1].map(|index| angle::<R>(input.row(step, 2).read_constant(index)))
}

/// The body's angle, computed by a whole warp. Half the key's bits are set, so the body makes up
/// for half of what the mask loses to rounding.
#[inline]
pub fn body_angle<R: Ring>(input: Global<u32>, dimension: u32, torus_bits: u32) -> u32 {
    // In flight together; one by one they would take a hundredth of a rotation's time.
    const LOADS: u32 = 12;
    let padding = u32::BITS - torus_bits;
    let mut lost = 0;
    for first in (lane()..dimension).step_by((LOADS * WARP) as usize) {
        let load = |index| if index < dimension { input.read_constant(index) } else { 0 };
        let words: [u32; LOADS as usize] = core::array::from_fn(|i| load(first + i as u32 * WARP));
        for word in words {
            lost += word.wrapping_sub(angle::<R>(word) << unit_bits::<R>()) as i32 >> padding;
        }
    }
    // A lane's sum fits in 32 bits, but the warp's may not.
    let high = i64::from(warp_sum((lost >> 16) as u32) as i32);
    let lost = (high << 16) + i64::from(warp_sum(lost as u32 & 0xffff));
    angle::<R>(input.read_constant(dimension).wrapping_sub(((lost / 2) as u32) << padding))
}
