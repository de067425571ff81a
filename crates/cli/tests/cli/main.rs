//! Tests that drive the real binary.

mod harness;
mod run;
mod tables;
mod vectors;
