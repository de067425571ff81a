//! The gate graph that every file format and the integer types are turned into.

use std::hash::BuildHasher;
use std::ops::{BitXor, Not};

use hashbrown::HashTable;

use crate::access::Accesses;
use crate::storage::Storage;

/// A node's output or its inverse. Inversion costs nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lit(u32);

impl Lit {
    /// The constant 0, which is node 0 of every netlist.
    pub const FALSE: Self = Self(0);
    /// The constant 1.
    pub const TRUE: Self = Self(1);

    /// The output of the node at this index, inverted or not.
    pub const fn new(node: usize, inverted: bool) -> Self {
        assert!(node < 1 << 31, "a netlist holds fewer than 2^31 nodes");
        Self((node as u32) << 1 | inverted as u32)
    }

    /// The constant 0 or 1.
    pub const fn constant(value: bool) -> Self {
        Self(value as u32)
    }

    /// The index of the node in [`Netlist::nodes`].
    pub const fn node(self) -> usize {
        (self.0 >> 1) as usize
    }

    /// Whether this is the inverse of its node.
    pub const fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    /// The same node, not inverted.
    pub const fn positive(self) -> Self {
        Self(self.0 & !1)
    }

    /// The value, if this is a constant.
    pub const fn as_constant(self) -> Option<bool> {
        if self.0 < 2 { Some(self.0 == 1) } else { None }
    }

    /// Twice the node's index, plus one if inverted.
    pub const fn code(self) -> u32 {
        self.0
    }

    /// The inverse of [`Lit::code`].
    pub const fn from_code(code: u32) -> Self {
        Self(code)
    }

    /// This literal in another netlist, given what each node has become there.
    pub fn among(self, copies: &[Self]) -> Self {
        copies[self.node()] ^ self.is_inverted()
    }
}

impl Not for Lit {
    type Output = Self;

    fn not(self) -> Self {
        self ^ true
    }
}

impl BitXor<bool> for Lit {
    type Output = Self;

    fn bitxor(self, invert: bool) -> Self {
        Self(self.0 ^ u32::from(invert))
    }
}

/// One node of the graph. A gate's operands are distinct earlier nodes, and none is a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The constant 0.
    False,
    /// An input bit, numbered through all input ports in order.
    Input(u32),
    /// The present state of this entry of [`Netlist::flip_flops`].
    FlipFlop(u32),
    /// Operands ascend.
    And([Lit; 2]),
    /// Operands ascend, and neither is inverted.
    Xor([Lit; 2]),
    /// Majority. Operands ascend, and the first is not inverted.
    Maj([Lit; 3]),
    /// `[select, if_true, if_false]`. The first two are not inverted.
    Mux([Lit; 3]),
}

impl Node {
    /// What a gate reads; empty for every other node.
    pub fn operands(&self) -> &[Lit] {
        match self {
            Self::False | Self::Input(_) | Self::FlipFlop(_) => &[],
            Self::And(operands) | Self::Xor(operands) => operands,
            Self::Maj(operands) | Self::Mux(operands) => operands,
        }
    }

    /// A gate's value in 64 lanes, given those of its operands; 0 for every other node.
    pub(crate) fn evaluate(&self, value: impl Fn(Lit) -> u64) -> u64 {
        match *self {
            Self::False | Self::Input(_) | Self::FlipFlop(_) => 0,
            Self::And([a, b]) => value(a) & value(b),
            Self::Xor([a, b]) => value(a) ^ value(b),
            Self::Maj([a, b, c]) => value(a) & value(b) | (value(a) | value(b)) & value(c),
            Self::Mux([select, a, b]) => value(select) & value(a) | !value(select) & value(b),
        }
    }

    /// Whether this node computes something from other nodes.
    pub fn is_gate(&self) -> bool {
        !self.operands().is_empty()
    }
}

/// A named input or output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NetlistPort {
    /// Spelt as in the source.
    pub name: String,
    /// Least significant first.
    pub bits: Vec<Lit>,
    /// Whether the source means the bits as two's complement. It changes nothing that is computed.
    pub signed: bool,
}

