//! Everything that can go wrong.

use std::fmt;
use std::path::PathBuf;

use oxtorus_container::{FileError, KeyId, SchemeError};
use oxtorus_rlwe_cpu::Parameters;
use oxtorus_rlwe_host::{self as host, DriverError};

use crate::seal::SealError;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Its operands are unharmed.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    /// Parameters or data that the scheme does not allow.
    #[error(transparent)]
    Scheme(SchemeError),
    /// Bytes that are no valid file, or a file that cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// Bytes that are not what SEAL or TenSEAL would write.
    #[error(transparent)]
    Seal(#[from] SealError),
    /// Another error, met in the file at `path`.
    #[error("{}: {error}", path.display())]
    InFile { path: PathBuf, error: Box<Error> },
    /// A GPU cannot be used, or failed.
    #[error("{0}")]
    Gpu(String),
    /// A GPU or the host has too little free memory.
    #[error("{0}")]
    OutOfMemory(String),
    /// A fault or a reset has ended a GPU's context. Only a new process can use that card again.
    #[error("{0}")]
    ContextLost(String),
    /// A stream was asked for on a device that the evaluator does not have.
    #[error("expected a device below {count}, found {found}")]
    NoSuchDevice { count: usize, found: usize },
    /// Resident data were given to a stream of another device.
    #[error("these data are on another device; download them from a stream of their own")]
    WrongDevice,
    /// A call that a [`Cancel`](crate::Cancel) ended.
    #[error("cancelled")]
    Cancelled,

    /// Data of another parameter set.
    #[error("expected data for {expected}, found data for {found}; every prime must match")]
    WrongParameters { expected: Parameters, found: Parameters },
    /// Data of another secret key.
    #[error("expected data of the key {expected}, found data of the key {found}")]
    WrongKey { expected: KeyId, found: KeyId },
    /// The operands of one call differ in length.
    #[error("expected a batch of {expected} or of 1, found one of {found}")]
    WrongLength { expected: usize, found: usize },
    /// A range that is empty, or does not lie inside its batch.
    #[error("expected a range within 0..{len} that is not empty, found {start}..{end}")]
    OutOfRange { start: usize, end: usize, len: usize },
    /// A value that cannot be encoded, or decrypted to the type that was asked for.
    #[error("value {index}: expected {expected}")]
    Value { index: usize, expected: String },
    /// Any other argument that the call does not take.
    #[error("expected {expected}, found {found}")]
    Argument { expected: &'static str, found: String },
    /// A call on slots, under parameters that have none.
    #[error(
        "the plain modulus {plain_modulus} gives no slots, since it is not a prime that is 1 mod \
         {}; encode coefficients, or ask `Needs::plain_bits` for one that does",
        2 * .degree
    )]
    NoSlots { plain_modulus: u64, degree: usize },

    /// A computation that is deeper than its ciphertexts allow.
    #[error(
        "out of levels: this takes {needed}, and the ciphertexts have {left} left; ask `Needs` \
         for a depth of at least {depth}"
    )]
    OutOfLevels { needed: usize, left: usize, depth: usize },
    /// A level above that of the ciphertexts or the parameters.
    #[error("expected a level up to {highest}, found level {found}")]
    NoSuchLevel { highest: usize, found: usize },
    /// Operands at different levels, where the call does not lower one itself.
    #[error("expected equal levels, found levels {first} and {second}; lower the higher one")]
    LevelMismatch { first: usize, second: usize },
    /// Scales of CKKS that cannot be made equal.
    #[error("expected equal scales, found {first:e} and {second:e}")]
    ScaleMismatch { first: f64, second: f64 },
    /// A scale of CKKS that its level cannot hold.
    #[error(
        "expected a scale from 1 to the modulus of level {level}, 2^{modulus_bits:.0}, found \
         2^{scale_bits:.0}; rescale after each product"
    )]
    ScaleOutOfBounds { level: usize, modulus_bits: f64, scale_bits: f64 },
    /// A value of CKKS that its level cannot hold.
    #[error(
        "expected values up to {most:.3e} at level {level}, found a larger one; raise `Needs::largest`"
    )]
    TooLarge { level: usize, most: f64 },
    /// A [manual](crate::Manual) product, where two polynomials are needed.
    #[error("expected ciphertexts of 2 polynomials, found {found}; relinearize after each product")]
    NotRelinearized { found: usize },
    /// A result of BFV or BGV that could decrypt wrongly.
    #[error(
        "the noise could pass the modulus by {missing_bits:.1} bits, and make the result wrong; \
         ask `Needs` for more depth or more terms"
    )]
    TooNoisy { missing_bits: f64 },
    /// A ciphertext whose decryption would be garbage.
    #[error(
        "ciphertext {index} does not decrypt: its noise or its values have outgrown their bound, \
         or it belongs to another key"
    )]
    Undecryptable { index: usize },
    /// No polynomial comes near enough to a function.
    #[error(
        "expected an error of at most {tolerance:e}, found {least:.1e} at best up to degree 2047; \
         narrow the domain or raise the tolerance"
    )]
    Unapproximated { tolerance: f64, least: f64 },

    /// A rotation that the server key cannot compose.
    #[error("no key rotates by {step}; add it with `Keys::rotations([{step}])`")]
    MissingRotationKey { step: i64 },
    /// Any other key that the server key lacks.
    #[error("the server key has no {key}; {remedy}")]
    MissingKey { key: &'static str, remedy: &'static str },
    /// A product or rotation, under parameters that allow no key for it.
    #[error("these parameters have no special prime, so they cannot relinearize or rotate")]
    NoKeySwitching,
}

impl Error {
    pub(crate) fn argument(expected: &'static str, found: impl ToString) -> Self {
        Self::Argument { expected, found: found.to_string() }
    }
}

impl From<SchemeError> for Error {
    fn from(error: SchemeError) -> Self {
        match error {
            SchemeError::OutOfMemory { .. } => Self::OutOfMemory(error.to_string()),
            _ => Self::Scheme(error),
        }
    }
}

#[doc(hidden)]
impl From<host::Error> for Error {
    fn from(error: host::Error) -> Self {
        match error {
            host::Error::Driver(error) => error.into(),
            host::Error::Scheme(error) => error.into(),
            _ => Self::Gpu(error.to_string()),
        }
    }
}

#[doc(hidden)]
impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        match error {
            DriverError::ContextLost { .. } => Self::ContextLost(error.to_string()),
            _ if error.is_out_of_memory() => Self::OutOfMemory(error.to_string()),
            _ => Self::Gpu(error.to_string()),
        }
    }
}

#[doc(hidden)]
impl From<oxtorus_random::EntropyError> for Error {
    fn from(error: oxtorus_random::EntropyError) -> Self {
        Self::Scheme(SchemeError::Entropy(error.0))
    }
}

/// The message, since this is what `unwrap` and a `main` that returns the error show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
