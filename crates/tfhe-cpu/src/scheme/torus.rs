//! Torus words and the encoding of messages in them.

use std::fmt::{self, Debug};

/// 1/8, top-aligned: true is `MU` and false is `-MU`.
pub const MU: u64 = 1 << 61;

/// Half the distance between two 4-bit messages. A lookup adds it so that noise of either sign
/// stays in the message's own sixteenth of the table.
pub const LOOKUP_OFFSET: u64 = 1 << 58;

/// The top-aligned torus value of a bit.
pub const fn encode_bit(bit: bool) -> u64 {
    (bit as u64 * 2 * MU).wrapping_sub(MU)
}

/// The top-aligned torus value `message / 32`: four bits under one bit of padding.
pub const fn encode_message(message: u8) -> u64 {
    (message as u64) << 59
}

/// The message nearest to a top-aligned phase. It is 16 or more if the padding bit is set.
pub(crate) const fn decode_message(phase: u64) -> u8 {
    (phase.wrapping_add(LOOKUP_OFFSET) >> 59) as u8
}

/// A torus word: `u32` or `u64`. All arithmetic wraps.
pub trait Word: bytemuck::Pod + zeroize::DefaultIsZeroes + Debug + Eq + Send + Sync {
    /// The width in bits.
    const BITS: u32;
    /// The high bits of a top-aligned value.
    fn from_top(value: u64) -> Self;
    /// This word, top-aligned.
    fn to_top(self) -> u64;
    /// An integer modulo the word's range.
    fn from_signed(value: i64) -> Self;
    /// The representative nearest to zero.
    fn to_signed(self) -> i64;
    /// The wrapping sum.
    fn plus(self, other: Self) -> Self;
    /// The wrapping difference.
    fn minus(self, other: Self) -> Self;
    /// The wrapping product with an integer.
    fn times(self, factor: i32) -> Self;
    /// The logical shift by fewer than `BITS` bits.
    fn shifted_right(self, bits: u32) -> Self;
    /// The shift by fewer than `BITS` bits.
    fn shifted_left(self, bits: u32) -> Self;
    /// The wrapping negation.
    #[inline(always)]
    fn negated(self) -> Self {
        Self::default().minus(self)
    }
    /// Tags a vector with its width.
    fn into_words(words: Vec<Self>) -> Words;
}

macro_rules! impl_word {
    ($unsigned:ty, $signed:ty, $variant:ident) => {
        impl Word for $unsigned {
            const BITS: u32 = <$unsigned>::BITS;
            #[inline(always)]
            fn from_top(value: u64) -> Self {
                (value >> (64 - Self::BITS)) as Self
            }
            #[inline(always)]
            fn to_top(self) -> u64 {
                (self as u64) << (64 - Self::BITS)
            }
            #[inline(always)]
            fn from_signed(value: i64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn to_signed(self) -> i64 {
                self as $signed as i64
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn times(self, factor: i32) -> Self {
                self.wrapping_mul(factor as Self)
            }
            #[inline(always)]
            fn shifted_right(self, bits: u32) -> Self {
                self >> bits
            }
            #[inline(always)]
            fn shifted_left(self, bits: u32) -> Self {
                self << bits
            }
            fn into_words(words: Vec<Self>) -> Words {
                Words::$variant(words)
            }
        }
    };
}
impl_word!(u32, i32, U32);
impl_word!(u64, i64, U64);

/// Evaluates `$body` with `$word` naming the word type that is `$bits` wide.
#[macro_export]
macro_rules! with_word {
    ($bits:expr, $word:ident => $body:expr) => {
        if $bits == 64 {
            type $word = u64;
            $body
        } else {
            type $word = u32;
            $body
        }
    };
}

/// Torus words of a width chosen at run time.
#[derive(Clone, PartialEq, Eq)]
pub enum Words {
    /// 32-bit words, or 16-bit words top-aligned in them.
    U32(Vec<u32>),
    /// 64-bit words.
    U64(Vec<u64>),
}

impl Words {
    /// `count` zero words, 64 bits wide if `bits` is 64 and otherwise 32.
    pub fn zeroed(bits: u32, count: usize) -> Self {
        with_word!(bits, W => W::into_words(vec![0; count]))
    }

    /// 32 or 64.
    pub fn bits(&self) -> u32 {
        match self {
            Self::U32(_) => 32,
            Self::U64(_) => 64,
        }
    }

    /// The number of words.
    pub fn len(&self) -> usize {
        self.as_bytes().len() / (self.bits() as usize / 8)
    }

    /// Whether there are no words.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The words in native byte order.
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::U32(words) => bytemuck::cast_slice(words),
            Self::U64(words) => bytemuck::cast_slice(words),
        }
    }

    /// The words in native byte order, for writing.
    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::U32(words) => bytemuck::cast_slice_mut(words),
            Self::U64(words) => bytemuck::cast_slice_mut(words),
        }
    }

    /// The words as their own type.
    ///
    /// # Panics
    /// If `W` has another width; choose it with [`with_word!`].
    pub fn as_slice<W: Word>(&self) -> &[W] {
        assert_eq!(W::BITS, self.bits(), "word width");
        match self {
            Self::U32(words) => bytemuck::cast_slice(words),
            Self::U64(words) => bytemuck::cast_slice(words),
        }
    }

    /// [`Self::as_slice`], for writing.
    pub fn as_mut_slice<W: Word>(&mut self) -> &mut [W] {
        assert_eq!(W::BITS, self.bits(), "word width");
        match self {
            Self::U32(words) => bytemuck::cast_slice_mut(words),
            Self::U64(words) => bytemuck::cast_slice_mut(words),
        }
    }

    pub(crate) fn resize(&mut self, count: usize) {
        match self {
            Self::U32(words) => words.resize(count, 0),
            Self::U64(words) => words.resize(count, 0),
        }
    }
}

impl<W: Word> From<Vec<W>> for Words {
    fn from(words: Vec<W>) -> Self {
        W::into_words(words)
    }
}

impl Debug for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[u{}; {}]", self.bits(), self.len())
    }
}

/// Adds `factor · source` to `target`, word by word.
#[inline(always)]
pub(crate) fn add_multiple<W: Word>(target: &mut [W], source: &[W], factor: i32) {
    for (target, source) in target.iter_mut().zip(source) {
        *target = target.plus(source.times(factor));
    }
}

/// The multiple of 2^-bits nearest to a top-aligned value, halves up.
#[inline(always)]
pub(crate) fn round<W: Word>(top: u64, bits: u32) -> W {
    let unit = 1 << (u64::BITS - bits);
    W::from_top(top.wrapping_add(unit / 2) & !(unit - 1))
}
