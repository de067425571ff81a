//! A circuit as files describe it: nets that may be read before they are driven.

use std::borrow::Cow;

use super::error::Result;
use super::limits::check_size;
use crate::{Lit, Netlist, Node};

/// An index into [`Module::wires`].
pub type Net = usize;
/// The net that is always 0.
pub const ZERO: Net = 0;
/// The net that is always 1.
pub const ONE: Net = 1;

#[derive(Clone, Copy, Default)]
pub struct Wire {
    /// Its driver, or else the placeholder that its readers were given, or else the constant 0.
    pub lit: Lit,
    pub driven: bool,
    /// The line that drives it, or else the first that reads it; 0 if unknown.
    pub line: u32,
}

/// A port of a module, or what an instance connects to it.
pub struct Bus<'a> {
    pub name: Cow<'a, str>,
    pub nets: Vec<Net>,
    pub line: u32,
    pub signed: bool,
}

impl<'a> Bus<'a> {
    pub fn new(name: impl Into<Cow<'a, str>>, nets: Vec<Net>, line: u32) -> Self {
        Self { name: name.into(), nets, line, signed: false }
    }
}

/// A use of another module.
pub struct Instance<'a> {
    /// Empty if the format gives it none.
    pub name: Cow<'a, str>,
    pub module: Cow<'a, str>,
    pub connections: Vec<Bus<'a>>,
    /// It sets parameters, which the module's gates do not reflect.
    pub has_parameters: bool,
    pub line: u32,
}

/// What a flip-flop of [`Module::gates`] has beyond its next state.
#[derive(Clone, Copy)]
pub struct Register {
    pub output: Net,
    /// Rises when the flip-flop ticks; `None` if the file names no clock.
    pub clock: Option<Lit>,
    pub initial: bool,
}

/// Nets that may be those of a register or a memory.
pub struct NamedNets {
    pub name: String,
    pub word_width: usize,
    pub first_address: i32,
    /// `None` for a bit that is known to have no effect.
    pub nets: Vec<Option<Net>>,
}

impl NamedNets {
    pub fn of_register(name: &str, nets: &[Net]) -> Self {
        let nets = Vec::from_iter(nets.iter().copied().map(Some));
        Self { name: name.to_owned(), word_width: nets.len(), first_address: 0, nets }
    }
}

pub struct Module<'a> {
    pub name: Cow<'a, str>,
    /// Here a [`Node::Input`] is the placeholder of the net with that number.
    pub gates: Netlist,
    pub wires: Vec<Wire>,
    pub registers: Vec<Register>,
    pub inputs: Vec<Bus<'a>>,
    pub outputs: Vec<Bus<'a>>,
    pub instances: Vec<Instance<'a>>,
    pub state_names: Vec<NamedNets>,
    pub warnings: Vec<String>,
    pub source_gates: usize,
    /// It was lowered from words, so has many gates and flip-flops that nothing needs.
    pub is_word_level: bool,
    /// Only the ports are known.
    pub is_black_box: bool,
    /// How a message refers to a net, as in "net `carry`". It may be slow.
    pub describe: Box<dyn Fn(Net) -> String + 'a>,
    /// The first net that got a second driver, with that driver's line. Nets may have no names until later.
    pub conflict: Option<(Net, u32)>,
}

impl Default for Module<'_> {
    fn default() -> Self {
        Self {
            name: Cow::default(),
            gates: Netlist::new(),
            wires: [Lit::FALSE, Lit::TRUE].map(|lit| Wire { lit, driven: true, line: 0 }).to_vec(),
            registers: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            instances: Vec::new(),
            state_names: Vec::new(),
            warnings: Vec::new(),
            source_gates: 0,
            is_word_level: false,
            is_black_box: false,
            describe: Box::new(|net| format!("net {net}")),
            conflict: None,
        }
    }
}

impl Module<'_> {
    pub fn ignore_parameters(&mut self) {
        self.instances.iter_mut().for_each(|instance| instance.has_parameters = false);
    }

    /// Adds undriven nets, and returns the first.
    pub fn add_nets(&mut self, count: usize) -> Net {
        let first = self.wires.len();
        self.wires.resize(first + count, Wire::default());
        first
    }

    /// The signal on a net, whether or not its driver is known yet.
    pub fn read(&mut self, net: Net, line: u32) -> Lit {
        let wire = &mut self.wires[net];
        if !wire.driven && wire.lit == Lit::FALSE {
            *wire = Wire { lit: self.gates.push(Node::Input(net as u32)), driven: false, line };
        }
        wire.lit
    }

    /// Gives a net its driver. A constant in place of the net leaves the driver unconnected.
    pub fn drive(&mut self, net: Net, lit: Lit, line: u32) {
        if !self.wires[net].driven {
            self.wires[net] = Wire { lit, driven: true, line };
        } else if net > ONE {
            self.conflict.get_or_insert((net, line));
        }
    }

    /// Drives a net with what the file counts as one gate.
    pub fn add_gate(&mut self, output: Net, lit: Lit, line: u32) -> Result<()> {
        self.drive(output, lit, line);
        self.source_gates += 1;
        check_size(self.source_gates, self.size(), line)
    }

    /// Adds a flip-flop and returns its state, for [`Netlist::set_next`]. The caller drives its output.
    pub fn add_register(&mut self, register: Register) -> Lit {
        self.registers.push(register);
        self.gates.add_flip_flop(false)
    }

    /// For each node, whether one of these signals depends on it, in this cycle or a later one.
    pub fn cone(&self, roots: impl IntoIterator<Item = Lit>) -> Vec<bool> {
        self.reach(roots, true)
    }

    pub fn cone_within_cycle(&self, roots: impl IntoIterator<Item = Lit>) -> Vec<bool> {
        self.reach(roots, false)
    }

    fn reach(&self, roots: impl IntoIterator<Item = Lit>, crosses_state: bool) -> Vec<bool> {
        let mut is_reached = vec![false; self.gates.nodes().len()];
        let mut pending = Vec::from_iter(roots);
        while let Some(lit) = pending.pop() {
            if !std::mem::replace(&mut is_reached[lit.node()], true) {
                match self.gates.nodes()[lit.node()] {
                    Node::Input(net) => pending.push(self.wires[net as Net].lit),
                    Node::FlipFlop(index) if crosses_state => {
                        pending.push(self.gates.flip_flops()[index as usize].next);
                        pending.extend(self.registers[index as usize].clock);
                    }
                    gate => pending.extend(gate.operands()),
                }
            }
        }
        is_reached
    }

    /// Disconnects the flip-flops that these outputs do not need, whatever clocks them.
    pub fn retire_dead_registers(&mut self, outputs: impl IntoIterator<Item = Lit>) {
        let is_live = self.cone(outputs);
        for index in 0..self.registers.len() {
            let state = self.gates.flip_flops()[index].state;
            if !is_live[state.node()] {
                self.registers[index].clock = None;
                self.gates.set_next(state, state);
            }
        }
    }

    /// The nets that may be read outside its own gates: those of its instances and its outputs.
    pub fn exposed_nets(&self) -> impl Iterator<Item = Net> {
        let connections = self.instances.iter().flat_map(|instance| &instance.connections);
        connections.chain(&self.outputs).flat_map(|bus| bus.nets.iter().copied())
    }

    /// A measure of the memory that one instance takes.
    pub fn size(&self) -> usize {
        self.wires.len() + self.gates.nodes().len()
    }
}
