//! Builds the gates that a cut leaves, and the steps of its memories.

use std::collections::HashMap;

use super::cost::Costs;
use super::cut::Cut;
use super::steps::{Bank, Memories, Operand, Step, Stored};
use crate::{Lit, Netlist, Node};

impl Cut<'_> {
    /// `costs` has an entry for just the chosen families.
    pub fn finish(&self, costs: &[Option<Costs>], packed_bits: usize) -> (Netlist, Memories) {
        let (notes, families) = (self.netlist.accesses(), self.families);
        let (access_rounds, table_rounds) = self.rounds();
        let tables = || (0..notes.tables().len()).filter(|&table| self.is_table_needed[table]);
        // Within a round, a version is made before it is used.
        let packs = tables().filter(|&table| {
            families.writer[table].is_none()
                && families.all[families.of_table[table]].last.is_none()
        });
        let accesses = (0..notes.all().len()).filter(|&access| self.is_needed[access]);
        let takes = tables().filter(|&table| !self.taken_cells[table].is_empty());
        let mut tasks: Vec<_> = (packs.map(|table| (table_rounds[table], Task::Pack(table))))
            .chain(accesses.map(|access| (access_rounds[access], Task::Access(access))))
            .chain(takes.map(|table| (table_rounds[table], Task::Take(table))))
            .collect();
        tasks.sort_by_key(|&(round, _)| round);

        let results = tasks.iter().flat_map(|&(round, task)| {
            let (bits, which) = match task {
                Task::Pack(_) => (&[][..], &[][..]),
                Task::Access(index) => (&notes.all()[index].data[..], &self.read_bits[index][..]),
                Task::Take(table) => {
                    (&notes.tables()[table].bits[..], &self.taken_cells[table][..])
                }
            };
            which.iter().map(move |&index| (round, bits[index]))
        });
        let (result_rounds, results): (Vec<u32>, Vec<Lit>) = results.unzip();
        let (mut logic, kept_flip_flops) = self.copy_gates(&results);

        let mut rounds = vec![Vec::new(); tasks.last().map_or(0, |task| task.0 as usize) + 1];
        for (round, task) in tasks {
            logic.round = round;
            rounds[round as usize].extend(self.step(task, &mut logic, packed_bits));
        }
        let (mut banks, mut bank_numbers) = (Vec::new(), Vec::new());
        for (family, cost) in families.all.iter().zip(costs) {
            bank_numbers.push(banks.len());
            let Some(Costs { refreshed, .. }) = *cost else { continue };
            let bits = &notes.tables()[family.root].bits;
            let flip_flop = |(cell, bit): (usize, &Lit)| match self.netlist.nodes()[bit.node()] {
                Node::FlipFlop(index) => Some((cell, index as usize)),
                _ => None,
            };
            let flip_flops = || bits.iter().enumerate().filter_map(flip_flop).collect();
            banks.push(Bank {
                layout: self.layout(family.root, packed_bits),
                first: family.root,
                public: bits.iter().map(|&bit| bit == Lit::TRUE).collect(),
                stored: family.last.map(|last| Stored {
                    flip_flops: flip_flops(),
                    last,
                    refreshed,
                }),
            });
        }
        let bank_of = families.of_table.iter().map(|&family| bank_numbers[family]).collect();
        let Logic { mut netlist, operands, operand_rounds, .. } = logic;
        netlist.add_output("operands", operands);
        netlist.shrink();
        (
            netlist,
            Memories { banks, bank_of, rounds, kept_flip_flops, operand_rounds, result_rounds },
        )
    }

    /// Copies all but the operands' port. Returns the flip-flops that it keeps too.
    fn copy_gates(&self, results: &[Lit]) -> (Logic, Vec<usize>) {
        let (source, mut netlist) = (self.netlist, Netlist::new());
        let mut copies = vec![Lit::FALSE; source.nodes().len()];
        let ports = source.inputs().iter().map(|port| (&*port.name, &*port.bits));
        for (name, bits) in ports.chain([("results", results)]) {
            for (old, new) in bits.iter().zip(netlist.add_input(name, bits.len())) {
                copies[old.node()] = new ^ old.is_inverted();
            }
        }
        netlist.rotated_inputs = results.len();
        let is_kept = |node: usize| !self.origins.contains_key(&node);
        let flip_flops = source.flip_flops();
        let kept =
            Vec::from_iter((0..flip_flops.len()).filter(|&i| is_kept(flip_flops[i].state.node())));
        for flip_flop in kept.iter().map(|&index| flip_flops[index]) {
            copies[flip_flop.state.node()] = netlist.add_flip_flop(flip_flop.initial);
        }
        for (index, &node) in source.nodes().iter().enumerate() {
            if self.is_live[index] && node.is_gate() && is_kept(index) {
                copies[index] =
                    netlist.copy_gate(node, |lit| lit.among(&copies)).unwrap_or_default();
            }
        }
        for flip_flop in kept.iter().map(|&index| flip_flops[index]) {
            netlist.set_next(flip_flop.state.among(&copies), flip_flop.next.among(&copies));
        }
        for port in source.outputs() {
            netlist
                .add_output(&port.name, port.bits.iter().map(|&bit| bit.among(&copies)).collect());
        }
        (Logic { netlist, copies, ..Logic::default() }, kept)
    }

    fn step(&self, task: Task, logic: &mut Logic, packed_bits: usize) -> Option<Step> {
        let notes = self.netlist.accesses();
        let (index, access) = match task {
            Task::Access(index) => (index, &notes.all()[index]),
            Task::Take(version) => {
                return Some(Step::Take { version, cells: self.taken_cells[version].clone() });
            }
            Task::Pack(version) => {
                let cells = notes.tables()[version].bits.iter().enumerate();
                let secret = cells.filter(|(_, bit)| bit.as_constant().is_none());
                let cells = secret.map(|(cell, &bit)| (cell, logic.operand(logic.copy_of(bit))));
                let cells = Vec::from_iter(cells);
                return (!cells.is_empty()).then_some(Step::Pack { version, cells });
            }
        };
        let (version, layout) = (access.table, self.layout(access.table, packed_bits));
        let mut address = Vec::from_iter(access.address.iter().map(|&bit| logic.copy_of(bit)));
        address.resize(address.len().max(layout.address_bits()), Lit::FALSE);
        // Past the end of a public table there are zeros, which nothing disturbs.
        let is_public = access.after.is_none()
            && self.families.writer[version].is_none()
            && notes.tables()[version].bits.iter().all(|bit| bit.as_constant().is_some());
        let end = if is_public { 1 << layout.address_bits() } else { layout.words };
        let is_inside = below(&mut logic.netlist, &address, end);
        let mut enable = |&enable: &Lit| {
            let enable = logic.netlist.and(logic.copy_of(enable), is_inside);
            logic.operand(enable)
        };
        let enables = Vec::from_iter(access.enables.iter().map(&mut enable));
        let address =
            address[..layout.address_bits()].iter().map(|&bit| logic.operand(bit)).collect();
        Some(match access.after {
            None => Step::Read {
                version,
                address,
                enable: enables[0],
                bits: self.read_bits[index].clone(),
            },
            Some(after) => {
                let data =
                    access.data.iter().map(|&bit| logic.operand(logic.copy_of(bit))).collect();
                Step::Write { version, after, address, enables, data }
            }
        })
    }
}

