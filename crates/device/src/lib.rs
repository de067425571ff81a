//! GPU intrinsics for kernels written in Rust, and their emulation on the CPU.
