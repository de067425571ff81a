//! Random circuits, written in each format, must compute what they say; damaged ones must not cause a panic.

use oxtorus_circuit::Netlist;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::run;

const INPUTS: usize = 8;

/// Signals are numbered: the inputs, then one a node. A node is a sum of products of earlier signals.
#[derive(Clone, Debug)]
struct Node {
    operands: Vec<usize>,
    /// `None` where a product does not test an operand.
    products: Vec<Vec<Option<bool>>>,
    inverted: bool,
}

impl Node {
    fn value(&self, operand: impl Fn(usize) -> bool) -> bool {
        let holds = |product: &Vec<Option<bool>>| {
            product.iter().enumerate().all(|(i, &test)| test != Some(!operand(i)))
        };
        self.products.iter().any(holds) != self.inverted
    }
}

fn nodes() -> impl Strategy<Value = Vec<Node>> {
    let products = prop::collection::vec(any::<[Option<bool>; 9]>(), 1..9);
    prop::collection::vec(
        (prop::collection::vec(any::<Index>(), 0..10), products, any::<bool>()),
        1..8,
    )
    .prop_map(|nodes| {
        let node =
            |(i, (operands, products, inverted)): (usize, (Vec<Index>, Vec<[_; 9]>, bool))| Node {
                products: products
                    .iter()
                    .map(|product| product[..operands.len()].to_vec())
                    .collect(),
                operands: operands.iter().map(|operand| operand.index(INPUTS + i)).collect(),
                inverted,
            };
        nodes.into_iter().enumerate().map(node).collect()
    })
}

/// Every node is a bit of the output.
fn expected(nodes: &[Node], input: u128) -> u128 {
    let add = |signals: u128, (i, node): (usize, &Node)| {
        signals
            | u128::from(node.value(|operand| signals >> node.operands[operand] & 1 == 1))
                << (INPUTS + i)
    };
    nodes.iter().enumerate().fold(input, add) >> INPUTS
}

fn name(signal: usize) -> String {
    if signal < INPUTS { format!("x[{signal}]") } else { format!("y[{}]", signal - INPUTS) }
}

/// Through an instance, with nodes in reverse order.
fn blif(nodes: &[Node]) -> Vec<u8> {
    let names =
        |signals: &mut dyn Iterator<Item = usize>| Vec::from_iter(signals.map(name)).join(" ");
    let all = INPUTS + nodes.len();
    let ports =
        format!(".inputs {}\n.outputs {}", names(&mut (0..INPUTS)), names(&mut (INPUTS..all)));
    let pins: String = (0..all).map(|signal| format!(" {0}={0}", name(signal))).collect();
    let mut text =
        format!(".model top\n{ports}\n.subckt inner{pins}\n.end\n.model inner\n{ports}\n");
    for (i, node) in nodes.iter().enumerate().rev() {
        text +=
            &format!(".names {}\n", names(&mut node.operands.iter().copied().chain([INPUTS + i])));
        for product in &node.products {
            text.extend(
                product.iter().map(|test| test.map_or('-', |high| if high { '1' } else { '0' })),
            );
            text += if node.inverted { " 0\n" } else { " 1\n" };
        }
    }
    text.into()
}

fn yosys(nodes: &[Node]) -> Vec<u8> {
    let cell = |(i, node): (usize, &Node)| {
        let entry =
            |row: usize| if node.value(|operand| row >> operand & 1 == 1) { '1' } else { '0' };
        let table: String = (0..1 << node.operands.len()).rev().map(entry).collect();
        let connections = json!({"A": node.operands, "Y": [INPUTS + i]});
        (
            format!("{}", 9 - i),
            json!({"type": "$lut", "parameters": {"LUT": table}, "connections": connections}),
        )
    };
    let cells = serde_json::Map::from_iter(nodes.iter().enumerate().map(cell));
    let ports = json!({
        "x": {"direction": "input", "bits": Vec::from_iter(0..INPUTS)},
        "y": {"direction": "output", "bits": Vec::from_iter(INPUTS..INPUTS + nodes.len())},
    });
    json!({"modules": {"top": {"ports": ports, "cells": cells}}}).to_string().into()
}

/// The operands of each AND gate and the outputs, as AIGER literals.
fn and_gates(nodes: &[Node]) -> (Vec<[usize; 2]>, Vec<usize>) {
    let (mut gates, mut signals) =
        (Vec::new(), Vec::from_iter((1..=INPUTS).map(|variable| 2 * variable)));
    let mut and = |a: usize, b: usize| {
        gates.push([a.max(b), a.min(b)]);
        2 * (INPUTS + gates.len())
    };
    for node in nodes {
        let mut none = 1;
        for product in &node.products {
            let tests = product
                .iter()
                .zip(&node.operands)
                .filter_map(|(test, &s)| Some(signals[s] ^ usize::from(!(*test)?)));
            let product = tests.fold(1, &mut and);
            none = and(none, product ^ 1);
        }
        signals.push(none ^ usize::from(!node.inverted));
    }
    (gates, signals.split_off(INPUTS))
}

