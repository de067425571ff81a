//! Products with public matrices, and sums over slots.

use super::matrix::Matrix;
use crate::arithmetic::{Cipher, Sign, State, Sum, Term};
use crate::engine::Worker;
use crate::number::Scalar;
use crate::operations::noise_checked;
use crate::tag::check_parameters;
use crate::{Ciphertexts, Error, Evaluator, Number, Operand, Place, Result, Scheme};

/// # Linear algebra
impl<P: Place> Evaluator<P> {
    /// `matrix` times each vector in x, at the depth of one product. It takes
    /// [`Keys::matrix`](crate::Keys::matrix). Slots past the columns count for nothing, and those past
    /// the rows become zero.
    pub fn apply_matrix(&self, x: &Ciphertexts<P>, matrix: &Matrix) -> Result<Ciphertexts<P>> {
        check_parameters(x.parameters(), &matrix.parameters)?;
        let inputs = matrix.size()[1].div_ceil(self.parameters().slots());
        if !x.len().is_multiple_of(inputs) {
            let found = format!("{} ciphertexts, where a vector takes {inputs}", x.len());
            return Err(Error::argument("whole vectors for the matrix", found));
        }
        let part = |first: usize| self.gather((first..x.len()).step_by(inputs).map(|at| (x, at)));
        let parts = match inputs {
            1 => vec![x.cipher.clone()],
            _ => (0..inputs).map(|first| Ok(part(first)?.cipher)).collect::<Result<_>>()?,
        };
        let mut outputs = self.call_many(&x.tag, &parts, |worker, parts| {
            let ready = parts.iter().map(|x| self.refreshed(worker, &worker.relinearize(x)?, 1));
            multiply_tiles(worker, &ready.collect::<Result<Vec<_>>>()?, matrix)
        })?;
        noise_checked(match outputs.len() {
            1 => Ok(outputs.remove(0)),
            _ => self
                .gather((0..x.len() / inputs).flat_map(|at| outputs.iter().map(move |y| (y, at)))),
        })
    }

    /// Σ x_i·y_i over all slots of the whole batch, in every slot of one ciphertext. It takes
    /// [`Keys::slot_sums`](crate::Keys::slot_sums).
    pub fn inner_product(&self, x: &Ciphertexts<P>, y: impl Operand<P>) -> Result<Ciphertexts<P>> {
        self.sum_slots(&self.sum_batch(&self.multiply(x, y)?)?)
    }

    /// Weighted sums of the elements of a batch: one for each row of `weights`, which has a number for
    /// each element. It needs no key, and takes one level of CKKS.
    pub fn combine_batch<T: Number>(
        &self,
        x: &Ciphertexts<P>,
        weights: &[T],
    ) -> Result<Ciphertexts<P>> {
        if weights.is_empty() || !weights.len().is_multiple_of(x.len()) {
            let found = format!("{} for a batch of {}", weights.len(), x.len());
            return Err(Error::argument("rows with a weight for each element", found));
        }
        let x = &self.with_levels(x, 1)?;
        let elements = (0..x.len()).map(|at| Ok(self.slice(x, at..at + 1)?.cipher));
        let elements = elements.collect::<Result<Vec<_>>>()?;
        let weights = Vec::from_iter(weights.iter().map(|weight| weight.to_scalar()));
        let sums = self.call_many(&x.tag, &elements, |worker, elements| {
            weights.chunks(elements.len()).map(|row| weighted_sum(worker, elements, row)).collect()
        })?;
        noise_checked(self.concat(&Vec::from_iter(&sums)))
    }

    /// The sum of x rotated by 0, `step`, 2·`step` and so on, `count` in all. That sums short vectors,
    /// or with a negative step spreads a value. It rotates by `step` times the leading bits of `count`.
    pub fn sum_rotations(
        &self,
        x: &Ciphertexts<P>,
        step: i64,
        count: usize,
    ) -> Result<Ciphertexts<P>> {
        let row = self.parameters().degree() / 2;
        if !(1..=row).contains(&count) {
            return Err(Error::argument("a count from 1 to N/2", count));
        }
        let step = step % row as i64;
        noise_checked(self.on_slots(x, |worker, x| {
            (0..count.ilog2()).rev().try_fold(x.clone(), |sum, bit| {
                let summed = (count >> (bit + 1)) as i64;
                let sum = worker.sum(&sum, &worker.rotate(&sum, summed * step)?, Sign::Plus)?;
                match count >> bit & 1 {
                    0 => Ok(sum),
                    _ => worker.sum(x, &worker.rotate(&sum, step)?, Sign::Plus),
                }
            })
        }))
    }

    /// One element of each batch, in a row.
    fn gather<'a>(
        &self,
        elements: impl Iterator<Item = (&'a Ciphertexts<P>, usize)>,
    ) -> Result<Ciphertexts<P>> {
        let elements = elements.map(|(x, at)| self.slice(x, at..at + 1));
        self.concat(&Vec::from_iter(&elements.collect::<Result<Vec<_>>>()?))
    }
}

/// Of terms in one state.
fn weighted_sum(worker: &Worker, terms: &[Cipher], weights: &[Scalar]) -> Result<Cipher> {
    let mut pairs = terms.iter().zip(weights).enumerate();
    // The first term stays, so that a row of zeros has one.
    let first = pairs.next();
    let pairs = first.into_iter().chain(pairs.filter(|(_, (_, weight))| weight.whole() != Some(0)));
    let (parameters, state) = (worker.parameters(), terms[0].label);
    if parameters.scheme() != Scheme::Ckks {
        let t = parameters.plain_modulus();
        let centred =
            |residue: u64| i128::from(residue) - i128::from(t) * i128::from(residue > t / 2);
        let factors = pairs.map(|(at, (x, weight))| Ok((x, centred(weight.residue(t, at)?))));
        return worker.combine(&factors.collect::<Result<Vec<_>>>()?);
    }
    let scale = state.scale * worker.landing_multiplier(state)?.scale;
    let terms = pairs.map(|(at, (x, weight))| Ok((x.clone(), weight.complex(at)?)));
    let sum = Sum { terms: terms.collect::<Result<_>>()?, ..Sum::empty(State { scale, ..state }) };
    worker.finish_sum(&sum).map(|sum| worker.settled(sum))
}

/// From a batch for each ciphertext of the vectors, a batch for each of the results.
fn multiply_tiles(worker: &Worker, inputs: &[Cipher], matrix: &Matrix) -> Result<Vec<Cipher>> {
    let (mut outputs, mut swapped) = (Vec::<Cipher>::new(), vec![None; inputs.len()]);
    for (tile, diagonals) in matrix.tiles.iter() {
        let x = match (tile.swaps, &mut swapped[tile.input]) {
            (false, _) => &inputs[tile.input],
            (true, Some(known)) => known,
            (true, new) => new.insert(worker.conjugate(&inputs[tile.input])?),
        };
        let remedy =
            "a matrix cannot compose its steps from others, so add them with `Keys::matrix`";
        let product = worker.multiply_diagonals(x, diagonals, remedy)?;
        match outputs.get_mut(tile.output) {
            Some(sum) => *sum = worker.add(sum, &Term::Cipher(product), Sign::Plus)?,
            None => outputs.push(product),
        }
    }
    Ok(outputs)
}
