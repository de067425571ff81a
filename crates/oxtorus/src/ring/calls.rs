//! The server's calls in the memory ring.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use oxtorus_tfhe_cpu::TARGET_LOG2_FAILURE;
use oxtorus_tfhe_cpu::memory::{
    DEGREE, Operand, ROWS, RingNoise, RingSum, Select, TRLWE, Variance,
};

use super::{Tlwe, Trgsw, Trlwe};
use crate::encrypted::{Parts, check_range};
use crate::error::check_length;
use crate::evaluator::chunks;
use crate::key::KeyTag;
use crate::memory::{Entry, Ring, Spectra, public_rows};
use crate::pace::Pacer;
use crate::processor::Buffer;
use crate::{Bits, Encrypted, Error, Resident, Result, Stream};

/// The most rotations of one piece of a call, whose work then takes about 800 MB.
const ROTATED_AT_ONCE: usize = 1056;

/// A [`Stream`] with the calls of the memory ring.
#[derive(Clone, Copy, Debug)]
pub struct RingStream<'a> {
    pub(super) stream: &'a Stream,
}

/// [`Trgsw`] ciphertexts on a device, transformed for products. Clones share them.
#[derive(Clone)]
pub struct Selectors {
    key: KeyTag,
    spectra: Arc<Spectra>,
    range: Range<usize>,
    noise: Variance,
}

impl Selectors {
    /// The number of ciphertexts.
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    /// Some of them, with no copy.
    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        check_range(&range, self.len())?;
        Ok(Self {
            range: self.range.start + range.start..self.range.start + range.end,
            ..self.clone()
        })
    }
}

impl fmt::Debug for Selectors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Selectors({} of {}, key {})", self.len(), self.key.parameters, self.key.id)
    }
}

impl Stream {
    /// The calls of the memory ring, if the stream's evaluator has a memory key.
    pub fn ring(&self) -> Result<RingStream<'_>> {
        self.evaluator.rings().map(|_| RingStream { stream: self })
    }
}

/// X^`power` times a ciphertext.
fn turned(batch: &Buffer, index: usize, power: isize) -> Operand<'_, Buffer> {
    Operand { batch, index, power: power.rem_euclid(2 * DEGREE as isize) as usize }
}

