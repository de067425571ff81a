//! The product of two encrypted matrices.
//!
//! With row i of A turned left by i and column j of B turned up by j, A·B is the sum over k of the
//! slotwise products of the first with its columns turned by k and the second with its rows turned by k.

use super::matrix::Matrix;
use crate::tag::check_parameters;
use crate::{Ciphertexts, Device, Error, Evaluator, Keys, Parameters, Place, Result, Stream};

/// Two products by plaintexts, and one of ciphertexts.
const DEPTH: usize = 3;

/// The plan of [`Evaluator::multiply_matrices`] for square matrices of one size, each held row by row
/// in a block of [`Self::width`] slots. Fill other shapes with zeros.
#[derive(Clone, Debug)]
pub struct MatrixProduct {
    side: usize,
    /// For the first factor and the second.
    skews: [Matrix; 2],
}

impl MatrixProduct {
    /// For `side` rows and columns. A matrix must fit N/2 slots.
    pub fn new(parameters: &Parameters, side: usize) -> Result<Self> {
        let Some(entries) = side.checked_mul(side).filter(|&it| it <= parameters.degree() / 2)
        else {
            return Err(Error::argument("a side whose square is at most N/2", side));
        };
        let skew = |source: &dyn Fn(usize, usize) -> usize| {
            let ones = (0..entries).map(|at| (at, source(at / side, at % side), 1));
            Matrix::sparse(parameters, [entries; 2], ones)
        };
        let first = skew(&|i, j| i * side + (i + j) % side)?;
        Ok(Self { side, skews: [first, skew(&|i, j| (i + j) % side * side + j)?] })
    }

    /// The slots from one matrix to the next: its entries, rounded up to a power of two.
    pub fn width(&self) -> usize {
        self.skews[0].width()
    }

    /// The slots from one column to the next, and from one row to the next.
    fn strides(&self) -> [usize; 2] {
        [1, self.side]
    }

    fn multiply(
        &self,
        stream: &Stream,
        factors: &[Ciphertexts<Device>],
    ) -> Result<Ciphertexts<Device>> {
        let turning = |which: usize| {
            let inside = stream.apply_matrix(&factors[which], &self.skews[which])?;
            let stride = self.strides()[which];
            let lap = if self.side == 1 { 0 } else { (stride * self.side) as i64 };
            Ok::<_, Error>(Turning { wrapped: stream.rotate(&inside, -lap)?, inside, stride })
        };
        let mut factors = [turning(0)?, turning(1)?];
        let mut term = |turn| {
            let [a, b] = factors.each_mut().map(|factor| factor.next(stream, self, turn));
            stream.multiply(&a?, &b?)
        };
        let first = term(0)?;
        (1..self.side).try_fold(first, |sum, turn| stream.add(&sum, &term(turn)?))
    }
}

/// A matrix that turns by a column or a row at a time, with three keys in all.
struct Turning {
    /// Right for the entries that have not passed the end.
    inside: Ciphertexts<Device>,
    /// Right for the others.
    wrapped: Ciphertexts<Device>,
    stride: usize,
}

impl Turning {
    fn next(
        &mut self,
        stream: &Stream,
        plan: &MatrixProduct,
        turn: usize,
    ) -> Result<Ciphertexts<Device>> {
        if turn == 0 {
            return Ok(self.inside.clone());
        }
        self.inside = stream.rotate(&self.inside, self.stride as i64)?;
        self.wrapped = stream.rotate(&self.wrapped, self.stride as i64)?;
        let mask = |has_wrapped: bool| {
            let places = (0..stream.parameters().slots()).map(|slot| slot % plan.width());
            let wraps = |at: usize| at / self.stride % plan.side + turn >= plan.side;
            Vec::from_iter(
                places.map(|at| u8::from(at < plan.side.pow(2) && wraps(at) == has_wrapped)),
            )
        };
        let inside = stream.multiply(&self.inside, &mask(false))?;
        stream.add(&inside, &stream.multiply(&self.wrapped, &mask(true))?)
    }
}

impl Keys {
    /// Adds the keys of this product of encrypted matrices.
    pub fn matrix_product(self, plan: &MatrixProduct) -> Self {
        let steps = plan.strides().map(|stride| [stride as i64, -((stride * plan.side) as i64)]);
        plan.skews.iter().fold(self, Self::matrix).rotations(steps.concat())
    }
}

impl<P: Place> Evaluator<P> {
    /// The product a·b of the encrypted matrices in each block of slots, at a depth of 3.
    pub fn multiply_matrices(
        &self,
        a: &Ciphertexts<P>,
        b: &Ciphertexts<P>,
        plan: &MatrixProduct,
    ) -> Result<Ciphertexts<P>> {
        check_parameters(self.parameters(), &plan.skews[0].parameters)?;
        let products = self.pipeline(&[a, b], |stream, factors| {
            let ready = factors.iter().map(|x| stream.with_levels(x, DEPTH));
            Ok(vec![plan.multiply(stream, &ready.collect::<Result<Vec<_>>>()?)?])
        });
        Ok(products?.remove(0))
    }
}
