//! A program as the tables of sums that the kernels read.

use std::ops::Range;
use std::sync::Arc;

use oxtorus_driver::{Buffer, Stream};
use oxtorus_kernels::combine::{Row, Term};
use oxtorus_tfhe_cpu::{Level, MU, Operation, Order, Program, Slot, Sum};

use crate::Result;

/// The source that names the results of the stage before, after the program's own buffers.
pub const RESULTS: u32 = Slot::BUFFERS as u32;

/// A program in device memory. Every stream of its key can run it.
pub struct GpuProgram {
    pub(crate) source: Arc<Program>,
    pub(crate) order: Order,
    pub(crate) levels: Vec<LevelRows>,
    pub(crate) rows: Buffer<Row>,
    pub(crate) terms: Buffer<Term>,
    pub(crate) tables: Buffer<u64>,
}

/// Where a level's rows start. Operations that bootstrap are numbered from 0, as are rotations.
pub struct LevelRows {
    /// The first rotation of each operation, and lastly the number of rotations.
    pub rotations: Vec<u32>,
    /// For each rotation, the sum that it rotates.
    pub inputs: u32,
    /// If the key switch comes last: for each operation, the sum of rotations that it switches.
    pub merges: u32,
    /// For each operation, its output.
    pub outputs: u32,
    /// The operations that need no bootstrap.
    pub linear: Range<u32>,
}

#[derive(Default)]
struct Tables {
    rows: Vec<Row>,
    terms: Vec<Term>,
}

impl GpuProgram {
    pub(crate) fn upload(stream: &Stream, source: &Arc<Program>, order: Order) -> Result<Self> {
        let mut tables = Tables::default();
        let levels = source.levels().map(|level| tables.add_level(level, order)).collect();
        if u32::try_from(tables.rows.len().max(tables.terms.len())).is_err() {
            let cause = "it has more than 2^32 sums or terms on a GPU; split it".into();
            return Err(oxtorus_tfhe_cpu::Error::InvalidProgram(cause).into());
        }
        Ok(Self {
            source: source.clone(),
            order,
            levels,
            rows: stream.upload(&tables.rows)?,
            terms: stream.upload(&tables.terms)?,
            tables: stream.upload(source.tables().as_flattened())?,
        })
    }
}

impl Tables {
    fn add_level(&mut self, level: Level, order: Order) -> LevelRows {
        let bootstraps = || level.operations().filter(|(_, operation)| operation.rotations() > 0);
        let inputs = self.next_row();
        let mut rotations = vec![0];
        for (_, operation) in bootstraps() {
            let table = match operation {
                Operation::Bootstrap(_, table) => table,
                _ => Program::GATE_TABLE_INDEX,
            };
            for &sum in operation.sums() {
                self.add_sum(self.next_row() - inputs, sum, table);
            }
            rotations.push(self.next_row() - inputs);
        }

        let merges = self.next_row();
        if order == Order::RotateFirst {
            for (index, own) in (0..).zip(rotations.windows(2)) {
                self.add_results(index, own[0]..own[1], false);
            }
        }

        let outputs = self.next_row();
        for ((index, own), (slot, operation)) in (0..).zip(rotations.windows(2)).zip(bootstraps()) {
            let results =
                if order == Order::RotateFirst { index..index + 1 } else { own[0]..own[1] };
            self.add_results(slot, results, matches!(operation, Operation::Select(_, true)));
        }

        let first_linear = self.next_row();
        for (slot, operation) in level.operations() {
            if let Operation::Linear(sum) = operation {
                self.add_sum(slot, sum, 0);
            }
        }
        LevelRows { rotations, inputs, merges, outputs, linear: first_linear..self.next_row() }
    }

    fn next_row(&self) -> u32 {
        self.rows.len() as u32
    }

    fn add_sum(&mut self, slot: u32, sum: Sum, table: u32) {
        let term = |&(from, weight): &(Slot, i32)| Term {
            source: from.buffer.into(),
            slot: from.index,
            weight,
        };
        self.add_row(slot, sum.terms.iter().map(term), sum.constant, table);
    }

    /// One result as it is, or the two halves of a MUX plus μ.
    fn add_results(&mut self, slot: u32, results: Range<u32>, negated: bool) {
        let weight = if negated { -1 } else { 1 };
        let constant = if results.len() == 2 { MU.wrapping_mul(weight as u64) } else { 0 };
        self.add_row(slot, results.map(|slot| Term { source: RESULTS, slot, weight }), constant, 0);
    }

    fn add_row(&mut self, slot: u32, terms: impl Iterator<Item = Term>, constant: u64, table: u32) {
        let first_term = self.terms.len();
        self.terms.extend(terms);
        let terms = (self.terms.len() - first_term) as u32;
        self.rows.push(Row { constant, first_term: first_term as u32, terms, slot, table });
    }
}
