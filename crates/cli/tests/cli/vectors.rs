//! The public circuits, through the script that comes with them.

use std::process::Command;

use crate::harness::{BINARY, Outcome, shared};

fn check_vectors(only: &[&str], flags: &[&str]) {
    let (Some(script), Some(circuits)) = (shared("check-vectors"), shared("circuits")) else {
        return;
    };
    let mut command = Command::new("python3");
    command
        .arg(script)
        .arg(BINARY)
        .arg(circuits)
        .args(only.iter().flat_map(|name| ["--only", name]));
    Outcome::from(command.arg("--").args(flags).output().unwrap()).success();
}

#[test]
fn every_vector_in_the_clear() {
    check_vectors(&[], &["--plain"]);
}

#[test]
fn the_smallest_circuits_with_the_default_set() {
    check_vectors(&["C17", "s27", "addr-4bit"], &["--backend", "cpu"]);
}

#[test]
fn small_circuits_with_the_toy_set() {
    let small =
        ["adder", "neg64", "C17", "C2670", "mm4a", "router", "s27", "s344", "c432", "ctrl", "4bit"];
    check_vectors(&small, &["--backend", "cpu", "--params", "toy"]);
}

#[test]
#[ignore = "needs a GPU, and the feature cuda"]
fn every_vector_on_a_gpu() {
    check_vectors(&[], &["--backend", "gpu"]);
}
