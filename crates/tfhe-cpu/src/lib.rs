//! TFHE on the CPU: parameters, keys, encryption, and the programs that every back end runs.
//!
//! Each of `math`, `scheme`, `evaluator`, [`memory`], [`tfhepp`] and [`file`](mod@file) uses only those before it.
//!
//! A torus value is a wrapping integer read as a fraction of its range. Where a value is called
//! *top-aligned*, a narrower word sits in the high bits of a wider one, so the fraction is the same.

mod error;
mod evaluator;
pub mod file;
mod math;
pub mod memory;
mod scheme;
pub mod tfhepp;

pub use error::{Error, Result};
pub use evaluator::packer::CpuPacker;
pub use evaluator::watch::Watch;
pub use evaluator::{Arithmetic, CpuKey, oracle};
pub use math::simd::InstructionSet;
pub use oxtorus_container::KeyId;
pub use oxtorus_random::{MaskSeed, SecretRng};
pub use scheme::batch::{Batch, Shape};
pub use scheme::client_key::ClientKey;
pub use scheme::compact::{CompactBatch, MaskForm};
pub use scheme::gate::{GATE_TABLE, Gate, GateForm, GateRow};
pub use scheme::lazy::LazyBatch;
pub use scheme::noise::{Noise, TARGET_LOG2_FAILURE};
pub use scheme::packing::PackingKey;
pub use scheme::parameters::{
    Gadget, KeyKind, KeySwitchForm, MessageKind, Order, ParameterLiteral, Parameters,
};
pub use scheme::program::{Level, Operation, Program, ProgramBuilder, Slot, Sum, Table, Term};
pub use scheme::public_key::PublicKey;
pub use scheme::salt::SALTS;
pub use scheme::security::Security;
pub use scheme::server_key::{KeyMaterial, ServerKey};
pub use scheme::torus::{LOOKUP_OFFSET, MU, Word, Words, encode_bit, encode_message};
