//! External products through the f64 FFT.

use bytemuck::Zeroable;
use num_complex::Complex;
use oxtorus_threads::in_pool;
use rayon::prelude::*;

use super::rotation::ExternalProduct;
use crate::math::aligned::Aligned;
use crate::math::fft::{Fft, ROUNDER};
use crate::math::simd::{Lanes, VectorLoop};
use crate::scheme::digits::Decomposer;
use crate::{InstructionSet, Parameters, Result, Word, Words, with_word};

/// A cache line between spectra, so that their equal positions fall in different cache sets.
const PADDING: usize = Aligned::<f64>::LINE;

/// The bootstrapping key as spectra.
pub(super) struct FourierKey {
    parameters: Parameters,
    fft: Fft,
    /// For each step, complex vectors `[position][column][row][term]`: the order of their use.
    steps: Vec<Aligned<f64>>,
}

pub(super) struct Scratch {
    digits: Aligned<f64>,
    products: Aligned<f64>,
}

impl FourierKey {
    pub(super) fn new(
        parameters: Parameters,
        words: &Words,
        instructions: InstructionSet,
    ) -> Result<Self> {
        let fft = Fft::new(parameters.ring_degree(), instructions);
        let step_size = words.len() / parameters.steps();
        let steps = with_word!(words.bits(), W => {
            let steps = words.as_slice::<W>().par_chunks(step_size);
            in_pool(|| steps.map(|step| transform_step(&parameters, &fft, step)).collect::<Result<_>>())?
        });
        Ok(Self { parameters, fft, steps })
    }
}

fn transform_step<W: Word>(
    parameters: &Parameters,
    fft: &Fft,
    words: &[W],
) -> Result<Aligned<f64>> {
    let (degree, lanes) = (parameters.ring_degree(), fft.instructions.lanes());
    let (terms, rows, columns) = (parameters.terms(), parameters.rows(), parameters.columns());
    let mut spectra = Aligned::try_zeroed(words.len())?;
    let mut spectrum = Aligned::zeroed(degree);
    for (index, polynomial) in words.chunks(degree).enumerate() {
        to_spectrum(fft, polynomial, &mut spectrum);
        let (term, row, column) = (index / columns / rows, index / columns % rows, index % columns);
        let offset = ((column * rows + row) * terms + term) * 2 * lanes;
        let (re, im) = spectrum.split_at(degree / 2);
        let positions = spectra.chunks_mut(terms * rows * columns * 2 * lanes);
        for (position, (re, im)) in positions.zip(re.chunks(lanes).zip(im.chunks(lanes))) {
            position[offset..][..lanes].copy_from_slice(re);
            position[offset + lanes..][..lanes].copy_from_slice(im);
        }
    }
    Ok(spectra)
}

/// Transforms a polynomial of a key. It is scaled so that products come out of the inverse
/// transform as [`to_word`] takes them: in units at 32 bits, and in turns of the torus at 64.
fn to_spectrum<W: Word>(fft: &Fft, polynomial: &[W], spectrum: &mut [f64]) {
    let unit = if W::BITS == 32 { 1.0 } else { 2f64.powi(-64) };
    let scale = unit * 2.0 / polynomial.len() as f64;
    for (value, word) in spectrum.iter_mut().zip(polynomial) {
        *value = word.to_signed() as f64 * scale;
    }
    fft.forward(spectrum);
}

/// [`to_spectrum`] for polynomials that lie end to end.
pub(crate) fn to_spectra<W: Word>(fft: &Fft, degree: usize, words: &[W]) -> Result<Aligned<f64>> {
    let mut spectra = Aligned::try_zeroed(words.len())?;
    let pairs = words.par_chunks(degree).zip(spectra.par_chunks_mut(degree));
    in_pool(|| pairs.for_each(|(polynomial, spectrum)| to_spectrum(fft, polynomial, spectrum)));
    Ok(spectra)
}

/// The torus word nearest to a coefficient of a product.
#[inline(always)]
pub(crate) fn to_word<W: Word>(value: f64) -> W {
    if W::BITS == 32 {
        return W::from_signed((value + ROUNDER).to_bits() as i64);
    }
    // Adding 3 to a fraction in [−1/2, 1/2] leaves it in the mantissa, in units of 2^-51, which
    // is finer than the transform's error.
    let fraction = value - ((value + ROUNDER) - ROUNDER);
    W::from_top((fraction + 3.0).to_bits() << 13)
}

