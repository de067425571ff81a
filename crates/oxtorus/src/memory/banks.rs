//! Runs the memories of a circuit, round by round, for a chunk of instances.

use std::collections::BTreeMap;
use std::sync::Arc;

use oxtorus_circuit::map::memory::{Memories, Operand, Step};
use oxtorus_tfhe_cpu::memory::RingSum;

use super::crossing::Entry;
use super::device::Ring;
use super::graph::{Graph, Poly, Term};
use super::round::{Cell, Instance, RoundWriter, constant_of};
use super::tree::public_rows;
use crate::Result;
use crate::processor::{Buffer, Queue};

/// The bits that are packed at a time, in about 200 MB.
const PACKED_AT_ONCE: usize = 2048;

/// What a plan keeps on a device for its memories.
pub(crate) struct LoadedBanks {
    memories: Arc<Memories>,
    /// The rows that each bank starts from, but for what is secret.
    public: Vec<Vec<Poly>>,
    rounds: Vec<Round>,
}

/// What follows from a round's steps.
#[derive(Default)]
struct Round {
    /// The operands that it makes selectors of, and those that it writes.
    selectors: Vec<u32>,
    data: Vec<u32>,
    /// The selectors and versions that no later round needs.
    spent_selectors: Vec<u32>,
    spent_versions: Vec<usize>,
}

impl LoadedBanks {
    /// `initial` gives a flip-flop's first value, where that is public and known.
    pub fn new(
        queue: &Queue,
        memories: &Arc<Memories>,
        initial: impl Fn(usize) -> Option<bool>,
    ) -> Result<Self> {
        let mut public = Vec::new();
        for bank in &memories.banks {
            let mut cells = bank.public.clone();
            for &(cell, flip_flop) in bank.stored.iter().flat_map(|stored| &stored.flip_flops) {
                cells[cell] = initial(flip_flop) == Some(true);
            }
            let rows = public_rows(&bank.layout, cells.into_iter())?;
            public.push(Poly::all(queue.upload(&rows, 0..rows.len())?));
        }

        let mut rounds = Vec::from_iter(memories.rounds.iter().map(|_| Round::default()));
        let (mut selectors, mut versions) = (BTreeMap::new(), BTreeMap::new());
        for (index, (round, steps)) in rounds.iter_mut().zip(&memories.rounds).enumerate() {
            for step in steps {
                round.selectors.extend(
                    step.selectors().filter(|&wire| selectors.insert(wire, index).is_none()),
                );
                versions.insert(step.version(), index);
                if let Step::Write { data, .. } = step {
                    round.data.extend(data.iter().filter_map(Operand::wire));
                }
            }
            round.data.sort_unstable();
            round.data.dedup();
        }
        versions.retain(|version, _| memories.stored().all(|(_, stored)| stored.last != *version));
        selectors.into_iter().for_each(|(wire, last)| rounds[last].spent_selectors.push(wire));
        versions.into_iter().for_each(|(version, last)| rounds[last].spent_versions.push(version));
        Ok(Self { memories: memories.clone(), public, rounds })
    }
}

/// The memories of a chunk of instances.
pub(crate) struct Banks<'a> {
    pub(super) ring: Ring<'a>,
    loaded: &'a LoadedBanks,
    pub(super) instances: Vec<Instance>,
    /// The slots of the first operand and of the first result.
    first_operand: usize,
    first_result: usize,
    /// The results so far in this cycle.
    results: usize,
}

/// A secret bit on its way into a cell.
struct Packing {
    instance: usize,
    version: usize,
    cell: usize,
    position: usize,
    inverted: bool,
}

impl<'a> Banks<'a> {
    /// Starts from the public contents.
    pub fn new(
        ring: Ring<'a>,
        loaded: &'a LoadedBanks,
        instances: usize,
        [first_operand, first_result]: [usize; 2],
    ) -> Self {
        let banks = loaded.memories.banks.iter().zip(&loaded.public);
        let stored = banks.filter(|(bank, _)| bank.stored.is_some());
        let versions = stored.map(|(bank, rows)| (bank.first, rows.clone())).collect();
        let instances = vec![Instance { versions, ..Instance::default() }; instances];
        Self { ring, loaded, instances, first_operand, first_result, results: 0 }
    }