fn aiger(nodes: &[Node], binary: bool) -> Vec<u8> {
    let (gates, outputs) = and_gates(nodes);
    let magic = if binary { "aig" } else { "aag" };
    let mut bytes =
        format!("{magic} {} {INPUTS} 0 {} {}\n", INPUTS + gates.len(), outputs.len(), gates.len())
            .into_bytes();
    for literal in (1..=INPUTS).map(|variable| 2 * variable).filter(|_| !binary).chain(outputs) {
        bytes.extend(format!("{literal}\n").bytes());
    }
    for (output, [a, b]) in (INPUTS + 1..).map(|variable| 2 * variable).zip(gates) {
        if !binary {
            bytes.extend(format!("{output} {b} {a}\n").bytes());
            continue;
        }
        for difference in [output - a, a - b] {
            let (low, high) = (difference as u8 & 0x7f, (difference >> 7) as u8);
            bytes.extend(if high == 0 { vec![low] } else { vec![low | 0x80, high] });
        }
    }
    bytes.extend((0..INPUTS).flat_map(|i| format!("i{i} {}\n", name(i)).into_bytes()));
    bytes
        .extend((0..nodes.len()).flat_map(|i| format!("o{i} {}\n", name(INPUTS + i)).into_bytes()));
    bytes
}

/// The inputs are copied first, so that AIGER literal `l` can be wire `INPUTS + l`.
fn bristol(nodes: &[Node]) -> Vec<u8> {
    let (gates, outputs) = and_gates(nodes);
    let mut lines = vec![format!("1 1 0 {INPUTS} EQ")];
    lines.extend((0..INPUTS).map(|input| format!("1 1 {input} {} EQW", INPUTS + 2 * (input + 1))));
    lines.insert(1, format!("1 1 1 {} EQ", INPUTS + 1));
    for variable in 1..=INPUTS + gates.len() {
        let wire = INPUTS + 2 * variable;
        let gate = variable.checked_sub(INPUTS + 1).map(|gate| gates[gate]);
        lines.extend(gate.map(|[a, b]| format!("2 1 {} {} {wire} AND", INPUTS + a, INPUTS + b)));
        lines.push(format!("1 1 {wire} {} INV", wire + 1));
    }
    let first = INPUTS + lines.len();
    lines.extend(
        outputs
            .iter()
            .enumerate()
            .map(|(i, output)| format!("1 1 {} {} EQW", INPUTS + output, first + i)),
    );
    format!(
        "{} {}\n1 {INPUTS}\n1 {}\n\n{}",
        lines.len(),
        INPUTS + lines.len(),
        nodes.len(),
        lines.join("\n")
    )
    .into()
}

fn in_every_format(nodes: &[Node]) -> [Vec<u8>; 6] {
    let mut written = Vec::new();
    Netlist::parse(&blif(nodes)).unwrap().write(&mut written).unwrap();
    [blif(nodes), yosys(nodes), aiger(nodes, true), aiger(nodes, false), bristol(nodes), written]
}

const SPLICES: [&str; 12] = [
    "",
    "\n",
    " ",
    "0",
    "1",
    "-",
    "\\",
    "\"",
    "4294967296",
    "18446744073709551615",
    "\n.latch y[0] ",
    "\u{e9}",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_format_computes_its_source(nodes in nodes(), inputs in any::<[u8; 24]>()) {
        for bytes in in_every_format(&nodes) {
            let netlist = Netlist::parse(&bytes).unwrap();
            for input in inputs.map(u128::from) {
                prop_assert_eq!(run(&netlist, &[input], 1), [expected(&nodes, input)]);
            }
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_gives_a_sound_netlist(nodes in nodes(), edits in any::<[(Index, u8, Index); 8]>()) {
        for original in in_every_format(&nodes) {
            for (place, removed, splice) in edits {
                let (mut bytes, start) = (original.clone(), place.index(original.len()));
                let end = if removed > 240 { bytes.len() } else { bytes.len().min(start + usize::from(removed % 4)) };
                bytes.splice(start..end, splice.get(&SPLICES).bytes());
                match Netlist::parse(&bytes) {
                    Ok(netlist) => {
                        let mut nodes = netlist.nodes().iter().enumerate();
                        prop_assert!(nodes.all(|(i, node)| node.operands().iter().all(|lit| lit.node() < i)));
                    }
                    Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
                }
            }
        }
    }
}
