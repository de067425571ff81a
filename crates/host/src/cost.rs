//! How long a step of a rotation kernel takes, for any parameter set on any card.
//!
//! Of a kernel's times in the catalogue, the one with the nearest number of rows is scaled by the
//! set's operations and the card's clock. A card with fewer lanes for the kernel's floats then adds
//! the cycles that they need beyond the H100's.

use oxtorus_driver::Model;
use oxtorus_kernels::catalogue::Timing;
use oxtorus_kernels::ring::RingShape;
use oxtorus_tfhe_cpu::Arithmetic;

/// The card of the catalogue's times.
const TIMED_ON: Model = Model::H100;

/// The work of a kernel in one step.
#[derive(Clone, Copy)]
pub struct StepWork<'a> {
    pub ring: RingShape,
    pub arithmetic: Arithmetic,
    /// The limbs of a key word.
    pub limbs: u32,
    /// The keys that it reads.
    pub terms: u32,
    /// The rotations on a multiprocessor, or its share of them.
    pub rotations: f64,
    pub timings: &'a [Timing],
}

impl StepWork<'_> {
    pub fn nanoseconds(&self, rows: u32, card: &Model) -> u32 {
        let operations = self.operations(rows);
        let nearest = self.timings.iter().min_by_key(|timing| timing.rows.abs_diff(rows));
        let timing = nearest.expect("every kernel is timed");
        let timed_cycles = f64::from(timing.step_nanoseconds) * 1e-9 / TIMED_ON.seconds(1.0);
        let scaled = timed_cycles * operations / self.operations(timing.rows);
        let busy = |card: &Model| match self.arithmetic {
            Arithmetic::Fft => operations / card.f64_lanes(),
            Arithmetic::FftF32 => operations / card.f32_lanes(),
            // Every card has the same integer lanes.
            _ => 0.0,
        };
        (card.seconds(scaled + busy(card) - busy(&TIMED_ON)) * 1e9).round() as u32
    }

    /// The multiply-adds of a multiprocessor: 54 million in all for a rotation of `bool128` in f64.
    fn operations(&self, rows: u32) -> f64 {
        let (points, outputs) = (self.ring.degree / 2, self.ring.columns * self.limbs);
        let transforms = 3.4 * f64::from((rows + outputs) * points.ilog2());
        // The monomials count as one more row.
        let products = f64::from(4 * self.terms * outputs * (rows + 1));
        self.rotations * f64::from(points) * (transforms + products)
    }
}
