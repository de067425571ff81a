//! One polynomial of an accumulator, stored folded: element j holds coefficients j and j + N/2.

use oxtorus_device::{Memory, thread};

use super::design::{Design, Space, WordOf};
use crate::ring::Ring;
use crate::torus::Word;

type Pair<D> = [WordOf<D>; 2];

pub struct Accumulator<D: Design>(<D::Space as Space>::View<Pair<D>>);

impl<D: Design> Accumulator<D> {
    const POINTS: u32 = D::Ring::POINTS;

    #[inline]
    pub fn new(space: D::Space, gate: u32, column: u32) -> Self {
        Self(space.at(0).skip((column * D::GATES + gate) * Self::POINTS))
    }

    #[inline]
    pub fn get(&self, point: u32) -> Pair<D> {
        self.0.read(point)
    }

    #[inline]
    pub fn set(&self, point: u32, pair: Pair<D>) {
        self.0.write(point, pair)
    }

    #[inline]
    pub fn coefficient(&self, index: u32) -> WordOf<D> {
        let [low, high] = self.get(index % Self::POINTS);
        if index < Self::POINTS { low } else { high }
    }

    /// Sets every coefficient, with the whole block.
    #[inline]
    pub fn fill(&self, coefficient: impl Fn(u32) -> WordOf<D>) {
        for point in (thread()..Self::POINTS).step_by(D::THREADS as usize) {
            self.set(point, [coefficient(point), coefficient(point + Self::POINTS)]);
        }
    }

    /// A point of (X^angle − 1) times this polynomial.
    #[inline]
    pub fn rotated_minus_itself(&self, point: u32, angle: u32) -> Pair<D> {
        // Coefficient `source` of the polynomial continued to 2N terms, and the one N/2 later.
        let source = point.wrapping_sub(angle);
        let ([low, high], own) = (self.get(source % Self::POINTS), self.get(point));
        let rotated = if source & Self::POINTS == 0 { [low, high] } else { [high, low] };
        [0, 1].map(|half| {
            let wrapped = source.wrapping_add(half as u32 * Self::POINTS) & D::Ring::DEGREE != 0;
            rotated[half].negated_if(wrapped).plus(own[half].times(-1))
        })
    }
}
