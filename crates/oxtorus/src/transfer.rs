//! One GPU's share of a blocking call: chunks go up, are computed and come down, several at once.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::{hint, iter};

use oxtorus_tfhe_cpu::Batch;
use oxtorus_threads::concurrently;

use crate::job::Job;
use crate::pace::{Pacer, Watchers};
use crate::processor::{Processor, Queue};
use crate::{Error, Result};

/// Only the first upload and the last download are not hidden behind computation, so chunks are
/// kept short.
const WAVES_PER_CHUNK: usize = 2;

/// Each has a queue and moves one chunk at a time. One thread cannot copy as fast as a Hopper card
/// computes, mostly because the output's pages are new.
const THREADS: usize = 4;

const PAGE_BYTES: usize = 4096;

/// Some elements of a call, and the bytes for their results.
pub(crate) struct Part<'a> {
    pub elements: Range<usize>,
    pub output: &'a mut [u8],
}

impl Part<'_> {
    /// Splits off the first `count` elements, which must be at least one and no more than it has.
    pub fn take(&mut self, count: usize) -> Self {
        let bytes = self.output.len() / self.elements.len() * count;
        let output = self.output.split_off_mut(..bytes).expect("it has that many");
        self.elements.start += count;
        Self { elements: self.elements.start - count..self.elements.start, output }
    }
}

pub(crate) struct Transfer<'a> {
    pub device: &'a Processor,
    pub job: &'a Job<'a>,
    pub inputs: &'a [&'a Batch],
    pub watchers: Watchers<'a>,
}

impl Transfer<'_> {
    pub fn run(&self, mut share: Part) -> Result<()> {
        let rotations = WAVES_PER_CHUNK * self.device.wave();
        let cut = || {
            let count = self.job.elements_within(share.elements.clone(), rotations);
            (count > 0).then(|| share.take(count))
        };
        let chunks: Vec<_> = iter::from_fn(cut).collect();
        let threads = chunks.len().min(THREADS);
        let chunks = Mutex::new(chunks.into_iter());
        let next = || chunks.lock().unwrap_or_else(PoisonError::into_inner).next();

        // A thread that finds no memory stops, and leaves its chunk for when the others are done.
        let unfinished = concurrently(0..threads, |_| {
            let queue = self.device.lease()?;
            while let Some(mut chunk) = next() {
                match self.compute(&queue, &mut chunk) {
                    Err(Error::OutOfMemory(_)) => return Ok(Some(chunk)),
                    outcome => outcome?,
                }
            }
            Ok::<_, Error>(None)
        })?;
        let mut rest = unfinished.into_iter().flatten().chain(iter::from_fn(next));
        rest.try_for_each(|chunk| self.compute_in_halves(&*self.device.lease()?, chunk))
    }

    /// Halves a chunk for as long as the device has too little memory for it.
    fn compute_in_halves(&self, queue: &Queue, mut chunk: Part) -> Result<()> {
        match self.compute(queue, &mut chunk) {
            Err(Error::OutOfMemory(_)) if chunk.elements.len() > 1 => {
                self.compute_in_halves(queue, chunk.take(chunk.elements.len() / 2))?;
                self.compute_in_halves(queue, chunk)
            }
            outcome => outcome,
        }
    }

    fn compute(&self, queue: &Queue, Part { elements, output }: &mut Part) -> Result<()> {
        let upload = |input: &&Batch| queue.upload(input, elements.clone());
        let inputs: Vec<_> = self.inputs.iter().map(upload).collect::<Result<_>>()?;
        let mut results = queue.allocate(elements.len())?;
        self.job.enqueue(
            self.device,
            &Pacer::new(queue, self.watchers),
            elements.clone(),
            &Vec::from_iter(&inputs),
            &mut results,
        )?;
        let download = queue.download(&results)?;
        // The page faults are taken while the card computes, and not after.
        output.iter_mut().step_by(PAGE_BYTES).for_each(|byte| *byte = 0);
        download.wait_into(hint::black_box(output))
    }
}
