//! The mappings of a circuit whose tables are memories.

use std::sync::Arc;

use oxtorus_circuit::map::memory::{Costs, Memories, MemoryLimits, WithMemories, Work};
use oxtorus_circuit::map::{CostModel, Mapper, Schedule};
use oxtorus_circuit::{Lit, Netlist};
use oxtorus_tfhe_cpu::memory::{DEGREE, ROWS, TRLWE};

use super::mapped::{best_for, limits};
use super::{Circuit, Goal, MappedCircuit};
use crate::memory::{PackedState, noise_of};
use crate::{Parameters, Result};

/// A table is worth a try as a memory if its gates should cost this many times as much.
const LEAST_GAIN: f64 = 1.5;
/// Flip-flops must save these bootstraps besides, for the wait of a round. The rule is the same on
/// every device, so that each can resume from another's state.
const LEAST_STORED_SAVING: f64 = 500.0;
/// Tables that save more bootstraps than this in each round are not mapped onto gates at all.
const CLEAR_SAVING: f64 = 4000.0;

/// The forms of a circuit under one choice of memories. With none, all is gates.
#[derive(Default)]
pub(super) struct Choice {
    forms: Vec<(Netlist, Arc<Memories>)>,
    saving: f64,
}

/// What the memories of a [`MappedCircuit`] do in one cycle of one instance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// The words and the width of each memory.
    pub shapes: Vec<(usize, usize)>,
    /// The times that gates and memories take turns.
    pub rounds: usize,
    /// One for each bit of an address or an enable.
    pub circuit_bootstraps: usize,
    /// The bits that are written or refreshed. Each costs nearly as much as a circuit bootstrap.
    pub written_bits: usize,
    /// The bits that are read. Each takes a bootstrap, which [`MappedCircuit::bootstraps`] leaves out.
    pub read_bits: usize,
}

impl Circuit {
    /// As [`Self::map`], for an evaluator with a [memory key](crate::MemoryKey). Every table that
    /// should take less work as a memory becomes one.
    pub fn map_with_memories(&self, parameters: Parameters, goal: Goal) -> Result<MappedCircuit> {
        let choice = self.choice(parameters, true)?;
        Ok(best_for(goal, choice.mappings(self, parameters)))
    }

    /// Whether [`Self::map_with_memories`] would find any.
    #[doc(hidden)]
    pub fn has_memories(&self, parameters: Parameters) -> bool {
        self.choice(parameters, true).is_ok_and(|choice| !choice.forms.is_empty())
    }

    /// The choices that could be the fastest somewhere.
    pub(super) fn choices(&self, parameters: Parameters) -> Result<Vec<Choice>> {
        let all = self.choice(parameters, true)?;
        let Some((_, memories)) = all.forms.first() else { return Ok(vec![all]) };
        let (stored, rounds) = (memories.stored().count(), memories.rounds.len());
        if stored == memories.banks.len() {
            return Ok(vec![all]);
        }
        let fewest = if stored > 0 { self.choice(parameters, false)? } else { Choice::default() };
        let is_clear = all.saving - fewest.saving > CLEAR_SAVING * rounds as f64;
        Ok(if is_clear { vec![all] } else { vec![all, fewest] })
    }

    fn choice(&self, parameters: Parameters, with_tables: bool) -> Result<Choice> {
        let _span = tracing::info_span!("find memories").entered();
        let noise = noise_of(parameters)?;
        let limits =
            MemoryLimits { packed_bits: DEGREE, products: &|shared| noise.product_budget(shared) };
        let pays = |costs: &Costs| {
            let surplus = costs.on_gates - LEAST_GAIN * costs.as_memory;
            if costs.is_stored {
                surplus >= LEAST_STORED_SAVING
            } else {
                with_tables && surplus >= 0.0
            }
        };
        let mut choice = Choice::default();
        for cut in self.forms.iter().filter_map(|form| WithMemories::new(form, limits, pays)) {
            choice.saving = choice.saving.max(cut.saving);
            choice.forms.push((cut.logic, cut.memories.into()));
        }
        Ok(choice)
    }

