//! From what a computation needs to the smallest secure parameters for it.

use crate::parameters::{Chain, NARROW_PRIME_BITS, WIDE_PRIME_BITS, require};
use crate::{
    Error, Noise, NoiseModel, ParameterLiteral, Parameters, Result, Scheme, Security, ntt_primes,
};

/// Fewer digits make keys smaller and faster, but take bits for special primes.
const DIGITS: usize = 3;
/// One operation of CKKS errs by less than N times 2 to this power, before the scale divides it.
const ERROR_BITS: u32 = 6;
/// Deeper than any secure set, and shallow enough to refuse at once.
const MOST_DEPTH: usize = 100;

/// What a computation needs. [`Self::parameters`] finds the smallest secure set that has it.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Needs {
    scheme: Scheme,
    depth: usize,
    slots: usize,
    plain: Plain,
    terms: u64,
    precision: u32,
    largest: f64,
    insecure_degree: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Plain {
    Bits(u32),
    Modulus(u64),
}

impl Needs {
    /// `depth` is the most products in a row, by ciphertexts, plaintexts or fractions.
    pub fn new(scheme: Scheme, depth: usize) -> Self {
        let (plain, largest, insecure_degree) = (Plain::Bits(20), 65536.0, None);
        Self { scheme, depth, slots: 0, plain, terms: 4, precision: 20, largest, insecure_degree }
    }

    /// At least this many values in one ciphertext.
    pub fn slots(self, slots: usize) -> Self {
        Self { slots, ..self }
    }

    /// BFV and BGV: a plain modulus with slots that is above 2^(`bits` − 1), and has `bits` bits
    /// where such a prime exists. The default is 20.
    pub fn plain_bits(self, bits: u32) -> Self {
        Self { plain: Plain::Bits(bits), ..self }
    }

    /// BFV and BGV: exactly this plain modulus. It has slots only if it is a prime that is 1 mod 2N.
    pub fn plain_modulus(self, modulus: u64) -> Self {
        Self { plain: Plain::Modulus(modulus), ..self }
    }

    /// BFV and BGV: the most ciphertexts in a sum before, between or after the products, where
    /// k·x counts as k. The default is 4. There is always room to sum the slots at the end.
    pub fn terms(self, terms: u64) -> Self {
        Self { terms, ..self }
    }

    /// CKKS: each operation on values up to 1 adds an error below 2^−`bits`. The default is 20.
    pub fn precision(self, bits: u32) -> Self {
        Self { precision: bits, ..self }
    }

    /// CKKS: the largest absolute value of any result. The default is 65536.
    pub fn largest(self, value: f64) -> Self {
        Self { largest: value, ..self }
    }

    /// Uses this degree, with no regard for security. This is for tests.
    pub fn insecure_degree(self, degree: usize) -> Self {
        Self { insecure_degree: Some(degree), ..self }
    }

    /// The set of least degree that has all this, within the security table of 2024.
    pub fn parameters(&self) -> Result<Parameters> {
        self.check()?;
        let degrees = self
            .insecure_degree
            .map_or_else(|| (11..=16).map(|log| 1 << log).collect(), |n| vec![n]);
        let found = degrees.into_iter().find_map(|degree| {
            let limit =
                self.insecure_degree.map_or(Security::Guidelines2024, |_| Security::Insecure);
            self.at_degree(degree, limit.limit(degree))
        });
        found.ok_or_else(|| Error::InvalidParameters {
            field: "the needs",
            expected:
                "small enough for 128-bit security at a degree up to 65536; lower the depth, \
                       precision, plain modulus or slots"
                    .into(),
            found: format!("{} at depth {} with {} slots", self.scheme, self.depth, self.slots),
        })
    }

    fn check(&self) -> Result<()> {
        require(self.depth <= MOST_DEPTH, "the depth", "at most 100", self.depth)?;
        require(
            (1..=40).contains(&self.precision),
            "the precision",
            "1 to 40 bits",
            self.precision,
        )?;
        let largest = self.largest;
        require((1.0..=1e30).contains(&largest), "the largest value", "from 1 to 1e30", largest)?;
        if let Some(degree) = self.insecure_degree {
            let sized = degree.is_power_of_two() && (32..=1 << 16).contains(&degree);
            require(sized, "the degree", "a power of two from 32 to 65536", degree)?;
        }
        match self.plain {
            Plain::Bits(bits) => {
                require((2..=60).contains(&bits), "the plain bits", "2 to 60", bits)
            }
            Plain::Modulus(t) => {
                require((2..1 << 60).contains(&t), "the plain modulus", "2 to 2^60", t)
            }
        }
    }

