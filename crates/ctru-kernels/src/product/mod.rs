//! The exact product of a wide and a small polynomial, in two ways.

pub mod ntt;
pub mod tensor;

use crate::Job;
use crate::workspace::Workspace;

/// A way for a warp to multiply polynomials of degree below `N`.
pub trait Product<const N: usize> {
    /// The size of the workspace's `work` region.
    const WORK_BYTES: u32;
    /// The small operand may hold signed digits of this many bits, as well as sampled polynomials.
    const DIGIT_BITS: u32;

    /// Leaves a polynomial that is congruent to `wide` times `small` modulo q at the start of
    /// `work`, and keeps the operands. It is the integer product if `wide` is below q/2.
    fn multiply(job: &Job, space: Workspace<N>);
}
