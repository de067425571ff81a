//! The memory ring: a second ring, precise enough for circuit bootstrapping and trees of CMUXes.
//!
//! A coefficient holds a bit as 0 or 1/2, so that adding is XOR and a sign changes nothing. A TRLWE
//! ciphertext is an element of a [`Batch`](crate::Batch) of [`TRLWE`]: the mask, then the body. A
//! TRGSW ciphertext is [`ROWS`] of those: the rows for the mask's digits, then for the body's.
//!
//! The back ends offer the same few batched calls, on [`Operand`]s. Each returns a new batch.

mod cpu;
mod key;
mod noise;
mod operand;
mod parameters;
mod secret;

pub use cpu::{CpuMemoryKey, CpuSpectra};
pub use key::MemoryKey;
pub use noise::{LOG2_READ_FAILURE, RingNoise, Variance};
pub use operand::{Operand, RingSum, Select, check_index};
pub(crate) use parameters::KEY_ROWS;
pub use parameters::{
    COARSE_BITS, DEGREE, HALF, KEY_GADGET, LEVELS, MemoryParameters, ROUNDS, ROWS, SALT_ROWS,
    SELECTOR_GADGET, TRLWE,
};
pub use secret::MemorySecret;
