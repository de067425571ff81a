//! A circuit mapped onto the bootstraps of one parameter set. It needs no key.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use oxtorus_circuit::map::memory::Memories;
use oxtorus_circuit::map::{Goal, Limits, Mapped, Mapper};

use super::{Circuit, Outputs, simulate};
use crate::{Parameters, Result, Value};

/// A [`Circuit`] as bootstraps, each within the noise budget of a parameter set. Clones share it.
///
/// One mapping gives the same ciphertexts on every back end, however the instances are split.
#[derive(Clone)]
pub struct MappedCircuit {
    pub(super) circuit: Circuit,
    pub(super) parameters: Parameters,
    pub(crate) gates: Arc<Mapped>,
    /// If there are any, `gates` has only what they leave of the circuit.
    pub(super) memories: Option<Arc<Memories>>,
    /// The mapping of the circuit's start.
    pub(super) start: Option<Arc<MappedCircuit>>,
}

/// The mappings in a compiled file, the smallest first. They serve every set with these limits.
pub(super) struct StoredMappings {
    pub limits: Limits,
    pub mappings: Vec<Arc<Mapped>>,
}

impl Circuit {
    /// Maps the circuit for a goal of your choice. [`Evaluator::compile`](crate::Evaluator::compile)
    /// chooses one itself.
    pub fn map(&self, parameters: Parameters, goal: Goal) -> MappedCircuit {
        best_for(goal, self.mappings(parameters))
    }

    /// Whether it came from a compiled file whose mappings serve this set, and has not changed since.
    #[doc(hidden)]
    pub fn is_compiled_for(&self, parameters: Parameters) -> bool {
        self.stored.as_ref().is_some_and(|stored| stored.limits == limits(parameters))
    }

    /// The mappings of each form, made on demand. The one for area comes first.
    pub(super) fn mappings(&self, parameters: Parameters) -> impl Iterator<Item = MappedCircuit> {
        let stored = self.stored.as_ref().filter(|_| self.is_compiled_for(parameters));
        let forms = if stored.is_some() { &[] } else { &self.forms[..] };
        let limits = limits(parameters);
        let mut fresh = forms.iter().flat_map(move |form| Mapper::new(form, limits).mappings());
        let span =
            stored.is_none().then(|| tracing::info_span!("map", gates = self.source_gates()));
        let fresh =
            std::iter::from_fn(move || span.as_ref()?.in_scope(|| fresh.next()).map(Arc::new));
        let start = self.start.as_ref().map(|start| Arc::new(start.map(parameters, Goal::Area)));
        let all = stored.into_iter().flat_map(|stored| stored.mappings.clone()).chain(fresh);
        all.map(move |gates| MappedCircuit {
            circuit: self.clone(),
            parameters,
            gates,
            memories: None,
            start: start.clone(),
        })
    }

    /// The mappings that no other beats in both bootstraps and levels, the smallest first.
    pub(super) fn best_mappings(&self, parameters: Parameters) -> Vec<Arc<Mapped>> {
        let mut all: Vec<_> =
            self.mappings(parameters).map(|mapped| (mapped.depth(), mapped.gates)).collect();
        all.sort_by_key(|(depth, gates)| (gates.gates().len(), *depth));
        all.dedup_by(|(later, _), (kept, _)| later >= kept);
        all.into_iter().map(|(_, gates)| gates).collect()
    }
}

/// The mapping that serves `goal` best, of one or more.
pub(super) fn best_for(goal: Goal, mappings: impl Iterator<Item = MappedCircuit>) -> MappedCircuit {
    let rank = |mapped: &MappedCircuit| {
        let (bootstraps, depth) = (mapped.bootstraps(), mapped.depth());
        if goal == Goal::Depth { (depth, bootstraps) } else { (bootstraps, depth) }
    };
    mappings.min_by_key(rank).expect("a circuit has a form")
}

