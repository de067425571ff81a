//! Flat buffers of LWE ciphertexts.

use std::fmt;
use std::ops::Range;

use oxtorus_threads::in_pool;
use rayon::prelude::*;

use crate::error::{check_length, try_zeroed};
use crate::scheme::sampling::{Nonce, fill_mask};
use crate::scheme::torus::round;
use crate::{Error, MaskSeed, Result, Word, Words, with_word};

/// The size of one LWE ciphertext.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The number of mask words. The body follows them.
    pub dimension: usize,
    /// The width of the torus: 16, 32 or 64. A 16-bit word is stored top-aligned in a `u32`.
    pub torus_bits: u32,
}

impl Shape {
    /// Words in one ciphertext, body included.
    pub const fn words(self) -> usize {
        self.dimension + 1
    }

    /// The width of a stored word: 32 or 64.
    pub const fn word_bits(self) -> u32 {
        if self.torus_bits == 64 { 64 } else { 32 }
    }

    /// Bytes in one stored ciphertext.
    pub const fn bytes(self) -> usize {
        self.words() * self.word_bits() as usize / 8
    }

    /// Clears the bits of a top-aligned value that lie below this torus.
    pub const fn truncate(self, value: u64) -> u64 {
        value & (u64::MAX << (64 - self.torus_bits))
    }

    /// Refuses any other shape.
    pub fn check(self, found: Shape) -> Result<()> {
        if self == found { Ok(()) } else { Err(self.mismatch(found)) }
    }

    pub(crate) fn mismatch(self, found: Shape) -> Error {
        Error::WrongShape { expected: self.to_string(), found: found.to_string() }
    }

    /// Refuses words that are not on this torus.
    pub(crate) fn check_words(self, what: &'static str, words: &Words) -> Result<()> {
        let expected = match words {
            _ if words.bits() != self.word_bits() => "words as wide as the parameters say",
            Words::U32(words) if self.torus_bits == 16 && words.iter().any(|&w| w as u16 != 0) => {
                "16-bit words in the high half of each u32"
            }
            _ => return Ok(()),
        };
        Err(Error::InvalidData { what, expected })
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "dimension {} at {} bits", self.dimension, self.torus_bits)
    }
}

/// LWE ciphertexts end to end, each with its body last. The GPU uses the same layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    shape: Shape,
    words: Words,
}

impl Batch {
    /// `count` ciphertexts whose words are all zero.
    pub fn zeroed(shape: Shape, count: usize) -> Self {
        Self { shape, words: Words::zeroed(shape.word_bits(), count * shape.words()) }
    }

    /// [`Self::zeroed`], or an error if there is no memory for so many.
    pub fn try_zeroed(shape: Shape, count: usize) -> Result<Self> {
        let too_many = Error::OutOfMemory { bytes: count as u128 * shape.bytes() as u128 };
        let count = count.checked_mul(shape.words()).ok_or(too_many)?;
        Ok(Self {
            shape,
            words: with_word!(shape.word_bits(), W => try_zeroed::<W>(count)?.into()),
        })
    }

    /// Takes whole ciphertexts of the given shape.
    pub fn from_words(shape: Shape, words: impl Into<Words>) -> Result<Self> {
        let words = words.into();
        shape.check_words("ciphertexts", &words)?;
        let whole = words.len().next_multiple_of(shape.words());
        check_length("ciphertext words", whole, words.len())?;
        Ok(Self { shape, words })
    }

    /// Noiseless ciphertexts of public top-aligned values: zero masks, valid under every key.
    pub fn trivial(shape: Shape, values: &[u64]) -> Self {
        Self::try_trivial(shape, values).expect("memory for the ciphertexts")
    }

