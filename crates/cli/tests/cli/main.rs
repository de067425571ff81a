//! Tests that drive the real binary.

mod bench;
mod cards;
mod cases;
mod client_server;
mod diagnostics;
mod docs;
mod fold;
mod harness;
mod mapping;
mod memories;
mod nothing_lost;
mod projects;
mod released;
mod rlwe;
mod run;
mod sequential;
mod tables;
mod tfhepp;
mod vectors;
