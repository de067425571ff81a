//! Packing on the CPU.
//!
//! The digits that a block's ciphertexts have for one row of the key form a polynomial D, so the sum
//! of their rotated key switches is B − X^−(M − 1)·Σ D·K over the rows K, where B has the bodies.
//! That takes one transform a row for the whole block.

use oxtorus_threads::in_pool;
use rayon::prelude::*;

use super::{to_spectra, to_word};
use crate::math::aligned::Aligned;
use crate::math::fft::{Fft, add_pointwise_product};
use crate::scheme::digits::Decomposer;
use crate::scheme::torus::{add_multiple, round};
use crate::{Batch, InstructionSet, PackingKey, Parameters, Result, Word, with_word};

/// The mask words whose products are summed before they are rounded. With so few, half a unit is
/// over 40 deviations of the transform's error whatever the digits, so the result is exact.
const WORDS_AT_ONCE: usize = 16;

const DEGREE: usize = PackingKey::DEGREE;
const LEVELS: usize = PackingKey::GADGET.levels as usize;

/// A packing key as spectra.
pub struct CpuPacker {
    parameters: Parameters,
    fft: Fft,
    /// `[kN][level][polynomial][M]`, divided by M/2, which the inverse transform multiplies by.
    spectra: Aligned<f64>,
}

impl CpuPacker {
    /// Expands and transforms the key.
    pub fn new(key: &PackingKey) -> Result<Self> {
        let (parameters, words) = (key.parameters(), key.words()?);
        let fft = Fft::new(DEGREE, InstructionSet::best());
        let spectra = to_spectra(&fft, DEGREE, &words)?;
        Ok(Self { parameters, fft, spectra })
    }

    /// One ring ciphertext for every M inputs or fewer, in [`PackingKey::block_shape`].
    pub fn pack(&self, inputs: &Batch) -> Result<Batch> {
        let shape = self.parameters.ring_shape();
        shape.check(inputs.shape())?;
        let block_shape = PackingKey::block_shape(&self.parameters);
        let mut blocks = Batch::try_zeroed(block_shape, inputs.len().div_ceil(DEGREE))?;
        let rings = blocks.as_mut_slice().par_chunks_mut(block_shape.words());
        with_word!(shape.word_bits(), W => {
            let work = rings.zip(inputs.as_slice::<W>().par_chunks(DEGREE * shape.words()));
            in_pool(|| work.for_each(|(ring, inputs)| self.pack_block(inputs, ring)));
        });
        Ok(blocks)
    }

    fn pack_block<W: Word>(&self, inputs: &[W], ring: &mut [u32]) {
        let shape = self.parameters.ring_shape();
        let starts = (0..shape.dimension).into_par_iter().step_by(WORDS_AT_ONCE);
        let sum = starts.map(|start| self.products(inputs, start)).reduce_with(|mut sum, other| {
            add_multiple(&mut sum, &other, 1);
            sum
        });
        ring.copy_from_slice(&sum.expect("a mask has words"));
        // −X^−(M − 1) is X.
        for polynomial in ring.chunks_mut(DEGREE) {
            polynomial.rotate_right(1);
            polynomial[0] = polynomial[0].negated();
        }
        for (word, input) in ring[shape.dimension..].iter_mut().zip(inputs.chunks(shape.words())) {
            *word = word.plus(round(input[shape.dimension].to_top(), u32::BITS));
        }
    }

    /// Σ D·K over the rows of [`WORDS_AT_ONCE`] mask words from `start` on.
    fn products<W: Word>(&self, inputs: &[W], start: usize) -> Vec<u32> {
        let shape = self.parameters.ring_shape();
        let row_size = shape.dimension + DEGREE;
        let mut words = vec![0; WORDS_AT_ONCE * DEGREE];
        for (place, input) in inputs.chunks(shape.words()).enumerate() {
            for (offset, &word) in input[start..][..WORDS_AT_ONCE].iter().enumerate() {
                words[offset * DEGREE + place] = u32::from_top(word.to_top());
            }
        }

        let decomposer = Decomposer::<u32>::new(PackingKey::GADGET);
        let (mut digits, mut sums) = (Aligned::zeroed(DEGREE), Aligned::zeroed(row_size));
        let rows = self.spectra[start * LEVELS * row_size..].chunks(row_size);
        for (index, row) in rows.take(WORDS_AT_ONCE * LEVELS).enumerate() {
            let (words, level) = (&words[index / LEVELS * DEGREE..], (index % LEVELS) as u32);
            self.fft.instructions.vectorize(
                #[inline(always)]
                || {
                    for (value, &word) in digits.iter_mut().zip(words) {
                        *value = decomposer.digit(word, level).into();
                    }
                    self.fft.forward(&mut digits);
                    for (sum, key) in sums.chunks_mut(DEGREE).zip(row.chunks(DEGREE)) {
                        add_pointwise_product(sum, &digits, key);
                    }
                },
            );
        }
        sums.chunks_mut(DEGREE).for_each(|spectrum| self.fft.inverse(spectrum));
        sums.iter().map(|&value| to_word(value)).collect()
    }
}
