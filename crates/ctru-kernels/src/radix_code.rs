//! NTRU Prime's mixed-radix code of public keys, a level at a time across the warp.
//!
//! A level merges neighbouring digits and sheds their low bytes. The merged digit takes the place
//! of the lower one, so digit j of level l is coefficient j·2^l, and everything is in place.

use oxtorus_device::{Memory, Shared, lane, sync_warp};

use crate::workspace::for_each;
use crate::{RADIX_LIMIT, Scheme};

/// Levels enough to merge 2,048 digits into one.
const LEVELS: usize = 11;

/// Two digits that are merged: the radix of the upper one, and how many bytes they shed.
#[derive(Clone, Copy)]
struct Pair {
    upper_radix: u32,
    bytes: u32,
}

/// All digits of a level have one radix, except the last.
#[derive(Clone, Copy)]
struct Level {
    digits: u32,
    radix: u32,
    usual: Pair,
    last: Pair,
    /// Where its bytes start in the encoding.
    offset: u32,
}

impl Level {
    /// The pair with this index, and where its bytes start.
    #[inline(always)]
    fn pair(&self, index: u32) -> (Pair, u32) {
        let pair = if 2 * index + 2 == self.digits { self.last } else { self.usual };
        (pair, self.offset + index * self.usual.bytes)
    }
}

/// The pair of these radices, and the radix of what it leaves.
const fn merge(lower_radix: u32, upper_radix: u32) -> (Pair, u32) {
    let (mut radix, mut bytes) = (lower_radix * upper_radix, 0);
    while radix >= RADIX_LIMIT {
        (radix, bytes) = (radix.div_ceil(256), bytes + 1);
    }
    (Pair { upper_radix, bytes }, radix)
}

/// The levels from the coefficients up. The last has one digit, which takes the remaining bytes.
const fn levels(n: usize) -> [Level; LEVELS + 1] {
    let q = Scheme::of(n).q;
    let (mut digits, mut radix, mut last_radix, mut offset) = (n as u32, q, q, 0);
    let none = Pair { upper_radix: 0, bytes: 0 };
    let mut levels = [Level { digits, radix, usual: none, last: none, offset }; LEVELS + 1];
    let mut level = 0;
    while level <= LEVELS {
        let (usual, merged) = merge(radix, radix);
        let (last, last_merged) = merge(radix, last_radix);
        levels[level] = Level { digits, radix, usual, last, offset };
        offset += digits / 2 * usual.bytes;
        if digits % 2 == 0 {
            (offset, last_radix) = (offset - usual.bytes + last.bytes, last_merged);
        }
        (digits, radix, level) = (digits.div_ceil(2), merged, level + 1);
    }
    levels
}

/// Decodes `bytes` into `digits`, and tells whether this lane found the encoding canonical.
#[inline(always)]
pub fn decode<const N: usize>(bytes: Shared<u8>, digits: Shared<u16>) -> bool {
    let levels = const { levels(N) };
    // Two bytes are read whatever the count, so `bytes` must go on a little past the encoding.
    let read = |at: u32, count: u32| {
        (u32::from(bytes.read(at)) | u32::from(bytes.read(at + 1)) << 8) & ((1 << (8 * count)) - 1)
    };
    let top = levels[LEVELS];
    let digit = read(top.offset, Scheme::of(N).public_key_bytes as u32 - top.offset);
    let mut canonical = digit < top.last.upper_radix;
    if lane() == 0 {
        digits.write(0, digit as u16);
    }
    sync_warp();

    for height in (0..LEVELS).rev() {
        let level = levels[height];
        for_each(level.digits / 2, |index| {
            let ((pair, at), place) = (level.pair(index), digits.skip(index << (height + 1)));
            let merged = u32::from(place.read(0)) << (8 * pair.bytes) | read(at, pair.bytes);
            canonical &= merged / level.radix < pair.upper_radix;
            place.write(0, (merged % level.radix) as u16);
            place.write(1 << height, (merged / level.radix) as u16);
        });
    }
    canonical
}

/// Encodes `digits`, which it spoils, into `bytes`.
#[inline(always)]
pub fn encode<const N: usize>(digits: Shared<u16>, bytes: Shared<u8>) {
    let levels = const { levels(N) };
    let write = |at: u32, count: u32, value: u32| {
        for i in 0..2 {
            if i < count {
                bytes.write(at + i, (value >> (8 * i)) as u8);
            }
        }
    };
    for (height, level) in levels[..LEVELS].iter().enumerate() {
        for_each(level.digits / 2, |index| {
            let ((pair, at), place) = (level.pair(index), digits.skip(index << (height + 1)));
            let upper = u32::from(place.read(1 << height));
            let merged = u32::from(place.read(0)) + level.radix * upper;
            write(at, pair.bytes, merged);
            place.write(0, (merged >> (8 * pair.bytes)) as u16);
        });
    }
    let top = levels[LEVELS].offset;
    if lane() == 0 {
        write(top, Scheme::of(N).public_key_bytes as u32 - top, digits.read(0).into());
    }
    sync_warp();
}
