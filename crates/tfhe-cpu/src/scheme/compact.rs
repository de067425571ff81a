//! Ciphertexts that take a word or a few each, because their masks come from a seed or are shared.

use std::ops::Range;

use oxtorus_threads::in_pool;
use rayon::prelude::*;

use crate::scheme::ring::extract;
use crate::scheme::sampling::{Nonce, fill_mask};
use crate::scheme::torus::round;
use crate::{Batch, MaskSeed, Result, Shape, Word, Words, with_word};

/// Where the masks of a sequence of ciphertexts come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskForm {
    /// Each is a keystream of this seed, numbered by its place in the sequence.
    Seeded(MaskSeed),
    /// Each *block* of ciphertexts is the coefficients of one ring ciphertext.
    Ring {
        /// The ciphertexts in a block, and the coefficients in a polynomial.
        degree: usize,
        /// The high bits of a mask word that are kept. A body keeps the bytes that they reach into.
        bits: u32,
    },
}

impl MaskForm {
    /// The ciphertexts that share a mask.
    pub fn block(self) -> usize {
        if let Self::Ring { degree, .. } = self { degree } else { 1 }
    }
}

/// A stretch of such a sequence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompactBatch {
    pub(crate) shape: Shape,
    pub(crate) form: MaskForm,
    /// The place of the first ciphertext in the sequence.
    pub(crate) first: usize,
    /// The mask polynomials of every block that the stretch touches, or nothing with a seed.
    pub(crate) ring_masks: Words,
    pub(crate) bodies: Words,
}

impl CompactBatch {
    /// The start of a seeded sequence.
    pub fn seeded(shape: Shape, seed: MaskSeed, bodies: impl Into<Words>) -> Result<Self> {
        let bodies = bodies.into();
        shape.check_words("ciphertext bodies", &bodies)?;
        let (form, ring_masks) = (MaskForm::Seeded(seed), Words::zeroed(shape.word_bits(), 0));
        Ok(Self { shape, form, first: 0, ring_masks, bodies })
    }

    /// The first `count` coefficients of whole ring ciphertexts, rounded to words of `bits` bits.
    pub(crate) fn of_rings<R: Word>(
        shape: Shape,
        degree: usize,
        bits: u32,
        rings: &[R],
        count: usize,
    ) -> Self {
        let rings = || rings.chunks(shape.dimension + degree);
        let masks = rings().flat_map(|ring| &ring[..shape.dimension]);
        let bodies = rings().flat_map(|ring| &ring[shape.dimension..]).take(count);
        with_word!(shape.word_bits(), W => Self {
            shape,
            form: MaskForm::Ring { degree, bits },
            first: 0,
            ring_masks: Vec::from_iter(masks.map(|word| round::<W>(word.to_top(), bits))).into(),
            bodies: Vec::from_iter(bodies.map(|word| round::<W>(word.to_top(), body_bits(bits)))).into(),
        })
    }

    /// Where its masks come from.
    pub fn form(&self) -> MaskForm {
        self.form
    }

    /// The place of the first ciphertext in the sequence.
    pub fn first(&self) -> usize {
        self.first
    }

    /// A copy of a range, which must be in bounds. Ring ciphertexts are numbered anew from its
    /// first block.
    pub(crate) fn part(&self, range: Range<usize>) -> Self {
        let (first, masks) = match self.form {
            MaskForm::Seeded(_) => (self.first + range.start, 0..0),
            MaskForm::Ring { degree, .. } => {
                let [start, end] = [range.start, range.end].map(|at| self.first % degree + at);
                let words = self.shape.dimension;
                (start % degree, start / degree * words..end.div_ceil(degree) * words)
            }
        };
        with_word!(self.shape.word_bits(), W => Self {
            shape: self.shape,
            form: self.form,
            first,
            ring_masks: self.ring_masks.as_slice::<W>()[masks].to_vec().into(),
            bodies: self.bodies.as_slice::<W>()[range].to_vec().into(),
        })
    }

    /// The number of ciphertexts.
    pub fn len(&self) -> usize {
        self.bodies.len()
    }

    /// Whether there are no ciphertexts.
    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }

    /// The whole ciphertexts, for a batch that is known to fit in memory.
    pub fn expand(&self) -> Batch {
        let mut batch = Batch::zeroed(self.shape, self.len());
        self.expand_into(&mut batch, |index| index);
        batch
    }

    /// Makes ciphertext i of `batch` the one at `index(i)` of this stretch.
    pub(crate) fn expand_into(&self, batch: &mut Batch, index: impl Fn(usize) -> usize + Sync) {
        with_word!(self.shape.word_bits(), W => {
            let ciphertexts = batch.as_mut_slice::<W>().par_chunks_mut(self.shape.words());
            let ciphertexts = ciphertexts.enumerate().with_min_len(16);
            in_pool(|| ciphertexts.for_each(|(i, words)| self.expand_one(index(i), words)));
        });
    }

    /// The mask of the block that holds the ciphertext at `index`.
    pub(crate) fn ring_mask<W: Word>(&self, index: usize) -> &[W] {
        let block = (self.first % self.form.block() + index) / self.form.block();
        &self.ring_masks.as_slice()[block * self.shape.dimension..][..self.shape.dimension]
    }

    fn expand_one<W: Word>(&self, index: usize, ciphertext: &mut [W]) {
        let (mask, body) = ciphertext.split_at_mut(self.shape.dimension);
        body[0] = self.bodies.as_slice()[index];
        let place = self.first + index;
        match self.form {
            MaskForm::Seeded(seed) => fill_mask(seed, Nonce::Ciphertext(place), self.shape, mask),
            MaskForm::Ring { degree, .. } => {
                extract(self.ring_mask(index), degree, place % degree, mask);
            }
        }
    }
}

/// The bits of a body, beside masks of `mask_bits`.
pub(crate) const fn body_bits(mask_bits: u32) -> u32 {
    mask_bits.next_multiple_of(8)
}