impl NetlistPort {
    /// The number of bits.
    pub fn width(&self) -> usize {
        self.bits.len()
    }
}

/// One bit of state, clocked at the end of every cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlipFlop {
    /// Its [`Node::FlipFlop`].
    pub state: Lit,
    /// What it holds in the next cycle.
    pub next: Lit,
    /// What it holds in the first cycle.
    pub initial: bool,
}

/// A circuit in topological order, with constants folded and equal gates merged as it is built.
///
/// Gates that no output needs stay in the graph; [`Netlist::live_nodes`] tells them apart.
#[derive(Clone, Debug)]
pub struct Netlist {
    nodes: Vec<Node>,
    inputs: Vec<NetlistPort>,
    outputs: Vec<NetlistPort>,
    flip_flops: Vec<FlipFlop>,
    storage: Vec<Storage>,
    accesses: Accesses,
    input_width: usize,
    /// So many of the last input bits come from bootstraps of this very cycle, each from its own.
    pub(crate) rotated_inputs: usize,
    source_gates: Option<usize>,
    /// Indices into `nodes`, so that the table takes five bytes an entry.
    known_gates: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

impl Default for Netlist {
    fn default() -> Self {
        Self::new()
    }
}

impl Netlist {
    /// A circuit with no ports.
    pub fn new() -> Self {
        Self {
            nodes: vec![Node::False],
            inputs: Vec::new(),
            outputs: Vec::new(),
            flip_flops: Vec::new(),
            storage: Vec::new(),
            accesses: Accesses::default(),
            input_width: 0,
            rotated_inputs: 0,
            source_gates: None,
            known_gates: HashTable::new(),
            hasher: foldhash::fast::RandomState::default(),
        }
    }

    /// A circuit with no ports, and room for this many nodes.
    pub fn with_capacity(nodes: usize) -> Self {
        let mut netlist = Self { known_gates: HashTable::with_capacity(nodes), ..Self::new() };
        netlist.nodes.reserve(nodes);
        netlist
    }

    /// Every node, each after its operands.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The input ports. A clock is not among them.
    pub fn inputs(&self) -> &[NetlistPort] {
        &self.inputs
    }

    /// The output ports.
    pub fn outputs(&self) -> &[NetlistPort] {
        &self.outputs
    }

    /// The flip-flops; none in a combinational circuit.
    pub fn flip_flops(&self) -> &[FlipFlop] {
        &self.flip_flops
    }

    /// The registers and memories that the circuit's file names. Two names may share flip-flops.
    pub fn storage(&self) -> &[Storage] {
        &self.storage
    }

    /// Names flip-flops, which must exist.
    pub fn set_storage(&mut self, storage: Vec<Storage>) {
        self.storage = storage;
    }

    /// Which of its gates read and write tables.
    pub fn accesses(&self) -> &Accesses {
        &self.accesses
    }

    /// To add to [`Self::accesses`].
    pub fn accesses_mut(&mut self) -> &mut Accesses {
        &mut self.accesses
    }

    /// The bits of all input ports together.
    pub fn input_width(&self) -> usize {
        self.input_width
    }

    /// The bits of all output ports, in order.
    pub fn output_bits(&self) -> impl Iterator<Item = Lit> + '_ {
        self.outputs.iter().flat_map(|port| port.bits.iter().copied())
    }

    /// The gates in the graph, dead ones included.
    pub fn gate_count(&self) -> usize {
        self.nodes.len() - 1 - self.input_width - self.flip_flops.len()
    }

    /// The gates as the circuit's file counts them, or [`Netlist::gate_count`] if it had no file.
    pub fn source_gates(&self) -> usize {
        self.source_gates.unwrap_or_else(|| self.gate_count())
    }

    /// Records how many gates the circuit's file has.
    pub fn set_source_gates(&mut self, gates: usize) {
        self.source_gates = Some(gates);
    }

