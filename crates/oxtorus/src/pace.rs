//! Keeps a run close behind its device, so that it can be cancelled and its progress told.
//!
//! Work that a GPU has queued cannot be taken back. So a run that is watched waits, now and then,
//! for an earlier part of its work while later parts keep the card busy. Other runs never wait.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use oxtorus_host::WATCHED_WAVES;
use oxtorus_tfhe_cpu::Watch;

use crate::processor::{Buffer, Marker, Prepared, Queue};
use crate::{Cancel, Error, Progress, Result};

/// The marked parts of its work that a device may still have before it when the host queues more.
const PARTS_AHEAD: usize = 2;

/// Adds up what the devices of a run finish, and tells `report` each new sum.
pub(crate) fn tally(total: u64, report: impl FnMut(Progress) + Send) -> impl Fn(u64) + Sync {
    let shared = Mutex::new((0, report));
    move |more| {
        let (done, report) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
        // A chunk that runs out of memory is done again.
        *done = total.min(*done + more);
        report(Progress::new(*done, total));
    }
}

/// Who follows a run.
#[derive(Clone, Copy)]
pub(crate) struct Watchers<'a> {
    pub cancel: Option<&'a Cancel>,
    /// Told each time that so many more rotations are done.
    pub progress: Option<&'a (dyn Fn(u64) + Sync)>,
}

impl<'a> Watchers<'a> {
    pub fn of(cancel: Option<&'a Cancel>) -> Self {
        Self { cancel, progress: None }
    }

    pub fn check(&self) -> Result<()> {
        if self.cancel.is_some_and(Cancel::is_cancelled) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn watch(&self, after_piece: &'a dyn Fn(usize)) -> Watch<'a> {
        Watch { stop: self.cancel.map_or(Watch::none().stop, Cancel::flag), after_piece }
    }
}

/// A queue, for the length of one call.
pub(crate) struct Pacer<'a> {
    pub queue: &'a Queue,
    pub watchers: Watchers<'a>,
    backlog: RefCell<Backlog>,
}

/// Work that the device may not have finished.
#[derive(Default)]
struct Backlog {
    /// The end of each part, and its rotations.
    parts: VecDeque<(Marker, u64)>,
    /// The waves and the rotations after the last part.
    waves: usize,
    rotations: u64,
    failure: Option<Error>,
}

impl<'a> Pacer<'a> {
    pub fn new(queue: &'a Queue, watchers: Watchers<'a>) -> Self {
        Self { queue, watchers, backlog: RefCell::default() }
    }

    /// A pacer of the same queue whose rotations do not count as progress.
    pub fn uncounted(&self) -> Self {
        Self::new(self.queue, Watchers::of(self.watchers.cancel))
    }

    /// [`Queue::run`]. After a cancellation the device has nothing of it left to do.
    pub fn run(
        &self,
        program: &Prepared,
        instances: usize,
        inputs: &[&Buffer],
        output: &mut Buffer,
    ) -> Result<()> {
        if self.watchers.cancel.is_none() && self.watchers.progress.is_none() {
            return self.queue.run(program, instances, inputs, output, None);
        }
        let after_piece = |rotations| {
            if let Err(error) = self.add_piece(rotations) {
                self.backlog.borrow_mut().failure = Some(error);
            }
        };
        let watch = self.watchers.watch(&after_piece);
        self.queue.run(program, instances, inputs, output, Some(watch))?;
        // A program without rotations takes time too.
        self.queued(0)?;
        self.backlog.borrow_mut().failure.take().map_or(Ok(()), Err)
    }

    /// Keeps pace with work of so many rotations that the queue has been given.
    pub fn queued(&self, rotations: usize) -> Result<()> {
        if self.watchers.cancel.is_some() || self.watchers.progress.is_some() {
            self.add_piece(rotations)?;
        }
        self.watchers.check().or_else(|cancelled| self.queue.synchronize().and(Err(cancelled)))
    }

    /// Waits for the rest of the work, if anybody is to be told of it.
    pub fn finish(&self) -> Result<()> {
        if self.watchers.progress.is_some() { self.end_part(0) } else { Ok(()) }
    }

    fn add_piece(&self, rotations: usize) -> Result<()> {
        let mut backlog = self.backlog.borrow_mut();
        backlog.rotations += rotations as u64;
        let Some(wave) = self.queue.gpu_wave() else {
            drop(backlog);
            return self.end_part(0);
        };
        backlog.waves += rotations.div_ceil(wave).max(1);
        let is_long = backlog.waves >= WATCHED_WAVES;
        drop(backlog);
        if is_long { self.end_part(PARTS_AHEAD) } else { Ok(()) }
    }

    /// Marks the work so far, and waits until only `ahead` parts are left.
    fn end_part(&self, ahead: usize) -> Result<()> {
        let Backlog { parts, waves, rotations, .. } = &mut *self.backlog.borrow_mut();
        parts.push_back((self.queue.record()?, *rotations));
        (*waves, *rotations) = (0, 0);
        for (end, rotations) in parts.drain(..parts.len().saturating_sub(ahead)) {
            end.wait()?;
            if let Some(report) = self.watchers.progress.filter(|_| rotations > 0) {
                report(rotations);
            }
        }
        Ok(())
    }
}

/// The ends of a stream's latest calls. Many short calls must not pile up either.
#[derive(Default)]
pub(crate) struct RecentCalls(Mutex<VecDeque<Marker>>);

impl RecentCalls {
    /// Marks the end of a call, and waits for an earlier one.
    pub fn add(&self, queue: &Queue) -> Result<()> {
        let mut ends = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        ends.push_back(queue.record()?);
        let surplus = ends.len().saturating_sub(PARTS_AHEAD);
        ends.drain(..surplus).try_for_each(|end| end.wait())
    }
}
