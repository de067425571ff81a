//! GPU kernels of the CTRU-Prime key encapsulation.
#![no_std]

mod scheme;

pub use scheme::*;
