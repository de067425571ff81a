//! A parameter set that has passed its checks, and what follows from it.

use std::fmt;
use std::sync::Arc;

use super::literal::{NARROW_PRIME_BITS, has_transform, log_product, require};
use super::{Conventions, ParameterLiteral, Scheme, Security};
use crate::{Basis, Form, Result, Shape};

/// A checked parameter set. It is cheap to clone.
#[derive(Clone)]
pub struct Parameters(Arc<Checked>);

struct Checked {
    literal: ParameterLiteral,
    moduli: Vec<u64>,
    scales: Vec<f64>,
    word_bytes: usize,
    has_slots: bool,
}

impl Parameters {
    /// Checks a custom set. It must be within the security table of 2024, or with SEAL's
    /// conventions that of 2018.
    pub fn new(literal: ParameterLiteral) -> Result<Self> {
        let parameters = Self::insecure(literal)?;
        let degree = parameters.degree();
        let mut limit = Security::Guidelines2024.limit(degree);
        if parameters.follows_seal() {
            limit = limit.max(Security::Standard2018.limit(degree));
        }
        let bits = parameters.modulus_bits();
        let expected = format_args!("at most {limit} bits for 128-bit security at degree {degree}");
        require(bits <= limit, "the product of all primes", expected, format_args!("{bits} bits"))?;
        Ok(parameters)
    }

    /// [`Self::new`] without the check of security, for tests.
    pub fn insecure(literal: ParameterLiteral) -> Result<Self> {
        let literal = literal.checked()?;
        let moduli = [&literal.primes[..], &literal.special_primes].concat();
        let all_bits = moduli.iter().fold(literal.plain_modulus, |bits, prime| bits | prime);
        let mut checked = Checked {
            word_bytes: if all_bits >> NARROW_PRIME_BITS == 0 { 4 } else { 8 },
            has_slots: literal.scheme == Scheme::Ckks
                || has_transform(literal.plain_modulus, literal.degree),
            scales: vec![literal.scale; literal.levels.len()],
            literal,
            moduli,
        };
        if checked.literal.scheme == Scheme::Ckks {
            // A product at one level must rescale to the scale of the next. Solved upwards, that
            // halves each prime's deviation, where downwards it would double it.
            for (below, [lower, upper]) in checked.literal.levels.array_windows().enumerate() {
                let [from, to] = [upper, lower].map(|level| Basis::of(level.clone()));
                checked.scales[below + 1] =
                    (checked.scales[below] * checked.ratio(from, to)).sqrt();
            }
        }
        Ok(Self(Arc::new(checked)))
    }

    /// The set as plain data, with its levels spelled out.
    pub fn literal(&self) -> &ParameterLiteral {
        &self.0.literal
    }

    /// The scheme.
    pub fn scheme(&self) -> Scheme {
        self.literal().scheme
    }

    /// N, the number of coefficients.
    pub fn degree(&self) -> usize {
        self.literal().degree
    }

    /// The values in one ciphertext: N/2 for CKKS, and otherwise N, in two rows. It is 0 if the
    /// plain modulus is not a prime that is 1 mod 2N, which leaves coefficients only.
    pub fn slots(&self) -> usize {
        match self.scheme() {
            Scheme::Ckks => self.degree() / 2,
            _ if self.has_slots() => self.degree(),
            _ => 0,
        }
    }

    /// t, or 0 for CKKS.
    pub fn plain_modulus(&self) -> u64 {
        self.literal().plain_modulus
    }

    /// The level of a fresh ciphertext. The lowest is 0.
    pub fn top_level(&self) -> usize {
        self.literal().levels.len() - 1
    }

    /// The scale at which CKKS encodes for a level, or `None` past the top. It is 1 otherwise.
    pub fn scale(&self, level: usize) -> Option<f64> {
        self.0.scales.get(level).copied()
    }

    /// CKKS: the largest absolute value that a level holds at its [scale](Self::scale). It is
    /// `None` past the top, and for BFV and BGV.
    pub fn largest_value(&self, level: usize) -> Option<f64> {
        let scale = self.scale(level).filter(|_| self.scheme() == Scheme::Ckks)?;
        Some(self.largest_at_scale(level, scale))
    }

    /// The bits in the product of all primes, which decides security.
    pub fn modulus_bits(&self) -> u32 {
        log_product(self.moduli()).ceil() as u32
    }

    /// The table that it meets.
    pub fn security(&self) -> Security {
        Security::of(self.degree(), log_product(self.moduli()))
    }

