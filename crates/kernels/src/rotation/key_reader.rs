//! Two ways for a warp to walk its part of the key: step by step, group by group, row by row.

use oxtorus_device::{Feed, Global, Memory, Runs, Shared, WARP, block, lane, warp};

use super::{Design, Rotation, Step};
use crate::scalar::Point;

/// The most points of a key row at one frequency: three terms, two columns, three limbs.
const WIDEST_ROW: usize = 18;

/// One row of the key at this thread's frequency, by term and then output.
pub type KeyRow = [Point; WIDEST_ROW];

pub trait KeyReader {
    fn start<D: Design>(job: &Rotation) -> Self;

    /// Calls `act` with the index and values of each row of the next group of frequencies.
    fn next_group<D: Design>(&mut self, job: &Rotation, act: impl FnMut(u32, &KeyRow));
}

/// This warp's part of the key, as one run of chunks for each step.
#[inline]
fn runs<D: Design>(job: &Rotation, rows_per_chunk: u32) -> Runs<Point> {
    let (layout, row_points) = (&job.layout, const { D::BLUEPRINT.row_points() });
    let rows = layout.rows * const { D::BLUEPRINT.groups_per_warp() };
    let stride = rows * row_points * (D::THREADS / WARP);
    let own_key = if D::STEP == Step::Premixed { block() } else { 0 };
    Runs {
        start: job.key.row(own_key * layout.steps, stride).skip(warp() * rows * row_points),
        chunk_len: rows_per_chunk * row_points,
        chunks: rows / rows_per_chunk,
        stride,
        count: layout.steps,
    }
}

#[inline]
fn read_row<D: Design>(read: impl Fn(u32) -> Point) -> KeyRow {
    let mut row = [Point::default(); WIDEST_ROW];
    for index in 0..const { D::BLUEPRINT.row_points() / WARP } {
        row[index as usize] = read(index * WARP);
    }
    row
}

/// The copy engine keeps the key flowing into shared memory, even during the transforms.
pub struct Fed(Feed<Point>);

impl KeyReader for Fed {
    #[inline]
    fn start<D: Design>(job: &Rotation) -> Self {
        let layout = &job.layout;
        let (runs, first_slot) = (runs::<D>(job, layout.rows_per_chunk), warp() * layout.depth);
        let slots = Shared::at(layout.slots).skip(first_slot * runs.chunk_len);
        Self(Feed::start(runs, slots, Shared::at(layout.arrivals).skip(first_slot), layout.depth))
    }

    #[inline]
    fn next_group<D: Design>(&mut self, job: &Rotation, mut act: impl FnMut(u32, &KeyRow)) {
        let rows_per_chunk = if D::STEP == Step::Bundled { 1 } else { job.layout.rows_per_chunk };
        let mut row = 0;
        while row < job.layout.rows {
            let mut chunk = self.0.acquire().skip(lane());
            for _ in 0..rows_per_chunk {
                act(row, &read_row::<D>(|index| chunk.read(index)));
                chunk = chunk.skip(const { D::BLUEPRINT.row_points() });
                row += 1;
            }
            self.0.release();
        }
    }
}

/// Loads each row when it is needed.
pub struct Direct {
    runs: Runs<Point>,
    rows_read: u32,
}

impl KeyReader for Direct {
    #[inline]
    fn start<D: Design>(job: &Rotation) -> Self {
        Self { runs: runs::<D>(job, 1), rows_read: 0 }
    }

    #[inline]
    fn next_group<D: Design>(&mut self, job: &Rotation, mut act: impl FnMut(u32, &KeyRow)) {
        let runs = &mut self.runs;
        for row in 0..job.layout.rows {
            let points: Global<Point> = runs.start.skip(self.rows_read * runs.chunk_len + lane());
            act(row, &read_row::<D>(|index| points.read_streaming(index)));
            self.rows_read += 1;
        }
        if self.rows_read == runs.chunks {
            (self.rows_read, runs.start) = (0, runs.start.skip(runs.stride));
        }
    }
}
