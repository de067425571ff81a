//! Approximations of real functions.

use std::ops::RangeInclusive;

use super::polynomial::{Interval, Polynomial};
use super::{chebyshev, sign};
use crate::arithmetic::State;
use crate::number::LARGEST_REAL;
use crate::{Error, Parameters, Result};

/// Eleven levels.
const MOST_DEGREE: usize = 2047;
/// An error is measured at this many points for each coefficient, and at no fewer than the least.
const POINTS_EACH: usize = 8;
const LEAST_POINTS: usize = 4096;
/// Far below the noise of CKKS, and above the rounding of the fits.
const LEAST_TOLERANCE: f64 = 1e-12;
/// The noise of a narrower gap could change a sign.
const LEAST_GAP: f64 = 1.0 / 65536.0;
/// A coefficient below this share of the largest is only the rounding of a zero.
const ROUNDING: f64 = 1e-14;
/// Decoding in `f64` leaves the other slots about 25 bits beside a value of this size.
const LARGEST_UNUSED: f64 = (1 << 26) as f64;

/// A real function on a stated domain, as one polynomial or a chain of them, for
/// [`Evaluator::apply_function`](crate::Evaluator::apply_function).
///
/// **Every value must be in the domain.** Outside it a polynomial grows so fast that it can overflow,
/// and that ruins all slots. The zeros that fill a ciphertext may be outside: they come back as
/// [`Self::at`] 0, and the call is refused if that could overflow.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub(super) stages: Vec<Polynomial>,
    pub(super) kind: Kind,
    domain: Interval,
    error: f64,
    /// The largest absolute value on the domain.
    peak: f64,
    may_meet_padding: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Other,
    Relu,
    /// A ReLU whose stages give a step, which the input then multiplies.
    ReluByStep,
}

impl Function {
    /// The polynomial of this degree, up to 2047, that equals `function` at the Chebyshev nodes.
    pub fn approximate(
        function: impl Fn(f64) -> f64,
        domain: RangeInclusive<f64>,
        degree: usize,
    ) -> Result<Self> {
        if degree > MOST_DEGREE {
            return Err(Error::argument("a degree up to 2047", degree));
        }
        let domain = Interval::new(domain)?;
        Self::measured(&function, domain, &fit(&function, domain, degree)?)
    }

    /// An approximation of the least depth, and then about the least degree, that errs by at most
    /// `tolerance`.
    pub fn within(
        function: impl Fn(f64) -> f64,
        domain: RangeInclusive<f64>,
        tolerance: f64,
    ) -> Result<Self> {
        check_tolerance(tolerance)?;
        let (domain, mut least) = (Interval::new(domain)?, f64::INFINITY);
        for depth in 1..=(MOST_DEGREE + 1).ilog2() {
            let mut coefficients = fit(&function, domain, (1 << depth) - 1)?;
            let error = Self::measured(&function, domain, &coefficients)?.error;
            if error <= tolerance {
                let mut room = tolerance - error;
                while let Some(last) = coefficients.pop_if(|last| last.abs() < room) {
                    room -= last.abs();
                }
                return Self::measured(&function, domain, &coefficients);
            }
            least = least.min(error);
        }
        Err(Error::Unapproximated { tolerance, least })
    }

    /// 1/x, on a domain without 0.
    pub fn inverse(domain: RangeInclusive<f64>, tolerance: f64) -> Result<Self> {
        if domain.contains(&0.0) {
            return Err(Error::argument("a domain without 0", format!("{domain:?}")));
        }
        Self::within(f64::recip, domain, tolerance)
    }

    /// √x, on a domain from 0 up. One that stays away from 0 needs a far lower degree.
    pub fn square_root(domain: RangeInclusive<f64>, tolerance: f64) -> Result<Self> {
        Self::within(f64::sqrt, domain, tolerance)
    }

    /// e^x.
    pub fn exponential(domain: RangeInclusive<f64>, tolerance: f64) -> Result<Self> {
        Self::within(f64::exp, domain, tolerance)
    }

    /// 1/(1 + e^−x).
    pub fn sigmoid(domain: RangeInclusive<f64>, tolerance: f64) -> Result<Self> {
        Self::within(|x| 1.0 / (1.0 + (-x).exp()), domain, tolerance)
    }

    /// ±1 for each x whose absolute value is in `magnitudes`. Nearer to 0 it gives values between.
    /// The ends may differ by a factor of up to 65536.
    pub fn sign(magnitudes: RangeInclusive<f64>, tolerance: f64) -> Result<Self> {
        check_tolerance(tolerance)?;
        let Interval { low, high } = Interval::new(magnitudes.clone())?;
        if low < high * LEAST_GAP || low <= 0.0 {
            let expected = "magnitudes from at least 1/65536 of the largest";
            return Err(Error::argument(expected, format!("{magnitudes:?}")));
        }
        let (stages, error) = sign::stages(low / high, tolerance);
        Self::chained(&stages, Kind::Other, high, error)
    }

