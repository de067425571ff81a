//! The noise formulas: variances on the unit torus, failure rates and weight budgets.
//!
//! A ciphertext's *weight* bounds its variance in units of one gate's output. A sum Σ cᵢ·xᵢ of
//! independent ciphertexts has weight Σ cᵢ²·weight(xᵢ); two uses of one ciphertext add their
//! coefficients first. Rates assume Gaussian tails and average over keys.

use std::f64::consts::{LN_2, PI};

use crate::{Gadget, KeyKind, KeySwitchForm, MessageKind, Order, ParameterLiteral, Parameters};

/// log2 of the failure rate that the default sets promise.
pub const TARGET_LOG2_FAILURE: f64 = -128.0;

/// A bound on the variance of an f64 product's error, over 2^-106 times the product's own. It is
/// about 17 with fused multiply-adds; the rest is room for CPUs without them.
const FFT_ERROR_CONSTANT: f64 = 26.0;

/// The weight at which a set for lookups states its failure rate: sums of 2-norm 5.
const LOOKUP_WEIGHT: u32 = 25;

/// No lookup is allowed that fails more often than this, whatever its set states.
const WORST_LOG2_LOOKUP_FAILURE: f64 = -64.0;

/// Budgets stop here, so that arithmetic on weights stays far from overflow.
const LARGEST_BUDGET: u32 = 1 << 16;

/// The distance from a noiseless sum to a wrong answer.
#[derive(Clone, Copy)]
enum Margin {
    /// The AND and OR families, MUX and majority.
    Eighth,
    /// XOR, whose coefficients are all even.
    Quarter,
    /// A 4-bit message under a padding bit.
    Lookup,
}

/// What the noise formulas give for one parameter set.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Noise {
    /// The variance of a blind rotation's output, with a bound on the FFT's error at 64 bits.
    pub blind_rotation: f64,
    /// The part of `blind_rotation` that the FFT adds at 64 bits.
    #[doc(hidden)]
    pub fft: f64,
    /// The variance that a key switch adds.
    pub key_switch: f64,
    /// The part of `key_switch` that is an offset fixed by the key, as digits average −1/2.
    #[doc(hidden)]
    pub key_switch_offset: f64,
    /// The variance that the centred modulus switch adds.
    pub modulus_switch: f64,
    order: Order,
    message: MessageKind,
    /// Half a step of the modulus switch, by which its final rounding moves every boundary.
    half_step: f64,
}

impl Noise {
    pub(crate) fn new(parameters: &Parameters) -> Self {
        let set = &parameters.0;
        let (n, degree) = (set.lwe_dimension as f64, set.ring_degree as f64);
        let ring_dimension = parameters.ring_shape().dimension as f64;
        let key_norm = parameters.ring_key_norm();

        let key_noise = degree * digit_energy(set) * sample_variance(set.ring_noise, set.ring_bits);
        let rounding =
            key_norm * rounding_variance(set.mask_gadget) + rounding_variance(set.body_gadget);
        // A decomposition rounds halves up, which biases every coefficient by half the spacing of
        // the accumulator's values: a unit, or the last place of an f64 product. A ternary key
        // averages that away, but a binary key sums it over its ones.
        let bias_gain =
            if set.ring_key == KeyKind::Binary { ring_dimension.powi(2) / 12.0 } else { 0.0 };
        let unit_bias = bias_gain * 4f64.powi(-(set.ring_bits as i32)) / 4.0;
        let fft_gain = 1.0 + key_norm + bias_gain / FFT_ERROR_CONSTANT;
        let fft = if set.ring_bits == 64 { fft_variance(set) * fft_gain } else { 0.0 };
        // Each of a bundle's three terms is multiplied by X^a − 1, which doubles its variance. Only
        // a plain step with key bit 0 is free of rounding, so n/2 steps round either way.
        let products = if set.bundled { 3.0 * n } else { n };

        let base = base(set.key_switch);
        let (digit_square, mean_square) = match set.key_switch_form {
            KeySwitchForm::Table => (1.0 - 1.0 / base, 1.0 / (base * base)),
            KeySwitchForm::Multiply => (digit_variance(set.key_switch), 0.25),
        };
        let digits = ring_dimension * f64::from(set.key_switch.levels);
        let row_noise = digits * sample_variance(set.lwe_noise, set.lwe_bits);
        Self {
            blind_rotation: products * (key_noise + fft)
                + n / 2.0 * (rounding + unit_bias)
                + narrowing(parameters),
            fft: products * fft,
            key_switch: row_noise * digit_square + key_norm * rounding_variance(set.key_switch),
            key_switch_offset: row_noise * mean_square,
            modulus_switch: (n / 4.0 + 1.0) / (48.0 * degree * degree),
            order: set.order,
            message: set.message,
            half_step: 0.25 / degree,
        }
    }

