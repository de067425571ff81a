//! One `.model`, line by line.

use super::cover::Cover;
use crate::Lit;
use crate::formats::cells::Cell;
use crate::formats::error::{Result, bail, quoted};
use crate::formats::indexed::split_index;
use crate::formats::module::{Bus, Instance, Module, NamedNets, Net, Register};
use crate::formats::net_names::NetNames;

/// Directives on timing, area and naming, which do not change what a circuit computes.
const IGNORED: &str = ".area .attrib .clock_event .cname .cycle .default_input_arrival .default_input_drive \
    .default_max_input_load .default_output_load .default_output_required .delay .input_arrival .input_drive \
    .input_required .max_input_load .no_merge .output_arrival .output_load .output_required .wire \
    .wire_load_slope .and_gate_delay .latch_order .code";

/// Yosys defines these in every model, used or not, and with `-impltf` in none.
pub const CONSTANTS: [&str; 3] = ["$false", "$true", "$undef"];

#[derive(Default)]
pub struct Model<'a> {
    pub module: Module<'a>,
    pub nets: NetNames<'a>,
    pub lists_inputs: bool,
    pub lists_outputs: bool,
    /// For each net, whether a gate or a flip-flop reads it.
    is_read: Vec<bool>,
    clocks: Vec<Bus<'a>>,
    /// The `.names` whose rows are being read.
    cover: Option<Cover>,
    /// The `.subckt` whose `.param` lines are being read, and those so far.
    subcircuit: Option<(Instance<'a>, Vec<(&'a str, &'a str)>)>,
    /// The first line with a flip-flop that is one of Yosys's cells.
    pub first_cell_with_state: Option<u32>,
}

impl<'a> Model<'a> {
    pub fn is_read(&self, net: Net) -> bool {
        self.is_read.get(net) == Some(&true)
    }

    fn note_read(&mut self, net: Net) {
        self.is_read.resize(self.module.wires.len(), false);
        self.is_read[net] = true;
    }

    fn net(&mut self, name: &'a str) -> Net {
        self.nets.net(&mut self.module, name)
    }

    fn signal(&mut self, name: &'a str, line: u32) -> Lit {
        let net = self.net(name);
        self.note_read(net);
        self.module.read(net, line)
    }