    /// 32 if every modulus is below 2^30, and otherwise 64.
    pub fn word_bits(&self) -> u32 {
        8 * self.0.word_bytes as u32
    }
}

/// For the back ends.
#[doc(hidden)]
impl Parameters {
    pub fn has_slots(&self) -> bool {
        self.0.has_slots
    }

    pub fn follows_seal(&self) -> bool {
        self.literal().conventions == Conventions::Seal
    }

    /// The ciphertext primes and then the special ones.
    pub fn moduli(&self) -> &[u64] {
        &self.0.moduli
    }

    /// The primes of a level.
    pub fn basis(&self, level: usize) -> Basis {
        Basis::of(self.literal().levels[level].clone())
    }

    /// All primes.
    pub fn key_basis(&self) -> Basis {
        let literal = self.literal();
        Basis::of(0..literal.primes.len()).with_special(literal.special_primes.len())
    }

    /// The place in [`Self::moduli`] of each limb.
    pub fn indices(&self, basis: Basis) -> impl Iterator<Item = usize> + Clone + use<> {
        self.0.indices(basis)
    }

    /// The prime of each limb.
    pub fn primes(&self, basis: Basis) -> Vec<u64> {
        self.indices(basis).map(|index| self.moduli()[index]).collect()
    }

    /// The limb of `basis` that has the prime at `index` of [`Self::moduli`].
    pub fn limb_of(&self, basis: Basis, index: usize) -> Option<usize> {
        self.indices(basis).position(|other| other == index)
    }

    /// The modulus of `from` divided by that of `to`.
    pub fn ratio(&self, from: Basis, to: Basis) -> f64 {
        self.0.ratio(from, to)
    }

    pub fn log_modulus(&self, basis: Basis) -> f64 {
        log_product(&self.primes(basis))
    }

    /// It fills a quarter of the modulus, which leaves decryption the room to notice most overflows.
    pub fn largest_at_scale(&self, level: usize, scale: f64) -> f64 {
        (self.log_modulus(self.basis(level)).min(f64::MAX_EXP.into()) - 2.0 - scale.log2()).exp2()
    }

    /// The shape of polynomials in [`Form::Coefficients`] or [`Form::Ntt`].
    pub fn shape(&self, len: usize, polynomials: usize, basis: Basis, form: Form) -> Shape {
        let (degree, word_bytes) = (self.degree(), self.0.word_bytes);
        Shape { len, polynomials, basis, form, degree, word_bytes }
    }

    /// The shape of plain or, for CKKS, real values.
    pub fn message_shape(&self, len: usize) -> Shape {
        let form = if self.scheme() == Scheme::Ckks { Form::Real } else { Form::Plain };
        Shape { word_bytes: 8, ..self.shape(len, 1, Basis::default(), form) }
    }

    /// The shape of a switching key on `basis`.
    pub fn switching_key_shape(&self, basis: Basis) -> Shape {
        self.shape(basis.digits().len(), 2, basis, Form::Ntt)
    }

    pub(crate) fn allows(&self, shape: &Shape) -> bool {
        let Shape { len, polynomials, basis, form, .. } = *shape;
        match form {
            Form::Plain | Form::Real => *shape == self.message_shape(len),
            Form::Coefficients | Form::Ntt => {
                *shape == self.shape(len, polynomials.max(1), basis, form)
                    && basis.start < basis.end
                    && self.key_basis().contains(basis)
            }
        }
    }
}

impl Checked {
    fn indices(&self, basis: Basis) -> impl Iterator<Item = usize> + Clone + use<> {
        let first_special = self.literal.primes.len();
        basis.window().chain(first_special..first_special + basis.special)
    }

    fn ratio(&self, from: Basis, to: Basis) -> f64 {
        let only_in = |basis, other| -> f64 {
            let only = self.indices(basis).filter(|&i| self.indices(other).all(|j| i != j));
            only.map(|index| self.moduli[index] as f64).product()
        };
        only_in(from, to) / only_in(to, from)
    }
}

impl PartialEq for Parameters {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.literal() == other.literal()
    }
}

impl Eq for Parameters {}

impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, degree, bits) = (self.scheme(), self.degree(), self.modulus_bits());
        write!(f, "{scheme} (N = {degree}, {} primes of {bits} bits, ", self.moduli().len())?;
        match scheme {
            Scheme::Ckks => write!(f, "scale 2^{:.0}", self.literal().scale.log2())?,
            Scheme::Bfv | Scheme::Bgv => write!(f, "t = {}", self.plain_modulus())?,
        }
        f.write_str(if self.follows_seal() { ", as SEAL)" } else { ")" })
    }
}

impl fmt::Debug for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
