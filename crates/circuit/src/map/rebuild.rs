//! Copies of a netlist that differ in their inputs or gates.

use crate::{Lit, Netlist, Node, Value};

impl Netlist {
    /// The circuit without the input ports to which `public` gives a value, by their index. Those
    /// values are folded into the gates.
    pub fn with_public<'a>(&self, public: impl Fn(usize) -> Option<&'a Value>) -> Self {
        let (mut copy, lits) =
            self.with_copies(public, |copy, node, new| self.copy_node(copy, node, new));
        copy.accesses_mut().extend(self.accesses(), |node| Some(lits[node]));
        copy
    }

    /// The circuit for noise limits that have no room for a sum of three.
    pub(super) fn without_majorities(&self) -> Self {
        self.rebuilt(
            |_| None,
            |copy, node, new| match self.nodes()[node] {
                Node::Maj([a, b, c]) => {
                    let differ = copy.xor(new(a), new(b));
                    copy.mux(differ, new(c), new(a))
                }
                _ => self.copy_node(copy, node, new),
            },
        )
    }

    fn copy_node(&self, copy: &mut Self, node: usize, new: &dyn Fn(Lit) -> Lit) -> Lit {
        copy.copy_gate(self.nodes()[node], new).expect("only gates are built anew")
    }

    /// `gate` builds each gate in turn, given its node and the copies of earlier literals.
    pub(super) fn rebuilt<'a>(
        &self,
        public: impl Fn(usize) -> Option<&'a Value>,
        gate: impl FnMut(&mut Self, usize, &dyn Fn(Lit) -> Lit) -> Lit,
    ) -> Self {
        self.with_copies(public, gate).0
    }

    /// [`Self::rebuilt`], and the copy of each node.
    fn with_copies<'a>(
        &self,
        public: impl Fn(usize) -> Option<&'a Value>,
        mut gate: impl FnMut(&mut Self, usize, &dyn Fn(Lit) -> Lit) -> Lit,
    ) -> (Self, Vec<Lit>) {
        let mut copy = Self::new();
        copy.rotated_inputs = self.rotated_inputs;
        copy.set_source_gates(self.source_gates());
        copy.set_storage(self.storage().to_vec());
        let mut lits = vec![Lit::FALSE; self.nodes().len()];
        for (index, port) in self.inputs().iter().enumerate() {
            let bits = match public(index) {
                Some(value) => value.bits().iter().copied().map(Lit::constant).collect(),
                None => copy.add_input(&port.name, port.width()),
            };
            port.bits.iter().zip(bits).for_each(|(old, new)| lits[old.node()] = new);
        }
        for flip_flop in self.flip_flops() {
            lits[flip_flop.state.node()] = copy.add_flip_flop(flip_flop.initial);
        }
        for (index, _) in self.nodes().iter().enumerate().filter(|(_, node)| node.is_gate()) {
            lits[index] = gate(&mut copy, index, &|old| old.among(&lits));
        }
        for flip_flop in self.flip_flops() {
            copy.set_next(flip_flop.state.among(&lits), flip_flop.next.among(&lits));
        }
        for port in self.outputs() {
            copy.add_output(&port.name, port.bits.iter().map(|&bit| bit.among(&lits)).collect());
        }
        let kept = self.inputs().iter().enumerate().filter(|&(index, _)| public(index).is_none());
        copy.set_signed(kept.map(|(_, port)| port).chain(self.outputs()).map(|port| port.signed));
        copy.shrink();
        (copy, lits)
    }
}
