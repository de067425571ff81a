//! Torus words, and their decomposition into signed digits.

use core::ops::BitAnd;

use bytemuck::Pod;
use oxtorus_device::opaque;

/// A wrapping integer, read as a fraction of its range.
pub trait Word: Pod + BitAnd<Output = Self> {
    /// The width.
    const BITS: u32 = 8 * size_of::<Self>() as u32;

    /// The word of the same fraction as `value`, cut to this width.
    fn from_top(value: u64) -> Self;
    /// The same fraction in 64 bits.
    fn to_top(self) -> u64;
    /// The wrapping sum.
    fn plus(self, other: Self) -> Self;
    /// The wrapping product.
    fn times(self, factor: i32) -> Self;
    /// The word times 2^`bits`.
    fn shifted(self, bits: u32) -> Self;
    /// The highest `bits` bits, at most 32, as a signed number.
    fn leading(self, bits: u32) -> i32;

    /// The negation if `negate`, else the word itself.
    #[inline]
    fn negated_if(self, negate: bool) -> Self {
        self.times(if negate { -1 } else { 1 })
    }
}

macro_rules! word {
    ($word:ty, $signed:ty) => {
        impl Word for $word {
            #[inline]
            fn from_top(value: u64) -> Self {
                (value >> (64 - Self::BITS)) as Self
            }

            #[inline]
            fn to_top(self) -> u64 {
                u64::from(self) << (64 - Self::BITS)
            }

            #[inline]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline]
            fn times(self, factor: i32) -> Self {
                self.wrapping_mul(factor as Self)
            }

            #[inline]
            fn shifted(self, bits: u32) -> Self {
                match Self::BITS {
                    // As a product it fuses with the addition that follows.
                    32 => self.times(opaque(1 << bits) as i32),
                    _ => self << bits,
                }
            }

            #[inline]
            fn leading(self, bits: u32) -> i32 {
                (self as $signed).wrapping_shr(Self::BITS - bits) as i32
            }
        }
    };
}
word!(u32, i32);
word!(u64, i64);

/// Splits words into signed digits in [−B/2, B/2), the most significant first.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Gadget {
    /// The number of digits.
    pub levels: u32,
    base_log: u32,
    /// Half the last digit's weight, top-aligned like the next two.
    half_unit: u64,
    /// The bits that the digits cover.
    covered: u64,
    /// Rounds, and raises each digit by B/2 so that it borrows nothing from the one before.
    offset: u64,
}

impl Gadget {
    /// `levels` digits of `base_log` bits, fewer than 64 bits in all.
    pub fn new(levels: u32, base_log: u32) -> Self {
        let half_unit = 1 << (63 - levels * base_log);
        let halves = (0..levels).map(|level| 1u64 << (63 - level * base_log));
        let covered = u64::MAX << (64 - levels * base_log);
        Self { levels, base_log, half_unit, covered, offset: halves.sum::<u64>() + half_unit }
    }

    /// Digit `level` of `word`.
    #[inline]
    pub fn digit<W: Word>(&self, word: W, level: u32) -> i32 {
        let shift = level * self.base_log;
        // Flipping the leading bit takes B/2 off again. All but one multiply-add is loop-invariant.
        let offset = W::from_top((self.offset << shift) ^ (1 << 63));
        word.shifted(shift).plus(offset).leading(self.base_log)
    }

    /// What the digits of `word` add up to.
    #[inline]
    pub fn round<W: Word>(&self, word: W) -> W {
        word.plus(W::from_top(self.half_unit)) & W::from_top(self.covered)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_balanced_and_add_up_to_the_rounded_word() {
        for (levels, base_log) in [(3, 6), (2, 8), (7, 2), (1, 23)] {
            let gadget = Gadget::new(levels, base_log);
            for word in (0..5000u32).map(|i| i.wrapping_mul(0x9e37_79b9)).chain([!0, 1 << 31]) {
                let sum = (0..levels).fold(0u32, |sum, level| {
                    let digit = gadget.digit(word, level);
                    assert!((-1 << (base_log - 1)..1 << (base_log - 1)).contains(&digit));
                    assert_eq!(digit, gadget.digit(word.to_top(), level));
                    sum.plus((1u32 << (32 - (level + 1) * base_log)).times(digit))
                });
                assert_eq!(sum, gadget.round(word));
                let error = sum.wrapping_sub(word) as i32;
                assert!(error.unsigned_abs() <= 1 << (31 - levels * base_log));
            }
        }
    }
}
