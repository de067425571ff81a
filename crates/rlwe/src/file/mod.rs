//! Files of keys and ciphertexts. docs/internals/file-format.md gives their bytes.
//!
//! Each key and [`Ciphertexts`](crate::Ciphertexts) has `save`, `load`, `to_bytes` and
//! `from_bytes`. A file is checked whole before any of it is used, and appears whole or not at all.
//! Keys and fresh ciphertexts are stored with seeds, at half their size.
//!
//! What is too large for memory goes through [`Reader`] and [`Writer`], or through
//! [`ClientKey::save_server_key`](crate::ClientKey::save_server_key) and
//! [`Evaluator::load`](crate::Evaluator::load).

mod ciphertexts;
mod header;
mod keys;
mod paths;
mod persist;
mod summary;
mod words;

pub use oxtorus_container::{DEFAULT_EXPANSION_LIMIT, FileError, Kind, set_expansion_limit};

pub use ciphertexts::{Reader, Writer};
pub use summary::{CiphertextsSummary, KeysSummary, Summary};