impl RingStream<'_> {
    /// Each bit as a TRGSW ciphertext.
    pub fn circuit_bootstrap(&self, bits: &Resident<Bits>) -> Result<Resident<Trgsw>> {
        self.check_bits(bits)?;
        self.call(self.noise()?.product, |ring| {
            in_pieces(ring, bits.len(), ROWS, |piece| {
                let rotated = ring.rotate_all(&enter(ring, bits, piece.clone())?, piece.len())?;
                ring.selector_rows(&rotated, piece.len())
            })
        })
    }

    /// Takes TRGSW ciphertexts to the domain of the FFT, once for any number of products.
    pub fn transform(&self, ciphertexts: &Resident<Trgsw>) -> Result<Selectors> {
        self.check(ciphertexts)?;
        let spectra = self.with_ring(|ring| ring.transform(&ciphertexts.buffer))?.into();
        let Resident { key, label: noise, .. } = *ciphertexts;
        Ok(Selectors { key, spectra, range: 0..ciphertexts.len(), noise })
    }

    /// Each ciphertext if its selector is 1, and else zeros. A lone selector serves all.
    pub fn external_product(
        &self,
        selectors: &Selectors,
        values: &Resident<Trlwe>,
    ) -> Result<Resident<Trlwe>> {
        self.check(values)?;
        self.choose(selectors, values, 0, None)
    }

    /// Each ciphertext of `one` if its selector is 1, and else that of `zero`. A lone selector serves all.
    pub fn cmux(
        &self,
        selectors: &Selectors,
        one: &Resident<Trlwe>,
        zero: &Resident<Trlwe>,
    ) -> Result<Resident<Trlwe>> {
        [one, zero].into_iter().try_for_each(|values| self.check(values))?;
        check_length(one.len(), zero.len())?;
        self.choose(selectors, one, 0, Some(zero))
    }

    /// Every ciphertext times X^(`step`·number), where `number` has its lowest bit first. A negative
    /// step moves bits toward coefficient 0, and those that leave one end come back at the other.
    pub fn blind_rotate(
        &self,
        number: &Selectors,
        step: isize,
        values: &Resident<Trlwe>,
    ) -> Result<Resident<Trlwe>> {
        let (mut values, mut step) = (self.rotate(values, 0)?, step % (2 * DEGREE as isize));
        for bit in 0..number.len() {
            values = self.choose(&number.slice(bit..bit + 1)?, &values, step, Some(&values))?;
            step = 2 * step % (2 * DEGREE as isize);
        }
        Ok(values)
    }

    /// Every ciphertext times X^`power`.
    pub fn rotate(&self, values: &Resident<Trlwe>, power: isize) -> Result<Resident<Trlwe>> {
        self.check(values)?;
        let all = (0..values.len()).map(|index| turned(&values.buffer, index, power));
        self.call(values.label, |ring| ring.gather(all))
    }

    /// The sums, which XOR the bits.
    pub fn xor(&self, a: &Resident<Trlwe>, b: &Resident<Trlwe>) -> Result<Resident<Trlwe>> {
        [a, b].into_iter().try_for_each(|values| self.check(values))?;
        check_length(a.len(), b.len())?;
        let sum = |index| RingSum {
            terms: [a, b].map(|x| turned(&x.buffer, index, 0)).into(),
            constant: 0,
        };
        let sums = Vec::from_iter((0..a.len()).map(sum));
        self.call(a.label.plus_correlated(b.label), |ring| ring.sum(&sums))
    }

    /// A batch of the ciphertexts at these positions of their batches.
    pub fn gather<'b>(
        &self,
        picks: impl IntoIterator<Item = (&'b Resident<Trlwe>, usize)>,
    ) -> Result<Resident<Trlwe>> {
        let (mut all, mut noise) = (Vec::new(), Variance::default());
        for (values, index) in picks {
            self.check(values)?;
            check_range(&(index..index.saturating_add(1)), values.len())?;
            all.push(turned(&values.buffer, index, 0));
            noise = noise.max(values.label);
        }
        self.call(noise, |ring| ring.gather(all.into_iter()))
    }

    /// Noiseless ciphertexts of public bits, laid out as by [`encrypt_trlwe`](crate::ClientKey::encrypt_trlwe).
    pub fn public(&self, bits: &[bool]) -> Result<Resident<Trlwe>> {
        let layout = oxtorus_circuit::map::memory::Layout {
            words: bits.len().div_ceil(DEGREE),
            width: DEGREE,
            packed_bits: DEGREE,
        };
        let rows = public_rows(&layout, bits.iter().copied())?;
        self.call(Variance::default(), |ring| ring.pacer.queue.upload(&rows, 0..rows.len()))
    }

    /// Bootstraps bits of the gates into the first `width` coefficients of each ciphertext. The
    /// other coefficients are 0.
    pub fn to_trlwe(&self, bits: &Resident<Bits>, width: usize) -> Result<Resident<Trlwe>> {
        self.check_bits(bits)?;
        check_width(width)?;
        if !bits.len().is_multiple_of(width) {
            return Err(Error::ValueWidth { width, found: bits.len() });
        }
        self.bootstrap(bits.len() / width, width, |ring, piece| enter(ring, bits, piece))
    }

    /// Bootstraps the first `width` coefficients of each ciphertext, and clears the others.
    pub fn refresh(&self, values: &Resident<Trlwe>, width: usize) -> Result<Resident<Trlwe>> {
        self.check(values)?;
        check_width(width)?;
        self.bootstrap(values.len(), width, |ring, piece| {
            let bit = |bit: usize| turned(&values.buffer, bit / width, -((bit % width) as isize));
            ring.key_switch(&ring.extract(&Vec::from_iter(piece.map(bit)))?)
        })
    }

    /// Sample extraction: these coefficients of the first ciphertext, then of the next, and so on.
    pub fn extract(
        &self,
        values: &Resident<Trlwe>,
        coefficients: Range<usize>,
    ) -> Result<Resident<Tlwe>> {
        self.check(values)?;
        check_range(&coefficients, DEGREE)?;
        let of = |index| {
            coefficients.clone().map(move |at| turned(&values.buffer, index, -(at as isize)))
        };
        let all = Vec::from_iter((0..values.len()).flat_map(of));
        self.call(values.label, |ring| ring.extract(&all))
    }

    /// Takes extracted ciphertexts to the small key.
    pub fn key_switch(&self, extracted: &Resident<Tlwe>) -> Result<Resident<Tlwe>> {
        self.check(extracted)?;
        self.call(extracted.label, |ring| ring.key_switch(&extracted.buffer))
    }

    /// Bootstraps extracted ciphertexts to bits of the gates, with the key switch if they still need it.
    pub fn to_bits(&self, extracted: &Resident<Tlwe>) -> Result<Resident<Bits>> {
        self.check(extracted)?;
        let is_switched = extracted.buffer.shape() == extracted.key.parameters.small_shape();
        let buffer = self.with_ring(|ring| match is_switched {
            true => ring.leave(&extracted.buffer),
            false => ring.leave(&ring.key_switch(&extracted.buffer)?),
        })?;
        Ok(Resident { key: extracted.key, buffer, label: 1 })
    }

    fn choose(
        &self,
        selectors: &Selectors,
        one: &Resident<Trlwe>,
        power: isize,
        zero: Option<&Resident<Trlwe>>,
    ) -> Result<Resident<Trlwe>> {
        self.stream.evaluator.key.check(&selectors.key)?;
        let stride = usize::from(selectors.len() != 1);
        check_length(one.len() * stride, selectors.len() * stride)?;
        let (formulas, before) =
            (self.noise()?, zero.map_or(one.label, |zero| zero.label.max(one.label)));
        let noise = before.plus(selectors.noise).plus(Variance::gaussian(2.0 * formulas.fresh));
        // Equal digits would leave equal noise. This number grows along every chain of products.
        let salt = (2.0 * noise.total / formulas.fresh_product.total) as usize;
        self.call(noise, |ring| {
            let select = |index| Select {
                selector: (&*selectors.spectra, selectors.range.start + index * stride),
                one: turned(&one.buffer, index, power),
                zero: zero.map_or_else(|| ring.zero(), |zero| turned(&zero.buffer, index, 0)),
            };
            ring.select_salted((0..one.len()).map(select).collect(), salt)
        })
    }

    /// Rotates `width` bits into each of `count` ciphertexts. `small` gives a range of those bits.
    fn bootstrap(
        &self,
        count: usize,
        width: usize,
        small: impl Fn(&Ring, Range<usize>) -> Result<Buffer>,
    ) -> Result<Resident<Trlwe>> {
        self.call(self.noise()?.after_products(0, 0), |ring| {
            let mut all = ring.allocate(TRLWE, count)?;
            for piece in chunks(0..count, 2 * ROTATED_AT_ONCE / width) {
                let bits = small(ring, piece.start * width..piece.end * width)?;
                let bits = ring.isolate(&ring.rotate_all(&bits, 0)?)?;
                let word = |word| RingSum {
                    terms: (0..width)
                        .map(|bit| turned(&bits, word * width + bit, bit as isize))
                        .collect(),
                    constant: 0,
                };
                let words = ring.sum(&Vec::from_iter((0..piece.len()).map(word)))?;
                ring.copy_bytes(
                    &words,
                    0..words.len() * TRLWE.bytes(),
                    &mut all,
                    piece.start * TRLWE.bytes(),
                )?;
            }
            Ok(all)
        })
    }

    /// Queues work whose result has this noise, unless that is too much.
    fn call<T>(
        &self,
        noise: Variance,
        work: impl FnOnce(&Ring) -> Result<Buffer>,
    ) -> Result<Resident<T>>
    where
        T: Encrypted + Parts<Label = Variance>,
    {
        let log2_failure = self.noise()?.log2_read_failure(noise);
        if log2_failure > TARGET_LOG2_FAILURE {
            return Err(Error::RingTooNoisy { log2_failure });
        }
        Ok(Resident { key: self.stream.evaluator.key, buffer: self.with_ring(work)?, label: noise })
    }

    pub(super) fn with_ring<T>(&self, work: impl FnOnce(&Ring) -> Result<T>) -> Result<T> {
        let Stream { evaluator, device, queue, .. } = self.stream;
        let pacer = Pacer::new(queue, evaluator.watchers());
        let result = work(&Ring { device: &evaluator.rings()?.devices[*device], pacer: &pacer })?;
        self.stream.end_call().map(|()| result)
    }

    fn noise(&self) -> Result<RingNoise> {
        Ok(self.stream.evaluator.rings()?.noise)
    }

    fn check<T: Encrypted>(&self, operand: &Resident<T>) -> Result<()> {
        self.stream.evaluator.key.check(&operand.key)
    }

    pub(super) fn check_bits(&self, bits: &Resident<Bits>) -> Result<()> {
        self.check(bits)?;
        let (noise, gates) = (self.noise()?, bits.key.parameters.noise());
        let limit = TARGET_LOG2_FAILURE.max(noise.log2_entry_failure(gates.select_weight()));
        let fits = |&weight: &u32| noise.log2_entry_failure(weight) <= limit;
        let budget = (1..=gates.and_budget().min(bits.label)).rev().find(fits).unwrap_or(1);
        if bits.label > budget {
            Err(Error::TooNoisy { budget, found: bits.label.into() })
        } else {
            Ok(())
        }
    }
}

