//! Parameter sets: a plain literal, and the checked value made from it.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Error, Noise, Result, Security, ServerKey, Shape};

/// Four units of a 32-bit word, in which a 64-bit ring's own noise would round to nothing.
pub(crate) const LEAST_NOISE: f64 = 1.0 / (1 << 30) as f64;

/// A signed decomposition into `levels` digits in base `2^base_log`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Gadget {
    /// The number of digits.
    pub levels: u32,
    /// The bits in each digit.
    pub base_log: u32,
}

impl Gadget {
    /// `levels` digits of `base_log` bits.
    pub const fn new(levels: u32, base_log: u32) -> Self {
        Self { levels, base_log }
    }

    /// The top-aligned weight of a digit. Level 0 is the most significant.
    pub(crate) const fn weight(self, level: u32) -> u64 {
        1 << (64 - (level + 1) * self.base_log)
    }
}

/// The distribution of a secret key's coefficients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum KeyKind {
    /// Uniform on {0, 1}.
    Binary,
    /// Uniform on {−1, 0, 1}.
    Ternary,
    /// Ternary, except that it starts with the small key, as in TFHEpp built with `USE_SUBSET_KEY`.
    /// No security estimate covers it. Only imported keys are like that; a new one is ternary.
    Subset,
}

/// How the key-switching key serves a digit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum KeySwitchForm {
    /// One row for each magnitude of the digit: a larger key and less noise.
    Table,
    /// One row, multiplied by the digit.
    Multiply,
}

/// The order of the two halves of a bootstrap, which decides where ciphertexts live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// Key switch, then blind rotation. Ciphertexts live at the ring's level.
    SwitchFirst,
    /// Blind rotation, then key switch. Ciphertexts live at the small level (TFHEpp's lvl0).
    RotateFirst,
}

/// What a set is meant to carry, which decides what its failure rate refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum MessageKind {
    /// Bits, through gates.
    Bit,
    /// Integers of four bits, through lookup tables.
    Nibble,
    /// Bits, in ciphertexts of 32 bits a word on a ring of 64. Only the bootstrapping key has the
    /// ring's width.
    CompactBit,
}

/// The unchecked fields of a parameter set. Noise is a standard deviation on the unit torus.
///
/// Make one with [`Parameters::literal`] or serde, or change one in [`Parameters::modified`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ParameterLiteral {
    /// n, the dimension of the small LWE key, which is binary.
    pub lwe_dimension: usize,
    /// The noise of small ciphertexts and of the key-switching key.
    pub lwe_noise: f64,
    /// The width of the small torus: 16 or 32.
    pub lwe_bits: u32,
    /// N, the degree of the ring: a power of two.
    pub ring_degree: usize,
    /// k, the number of mask polynomials.
    pub ring_rank: usize,
    /// The width of the ring's torus: 32 or 64.
    pub ring_bits: u32,
    /// The distribution of the ring key.
    pub ring_key: KeyKind,
    /// The noise of ring-level ciphertexts and of the bootstrapping key.
    pub ring_noise: f64,
    /// The decomposition of the accumulator's mask polynomials.
    pub mask_gadget: Gadget,
    /// The decomposition of the accumulator's body.
    pub body_gadget: Gadget,
    /// Whether a step of the blind rotation takes two key bits.
    pub bundled: bool,
    /// The decomposition of the key switch.
    pub key_switch: Gadget,
    /// The form of the key-switching key.
    pub key_switch_form: KeySwitchForm,
    /// Where ciphertexts live.
    pub order: Order,
    /// What ciphertexts carry.
    pub message: MessageKind,
}

/// A checked, immutable parameter set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "ParameterLiteral", into = "ParameterLiteral")]
pub struct Parameters(pub(crate) ParameterLiteral);

// The constructor refuses NaN.
impl Eq for Parameters {}

impl Parameters {
    /// Checks that the algorithms are defined for a custom set.
    ///
    /// It may still be insecure or too noisy: see [`Self::security`] and [`Self::log2_failure`].
    pub fn new(literal: ParameterLiteral) -> Result<Self> {
        let ParameterLiteral { lwe_dimension, lwe_bits, ring_degree, ring_bits, .. } = literal;
        require("lwe_bits", matches!(lwe_bits, 16 | 32), "16 or 32", lwe_bits)?;
        require("ring_bits", matches!(ring_bits, 32 | 64), "32 or 64", ring_bits)?;
        let can_shrink = literal.message != MessageKind::CompactBit || ring_bits == 64;
        require("ring_bits", can_shrink, "64 for compact bits", ring_bits)?;
        require_in("lwe_dimension", 1..=4096, lwe_dimension)?;
        let pairs_up = !literal.bundled || lwe_dimension % 2 == 0;
        require("lwe_dimension", pairs_up, "even in a bundled set", lwe_dimension)?;
        require_in("ring_degree", 256..=8192, ring_degree)?;
        require("ring_degree", ring_degree.is_power_of_two(), "a power of two", ring_degree)?;
        require_in("ring_rank", 1..=4, literal.ring_rank)?;
        check_noise("lwe_noise", literal.lwe_noise, lwe_bits)?;
        check_noise("ring_noise", literal.ring_noise, ring_bits)?;
        let digit_bits = if ring_bits == 64 { 62 } else { 31 };
        check_gadget("mask_gadget", literal.mask_gadget, 30, digit_bits)?;
        check_gadget("body_gadget", literal.body_gadget, 30, digit_bits)?;
        check_gadget("key_switch", literal.key_switch, 7, lwe_bits.min(31))?;
        // A seeded key is far smaller than its expansion, so a file's length does not bound this.
        let lengths = ServerKey::material_lengths(&Self(literal), false);
        for (key, words) in
            ["the bootstrapping key", "the key-switching key"].into_iter().zip(lengths)
        {
            require(key, words <= 1 << 29, "at most 2^29 words", words)?;
        }
        Ok(Self(literal))
    }

