//! The wires of some instances on one device: fed, clocked and read.

use std::ops::Range;
use std::sync::Arc;

use oxtorus_circuit::map::HEAVIEST_WIRE;
use oxtorus_tfhe_cpu::{GATE_TABLE, ProgramBuilder, Slot, Sum};

use super::{Plan, PortWords, Request};
use crate::Result;
use crate::memory::{Banks, PACKED_STATE};
use crate::pace::Pacer;
use crate::processor::Buffer;

/// Instances that run together. Operands have value after value, and the wires slot after slot.
pub(super) struct Chunk<'a> {
    pub plan: &'a Plan,
    pub device: usize,
    pub pacer: &'a Pacer<'a>,
    pub instances: Range<usize>,
    pub wires: Buffer,
    pub banks: Option<Banks<'a>>,
}

impl Chunk<'_> {
    /// Puts the values from `first_value` on into the slots from `first_slot` on. Values that are
    /// noisier than the mapping assumes are bootstrapped on the way.
    pub fn feed(
        &mut self,
        feed: &PortWords<Buffer>,
        first_value: usize,
        first_slot: usize,
        is_started: bool,
    ) -> Result<()> {
        let (width, compiled) = (feed.width, &self.plan.0);
        let is_state = first_slot >= compiled.layout.inputs;
        if is_state && width > 0 && self.banks.is_some() {
            return self.feed_state_with_memories(feed, first_value, is_started);
        }
        let most = if is_state { compiled.mapped.gates.state_weight().into() } else { 1 };
        self.fill(feed, first_value, first_slot, feed.weight > most)
    }

    fn fill(
        &mut self,
        feed: &PortWords<Buffer>,
        first_value: usize,
        first_slot: usize,
        refresh: bool,
    ) -> Result<()> {
        let (count, width) = (self.instances.len(), feed.width);
        let stride = if feed.words.len() == width { 0 } else { width };
        let start = first_value * stride;
        if !refresh && (count == 1 || stride == 1) {
            return self.pacer.queue.copy(
                feed.words,
                start..start + count * width,
                &mut self.wires,
                first_slot * count,
            );
        }
        let moves = (0..width).flat_map(|bit| {
            (0..count).map(move |instance| {
                (start + instance * stride + bit, (first_slot + bit) * count + instance)
            })
        });
        transfer(&self.pacer.uncounted(), feed.words, &mut self.wires, moves, refresh)
    }

    /// The state either has its memories packed, or has all flip-flops of the circuit.
    fn feed_state_with_memories(
        &mut self,
        feed: &PortWords<Buffer>,
        first_value: usize,
        is_started: bool,
    ) -> Result<()> {
        let (compiled, count) = (&self.plan.0, self.instances.len());
        let banks = self.banks.as_mut().expect("the caller has checked");
        let value =
            |instance| if feed.words.len() == feed.width { 0 } else { first_value + instance };
        let position = |instance, bit| value(instance) * feed.width + bit;
        let packed = compiled.packed_state.filter(|_| feed.weight == PACKED_STATE);
        match packed {
            Some(packed) => packed.load(banks, feed.words, value)?,
            None => {
                banks.fill(feed.words, position, is_started.then_some(&compiled.known_state[..]))?
            }
        }
        let kept = banks.memories().kept_flip_flops.iter().zip(compiled.layout.state.clone());
        let moves = kept.enumerate().flat_map(|(own, (&whole, slot))| {
            let bit = if packed.is_some() { own } else { whole };
            (0..count).map(move |instance| (position(instance, bit), slot * count + instance))
        });
        // A packed state does not say how noisy the plan that made it left the flip-flops.
        let weight = if packed.is_some() { HEAVIEST_WIRE.into() } else { feed.weight };
        let refresh = weight > compiled.mapped.gates.state_weight().into();
        transfer(&self.pacer.uncounted(), feed.words, &mut self.wires, moves, refresh)
    }

    /// Queues every cycle.
    pub fn run<Words>(&mut self, request: &Request<Words>) -> Result<()> {
        let (compiled, count) = (&self.plan.0, self.instances.len());
        let (layout, loaded) = (&compiled.layout, &compiled.loaded[self.device]);
        let width = layout.slots - layout.first_salt;
        self.fill(
            &PortWords { words: &loaded.salts, width, weight: 0 },
            0,
            layout.first_salt,
            false,
        )?;
        let fed: usize = request.feeds.iter().map(|feed| feed.width).sum();
        if fed == layout.inputs && !layout.state.is_empty() {
            self.pacer.run(&loaded.programs.reset, count, &[], &mut self.wires)?;
        }
        for _ in 0..request.cycles {
            for (round, gates) in loaded.programs.before_rounds.iter().enumerate() {
                self.pacer.run(gates, count, &[], &mut self.wires)?;
                self.banks.iter_mut().try_for_each(|banks| banks.round(round, &mut self.wires))?;
            }
            self.pacer.run(&loaded.programs.cycle, count, &[], &mut self.wires)?;
        }
        self.pacer.finish()
    }

    /// Writes the bits in `slots` to `result`, as its values from `first_value` on.
    pub fn gather(
        &self,
        slots: &[u32],
        width: usize,
        result: &mut Buffer,
        first_value: usize,
    ) -> Result<()> {
        let count = self.instances.len();
        if let Some((packed, banks)) = self.plan.0.packed_state.zip(self.banks.as_ref())
            && width > slots.len()
        {
            packed.store(banks, result, first_value)?;
        } else if let &[slot] = slots {
            let start = slot as usize * count;
            return self.pacer.queue.copy(&self.wires, start..start + count, result, first_value);
        }
        let moves = (0..count).flat_map(|instance| {
            let sources = slots.iter().map(move |&slot| slot as usize * count + instance);
            sources.zip((first_value + instance) * width..)
        });
        transfer(self.pacer, &self.wires, result, moves, false)
    }
}

/// Copies or bootstraps single ciphertexts, each from a place in `source` to one in `target`.
fn transfer(
    pacer: &Pacer,
    source: &Buffer,
    target: &mut Buffer,
    moves: impl Iterator<Item = (usize, usize)>,
    bootstrap: bool,
) -> Result<()> {
    let index = |place: usize| u32::try_from(place).expect("2^32 ciphertexts fit no memory");
    let mut builder = ProgramBuilder::new();
    for (from, to) in moves {
        let terms = [(Slot::new(1, index(from)), 1)];
        match bootstrap {
            true => builder.bootstrap(index(to), Sum::new(&terms, 0), &GATE_TABLE),
            false => builder.linear(index(to), Sum::new(&terms, 0)),
        }
    }
    pacer.run(&pacer.queue.prepare(&Arc::new(builder.finish()?))?, 1, &[source], target)
}
