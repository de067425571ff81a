//! The noise of the memory ring. docs/internals/memory-ring.md has the formulas.
//!
//! A circuit bootstrap leaves one error in the constant coefficient of each row, and a CMUX
//! multiplies that by a sum of digits. Such a product of two Gaussians has an exponential tail, so
//! failure rates come from Bernstein's inequality and not from erfc.
//!
//! Digits average −1/2, so all products with one selector also add one and the same term, its
//! *bias*. That is the selector's errors times a sum of the key's coefficients.

use std::f64::consts::LOG2_E;

use super::parameters::{DEGREE, KEY_GADGET, LEVELS, MemoryParameters, ROUNDS, SELECTOR_GADGET};
use crate::scheme::noise::{digit_variance, fft_error_variance, rounding_variance};
use crate::{Gadget, TARGET_LOG2_FAILURE};

/// log2 of the rate at which a bit of a circuit's memory may be misread, so that a word of 2^16 bits
/// still meets the target.
pub const LOG2_READ_FAILURE: f64 = TARGET_LOG2_FAILURE - 16.0;

/// A budget of CMUXes has at most so many bits.
const BUDGET_BITS: u32 = 20;

const N: f64 = DEGREE as f64;
/// What an error in the mask's coefficients, and in the body's, weighs in the phase.
const KEY_GAIN: f64 = 1.0 + N * 2.0 / 3.0;

/// The noise of one coefficient.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Variance {
    /// All of it, on the unit torus.
    pub total: f64,
    /// The most that can be owed to one error of one circuit bootstrap.
    pub heavy: f64,
}

impl Variance {
    /// That of Gaussian noise.
    pub fn gaussian(total: f64) -> Self {
        Self { total, heavy: 0.0 }
    }

    /// With noise that is not correlated with it, but for a selector's [bias](RingNoise::biased).
    pub fn plus(self, other: Self) -> Self {
        Self { total: self.total + other.total, heavy: self.heavy + other.heavy }
    }

    /// With noise that may be the very same.
    pub fn plus_correlated(self, other: Self) -> Self {
        let add = |a: f64, b: f64| (a.sqrt() + b.sqrt()).powi(2);
        Self { total: add(self.total, other.total), heavy: add(self.heavy, other.heavy) }
    }

    /// A bound on both.
    pub fn max(self, other: Self) -> Self {
        Self { total: self.total.max(other.total), heavy: self.heavy.max(other.heavy) }
    }
}

/// What the formulas give for the memory ring of one parameter set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RingNoise {
    /// The variance of a fresh TRLWE ciphertext.
    pub fresh: f64,
    /// The variance of a blind rotation.
    pub rotation: f64,
    /// The most that a trace adds to a coefficient.
    pub trace: f64,
    /// The variance of the key switch to the small key.
    pub key_switch: f64,
    /// What a CMUX adds with a selector from the client.
    pub fresh_product: Variance,
    /// What a CMUX adds with a selector from a circuit bootstrap.
    pub product: Variance,
    /// The variance of the bias in one such CMUX.
    bias: f64,
    /// The coarser of the two rings' modulus switches, and half of its step.
    modulus_switch: f64,
    half_step: f64,
    gate_output: f64,
    gate_key_switch: f64,
}

impl RingNoise {
    /// The formulas for one set.
    pub fn new(parameters: &MemoryParameters) -> Self {
        let (gates, ring) = (parameters.gates().salted_noise(), parameters.ring().noise());
        let fresh = parameters.ring().ring_noise().powi(2);
        let round = product_variance(KEY_GADGET, 1.0, fresh);
        // Each round halves the energy of the errors before it.
        let traced = ring.blind_rotation + 2.0 * N * round;
        let times_secret = product_variance(KEY_GADGET, 2.0, fresh) * KEY_GAIN;
        let each_level = digit_variance(SELECTOR_GADGET) * (traced * KEY_GAIN + N * times_secret);
        let fresh_product = Variance::gaussian(product_variance(SELECTOR_GADGET, 2.0, fresh));
        let degree = parameters.gates().ring_degree().min(DEGREE / LEVELS) as f64;
        Self {
            fresh,
            rotation: ring.blind_rotation,
            trace: ROUNDS as f64 * round,
            key_switch: ring.key_switch,
            fresh_product,
            product: fresh_product
                .plus(Variance { total: LEVELS as f64 * each_level, heavy: each_level }),
            bias: LEVELS as f64 / 4.0 * each_level / digit_variance(SELECTOR_GADGET),
            modulus_switch: ring.modulus_switch * (N / degree).powi(2),
            half_step: 0.25 / degree,
            gate_output: gates.output_variance(),
            gate_key_switch: gates.key_switch,
        }
    }

