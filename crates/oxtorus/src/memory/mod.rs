//! Memories and tables as trees of CMUXes. docs/internals/memory-ring.md describes the method.
//!
//! `device` has the back ends' calls, `crossing` takes bits into the memory ring and out of it,
//! `graph` batches CMUXes, `tree` reads and writes with them, and `banks` runs a circuit's memories
//! one `round` after another.

mod banks;
mod crossing;
mod device;
mod graph;
mod key;
mod round;
mod state;
mod tree;

pub(crate) use self::banks::{Banks, LoadedBanks};
pub(crate) use self::crossing::Entry;
pub(crate) use self::device::{Ring, Rings, Spectra};
pub(crate) use self::graph::{Graph, Poly, Steer};
pub use self::key::MemoryKey;
pub(crate) use self::key::noise_of;
pub(crate) use self::state::{PACKED_STATE, PackedState};
pub(crate) use self::tree::{public_rows, read};