pub(super) fn limits(parameters: Parameters) -> Limits {
    let noise = parameters.salted_noise();
    Limits::new(noise.and_budget(), noise.xor_budget())
}

impl MappedCircuit {
    /// The circuit that was mapped.
    pub fn circuit(&self) -> &Circuit {
        &self.circuit
    }

    /// The bootstraps in one cycle of one instance.
    pub fn bootstraps(&self) -> usize {
        self.gates.gates().len()
    }

    /// Those of a whole run, which may begin with the circuit's start.
    pub(crate) fn bootstraps_in(&self, instances: usize, cycles: usize, starts: bool) -> u64 {
        let start = self.start.as_ref().filter(|_| starts).map_or(0, |start| start.bootstraps());
        let each = (self.bootstraps() + self.memory_rotations())
            .saturating_mul(cycles)
            .saturating_add(start);
        (each as u64).saturating_mul(instances as u64)
    }

    /// The longest chain of bootstraps in one cycle.
    pub fn depth(&self) -> usize {
        self.gates.depth()
    }

    /// log2 of a bound on the chance that any bootstrap fails in one cycle of one instance. For a
    /// longer run, add log2 of the cycles times the instances. With no bootstraps it is −∞.
    /// A reset counts as part of the cycle.
    pub fn log2_failure(&self) -> f64 {
        let mut counts = BTreeMap::new();
        for mapped in self.start.iter().map(|start| &start.gates).chain([&self.gates]) {
            for gate in mapped.gates() {
                *counts.entry((gate.is_parity(), mapped.weight(gate))).or_insert(0.0_f64) += 1.0;
            }
        }
        let noise = self.parameters.salted_noise();
        let rates = counts.iter().map(|(&(parity, weight), count)| {
            count.log2()
                + if parity {
                    noise.log2_xor_failure(weight)
                } else {
                    noise.log2_and_failure(weight)
                }
        });
        let rates = rates.chain(self.log2_memory_failure());
        // The rates themselves can be too small for an f64.
        let worst = rates.clone().fold(f64::NEG_INFINITY, f64::max);
        worst + rates.map(|rate| (rate - worst).exp2()).sum::<f64>().log2()
    }

    /// As [`Circuit::simulate`], but evaluates the mapped gates.
    pub fn simulate<'a>(
        &self,
        inputs: impl IntoIterator<Item = (&'a str, &'a [Value])>,
        cycles: usize,
    ) -> Result<Outputs<Vec<Value>>> {
        Ok(Outputs { state: None, ..self.simulate_from(None, inputs, cycles)? })
    }

    /// [`Self::simulate`] that resumes from the state which [`Outputs::take_state`] gave, or with
    /// `None` begins. Its outputs have the state to go on from.
    pub fn simulate_from<'a>(
        &self,
        state: Option<&[Value]>,
        inputs: impl IntoIterator<Item = (&'a str, &'a [Value])>,
        cycles: usize,
    ) -> Result<Outputs<Vec<Value>>> {
        let clocked = self.circuit.forms[0].input_width();
        simulate::simulate(&self.circuit, inputs, state, cycles, |inputs, state, cycles| {
            let mut state = state.unwrap_or_else(|| match &self.start {
                Some(start) => start.gates.step(inputs, &mut []),
                None => {
                    self.circuit.initial_state().map(|bit| if bit { u64::MAX } else { 0 }).collect()
                }
            });
            let step = |_, _| match &self.memories {
                Some(memories) => memories.step(&self.gates, &inputs[..clocked], &mut state),
                None => self.gates.step(&inputs[..clocked], &mut state),
            };
            ((0..cycles).fold(Vec::new(), step), state)
        })
    }
}

impl fmt::Debug for MappedCircuit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bootstraps, depth) = (self.bootstraps(), self.depth());
        write!(f, "MappedCircuit({}, {bootstraps} bootstraps in {depth} levels)", self.parameters)
    }
}
