//! Homomorphic arithmetic on vectors of numbers, on the CPU or on NVIDIA GPUs: BFV and BGV for
//! exact integers, and CKKS for approximate real and complex numbers.
//!
//! Say what the computation [`Needs`], make a [`ClientKey`], and hand its [`ServerKey`] to an
//! [`Evaluator`]. Levels, scales and relinearization are managed.
//!
//! ```
//! use oxtorus_rlwe::{Backend, ClientKey, Evaluator, Needs, Scheme};
//!
//! let client = ClientKey::generate(&Needs::new(Scheme::Ckks, 2).parameters()?)?;
//! let x = client.encrypt(&[0.5, -2.0])?;
//!
//! let server = Evaluator::new(&client.server_key()?, &Backend::auto())?;
//! let y = server.add(&server.add(&server.power(&x, 3)?, &x)?, 1)?;
//!
//! let y: Vec<f64> = client.decrypt(&y)?;
//! assert!((y[0] - 1.625).abs() < 1e-5 && (y[1] + 9.0).abs() < 1e-5);
//! # Ok::<(), oxtorus_rlwe::Error>(())
//! ```
//!
//! The GPU needs the feature `cuda` or `cuda-dlopen`, and takes degrees from 2048. Every
//! [`Backend`] gives the same ciphertexts, word for word.

mod arithmetic;
pub mod bootstrap;
mod ciphertexts;
mod client_key;
mod engine;
mod error;
mod evaluator;
pub mod file;
pub mod functions;
mod key_maker;
mod key_name;
mod keys;
pub mod linear;
mod manual;
mod masks;
mod number;
mod operand;
mod operations;
mod place;
mod plaintexts;
mod public_key;
mod rehearsal;
pub mod seal;
mod server_key;
mod sharing;
mod stream;
mod tag;
pub mod tenseal;

pub use num_complex::Complex64;
pub use oxtorus_container::{KeyId, SchemeError};
pub use oxtorus_driver::Backend;
pub use oxtorus_rlwe_cpu::{Conventions, Needs, ParameterLiteral, Parameters, Scheme, Security};
#[doc(hidden)]
pub use oxtorus_rlwe_host::KernelTime;
pub use oxtorus_threads::{Cancel, Progress};

pub use ciphertexts::Ciphertexts;
pub use client_key::ClientKey;
pub use error::{Error, Result};
pub use evaluator::{Evaluator, Stream};
pub use keys::Keys;
pub use manual::Manual;
pub use number::Number;
pub use operand::Operand;
pub use place::{Device, Host, Place};
pub use plaintexts::{Message, Plaintexts};
pub use public_key::PublicKey;
pub use server_key::ServerKey;
pub use sharing::Sharing;
pub use stream::Pending;
