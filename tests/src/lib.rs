//! Compiles and runs the Rust examples of the README and the docs. The other tests are in `suite/`.
