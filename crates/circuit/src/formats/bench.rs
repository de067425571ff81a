//! The `.bench` format of the ISCAS and ITC benchmarks, with ABC's additions.

use super::design::Design;
use super::error::{Result, bail, quoted};
use super::logic;
use super::module::{Bus, Module, NamedNets, Register};
use super::net_names::NetNames;
use super::ports::Naming;
use super::resolve::resolve;
use crate::{Lit, Netlist};

/// ABC writes no wider table.
const MOST_TABLE_INPUTS: usize = 16;

/// Whether a file that starts with these words is of this format.
pub fn starts_like(words: &[&str]) -> bool {
    let line = words.join(" ");
    call(&line).is_some_and(|(head, _)| {
        head.contains('=') || ["INPUT", "OUTPUT"].iter().any(|port| head.eq_ignore_ascii_case(port))
    })
}

pub fn read(text: &str) -> Result<Design> {
    let mut reader = Reader::default();
    for (text, line) in text.lines().zip(1..) {
        let code = text.split_once('#').map_or(text, |(code, _)| code).trim();
        if !code.is_empty() {
            reader.read_line(code, line)?;
        }
    }
    resolve(Module { describe: reader.nets.into_description(), ..reader.module }, Naming::BitByBit)
}

/// `head(a, b)` as its head and its operands.
fn call(text: &str) -> Option<(&str, Vec<&str>)> {
    let (head, operands) = text.strip_suffix(')')?.split_once('(')?;
    let operands = operands.split(',').map(str::trim).collect();
    Some((head.trim(), operands))
}

fn check_name(name: &str, line: u32) -> Result<()> {
    if name.is_empty() || name.contains(char::is_whitespace) {
        bail!(line, "expected the name of a net, found {}", quoted(name));
    }
    Ok(())
}

#[derive(Default)]
struct Reader<'a> {
    module: Module<'a>,
    nets: NetNames<'a>,
}

impl<'a> Reader<'a> {
    fn read_line(&mut self, code: &'a str, line: u32) -> Result<()> {
        if let Some((output, gate)) = code.split_once('=') {
            let (kind, operands) = call(gate).unwrap_or((gate.trim(), Vec::new()));
            return self.gate(output.trim(), kind, &operands, line);
        }
        let (direction, names) = call(code).unwrap_or_default();
        for name in &names {
            check_name(name, line)?;
        }
        let ports = names
            .iter()
            .map(|&name| Bus::new(name, vec![self.nets.net(&mut self.module, name)], line));
        let ports = Vec::from_iter(ports);
        match &*direction.to_ascii_uppercase() {
            "INPUT" => self.module.inputs.extend(ports),
            "OUTPUT" => self.module.outputs.extend(ports),
            _ => bail!(
                line,
                "expected INPUT(a), OUTPUT(y) or `y = AND(a, b)`, found {}",
                quoted(code)
            ),
        }
        Ok(())
    }

    fn gate(&mut self, name: &'a str, kind: &str, operands: &[&'a str], line: u32) -> Result<()> {
        check_name(name, line)?;
        let mut inputs = Vec::new();
        for operand in operands {
            check_name(operand, line)?;
            let net = self.nets.net(&mut self.module, operand);
            inputs.push(self.module.read(net, line));
        }
        let output = self.nets.net(&mut self.module, name);
        let gates = &mut self.module.gates;
        let result = match (&*kind.to_ascii_uppercase(), &inputs[..]) {
            (kind @ ("DFF" | "DFF0" | "DFF1"), &[data]) => {
                let register = Register { output, clock: None, initial: kind == "DFF1" };
                let state = self.module.add_register(register);
                self.module.gates.set_next(state, data);
                self.module.drive(output, state, line);
                self.module.state_names.push(NamedNets::of_register(name, &[output]));
                return Ok(());
            }
            ("GND", []) => Lit::FALSE,
            ("VDD", []) => Lit::TRUE,
            ("BUF" | "BUFF", &[input]) => input,
            ("NOT" | "INV", &[input]) => !input,
            ("AND", [_, ..]) => logic::all(gates, inputs),
            ("NAND", [_, ..]) => !logic::all(gates, inputs),
            ("OR", [_, ..]) => logic::any(gates, inputs),
            ("NOR", [_, ..]) => !logic::any(gates, inputs),
            ("XOR", [_, ..]) => logic::parity(gates, inputs),
            ("XNOR" | "NXOR", [_, ..]) => !logic::parity(gates, inputs),
            ("MUX", _) => bail!(
                line,
                "tools differ on the order of a MUX's operands; write it with AND, OR and NOT"
            ),
            (kind, _) if let Some(digits) = kind.strip_prefix("LUT") => {
                table(gates, digits.trim(), &inputs, line)?
            }
            _ => bail!(
                line,
                "expected AND, NAND, OR, NOR, XOR, XNOR or LUT, or NOT, BUFF or DFF of one net, \
                 found {} of {}",
                quoted(kind),
                inputs.len()
            ),
        };
        self.module.add_gate(output, result, line)
    }
}

fn table(gates: &mut Netlist, text: &str, inputs: &[Lit], line: u32) -> Result<Lit> {
    let digits: Option<Vec<u32>> = text
        .strip_prefix("0X")
        .and_then(|hex| hex.chars().rev().map(|digit| digit.to_digit(16)).collect());
    let Some(digits) = digits.filter(|_| inputs.len() <= MOST_TABLE_INPUTS) else {
        bail!(
            line,
            "expected a table such as `LUT 0x8 (a, b)`, of at most {MOST_TABLE_INPUTS} inputs"
        );
    };
    let entry = |row: usize| digits.get(row / 4).is_some_and(|digit| digit >> (row % 4) & 1 == 1);
    Ok(logic::lookup(gates, inputs, entry))
}
