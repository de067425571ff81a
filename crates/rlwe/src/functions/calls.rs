//! Polynomials and functions on ciphertexts.

use super::function::{Function, Kind};
use super::polynomial::{Interval, Polynomial};
use crate::arithmetic::{Cipher, Family, Sign, Term, series_depth};
use crate::engine::Worker;
use crate::number::Scalar;
use crate::operations::noise_checked;
use crate::{Ciphertexts, Error, Evaluator, Operand, Place, Result, Scheme};

/// # Functions
impl<P: Place> Evaluator<P> {
    /// The polynomial of each slot, at its [depth](Polynomial::depth).
    pub fn apply_polynomial(
        &self,
        x: &Ciphertexts<P>,
        polynomial: &Polynomial,
    ) -> Result<Ciphertexts<P>> {
        noise_checked(self.unary(x, |worker, x| self.through_polynomial(worker, x, polynomial)))
    }

    /// CKKS: the function of each slot. Slots must be real and in its domain, or unused.
    pub fn apply_function(
        &self,
        x: &Ciphertexts<P>,
        function: &Function,
    ) -> Result<Ciphertexts<P>> {
        self.unary(x, |worker, x| self.through_function(worker, x, function))
    }

    /// CKKS: the larger of x and y in each slot, within the error of a [`Function::relu`] whose
    /// domain holds x − y.
    pub fn maximum(
        &self,
        x: &Ciphertexts<P>,
        y: impl Operand<P>,
        relu: &Function,
    ) -> Result<Ciphertexts<P>> {
        if relu.kind == Kind::Other {
            return Err(Error::argument("a function from `Function::relu`", "another"));
        }
        self.binary(x, y, |worker, x, y| {
            let excess = self.through_function(worker, &worker.add(x, y, Sign::Minus)?, relu)?;
            worker.add(&excess, y, Sign::Plus)
        })
    }

    fn through_function(&self, worker: &Worker, x: &Cipher, function: &Function) -> Result<Cipher> {
        check_ckks(worker)?;
        if self.refresher.is_none() {
            worker.check_depth(x.label, function.depth())?;
        }
        let through = |x: Cipher, stage| self.through_polynomial(worker, &x, stage);
        let mut value = function.stages.iter().try_fold(x.clone(), through)?;
        if function.kind == Kind::ReluByStep {
            value = self.multiply_refreshed(worker, x, &Term::Cipher(value))?;
        }
        function.check_fits(self.parameters(), value.label).map(|()| value)
    }

    fn through_polynomial(
        &self,
        worker: &Worker,
        x: &Cipher,
        polynomial: &Polynomial,
    ) -> Result<Cipher> {
        let (parameters, scalars) = (self.parameters(), polynomial.coefficients.iter().enumerate());
        if parameters.scheme() != Scheme::Ckks && polynomial.interval.is_none() {
            let residues = scalars.map(|(index, it)| it.residue(parameters.plain_modulus(), index));
            return worker.exact_series(x, &residues.collect::<Result<Vec<_>>>()?);
        }
        check_ckks(worker)?;
        if let [constant] = polynomial.coefficients[..] {
            return worker.add_scalar(&worker.combine(&[(x, 0)])?, constant, Sign::Plus);
        }
        let refresher = self.refresher_for(x, polynomial.depth());
        if let (Some(refresher), Some(interval)) = (refresher, polynomial.interval) {
            refresher.check_covers(interval.high.max(-interval.low))?;
        }
        let x = self.refreshed(worker, &worker.relinearize(x)?, polynomial.depth())?;
        worker.check_depth(x.label, polynomial.depth())?;
        let (family, x) = match polynomial.interval {
            Some(interval) => (Family::Chebyshev, on_unit_interval(worker, &x, interval)?),
            None => (Family::Powers, x),
        };
        let coefficients =
            scalars.map(|(index, it)| it.complex(index)).collect::<Result<Vec<_>>>()?;
        let target = x.label.target(parameters, x.label.level - series_depth(coefficients.len()));
        worker.series(&x, (family, &coefficients), target)
    }
}

fn on_unit_interval(worker: &Worker, x: &Cipher, interval: Interval) -> Result<Cipher> {
    let [constant, slope] = interval.to_unit();
    let x = if slope == 1.0 {
        x
    } else if interval.depth() == 0 {
        &worker.multiply(x, &Term::Scalar(Scalar::Complex(slope.into())))?
    } else {
        // At this scale the slope is a whole number. Rounding that of a wide interval would bias x.
        let scale = (slope * worker.landing_multiplier(x.label)?.scale).ceil() / slope;
        &worker.divide(&worker.multiply_real(x, slope, scale)?, x.label.level - 1)?
    };
    if constant == 0.0 { Ok(x.clone()) } else { worker.add_real(x, constant, Sign::Plus) }
}

fn check_ckks(worker: &Worker) -> Result<()> {
    match worker.parameters().scheme() {
        Scheme::Ckks => Ok(()),
        found => Err(Error::argument("CKKS for a function or a Chebyshev series", found)),
    }
}
