//! Runs a plan on operands given by position: in chunks of instances, on one device or on all.

use std::ops::Range;
use std::sync::Arc;

use oxtorus_circuit::map::HEAVIEST_WIRE;
use oxtorus_tfhe_cpu::{Batch, GATE_TABLE, LazyBatch, ProgramBuilder, Slot, Sum};
use oxtorus_threads::concurrently;

use super::Plan;
use crate::evaluator::chunks;
use crate::memory::{Banks, PACKED_STATE, Ring};
use crate::pace::{Pacer, Watchers};
use crate::processor::Buffer;
use crate::{Error, Evaluator, Result, Stream};

/// Ciphertexts of the plan's key, in a [`LazyBatch`] or a [`Buffer`]: a value of `width` bits for each
/// instance, or one that they share.
pub(crate) struct PortWords<'a, Words> {
    pub words: &'a Words,
    pub width: usize,
    pub weight: u32,
}

/// A run whose operands have been checked for their key and length.
pub(crate) struct Request<'a, Words> {
    /// The input bits, split anywhere. The flip-flops follow, unless they start from their
    /// initial values.
    pub feeds: Vec<PortWords<'a, Words>>,
    /// The widths into which the output bits are split. The flip-flops may follow.
    pub results: Vec<usize>,
    /// Whether the flip-flops that are fed are those that the circuit's start gave.
    pub is_started: bool,
    pub instances: usize,
    pub cycles: usize,
    pub watchers: Watchers<'a>,
}

impl Plan {
    /// Shares the instances among all devices. Returns each result with its noise weight.
    pub(crate) fn execute(&self, request: &Request<LazyBatch>) -> Result<Vec<(LazyBatch, u32)>> {
        self.check_weights(request)?;
        let _span = self.span(request).entered();
        let evaluator = &self.0.evaluator;
        let watchers = request.watchers_or(&[evaluator]);
        let shape = evaluator.parameters().ciphertext_shape();
        let mut results: Vec<Batch> = request
            .results
            .iter()
            .map(|width| Batch::try_zeroed(shape, width * request.instances))
            .collect::<Result<_, _>>()?;
        let mut rests: Vec<&mut [u8]> = results.iter_mut().map(Batch::as_bytes_mut).collect();
        let shares =
            evaluator.shares(request.instances).enumerate().map(|(index, (device, share))| {
                let parts = rests.iter_mut().zip(&request.results).map(|(rest, width)| {
                    rest.split_off_mut(..share.len() * width * shape.bytes())
                        .expect("shares add up")
                });
                (index, device, parts.collect::<Vec<_>>(), share)
            });
        concurrently(shares, |(index, device, mut parts, share)| {
            let queue = device.lease()?;
            self.in_chunks(index, &Pacer::new(&queue, watchers), share.clone(), |chunk| {
                for (feed, first) in request.sources() {
                    let shared = feed.words.len() == feed.width;
                    let values = if shared { 0..1 } else { chunk.instances.clone() };
                    let (words, range) =
                        feed.words.covering(values.start * feed.width..values.end * feed.width)?;
                    let buffer = queue.upload(&words, range)?;
                    chunk.feed(
                        &PortWords { words: &buffer, width: feed.width, weight: feed.weight },
                        0,
                        first,
                        request.is_started,
                    )?;
                }
                chunk.run(request)?;
                let downloads = self.result_slots(request).map(|(slots, width)| {
                    let mut buffer = queue.allocate(width * chunk.instances.len())?;
                    chunk.gather(&slots, width, &mut buffer, 0)?;
                    queue.download(&buffer)
                });
                let downloads: Vec<_> = downloads.collect::<Result<_>>()?;
                for (download, part) in downloads.into_iter().zip(&mut parts) {
                    let size = part.len() / share.len();
                    let start = (chunk.instances.start - share.start) * size;
                    download.wait_into(&mut part[start..][..chunk.instances.len() * size])?;
                }
                Ok(())
            })
        })?;
        Ok(results.into_iter().map(LazyBatch::from).zip(self.result_weights(request)).collect())
    }

    /// Queues the run on a stream. Returns each result with its noise weight.
    pub(crate) fn enqueue(
        &self,
        stream: &Stream,
        request: &Request<Buffer>,
    ) -> Result<Vec<(Buffer, u32)>> {
        if !Arc::ptr_eq(&stream.evaluator.devices, &self.0.evaluator.devices) {
            return Err(Error::WrongEvaluator);
        }
        self.check_weights(request)?;
        let _span = self.span(request).entered();
        let watchers = request.watchers_or(&[&stream.evaluator, &self.0.evaluator]);
        let pacer = Pacer::new(&stream.queue, watchers);
        let allocate = |width| stream.queue.allocate(width * request.instances);
        let mut results: Vec<Buffer> =
            request.results.iter().map(allocate).collect::<Result<_>>()?;
        self.in_chunks(stream.device, &pacer, 0..request.instances, |chunk| {
            let start = chunk.instances.start;
            request
                .sources()
                .try_for_each(|(feed, first)| chunk.feed(feed, start, first, request.is_started))?;
            chunk.run(request)?;
            let mut results = self.result_slots(request).zip(&mut results);
            results
                .try_for_each(|((slots, width), result)| chunk.gather(&slots, width, result, start))
        })?;
        stream.end_call()?;
        Ok(results.into_iter().zip(self.result_weights(request)).collect())
    }

