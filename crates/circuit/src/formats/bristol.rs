//! Bristol Fashion, and the older Bristol format.

use super::design::Design;
use super::error::{Result, bail, quoted};
use super::limits::{MAX_GATES, MAX_NODES, MAX_UNLISTED_WIRES, check_claim};
use super::module::{Bus, Module, Net, ONE};
use super::ports::Naming;
use super::resolve::resolve;
use super::text::{Lines, number};
use crate::{Lit, Netlist};

/// The net of wire 0.
const FIRST_WIRE: Net = ONE + 1;
const SHORTEST_GATE: &str = "1 1 0 0 EQ";

pub fn read(text: &str) -> Result<Design> {
    let mut lines = Lines::new(text);
    let (line, counts) = numbers(&mut lines, "the numbers of gates and wires")?;
    let [gates, wires] = counts[..] else { bail!(line, "expected the numbers of gates and wires") };
    check_claim(line, "gates", gates, text.len() / SHORTEST_GATE.len(), MAX_GATES)?;
    check_claim(line, "wires", wires, text.len() + MAX_UNLISTED_WIRES, MAX_NODES)?;
    let [(input_line, inputs), (output_line, outputs)] = port_widths(&mut lines)?;

    let mut module = Module {
        describe: Box::new(|net| format!("wire {}", net - FIRST_WIRE)),
        ..Module::default()
    };
    total_width(&inputs, wires, input_line)?;
    let first_output = wires - total_width(&outputs, wires, output_line)?;
    module.add_nets(wires);
    module.inputs = ports("in", &inputs, 0, input_line);
    module.outputs = ports("out", &outputs, first_output, output_line);

    let (mut words, mut gate_lines) = (Vec::new(), 0);
    while let Some(line) = lines.read(&mut words) {
        read_gate(&mut module, &words, line)?;
        gate_lines += 1;
    }
    // Writers differ on whether a MAND line is one gate or many.
    if gates != gate_lines && gates != module.source_gates {
        bail!(line, "the header claims {gates} gates, but the file has {gate_lines}");
    }
    resolve(module, Naming::Whole)
}

fn numbers(lines: &mut Lines, expected: &str) -> Result<(u32, Vec<usize>)> {
    let mut words = Vec::new();
    let Some(line) = lines.read(&mut words) else { bail!(0, "the file ends before {expected}") };
    Ok((line, words.iter().map(|word| number(word, line)).collect::<Result<_>>()?))
}

/// The widths of the inputs and of the outputs, each with their line.
fn port_widths(lines: &mut Lines) -> Result<[(u32, Vec<usize>); 2]> {
    let (line, first) = numbers(lines, "the widths of its inputs")?;
    // The old format has one line of widths, so a gate comes next.
    let mut next = Vec::new();
    lines.clone().read(&mut next);
    if next.last().is_none_or(|word| word.starts_with(char::is_alphabetic)) {
        let [in0, in1, out0] = first[..] else {
            bail!(
                line,
                "expected a line of input widths and one of output widths, or the old format's three widths"
            );
        };
        return Ok([(line, vec![in0, in1]), (line, vec![out0])]);
    }
    let counted = |(line, mut widths): (u32, Vec<usize>)| {
        let count = widths.remove(0);
        if count != widths.len() {
            bail!(line, "expected the widths of {count} values, found {}", widths.len());
        }
        Ok((line, widths))
    };
    Ok([counted((line, first))?, counted(numbers(lines, "the widths of its outputs")?)?])
}

fn total_width(widths: &[usize], wires: usize, line: u32) -> Result<usize> {
    let total = widths.iter().fold(0usize, |total, &width| total.saturating_add(width));
    if total > wires {
        bail!(
            line,
            "these ports need {total} wires, but the header gives the circuit only {wires}"
        );
    }
    Ok(total)
}

fn ports(prefix: &str, widths: &[usize], first_wire: usize, line: u32) -> Vec<Bus<'static>> {
    let mut nets = FIRST_WIRE + first_wire..;
    let port =
        |(i, &width)| Bus::new(format!("{prefix}{i}"), nets.by_ref().take(width).collect(), line);
    widths.iter().enumerate().map(port).collect()
}

fn read_gate(module: &mut Module, words: &[&str], line: u32) -> Result<()> {
    let [input_count, output_count, wires @ .., kind] = words else {
        bail!(line, "expected a gate such as `2 1 0 1 2 AND`, found {}", quoted(&words.join(" ")));
    };
    let is = |name: &str| kind.eq_ignore_ascii_case(name);
    type Build = fn(&mut Netlist, [Lit; 2]) -> Lit;
    let (arity, build): (usize, Build) = match () {
        () if is("XOR") => (2, |gates, [a, b]| gates.xor(a, b)),
        () if is("AND") || is("MAND") => (2, |gates, [a, b]| gates.and(a, b)),
        () if is("OR") => (2, |gates, [a, b]| gates.or(a, b)),
        () if is("INV") || is("NOT") => (1, |_, [a, _]| !a),
        () if is("EQW") || is("EQ") => (1, |_, [a, _]| a),
        () => bail!(
            line,
            "unknown gate {}; expected XOR, AND, OR, INV, NOT, EQ, EQW or MAND",
            quoted(kind)
        ),
    };
    let found = (number(input_count, line)?, number(output_count, line)?);
    let count = if is("MAND") { found.1.clamp(1, MAX_NODES) } else { 1 };
    if found != (arity * count, count) || wires.len() != (arity + 1) * count {
        let (inputs, listed) = (arity * count, wires.len());
        let found = format!("`{} {}` and {listed}", found.0, found.1);
        bail!(
            line,
            "expected `{inputs} {count}` and {} wires before {kind}, found {found}",
            inputs + count
        );
    }
    let wire_count = module.wires.len() - FIRST_WIRE;
    let net = |word: &str| match number(word, line)? {
        wire if wire < wire_count => Ok(FIRST_WIRE + wire),
        wire => bail!(
            line,
            "wire {wire} does not exist: the header gives the circuit {wire_count} wires"
        ),
    };
    // MAND lists all its left operands, then all its right ones.
    for gate in 0..count {
        let mut operands = [Lit::FALSE; 2];
        for (side, operand) in operands[..arity].iter_mut().enumerate() {
            *operand = match (is("EQ"), wires[side * count + gate]) {
                (false, wire) => module.read(net(wire)?, line),
                (true, value @ ("0" | "1")) => Lit::constant(value == "1"),
                (true, other) => bail!(
                    line,
                    "expected the constant 0 or 1 in an EQ gate, found {}",
                    quoted(other)
                ),
            };
        }
        let result = build(&mut module.gates, operands);
        module.add_gate(net(wires[arity * count + gate])?, result, line)?;
    }
    Ok(())
}
