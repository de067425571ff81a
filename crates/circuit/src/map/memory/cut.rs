//! Finds what is left of a netlist when some families are memories, and builds it.

use std::collections::HashMap;

use super::cost::Costs;
use super::families::Families;
use super::steps::{Bank, Layout, Memories, Operand, Step, Stored};
use crate::{Access, Lit, Netlist, Node};

/// What a memory gives in the place of a node.
#[derive(Clone, Copy)]
enum Origin {
    /// A bit of an access's word.
    Read(usize, usize),
    /// A cell of a table.
    Cell(usize, usize),
}

pub(super) struct Cut<'a> {
    pub netlist: &'a Netlist,
    pub families: &'a Families,
    origins: HashMap<usize, Origin>,
    is_live: Vec<bool>,
    /// By access.
    pub is_needed: Vec<bool>,
    pub is_table_needed: Vec<bool>,
    /// The results of each access, and of each table.
    pub read_bits: Vec<Vec<usize>>,
    pub taken_cells: Vec<Vec<usize>>,
}

/// What gates give to an access.
fn operands(access: &Access) -> impl Iterator<Item = Lit> {
    let data = access.data.iter().filter(|_| access.after.is_some());
    access.address.iter().chain(&access.enables).chain(data).copied()
}

impl<'a> Cut<'a> {
    pub fn new(netlist: &'a Netlist, families: &'a Families, chosen: &[bool]) -> Self {
        let (tables, accesses) = (families.of_table.len(), netlist.accesses().all().len());
        let mut this = Self {
            netlist,
            families,
            origins: origins(netlist, families, chosen),
            is_live: vec![false; netlist.nodes().len()],
            is_needed: vec![false; accesses],
            is_table_needed: vec![false; tables],
            read_bits: vec![Vec::new(); accesses],
            taken_cells: vec![Vec::new(); tables],
        };
        this.mark();
        this
    }

    pub fn layout(&self, table: usize, packed_bits: usize) -> Layout {
        let table = &self.netlist.accesses().tables()[table];
        Layout { words: table.words(), width: table.width, packed_bits }
    }

    fn mark(&mut self) {
        let (netlist, families) = (self.netlist, self.families);
        let notes = netlist.accesses();
        let (mut lits, mut tables) = (Vec::from_iter(netlist.output_bits()), Vec::new());
        while !(lits.is_empty() && tables.is_empty()) {
            let mut accesses = Vec::new();
            while let Some(node) = lits.pop().map(Lit::node) {
                if std::mem::replace(&mut self.is_live[node], true) {
                    continue;
                }
                match (self.origins.get(&node), &netlist.nodes()[node]) {
                    (Some(&Origin::Read(access, bit)), _) => {
                        self.read_bits[access].push(bit);
                        accesses.push(access);
                    }
                    (Some(&Origin::Cell(table, cell)), _) => {
                        self.taken_cells[table].push(cell);
                        tables.push(table);
                    }
                    (_, Node::FlipFlop(index)) => {
                        lits.push(netlist.flip_flops()[*index as usize].next)
                    }
                    (_, node) => lits.extend(node.operands()),
                }
            }
            while let Some(table) = tables.pop() {
                if std::mem::replace(&mut self.is_table_needed[table], true) {
                    continue;
                }
                match (families.writer[table], families.all[families.of_table[table]].last) {
                    (Some(write), _) => accesses.push(write),
                    (None, Some(last)) => tables.push(last),
                    (None, None) => lits.extend(&notes.tables()[table].bits),
                }
            }
            for access in accesses {
                if !std::mem::replace(&mut self.is_needed[access], true) {
                    lits.extend(operands(&notes.all()[access]));
                    tables.push(notes.all()[access].table);
                }
            }
        }
        self.read_bits.iter_mut().chain(&mut self.taken_cells).for_each(|all| all.sort_unstable());
    }