    /// max(x, 0), from −`bound` to `bound`. The tolerance is at least 2^−17 of that.
    pub fn relu(bound: f64, tolerance: f64) -> Result<Self> {
        match Self::within(|x| x.max(0.0), -bound..=bound, tolerance) {
            Err(Error::Unapproximated { .. }) if 2.0 * tolerance >= bound * LEAST_GAP => {
                // x·(1 + sign x)/2 errs by half of x within the gap, and beyond it with the sign.
                let gap = 2.0 * tolerance / bound;
                let (mut stages, _) = sign::stages(gap, gap);
                let last = stages.last_mut().expect("there is a stage");
                last[0] = 1.0;
                last.iter_mut().for_each(|coefficient| *coefficient /= 2.0);
                Self::chained(&stages, Kind::ReluByStep, bound, tolerance)
            }
            direct => Ok(Self { kind: Kind::Relu, ..direct? }),
        }
    }

    /// Promises that every slot will be in the domain, so that its value at 0 does not matter.
    #[must_use]
    pub fn without_padding(self) -> Self {
        Self { may_meet_padding: false, ..self }
    }

    /// Where it may be applied.
    pub fn domain(&self) -> RangeInclusive<f64> {
        self.domain.low..=self.domain.high
    }

    /// The largest absolute error that was found, on at least 4096 points of the domain. The noise
    /// of CKKS comes on top of it.
    pub fn error(&self) -> f64 {
        self.error
    }

    /// The levels that it takes.
    pub fn depth(&self) -> usize {
        let last_product = usize::from(self.kind == Kind::ReluByStep);
        self.stages.iter().map(Polynomial::depth).sum::<usize>() + last_product
    }

    /// The value of the approximation, in the clear.
    pub fn at(&self, x: f64) -> f64 {
        let value = self.stages.iter().fold(x, |x, stage| stage.at(x));
        if self.kind == Kind::ReluByStep { x * value } else { value }
    }

    /// Refuses a `result` that has no room for its values, or for what unused slots become.
    pub(super) fn check_fits(&self, parameters: &Parameters, result: State) -> Result<()> {
        result.check_value(parameters, self.peak)?;
        if !self.may_meet_padding || self.domain().contains(&0.0) {
            return Ok(());
        }
        // Only a single series has such a domain. Its noise grows as its last member does.
        let [zero, _] = self.domain.to_unit();
        let last_member = (self.stages[0].degree() as f64 * zero.abs().acosh()).cosh();
        let size = self.at(0.0).abs() + last_member * parameters.degree() as f64 / result.scale;
        if size <= result.largest_value(parameters).min(LARGEST_UNUSED.max(self.peak)) {
            return Ok(());
        }
        let found = "one that could overflow there and ruin all slots; widen its domain to 0, or \
                     fill every slot and say so with `Function::without_padding`";
        Err(Error::argument("a function that stays small at 0, which unused slots hold", found))
    }

    fn measured(function: impl Fn(f64) -> f64, domain: Interval, series: &[f64]) -> Result<Self> {
        let polynomial = Polynomial::chebyshev(series, domain.low..=domain.high)?;
        let (mut error, mut peak) = (0f64, 0f64);
        for unit in chebyshev::extrema(LEAST_POINTS.max(POINTS_EACH * series.len())) {
            let exact = finite(&function, domain.point(unit))?;
            let value = chebyshev::value(series.iter().copied(), unit);
            (error, peak) = (error.max((value - exact).abs()), peak.max(value.abs()));
        }
        let stages = vec![polynomial];
        Ok(Self { stages, kind: Kind::Other, domain, error, peak, may_meet_padding: true })
    }

    /// Series on [−1, 1], of which the first takes x/`bound`.
    fn chained(series: &[Vec<f64>], kind: Kind, bound: f64, error: f64) -> Result<Self> {
        let bounds = std::iter::once(bound).chain(std::iter::repeat(1.0));
        let stages =
            series.iter().zip(bounds).map(|(it, end)| Polynomial::chebyshev(it, -end..=end));
        let (stages, domain) = (stages.collect::<Result<_>>()?, Interval::new(-bound..=bound)?);
        let peak = error + if kind == Kind::ReluByStep { bound } else { 1.0 };
        Ok(Self { stages, kind, domain, error, peak, may_meet_padding: true })
    }
}

/// The zeros of an odd or even function stay zeros, which saves their powers.
fn fit(function: impl Fn(f64) -> f64, domain: Interval, degree: usize) -> Result<Vec<f64>> {
    let mut coefficients = chebyshev::interpolate(|unit| function(domain.point(unit)), degree + 1);
    let largest = coefficients.iter().fold(0f64, |largest, it| largest.max(it.abs()));
    if !coefficients.iter().all(|it| it.abs() < LARGEST_REAL) {
        return Err(Error::argument(
            FINITE,
            format!("one that is not, on {:?}", domain.low..=domain.high),
        ));
    }
    coefficients.iter_mut().filter(|it| it.abs() < largest * ROUNDING).for_each(|it| *it = 0.0);
    Ok(coefficients)
}

const FINITE: &str = "a function that is finite and below 1e100 on its whole domain";

fn finite(function: impl Fn(f64) -> f64, x: f64) -> Result<f64> {
    let value = function(x);
    if value.is_finite() {
        Ok(value)
    } else {
        Err(Error::argument(FINITE, format!("{value} at {x}")))
    }
}

fn check_tolerance(tolerance: f64) -> Result<()> {
    if (LEAST_TOLERANCE..f64::INFINITY).contains(&tolerance) {
        return Ok(());
    }
    Err(Error::argument("a finite tolerance of at least 1e-12", tolerance))
}
