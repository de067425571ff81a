//! The calls of the memory ring on the CPU.

use oxtorus_threads::in_pool;
use rayon::prelude::*;

use super::key::MemoryKey;
use super::operand::{Operand, RingSum, Select, check_index};
use super::parameters::{
    COARSE_BITS, DEGREE, KEY_GADGET, LEVELS, ROUNDS, ROWS, SELECTOR_GADGET, TRLWE, automorphism,
};
use crate::error::check_length;
use crate::evaluator::{to_spectra, to_word};
use crate::math::aligned::Aligned;
use crate::math::fft::{Fft, add_pointwise_product};
use crate::scheme::digits::Decomposer;
use crate::scheme::ring::extract;
use crate::scheme::torus::add_multiple;
use crate::{Arithmetic, Batch, CpuKey, Gadget, InstructionSet, Result, Shape, Watch, Word};

const WORDS: usize = TRLWE.words();

/// TRLWE ciphertexts as spectra.
pub struct CpuSpectra(Aligned<f64>);

/// A memory key, expanded and transformed for this CPU.
pub struct CpuMemoryKey {
    rotation: CpuKey,
    fft: Fft,
    rows: CpuSpectra,
}

/// Space that a thread reuses from product to product.
struct Scratch {
    source: Vec<u64>,
    digits: Aligned<f64>,
    products: Aligned<f64>,
}

impl CpuMemoryKey {
    /// Prepares a key.
    pub fn new(key: &MemoryKey) -> Result<Self> {
        let rotation = CpuKey::new(key.rotation_key(), Arithmetic::Fft)?;
        let fft = Fft::new(DEGREE, InstructionSet::best());
        let rows = CpuSpectra(to_spectra(&fft, DEGREE, key.rows()?.as_slice::<u64>())?);
        Ok(Self { rotation, fft, rows })
    }

    /// Rotates test polynomials by small ciphertexts, each the one that `choices` names for it, by
    /// an angle that is a multiple of [`LEVELS`].
    pub fn rotate(
        &self,
        small: &Batch,
        tests: &[u64],
        choices: &[u32],
        watch: Watch,
    ) -> Result<Batch> {
        let shape = self.rotation.parameters().small_shape();
        shape.check(small.shape())?;
        check_length("test polynomials", small.len(), choices.len())?;
        choices.iter().try_for_each(|&test| check_index(test as usize, tests.len() / DEGREE))?;
        let tests = choices.iter().map(|&test| &tests[test as usize * DEGREE..][..DEGREE]);
        let mut coarse = small.try_slice(0..small.len())?;
        coarse.as_mut_slice().chunks_mut(shape.words()).for_each(coarsen);
        self.rotation.rotate_into(TRLWE, &coarse, &Vec::from_iter(tests), watch.stop)
    }

    /// Adds up each sum.
    pub fn sum(&self, sums: &[RingSum<Batch>]) -> Result<Batch> {
        sums.iter().flat_map(|sum| &sum.terms).try_for_each(check)?;
        self.for_each(TRLWE, sums, |sum, output, _| {
            sum.terms.iter().for_each(|term| add_operand(output, term, 1));
            output[DEGREE] = output[DEGREE].plus(sum.constant);
        })
    }

    /// Does each CMUX.
    pub fn select(&self, selects: &[Select<Batch, CpuSpectra>]) -> Result<Batch> {
        for Select { selector: (spectra, index), one, zero } in selects {
            check_index(*index, spectra.0.len() / (ROWS * WORDS))?;
            [one, zero].into_iter().try_for_each(check)?;
        }
        self.for_each(TRLWE, selects, |Select { selector, one, zero }, output, scratch| {
            add_operand(output, zero, 1);
            scratch.source.fill(0);
            add_operand(&mut scratch.source, one, 1);
            add_operand(&mut scratch.source, zero, -1);
            let (CpuSpectra(spectra), index) = *selector;
            let rows = &spectra[index * ROWS * WORDS..][..ROWS * WORDS];
            self.add_product(rows, SELECTOR_GADGET, scratch, output);
        })
    }

    /// Keeps the constant coefficient of each message, and clears the others.
    pub fn trace(&self, batch: Batch) -> Result<Batch> {
        self.for_each(TRLWE, &ciphertexts(&batch)?, |input, output, scratch| {
            output.copy_from_slice(input);
            for round in 0..ROUNDS {
                output.iter_mut().for_each(|word| *word >>= 1);
                for (from, to) in output.chunks(DEGREE).zip(scratch.source.chunks_mut(DEGREE)) {
                    for (word, (place, sign)) in from.iter().zip(automorphism(round)) {
                        to[place] = word.times(sign);
                    }
                }
                add_multiple(&mut output[DEGREE..], &scratch.source[DEGREE..], 1);
                let rows = &self.rows.0[(ROWS + round * LEVELS) * WORDS..][..LEVELS * WORDS];
                self.add_product(rows, KEY_GADGET, scratch, output);
            }
        })
    }

