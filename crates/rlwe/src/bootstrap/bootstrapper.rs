//! What a bootstrap does, and the state of its ciphertexts between the steps.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

use oxtorus_rlwe_cpu::{Basis, BootstrapLayout, SPARSE_WEIGHT};

use super::factors::{Direction, Factors, factors};
use crate::arithmetic::{Diagonals, Generator, State};
use crate::engine::{Buffer, DeviceCache, Worker};
use crate::key_name::KeyName;
use crate::tag::{Tag, check_parameters};
use crate::{Error, Keys, Parameters, Result};

/// The period over the largest value. A larger one has a straighter sine, and more noise.
pub const HEADROOM: f64 = 4096.0;
/// A coefficient of the raised phase is a sum of one more residues than the sparse secret has terms,
/// each below half a period. So it is never more whole periods from 0 than this.
pub const MOST_PERIODS: f64 = (SPARSE_WEIGHT / 2) as f64;
/// The periods that the reduction covers on either side of its centre, which is at a quarter.
pub const REACH: f64 = MOST_PERIODS + 0.3125;
pub const REMEDY: &str = "add them with `Keys::bootstrapping`";

/// The plan of [`Evaluator::bootstrap`](crate::Evaluator::bootstrap): which slots it keeps, and how
/// large they may be. The default is all slots, complex, with both parts from −1 to 1.
///
/// Each device encodes its transforms at the first use, and keeps them until the last clone is dropped.
#[derive(Clone)]
pub struct Bootstrapper {
    pub(super) parameters: Parameters,
    pub(super) layout: BootstrapLayout,
    pub(super) slots: usize,
    pub(super) is_real: bool,
    largest: f64,
    tables: Arc<Tables>,
}

#[derive(Default)]
struct Tables {
    /// For each direction.
    factors: [OnceLock<Factors>; 2],
    imaginary_unit: DeviceCache<()>,
}

impl Bootstrapper {
    /// Fails unless the parameters [can bootstrap](Parameters::bootstrap_level).
    pub fn new(parameters: &Parameters) -> Result<Self> {
        let expected = "parameters from `Parameters::bootstrapping`, or the preset ckks-65536";
        let layout =
            parameters.bootstrap_layout().ok_or_else(|| Error::argument(expected, parameters))?;
        let (slots, parameters) = (parameters.slots(), parameters.clone());
        Ok(Self { parameters, layout, slots, is_real: false, largest: 1.0, tables: Arc::default() })
    }

    /// Keeps only the first so many slots, a power of two, and repeats them through all the others.
    /// That takes fewer keys.
    pub fn slots(self, slots: usize) -> Result<Self> {
        if !slots.is_power_of_two() || !(2..=self.parameters.slots()).contains(&slots) {
            return Err(Error::argument("slots that are a power of two from 2 to N/2", slots));
        }
        Ok(Self { slots, tables: Arc::default(), ..self })
    }

    /// Drops the imaginary parts, which halves the modular reduction.
    #[must_use]
    pub fn real(self) -> Self {
        Self { is_real: true, ..self }
    }

    /// For real and imaginary parts up to this size, from 1 to 4096. Errors grow in proportion.
    ///
    /// No server can see that a value is larger. One that is k times too large comes back short by a
    /// share of about (k/1600)², and adds to the noise of the others. Past k = 250 it can ruin them.
    pub fn largest(self, largest: f64) -> Result<Self> {
        if !(1.0..=HEADROOM).contains(&largest) {
            return Err(Error::argument("a largest value from 1 to 4096", largest));
        }
        Ok(Self { largest, tables: Arc::default(), ..self })
    }

    /// The level of its results.
    pub fn level(&self) -> usize {
        self.layout.output_level
    }

    /// Raising the modulus adds multiples of this to the values.
    pub fn period(&self) -> f64 {
        HEADROOM * self.largest
    }

    pub(crate) fn check_tag(&self, tag: &Tag) -> Result<()> {
        check_parameters(&tag.parameters, &self.parameters)
    }

    /// Refuses values that are known to reach `bound`, if that is too large.
    pub(crate) fn check_covers(&self, bound: f64) -> Result<()> {
        if bound <= self.largest {
            return Ok(());
        }
        let found = format!("one for values up to {}, and a domain up to {bound}", self.largest);
        Err(Error::argument("a bootstrapper whose `largest` covers the domain", found))
    }

    pub(super) fn factors(&self, direction: Direction) -> &Factors {
        let known = &self.tables.factors[direction as usize];
        known.get_or_init(|| factors(&self.parameters, self.slots, direction))
    }

    /// The elements whose sums keep only the coefficients of the slots that repeat.
    pub(super) fn trace(&self) -> impl Iterator<Item = usize> {
        let steps = (self.slots.ilog2()..self.parameters.slots().ilog2()).map(|bit| 1 << bit);
        steps.map(|step| Generator::MinusThree.element(step, self.parameters.degree()))
    }

    /// X^(N/2), on the primes of the modular reduction.
    pub(super) fn imaginary_unit(&self, worker: &Worker) -> Result<Buffer> {
        let (power, level) = (self.parameters.slots(), self.layout.slots_level());
        self.tables.imaginary_unit.get(worker, (), || worker.monomial(power, level))
    }

    pub(super) fn modulus(&self, basis: Basis) -> f64 {
        self.parameters.ratio(basis, Basis::default())
    }

    /// The modulus of level 0 is one period.
    pub(super) fn coefficients_state(&self) -> State {
        self.state(0, self.modulus(self.parameters.basis(0)) / self.period())
    }

    /// The base is one period, times the terms of the trace.
    pub(super) fn raised_state(&self) -> State {
        let terms = (self.parameters.slots() / self.slots) as f64;
        self.state(
            self.layout.raised_level(),
            terms * self.modulus(self.layout.base) / self.period(),
        )
    }

    /// The level's usual scale is the whole reach.
    pub(super) fn slots_state(&self) -> State {
        let usual = State::usual(&self.parameters, self.layout.slots_level());
        State { scale: usual.scale / (REACH * self.period()), ..usual }
    }

    fn state(&self, level: usize, scale: f64) -> State {
        State { scale, ..State::usual(&self.parameters, level) }
    }
}

impl Keys {
    /// Adds the keys of this bootstrap. They are gigabytes: see [`Self::memory_bytes`].
    pub fn bootstrapping(self, bootstrapper: &Bootstrapper) -> Self {
        let parameters = &bootstrapper.parameters;
        let factors =
            [Direction::ToCoefficients, Direction::ToSlots].map(|it| bootstrapper.factors(it));
        let mut names: BTreeSet<_> =
            factors.into_iter().flatten().flat_map(Diagonals::keys).collect();
        names.extend(bootstrapper.trace().map(KeyName::Element));
        names.extend([KeyName::conjugation(parameters), KeyName::Relinearization]);
        names.extend([KeyName::ToSparse, KeyName::FromSparse]);
        self.with_names(parameters, names)
    }
}

impl fmt::Debug for Bootstrapper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { parameters, slots, largest, .. } = self;
        let kind = if self.is_real { "real" } else { "complex" };
        write!(f, "Bootstrapper({slots} {kind} slots up to {largest}, of {parameters})")
    }
}