    /// For each node, whether an output depends on it in this cycle or a later one.
    pub fn live_nodes(&self) -> Vec<bool> {
        let mut live = vec![false; self.nodes.len()];
        let mut pending: Vec<Lit> = self.output_bits().collect();
        while let Some(lit) = pending.pop() {
            if !std::mem::replace(&mut live[lit.node()], true) {
                match &self.nodes[lit.node()] {
                    Node::FlipFlop(index) => pending.push(self.flip_flops[*index as usize].next),
                    node => pending.extend(node.operands()),
                }
            }
        }
        live
    }

    /// Adds an input port and returns its bits, least significant first.
    pub fn add_input(&mut self, name: impl Into<String>, width: usize) -> Vec<Lit> {
        let numbers = self.input_width..self.input_width + width;
        self.input_width = numbers.end;
        let bits: Vec<Lit> = numbers.map(|bit| self.push(Node::Input(bit as u32))).collect();
        self.inputs.push(NetlistPort { name: name.into(), bits: bits.clone(), signed: false });
        bits
    }

    /// Adds an output port, least significant bit first.
    pub fn add_output(&mut self, name: impl Into<String>, bits: Vec<Lit>) {
        self.outputs.push(NetlistPort { name: name.into(), bits, signed: false });
    }

    /// Says of each input and then of each output whether it is signed.
    pub fn set_signed(&mut self, flags: impl IntoIterator<Item = bool>) {
        let ports = self.inputs.iter_mut().chain(&mut self.outputs);
        ports.zip(flags).for_each(|(port, signed)| port.signed = signed);
    }

    /// Adds a flip-flop and returns its state. It keeps its value until [`Netlist::set_next`] connects it.
    pub fn add_flip_flop(&mut self, initial: bool) -> Lit {
        let state = self.push(Node::FlipFlop(self.flip_flops.len() as u32));
        self.flip_flops.push(FlipFlop { state, next: state, initial });
        state
    }

    /// Says what `state`, which must come from [`Netlist::add_flip_flop`], is in the next cycle.
    pub fn set_next(&mut self, state: Lit, next: Lit) {
        let Node::FlipFlop(index) = self.nodes[state.node()] else {
            panic!("node {} is not a flip-flop", state.node());
        };
        self.flip_flops[index as usize].next = next ^ state.is_inverted();
    }

    /// `a AND b`.
    pub fn and(&mut self, a: Lit, b: Lit) -> Lit {
        let (a, b) = (a.min(b), a.max(b));
        if a == Lit::FALSE || a == !b {
            Lit::FALSE
        } else if a == Lit::TRUE || a == b {
            b
        } else {
            self.intern(Node::And([a, b]))
        }
    }

    /// `a OR b`.
    pub fn or(&mut self, a: Lit, b: Lit) -> Lit {
        !self.and(!a, !b)
    }

