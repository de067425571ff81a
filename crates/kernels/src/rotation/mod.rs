//! Blind rotation: modulus switch, the chain of external products, and sample extraction.
//!
//! A block rotates up to four accumulators together. Each step has three phases, with a block
//! barrier after each:
//!
//! 1. Teams decompose the accumulators, and transform each row of digits.
//! 2. Each thread takes one frequency, and multiplies the rows of every gate by the key. A key
//!    value is thus fetched once for all the block's gates.
//! 3. Teams transform the products back, and add them to the accumulators.

mod accumulator;
mod design;
mod key_reader;
mod modulus_switch;
mod premix;
mod product;

pub use design::{Blueprint, Layout, Placement, Step};
pub(crate) use design::{Design, GlobalSpace, SharedSpace};
pub(crate) use key_reader::{Direct, Fed};
pub use premix::Premix;
pub(crate) use premix::premix;

use core::marker::PhantomData;

use oxtorus_device::{Global, Memory, block, sync_block, warp};

use crate::combine::Row;
use crate::ring::Ring;
use crate::scalar::{Complex, Multiplies, Point, Scalar};
use crate::torus::{Gadget, Word};
use crate::transform::Transform;
use accumulator::Accumulator;
use design::{Space, WordOf};
use key_reader::KeyReader;
use modulus_switch::Angles;

/// The entries of a table.
pub const TABLE_LEN: u32 = 16;

/// A batch of rotations.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rotation {
    /// Ciphertexts under the small key.
    pub inputs: Global<u32>,
    /// Ciphertexts under the ring key.
    pub outputs: Global<u8>,
    /// Rotation r applies the table of row (`first` + r) / `instances`.
    pub rows: Global<Row>,
    /// Top-aligned; coefficient i of a test polynomial is entry 16·i / N.
    pub tables: Global<u64>,
    /// The key's spectra; for [`Step::Premixed`], one key for each rotation.
    pub key: Global<Point>,
    /// See [`Transform::new`].
    pub twiddles: Global<Point>,
    /// See [`crate::monomial::Monomials::new`].
    pub monomials: Global<Point>,
    /// For [`Placement::Global`], [`Layout::workspace_bytes`] for each block.
    pub workspace: Global<u8>,
    /// The gadget of the mask polynomials.
    pub mask_gadget: Gadget,
    /// The gadget of the body.
    pub body_gadget: Gadget,
    /// Where things lie in memory.
    pub layout: Layout,
    /// The number of rotations.
    pub count: u32,
    /// See [`Self::rows`].
    pub first: u32,
    /// See [`Self::rows`].
    pub instances: u32,
    /// The width of the inputs' torus.
    pub input_bits: u32,
}

/// One thread's view of its block's rotations.
struct Block<'a, D: Design> {
    job: &'a Rotation,
    space: D::Space,
    transform: Transform<D::Scalar, D>,
    design: PhantomData<D>,
}

pub(crate) fn rotate<D: Design>(job: &Rotation) {
    let (space, transform) = (D::Space::of_block(job), Transform::new(job.twiddles));
    let this = Block::<D> { job, space, transform, design: PhantomData };
    let mut key = D::KeyReader::start::<D>(job);
    this.start();
    for step in 0..job.layout.steps {
        sync_block();
        this.transform_digits(step);
        sync_block();
        this.multiply(step, &mut key);
        sync_block();
        this.accumulate();
    }
    sync_block();
    this.extract();
}

