//! Polynomials in one variable.

use std::ops::RangeInclusive;

use super::chebyshev;
use crate::arithmetic::series_depth;
use crate::number::{LARGEST_REAL, Scalar};
use crate::{Error, Number, Result};

/// A polynomial that [`Evaluator::apply_polynomial`](crate::Evaluator::apply_polynomial) takes each
/// slot through.
#[derive(Clone, Debug, PartialEq)]
pub struct Polynomial {
    /// At least one, and no zero at the end of several.
    pub(super) coefficients: Vec<Scalar>,
    /// Only in the Chebyshev basis.
    pub(super) interval: Option<Interval>,
}

/// Two finite ends, in order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub fn new(range: RangeInclusive<f64>) -> Result<Self> {
        let interval = Self { low: *range.start(), high: *range.end() };
        if interval.low < interval.high
            && interval.to_unit().iter().all(|it| it.abs() < LARGEST_REAL)
            && (interval.high - interval.low) < LARGEST_REAL
        {
            return Ok(interval);
        }
        Err(Error::argument("a finite interval from low to high", format!("{range:?}")))
    }

    /// The constant and the slope that take it to [−1, 1].
    pub fn to_unit(self) -> [f64; 2] {
        [-(self.high + self.low), 2.0].map(|it| it / (self.high - self.low))
    }

    /// The point that goes to `unit`.
    pub fn point(self, unit: f64) -> f64 {
        let point = (self.high * (1.0 + unit) + self.low * (1.0 - unit)) / 2.0;
        point.clamp(self.low, self.high)
    }

    /// A whole slope takes no level.
    pub fn depth(self) -> usize {
        usize::from(Scalar::Complex(self.to_unit()[1].into()).whole().is_none())
    }
}

impl Polynomial {
    /// Σ coefficient_i·x^i, for any scheme.
    pub fn new<T: Number>(coefficients: &[T]) -> Result<Self> {
        let mut coefficients = Vec::from_iter(coefficients.iter().map(|it| it.to_scalar()));
        coefficients.iter().enumerate().try_for_each(|(index, it)| it.complex(index).map(drop))?;
        let degree = coefficients.iter().rposition(|it| it.whole() != Some(0)).unwrap_or(0);
        coefficients.resize(degree + 1, Scalar::Integer(0));
        Ok(Self { coefficients, interval: None })
    }

    /// Σ coefficient_i·T_i(u) for CKKS, where u runs from −1 to 1 as x runs over `interval`. At high
    /// degrees this loses far less precision than powers do.
    pub fn chebyshev<T: Number>(coefficients: &[T], interval: RangeInclusive<f64>) -> Result<Self> {
        Ok(Self { interval: Some(Interval::new(interval)?), ..Self::new(coefficients)? })
    }

    /// The degree, which is 0 for a constant.
    pub fn degree(&self) -> usize {
        self.coefficients.len() - 1
    }

    /// The levels that it takes in CKKS: log2(degree + 1), rounded up, and one more for an interval
    /// whose length is not 2 over a whole number. BFV and BGV need at most that depth.
    pub fn depth(&self) -> usize {
        let interval = self.interval.filter(|_| self.degree() > 0);
        series_depth(self.coefficients.len()) + interval.map_or(0, Interval::depth)
    }

    /// The real part of its value, in the clear.
    pub fn at(&self, x: f64) -> f64 {
        let reals = self.coefficients.iter().map(|it| match *it {
            Scalar::Integer(value) => value as f64,
            Scalar::Complex(value) => value.re,
        });
        match self.interval.map(Interval::to_unit) {
            Some([constant, slope]) => chebyshev::value(reals, slope * x + constant),
            None => reals.rfold(0.0, |sum, coefficient| sum * x + coefficient),
        }
    }
}
