//! The ways in which each node can be computed from the leaves of one of its cuts.

use arrayvec::ArrayVec;

use super::cuts::{Cut, GateCuts, LEAF_TABLES, MOST_LEAVES, cofactor};
use super::noise::Limits;
use crate::{Lit, Netlist, Node};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The sum of the leaves and the constant is the node's value: no bootstrap.
    Wire,
    /// Bit 1 of that sum: one bootstrap.
    Gate,
    /// `[select, if_true, if_false]`, as the sum of two ANDs: two bootstraps side by side.
    Mux,
}

/// One way to compute a node.
#[derive(Clone)]
pub(super) struct Form {
    pub kind: Kind,
    pub leaves: ArrayVec<Lit, MOST_LEAVES>,
    /// A bit for each leaf that counts twice.
    doubled: u8,
    pub constant: u8,
}

impl Form {
    fn new(kind: Kind, leaves: impl IntoIterator<Item = Lit>, constant: u8) -> Self {
        Self { kind, leaves: leaves.into_iter().collect(), doubled: 0, constant }
    }

    /// Each leaf with its coefficient.
    pub fn terms(&self) -> impl Iterator<Item = (Lit, u8)> + '_ {
        self.leaves.iter().enumerate().map(|(i, &leaf)| (leaf, 1 + (self.doubled >> i & 1)))
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.leaves.iter().map(|leaf| leaf.node())
    }

    pub fn is_parity(&self) -> bool {
        self.terms().all(|(_, coefficient)| coefficient == 2)
    }

    /// Whether the limits allow the form once its leaves are freshly bootstrapped.
    fn can_fit(&self, limits: Limits) -> bool {
        let weight: u8 = self.terms().map(|(_, coefficient)| coefficient * coefficient).sum();
        self.kind != Kind::Gate || u32::from(weight) <= limits.of(self.is_parity())
    }

    fn of_cut(cut: &Cut) -> Option<Self> {
        let at_zero = cut.table & 1 == 1;
        match *cut.leaves() {
            [] => Some(Self::new(Kind::Wire, [], at_zero.into())),
            [leaf] => Some(Self::new(Kind::Wire, [Lit::new(leaf as usize, at_zero)], 0)),
            _ => Self::gate(cut).or_else(|| Self::mux(cut)),
        }
    }

    /// Bit 1 of a sum of bits is the XOR of the products of all their pairs, and adding twice a bit
    /// XORs it on. So a gate's polynomial has degree two, and its products form a clique.
    fn gate(cut: &Cut) -> Option<Self> {
        let polynomial = (LEAF_TABLES.iter().enumerate())
            .fold(cut.table, |table, (i, leaf)| table ^ (table << (1 << i) & leaf));
        let products = polynomial & !0b1_0001_0111;
        let clique = LEAF_TABLES.map(|leaf| products & leaf != 0);
        let pairs =
            (LEAF_TABLES.iter().zip(clique)).fold(0b1_0110_0110_1000, |pairs, (leaf, member)| {
                if member { pairs } else { pairs & !leaf }
            });
        if products != pairs {
            return None;
        }
        let mut form = Self::new(Kind::Gate, [], 2 * (polynomial as u8 & 1));
        for (i, &leaf) in cut.leaves().iter().enumerate() {
            // Three times a bit is its inverse less one.
            let tripled = clique[i] && polynomial >> (1 << i) & 1 == 1;
            form.leaves.push(Lit::new(leaf as usize, tripled));
            form.doubled |= u8::from(!clique[i]) << i;
            form.constant = (form.constant + 3 * u8::from(tripled)) & 3;
        }
        Some(form)
    }

    fn mux(cut: &Cut) -> Option<Self> {
        let leaves: [u32; 3] = cut.leaves().try_into().ok()?;
        let literal = |table: u16| {
            let i = LEAF_TABLES.iter().position(|&leaf| leaf == table || leaf == !table)?;
            Some(Lit::new(leaves[i] as usize, table & 1 == 1))
        };
        (0..3).find_map(|select| {
            let branch = |value| literal(cofactor(cut.table, select, value));
            let leaves = [literal(LEAF_TABLES[select])?, branch(true)?, branch(false)?];
            Some(Self::new(Kind::Mux, leaves, 0))
        })
    }

    /// An OR or XOR of two bits that are never both 1 is their sum.
    fn exclusive_sum(gate: &Node, impossible: u8) -> Option<Self> {
        match *gate {
            Node::And(operands) if impossible & 1 == 1 => Some(Self::new(Kind::Wire, operands, 3)),
            Node::Xor([a, b]) if impossible != 0 => {
                let values = impossible.trailing_zeros();
                let (a, b) = (a ^ (values & 1 == 0), b ^ (values & 2 == 0));
                Some(if a.is_inverted() == b.is_inverted() {
                    Self::new(Kind::Wire, [a, b], 0)
                } else {
                    Self::new(Kind::Wire, [!a, !b], 3)
                })
            }
            _ => None,
        }
    }
}

/// The forms of every live gate of a netlist. Each has at least one, over its own operands or fewer.
pub(super) struct Forms {
    forms: Vec<Form>,
    starts: Vec<usize>,
}

impl Forms {
    pub fn new(netlist: &Netlist, live: &[bool], limits: Limits) -> Self {
        let nodes = netlist.nodes();
        let mut last_reader = vec![0; nodes.len()];
        for (index, node) in nodes.iter().enumerate().filter(|&(index, _)| live[index]) {
            node.operands().iter().for_each(|operand| last_reader[operand.node()] = index);
        }
        let mut cuts: Vec<Box<[Cut]>> = vec![Box::default(); nodes.len()];
        let (mut forms, mut starts) = (Vec::new(), vec![0]);
        for (index, node) in nodes.iter().enumerate() {
            let mut found = GateCuts::default();
            if live[index] && node.is_gate() {
                found = GateCuts::new(node, |operand| &cuts[operand]);
                forms.extend(
                    found.cuts.iter().filter_map(Form::of_cut).filter(|form| form.can_fit(limits)),
                );
                forms.extend(Form::exclusive_sum(node, found.impossible));
                for operand in node.operands().iter().filter(|lit| last_reader[lit.node()] == index)
                {
                    cuts[operand.node()] = Box::default();
                }
            }
            starts.push(forms.len());
            if last_reader[index] != 0 {
                cuts[index] = std::iter::once(Cut::of_node(index)).chain(found.cuts).collect();
            }
        }
        Self { forms, starts }
    }

    /// Empty for a node that is dead or no gate.
    pub fn of(&self, node: usize) -> &[Form] {
        &self.forms[self.starts[node]..self.starts[node + 1]]
    }
}
