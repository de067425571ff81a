//! The modulus switch, the blind rotation and the sample extraction.

use std::sync::atomic::{AtomicBool, Ordering};

use oxtorus_threads::in_pool;
use rayon::prelude::*;

use crate::math::aligned::Aligned;
use crate::scheme::digits::Decomposer;
use crate::scheme::groups::group_size;
use crate::scheme::ring::extract;
use crate::{Batch, InstructionSet, Parameters, Result, Shape, Word, with_word};

/// A bootstrapping key in the domain of a transform.
pub(super) trait ExternalProduct: Sync {
    /// Space that one thread reuses from step to step.
    type Scratch;

    fn scratch(&self) -> Self::Scratch;

    /// Adds K ⊡ `source` to `sum`. K is the step's TRGSW ciphertext if there is no `bundle`, and
    /// otherwise Σ (X^bundle[t] − 1)·K_t over its three.
    fn add_product<W: Word>(
        &self,
        step: usize,
        bundle: Option<[usize; 3]>,
        source: &[W],
        sum: &mut [W],
        scratch: &mut Self::Scratch,
    );
}

/// Blind rotations under one key.
pub(super) struct Rotation<'a, K> {
    pub(super) parameters: &'a Parameters,
    pub(super) instructions: InstructionSet,
    pub(super) key: &'a K,
    /// Once it is set, the results mean nothing.
    pub(super) stop: &'a AtomicBool,
}

impl<K: ExternalProduct> Rotation<'_, K> {
    /// Rotates each small ciphertext through its own table. The results are extracted, unless `to`
    /// has room for whole accumulators.
    pub(super) fn apply<T: AsRef<[u64]> + Sync>(
        &self,
        to: Shape,
        input: &Batch,
        tables: &[T],
    ) -> Result<Batch> {
        let from = self.parameters.small_shape();
        let mut output = Batch::try_zeroed(to, input.len())?;
        let group = group_size(input.len());
        let inputs =
            input.as_slice().par_chunks(group * from.words()).zip(tables.par_chunks(group));
        with_word!(to.word_bits(), W => {
            let outputs = output.as_mut_slice::<W>().par_chunks_mut(group * to.words());
            in_pool(|| inputs.zip(outputs).try_for_each(|((inputs, tables), outputs)| {
                self.rotate_group(inputs, tables, outputs)
            }))?;
        });
        Ok(output)
    }

    /// Takes the whole group through each step, so that the key is read from memory once.
    fn rotate_group<W: Word>(
        &self,
        inputs: &[u32],
        tables: &[impl AsRef<[u64]>],
        outputs: &mut [W],
    ) -> Result<()> {
        let (set, degree) = (self.parameters, self.parameters.ring_degree());
        let size = set.columns() * degree;
        let switch = |input| switch_modulus(set, input);
        let switched: Vec<_> = inputs.chunks(set.small_shape().words()).map(switch).collect();
        let mut accumulators = Aligned::<W>::try_zeroed(tables.len() * size)?;
        for ((accumulator, table), powers) in
            accumulators.chunks_mut(size).zip(tables).zip(&switched)
        {
            load_table(
                table.as_ref(),
                powers[set.lwe_dimension()],
                &mut accumulator[size - degree..],
            );
        }

        let decomposers = [set.mask_gadget(), set.body_gadget()].map(Decomposer::<W>::new);
        let (mut source, mut scratch) = (Aligned::zeroed(size), self.key.scratch());
        for step in (0..set.steps()).take_while(|_| !self.stop.load(Ordering::Relaxed)) {
            for (accumulator, powers) in accumulators.chunks_mut(size).zip(&switched) {
                let bundle = set.bundled().then(|| {
                    let (x, y) = (powers[2 * step], powers[2 * step + 1]);
                    [x + y, x, y]
                });
                let columns = accumulator.chunks_mut(degree).zip(source.chunks_mut(degree));
                self.instructions.vectorize(
                    #[inline(always)]
                    || {
                        for (column, (polynomial, source)) in columns.enumerate() {
                            if bundle.is_some() {
                                take_and_round(
                                    polynomial,
                                    &decomposers[column / set.ring_rank()],
                                    source,
                                );
                            } else {
                                rotate_and_subtract(polynomial, powers[step], source);
                            }
                        }
                    },
                );
                self.key.add_product(step, bundle, &source, accumulator, &mut scratch);
            }
        }

        if outputs.len() == accumulators.len() {
            outputs.copy_from_slice(&accumulators);
            return Ok(());
        }
        let outputs = outputs.chunks_mut(set.ring_shape().words());
        for (accumulator, output) in accumulators.chunks(size).zip(outputs) {
            extract(accumulator, degree, 0, output);
        }
        Ok(())
    }
}

/// Rounds a small ciphertext to Z/2N. The body absorbs half of the mask's rounding errors, which is
/// their expected effect under a binary key.
fn switch_modulus(parameters: &Parameters, ciphertext: &[u32]) -> Vec<usize> {
    let modulus = 2 * parameters.ring_degree();
    // Halving cuts toward zero at the torus's own width, so words are not left top-aligned.
    let native = |word: u32| i64::from(word >> (32 - parameters.lwe_bits()));
    let dropped = parameters.lwe_bits() - modulus.ilog2();
    let round = |value: i64| (value + (1 << (dropped - 1))) >> dropped;
    let (mask, body) = ciphertext.split_at(parameters.lwe_dimension());
    let mask = mask.iter().map(|&word| native(word));
    let errors: i64 = mask.clone().map(|value| value - (round(value) << dropped)).sum();
    let values = mask.chain([native(body[0]) - errors / 2]);
    values.map(|value| round(value) as usize & (modulus - 1)).collect()
}

/// Writes X^−power times the test polynomial.
fn load_table<W: Word>(table: &[u64], power: usize, body: &mut [W]) {
    let degree = body.len();
    for (index, word) in (power..).zip(body) {
        let entry = W::from_top(table[index % degree * table.len() / degree]);
        // X^N = −1, so every other turn around the ring changes the sign.
        *word = if index & degree == 0 { entry } else { entry.negated() };
    }
}

/// A bundled step replaces the accumulator by its product with the noiseless TRGSW of 1 plus the
/// key's terms. The first part only rounds it to the gadget's precision.
#[inline(always)]
fn take_and_round<W: Word>(polynomial: &mut [W], decomposer: &Decomposer<W>, source: &mut [W]) {
    let decomposer = *decomposer;
    for (word, source) in polynomial.iter_mut().zip(source) {
        (*source, *word) = (*word, decomposer.round(*word));
    }
}

/// Writes (X^power − 1) times a polynomial, for a power below 2N.
#[inline(always)]
fn rotate_and_subtract<W: Word>(polynomial: &[W], power: usize, difference: &mut [W]) {
    let degree = polynomial.len();
    let (shift, sign) = if power < degree { (power, 1) } else { (power - degree, -1) };
    for (start, from, count, sign) in
        [(0, degree - shift, shift, -sign), (shift, 0, degree - shift, sign)]
    {
        let pairs = polynomial[from..].iter().zip(&polynomial[start..]);
        for (word, (moved, kept)) in difference[start..][..count].iter_mut().zip(pairs) {
            *word = moved.times(sign).minus(*kept);
        }
    }
}
