//! Runs a plan on operands given by position: in chunks of instances, on one device or on all.

use std::ops::Range;
use std::sync::Arc;

use oxtorus_tfhe_cpu::{Batch, LazyBatch};
use oxtorus_threads::concurrently;

use super::Plan;
use super::chunk::Chunk;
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
