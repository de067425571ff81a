//! Gives each access and each table of a cut its round.

use super::cut::{Cut, Origin, operands};
use crate::Lit;

impl Cut<'_> {
    /// The round of each needed access, and the round that makes each needed table. Reads come as
    /// early as they can, and the rest as late.
    pub fn rounds(&self) -> (Vec<u32>, Vec<u32>) {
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