    /// The round of each needed access, and the round that makes each needed table. Reads come as
    /// early as they can, and the rest as late.
    fn rounds(&self) -> (Vec<u32>, Vec<u32>) {
        let (notes, families) = (self.netlist.accesses(), self.families);
        let mut earliest = Earliest {
            cut: self,
            nodes: Vec::with_capacity(self.is_live.len()),
            tables: vec![None; notes.tables().len()],
            accesses: vec![None; notes.all().len()],
        };
        for (index, node) in self.netlist.nodes().iter().enumerate() {
            let ready = match self.origins.get(&index).filter(|_| self.is_live[index]) {
                Some(&Origin::Read(access, _)) => earliest.access(access) + 1,
                Some(&Origin::Cell(table, _)) => earliest.table(table) + 1,
                None => earliest.all_of(node.operands().iter().copied()),
            };
            earliest.nodes.push(ready);
        }
        let needed =
            |flags: &[bool]| Vec::from_iter((0..flags.len()).filter(|&index| flags[index]));
        let (accesses, tables) = (needed(&self.is_needed), needed(&self.is_table_needed));
        let last = accesses.iter().map(|&access| earliest.access(access)).max().unwrap_or(0);
        let last = tables.iter().map(|&table| earliest.table(table)).fold(last, u32::max);

        let mut of_tables = vec![last; notes.tables().len()];
        for &table in tables.iter().filter(|&&table| !self.taken_cells[table].is_empty()) {
            of_tables[table] = earliest.table(table);
        }
        let mut of_accesses = vec![0; notes.all().len()];
        for &index in accesses.iter().rev() {
            let access = &notes.all()[index];
            of_accesses[index] =
                access.after.map_or(earliest.access(index), |after| of_tables[after]);
            of_tables[access.table] = of_tables[access.table].min(of_accesses[index]);
        }
        families.all.iter().filter(|f| f.last.is_some()).for_each(|f| of_tables[f.root] = 0);
        (of_accesses, of_tables)
    }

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

/// The nodes that memories of the chosen families can give. Each comes after all that its memory
/// needs for it, so no loop is made.
fn origins(netlist: &Netlist, families: &Families, chosen: &[bool]) -> HashMap<usize, Origin> {
    let notes = netlist.accesses();
    let (mut origins, mut ready) = (HashMap::new(), vec![0; notes.tables().len()]);
    let latest = |ready: usize, access| operands(access).map(Lit::node).fold(ready, usize::max);
    let is_late_gate =
        |bit: Lit, ready| bit.node() > ready && netlist.nodes()[bit.node()].is_gate();
    for (index, table) in notes.tables().iter().enumerate() {
        let family = families.of_table[index];
        if !chosen[family] {
            continue;
        }
        let cells = table.bits.iter().enumerate();
        if let Some(write) = families.writer[index].map(|write| &notes.all()[write]) {
            ready[index] = latest(ready[write.table], write);
            for (cell, bit) in cells.filter(|&(_, &bit)| is_late_gate(bit, ready[index])) {
                origins.entry(bit.node()).or_insert(Origin::Cell(index, cell));
            }
        } else if families.all[family].last.is_some() {
            let flip_flops = cells.filter(|(_, bit)| bit.as_constant().is_none());
            origins.extend(flip_flops.map(|(cell, bit)| (bit.node(), Origin::Cell(index, cell))));
        } else {
            ready[index] = table.bits.iter().map(|bit| bit.node()).max().unwrap_or(0);
        }
    }
    for (index, read) in notes.all().iter().enumerate() {
        if read.after.is_none() && chosen[families.of_table[read.table]] {
            let ready = latest(ready[read.table], read);
            for (bit, lit) in
                read.data.iter().enumerate().filter(|&(_, &lit)| is_late_gate(lit, ready))
            {
                origins.entry(lit.node()).or_insert(Origin::Read(index, bit));
            }
        }
    }
    origins
}

/// The first round in which each thing can be done or used.
struct Earliest<'a> {
    cut: &'a Cut<'a>,
    nodes: Vec<u32>,
    tables: Vec<Option<u32>>,
    accesses: Vec<Option<u32>>,
}

impl Earliest<'_> {
    fn all_of(&self, lits: impl Iterator<Item = Lit>) -> u32 {
        lits.map(|lit| self.nodes[lit.node()]).max().unwrap_or(0)
    }

    fn access(&mut self, index: usize) -> u32 {
        let access = &self.cut.netlist.accesses().all()[index];
        let round = self.accesses[index]
            .unwrap_or_else(|| self.table(access.table).max(self.all_of(operands(access))));
        *self.accesses[index].insert(round)
    }

    /// A chain of writes can be too long for recursion.
    fn table(&mut self, mut table: usize) -> u32 {
        let (notes, families) = (self.cut.netlist.accesses(), self.cut.families);
        let mut writes = Vec::new();
        while let Some(write) = families.writer[table].filter(|_| self.tables[table].is_none()) {
            writes.push((table, &notes.all()[write]));
            table = notes.all()[write].table;
        }
        let is_stored = families.all[families.of_table[table]].last.is_some();
        let cells = notes.tables()[table].bits.iter().copied();
        let mut round =
            self.tables[table].unwrap_or_else(|| if is_stored { 0 } else { self.all_of(cells) });
        self.tables[table] = Some(round);
        for (after, write) in writes.into_iter().rev() {
            round = round.max(self.all_of(operands(write)));
            self.tables[after] = Some(round);
        }
        round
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
