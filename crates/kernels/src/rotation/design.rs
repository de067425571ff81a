//! What tells one rotation kernel from another, and where each keeps its data.

use bytemuck::Pod;
use oxtorus_device::{Global, Memory, Shared, WARP, block};

use super::Rotation;
use super::key_reader::KeyReader;
use crate::ring::{Ring, RingShape};
use crate::scalar::{Multiplies, Point, Scalar};
use crate::transform::{Passes, Radices};

/// What a step of the rotation computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// One key bit: ACC += K ⊡ ((X^a − 1)·ACC).
    Plain,
    /// Two key bits: ACC = (G + Σ (X^a − 1)·K) ⊡ ACC, over three keys.
    Bundled,
    /// As `Bundled`, with the sum formed beforehand by [`Premix`](super::Premix).
    Premixed,
}

/// Where a kernel keeps its accumulators and spectra, and how it gets the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In shared memory, with the key read ahead into what remains. Needs sm_90.
    Fed,
    /// In shared memory, with the key read when it is used.
    Direct,
    /// In global memory, for rings too large for a card's shared memory.
    Global,
}

/// The compile-time choices of a rotation kernel. The gadget and n are chosen at run time.
pub trait Design: Passes + Sized {
    type Ring: Ring;
    type Scalar: Multiplies<WordOf<Self>>;
    type Space: Space;
    type KeyReader: KeyReader;
    const STEP: Step;
    const GATES: u32;
    const THREADS: u32;
    const PLACEMENT: Placement;

    const BLUEPRINT: Blueprint = Blueprint {
        ring: Self::Ring::SHAPE,
        exact: Self::Scalar::EXACT,
        limbs: Self::Scalar::LIMBS,
        step: Self::STEP,
        gates: Self::GATES,
        threads: Self::THREADS,
        radices: Self::RADICES,
        placement: Self::PLACEMENT,
    };
}

pub type WordOf<D> = <<D as Design>::Ring as Ring>::Word;

/// A kernel's design as a value, for the host to choose by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blueprint {
    /// The ring.
    pub ring: RingShape,
    /// Whether it is the NTT.
    pub exact: bool,
    /// The limbs of a key word.
    pub limbs: u32,
    /// What a step computes.
    pub step: Step,
    /// The rotations of a block.
    pub gates: u32,
    /// The threads of a block.
    pub threads: u32,
    /// The passes of its transform.
    pub radices: Radices,
    /// Where it keeps its data.
    pub placement: Placement,
}

/// The sizes that follow from the parameters, and the offsets in shared memory.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Layout {
    /// n.
    pub dimension: u32,
    /// The steps of a rotation.
    pub steps: u32,
    /// The rows of a key.
    pub rows: u32,
    /// The bytes of a block's accumulators and spectra, which come first.
    pub workspace_bytes: u32,
    /// The shared memory of a block.
    pub shared_bytes: u32,
    pub(super) angles: u32,
    pub(super) arrivals: u32,
    pub(super) slots: u32,
    pub(super) rows_per_chunk: u32,
    pub(super) depth: u32,
}

/// More chunks in flight than this gain nothing.
const DEEPEST_FEED: u32 = 16;

impl Blueprint {
    /// The keys that a step reads.
    pub const fn terms(&self) -> u32 {
        if matches!(self.step, Step::Bundled) { 3 } else { 1 }
    }

    /// The products of a step.
    pub const fn outputs(&self) -> u32 {
        self.ring.columns * self.limbs
    }

    /// The points of one key row at a warp's 32 frequencies.
    pub const fn row_points(&self) -> u32 {
        self.terms() * self.outputs() * WARP
    }

    /// The groups of 32 frequencies that a warp multiplies.
    pub const fn groups_per_warp(&self) -> u32 {
        self.ring.degree / 2 / self.threads
    }

    pub(super) const fn accumulator_bytes(&self) -> u32 {
        self.gates * self.ring.columns * self.ring.degree * self.ring.bits / 8
    }

    /// The layout for n = `dimension` and keys of `rows` rows, if it fits in `shared_bytes`.
    pub fn layout(&self, dimension: u32, rows: u32, shared_bytes: u32) -> Option<Layout> {
        const POINT: u32 = size_of::<Point>() as u32;
        let steps = if self.step == Step::Plain { dimension } else { dimension / 2 };
        let buffers = self.gates * rows.max(self.outputs());
        let workspace_bytes =
            self.accumulator_bytes() + buffers * self.radices.buffer_len() * POINT;
        let angles = if self.placement == Placement::Global { 0 } else { workspace_bytes };
        let arrivals = (angles + self.gates * angles_len(dimension) * 2).next_multiple_of(8);
        let layout = Layout {
            dimension,
            steps,
            rows,
            workspace_bytes,
            shared_bytes: arrivals,
            angles,
            ..Layout::default()
        };
        if self.placement != Placement::Fed {
            return (arrivals <= shared_bytes).then_some(layout);
        }

        let warps = self.threads / WARP;
        let slots = (arrivals + warps * DEEPEST_FEED * 8).next_multiple_of(128);
        let row_bytes = warps * self.row_points() * POINT;
        let rows_that_fit = shared_bytes.checked_sub(slots)? / row_bytes;
        // Waiting for a chunk has a cost, so the short rows of a single key go several at a time.
        let most = if self.terms() == 1 { (rows_that_fit / 2).max(1) } else { 1 };
        let rows_per_chunk = (1..=most).rfind(|&count| rows.is_multiple_of(count))?;
        let depth = (rows_that_fit / rows_per_chunk).min(DEEPEST_FEED);
        let shared_bytes = slots + depth * rows_per_chunk * row_bytes;
        (depth > 0).then_some(Layout {
            shared_bytes,
            arrivals,
            slots,
            rows_per_chunk,
            depth,
            ..layout
        })
    }
}

/// The angles kept for a gate: its mask and body, padded so that pairs stay aligned.
#[inline]
pub(super) const fn angles_len(dimension: u32) -> u32 {
    (dimension + 1).next_multiple_of(2)
}

/// The memory that holds a block's accumulators and spectra.
pub trait Space: Copy {
    type View<T: Pod>: Memory<T>;

    fn of_block(job: &Rotation) -> Self;
    fn at<T: Pod>(self, offset: u32) -> Self::View<T>;
}

#[derive(Clone, Copy)]
pub struct SharedSpace;

impl Space for SharedSpace {
    type View<T: Pod> = Shared<T>;

    #[inline]
    fn of_block(_: &Rotation) -> Self {
        Self
    }

    #[inline]
    fn at<T: Pod>(self, offset: u32) -> Shared<T> {
        Shared::at(offset)
    }
}

#[derive(Clone, Copy)]
pub struct GlobalSpace(Global<u8>);

impl Space for GlobalSpace {
    type View<T: Pod> = Global<T>;

    #[inline]
    fn of_block(job: &Rotation) -> Self {
        Self(job.workspace.row(block(), job.layout.workspace_bytes))
    }

    #[inline]
    fn at<T: Pod>(self, offset: u32) -> Global<T> {
        self.0.skip(offset).cast()
    }
}
