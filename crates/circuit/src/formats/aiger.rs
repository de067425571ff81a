//! AIGER 1.9, binary and ASCII.

use std::borrow::Cow;

use super::design::Design;
use super::error::{Result, bail, quoted};
use super::limits::{MAX_GATES, MAX_NODES, MAX_UNLISTED_WIRES, check_claim};
use super::module::{Bus, Module, NamedNets, Net, Register, ZERO};
use super::ports::Naming;
use super::resolve::resolve;
use super::text::number;
use crate::Lit;

/// The sections that become outputs, by their letter in the symbol table: outputs, bad states and constraints.
const OUTPUT_KINDS: [char; 3] = ['o', 'b', 'c'];

/// A binary number takes up to five bytes, of seven bits each. The eighth says that more follow.
const MOST_BYTES: usize = 5;
const BITS_A_BYTE: usize = 7;
const MORE_FOLLOW: u8 = 1 << BITS_A_BYTE;

struct Reader<'a> {
    rest: &'a [u8],
    line: u32,
    /// False once binary data has made line numbers meaningless.
    counts_lines: bool,
    variables: usize,
    module: Module<'a>,
}

pub fn read(bytes: &[u8]) -> Result<Design> {
    let (binary, rest) = (bytes.starts_with(b"aig"), bytes.get(3..).unwrap_or_default());
    let mut reader =
        Reader { rest, line: 0, counts_lines: true, variables: 0, module: Module::default() };
    let header = reader.numbers::<9>(5, "the header `M I L O A`")?;
    let [variables, inputs, latches, outputs, ands, bad, constraints, justice, fairness] = header;
    if justice != 0 || fairness != 0 {
        bail!(1, "justice and fairness properties are about endless runs, and cannot be evaluated");
    }
    check_claim(1, "AND gates", ands, bytes.len() / 2, MAX_GATES)?;
    check_claim(1, "variables", variables, bytes.len() + MAX_UNLISTED_WIRES, MAX_NODES)?;
    for (what, count) in
        [("latches", latches), ("outputs", outputs), ("properties", bad.max(constraints))]
    {
        check_claim(1, what, count, bytes.len() / 2, MAX_GATES)?;
    }
    let defined = inputs.saturating_add(latches + ands);
    if defined > variables {
        bail!(
            1,
            "the header has {defined} inputs, latches and gates, but only {variables} variables"
        );
    }
    reader.variables = variables;
    reader.module.add_nets(variables);
    reader.module.describe = Box::new(|net| format!("literal {}", 2 * net.saturating_sub(1)));

    for index in 0..inputs {
        let literal = if binary { 2 * (1 + index) } else { reader.numbers::<1>(1, "an input")?[0] };
        let port = reader.port('i', index, reader.defined(literal)?);
        reader.module.inputs.push(port);
    }
    for index in 0..latches {
        reader.latch(binary.then_some(2 * (1 + inputs + index)))?;
    }
    let output_counts = [outputs, bad, constraints];
    for (kind, count) in OUTPUT_KINDS.into_iter().zip(output_counts) {
        for index in 0..count {
            let [literal] = reader.numbers(1, "an output")?;
            let (signal, net) = (reader.signal(literal)?, reader.module.add_nets(1));
            reader.module.drive(net, signal, reader.line);
            let port = reader.port(kind, index, net);
            reader.module.outputs.push(port);
        }
    }
    for index in 0..ands {
        let [output, a, b] = match binary {
            true => reader.binary_gate(2 * (1 + inputs + latches + index))?,
            false => reader.numbers(3, "an AND gate")?,
        };
        let (a, b) = (reader.signal(a)?, reader.signal(b)?);
        let and = reader.module.gates.and(a, b);
        reader.module.add_gate(reader.defined(output)?, and, reader.line)?;
    }
    if !binary && reader.rest.is_empty() && bytes.last().is_some_and(u8::is_ascii_digit) {
        let warning =
            "the last line has no line end; if the file is cut short, its last number is wrong";
        reader.module.warnings.push(warning.to_owned());
    }
    reader.symbols(output_counts)?;
    resolve(reader.module, Naming::BitByBit)
}