    /// The variance of a two-input gate's or a lookup's output.
    pub fn output_variance(&self) -> f64 {
        match self.order {
            Order::SwitchFirst => self.blind_rotation,
            Order::RotateFirst => self.blind_rotation + self.key_switch,
        }
    }

    /// The weight of a MUX's output. Every other bootstrap's output and every fresh ciphertext
    /// has weight 1. When the key switch comes last it dominates, so the unit covers a MUX too.
    pub fn select_weight(&self) -> u32 {
        match self.order {
            Order::SwitchFirst => 2,
            Order::RotateFirst => 1,
        }
    }

    /// log2 of the rate that the set states: [`Self::log2_gate_failure`], or
    /// [`Self::log2_lookup_failure`] at weight 25 in a set for lookups.
    pub fn log2_failure(&self) -> f64 {
        match self.message {
            MessageKind::Bit | MessageKind::CompactBit => self.log2_gate_failure(),
            MessageKind::Nibble => self.log2_lookup_failure(LOOKUP_WEIGHT),
        }
    }

    /// log2 of the failure rate of the worst gate on two independent MUX outputs.
    pub fn log2_gate_failure(&self) -> f64 {
        self.log2_failure_at(Margin::Eighth, 2 * self.select_weight())
    }

    /// log2 of the failure rate of the worst gate given one MUX output twice.
    pub fn log2_repeated_input_failure(&self) -> f64 {
        let weight = f64::from(4 * self.select_weight());
        self.log2_tails(Margin::Eighth, self.variance(weight, 2.0))
    }

    /// log2 of the failure rate of a sum of this weight at margin 1/8.
    pub fn log2_and_failure(&self, weight: u32) -> f64 {
        self.log2_failure_at(Margin::Eighth, weight)
    }

    /// log2 of the failure rate of a sum of this weight at margin 1/4.
    pub fn log2_xor_failure(&self, weight: u32) -> f64 {
        self.log2_failure_at(Margin::Quarter, weight)
    }

    /// log2 of the failure rate of a 4-bit lookup on a sum of this weight.
    pub fn log2_lookup_failure(&self, weight: u32) -> f64 {
        self.log2_failure_at(Margin::Lookup, weight)
    }

    /// The largest weight at margin 1/8 that fails no more often than 2^-128, or than the set's
    /// worst gate if that is worse. It always admits two MUX outputs.
    pub fn and_budget(&self) -> u32 {
        self.budget(Margin::Eighth, self.log2_gate_failure())
    }

    /// [`Self::and_budget`] at margin 1/4. The weight includes the coefficients of ±2, so the XOR
    /// of m gate outputs has weight 4m.
    pub fn xor_budget(&self) -> u32 {
        self.budget(Margin::Quarter, self.log2_gate_failure())
    }

    /// The largest weight on which a 4-bit lookup fails no more often than 2^-128, or than the
    /// stated rate of a set for lookups if that is worse, but never than 2^-64. It is 0 where there
    /// is no room.
    pub fn lookup_budget(&self) -> u32 {
        let stated = match self.message {
            MessageKind::Bit | MessageKind::CompactBit => TARGET_LOG2_FAILURE,
            MessageKind::Nibble => self.log2_failure().min(WORST_LOG2_LOOKUP_FAILURE),
        };
        self.budget(Margin::Lookup, stated)
    }

    fn budget(&self, margin: Margin, stated: f64) -> u32 {
        let limit = stated.max(TARGET_LOG2_FAILURE);
        let (mut fits, mut exceeds) = (0, LARGEST_BUDGET + 1);
        while exceeds - fits > 1 {
            let weight = fits.midpoint(exceeds);
            if self.log2_failure_at(margin, weight) <= limit {
                fits = weight
            } else {
                exceeds = weight
            }
        }
        fits
    }

