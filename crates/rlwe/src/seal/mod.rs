//! The files of Microsoft SEAL 4: parameters, keys, plaintexts and ciphertexts, seeded or not, in
//! each mode of compression. docs/vectors/from-seal.md shows a server.
//!
//! A [`Codec`] is made from the client's parameters, and replies in the client's version of SEAL.
//! Compute with [`Evaluator::manual`](crate::Evaluator::manual) for SEAL's results word for word,
//! or with the managed calls.

mod body;
mod codec;
mod error;
mod format;
mod kinds;
mod object;
mod read;
mod seed;
mod seeded;
mod write;

pub use codec::Codec;
pub use error::SealError;
pub use format::Compression;
pub use seeded::Seeded;