    fn span<Words>(&self, request: &Request<Words>) -> tracing::Span {
        let Request { instances, cycles, .. } = *request;
        let bootstraps = self.0.mapped.bootstraps_in(instances, cycles, false);
        tracing::info_span!("run", instances, cycles, bootstraps)
    }

    /// Does `work` on chunks that fit the device's memory, smaller ones each time that it runs out.
    fn in_chunks(
        &self,
        device: usize,
        pacer: &Pacer,
        mut instances: Range<usize>,
        mut work: impl FnMut(&mut Chunk) -> Result<()>,
    ) -> Result<()> {
        let (evaluator, slots) = (&self.0.evaluator, self.0.layout.slots);
        let mut size = instances.len();
        if size > 1 {
            size = evaluator.chunk(&evaluator.devices[device], size, self.0.room)?;
        }
        while let Some(next) = chunks(instances.clone(), size).next() {
            let banks = self.banks(device, pacer, next.len())?;
            let done = pacer.queue.allocate(slots * next.len()).and_then(|wires| {
                work(&mut Chunk {
                    plan: self,
                    device,
                    pacer,
                    instances: next.clone(),
                    wires,
                    banks,
                })
            });
            match done {
                Ok(()) => instances.start = next.end,
                Err(Error::OutOfMemory(_)) if next.len() > 1 => size = next.len().div_ceil(2),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn banks<'a>(
        &'a self,
        device: usize,
        pacer: &'a Pacer,
        instances: usize,
    ) -> Result<Option<Banks<'a>>> {
        let (layout, Some(loaded)) = (&self.0.layout, &self.0.loaded[device].banks) else {
            return Ok(None);
        };
        let ring = Ring { device: &self.0.evaluator.rings()?.devices[device], pacer };
        Ok(Some(Banks::new(ring, loaded, instances, [layout.first_operand, layout.inputs])))
    }

    /// Refuses an operand that is too noisy even to be refreshed.
    fn check_weights<Words>(&self, request: &Request<Words>) -> Result<()> {
        let budget = self.0.evaluator.parameters().noise().and_budget();
        let is_packed = |feed: &PortWords<Words>, first| {
            feed.weight == PACKED_STATE
                && first == self.0.layout.inputs
                && self.0.packed_state.is_some()
        };
        match request
            .sources()
            .find(|&(feed, first)| feed.weight > budget && !is_packed(feed, first))
        {
            Some((feed, _)) => Err(Error::TooNoisy { budget, found: feed.weight.into() }),
            None => Ok(()),
        }
    }

    /// The slots of each result's bits, and its width. That is more for a state with memories.
    fn result_slots<Words>(
        &self,
        request: &Request<Words>,
    ) -> impl Iterator<Item = (Vec<u32>, usize)> {
        let layout = &self.0.layout;
        let mut slots =
            layout.outputs.iter().copied().chain(layout.state.clone().map(|slot| slot as u32));
        request.results.iter().map(move |&width| (slots.by_ref().take(width).collect(), width))
    }

    fn result_weights<Words>(&self, request: &Request<Words>) -> impl Iterator<Item = u32> {
        let gates = &self.0.mapped.gates;
        let outputs =
            gates.outputs()[..self.0.layout.outputs.len()].iter().map(|wire| gates.weight(wire));
        let state = self.0.packed_state.map_or(gates.state_weight().into(), |_| PACKED_STATE);
        let mut weights = outputs.chain(std::iter::repeat(state));
        request.results.iter().map(move |&width| weights.by_ref().take(width).max().unwrap_or(0))
    }
}

impl<Words> Request<'_, Words> {
    /// Its watchers. If it has no signal of its own, it heeds that of the first evaluator with one.
    fn watchers_or<'a>(&'a self, evaluators: &[&'a Evaluator]) -> Watchers<'a> {
        let inherited = || evaluators.iter().find_map(|evaluator| evaluator.cancel.as_ref());
        Watchers { cancel: self.watchers.cancel.or_else(inherited), ..self.watchers }
    }

    /// Each feed with the slot of its first bit.
    fn sources(&self) -> impl Iterator<Item = (&PortWords<'_, Words>, usize)> {
        self.feeds.iter().scan(0, |end, feed| {
            *end += feed.width;
            Some((feed, *end - feed.width))
        })
    }
}

/// Instances that run together. Operands have value after value, and the wires slot after slot.
struct Chunk<'a> {
    plan: &'a Plan,
    device: usize,
    pacer: &'a Pacer<'a>,
    instances: Range<usize>,
    wires: Buffer,
    banks: Option<Banks<'a>>,
}

impl Chunk<'_> {
    /// Puts the values from `first_value` on into the slots from `first_slot` on. Values that are
    /// noisier than the mapping assumes are bootstrapped on the way.
    fn feed(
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
    fn run<Words>(&mut self, request: &Request<Words>) -> Result<()> {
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
    fn gather(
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