impl<D: Design> Block<'_, D> {
    const TEAMS: u32 = D::THREADS / Transform::<D::Scalar, D>::TEAM;

    /// The gate's place in the batch. A block that is not full repeats the last rotation, so
    /// that all its threads take the same path.
    #[inline]
    fn rotation(&self, gate: u32) -> u32 {
        (block() * D::GATES + gate).min(self.job.count - 1)
    }

    #[inline]
    fn angles(&self, gate: u32) -> Angles<D::Ring> {
        Angles::new(&self.job.layout, gate)
    }

    #[inline]
    fn accumulator(&self, gate: u32, column: u32) -> Accumulator<D> {
        Accumulator::new(self.space, gate, column)
    }

    /// Holds the spectrum of a row of digits, and later that of an output.
    #[inline]
    fn buffer(&self, gate: u32, index: u32) -> impl Memory<Complex<D::Scalar>> + use<D> {
        let buffers = self.space.at(const { D::BLUEPRINT.accumulator_bytes() });
        buffers.skip((index * D::GATES + gate) * const { D::RADICES.buffer_len() })
    }

    #[inline]
    fn gadget(&self, column: u32) -> Gadget {
        if column + 1 < D::Ring::COLUMNS { self.job.mask_gadget } else { self.job.body_gadget }
    }

    /// Calls `act` with the gate and index of this team's share of `count` tasks for each gate.
    #[inline]
    fn for_each_task(&self, count: u32, act: impl Fn(u32, u32)) {
        let mut task = self.transform.team;
        while task < count * D::GATES {
            act(task % D::GATES, task / D::GATES);
            task += Self::TEAMS;
        }
    }

    /// Switches the modulus, and sets each accumulator to (0, …, 0, X^−b̃·table).
    fn start(&self) {
        let (job, gate) = (self.job, warp());
        if gate < D::GATES {
            let input = job.inputs.row(self.rotation(gate), job.layout.dimension + 1);
            self.angles(gate).switch_modulus(input, job.layout.dimension, job.input_bits);
        }
        sync_block();
        for gate in 0..D::GATES {
            let row = job.rows.read_constant((job.first + self.rotation(gate)) / job.instances);
            let table = job.tables.row(row.table, TABLE_LEN);
            let angle = self.angles(gate).get(job.layout.dimension);
            for column in 0..D::Ring::COLUMNS - 1 {
                self.accumulator(gate, column).fill(|_| Word::from_top(0));
            }
            self.accumulator(gate, D::Ring::COLUMNS - 1).fill(|index| {
                let (source, degree) = (index + angle, D::Ring::DEGREE);
                let entry = table.read_constant(source % degree * TABLE_LEN / degree);
                WordOf::<D>::from_top(entry).negated_if(source & degree != 0)
            });
        }
    }

    fn transform_digits(&self, step: u32) {
        self.for_each_task(self.job.layout.rows, |gate, row| {
            let levels = self.job.mask_gadget.levels;
            let column = (1..D::Ring::COLUMNS).map(|c| u32::from(row >= c * levels)).sum();
            let (gadget, level) = (self.gadget(column), row - column * levels);
            let accumulator = self.accumulator(gate, column);
            let angle = if D::STEP == Step::Plain { self.angles(gate).get(step) } else { 0 };
            let load = |point| {
                let words = match D::STEP {
                    Step::Plain => accumulator.rotated_minus_itself(point, angle),
                    Step::Bundled | Step::Premixed => accumulator.get(point),
                };
                let [re, im] = words.map(|word| D::Scalar::from_digit(gadget.digit(word, level)));
                Complex::new(re, im)
            };
            self.transform.forward(load, self.buffer(gate, row));
        });
    }

    fn accumulate(&self) {
        self.for_each_task(D::Ring::COLUMNS, |gate, column| {
            let (accumulator, gadget) = (self.accumulator(gate, column), self.gadget(column));
            for limb in 0..D::Scalar::LIMBS {
                // A bundled step replaces the accumulator. The term G ⊡ ACC of its product is just
                // the accumulator rounded to its digits.
                let rounds = D::STEP != Step::Plain && limb == 0;
                let buffer = self.buffer(gate, column * D::Scalar::LIMBS + limb);
                self.transform.inverse(buffer, |point, product| {
                    let old = accumulator.get(point);
                    let [re, im] = old.map(|word| if rounds { gadget.round(word) } else { word });
                    let sum =
                        [re.plus(product.re.to_word(limb)), im.plus(product.im.to_word(limb))];
                    accumulator.set(point, sum);
                });
            }
        });
    }

    /// Writes the constant coefficient of each accumulator as a ciphertext.
    fn extract(&self) {
        let (degree, rank) = (D::Ring::DEGREE, D::Ring::COLUMNS - 1);
        for gate in 0..D::GATES.min(self.job.count - block() * D::GATES) {
            let output = self.job.outputs.cast().row(self.rotation(gate), rank * degree + 1);
            for word in (oxtorus_device::thread()..rank * degree + 1).step_by(D::THREADS as usize) {
                let (column, index) = (word / degree, word % degree);
                let value = self.accumulator(gate, column).coefficient((degree - index) % degree);
                output.write(word, value.negated_if(index != 0));
            }
        }
    }
}
