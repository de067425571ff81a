//! The bootstraps that public circuits are mapped onto.

use std::process::Command;

use crate::harness::{BINARY, Outcome, shared};

#[test]
fn no_more_bootstraps_than_abc_needs() {
    for (file, most) in [
        ("bristol/adder64.txt", 127),
        ("bristol/mult64.txt", 6052),
        ("bristol/aes_128.txt", 27_679),
        ("bristol/FP-add.txt", 9439),
        ("blif/adder.blif", 256),
        ("blif/C2670.blif", 471),
        ("aiger/multiplier.aig", 14_484),
    ] {
        let Some(path) = shared(&format!("circuits/{file}")) else { return };
        let output = Command::new(BINARY).args(["inspect", "--json"]).arg(path).output().unwrap();
        let bootstraps = Outcome::from(output).json()["bootstraps"].as_u64().unwrap();
        assert!(bootstraps <= most, "{file} takes {bootstraps} bootstraps, over {most}");
    }
}