impl<'a> Reader<'a> {
    /// The next line that is not blank.
    fn next_line(&mut self) -> Option<Cow<'a, str>> {
        while !self.rest.is_empty() {
            let end = self
                .rest
                .iter()
                .position(|&byte| byte == b'\n')
                .map_or(self.rest.len(), |end| end + 1);
            let line = self.rest.split_off(..end)?.trim_ascii();
            self.line = self.line.saturating_add(u32::from(self.counts_lines));
            if !line.is_empty() {
                return Some(String::from_utf8_lossy(line));
            }
        }
        None
    }

    /// A line of `least` to `N` numbers, padded with zeros.
    fn numbers<const N: usize>(&mut self, least: usize, expected: &str) -> Result<[usize; N]> {
        let Some(text) = self.next_line() else {
            bail!(self.line, "the file ends where {expected} should follow")
        };
        if !(least..=N).contains(&text.split_whitespace().count()) {
            bail!(self.line, "expected {expected}, found {}", quoted(&text));
        }
        let mut numbers = [0; N];
        for (slot, word) in numbers.iter_mut().zip(text.split_whitespace()) {
            *slot = number(word, self.line)?;
        }
        Ok(numbers)
    }

    fn net(&self, literal: usize) -> Result<Net> {
        match literal / 2 {
            0 => Ok(ZERO),
            variable if variable <= self.variables => Ok(variable + 1),
            _ => bail!(
                self.line,
                "literal {literal} does not exist: the header has {} variables",
                self.variables
            ),
        }
    }

    /// The net that an input, latch or gate drives.
    fn defined(&self, literal: usize) -> Result<Net> {
        if literal == 0 || literal % 2 == 1 {
            bail!(
                self.line,
                "an input, latch or gate must define an even literal above 0, found {literal}"
            );
        }
        self.net(literal)
    }

    fn signal(&mut self, literal: usize) -> Result<Lit> {
        Ok(self.module.read(self.net(literal)?, self.line) ^ (literal % 2 == 1))
    }

    fn port(&self, kind: char, index: usize, net: Net) -> Bus<'a> {
        Bus::new(format!("{kind}{index}"), vec![net], self.line)
    }

    /// A binary file leaves out the latch's own literal.
    fn latch(&mut self, implied: Option<usize>) -> Result<()> {
        let [literal, next, initial] = match implied {
            Some(literal) => {
                self.numbers(1, "a latch").map(|[next, initial]| [literal, next, initial])?
            }
            None => self.numbers(2, "a latch")?,
        };
        if initial > 1 && initial != literal {
            bail!(
                self.line,
                "expected a latch to start at 0, 1 or its own literal {literal}, found {initial}"
            );
        }
        let (output, next) = (self.defined(literal)?, self.signal(next)?);
        let state =
            self.module.add_register(Register { output, clock: None, initial: initial == 1 });
        self.module.gates.set_next(state, next);
        self.module.drive(output, state, self.line);
        Ok(())
    }

    /// Each operand is stored as its distance below the literal before it.
    fn binary_gate(&mut self, output: usize) -> Result<[usize; 3]> {
        (self.line, self.counts_lines) = (0, false);
        let mut below = |above: usize| {
            let mut difference = 0;
            for position in 0..MOST_BYTES {
                let Some(&byte) = self.rest.split_off_first() else {
                    bail!(
                        0,
                        "the file ends inside the AND gate of literal {output}; is it cut short?"
                    );
                };
                difference |= u64::from(byte & !MORE_FOLLOW) << (position * BITS_A_BYTE);
                let is_last = byte & MORE_FOLLOW == 0;
                if is_last && difference <= above as u64 {
                    return Ok(above - difference as usize);
                } else if is_last {
                    break;
                }
            }
            bail!(
                0,
                "the AND gate of literal {output} reads a literal below 0; was the file copied as text?"
            )
        };
        let first = below(output)?;
        Ok([output, first, below(first)?])
    }

    fn symbols(&mut self, output_counts: [usize; 3]) -> Result<()> {
        while let Some(text) = self.next_line() {
            let entry = text.split_once([' ', '\t']).and_then(|(key, name)| {
                let (kind, index) = key.split_at_checked(1)?;
                Some((kind.chars().next()?, index.parse::<usize>().ok()?, name.trim()))
            });
            let Some((kind, index, name)) = entry else {
                // ABC puts its own binary sections straight after the `c` that opens the comments.
                if text.starts_with('c') {
                    break;
                }
                bail!(
                    self.line,
                    "expected a symbol such as `i0 name` after the last gate, found {}",
                    quoted(&text)
                );
            };
            let port = match OUTPUT_KINDS.iter().position(|&output| output == kind) {
                Some(section) if index < output_counts[section] => self
                    .module
                    .outputs
                    .get_mut(output_counts[..section].iter().sum::<usize>() + index),
                None if kind == 'i' => self.module.inputs.get_mut(index),
                None if kind == 'l'
                    && let Some(register) = self.module.registers.get(index) =>
                {
                    self.module.state_names.push(NamedNets::of_register(name, &[register.output]));
                    continue;
                }
                _ => None,
            };
            let Some(port) = port else {
                bail!(self.line, "the symbol {} names nothing in the file", quoted(&text))
            };
            (port.name, port.line) = (name.to_owned().into(), self.line);
        }
        Ok(())
    }
}
