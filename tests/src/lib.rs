//! Compiles and runs the Rust examples of the README and the docs. The other tests are in `suite/`.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    gates: "docs/logic/gates.md",
    integers: "docs/logic/integers.md",
    shapes: "docs/logic/shapes.md",
    tables: "docs/logic/tables.md",
    from_tfhe_rs: "docs/logic/from-tfhe-rs.md",
    circuits: "docs/hardware/circuits.md",
    lookup_tables: "docs/logic/lookup-tables.md",
    memories: "docs/hardware/memories.md",
    parameters: "docs/logic/parameters.md",
    from_cufhepp: "docs/logic/from-cufhepp.md",
    rlwe_first_program: "docs/vectors/first-program.md",
    rlwe: "docs/vectors/reference.md",
    rlwe_linear: "docs/vectors/matrices.md",
    rlwe_functions: "docs/vectors/functions.md",
    rlwe_bootstrapping: "docs/vectors/bootstrapping.md",
    rlwe_statistics: "docs/vectors/statistics.md",
    rlwe_digits: "docs/vectors/digits.md",
    rlwe_training: "docs/vectors/training.md",
    from_seal: "docs/vectors/from-seal.md",
    ctru_prime: "docs/ctru-prime.md",
    testing: "docs/internals/testing.md",
    security: "docs/security.md",
    files: "docs/logic/files.md",
    back_ends: "docs/logic/back-ends.md",
}
