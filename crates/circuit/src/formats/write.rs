//! Writes a netlist as Yosys JSON, the one format that holds any port name and width.

use std::collections::HashSet;
use std::io::{self, Write};

use serde_json::json;

use crate::{Lit, Netlist, Node};

impl Netlist {
    /// Writes Yosys JSON that [`Netlist::parse`] reads back with the same ports and behaviour. Dead gates are left out.
    pub fn write(&self, writer: impl Write) -> io::Result<()> {
        let mut out = io::BufWriter::new(writer);
        writeln!(
            out,
            r#"{{"creator":"oxtorus","modules":{{"circuit":{{"attributes":{{"top":1}},"#
        )?;
        write_object(&mut out, "ports", self.port_entries())?;
        writeln!(out, ",")?;
        let live = self.live_nodes();
        write_object(&mut out, "cells", self.cell_entries(&live))?;
        writeln!(out, ",")?;
        let states = self.flip_flops().iter().filter(|flip_flop| live[flip_flop.state.node()]).map(
            |flip_flop| {
                let (net, initial) = (bit(flip_flop.state), u8::from(flip_flop.initial));
                format!(r#""$state{net}":{{"bits":[{net}],"attributes":{{"init":"{initial}"}}}}"#)
            },
        );
        write_object(&mut out, "netnames", states)?;
        writeln!(out, "}}}}}}")?;
        out.flush()
    }

    fn port_entries(&self) -> impl Iterator<Item = String> {
        let mut keys = HashSet::new();
        let ports = self.inputs().iter().map(|port| (port, "input"));
        ports.chain(self.outputs().iter().map(|port| (port, "output"))).map(
            move |(port, direction)| {
                // An output may be named like an input, but two keys of an object may not.
                let mut key = port.name.clone();
                while !keys.insert(key.clone()) {
                    key += "_out";
                }
                let name = if key == port.name {
                    String::new()
                } else {
                    format!(r#","name":{}"#, json!(port.name))
                };
                let signed = if port.signed { r#","signed":1"# } else { "" };
                let bits: Vec<String> = port.bits.iter().copied().map(bit).collect();
                format!(
                    r#"{}:{{"direction":"{direction}","bits":[{}]{name}{signed}}}"#,
                    json!(key),
                    bits.join(",")
                )
            },
        )
    }

    fn cell_entries(&self, live: &[bool]) -> impl Iterator<Item = String> {
        let live_nodes = || self.nodes().iter().enumerate().filter(|&(index, _)| live[index]);
        let next = |index: u32| self.flip_flops()[index as usize].next;
        let mut needs_inverter = vec![false; live.len()];
        let stored = live_nodes().filter_map(|(_, node)| {
            if let Node::FlipFlop(i) = node { Some(next(*i)) } else { None }
        });
        for lit in live_nodes()
            .flat_map(|(_, node)| node.operands())
            .copied()
            .chain(stored)
            .chain(self.output_bits())
        {
            needs_inverter[lit.node()] |= lit.is_inverted() && lit != Lit::TRUE;
        }
        live_nodes().flat_map(move |(index, node)| {
            let output = Lit::new(index, false);
            let driver = match *node {
                Node::False | Node::Input(_) => None,
                Node::FlipFlop(index) => {
                    Some(cell("$_FF_", "", &[("D", &[next(index)])], ("Q", output)))
                }
                Node::And([a, b]) => {
                    Some(cell("$_AND_", "", &[("A", &[a]), ("B", &[b])], ("Y", output)))
                }
                Node::Xor([a, b]) => {
                    Some(cell("$_XOR_", "", &[("A", &[a]), ("B", &[b])], ("Y", output)))
                }
                Node::Mux([s, b, a]) => Some(cell(
                    "$_MUX_",
                    "",
                    &[("A", &[a]), ("B", &[b]), ("S", &[s])],
                    ("Y", output),
                )),
                Node::Maj(operands) => {
                    let majority = r#""parameters":{"WIDTH":3,"LUT":"11101000"},"#;
                    Some(cell("$lut", majority, &[("A", &operands)], ("Y", output)))
                }
            };
            let inverter = needs_inverter[index]
                .then(|| cell("$_NOT_", "", &[("A", &[output])], ("Y", !output)));
            driver.into_iter().chain(inverter)
        })
    }
}

/// A literal's code serves as its net's number.
fn bit(lit: Lit) -> String {
    if lit.as_constant().is_some() { format!("\"{}\"", lit.code()) } else { lit.code().to_string() }
}

fn cell(
    kind: &str,
    parameters: &str,
    inputs: &[(&str, &[Lit])],
    (pin, output): (&str, Lit),
) -> String {
    let connect = |(pin, lits): &(&str, &[Lit])| {
        format!(r#""{pin}":[{}],"#, lits.iter().copied().map(bit).collect::<Vec<_>>().join(","))
    };
    let (inputs, net) = (inputs.iter().map(connect).collect::<String>(), output.code());
    format!(r#""${net}":{{"type":"{kind}",{parameters}"connections":{{{inputs}"{pin}":[{net}]}}}}"#)
}

fn write_object(
    out: &mut impl Write,
    key: &str,
    entries: impl Iterator<Item = String>,
) -> io::Result<()> {
    write!(out, "\"{key}\":{{")?;
    for (index, entry) in entries.enumerate() {
        write!(out, "{}\n{entry}", if index == 0 { "" } else { "," })?;
    }
    write!(out, "}}")
}
