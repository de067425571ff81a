//! Linear maps on the slots of a row, as sums of rotations times diagonals.

use std::collections::{BTreeMap, BTreeSet};

use oxtorus_rlwe_cpu::{
    Basis, Batch, Embedding, Form, Noise, NoiseModel, Op, Shape, Steps, rotation_element,
};

use super::state::{Cipher, State};
use super::steps::product_state;
use crate::engine::{Buffer, DeviceCache, Worker};
use crate::key_name::KeyName;
use crate::{Error, Parameters, Result, Scheme};

/// A giant step takes about as long as this many baby steps.
const GIANT_COST: usize = 5;
/// The memory of a key counts as this many.
const KEY_COST: usize = 2;
/// A GPU repeats the baby steps for each group of this many giants.
const GIANTS_AT_ONCE: usize = 4;
/// Thin diagonals are whole while they are encoded, so only this many are at a time.
const ENCODED_AT_ONCE: usize = 16;

/// One period of a diagonal, twice: its real and its imaginary parts as the bits of `f64`, or its
/// residues in either row.
pub type Diagonal = Vec<u64>;

/// The roots that the slots are values at.
#[derive(Clone, Copy, PartialEq)]
pub enum Generator {
    /// The powers of 3, as everywhere else.
    Three,
    /// Those of −3, at which odd slots of CKKS read as their conjugates and X^(N/2) is always i.
    MinusThree,
}

impl Generator {
    /// The element that rotates left by `step`.
    pub fn element(self, step: usize, degree: usize) -> usize {
        let element = rotation_element(step as i64, degree);
        if self == Self::MinusThree && step % 2 == 1 { 2 * degree - element } else { element }
    }
}

/// Slot p becomes Σ diagonal_k\[p\]·x\[p + k\] over the offsets k.
pub struct Diagonals {
    steps: Steps,
    /// For each term, rotated against its giant step.
    values: Vec<Diagonal>,
    /// For CKKS, the largest entry.
    peak: f64,
    encoded: DeviceCache<(Basis, Embedding)>,
}

impl Diagonals {
    /// There is at least one. They have one period, a power of two from 2, and offsets below N/2.
    pub fn new(
        parameters: &Parameters,
        generator: Generator,
        by_offset: BTreeMap<usize, Diagonal>,
    ) -> Self {
        let (degree, offsets) = (parameters.degree(), Vec::from_iter(by_offset.keys().copied()));
        let splits = (0..degree.ilog2()).map(|bits| Split::new(&offsets, 1 << bits));
        let split = splits.min_by_key(Split::cost).expect("a row has slots");
        let index = |steps: &[usize], step| steps.partition_point(|&other| other < step);
        let (mut terms, mut values, mut peak) = (Vec::new(), Vec::new(), 0f64);
        for (offset, mut diagonal) in by_offset {
            let (baby, period) = (offset % split.size, diagonal.len() / 2);
            terms.push([index(&split.giants, offset - baby), index(&split.babies, baby)]);
            diagonal.chunks_mut(period).for_each(|it| it.rotate_right((offset - baby) % period));
            if parameters.scheme() == Scheme::Ckks {
                let (real, imaginary) =
                    bytemuck::cast_slice_mut(&mut diagonal).split_at_mut(period);
                let norms = real.iter().zip(&*imaginary).map(|(x, y): (&f64, _)| x * x + y * y);
                peak = norms.fold(peak, f64::max);
                if generator == Generator::MinusThree {
                    imaginary.iter_mut().skip(1).step_by(2).for_each(|part| *part = -*part);
                }
            }
            values.push(diagonal);
        }
        let [babies, giants] = [split.babies, split.giants]
            .map(|steps| steps.into_iter().map(|step| generator.element(step, degree)).collect());
        let steps = Steps { babies, giants, terms };
        Self { steps, values, peak: peak.sqrt(), encoded: DeviceCache::default() }
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    pub fn period(&self) -> usize {
        self.values[0].len() / 2
    }

    pub fn keys(&self) -> impl Iterator<Item = KeyName> {
        self.steps.keyed().map(KeyName::Element)
    }
}

/// Offsets as a baby step below `size` and a giant step that is a multiple of it.
struct Split {
    size: usize,
    babies: Vec<usize>,
    giants: Vec<usize>,
}

impl Split {
    fn new(offsets: &[usize], size: usize) -> Self {
        let distinct = |of: &dyn Fn(&usize) -> usize| {
            Vec::from_iter(offsets.iter().map(of).collect::<BTreeSet<_>>())
        };
        Self { size, babies: distinct(&|it| it % size), giants: distinct(&|it| it - it % size) }
    }

