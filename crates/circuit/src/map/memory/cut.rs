//! Finds what is left of a netlist when some families are memories.

use std::collections::HashMap;

use super::families::Families;
use super::steps::Layout;
use crate::{Access, Lit, Netlist, Node};

/// What a memory gives in the place of a node.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// A bit of an access's word.
    Read(usize, usize),
    /// A cell of a table.
    Cell(usize, usize),
}

pub(super) struct Cut<'a> {
    pub netlist: &'a Netlist,
    pub families: &'a Families,
    pub origins: HashMap<usize, Origin>,
    pub is_live: Vec<bool>,
    /// By access.
    pub is_needed: Vec<bool>,
    pub is_table_needed: Vec<bool>,
    /// The results of each access, and of each table.
    pub read_bits: Vec<Vec<usize>>,
    pub taken_cells: Vec<Vec<usize>>,
}

/// What gates give to an access.
pub(super) fn operands(access: &Access) -> impl Iterator<Item = Lit> {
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