    pub fn memories(&self) -> &'a Memories {
        &self.loaded.memories
    }

    /// Gives the stored memories the contents of flip-flops. `position` finds one in `bits` by its
    /// instance and number. Those that are `known` have the values that they were loaded with.
    pub fn fill(
        &mut self,
        bits: &Buffer,
        position: impl Fn(usize, usize) -> usize,
        known: Option<&[Option<bool>]>,
    ) -> Result<()> {
        let mut cells = Vec::new();
        for (bank, stored) in self.memories().stored() {
            let version = bank.first;
            if known.is_none() {
                let rows = public_rows(&bank.layout, bank.public.iter().copied())?;
                let rows = Poly::all(self.ring.pacer.queue.upload(&rows, 0..rows.len())?);
                self.instances
                    .iter_mut()
                    .for_each(|own| _ = own.versions.insert(version, rows.clone()));
            }
            let is_secret =
                |cell: &&(usize, usize)| known.is_none_or(|known| known[cell.1].is_none());
            for instance in 0..self.instances.len() {
                cells.extend(stored.flip_flops.iter().filter(is_secret).map(
                    |&(cell, flip_flop)| {
                        let position = position(instance, flip_flop);
                        Packing { instance, version, cell, position, inverted: false }
                    },
                ));
            }
        }
        let pacer = self.ring.pacer.uncounted();
        self.pack(Ring { pacer: &pacer, ..self.ring }, bits, &cells)
    }

    /// Adds bits to cells that hold 0.
    fn pack(&mut self, ring: Ring, bits: &Buffer, cells: &[Packing]) -> Result<()> {
        for cells in cells.chunks(PACKED_AT_ONCE) {
            let entries = Vec::from_iter(
                cells.iter().map(|cell| Entry { position: cell.position, salts: 0 }),
            );
            let rotated = Poly::all(ring.rotate_all(&ring.enter(bits, &entries)?, 0)?);
            let (mut graph, mut rows) = (Graph::new(ring), BTreeMap::<_, Vec<Term>>::new());
            for (cell, rotated) in cells.iter().zip(graph.given(&rotated)) {
                let (row, place) = self.memories().layout(cell.version).locate(cell.cell);
                let bit = graph.trace(vec![rotated], constant_of(cell.inverted));
                rows.entry((cell.instance, cell.version, row))
                    .or_default()
                    .push(bit.turned(place as isize));
            }
            let rows = Vec::from_iter(rows.into_iter().map(
                |(key @ (instance, version, row), mut terms)| {
                    terms.extend(
                        graph.given(&self.instances[instance].versions[&version][row..=row]),
                    );
                    (key, graph.sum(terms))
                },
            ));
            let value = graph.evaluate(&mut rows.iter().map(|row| row.1))?;
            for ((instance, version, row), term) in rows {
                let versions = &mut self.instances[instance].versions;
                versions.entry(version).and_modify(|rows| rows[row] = value(term));
            }
        }
        Ok(())
    }

    /// Does one round on the operands in `wires`, and puts its results there.
    pub fn round(&mut self, index: usize, wires: &mut Buffer) -> Result<()> {
        let (ring, memories, round) = (self.ring, self.memories(), &self.loaded.rounds[index]);
        if index == 0 {
            self.begin_cycle();
        }
        self.pack(ring, wires, &self.packings(index))?;
        let refreshed = Vec::from_iter(self.instances.iter().map(|own| match index {
            0 => own.refreshed(memories),
            _ => Vec::new(),
        }));
        let rotated = self.rotate(round, wires, &refreshed)?;

        let (count, mut graph) = (self.instances.len(), Graph::new(ring));
        let rotated = graph.given(&rotated);
        let (data, fresh) = rotated.split_at(count * round.data.len());
        let mut made = Vec::with_capacity(count);
        for (instance, (own, refreshed)) in self.instances.iter().zip(&refreshed).enumerate() {
            let data =
                round.data.iter().copied().zip(data[instance * round.data.len()..].iter().copied());
            let mut writer = RoundWriter::new(&mut graph, memories, own, data.collect());
            writer.refresh(refreshed, &fresh[instance * refreshed.len()..]);
            for step in &memories.rounds[index] {
                writer.step(step, self.results);
            }
            writer.versions.retain(|version, _| !round.spent_versions.contains(version));
            made.push((writer.versions, writer.results));
        }
        let kept =
            made.iter().flat_map(|(versions, results)| versions.values().flatten().chain(results));
        let value = graph.evaluate(&mut kept.copied())?;
        for (own, (versions, _)) in self.instances.iter_mut().zip(&made) {
            own.versions.extend(
                versions
                    .iter()
                    .map(|(&version, rows)| (version, rows.iter().copied().map(&value).collect())),
            );
            round.spent_versions.iter().for_each(|version| _ = own.versions.remove(version));
            round.spent_selectors.iter().for_each(|wire| _ = own.selectors.remove(wire));
        }

        let each = made.first().map_or(0, |(_, results)| results.len());
        if each > 0 {
            let results =
                Vec::from_iter((0..each * count).map(|at| value(made[at % count].1[at / count])));
            let extracted =
                ring.extract(&Vec::from_iter(results.iter().map(|poly| poly.operand(0))))?;
            let bits = ring.leave(&ring.key_switch(&extracted)?)?;
            ring.pacer.queue.copy(
                &bits,
                0..bits.len(),
                wires,
                (self.first_result + self.results) * count,
            )?;
            self.results += each;
        }
        if index + 1 == memories.rounds.len() {
            self.end_cycle();
        }
        Ok(())
    }

    fn begin_cycle(&mut self) {
        self.results = 0;
        let banks = self.memories().banks.iter().zip(&self.loaded.public);
        for (bank, rows) in banks.filter(|(bank, _)| bank.stored.is_none()) {
            self.instances
                .iter_mut()
                .for_each(|own| _ = own.versions.insert(bank.first, rows.clone()));
        }
    }

    fn end_cycle(&mut self) {
        let memories = self.memories();
        for own in &mut self.instances {
            let mut old = std::mem::take(&mut own.versions);
            let mut last = |version| old.remove(&version).expect("the last version is never spent");
            own.versions
                .extend(memories.stored().map(|(bank, stored)| (bank.first, last(stored.last))));
            own.cycles += u64::from(!own.versions.is_empty());
        }
    }

    fn position(&self, wire: u32, instance: usize) -> usize {
        (self.first_operand + wire as usize) * self.instances.len() + instance
    }

    fn packings(&self, round: usize) -> Vec<Packing> {
        let mut all = Vec::new();
        for step in &self.memories().rounds[round] {
            let &Step::Pack { version, ref cells } = step else { continue };
            for (instance, &(cell, operand)) in
                (0..self.instances.len()).flat_map(|i| cells.iter().map(move |c| (i, c)))
            {
                let Operand::Wire { index, inverted } = operand else { continue };
                all.push(Packing {
                    instance,
                    version,
                    cell,
                    position: self.position(index, instance),
                    inverted,
                });
            }
        }
        all
    }

    /// Does all of a round's rotations at once, and keeps the selectors. Returns those of the data,
    /// and then those of the cells that are refreshed, each instance by instance.
    fn rotate(
        &mut self,
        round: &Round,
        wires: &Buffer,
        refreshed: &[Vec<Cell>],
    ) -> Result<Vec<Poly>> {
        let (ring, operands) = (self.ring, self.memories().operands() as u64);
        let mut entries = Vec::new();
        for list in [&round.selectors, &round.data] {
            for (instance, own) in self.instances.iter().enumerate() {
                entries.extend(list.iter().map(|&wire| Entry {
                    position: self.position(wire, instance),
                    salts: own.cycles.wrapping_mul(operands).wrapping_add(wire.into()) as u32,
                }));
            }
        }
        let mut small = ring.enter(wires, &entries)?;
        let cells = self.instances.iter().zip(refreshed).flat_map(|(own, cells)| {
            cells.iter().map(|cell| own.versions[&cell.version][cell.row].operand(-cell.place))
        });
        let cells = Vec::from_iter(cells);
        if !cells.is_empty() {
            small = ring.concat(&small, &ring.key_switch(&ring.extract(&cells)?)?)?;
        }
        let count = self.instances.len() * round.selectors.len();
        let rotated = ring.rotate_all(&small, count)?;
        let spectra = Arc::new(ring.transform(&ring.selector_rows(&rotated, count)?)?);
        for (instance, own) in self.instances.iter_mut().enumerate() {
            let made = (instance * round.selectors.len()..).map(|index| (spectra.clone(), index));
            own.selectors.extend(round.selectors.iter().copied().zip(made));
        }
        Ok(Poly::all(rotated).split_off(count))
    }

    /// The rows of one instance's stored memories, end to end.
    pub(super) fn stored_rows(&self, instance: usize) -> Result<Buffer> {
        let versions = &self.instances[instance].versions;
        let rows = self.memories().stored().flat_map(|(bank, _)| &versions[&bank.first]);
        self.ring.sum(&Vec::from_iter(
            rows.map(|row| RingSum { terms: vec![row.operand(0)], constant: 0 }),
        ))
    }
}
