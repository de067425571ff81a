//! Yosys's library of one-bit cells, which appear in its JSON and in its BLIF.

use super::error::{Result, bail, quoted};
use super::flip_flop::{Controls, Timing};
use super::logic;
use super::module::{Bus, Module, Net, Register, ZERO};
use crate::{Lit, Netlist};

type Build = fn(&mut Netlist, &[Lit]) -> Lit;

/// A gate's name, its input pins, whether its output is inverted, and its function of those pins.
const GATES: [(&str, &str, bool, Build); 20] = [
    ("BUF", "A", false, |_, x| x[0]),
    ("NOT", "A", true, |_, x| x[0]),
    ("AND", "AB", false, |g, x| g.and(x[0], x[1])),
    ("NAND", "AB", true, |g, x| g.and(x[0], x[1])),
    ("OR", "AB", false, |g, x| g.or(x[0], x[1])),
    ("NOR", "AB", true, |g, x| g.or(x[0], x[1])),
    ("XOR", "AB", false, |g, x| g.xor(x[0], x[1])),
    ("XNOR", "AB", true, |g, x| g.xor(x[0], x[1])),
    ("ANDNOT", "AB", false, |g, x| g.and(x[0], !x[1])),
    ("ORNOT", "AB", false, |g, x| g.or(x[0], !x[1])),
    ("MUX", "ABS", false, multiplexer),
    ("NMUX", "ABS", true, multiplexer),
    ("MUX4", "ABCDST", false, multiplexer),
    ("MUX8", "ABCDEFGHSTU", false, multiplexer),
    ("MUX16", "ABCDEFGHIJKLMNOPSTUV", false, multiplexer),
    ("AOI3", "ABC", true, |g, x| and_or(g, x, false)),
    ("OAI3", "ABC", true, |g, x| and_or(g, x, true)),
    ("AOI4", "ABCD", true, |g, x| and_or(g, x, false)),
    ("OAI4", "ABCD", true, |g, x| and_or(g, x, true)),
    // Like a constant `z`, a floating output reads as 0.
    ("TBUF", "AE", false, |g, x| g.and(x[0], x[1])),
];

fn multiplexer(gates: &mut Netlist, pins: &[Lit]) -> Lit {
    let (choices, selects) = pins.split_at(1 << pins.len().ilog2());
    logic::select(gates, selects, choices.to_vec())
}

/// `A & B | C & D`, or its dual, with or without `D`.
fn and_or(gates: &mut Netlist, pins: &[Lit], dual: bool) -> Lit {
    let left = gates.and(pins[0] ^ dual, pins[1] ^ dual);
    let right = gates.and(pins[2] ^ dual, pins[pins.len() - 1] ^ dual);
    gates.or(left, right) ^ dual
}

/// What one letter at the end of a storage cell's name stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Letter {
    /// The polarity of each of these pins.
    Clock,
    Enable,
    Reset,
    Set,
    Load,
    /// The value after a reset.
    Value,
}
use Letter::{Clock, Enable, Load, Reset, Set, Value};

/// Families of flip-flops and latches, with the letters that follow the family's name.
const STORAGE: [(&str, &[Letter]); 16] = [
    ("FF", &[]),
    ("DFF", &[Clock]),
    ("DFF", &[Clock, Reset, Value]),
    ("DFFE", &[Clock, Enable]),
    ("DFFE", &[Clock, Reset, Value, Enable]),
    ("ALDFF", &[Clock, Load]),
    ("ALDFFE", &[Clock, Load, Enable]),
    ("DFFSR", &[Clock, Set, Reset]),
    ("DFFSRE", &[Clock, Set, Reset, Enable]),
    ("SDFF", &[Clock, Reset, Value]),
    ("SDFFE", &[Clock, Reset, Value, Enable]),
    ("SDFFCE", &[Clock, Reset, Value, Enable]),
    ("DLATCH", &[Enable]),
    ("DLATCH", &[Enable, Reset, Value]),
    ("DLATCHSR", &[Enable, Set, Reset]),
    ("SR", &[Set, Reset]),
];

/// Cells that say something about a design, but drive nothing in it.
const ANNOTATIONS: [&str; 11] = [
    "$scopeinfo",
    "$assert",
    "$assume",
    "$cover",
    "$live",
    "$fair",
    "$check",
    "$print",
    "$specify2",
    "$specify3",
    "$specrule",
];

/// The `AND` of `$_AND_`.
fn bare_name(kind: &str) -> Option<&str> {
    kind.strip_prefix("$_")?.strip_suffix('_')
}

/// The pins of a cell of one bit, in the order of its module in Yosys's `simcells.v`.
pub fn pins_in_order(kind: &str) -> Option<Vec<&'static str>> {
    let name = bare_name(kind)?;
    if let Some(&(_, pins, ..)) = GATES.iter().find(|gate| gate.0 == name) {
        return Some((0..pins.len()).map(|pin| &pins[pin..=pin]).chain(["Y"]).collect());
    }
    let (family, suffix) = name.split_once('_').unwrap_or((name, ""));
    let pins = match (family, suffix.len()) {
        ("FF", _) => "D Q",
        ("DFF", 1) => "D C Q",
        ("DFF" | "SDFF", _) => "D C R Q",
        ("DFFE", 2) => "D C E Q",
        ("DFFE" | "SDFFE" | "SDFFCE", _) => "D C R E Q",
        ("ALDFF", _) => "D C L AD Q",
        ("ALDFFE", _) => "D C L AD E Q",
        ("DFFSR", _) => "C S R D Q",
        ("DFFSRE", _) => "C S R E D Q",
        ("DLATCH", 1) => "E D Q",
        ("DLATCH", _) => "E R D Q",
        ("DLATCHSR", _) => "E S R D Q",
        ("SR", _) => "S R Q",
        _ => return None,
    };
    Some(pins.split(' ').collect())
}