    /// A custom set: this one with some fields changed, and checked as by [`Self::new`].
    pub fn modified(mut self, change: impl FnOnce(&mut ParameterLiteral)) -> Result<Self> {
        change(&mut self.0);
        Self::new(self.0)
    }

    /// The fields.
    pub const fn literal(&self) -> ParameterLiteral {
        self.0
    }

    /// The same set with ciphertexts at the other level, or the same. Keys serve both orders.
    pub const fn with_order(self, order: Order) -> Self {
        Self(ParameterLiteral { order, ..self.0 })
    }

    /// The estimated security of the weaker of the two LWE instances.
    pub fn security(&self) -> Security {
        Security::of_small_key(self).min(Security::of_ring_key(self))
    }

    /// The variances, failure rates and weight budgets that the noise formulas give.
    pub fn noise(&self) -> Noise {
        Noise::new(self)
    }

    /// log2 of the failure rate of the worst gate, or of the worst lookup in a set for lookups.
    pub fn log2_failure(&self) -> f64 {
        self.noise().log2_failure()
    }
}

// What the back ends share. `oxtorus` exports this type, and these are not part of its API.
impl Parameters {
    /// Whether the f64 product of this gadget rounds to the exact one. Never true at 64 bits.
    #[doc(hidden)]
    pub fn fft_is_exact(&self) -> bool {
        crate::scheme::noise::fft_is_exact(&self.0)
    }

    /// Refuses a 32-bit gadget that the FFT would multiply inexactly. At 64 bits the FFT's error
    /// is part of the noise formulas.
    #[doc(hidden)]
    pub fn check_fft(&self) -> Result<()> {
        if self.0.ring_bits == 64 || self.fft_is_exact() {
            return Ok(());
        }
        let base_log = self.0.mask_gadget.base_log.max(self.0.body_gadget.base_log);
        Err(Error::InexactFft { base_log })
    }

    /// Ciphertexts under the small key.
    #[doc(hidden)]
    pub const fn small_shape(&self) -> Shape {
        Shape { dimension: self.0.lwe_dimension, torus_bits: self.0.lwe_bits }
    }

    /// Ciphertexts under the ring key, of dimension kN.
    #[doc(hidden)]
    pub const fn ring_shape(&self) -> Shape {
        let is_compact = matches!(self.0.message, MessageKind::CompactBit);
        let torus_bits = if is_compact { 32 } else { self.0.ring_bits };
        Shape { torus_bits, ..self.bootstrap_shape() }
    }

    /// The rows of the bootstrapping key, and the accumulator.
    #[doc(hidden)]
    pub const fn bootstrap_shape(&self) -> Shape {
        Shape { dimension: self.0.ring_rank * self.0.ring_degree, torus_bits: self.0.ring_bits }
    }

    /// The noise of an encryption of [`Self::ring_shape`]. That of the ring would round to nothing
    /// in compact ciphertexts, so they have at least four units.
    #[doc(hidden)]
    pub fn encryption_noise(&self) -> f64 {
        let is_compact = self.0.message == MessageKind::CompactBit;
        self.0.ring_noise.max(if is_compact { LEAST_NOISE } else { 0.0 })
    }

    /// The ciphertexts that users hold and programs work on.
    #[doc(hidden)]
    pub const fn ciphertext_shape(&self) -> Shape {
        match self.0.order {
            Order::SwitchFirst => self.ring_shape(),
            Order::RotateFirst => self.small_shape(),
        }
    }

    /// Steps in a blind rotation: n, or n/2 if bundled.
    #[doc(hidden)]
    pub const fn steps(&self) -> usize {
        if self.0.bundled { self.0.lwe_dimension / 2 } else { self.0.lwe_dimension }
    }

    /// TRGSW ciphertexts in each step of the bootstrapping key: 1, or 3 if bundled.
    #[doc(hidden)]
    pub const fn terms(&self) -> usize {
        if self.0.bundled { 3 } else { 1 }
    }

    /// Rows in a TRGSW ciphertext: the digits of each mask polynomial, then those of the body.
    #[doc(hidden)]
    pub const fn rows(&self) -> usize {
        self.0.ring_rank * self.0.mask_gadget.levels as usize + self.0.body_gadget.levels as usize
    }