    /// `a XOR b`.
    pub fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        let inverted = a.is_inverted() != b.is_inverted();
        let (a, b) = (a.min(b).positive(), a.max(b).positive());
        let result = if a == b {
            Lit::FALSE
        } else if a == Lit::FALSE {
            b
        } else {
            self.intern(Node::Xor([a, b]))
        };
        result ^ inverted
    }

    /// The value that at least two of the three have.
    pub fn maj(&mut self, a: Lit, b: Lit, c: Lit) -> Lit {
        let mut operands = [a, b, c];
        operands.sort_unstable();
        let inverted = operands[0].is_inverted();
        let [a, b, c] = operands.map(|operand| operand ^ inverted);
        let result = if a == b || b == c {
            b
        } else if a == !b {
            c
        } else if b == !c {
            a
        } else if a == Lit::FALSE {
            self.and(b, c)
        } else {
            self.intern(Node::Maj([a, b, c]))
        };
        result ^ inverted
    }

    /// `if select { if_true } else { if_false }`.
    pub fn mux(&mut self, select: Lit, if_true: Lit, if_false: Lit) -> Lit {
        let (if_true, if_false) =
            if select.is_inverted() { (if_false, if_true) } else { (if_true, if_false) };
        let select = select.positive();
        // In each branch the value of `select` is known.
        let given = |lit: Lit, value: bool| {
            if lit.positive() == select { Lit::constant(value) ^ lit.is_inverted() } else { lit }
        };
        if select == Lit::FALSE {
            return if_false;
        }
        let (if_true, if_false) = (given(if_true, true), given(if_false, false));
        if if_true == if_false {
            if_true
        } else if if_true == !if_false {
            self.xor(select, if_false)
        } else if let Some(value) = if_true.as_constant() {
            self.and(!select, if_false ^ value) ^ value
        } else if let Some(value) = if_false.as_constant() {
            self.and(select, if_true ^ value) ^ value
        } else {
            let inverted = if_true.is_inverted();
            self.intern(Node::Mux([select, if_true ^ inverted, if_false ^ inverted])) ^ inverted
        }
    }

    /// Builds a gate of another netlist, with `operand` translating what it reads. `None` if it is no gate.
    pub fn copy_gate(&mut self, gate: Node, operand: impl Fn(Lit) -> Lit) -> Option<Lit> {
        match gate {
            Node::False | Node::Input(_) | Node::FlipFlop(_) => None,
            Node::And([a, b]) => Some(self.and(operand(a), operand(b))),
            Node::Xor([a, b]) => Some(self.xor(operand(a), operand(b))),
            Node::Maj([a, b, c]) => Some(self.maj(operand(a), operand(b), operand(c))),
            Node::Mux([a, b, c]) => Some(self.mux(operand(a), operand(b), operand(c))),
        }
    }

    /// Copies the gates of `part`, on these input bits and this state. Returns what each literal of
    /// `part` has become.
    pub fn instantiate(
        &mut self,
        part: &Self,
        inputs: &[Lit],
        state: &[Lit],
    ) -> impl Fn(Lit) -> Lit + use<> {
        let mut copies = Vec::with_capacity(part.nodes.len());
        for &node in &part.nodes {
            copies.push(match node {
                Node::Input(bit) => inputs[bit as usize],
                Node::FlipFlop(index) => state[index as usize],
                _ => self.copy_gate(node, |lit| lit.among(&copies)).unwrap_or(Lit::FALSE),
            });
        }
        move |lit| lit.among(&copies)
    }

    /// Frees the memory that only building needs. Gates added later are not merged with the earlier ones.
    pub fn shrink(&mut self) {
        self.known_gates = HashTable::new();
        self.nodes.shrink_to_fit();
    }

    pub(crate) fn push(&mut self, node: Node) -> Lit {
        self.nodes.push(node);
        Lit::new(self.nodes.len() - 1, false)
    }

    fn intern(&mut self, gate: Node) -> Lit {
        let Self { nodes, known_gates, hasher, .. } = self;
        let entry = known_gates.entry(
            hasher.hash_one(gate),
            |&index| nodes[index as usize] == gate,
            |&index| hasher.hash_one(nodes[index as usize]),
        );
        let index = *entry.or_insert(nodes.len() as u32).get() as usize;
        if index == nodes.len() { self.push(gate) } else { Lit::new(index, false) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Simulator;

    #[test]
    fn folding_keeps_every_gate_s_function() {
        let mut netlist = Netlist::new();
        netlist.add_input("x", 3);
        let inputs = [0xaa, 0xcc, 0xf0];
        let operands = || (0..8).map(Lit::from_code);
        let truth = |lit: Lit| {
            [0, 0xaa, 0xcc, 0xf0][lit.node()] ^ if lit.is_inverted() { u64::MAX } else { 0 }
        };
        let (mut built, mut expected) = (Vec::new(), Vec::new());
        for a in operands() {
            for b in operands() {
                for c in operands() {
                    let (x, y, z) = (truth(a), truth(b), truth(c));
                    built.extend([netlist.and(a, b), netlist.or(a, b), netlist.xor(a, b)]);
                    built.extend([netlist.maj(a, b, c), netlist.mux(a, b, c)]);
                    expected.extend([x & y, x | y, x ^ y, x & y | y & z | x & z, x & y | !x & z]);
                }
            }
        }
        netlist.add_output("y", built);
        assert_eq!(Simulator::new(&netlist).step(&inputs), expected);
        // Of three inputs there are 12 distinct ANDs, 3 XORs, 4 majorities and 12 selections, up to inversion.
        assert_eq!(netlist.gate_count(), 31);
    }
}
