//! Bootstrapped gates a second: oxtorus beside tfhe-rs, on one core or, with `gpu`, on one card.
//!
//!     cargo run --release --manifest-path benches/tfhe-rs/Cargo.toml [--features gpu]

mod contest;
#[cfg_attr(feature = "gpu", path = "gpu.rs")]
#[cfg_attr(not(feature = "gpu"), path = "cpu.rs")]
mod contestants;

fn main() -> contest::Result<()> {
    contest::run(contestants::TITLE, contestants::all()?)
}