    /// log2 of the failure rate of a rotation of a gate's bit of this weight, which is doubled first.
    pub fn log2_entry_failure(&self, weight: u32) -> f64 {
        let total = 4.0 * f64::from(weight) * self.gate_output + self.gate_key_switch;
        self.log2_tails(Variance::gaussian(total), 0.0)
    }

    /// log2 of the failure rate of a bootstrap, in either ring, of a coefficient with this noise
    /// and its bias.
    pub fn log2_read_failure(&self, noise: Variance) -> f64 {
        self.log2_tails(self.biased(noise).plus(Variance::gaussian(self.key_switch)), 0.0)
    }

    /// With the bias of as many CMUXes as may have had one selector, which adds up in amplitude.
    pub fn biased(&self, noise: Variance) -> Variance {
        let bias = (noise.heavy / self.product.heavy).powi(2) * self.bias;
        noise.plus(Variance { total: bias, heavy: bias })
    }

    /// The noise of a packed bit after so many CMUXes, of which `shared` may have one selector.
    pub fn after_products(&self, products: usize, shared: usize) -> Variance {
        // Whatever packs or refreshes a bit adds its trace to all the others, a salt included.
        let packed = self.rotation + N * self.trace + 2.0 * self.fresh;
        Variance {
            total: packed + products as f64 * (self.product.total + N * self.trace),
            heavy: shared.min(products) as f64 * self.product.heavy,
        }
    }

    /// The most CMUXes, as in [`Self::after_products`], that keep within
    /// [`LOG2_READ_FAILURE`]. It is 0 if the set has no room.
    pub fn product_budget(&self, shared: usize) -> usize {
        let fits = |products| {
            let noise = self.biased(self.after_products(products, shared));
            // Each cycle has selectors of its own, but all their biases have the key as a factor.
            let biases = products as f64 * shared.min(products) as f64 * self.bias;
            let switched = noise.plus(Variance::gaussian(self.key_switch));
            self.log2_tails(switched, biases) <= LOG2_READ_FAILURE
        };
        (0..BUDGET_BITS)
            .rev()
            .fold(0, |most, bit| if fits(most | 1 << bit) { most | 1 << bit } else { most })
    }

    /// Noise passes √(2·total·L) + L·√heavy with a chance of at most exp(−L) on either side. That is
    /// Chernoff's bound at its best rate. A further product of two Gaussians, of variance `biases`,
    /// may force a lower rate.
    fn log2_tails(&self, noise: Variance, biases: f64) -> f64 {
        let (margin, total) = (0.25 - self.half_step, noise.total + self.modulus_switch);
        let scale = noise.heavy.sqrt();
        let widening = (1.0 + 2.0 * margin * scale / total).sqrt();
        let best = 2.0 * margin / (total * widening * (1.0 + widening));
        let rate = best.min(0.99 / biases.sqrt());
        let exponent = rate * margin - rate * rate * total / (2.0 * (1.0 - rate * scale))
            + 0.5 * (1.0 - rate * rate * biases).ln();
        (1.0 - exponent * LOG2_E).min(0.0)
    }
}

/// What a product adds, of so many polynomials' digits with rows of variance `row`.
fn product_variance(gadget: Gadget, polynomials: f64, row: f64) -> f64 {
    let energy = N * polynomials * f64::from(gadget.levels) * digit_variance(gadget);
    energy * row + KEY_GAIN * (fft_error_variance(energy) + rounding_variance(gadget))
}
