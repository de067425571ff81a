//! What is known in public about ciphertexts and plaintexts.

use oxtorus_rlwe_cpu::{Basis, Modulus, Noise, NoiseModel};

use crate::engine::{Buffer, Inputs, Labelled};
use crate::number::Scalar;
use crate::{Error, Parameters, Result, Scheme};

/// Scales that differ by this share differ only by the rounding of `f64`.
pub const SCALE_ROUNDING: f64 = 16.0 * f64::EPSILON;

/// A scale that is this share short of the usual one counts as that, as a power of two does beside
/// the primes near it.
const NEARLY_USUAL: f64 = 0.01;

/// As many as SEAL allows in a ciphertext.
pub const MOST_POLYNOMIALS: usize = 16;

/// Ciphertexts, or the one polynomial of prepared plaintexts.
pub type Cipher = Labelled<State>;
pub type Plain = Labelled<Content>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State {
    pub level: usize,
    /// For CKKS the phase is the message times this. Otherwise it is 1.
    pub scale: f64,
    /// For BGV the phase is the message times this, modulo t. Otherwise it is 1.
    pub factor: u64,
    /// None for CKKS, and for whatever came from SEAL.
    pub noise: Option<Noise>,
}

impl State {
    /// The scale or factor that managed calls keep at `level`. The product of two such
    /// ciphertexts lands on that of the level below, so sums at one level need no correction.
    pub fn usual(parameters: &Parameters, level: usize) -> Self {
        let mut factor = 1;
        if parameters.scheme() == Scheme::Bgv {
            let t = Modulus(parameters.plain_modulus());
            for upper in (level + 1..=parameters.top_level()).rev() {
                let divisor = divisor(parameters, upper, upper - 1);
                factor = t.product([factor, factor, t.inverse(divisor)]);
            }
        }
        Self { level, scale: parameters.scale(level).unwrap_or(1.0), factor, noise: None }
    }

    /// Where managed calls take this state at `level`: to the usual one, but that a smaller scale
    /// stays. Whoever chose it counts on the room that it leaves for the values.
    pub fn target(self, parameters: &Parameters, level: usize) -> Self {
        let usual = Self::usual(parameters, level);
        let least = parameters.scale(self.level).map_or(usual.scale, |own| own.min(usual.scale));
        let is_smaller = self.scale < least * (1.0 - NEARLY_USUAL);
        if is_smaller { Self { scale: self.scale, ..usual } } else { usual }
    }

    /// The [target](Self::target) of the two that has more room.
    pub fn joint_target(self, other: Self, parameters: &Parameters, level: usize) -> Self {
        let [x, y] = [self, other].map(|it| it.target(parameters, level));
        if x.scale <= y.scale { x } else { y }
    }

    pub fn basis(self, parameters: &Parameters) -> Basis {
        parameters.basis(self.level)
    }

    pub fn map_noise(self, map: impl FnOnce(Noise) -> Noise) -> Self {
        Self { noise: self.noise.map(map), ..self }
    }

    /// The state after a division down to `level`, but for the noise.
    pub fn divided(self, parameters: &Parameters, level: usize) -> Self {
        let mut state = Self { level, ..self };
        match parameters.scheme() {
            Scheme::Bfv => {}
            Scheme::Bgv => {
                let t = Modulus(parameters.plain_modulus());
                let divisor = divisor(parameters, self.level, level);
                state.factor = t.multiply(self.factor, t.inverse(divisor));
            }
            Scheme::Ckks => {
                state.scale /= parameters.ratio(self.basis(parameters), parameters.basis(level));
            }
        }
        state
    }

    /// How many times the bound on the noise can still double.
    pub fn budget(self, parameters: &Parameters) -> Option<f64> {
        self.noise.map(|noise| NoiseModel(parameters).budget(noise, self.basis(parameters)))
    }

    pub fn check_noise(self, parameters: &Parameters) -> Result<()> {
        let spent = self.budget(parameters).filter(|&budget| budget <= 0.0);
        spent.map_or(Ok(()), |budget| Err(Error::TooNoisy { missing_bits: -budget }))
    }

