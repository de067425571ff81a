//! BFV, BGV and CKKS over residue number systems, on the CPU. Use it through `oxtorus-rlwe`.
//!
//! [`Batch`] is the layout that every back end shares, and [`Op`] defines what they all compute.

mod batch;
mod evaluator;
mod math;
mod needs;
mod noise;
mod op;
mod pages;
mod parameters;
pub mod sampling;
mod secret_key;
mod steps;

pub use oxtorus_container::SchemeError as Error;

pub use batch::{Basis, Batch, Form, Shape};
pub use evaluator::Cpu;
pub use math::conversion::Conversion;
pub use math::modulus::Modulus;
pub use math::primes::ntt_primes;
pub use math::slots::{SlotFft, ntt_permutation, rotation_element, slot_positions};
pub use needs::Needs;
pub use noise::{Noise, NoiseModel};
pub use op::{Embedding, Execute, Op};
pub use parameters::bootstrapping::{
    BootstrapLayout, FOURIER_FACTORS, REDUCTION_LEVELS, SPARSE_WEIGHT,
};
pub use parameters::{Conventions, ParameterLiteral, Parameters, Scheme, Security};
pub use secret_key::{KeySource, SecretKey};
pub use steps::Steps;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;