    /// [`Self::trivial`], or an error if there is no memory for so many.
    pub fn try_trivial(shape: Shape, values: &[u64]) -> Result<Self> {
        let mut batch = Self::try_zeroed(shape, values.len())?;
        with_word!(shape.word_bits(), W => {
            for (ciphertext, &value) in batch.as_mut_slice().chunks_mut(shape.words()).zip(values) {
                ciphertext[shape.dimension] = W::from_top(shape.truncate(value));
            }
        });
        Ok(batch)
    }

    /// The size of each ciphertext.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The same ciphertexts in `shape`, which is theirs or has words of 32 bits for their 64.
    pub(crate) fn rounded_to(self, shape: Shape) -> Result<Self> {
        if shape == self.shape() {
            return Ok(self);
        }
        let mut narrow = Self::try_zeroed(shape, self.len())?;
        for (narrow, wide) in narrow.as_mut_slice().iter_mut().zip(self.as_slice::<u64>()) {
            *narrow = round::<u32>(*wide, u32::BITS);
        }
        Ok(narrow)
    }

    /// The number of ciphertexts.
    pub fn len(&self) -> usize {
        self.words.len() / self.shape.words()
    }

    /// Whether there are no ciphertexts.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// All words.
    pub fn words(&self) -> &Words {
        &self.words
    }

    /// All words, as in [`Words::as_slice`].
    pub fn as_slice<W: Word>(&self) -> &[W] {
        self.words.as_slice()
    }

    /// All words, as in [`Words::as_mut_slice`].
    pub fn as_mut_slice<W: Word>(&mut self) -> &mut [W] {
        self.words.as_mut_slice()
    }

    /// All words in native byte order.
    pub fn as_bytes(&self) -> &[u8] {
        self.words.as_bytes()
    }

    /// All words in native byte order, for writing.
    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        self.words.as_bytes_mut()
    }

    /// A copy of some ciphertexts, or `None` if the range is out of bounds.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        (range.start <= range.end && range.end <= self.len()).then(|| {
            let mut part = Self::zeroed(self.shape, range.len());
            part.copy_from(0, self, range);
            part
        })
    }

    /// A copy of a range that is in bounds, or an error if there is no memory for it.
    pub fn try_slice(&self, range: Range<usize>) -> Result<Self> {
        let mut part = Self::try_zeroed(self.shape, range.len())?;
        part.copy_from(0, self, range);
        Ok(part)
    }

    /// Overwrites ciphertexts from `at` on with `range` of `source`, which has the same shape.
    pub fn copy_from(&mut self, at: usize, source: &Self, range: Range<usize>) {
        let size = self.shape.bytes();
        let bytes = &source.as_bytes()[range.start * size..range.end * size];
        self.as_bytes_mut()[at * size..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Appends the ciphertexts of a batch of the same shape.
    pub fn extend(&mut self, other: &Self) -> Result<()> {
        self.shape.check(other.shape)?;
        let start = self.as_bytes().len();
        self.resize(self.len() + other.len());
        self.as_bytes_mut()[start..].copy_from_slice(other.as_bytes());
        Ok(())
    }

    /// Drops ciphertexts from the end, or appends zero ones, until there are `count`.
    pub fn resize(&mut self, count: usize) {
        self.words.resize(count * self.shape.words());
    }
}

/// Lays out rows of `shape.dimension` mask words from the seed and `body_size` stored words.
pub(crate) fn expand_rows<W: Word>(
    seed: MaskSeed,
    nonce: impl Fn(usize) -> Nonce + Sync,
    shape: Shape,
    bodies: &[W],
    body_size: usize,
) -> Result<Vec<W>> {
    let row_size = shape.dimension + body_size;
    let mut words = try_zeroed(bodies.len() / body_size * row_size)?;
    let rows = words.par_chunks_mut(row_size).zip(bodies.par_chunks(body_size));
    in_pool(|| {
        rows.enumerate().for_each(|(index, (row, body))| {
            fill_mask(seed, nonce(index), shape, &mut row[..shape.dimension]);
            row[shape.dimension..].copy_from_slice(body);
        })
    });
    Ok(words)
}
