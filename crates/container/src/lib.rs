//! The one file format, without the content of any scheme. docs/internals/file-format.md gives the bytes.
//!
//! A file is a [`Kind`], a header and a payload. A scheme adds its kinds to the registry, lays out
//! their headers with [`Fields`], and streams their payloads through [`EnvelopeWriter`] and
//! [`EnvelopeReader`], which hold none of it in memory.

mod atomic;
mod envelope;
mod error;
mod fields;
mod key_id;
mod kind;
mod memory;
mod scheme_error;
mod source;

pub use atomic::{Access, AtomicFile, follow_links};
pub use envelope::{BLOCK_BYTES, EnvelopeReader, EnvelopeWriter, holds_key, stored_kind};
pub use error::FileError;
pub use fields::{Fields, code_of, write_count};
pub use key_id::KeyId;
pub use kind::Kind;
pub use memory::{DEFAULT_EXPANSION_LIMIT, check_expansion, set_expansion_limit, try_zeroed};
pub use scheme_error::SchemeError;
pub use source::{Source, read_secret};

/// The first bytes of every file. A transfer in text mode changes them.
pub const MAGIC: [u8; 8] = *b"\x89OXT\r\n\x1a\n";
/// The version that this release writes, and the latest that it reads.
pub const VERSION: u32 = 1;