fn check_width(width: usize) -> Result<()> {
    if (1..=DEGREE).contains(&width) {
        Ok(())
    } else {
        Err(Error::OutOfRange { start: 0, end: width, len: DEGREE })
    }
}

/// Takes some bits to the small key, each with salts of its own.
pub(super) fn enter(ring: &Ring, bits: &Resident<Bits>, range: Range<usize>) -> Result<Buffer> {
    let entries = range.map(|position| Entry { position, salts: position as u32 });
    ring.enter(&bits.buffer, &Vec::from_iter(entries))
}

/// Joins what `work` makes of each piece of `count` elements: `each` TRLWE ciphertexts for every one.
fn in_pieces(
    ring: &Ring,
    count: usize,
    each: usize,
    work: impl Fn(Range<usize>) -> Result<Buffer>,
) -> Result<Buffer> {
    if count <= ROTATED_AT_ONCE {
        return work(0..count);
    }
    let (mut all, size) = (ring.allocate(TRLWE, count * each)?, each * TRLWE.bytes());
    for piece in chunks(0..count, ROTATED_AT_ONCE) {
        ring.copy_bytes(
            &work(piece.clone())?,
            0..piece.len() * size,
            &mut all,
            piece.start * size,
        )?;
    }
    Ok(all)
}
