//! Sums and products that look after levels, scales and relinearization.

use oxtorus_rlwe_cpu::{Batch, Modulus};

use super::state::{Cipher, Content, Encoding, Plain, Sign, State, Term};
use crate::engine::Worker;
use crate::number::Scalar;
use crate::{Complex64, Result, Scheme};

/// A multiplier may be encoded at a scale this many times smaller than the usual one.
const MOST_MULTIPLIER_SHORTFALL: f64 = 16.0;

impl Worker {
    pub fn add(&self, x: &Cipher, y: &Term, sign: Sign) -> Result<Cipher> {
        let [x, y] = match y {
            Term::Cipher(y) => self.align(x, y)?,
            Term::Plain(y) => self.align(x, &self.summand(y, x.label)?)?,
            Term::Scalar(y) => return self.add_scalar(x, *y, sign),
        };
        self.sum(&x, &y, sign)
    }

    pub fn add_scalar(&self, x: &Cipher, y: Scalar, sign: Sign) -> Result<Cipher> {
        if self.parameters().scheme() != Scheme::Ckks {
            return self.add_residue(x, y.residue(self.parameters().plain_modulus(), 0)?, sign);
        }
        match y.complex(0)? {
            Complex64 { re, im: 0.0 } => self.add_real(x, re, sign),
            y => self.sum(x, &self.summand(&self.in_every_slot(y)?, x.label)?, sign),
        }
    }

    pub fn multiply(&self, x: &Cipher, y: &Term) -> Result<Cipher> {
        let product = match y {
            Term::Cipher(y) => self.multiply_ciphertexts(x, Some(y))?,
            Term::Plain(y) => self.multiply_plaintexts(x, y)?,
            Term::Scalar(y) => self.multiply_scalar(x, *y)?,
        };
        Ok(self.settled(product))
    }

    pub fn square(&self, x: &Cipher) -> Result<Cipher> {
        Ok(self.settled(self.multiply_ciphertexts(x, None)?))
    }

    /// x^`exponent` at the least depth, for an exponent of 1 or more.
    pub fn power(&self, x: &Cipher, exponent: u32) -> Result<Cipher> {
        if self.parameters().scheme() == Scheme::Ckks {
            self.check_depth(x.label, u64::from(exponent).next_power_of_two().ilog2() as usize)?;
        }
        let (mut square, mut product) = (x.clone(), None);
        for bit in 0..=exponent.ilog2() {
            if bit > 0 {
                square = self.square(&square)?;
            }
            if exponent >> bit & 1 == 1 {
                product = Some(match product {
                    Some(lower_bits) => self.multiply(&square, &Term::Cipher(lower_bits))?,
                    None => square.clone(),
                });
            }
        }
        Ok(product.expect("the highest bit is set"))
    }

    fn multiply_ciphertexts(&self, x: &Cipher, y: Option<&Cipher>) -> Result<Cipher> {
        let (parameters, other) = (self.parameters(), y.unwrap_or(x).label);
        let level = x.label.level.min(other.level);
        let below = self.level_after_product(State { level, ..x.label })?;
        let target = x.label.joint_target(other, parameters, below);
        let prepare = |factor| self.lower_to(&self.relinearize(factor)?, level);
        let (mut x, mut y) = (prepare(x)?, y.map(prepare).transpose()?);

        let (_, product) = self.factors(&x, y.as_ref())?;
        let landing = self.switched(product, below);
        if let Some(raised) = self.raised(&x, landing.scale, target)? {
            // Only one factor is raised, so a square keeps x as its second.
            y.get_or_insert(std::mem::replace(&mut x, raised));
        }
        let level = if landing.check_noise(parameters).is_ok() { below } else { level };
        self.product(&x, y.as_ref(), level)
    }

    fn multiply_plaintexts(&self, x: &Cipher, y: &Plain) -> Result<Cipher> {
        let parameters = self.parameters();
        let y = self.multiplier(y, self.landing_multiplier(x.label)?)?;
        let level = x.label.level.min(y.label.level);
        let below = self.level_after_product(State { level, ..x.label })?;
        let product = self.multiply_plain(&self.lower_to(x, level)?, &self.lower_to(&y, level)?)?;
        let landing = product.label.divided(parameters, below).scale;
        let raised = self.raised(&product, landing, x.label.target(parameters, below))?;
        self.divide(&raised.unwrap_or(product), below)
    }

    /// x at a multiple of its scale, if its product would land far short of `target`. Scales that
    /// are small for these primes would shrink with each product, until only noise is left.
    fn raised(&self, x: &Cipher, landing: f64, target: State) -> Result<Option<Cipher>> {
        let shortfall = target.scale / landing;
        (shortfall >= 2.0).then(|| self.multiply_real(x, 1.0, shortfall.floor())).transpose()
    }

    fn multiply_scalar(&self, x: &Cipher, y: Scalar) -> Result<Cipher> {
        if self.parameters().scheme() != Scheme::Ckks {
            let t = Modulus(self.parameters().plain_modulus());
            return self.combine(&[(x, t.centred(y.residue(t.0, 0)?).into())]);
        }
        match (y.whole(), y.complex(0)?) {
            (Some(whole), _) => self.combine(&[(x, whole)]),
            (None, Complex64 { re, im: 0.0 }) => {
                let scale = self.landing_multiplier(x.label)?.scale;
                self.divide(&self.multiply_real(x, re, scale)?, x.label.level - 1)
            }
            (None, y) => self.multiply_plaintexts(x, &self.in_every_slot(y)?),
        }
    }

    pub fn level_after_product(&self, factors: State) -> Result<usize> {
        match self.parameters().scheme() {
            Scheme::Bfv => Ok(factors.level),
            Scheme::Bgv => Ok(factors.level.saturating_sub(1)),
            Scheme::Ckks => self.check_depth(factors, 1).map(|()| factors.level - 1),
        }
    }

    /// The state of a multiplier whose product with x lands on its [target](State::target). Where x
    /// has too large a scale for that, the multiplier keeps its precision instead.
    pub fn landing_multiplier(&self, x: State) -> Result<State> {
        let parameters = self.parameters();
        let below = self.level_after_product(x)?;
        let (target, divided) = (x.target(parameters, below), x.divided(parameters, below));
        let mut state = State::usual(parameters, x.level);
        match parameters.scheme() {
            Scheme::Bfv => {}
            Scheme::Bgv => {
                let t = Modulus(parameters.plain_modulus());
                state.factor = t.multiply(target.factor, t.inverse(divided.factor));
            }
            Scheme::Ckks => {
                state.scale =
                    (target.scale / divided.scale).max(state.scale / MOST_MULTIPLIER_SHORTFALL)
            }
        }
        Ok(state)
    }

    /// In SEAL's order of slots, no sparse polynomial has i in all of them.
    pub fn in_every_slot(&self, value: Complex64) -> Result<Plain> {
        let parameters = self.parameters();
        let parts = [value.re, value.im].into_iter();
        let words = parts.flat_map(|part| std::iter::repeat_n(part.to_bits(), parameters.slots()));
        let buffer = self.hold(&Batch::from_words(parameters.message_shape(1), words).into())?;
        let (encoding, peak) = (Encoding::Slots, value.norm());
        Ok(Plain { buffer, label: Content::Values { encoding, peak, are_monomials: false } })
    }
}