    /// Multiplies each message by −S.
    pub fn times_secret(&self, operands: &[Operand<Batch>]) -> Result<Batch> {
        operands.iter().try_for_each(check)?;
        self.for_each(TRLWE, operands, |operand, output, scratch| {
            scratch.source.fill(0);
            add_operand(&mut scratch.source, operand, 1);
            self.add_product(&self.rows.0[..ROWS * WORDS], KEY_GADGET, scratch, output);
        })
    }

    /// The spectra of the rows of TRGSW ciphertexts.
    pub fn transform(&self, rows: &Batch) -> Result<CpuSpectra> {
        TRLWE.check(rows.shape())?;
        to_spectra(&self.fft, DEGREE, rows.as_slice::<u64>()).map(CpuSpectra)
    }

    /// The LWE ciphertext of each constant coefficient.
    pub fn extract(&self, operands: &[Operand<Batch>]) -> Result<Batch> {
        operands.iter().try_for_each(check)?;
        let shape = self.rotation.parameters().ring_shape();
        self.for_each(shape, operands, |operand, output, Scratch { source, .. }| {
            source.fill(0);
            add_operand(source, operand, 1);
            extract(source, DEGREE, 0, output);
        })
    }

    /// Takes extracted ciphertexts to the small key.
    pub fn key_switch(&self, extracted: &Batch) -> Result<Batch> {
        self.rotation.key_switch(extracted)
    }

    /// Has `work` fill a ciphertext, at first zero, for each job.
    fn for_each<J: Sync>(
        &self,
        shape: Shape,
        jobs: &[J],
        work: impl Fn(&J, &mut [u64], &mut Scratch) + Sync,
    ) -> Result<Batch> {
        let mut batch = Batch::try_zeroed(shape, jobs.len())?;
        let scratch = || Scratch {
            source: vec![0; WORDS],
            digits: Aligned::zeroed(DEGREE),
            products: Aligned::zeroed(WORDS),
        };
        let pairs = jobs.par_iter().zip(batch.as_mut_slice().par_chunks_mut(shape.words()));
        in_pool(|| pairs.for_each_init(scratch, |scratch, (job, out)| work(job, out, scratch)));
        Ok(batch)
    }

    /// Adds the product of `rows` with the digits of the source, or only of its mask if there are
    /// no more rows than that takes.
    fn add_product(&self, rows: &[f64], gadget: Gadget, scratch: &mut Scratch, sum: &mut [u64]) {
        let Scratch { source, digits, products } = scratch;
        let (fft, decomposer) = (&self.fft, Decomposer::<u64>::new(gadget));
        products.fill(0.0);
        for (index, row) in rows.chunks(WORDS).enumerate() {
            let (words, level) = (&source[index / LEVELS * DEGREE..], (index % LEVELS) as u32);
            fft.instructions.vectorize(
                #[inline(always)]
                || {
                    let (decomposer, level) = (decomposer, level);
                    for (value, &word) in digits.iter_mut().zip(words) {
                        *value = decomposer.digit(word, level).into();
                    }
                },
            );
            fft.forward(digits);
            for (product, key) in products.chunks_mut(DEGREE).zip(row.chunks(DEGREE)) {
                fft.instructions.vectorize(
                    #[inline(always)]
                    || add_pointwise_product(product, digits, key),
                );
            }
        }
        products.chunks_mut(DEGREE).for_each(|product| fft.inverse(product));
        for (word, &value) in sum.iter_mut().zip(products.iter()) {
            *word = word.plus(to_word(value));
        }
    }
}

fn check(operand: &Operand<Batch>) -> Result<()> {
    TRLWE.check(operand.batch.shape())?;
    check_index(operand.index, operand.batch.len())
}

fn ciphertexts(batch: &Batch) -> Result<Vec<&[u64]>> {
    TRLWE.check(batch.shape())?;
    Ok(batch.as_slice().chunks(WORDS).collect())
}

fn add_operand(sum: &mut [u64], operand: &Operand<Batch>, sign: i32) {
    let words = &operand.batch.as_slice::<u64>()[operand.index * WORDS..][..WORDS];
    let (shift, sign) =
        (operand.power % DEGREE, if operand.power & DEGREE == 0 { sign } else { -sign });
    for (sum, polynomial) in sum.chunks_mut(DEGREE).zip(words.chunks(DEGREE)) {
        let (kept, wrapped) = polynomial.split_at(DEGREE - shift);
        add_multiple(&mut sum[shift..], kept, sign);
        add_multiple(&mut sum[..shift], wrapped, -sign);
    }
}

/// The centred modulus switch to [`COARSE_BITS`], left on the torus.
fn coarsen(ciphertext: &mut [u32]) {
    let unit = 1_u32 << (32 - COARSE_BITS);
    let round = |word: u32| word.wrapping_add(unit / 2) & unit.wrapping_neg();
    let (body, mask) = ciphertext.split_last_mut().expect("a ciphertext has a body");
    let mut lost = 0_u32;
    for word in mask {
        lost = lost.wrapping_add((word.wrapping_sub(round(*word)) as i32 >> 1) as u32);
        *word = round(*word);
    }
    *body = round(body.wrapping_sub(lost));
}
