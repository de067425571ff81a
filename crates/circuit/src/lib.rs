//! Boolean circuits in the clear: their files, their construction and their mapping onto bootstraps.
//!
//! This crate is internal to `oxtorus`, and holds no cryptography.

mod builder;
mod formats;
pub mod map;
mod netlist;
mod simulate;
mod value;

pub use builder::{
    Amount, Bit, Body, BuildError, Field, Form, Int, Integer, Plain, Uint, Wires, name_ports,
    record,
};
pub use formats::{ReadError, is_binary, marked_encoding, quoted};
pub use netlist::{FlipFlop, Lit, Netlist, Node, Port};
pub use simulate::Simulator;
pub use value::{Value, ValueError};
