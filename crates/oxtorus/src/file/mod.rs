//! Files of keys and ciphertexts. docs/internals/file-format.md gives their bytes.
//!
//! Every key and ciphertext type has `save`, `load`, `to_bytes` and `from_bytes`, and implements
//! serde as those same bytes. This module has what goes beyond that: files too large for memory
//! ([`Reader`], [`Writer`]) and files of a kind not known in advance ([`Key`], [`Summary`]).
//!
//! A file is checked whole before any of it is used, and appears whole or not at all. Loading is
//! refused past a limit on what it would expand to in memory: see [`set_expansion_limit`].

mod any_key;
mod blocks;
mod checkpoint;
mod draft;
mod excerpt;
mod identity;
mod key_set;
mod opening;
mod persist;
mod port;
mod reader;
mod summary;
mod writer;

pub use oxtorus_container::{DEFAULT_EXPANSION_LIMIT, set_expansion_limit};
#[doc(hidden)]
pub use oxtorus_tfhe_cpu::file::MAGIC;
pub use oxtorus_tfhe_cpu::file::{Encoding, FileError, Kind, VERSION};

pub use self::any_key::Key;
pub use self::checkpoint::Checkpoint;
pub use self::draft::Draft;
pub(crate) use self::identity::Lock;
pub use self::identity::is_same;
pub use self::opening::text;
pub(crate) use self::opening::{naming, open};
pub(crate) use self::persist::{Persist, persistent};
pub use self::port::Port;
pub(crate) use self::port::describe;
pub use self::reader::{Link, Reader};
pub use self::summary::{Summary, kind_of};
pub use self::writer::Writer;