#[derive(Clone, Copy)]
enum Task {
    Pack(usize),
    Access(usize),
    Take(usize),
}

/// The gates that are left, while their operands are collected round by round.
#[derive(Default)]
struct Logic {
    netlist: Netlist,
    copies: Vec<Lit>,
    operands: Vec<Lit>,
    operand_rounds: Vec<u32>,
    positions: HashMap<Lit, u32>,
    round: u32,
}

impl Logic {
    fn copy_of(&self, lit: Lit) -> Lit {
        lit.among(&self.copies)
    }

    fn operand(&mut self, lit: Lit) -> Operand {
        if let Some(bit) = lit.as_constant() {
            return Operand::Constant(bit);
        }
        let index = *self.positions.entry(lit.positive()).or_insert_with(|| {
            self.operands.push(lit.positive());
            self.operand_rounds.push(self.round);
            self.operands.len() as u32 - 1
        });
        Operand::Wire { index, inverted: lit.is_inverted() }
    }
}

/// `number < end`, in few levels.
fn below(gates: &mut Netlist, number: &[Lit], end: usize) -> Lit {
    /// Whether it is less than the low bits of `end`, and whether it is equal to them.
    fn compare(gates: &mut Netlist, number: &[Lit], end: usize) -> (Lit, Lit) {
        if let &[bit] = number {
            return if end & 1 == 1 { (!bit, bit) } else { (Lit::FALSE, !bit) };
        }
        let (low, high) = number.split_at(number.len() / 2);
        let high = compare(gates, high, end.checked_shr(low.len() as u32).unwrap_or(0));
        let low = compare(gates, low, end);
        let by_low = gates.and(high.1, low.0);
        (gates.or(high.0, by_low), gates.and(high.1, low.1))
    }
    let always = end.checked_shr(number.len() as u32).is_some_and(|above| above > 0);
    if always { Lit::TRUE } else { compare(gates, number, end).0 }
}
