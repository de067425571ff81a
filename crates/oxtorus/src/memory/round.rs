//! One instance's part of a round: its steps, written into a graph.

use std::collections::{BTreeMap, HashMap};

use oxtorus_circuit::map::memory::{Layout, Memories, Operand, Step};
use oxtorus_tfhe_cpu::memory::{DEGREE, HALF};

use super::crossing::QUARTER;
use super::graph::{Graph, Poly, Selector, Steer, Term};
use super::tree::{self, NewBit};

/// What makes the rotation of a bit into that bit, or into its inverse.
pub(super) fn constant_of(inverted: bool) -> u64 {
    QUARTER + u64::from(inverted) * HALF
}

/// One bit of a memory, as a coefficient of a row.
pub(super) struct Cell {
    pub version: usize,
    pub row: usize,
    pub place: isize,
}

/// The memories of one instance.
#[derive(Clone, Default)]
pub(super) struct Instance {
    /// The rows of each version that is still needed. Between cycles, those are the stored ones.
    pub versions: BTreeMap<usize, Vec<Poly>>,
    pub selectors: HashMap<u32, Selector>,
    /// The cycles since its memories were filled, which say what is refreshed next.
    pub cycles: u64,
}

impl Instance {
    /// The cells whose turn it is.
    pub fn refreshed(&self, memories: &Memories) -> Vec<Cell> {
        let cells = memories.stored().flat_map(|(bank, stored)| {
            let all = bank.public.len();
            let first = (self.cycles % all as u64) as usize * stored.refreshed;
            (first..first + stored.refreshed).map(move |cell| {
                let (row, place) = bank.layout.locate(cell % all);
                Cell { version: bank.first, row, place: place as isize }
            })
        });
        cells.collect()
    }
}

/// Writes one instance's part of a round into the graph.
pub(super) struct RoundWriter<'a, 'g> {
    graph: &'a mut Graph<'g>,
    memories: &'a Memories,
    own: &'a Instance,
    /// The rotation of each operand that is written.
    data: HashMap<u32, Term>,
    pub versions: BTreeMap<usize, Vec<Term>>,
    /// So that a read and a write at one address share their tree.
    words: HashMap<(usize, &'a [Operand]), Vec<Term>>,
    /// Each has its bit in the constant coefficient.
    pub results: Vec<Term>,
}

impl<'a, 'g> RoundWriter<'a, 'g> {
    pub fn new(
        graph: &'a mut Graph<'g>,
        memories: &'a Memories,
        own: &'a Instance,
        data: HashMap<u32, Term>,
    ) -> Self {
        Self {
            graph,
            memories,
            own,
            data,
            versions: BTreeMap::new(),
            words: HashMap::new(),
            results: Vec::new(),
        }
    }

    fn rows(&mut self, version: usize) -> &mut Vec<Term> {
        self.versions
            .entry(version)
            .or_insert_with(|| self.graph.given(&self.own.versions[&version]))
    }

    /// Replaces each cell by its fresh rotation.
    pub fn refresh(&mut self, cells: &[Cell], fresh: &[Term]) {
        let mut changes = BTreeMap::<_, Vec<Term>>::new();
        for (&Cell { version, row, place }, &fresh) in cells.iter().zip(fresh) {
            let old = self.rows(version)[row];
            let change = self.graph.trace(vec![fresh, old.turned(-place).negated()], QUARTER);
            changes.entry((version, row)).or_insert_with(|| vec![old]).push(change.turned(place));
        }
        for ((version, row), terms) in changes {
            self.rows(version)[row] = self.graph.sum(terms);
        }
    }

    fn word(&mut self, version: usize, layout: &Layout, address: &'a [Operand]) -> Vec<Term> {
        if !self.words.contains_key(&(version, address)) {
            let (rows, steers) = (self.rows(version).clone(), steers(self.own, address));
            self.words.insert((version, address), tree::read(self.graph, layout, &rows, &steers));
        }
        self.words[&(version, address)].clone()
    }

    /// `earlier` results of this cycle come before the round's.
    pub fn step(&mut self, step: &'a Step, earlier: usize) {
        let (version, own) = (step.version(), self.own);
        // The mapper takes results for independent, so no two may be equal ciphertexts.
        let (layout, salt) = (self.memories.layout(version), earlier + self.results.len());
        match step {
            Step::Pack { .. } => {}
            Step::Take { cells, .. } => {
                let mut salted = HashMap::new();
                for (row, place) in cells.iter().map(|&cell| layout.locate(cell)) {
                    let term = self.rows(version)[row];
                    let term = salted.entry(row).or_insert_with(|| self.graph.salted(term, salt));
                    self.results.push(term.turned(-(place as isize)));
                }
            }
            Step::Read { address, enable, bits, .. } => {
                let mut slices = self.word(version, &layout, address);
                for (index, slice) in slices.iter_mut().enumerate() {
                    let enabled = self.graph.select(&steer(own, enable), *slice, Term::ZERO);
                    *slice = self.graph.salted(enabled, salt + index);
                }
                self.results.extend(
                    bits.iter().map(|bit| slices[bit / DEGREE].turned(-((bit % DEGREE) as isize))),
                );
            }
            Step::Write { after, address, enables, data, .. } => {
                let new_bit = |(bit, &enable): (&Operand, _)| match *bit {
                    Operand::Constant(bit) => {
                        NewBit { term: Term::ZERO, constant: u64::from(bit) * HALF, enable }
                    }
                    Operand::Wire { index, inverted } => {
                        NewBit { term: self.data[&index], constant: constant_of(inverted), enable }
                    }
                };
                let word = Vec::from_iter(data.iter().zip(enables).map(new_bit));
                let (old, rows) =
                    (self.word(version, &layout, address), self.rows(version).clone());
                let place = (&steers(own, address)[..], &old[..]);
                let rows = tree::write(self.graph, &layout, &rows, place, &word, |enable| {
                    steer(own, enable)
                });
                self.versions.insert(*after, rows);
            }
        }
    }
}

fn steer(own: &Instance, operand: &Operand) -> Steer {
    match *operand {
        Operand::Constant(bit) => Steer::Constant(bit),
        Operand::Wire { index, inverted } => {
            let (spectra, index) = own.selectors[&index].clone();
            Steer::Secret { spectra, index, inverted }
        }
    }
}

fn steers(own: &Instance, operands: &[Operand]) -> Vec<Steer> {
    operands.iter().map(|operand| steer(own, operand)).collect()
}
