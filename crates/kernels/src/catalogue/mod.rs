//! The instances of the kernels that are generic over the ring. A new ring is new lines here.

mod one_digit;
mod rounds;

pub use one_digit::{ONE_DIGIT, OneDigitKernel};
pub use rounds::{LIMB_KEYS, LimbKeyKernel, ROUNDS, RoundsKernel};

use oxtorus_device::{Kernel, kernel};

use crate::key_transform::{KeyTransform, transform_key};
use crate::ring::{Ring, Ring512, Ring512x4, Ring1024, Ring2048, RingShape};
use crate::rotation::Rows::{Any, Exactly, Held};
use crate::rotation::{
    Blueprint, Design, Direct, Fed, GlobalSpace, Placement, Premix, Rotation, Rows, SharedSpace,
    Step, premix, rotate,
};
use crate::scalar::{Multiplies, Residues, Scalar};
use crate::transform::{Of, Passes, Radices};

/// A measurement of a rotation kernel on an H100, with a block on each multiprocessor.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The rows of the key.
    pub rows: u32,
    /// The time of a step.
    pub step_nanoseconds: u32,
}

/// A rotation kernel, and what it is for.
#[derive(Clone, Copy, Debug)]
pub struct RotationKernel {
    /// The entry point.
    pub kernel: Kernel<Rotation>,
    /// Its design.
    pub blueprint: Blueprint,
    /// At least one.
    pub timings: &'static [Timing],
}

macro_rules! rotations {
    ($($name:ident: $ring:ident, $scalar:ident, $step:ident, $placement:ident, $gates:literal,
       $threads:literal, $forward:ty, $inverse:ty, $rows:expr,
       {$($timed:literal: $time:literal),+};)*) => {
        &[$({
            struct Instance;
            impl Design for Instance {
                type Ring = $ring;
                type Scalar = $scalar;
                type Forward = $forward;
                type Inverse = $inverse;
                type Space = rotations!(@space $placement);
                const STEP: Step = Step::$step;
                const GATES: u32 = $gates;
                const THREADS: u32 = $threads;
                const PLACEMENT: Placement = Placement::$placement;
                const ROWS: Rows = $rows;
            }
            let kernel = kernel!($name(Rotation), threads = $threads, blocks = 1,
                rotate::<Instance, rotations!(@reader $placement)>);
            let timings = &[$(Timing { rows: $timed, step_nanoseconds: $time }),+];
            RotationKernel { kernel, blueprint: Instance::BLUEPRINT, timings }
        }),*]
    };
    (@space Global) => { GlobalSpace };
    (@space $placement:ident) => { SharedSpace };
    (@reader Fed) => { Fed };
    (@reader $placement:ident) => { Direct };
}

