//! Fully homomorphic encryption (TFHE) on NVIDIA GPUs, with every kernel written in Rust.
//!
//! A client makes a [`ClientKey`], encrypts with it, and hands the [`ServerKey`] to a server. The
//! server computes on the ciphertexts with an [`Evaluator`], on the CPU or on GPUs, and learns
//! nothing about them.
//!
//! ```
//! use oxtorus::{Backend, ClientKey, Evaluator, params};
//!
//! let client = ClientKey::generate(params::BOOL_128)?;
//! let x = client.encrypt_bits(&[true, false, true]);
//! let y = client.encrypt_bits(&[true, true, false]);
//!
//! let server = Evaluator::new(&client.server_key(), &Backend::auto())?;
//! let z = server.nand(&x, &y)?;
//!
//! assert_eq!(client.decrypt_bits(&z)?, [false, true, true]);
//! # Ok::<(), oxtorus::Error>(())
//! ```
//!
//! The GPU needs the feature `cuda` or `cuda-dlopen`. Without them nothing of CUDA is needed to build or run.

mod ancestry;
mod backend;
mod bits;
mod ciphertexts;
mod circuit;
mod conversion;
mod encrypted;
mod error;
mod evaluation;
mod evaluator;
pub mod file;
mod fold;
mod gates;
mod job;
mod key;
mod keyed;
mod lookup;
mod memory;
mod pace;
mod packing;
pub mod params;
mod plans;
mod processor;
mod public_key;
mod random;
pub mod ring;
mod small_ints;
mod stream;
pub mod tfhepp;
mod transfer;
mod typed;

pub use oxtorus_circuit::{
    Amount, Bit, Body, BuildError, Bytes, DynBytes, DynInt, Fixed, Int, IntType, Integer, Optional,
    Plain, ReadError, ReadOptions, Tensor, Uint, Value, ValueError, Wires, array,
};
pub use oxtorus_derive::{Plain, Wires};
pub use oxtorus_tfhe_cpu::{Arithmetic, Error as SchemeError, Gate, KeyId, Parameters};
pub use oxtorus_threads::{Cancel, Progress};

pub use backend::Backend;
pub use bits::Bits;
pub use ciphertexts::Ciphertexts;
pub use circuit::{Circuit, Goal, Interface, MappedCircuit, MemoryUse, Outputs, Plan, Port, Run};
pub use encrypted::{Elements, Encrypted, Resident};
pub use error::{Error, Result};
pub use evaluation::{Evaluation, EvaluationError, EvaluationOptions};
pub use evaluator::Evaluator;
pub use fold::{CircuitFold, CircuitFolding, Reduction};
pub use gates::Operand;
pub use key::{ClientKey, ServerKey};
pub use keyed::Keyed;
pub use lookup::Table;
pub use memory::MemoryKey;
pub use packing::Packable;
pub use public_key::PublicKey;
pub use small_ints::SmallInts;
pub use stream::{Event, Pending, Stream};
pub use typed::{
    Arguments, Builder, Compiled, Contents, DynCompiled, DynFunction, Enc, Fold, Folding, Function,
    Results,
};

/// What the code of the derives calls. It is no part of the API.
#[doc(hidden)]
pub mod derived {
    pub use oxtorus_circuit::{Field, Sealed, take};

    pub use crate::typed::OneResult;
}