    fn cost(&self) -> usize {
        let [babies, giants] =
            [&self.babies, &self.giants].map(|steps| steps.len() - usize::from(steps[0] == 0));
        let passes = self.giants.len().div_ceil(GIANTS_AT_ONCE);
        babies * (passes + KEY_COST) + giants * (GIANT_COST + KEY_COST)
    }
}

impl Worker {
    /// The map on x, with the levels and scales of a product by plaintexts.
    pub fn multiply_diagonals(
        &self,
        x: &Cipher,
        map: &Diagonals,
        remedy: &'static str,
    ) -> Result<Cipher> {
        let (parameters, x) = (self.parameters(), self.relinearize(x)?);
        let multiplier = self.landing_multiplier(x.label)?;
        let embedding = if parameters.scheme() == Scheme::Ckks {
            multiplier.check_scale(parameters)?.check_value(parameters, map.peak)?;
            Embedding::Rounded { scale: multiplier.scale }
        } else {
            Embedding::Centred { factor: multiplier.factor }
        };
        let noise = x.label.noise.map(|noise| self.noise_of_diagonals(noise, x.label, map));
        let product = State { noise, ..product_state(parameters, x.label, multiplier)? };
        let below = self.level_after_product(x.label)?;
        let divided = |it| {
            NoiseModel(parameters).divided(
                it,
                product.basis(parameters),
                parameters.basis(below),
                2,
            )
        };
        let label =
            product.divided(parameters, below).map_noise(divided).check_scale(parameters)?;

        let is_transformed = x.buffer.shape().form == Form::Ntt;
        let transform = |it: Buffer| match is_transformed {
            true => Ok(it),
            false => self.apply(&Op::Transform, &[&it], &[]),
        };
        let to = parameters.basis(below);
        let buffer = self.apply_diagonals(&transform(x.buffer)?, map, (embedding, to), remedy)?;
        Ok(self.settled(Cipher { buffer: transform(buffer)?, label }))
    }

    /// The bound before any prime of x is dropped. Each switch counts as if it divided by P.
    fn noise_of_diagonals(&self, noise: Noise, x: State, map: &Diagonals) -> Noise {
        let (model, basis) = (NoiseModel(self.parameters()), x.basis(self.parameters()));
        let switched = |noise| match map.keys().next() {
            Some(_) => model.switched(noise, basis, basis),
            None => noise,
        };
        // A diagonal has two coefficients for each slot of its period, each at most t/2.
        let weight = (map.count() * map.period()) as f64 * self.parameters().plain_modulus() as f64;
        let sum = Noise::of(weight) * switched(noise);
        // The last division drops the special primes too, which the model of a switch counts.
        (0..=map.steps.giants.len()).fold(sum, |sum, _| switched(sum))
    }

    /// The map on x in NTT form, divided down `to` some primes. `remedy` is for a missing key.
    pub fn apply_diagonals(
        &self,
        x: &Buffer,
        map: &Diagonals,
        (embedding, to): (Embedding, Basis),
        remedy: &'static str,
    ) -> Result<Buffer> {
        let key = |name| {
            self.check_switching()?;
            self.key(name).ok_or(Error::MissingKey { key: "key for one of the rotations", remedy })
        };
        let mut keys = map.keys().map(key).collect::<Result<Vec<_>>>()?;
        let basis =
            x.shape().basis.with_special(keys.first().map_or(0, |it| it.shape().basis.special));
        let encode = || self.encode_diagonals(map, basis, embedding);
        let diagonals = map.encoded.get(self, (basis, embedding), encode)?;
        keys.insert(0, &diagonals);
        self.apply(&Op::Linear { steps: &map.steps, to }, &[x], &keys)
    }

    fn encode_diagonals(
        &self,
        map: &Diagonals,
        basis: Basis,
        embedding: Embedding,
    ) -> Result<Buffer> {
        let (parameters, words) = (self.parameters(), 2 * map.period());
        if self.is_rehearsal() {
            let shape = Shape { degree: 2, ..parameters.shape(map.count(), 1, basis, Form::Ntt) };
            return Ok(Batch::allocate(shape)?.into());
        }
        let is_whole = words == parameters.degree();
        let encode = |diagonals: &[Diagonal]| {
            let mut slots = Batch::allocate(parameters.message_shape(diagonals.len()))?;
            let rows = slots.words_mut::<u64>().chunks_mut(parameters.degree() / 2);
            for (row, period) in rows.zip(diagonals.iter().flat_map(|it| it.chunks(words / 2))) {
                row.chunks_mut(period.len()).for_each(|it| it.copy_from_slice(period));
            }
            let coefficients = self.apply(&Op::EncodeSlots, &[&self.hold(&slots.into())?], &[])?;
            let op = Op::Embed { embedding, basis, form: Form::Ntt };
            let whole = self.apply(&op, &[&coefficients], &[])?;
            if is_whole { Ok(whole) } else { self.apply(&Op::Thin { words }, &[&whole], &[]) }
        };
        if is_whole {
            return encode(&map.values);
        }
        let parts = map.values.chunks(ENCODED_AT_ONCE).map(encode).collect::<Result<Vec<_>>>()?;
        self.concat(&Vec::from_iter(&parts))
    }
}