/// The rotation kernels that keep an accumulator. Those for a fixed number of rows are tuned to a preset.
pub const ROTATIONS: &[RotationKernel] = rotations! {
    // name: ring, scalar, step, placement, gates, threads, forward passes, inverse passes, rows,
    // {rows that it was timed with: nanoseconds a step}
    fft512_premixed_held: Ring512, f64, Premixed, Direct, 1, 384, Of<16, 16>, Of<4, 8, 8>, Held(8), {8: 2200};
    fft512_held: Ring512, f64, Bundled, Fed, 1, 384, Of<16, 16>, Of<16, 16>, Held(8), {8: 3500};
    fft512_tuned_2: Ring512, f64, Bundled, Fed, 2, 256, Of<16, 16>, Of<4, 8, 8>, Exactly(8), {8: 5400};
    fft512_tuned_3: Ring512, f64, Bundled, Fed, 3, 256, Of<16, 16>, Of<16, 16>, Exactly(8), {8: 8300};
    fft512_tuned_4: Ring512, f64, Bundled, Fed, 4, 256, Of<16, 16>, Of<16, 16>, Exactly(8), {8: 9400};
    fft512_bundled_1: Ring512, f64, Bundled, Direct, 1, 256, Of<4, 8, 8>, Of<4, 8, 8>, Any, {8: 6600};
    fft512_plain_4: Ring512, f64, Plain, Fed, 4, 256, Of<16, 16>, Of<16, 16>, Any, {8: 8000};
    fft512_plain_1: Ring512, f64, Plain, Direct, 1, 256, Of<4, 8, 8>, Of<4, 8, 8>, Any, {8: 4000};

    fft512x4_bundled_1: Ring512x4, f64, Bundled, Direct, 1, 256, Of<4, 8, 8>, Of<4, 8, 8>, Any, {4: 4600};

    fft1024_premixed: Ring1024, f64, Premixed, Fed, 1, 512, Of<8, 8, 8>, Of<8, 8, 8>, Any, {4: 3200};
    fft1024_bundled_fed_1: Ring1024, f64, Bundled, Fed, 1, 512, Of<8, 8, 8>, Of<8, 8, 8>, Any, {4: 4500};
    fft1024_bundled_fed_2: Ring1024, f64, Bundled, Fed, 2, 512, Of<8, 8, 8>, Of<8, 8, 8>, Any, {4: 6300};
    fft1024_tuned_4: Ring1024, f64, Bundled, Fed, 4, 256, Of<16, 32>, Of<16, 32>, Exactly(4), {4: 9900};
    fft1024_bundled_1: Ring1024, f64, Bundled, Direct, 1, 512, Of<8, 8, 8>, Of<8, 8, 8>, Any, {4: 4100};
    fft1024_plain_fed_1: Ring1024, f64, Plain, Fed, 1, 512, Of<8, 8, 8>, Of<8, 8, 8>, Any, {4: 3300, 6: 3900};
    fft1024_plain_fed_2: Ring1024, f64, Plain, Fed, 2, 512, Of<8, 8, 8>, Of<8, 8, 8>, Any, {4: 5100, 6: 6400};
    fft1024_plain_1: Ring1024, f64, Plain, Direct, 1, 512, Of<8, 8, 8>, Of<8, 8, 8>, Any, {4: 3200, 6: 4100};

    fft2048_tuned_1: Ring2048, f64, Bundled, Direct, 1, 256, Of<32, 32>, Of<8, 8, 16>, Exactly(8), {8: 12900};
    fft2048_bundled_1: Ring2048, f64, Bundled, Fed, 1, 256, Of<8, 8, 16>, Of<8, 8, 16>, Any, {8: 17700};
    fft2048_plain_1: Ring2048, f64, Plain, Fed, 1, 256, Of<8, 8, 16>, Of<8, 8, 16>, Any, {8: 11300};
    fft2048_bundled_global: Ring2048, f64, Bundled, Global, 1, 256, Of<8, 8, 16>, Of<8, 8, 16>, Any, {8: 34800};
    fft2048_plain_global: Ring2048, f64, Plain, Global, 1, 256, Of<8, 8, 16>, Of<8, 8, 16>, Any, {8: 33500};

    ntt512_bundled_1: Ring512, Residues, Bundled, Direct, 1, 256, Of<4, 8, 8>, Of<4, 8, 8>, Any, {8: 15800};
    ntt512_bundled_2: Ring512, Residues, Bundled, Direct, 2, 256, Of<4, 8, 8>, Of<4, 8, 8>, Any, {8: 27800};
    ntt512_plain_1: Ring512, Residues, Plain, Direct, 1, 256, Of<4, 8, 8>, Of<4, 8, 8>, Any, {8: 11000};
    ntt512x4_bundled_1: Ring512x4, Residues, Bundled, Direct, 1, 256, Of<4, 8, 8>, Of<4, 8, 8>, Any, {4: 36500};
    ntt1024_bundled_1: Ring1024, Residues, Bundled, Direct, 1, 512, Of<8, 8, 8>, Of<8, 8, 8>, Any, {4: 12600};
    ntt1024_bundled_2: Ring1024, Residues, Bundled, Direct, 2, 512, Of<8, 8, 8>, Of<8, 8, 8>, Any, {4: 22900};
    ntt1024_plain_1: Ring1024, Residues, Plain, Direct, 1, 512, Of<8, 8, 8>, Of<8, 8, 8>, Any, {4: 8900};
    ntt2048_bundled: Ring2048, Residues, Bundled, Global, 1, 256, Of<8, 8, 16>, Of<8, 8, 16>, Any, {8: 300000};
    ntt2048_plain: Ring2048, Residues, Plain, Global, 1, 256, Of<8, 8, 16>, Of<8, 8, 16>, Any, {8: 91000};
};

/// The kernel that prepares keys for one ring and scalar.
#[derive(Clone, Copy, Debug)]
pub struct KeyTransformKernel {
    /// The entry point.
    pub kernel: Kernel<KeyTransform>,
    /// The ring.
    pub ring: RingShape,
    /// Whether it is the NTT.
    pub exact: bool,
    /// The limbs of a key word.
    pub limbs: u32,
    /// The passes of its transform.
    pub radices: Radices,
}

macro_rules! key_transforms {
    ($($name:ident: $ring:ident, $scalar:ident, $passes:ty;)*) => {
        &[$({
            const RADICES: Radices = <$passes>::RADICES;
            let kernel = kernel!($name(KeyTransform), threads = RADICES.team(), blocks = 4,
                transform_key::<$ring, $scalar, $passes>);
            let (ring, exact) = ($ring::SHAPE, $scalar::EXACT);
            let limbs = <$scalar as Multiplies<<$ring as Ring>::Word>>::LIMBS;
            KeyTransformKernel { kernel, ring, exact, limbs, radices: RADICES }
        }),*]
    };
}

/// One for each ring and scalar.
pub const KEY_TRANSFORMS: &[KeyTransformKernel] = key_transforms! {
    fft512_key: Ring512, f64, Of<4, 8, 8>;
    fft512x4_key: Ring512x4, f64, Of<4, 8, 8>;
    fft1024_key: Ring1024, f64, Of<8, 8, 8>;
    fft2048_key: Ring2048, f64, Of<8, 8, 16>;
    ntt512_key: Ring512, Residues, Of<4, 8, 8>;
    ntt512x4_key: Ring512x4, Residues, Of<4, 8, 8>;
    ntt1024_key: Ring1024, Residues, Of<8, 8, 8>;
    ntt2048_key: Ring2048, Residues, Of<8, 8, 16>;
};

macro_rules! premixes {
    ($($name:ident: $ring:ident;)*) => {
        &[$((
            $ring::SHAPE,
            kernel!($name(Premix), threads = $ring::POINTS, blocks = 1, premix::<$ring>),
        )),*]
    };
}

/// One for each ring with a [`Step::Premixed`] rotation.
pub const PREMIXES: &[(RingShape, Kernel<Premix>)] = premixes! {
    fft512_premix: Ring512;
    fft1024_premix: Ring1024;
};
