//! TFHE's keys, ciphertexts and checkpoints in files. docs/internals/file-format.md gives the bytes.

mod header;
mod keys;
mod memory;
mod memory_header;
mod port_table;
mod reader;
mod verified;
mod writer;

use std::path::Path;

pub use header::{Content, Header, ServerSeeds};
pub use keys::{write_client_key, write_public_key, write_server_key};
pub use memory::{write_memory_key, write_ring_batch};
pub use memory_header::{MemorySeeds, RingBatch, RingForm};
pub use oxtorus_container::{
    Access, AtomicFile, FileError, Kind, MAGIC, Source, VERSION, read_secret,
};
pub use port_table::{Encoding, PortRecord, PortTable, RunPosition};
pub use reader::CiphertextReader;
pub use verified::Verified;
pub use writer::CiphertextWriter;

/// Starts a file that is no key. It refuses to take the place of one, be it ours or TFHEpp's.
pub fn create_sparing_keys(path: &Path) -> Result<AtomicFile, FileError> {
    if crate::tfhepp::holds_key(path) {
        Err(FileError::HoldsKey)
    } else {
        AtomicFile::unless_key(path)
    }
}