    fn at_degree(&self, degree: usize, limit: u32) -> Option<Parameters> {
        let plain_modulus = match self.plain {
            _ if self.scheme == Scheme::Ckks => 0,
            Plain::Modulus(modulus) => modulus,
            Plain::Bits(least) => (least..=WIDE_PRIME_BITS).find_map(|bits| {
                ntt_primes(1 << bits, degree).next().filter(|prime| prime.ilog2() + 1 == bits)
            })?,
        };
        let smallest = |special| self.smallest(degree, plain_modulus, special, limit);
        let least = smallest(1).filter(|parameters| parameters.slots() >= self.slots)?;
        let primes = least.literal().primes.len();
        (2..=primes.div_ceil(DIGITS)).rev().find_map(smallest).or(Some(least))
    }

    /// Tries ever larger moduli, until one serves or they pass `limit`.
    fn smallest(&self, degree: usize, t: u64, special: usize, limit: u32) -> Option<Parameters> {
        let literal = |extra_bits| match self.scheme {
            Scheme::Bfv => self.bfv(degree, t, special, extra_bits),
            Scheme::Bgv => self.bgv(degree, t, special, extra_bits),
            Scheme::Ckks => self.ckks(degree, special, extra_bits),
        };
        let sets = (0..128).filter_map(|extra| Parameters::insecure(literal(extra)?).ok());
        sets.take_while(|set| set.modulus_bits() <= limit).find(|set| self.is_served_by(set))
    }

    /// A bound that no product beats, from which the search starts.
    fn product_bits(&self, degree: usize, t: u64) -> u32 {
        t.ilog2() + degree.ilog2() + self.terms.max(1).ilog2() + 3
    }

    fn bfv(
        &self,
        degree: usize,
        t: u64,
        special: usize,
        extra_bits: u32,
    ) -> Option<ParameterLiteral> {
        let depth = self.depth as u32;
        let bits = (self.product_bits(degree, t) + extra_bits) * (depth + 1) + degree.ilog2();
        let widest = if t >> NARROW_PRIME_BITS == 0 { NARROW_PRIME_BITS } else { WIDE_PRIME_BITS };
        let count = bits.div_ceil(widest);
        let mut chain = Chain::new(degree, bits.div_ceil(count), special, t);
        (0..count).try_for_each(|_| chain.add_level(f64::from(bits) / f64::from(count)))?;
        Some(chain.finish(Scheme::Bfv, 1.0))
    }

    fn bgv(
        &self,
        degree: usize,
        t: u64,
        special: usize,
        extra_bits: u32,
    ) -> Option<ParameterLiteral> {
        let bits = self.product_bits(degree, t) + extra_bits;
        let base_bits = bits + degree.ilog2();
        let mut chain = Chain::new(degree, base_bits.min(WIDE_PRIME_BITS), special, t);
        chain.add_level(base_bits.into())?;
        (0..self.depth).try_for_each(|_| chain.add_level(bits.into()))?;
        Some(chain.finish(Scheme::Bgv, 1.0))
    }

    fn ckks(&self, degree: usize, special: usize, extra_bits: u32) -> Option<ParameterLiteral> {
        let bits = f64::from(self.precision + degree.ilog2() + ERROR_BITS + extra_bits);
        let mut chain = Chain::new(degree, NARROW_PRIME_BITS, special, 0);
        // A value may fill a quarter of the modulus, and primes may fall a little short.
        chain.add_scaled_levels(bits + libm::log2(self.largest) + 3.0, bits, self.depth)?;
        Some(chain.finish(Scheme::Ckks, libm::exp2(bits)))
    }

    /// Follows the noise bound through the worst computation that was asked for.
    fn is_served_by(&self, parameters: &Parameters) -> bool {
        let mut level = parameters.top_level();
        if self.scheme == Scheme::Ckks {
            let least = libm::exp2(
                f64::from(self.precision + parameters.degree().ilog2() + ERROR_BITS) - 0.5,
            );
            return (0..=level).all(|level| parameters.scale(level) >= Some(least));
        }
        let (model, terms) = (NoiseModel(parameters), Noise::of(self.terms as f64));
        let mut basis = parameters.basis(level);
        let rotated = |noise, basis| model.switched(noise, basis, basis);
        let mut noise = model.fresh() + model.fresh_public(basis);
        for _ in 0..self.depth {
            let sum = terms * (rotated(noise, basis) + model.plaintext());
            level -= usize::from(self.scheme == Scheme::Bgv);
            let product = model.product(sum, sum, basis);
            noise = model.switched(product, basis, parameters.basis(level));
            basis = parameters.basis(level);
        }
        let slots = Noise::of(parameters.degree() as f64);
        model.budget(slots * rotated(terms * noise, basis), basis) > 0.0
    }
}