    pub fn check_scale(self, parameters: &Parameters) -> Result<Self> {
        let modulus_bits = parameters.log_modulus(self.basis(parameters));
        let scale_bits = self.scale.log2();
        if (0.0..modulus_bits.ceil()).contains(&scale_bits) {
            return Ok(self);
        }
        Err(Error::ScaleOutOfBounds { level: self.level, modulus_bits, scale_bits })
    }

    /// The largest value of CKKS.
    pub fn largest_value(self, parameters: &Parameters) -> f64 {
        parameters.largest_at_scale(self.level, self.scale)
    }

    pub fn check_value(self, parameters: &Parameters, size: f64) -> Result<()> {
        let most = self.largest_value(parameters);
        if size <= most { Ok(()) } else { Err(Error::TooLarge { level: self.level, most }) }
    }

    /// Refuses ciphertexts that cannot be added as they are.
    pub fn check_alike(self, other: Self) -> Result<()> {
        self.check_level(other)?;
        if (self.scale / other.scale - 1.0).abs() > SCALE_ROUNDING {
            return Err(Error::ScaleMismatch { first: self.scale, second: other.scale });
        }
        Ok(())
    }

    pub fn check_level(self, other: Self) -> Result<()> {
        let (first, second) = (self.level, other.level);
        if first == second { Ok(()) } else { Err(Error::LevelMismatch { first, second }) }
    }
}

pub fn check_level(found: usize, highest: usize) -> Result<()> {
    if found <= highest { Ok(()) } else { Err(Error::NoSuchLevel { highest, found }) }
}

/// Says what is wrong with a state that came from outside.
pub fn check_state(parameters: &Parameters, state: State) -> Result<(), String> {
    let (State { scale, factor, noise, .. }, scheme) = (state, parameters.scheme());
    check_level(state.level, parameters.top_level()).map_err(|error| error.to_string())?;
    state.check_scale(parameters).map_err(|error| error.to_string())?;
    let t = Modulus(parameters.plain_modulus());
    let is_unit = scheme == Scheme::Bgv && factor < t.0 && t.try_inverse(factor).is_some();
    if (scale != 1.0 && scheme != Scheme::Ckks) || (factor != 1 && !is_unit) {
        return Err(format!(
            "expected a scale and factor of {scheme}, found {scale:e} and {factor}"
        ));
    }
    if noise.is_some_and(|noise| scheme == Scheme::Ckks || !(0.0..f64::INFINITY).contains(&noise.0))
    {
        return Err("expected a finite bound on the noise, and none for CKKS".into());
    }
    Ok(())
}

/// The product, modulo t, of the primes that lie between two levels of BGV.
fn divisor(parameters: &Parameters, upper: usize, lower: usize) -> u64 {
    let kept = parameters.basis(lower).window();
    let dropped = parameters.basis(upper).window().filter(|index| !kept.contains(index));
    Modulus(parameters.plain_modulus()).product(dropped.map(|index| parameters.moduli()[index]))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Slots,
    Coefficients,
}

/// What the buffer of plaintexts holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// Plain or real values, which are encoded where they are used.
    Values {
        encoding: Encoding,
        /// For CKKS, a bound on the coefficients.
        peak: f64,
        /// For BFV, whether each polynomial is known to have one term at most.
        are_monomials: bool,
    },
    /// One polynomial in NTT form. For BFV and BGV it serves as a factor only.
    Prepared(State),
}

/// The second operand of a sum or product.
#[derive(Clone)]
pub enum Term {
    Cipher(Cipher),
    Plain(Plain),
    Scalar(Scalar),
}

impl Inputs for Term {
    fn buffers(&self) -> Vec<&Buffer> {
        match self {
            Self::Cipher(cipher) => cipher.buffers(),
            Self::Plain(plain) => plain.buffers(),
            Self::Scalar(_) => Vec::new(),
        }
    }

    fn map_buffers(&self, map: &dyn Fn(&Buffer) -> Result<Buffer>) -> Result<Self> {
        match self {
            Self::Cipher(cipher) => cipher.map_buffers(map).map(Self::Cipher),
            Self::Plain(plain) => plain.map_buffers(map).map(Self::Plain),
            Self::Scalar(scalar) => Ok(Self::Scalar(*scalar)),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Plus = 1,
    Minus = -1,
}