    fn log2_failure_at(&self, margin: Margin, weight: u32) -> f64 {
        // Σ|c| ≤ Σc² for integers, and half that for even ones.
        let weight = f64::from(weight);
        let amplitude = if matches!(margin, Margin::Quarter) { weight / 2.0 } else { weight };
        self.log2_tails(margin, self.variance(weight, amplitude))
    }

    /// The variance that reaches the rotation from a sum whose coefficients' magnitudes add up to
    /// `amplitude`. The key switch's offset is common to all inputs, so it adds in amplitude.
    fn variance(&self, weight: f64, amplitude: f64) -> f64 {
        let inputs = match self.order {
            Order::SwitchFirst => weight * self.blind_rotation + self.key_switch,
            Order::RotateFirst => {
                let own = 2.0 * self.blind_rotation + self.key_switch - self.key_switch_offset;
                weight * own + amplitude * amplitude * self.key_switch_offset
            }
        };
        inputs + self.modulus_switch
    }

    /// Both tails are taken at the nearer boundary, which bounds the rate from above.
    fn log2_tails(&self, margin: Margin, variance: f64) -> f64 {
        let distance = match margin {
            Margin::Eighth => 1.0 / 8.0,
            Margin::Quarter => 1.0 / 4.0,
            Margin::Lookup => 1.0 / 64.0,
        };
        log2_erfc((distance - self.half_step) / (2.0 * variance).sqrt())
    }
}

/// The variance of rounding a ciphertext of the bootstrapping key's width to that of users'.
pub(crate) fn narrowing(parameters: &Parameters) -> f64 {
    let shape = parameters.ring_shape();
    if shape == parameters.bootstrap_shape() {
        return 0.0;
    }
    (shape.dimension + 1) as f64 * 4f64.powi(-(shape.torus_bits as i32)) / 12.0
}

fn log2_erfc(x: f64) -> f64 {
    // erfc underflows near 26; well before that, its asymptote is an upper bound within 0.2%.
    if x < 20.0 { libm::erfc(x).log2() } else { -x * x / LN_2 - (x * PI.sqrt()).log2() }
}

fn base(gadget: Gadget) -> f64 {
    f64::from(1u32 << gadget.base_log)
}

/// The mean square of one digit.
pub(crate) fn digit_variance(gadget: Gadget) -> f64 {
    (base(gadget).powi(2) + 2.0) / 12.0
}

/// The variance of what a decomposition drops.
pub(crate) fn rounding_variance(gadget: Gadget) -> f64 {
    base(gadget).powi(-2 * gadget.levels as i32) / 12.0
}

/// The variance of rounding a word to so many bits.
pub(crate) fn word_rounding_variance(bits: u32) -> f64 {
    4f64.powi(-(bits as i32)) / 12.0
}

/// The variance of a Gaussian sample after rounding to the torus.
pub(crate) fn sample_variance(sigma: f64, torus_bits: u32) -> f64 {
    sigma * sigma + word_rounding_variance(torus_bits)
}

/// The mean squares of the digits of one coefficient of every column, added up.
fn digit_energy(set: &ParameterLiteral) -> f64 {
    let of = |gadget: Gadget| f64::from(gadget.levels) * digit_variance(gadget);
    set.ring_rank as f64 * of(set.mask_gadget) + of(set.body_gadget)
}

/// The variance of the FFT's error in one coefficient of a product of uniform words with digits
/// whose squares add up to `energy`.
pub(crate) fn fft_error_variance(energy: f64) -> f64 {
    FFT_ERROR_CONSTANT * 2f64.powi(-106) * energy / 12.0
}

/// The variance of the FFT's error in one coefficient of a plain external product.
fn fft_variance(set: &ParameterLiteral) -> f64 {
    fft_error_variance(set.ring_degree as f64 * digit_energy(set))
}

/// Rounding is exact when half a unit, 2^-33, is 24 deviations of the error away.
pub(crate) fn fft_is_exact(set: &ParameterLiteral) -> bool {
    let products = if set.bundled { 6.0 } else { 1.0 };
    set.ring_bits == 32 && 24.0 * (products * fft_variance(set)).sqrt() <= 2f64.powi(-33)
}
