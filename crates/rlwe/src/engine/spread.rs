//! Work on a batch in host memory: shared among the devices, and moved in chunks.

use std::ops::Range;

use oxtorus_rlwe_cpu::Form;
use oxtorus_threads::concurrently;

use super::buffer::{Buffer, Download, Inputs, Labelled};
use super::devices::Devices;
use super::worker::Worker;
use crate::{Error, Result};

/// A chunk has as many elements as there are fresh ciphertexts in this many bytes.
const CHUNK_BYTES: usize = 128 << 20;

/// The results of one chunk.
type Results<L> = Vec<Labelled<L>>;

/// What to do to a chunk, given the index of its first element.
pub type Work<'a, I, L> = &'a (dyn Fn(&Worker, usize, &I) -> Result<Results<L>> + Sync);

impl Devices {
    /// Does `work` on all elements, and returns its results in host memory.
    pub fn spread<I: Inputs, L: Clone + PartialEq + Send>(
        &self,
        inputs: &I,
        work: Work<I, L>,
    ) -> Result<Results<L>> {
        let len = inputs.batch_len()?;
        if self.is_cpu() {
            return work(&self.worker(0)?, 0, inputs);
        }
        let size = len.div_ceil(self.count());
        let share = |device: usize| {
            self.run_share(device, device * size..len.min((device + 1) * size), inputs, work)
        };
        join(&concurrently(0..len.div_ceil(size), share)?.concat())
    }

    /// Two queues take turns, so that transfers overlap work. Chunks shrink until they fit.
    fn run_share<I: Inputs, L>(
        &self,
        device: usize,
        mut share: Range<usize>,
        inputs: &I,
        work: Work<I, L>,
    ) -> Result<Vec<Results<L>>> {
        let mut workers = [self.worker(device)?, self.worker(device)?];
        let parameters = workers[0].parameters();
        let fresh = parameters.shape(1, 2, parameters.basis(parameters.top_level()), Form::Ntt);
        let mut size = (CHUNK_BYTES / fresh.bytes()).clamp(1, share.len());
        let (mut chunks, mut under_way) = (Vec::new(), None);
        while !share.is_empty() {
            let chunk = share.start..share.end.min(share.start + size);
            let started = start(&workers[0], chunk.clone(), inputs, work);
            let was_alone = under_way.is_none();
            chunks.extend(under_way.take().map(finish).transpose()?);
            match started {
                Ok(downloads) => (under_way, share.start) = (Some(downloads), chunk.end),
                Err(Error::OutOfMemory(_)) if size > 1 || !was_alone => size = size.div_ceil(2),
                Err(error) => return Err(error),
            }
            workers.reverse();
        }
        chunks.extend(under_way.map(finish).transpose()?);
        workers.into_iter().for_each(|worker| self.give_back(device, worker));
        Ok(chunks)
    }
}

fn start<I: Inputs, L>(
    worker: &Worker,
    chunk: Range<usize>,
    inputs: &I,
    work: Work<I, L>,
) -> Result<Vec<(Download, L)>> {
    let held = inputs.map_buffers(&|buffer| {
        worker.slice(buffer, if buffer.shape().len == 1 { 0..1 } else { chunk.clone() })
    })?;
    let results = work(worker, chunk.start, &held)?.into_iter();
    results.map(|result| Ok((worker.download(&result.buffer)?, result.label))).collect()
}

fn finish<L>(downloads: Vec<(Download, L)>) -> Result<Results<L>> {
    let wait = |(download, label): (Download, L)| Ok(Labelled { buffer: download.wait()?, label });
    downloads.into_iter().map(wait).collect()
}

fn join<L: Clone + PartialEq>(chunks: &[Results<L>]) -> Result<Results<L>> {
    let outline = |results: &Results<L>| -> Vec<_> {
        results.iter().map(|it| (it.buffer.shape().with_len(1), it.label.clone())).collect()
    };
    if chunks.iter().any(|chunk| outline(chunk) != outline(&chunks[0])) {
        return Err(Error::argument(
            "the same steps on every chunk",
            "results that differ in kind",
        ));
    }
    let whole = |(number, first): (usize, &Labelled<L>)| {
        let parts: Vec<_> = chunks.iter().map(|chunk| &chunk[number].buffer).collect();
        Ok(Labelled { buffer: Buffer::concat(&parts)?, label: first.label.clone() })
    };
    chunks[0].iter().enumerate().map(whole).collect()
}