    fn buses(&mut self, names: &[&'a str], line: u32) -> Vec<Bus<'a>> {
        names.iter().map(|&name| Bus::new(name, vec![self.net(name)], line)).collect()
    }

    pub fn read_line(&mut self, words: &[&'a str], line: u32) -> Result<()> {
        if !words[0].starts_with('.') {
            return match &mut self.cover {
                Some(cover) => cover.add_row(&mut self.module.gates, words, line),
                None => {
                    bail!(line, "expected a directive such as .names, found {}", quoted(words[0]))
                }
            };
        }
        match (words, &mut self.subcircuit) {
            (&[".param", name, value, ..], Some((_, parameters))) => {
                parameters.push((name, value));
                return Ok(());
            }
            (&[".cname", name], Some((instance, _))) => {
                instance.name = name.into();
                return Ok(());
            }
            ([".attr", ..], _) => return Ok(()),
            _ => self.close_gate()?,
        }
        match *words {
            [".param", ..] => self.ignore_parameter(line),
            [kind @ (".inputs" | ".outputs" | ".clock"), ref names @ ..] => {
                let buses = self.buses(names, line);
                self.lists_inputs |= kind == ".inputs";
                self.lists_outputs |= kind == ".outputs";
                match kind {
                    ".inputs" => self.module.inputs.extend(buses),
                    ".outputs" => self.module.outputs.extend(buses),
                    _ => self.clocks.extend(buses),
                }
            }
            [".names", ref inputs @ .., output] => {
                let inputs = inputs.iter().map(|name| self.signal(name, line)).collect();
                let output = self.net(output);
                self.cover = Some(Cover::new(inputs, output, line));
            }
            [".latch", data, output, ref options @ ..] => {
                self.latch(data, output, options, line)?
            }
            [".subckt" | ".gate", kind, ref pins @ ..] => self.instance(kind, pins, line)?,
            [".conn" | ".barbuf" | ".short", from, to] => {
                let (signal, net) = (self.signal(from, line), self.net(to));
                self.module.drive(net, signal, line);
            }
            [".blackbox"] => self.module.is_black_box = true,
            [".names" | ".latch" | ".subckt" | ".gate" | ".conn" | ".barbuf" | ".short", ..] => {
                bail!(line, "{} has the wrong number of operands", words[0])
            }
            [".search", ..] => {
                bail!(line, ".search is not followed; append the other file's models to this one")
            }
            _ if IGNORED.split(' ').any(|ignored| ignored == words[0]) => {}
            _ => bail!(line, "unknown or unsupported directive {}", quoted(words[0])),
        }
        Ok(())
    }

    fn latch(
        &mut self,
        data: &'a str,
        output: &'a str,
        options: &[&'a str],
        line: u32,
    ) -> Result<()> {
        // The control is a pair of words, so an odd one at the end is the initial value.
        let (control, initial) = options.split_at(options.len() - options.len() % 2);
        let initial = match initial {
            [] | ["0" | "2" | "3"] => false,
            ["1"] => true,
            _ => bail!(
                line,
                "expected a latch to start at 0, 1, 2 or 3, found {}",
                quoted(initial[0])
            ),
        };
        let (clock, enable) = match *control {
            [] | ["re" | "fe" | "ah" | "al", "NIL"] => (None, None),
            [edge @ ("re" | "fe"), clock] => {
                (Some(self.signal(clock, line) ^ (edge == "fe")), None)
            }
            [level @ ("ah" | "al"), enable] => {
                (None, Some(self.signal(enable, line) ^ (level == "al")))
            }
            _ => bail!(
                line,
                "expected re, fe, ah or al and a clock, found {}",
                quoted(&control.join(" "))
            ),
        };
        let (data, output) = (self.signal(data, line), self.net(output));
        let state = self.module.add_register(Register { output, clock, initial });
        let next = self.module.gates.mux(enable.unwrap_or(Lit::TRUE), data, state);
        self.module.gates.set_next(state, next);
        self.module.drive(output, if enable.is_some() { next } else { state }, line);
        Ok(())
    }

    fn instance(&mut self, kind: &'a str, pins: &[&'a str], line: u32) -> Result<()> {
        let connect = |pin: &&'a str| match pin.split_once('=') {
            Some((port, "")) => Ok(Bus::new(port, Vec::new(), line)),
            Some((port, net)) => Ok(Bus::new(port, vec![self.net(net)], line)),
            None => bail!(line, "expected `port=net`, found {}", quoted(pin)),
        };
        let connections = pins.iter().map(connect).collect::<Result<Vec<_>>>()?;
        let (name, module) = ("".into(), kind.into());
        let instance = Instance { name, module, connections, has_parameters: false, line };
        self.subcircuit = Some((instance, Vec::new()));
        Ok(())
    }

    /// Adds the gate whose rows or parameters were being read.
    fn close_gate(&mut self) -> Result<()> {
        if let Some(cover) = self.cover.take() {
            cover.add_to(&mut self.module)?;
        }
        let Some((instance, parameters)) = self.subcircuit.take() else { return Ok(()) };
        let (line, registers) = (instance.line, self.module.registers.len());
        let cell = Cell { kind: &instance.module, connections: &instance.connections, line };
        if cell.kind == "$lut" {
            self.table(&cell, &parameters)?;
        } else if !cell.add_to(&mut self.module)? {
            self.module
                .instances
                .push(Instance { has_parameters: !parameters.is_empty(), ..instance });
            return Ok(());
        } else if !parameters.is_empty() && cell.kind.starts_with("$_") {
            self.ignore_parameter(line);
        }
        if self.module.registers.len() > registers {
            self.first_cell_with_state.get_or_insert(line);
        }
        let inputs = instance.connections.iter().filter(|pin| pin.name != "Y" && pin.name != "Q");
        inputs.flat_map(|pin| &pin.nets).for_each(|&net| self.note_read(net));
        Ok(())
    }

    /// A `$lut`, whose inputs are the pins `A[0]`, `A[1]`, … or the one pin `A`.
    fn table(&mut self, cell: &Cell, parameters: &[(&str, &str)]) -> Result<()> {
        let Some(&(_, digits)) = parameters.iter().find(|(name, _)| *name == "LUT") else {
            bail!(
                cell.line,
                "expected `.param LUT` and the table's bits after `$lut`; Yosys writes them with `write_blif -param`"
            );
        };
        let mut inputs = Vec::new();
        for pin in cell.connections.iter().filter(|pin| pin.name != "Y") {
            inputs.push((split_index(&pin.name).unwrap_or((&pin.name, 0)), &pin.nets));
        }
        inputs.sort_unstable();
        let is_next = |(index, (pin, nets)): (usize, &((&str, i64), &Vec<Net>))| {
            *pin == ("A", index as i64) && nets.len() == 1
        };
        if !inputs.iter().enumerate().all(is_next) {
            bail!(cell.line, "expected a net on each of the pins A[0], A[1], … of `$lut`");
        }
        let inputs = Vec::from_iter(inputs.iter().map(|(_, nets)| nets[0]));
        cell.add_table(&mut self.module, &inputs, digits)
    }

    fn ignore_parameter(&mut self, line: u32) {
        if self.module.warnings.is_empty() {
            let warning =
                format!("line {line}: a `.param` of this gate, and any like it, is ignored");
            self.module.warnings.push(warning);
        }
    }

    pub fn close(mut self) -> Result<Self> {
        self.close_gate()?;
        for name in CONSTANTS {
            if let Some(net) = self.nets.get(name)
                && !self.module.wires[net].driven
                && self.module.inputs.iter().all(|input| input.name != name)
            {
                self.module.drive(net, Lit::constant(name == "$true"), 0);
            }
        }
        // `.clock` declares an input of its own, unless it only points out a net that has a driver or is unused.
        let wires = &self.module.wires;
        let is_input = |clock: &Bus| {
            let wire = wires[clock.nets[0]];
            wire.lit != Lit::FALSE && !wire.driven
        };
        self.module.inputs.extend(std::mem::take(&mut self.clocks).into_iter().filter(is_input));
        Ok(self)
    }

    pub fn into_module(self) -> Module<'a> {
        let Self { mut module, nets, .. } = self;
        if !module.registers.is_empty() {
            let mut is_state = vec![false; module.wires.len()];
            module.registers.iter().for_each(|register| is_state[register.output] = true);
            let named = nets
                .in_order()
                .into_iter()
                .filter(|&(net, name)| is_state[net] && !name.starts_with('$'));
            module
                .state_names
                .extend(named.map(|(net, name)| NamedNets::of_register(name, &[net])));
        }
        Module { describe: nets.into_description(), ..module }
    }
}