impl ExternalProduct for FourierKey {
    type Scratch = Scratch;

    fn scratch(&self) -> Scratch {
        let spectra = |count| Aligned::zeroed(count * (self.parameters.ring_degree() + PADDING));
        Scratch {
            digits: spectra(self.parameters.rows()),
            products: spectra(self.parameters.columns()),
        }
    }

    fn add_product<W: Word>(
        &self,
        step: usize,
        bundle: Option<[usize; 3]>,
        source: &[W],
        sum: &mut [W],
        Scratch { digits, products }: &mut Scratch,
    ) {
        let (fft, degree) = (&self.fft, self.parameters.ring_degree());
        let rows = self.parameters.row_digits().zip(digits.chunks_mut(degree + PADDING));
        for ((column, gadget, level), spectrum) in rows {
            let (words, spectrum) = (&source[column * degree..], &mut spectrum[..degree]);
            fft.instructions.vectorize(
                #[inline(always)]
                || {
                    let (decomposer, level) = (Decomposer::new(gadget), level);
                    for (value, &word) in spectrum.iter_mut().zip(words) {
                        *value = decomposer.digit(word, level).into();
                    }
                },
            );
            fft.forward(spectrum);
        }

        let key = &self.steps[step];
        match bundle {
            Some(powers) => {
                fft.instructions.run(Multiply { fft, degree, key, powers, digits, products })
            }
            None => {
                fft.instructions.run(Multiply { fft, degree, key, powers: [0], digits, products })
            }
        }

        for (words, spectrum) in sum.chunks_mut(degree).zip(products.chunks_mut(degree + PADDING)) {
            fft.inverse(&mut spectrum[..degree]);
            fft.instructions.vectorize(
                #[inline(always)]
                || {
                    for (word, &value) in words.iter_mut().zip(spectrum.iter()) {
                        *word = word.plus(to_word(value));
                    }
                },
            );
        }
    }
}

/// The pointwise product of the digits' spectra with one step of the key.
struct Multiply<'a, const TERMS: usize> {
    fft: &'a Fft,
    degree: usize,
    key: &'a [f64],
    /// The monomial of each term of a bundle; unused for a single term.
    powers: [usize; TERMS],
    digits: &'a [f64],
    products: &'a mut [f64],
}

impl<const TERMS: usize> VectorLoop for Multiply<'_, TERMS> {
    type Output = ();

    #[inline(always)]
    fn run<S: Lanes<L>, const L: usize>(self, simd: S) {
        let Self { fft, powers, .. } = self;
        let (half, stride) = (self.degree / 2 / L, (self.degree + PADDING) / L);
        let digits: &[S::f64s] = bytemuck::cast_slice(self.digits);
        let products: &mut [S::f64s] = bytemuck::cast_slice_mut(self.products);
        let (rows, columns) = (digits.len() / stride, products.len() / stride);
        let mut key = bytemuck::cast_slice::<_, Complex<S::f64s>>(self.key).as_chunks::<TERMS>().0;

        let mut lane_factors = [Complex::zeroed(); TERMS];
        for term in 0..TERMS {
            lane_factors[term] = fft.monomial_lanes::<S, L>(powers[term]);
        }
        for position in 0..half {
            let mut factors = lane_factors;
            for (factor, &power) in factors.iter_mut().zip(&powers) {
                *factor = simd
                    .complex_mul(*factor, simd.splat_complex(fft.monomial_vector(power, position)));
                factor.re = simd.sub_f64s(factor.re, simd.splat_f64s(1.0));
            }
            for column in 0..columns {
                let entries;
                (entries, key) = key.split_at(rows);
                let mut sums = [Complex::zeroed(); TERMS];
                for (row, entry) in entries.iter().enumerate() {
                    let at = row * stride + position;
                    let digit = Complex::new(digits[at], digits[at + half]);
                    for term in 0..TERMS {
                        sums[term] = simd.complex_mul_add(digit, entry[term], sums[term]);
                    }
                }
                let mut product =
                    if TERMS == 1 { sums[0] } else { simd.complex_mul(factors[0], sums[0]) };
                for term in 1..TERMS {
                    product = simd.complex_mul_add(factors[term], sums[term], product);
                }
                let at = column * stride + position;
                (products[at], products[at + half]) = (product.re, product.im);
            }
        }
    }
}
