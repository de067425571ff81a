//! The public API against plain Rust and against SEAL.

mod bootstrap;
mod complaints;
mod devices;
mod examples;
mod files;
mod fixtures;
mod foreign;
mod functions;
mod fuzz;
mod linear;
mod live;
mod managed;
mod memory;
mod peer;
mod seal_files;
mod seal_samples;
#[expect(dead_code, reason = "only its `serve` is called")]
#[path = "../../examples/seal_server.rs"]
mod seal_server;
#[cfg(unix)]
mod speed;
mod support;
mod wiping;