    /// The first value of each flip-flop, where that is public.
    pub(super) fn known_state(&self) -> Vec<Option<bool>> {
        match &self.start {
            Some(start) => start.forms[0].output_bits().map(Lit::as_constant).collect(),
            None => self.initial_state().map(Some).collect(),
        }
    }
}

impl Choice {
    /// As [`Circuit::mappings`].
    pub fn mappings<'a>(
        &'a self,
        circuit: &'a Circuit,
        parameters: Parameters,
    ) -> Box<dyn Iterator<Item = MappedCircuit> + 'a> {
        if self.forms.is_empty() {
            return Box::new(circuit.mappings(parameters));
        }
        let start = circuit.start.as_ref().map(|start| Arc::new(start.map(parameters, Goal::Area)));
        let all = self.forms.iter().flat_map(move |(logic, memories)| {
            Mapper::new(logic, limits(parameters)).mappings().map(move |gates| (gates, memories))
        });
        Box::new(all.map(move |(gates, memories)| MappedCircuit {
            circuit: circuit.clone(),
            parameters,
            gates: gates.into(),
            memories: Some(memories.clone()),
            start: start.clone(),
        }))
    }
}

impl MappedCircuit {
    /// Its memories, if it has any.
    pub fn memory_use(&self) -> Option<MemoryUse> {
        let (memories, work) =
            self.memories.as_ref().map(|memories| (memories, memories.work()))?;
        Some(MemoryUse {
            shapes: memories
                .banks
                .iter()
                .map(|bank| (bank.layout.words, bank.layout.width))
                .collect(),
            rounds: work.len(),
            circuit_bootstraps: work.iter().map(|round| round.selectors).sum(),
            written_bits: work.iter().map(|round| round.bits).sum(),
            read_bits: work.iter().map(|round| round.results).sum(),
        })
    }

    /// Its levels, and how many of them come before each round of the memories.
    pub(super) fn schedule(&self, cost: &CostModel, instances: usize) -> (Schedule, Vec<usize>) {
        match &self.memories {
            Some(memories) => Schedule::with_memories(&self.gates, memories, cost, instances),
            None => (Schedule::new(&self.gates, cost, instances), Vec::new()),
        }
    }

    /// About the most room that the memories of one instance take, in ciphertexts of gates.
    pub(super) fn memory_room(&self) -> usize {
        let Some(memories) = &self.memories else { return 0 };
        let of_round =
            |work: &Work| 4 * ROWS * work.selectors + 3 * work.bits + work.products + work.results;
        let stored: usize = memories.stored().map(|(bank, _)| bank.layout.ciphertexts()).sum();
        let rows = stored + memories.work().iter().map(of_round).max().unwrap_or(0);
        rows * TRLWE.bytes() / self.parameters.ciphertext_shape().bytes()
    }

    pub(super) fn packed_state(&self) -> Option<PackedState> {
        PackedState::of(self.memories.as_ref()?, self.parameters.ciphertext_shape())
    }

    /// The rotations of its memories in one cycle, in either ring.
    pub(super) fn memory_rotations(&self) -> usize {
        self.memories.iter().flat_map(|memories| memories.work()).map(|work| work.rotations()).sum()
    }

    /// log2 of a bound on the chance that one of [`Self::memory_rotations`] fails.
    pub(super) fn log2_memory_failure(&self) -> Option<f64> {
        let noise = noise_of(self.parameters).ok().filter(|_| self.memories.is_some())?;
        let operands = self.gates.outputs().iter().map(|wire| self.gates.weight(wire));
        let entry = noise.log2_entry_failure(operands.max().unwrap_or(1));
        Some(
            entry.max(oxtorus_tfhe_cpu::memory::LOG2_READ_FAILURE)
                + (self.memory_rotations() as f64).log2(),
        )
    }
}
