//! A parameter set as plain data, and its checks.

use std::fmt;
use std::ops::Range;

use crate::math::modulus::Modulus;
use crate::math::primes::is_prime;
use crate::{Error, Form, Result};

/// The most primes in a set, special ones included.
pub const MOST_PRIMES: usize = 256;
/// The widest prime, and the widest plain modulus.
pub const WIDE_PRIME_BITS: u32 = 60;
/// A set whose moduli all have at most this many bits uses 32-bit words.
pub const NARROW_PRIME_BITS: u32 = 30;

/// How messages are held, and what arithmetic on them is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scheme {
    /// Exact integers modulo t, in the high bits.
    Bfv,
    /// Exact integers modulo t, in the low bits.
    Bgv,
    /// Approximate complex numbers.
    Ckks,
}

impl Scheme {
    /// The form of its ciphertexts.
    #[doc(hidden)]
    pub const fn form(self) -> Form {
        match self {
            Self::Bfv => Form::Coefficients,
            Self::Bgv | Self::Ckks => Form::Ntt,
        }
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bfv => "BFV",
            Self::Bgv => "BGV",
            Self::Ckks => "CKKS",
        })
    }
}

/// Whose rounding a set follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Conventions {
    /// Digits and remainders are centred, which adds the least noise.
    Centred,
    /// Microsoft SEAL's, word for word, with its limit of one special prime.
    Seal,
}

/// A parameter set before [`Parameters::new`](crate::Parameters::new) checks it. Start from
/// [`Self::new`] or from another set's [`literal`](crate::Parameters::literal), and set its fields.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ParameterLiteral {
    /// The scheme.
    pub scheme: Scheme,
    /// N, a power of two up to 65536.
    pub degree: usize,
    /// The primes of ciphertexts. Each is 1 mod 2N, and has at most 60 bits.
    pub primes: Vec<u64>,
    /// The primes that only keys have. Key switching cuts `primes` into digits of as many.
    pub special_primes: Vec<u64>,
    /// The primes of each level, from level 0 up, as ranges of `primes`. If this is empty, level l
    /// has the first l + 1.
    pub levels: Vec<Range<usize>>,
    /// t, for BFV and BGV, and otherwise 0. Slots need a prime that is 1 mod 2N.
    pub plain_modulus: u64,
    /// The scale at level 0, for CKKS, and otherwise 1.
    pub scale: f64,
    /// Whose rounding to follow.
    pub conventions: Conventions,
}

impl ParameterLiteral {
    /// A set with centred conventions and no special primes. It still needs its plain modulus, or for
    /// CKKS its scale.
    pub fn new(scheme: Scheme, degree: usize, primes: Vec<u64>) -> Self {
        Self {
            scheme,
            degree,
            primes,
            special_primes: Vec::new(),
            levels: Vec::new(),
            plain_modulus: 0,
            scale: 1.0,
            conventions: Conventions::Centred,
        }
    }

    /// Checks all but security, and spells out the levels.
    pub(super) fn checked(mut self) -> Result<Self> {
        let degree = self.degree;
        let sized = degree.is_power_of_two() && (32..=1 << 16).contains(&degree);
        require(sized, "the degree", "a power of two from 32 to 65536", degree)?;
        let count = self.primes.len() + self.special_primes.len();
        let counted = !self.primes.is_empty() && count <= MOST_PRIMES;
        require(counted, "the number of primes", "1 to 256, not all special", count)?;
        let moduli = [&self.primes[..], &self.special_primes].concat();
        for (index, &prime) in moduli.iter().enumerate() {
            let suits = prime >> WIDE_PRIME_BITS == 0 && has_transform(prime, degree);
            let expected = format_args!("a prime below 2^60 that is 1 mod {}", 2 * degree);
            require(suits, "each prime", expected, prime)?;
            require(!moduli[..index].contains(&prime), "each prime", "listed once", prime)?;
        }
        let prefixes: Vec<_> = (1..=self.primes.len()).map(|end| 0..end).collect();
        if self.levels.is_empty() {
            self.levels.clone_from(&prefixes);
        }
        self.check_levels()?;
        if self.conventions == Conventions::Seal {
            let special = self.special_primes.len();
            require(special <= 1, "the number of special primes", "at most 1 for SEAL", special)?;
            let levels = format_args!("{:?}", self.levels);
            require(self.levels == prefixes, "the levels", "every prefix for SEAL", levels)?;
        }
        self.check_messages(&moduli)?;
        Ok(self)
    }

    fn check_levels(&self) -> Result<()> {
        let count = self.levels.len();
        require(count <= MOST_PRIMES, "the number of levels", "at most 256", count)?;
        for level in &self.levels {
            let inside = !level.is_empty() && level.end <= self.primes.len();
            require(inside, "each level", "a range of the primes", format_args!("{level:?}"))?;
        }
        for [lower, upper] in self.levels.array_windows() {
            let nested = upper.start <= lower.start && lower.end <= upper.end;
            let found = format_args!("{lower:?} below {upper:?}");
            let rises = self.log_modulus(lower) < self.log_modulus(upper);
            require(rises, "each level", "smaller than the next", found)?;
            let suits = nested || self.scheme == Scheme::Ckks;
            require(suits, "each level", "inside the next, except for CKKS", found)?;
        }
        Ok(())
    }

    fn check_messages(&self, moduli: &[u64]) -> Result<()> {
        let (plain, scale) = (self.plain_modulus, self.scale);
        if self.scheme == Scheme::Ckks {
            require(plain == 0, "the plain modulus", "0 for CKKS", plain)?;
            let fits = scale >= 1.0 && scale.log2() < self.log_modulus(&self.levels[0]);
            return require(fits, "the scale", "from 1 to the modulus of level 0", scale);
        }
        require(scale == 1.0, "the scale", "1 for BFV and BGV", scale)?;
        let top = &self.levels[self.levels.len() - 1];
        let sized = plain >= 2 && plain >> WIDE_PRIME_BITS == 0;
        let sized = sized && (plain as f64).log2() < self.log_modulus(top);
        require(sized, "the plain modulus", "from 2 to 2^60, and below the modulus", plain)?;
        let coprime = moduli.iter().all(|&prime| Modulus(prime).try_inverse(plain).is_some());
        require(coprime, "the plain modulus", "coprime to every prime", plain)
    }

    pub(super) fn log_modulus(&self, level: &Range<usize>) -> f64 {
        log_product(&self.primes[level.clone()])
    }
}

pub(crate) fn has_transform(modulus: u64, degree: usize) -> bool {
    modulus % (2 * degree as u64) == 1 && is_prime(modulus)
}

pub(crate) fn log_product(primes: &[u64]) -> f64 {
    primes.iter().map(|&prime| libm::log2(prime as f64)).sum()
}

pub(crate) fn require(
    holds: bool,
    field: &'static str,
    expected: impl fmt::Display,
    found: impl fmt::Display,
) -> Result<()> {
    if holds {
        return Ok(());
    }
    Err(Error::InvalidParameters {
        field,
        expected: expected.to_string(),
        found: found.to_string(),
    })
}
