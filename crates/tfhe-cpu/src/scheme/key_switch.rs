//! The key switch from the ring's level to the small one.

use oxtorus_threads::in_pool;
use rayon::prelude::*;

use crate::math::aligned::Aligned;
use crate::scheme::digits::Decomposer;
use crate::scheme::groups::group_size;
use crate::scheme::torus::{add_multiple, round};
use crate::{Batch, InstructionSet, KeySwitchForm, Parameters, Result, Word, with_word};

/// An expanded key-switching key.
pub(crate) struct KeySwitchKey {
    parameters: Parameters,
    instructions: InstructionSet,
    /// Each row is padded to whole cache lines.
    rows: Aligned<u32>,
    stride: usize,
}

impl KeySwitchKey {
    /// Takes the words of [`crate::ServerKey::key_switch_key`].
    pub(crate) fn new(
        parameters: Parameters,
        words: &[u32],
        instructions: InstructionSet,
    ) -> Result<Self> {
        let size = parameters.small_shape().words();
        let stride = size.next_multiple_of(Aligned::<u32>::LINE);
        let mut rows = Aligned::try_zeroed(parameters.key_switch_key_rows() * stride)?;
        for (padded, row) in rows.chunks_mut(stride).zip(words.chunks(size)) {
            padded[..size].copy_from_slice(row);
        }
        Ok(Self { parameters, instructions, rows, stride })
    }

    /// Switches ciphertexts that have the ring's shape.
    pub(crate) fn apply(&self, input: &Batch) -> Result<Batch> {
        let (from, to) = (self.parameters.ring_shape(), self.parameters.small_shape());
        let mut output = Batch::try_zeroed(to, input.len())?;
        let group = group_size(input.len());
        let outputs = output.as_mut_slice().par_chunks_mut(group * to.words());
        with_word!(from.word_bits(), W => {
            let inputs = input.as_slice::<W>().par_chunks(group * from.words());
            in_pool(|| inputs.zip(outputs).for_each(|(inputs, outputs)| {
                self.instructions.vectorize(#[inline(always)] || self.switch_group(inputs, outputs));
            }));
        });
        Ok(output)
    }

    /// Walks the key once, using each coefficient's rows for the whole group while they are cached.
    #[inline(always)]
    fn switch_group<W: Word>(&self, inputs: &[W], outputs: &mut [u32]) {
        let (from, to) = (self.parameters.ring_shape(), self.parameters.small_shape());
        let (gadget, stride) = (self.parameters.key_switch(), self.stride);
        let decomposer = Decomposer::<W>::new(gadget);
        let level_size = self.parameters.key_switch_multiples() * stride;
        let mut sums = Aligned::zeroed(inputs.len() / from.words() * stride);

        for (index, levels) in self.rows.chunks(gadget.levels as usize * level_size).enumerate() {
            for (input, sum) in inputs.chunks(from.words()).zip(sums.chunks_mut(stride)) {
                for (level, multiples) in (0..).zip(levels.chunks(level_size)) {
                    let digit = decomposer.digit(input[index], level);
                    let (row, factor) = match self.parameters.key_switch_form() {
                        KeySwitchForm::Multiply => (0, digit),
                        KeySwitchForm::Table => ((digit.abs() - 1).max(0) as usize, digit.signum()),
                    };
                    add_multiple(sum, &multiples[row * stride..][..stride], -factor);
                }
            }
        }

        let results = inputs.chunks(from.words()).zip(sums.chunks(stride));
        for (output, (input, sum)) in outputs.chunks_mut(to.words()).zip(results) {
            output.copy_from_slice(&sum[..to.words()]);
            let body = round(input[from.dimension].to_top(), to.torus_bits);
            output[to.dimension] = output[to.dimension].plus(body);
        }
    }
}