    /// Polynomials in a row: k + 1.
    #[doc(hidden)]
    pub const fn columns(&self) -> usize {
        self.0.ring_rank + 1
    }

    /// Rows in the whole bootstrapping key.
    #[doc(hidden)]
    pub const fn bootstrap_key_rows(&self) -> usize {
        self.steps() * self.terms() * self.rows()
    }

    /// Rows of the key-switching key for one digit: 1, or half the base in the table form.
    #[doc(hidden)]
    pub const fn key_switch_multiples(&self) -> usize {
        match self.0.key_switch_form {
            KeySwitchForm::Table => 1 << (self.0.key_switch.base_log - 1),
            KeySwitchForm::Multiply => 1,
        }
    }

    /// Small ciphertexts in the whole key-switching key.
    #[doc(hidden)]
    pub const fn key_switch_key_rows(&self) -> usize {
        let digits = self.ring_shape().dimension * self.0.key_switch.levels as usize;
        digits * self.key_switch_multiples()
    }

    /// The expected sum of the squares of the ring key's coefficients.
    pub(crate) fn ring_key_norm(&self) -> f64 {
        let mean_square = if self.0.ring_key == KeyKind::Binary { 0.5 } else { 2.0 / 3.0 };
        self.ring_shape().dimension as f64 * mean_square
    }

    /// The column, gadget and level of each row of a TRGSW ciphertext, in order.
    pub(crate) fn row_digits(&self) -> impl Iterator<Item = (usize, Gadget, u32)> + use<> {
        let ParameterLiteral { ring_rank, mask_gadget, body_gadget, .. } = self.0;
        (0..=ring_rank).flat_map(move |column| {
            let gadget = if column < ring_rank { mask_gadget } else { body_gadget };
            (0..gadget.levels).map(move |level| (column, gadget, level))
        })
    }
}

macro_rules! getters {
    ($($field:ident: $type:ty),*) => {
        impl Parameters {$(
            #[doc = concat!("See [`ParameterLiteral::", stringify!($field), "`].")]
            pub const fn $field(&self) -> $type {
                self.0.$field
            }
        )*}
    };
}
getters!(
    lwe_dimension: usize, lwe_noise: f64, lwe_bits: u32, ring_degree: usize, ring_rank: usize,
    ring_bits: u32, ring_key: KeyKind, ring_noise: f64, mask_gadget: Gadget, body_gadget: Gadget,
    bundled: bool, key_switch: Gadget, key_switch_form: KeySwitchForm, order: Order,
    message: MessageKind
);

/// [`Parameters::new`], except that a preset stays that preset when a text format has changed the
/// last bits of its noise, as serde_json does by default.
impl TryFrom<ParameterLiteral> for Parameters {
    type Error = Error;

    fn try_from(literal: ParameterLiteral) -> Result<Self> {
        let near = |a: f64, b: f64| a.to_bits().abs_diff(b.to_bits()) <= 4;
        let mut presets = Self::PRESETS.iter().map(|(_, preset)| preset.with_order(literal.order));
        let preset = presets.find(|preset| {
            let ParameterLiteral { lwe_noise, ring_noise, .. } = preset.0;
            near(lwe_noise, literal.lwe_noise)
                && near(ring_noise, literal.ring_noise)
                && preset.0 == ParameterLiteral { lwe_noise, ring_noise, ..literal }
        });
        preset.map_or_else(|| Self::new(literal), Ok)
    }
}

impl From<Parameters> for ParameterLiteral {
    fn from(parameters: Parameters) -> Self {
        parameters.0
    }
}

fn require(field: &'static str, holds: bool, expected: &str, found: impl Display) -> Result<()> {
    if holds {
        return Ok(());
    }
    Err(Error::InvalidParameters { field, expected: expected.into(), found: found.to_string() })
}

fn require_in(field: &'static str, range: RangeInclusive<usize>, found: usize) -> Result<()> {
    let expected = format!("from {} to {}", range.start(), range.end());
    require(field, range.contains(&found), &expected, found)
}

/// Noise under one unit mostly rounds to nothing, and above 2^40 units an f64 sample would no
/// longer fill the low bits.
fn check_noise(field: &'static str, sigma: f64, torus_bits: u32) -> Result<()> {
    let (lowest, highest) = (-(torus_bits as i32), (40 - torus_bits as i32).min(-4));
    let holds = (2f64.powi(lowest)..=2f64.powi(highest)).contains(&sigma);
    require(field, holds, &format!("from 2^{lowest} to 2^{highest}"), format_args!("{sigma:e}"))
}

fn check_gadget(field: &'static str, gadget: Gadget, base_log: u32, bits: u32) -> Result<()> {
    let holds = (1..=base_log).contains(&gadget.base_log)
        && (1..=bits / gadget.base_log).contains(&gadget.levels);
    let expected =
        format!("one or more digits of 1 to {base_log} bits, at most {bits} bits in all");
    let found = format_args!("{} digits of {} bits", gadget.levels, gadget.base_log);
    require(field, holds, &expected, found)
}