/// One use of a library cell.
pub struct Cell<'c, 'a> {
    pub kind: &'c str,
    pub connections: &'c [Bus<'a>],
    pub line: u32,
}

impl Cell<'_, '_> {
    /// Adds the cell to the module. Returns false if the library has no such cell.
    pub fn add_to(&self, module: &mut Module) -> Result<bool> {
        let Some(name) = bare_name(self.kind) else {
            return Ok(ANNOTATIONS.contains(&self.kind));
        };
        if let Some(&(_, pins, inverted, build)) = GATES.iter().find(|gate| gate.0 == name) {
            let pins = (0..pins.len())
                .map(|pin| self.input(module, &pins[pin..=pin]))
                .collect::<Result<Vec<_>>>()?;
            let result = build(&mut module.gates, &pins) ^ inverted;
            module.add_gate(self.output("Y")?, result, self.line)?;
            return Ok(true);
        }
        let (family, suffix) = name.split_once('_').unwrap_or((name, ""));
        let fits = |(letter, character): (&Letter, char)| {
            if *letter == Value { "01" } else { "NP" }.contains(character)
        };
        let Some((_, letters)) = STORAGE.iter().find(|(name, letters)| {
            *name == family
                && letters.len() == suffix.len()
                && letters.iter().zip(suffix.chars()).all(fits)
        }) else {
            return Ok(false);
        };
        let is_high = |letter| {
            Some(b"P1".contains(&suffix.as_bytes()[letters.iter().position(|&l| l == letter)?]))
        };
        self.add_storage(module, family, is_high)?;
        Ok(true)
    }

    /// Adds the cell as a `$lut`, whose table is given with its last entry first.
    pub fn add_table(&self, module: &mut Module, inputs: &[Net], digits: &str) -> Result<()> {
        if !digits.bytes().all(|digit| b"01xz".contains(&digit)) {
            bail!(self.line, "expected the bits of a table, found {}", quoted(digits));
        }
        let table = Vec::from_iter(digits.bytes().rev().map(|digit| digit == b'1'));
        if table.len().checked_ilog2().is_none_or(|width| inputs.len() > width as usize) {
            let (inputs, entries) = (inputs.len(), table.len());
            bail!(
                self.line,
                "a table of {inputs} inputs needs 2^{inputs} entries, found {entries}"
            );
        }
        let inputs = Vec::from_iter(inputs.iter().map(|&net| module.read(net, self.line)));
        let result = logic::lookup(&mut module.gates, &inputs, |index| table[index]);
        module.add_gate(self.output("Y")?, result, self.line)
    }

    fn add_storage(
        &self,
        module: &mut Module,
        family: &str,
        is_high: impl Fn(Letter) -> Option<bool>,
    ) -> Result<()> {
        let mut active = |letter, pin| -> Result<Option<Lit>> {
            is_high(letter).map(|high| Ok(self.input(module, pin)? ^ !high)).transpose()
        };
        let (clock, enable) = (active(Clock, "C")?, active(Enable, "E")?.unwrap_or(Lit::TRUE));
        let (set, reset, load) = (active(Set, "S")?, active(Reset, "R")?, active(Load, "L")?);
        let loaded = if load.is_some() { self.input(module, "AD")? } else { Lit::FALSE };
        let data = if family == "SR" { None } else { Some(self.input(module, "D")?) };
        let output = self.output("Q")?;
        let state = module.add_register(Register { output, clock, initial: false });

        let timing = match family {
            "SDFFCE" => Timing::SynchronousIfEnabled,
            "FF" | "SDFF" | "SDFFE" => Timing::Synchronous,
            _ if clock.is_none() => Timing::Latch,
            _ => Timing::Asynchronous,
        };
        let reset_value = Lit::constant(is_high(Value) == Some(true));
        let overrides = [(load, loaded), (set, Lit::TRUE), (reset, reset_value)];
        let overrides = overrides.map(|(pin, value)| (pin.unwrap_or(Lit::FALSE), value));
        let (controls, gates) = (Controls { timing, enable, overrides }, &mut module.gates);
        let next = controls.next(gates, state, data.unwrap_or(state));
        gates.set_next(state, next);
        let visible = if timing == Timing::Latch { next } else { controls.held(gates, state) };
        module.drive(output, visible, self.line);
        Ok(())
    }

    /// The nets on a pin; none if it is not connected.
    pub fn nets(&self, pin: &str) -> &[Net] {
        self.connections
            .iter()
            .find(|connection| connection.name == pin)
            .map_or(&[], |connection| &connection.nets)
    }

    /// The net of an output pin, which may be left open.
    pub fn output(&self, pin: &str) -> Result<Net> {
        if self.nets(pin).is_empty() { Ok(ZERO) } else { self.net(pin) }
    }

    fn net(&self, pin: &str) -> Result<Net> {
        match self.nets(pin) {
            &[net] => Ok(net),
            nets => bail!(
                self.line,
                "expected one net on pin {pin} of {}, found {}",
                quoted(self.kind),
                nets.len()
            ),
        }
    }

    fn input(&self, module: &mut Module, pin: &str) -> Result<Lit> {
        Ok(module.read(self.net(pin)?, self.line))
    }
}
