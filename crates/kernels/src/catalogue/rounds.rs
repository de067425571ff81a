//! The instances of the kernels that work in rounds.

use oxtorus_device::{Kernel, kernel};

use super::Timing;
use crate::key_transform::KeyTransform;
use crate::ring::{Ring, Ring512, Ring1024, RingShape};
use crate::rotation::Rotation;
use crate::rounds::{Design, limbs, rotate};
use crate::transform::{Of, Passes, Radices};

/// A rotation kernel for any card.
#[derive(Clone, Copy, Debug)]
pub struct RoundsKernel {
    /// The entry point.
    pub kernel: Kernel<Rotation>,
    /// The ring.
    pub ring: RingShape,
    /// The limbs of a key word: one in f64, and several in f32.
    pub limbs: u32,
    /// Whether a step takes two key bits.
    pub bundled: bool,
    /// It takes keys whose rows are any multiple of this.
    pub lap: u32,
    /// The rotations of a block.
    pub gates: u32,
    /// The shared memory of a block.
    pub shared_bytes: u32,
    /// The passes of both transforms.
    pub radices: Radices,
    /// At least one.
    pub timings: &'static [Timing],
}

macro_rules! rounds {
    ($($name:ident: $ring:ident, $scalar:ident, $limbs:literal, $bundled:literal, $gates:literal,
       $threads:literal, $passes:ty, $ahead:literal, $lap:literal,
       {$($timed:literal: $time:literal),+};)*) => {
        &[$({
            struct Instance;
            impl Design for Instance {
                type Ring = $ring;
                type Scalar = $scalar;
                type Passes = $passes;
                const LIMBS: u32 = $limbs;
                const BUNDLED: bool = $bundled;
                const GATES: u32 = $gates;
                const THREADS: u32 = $threads;
                const AHEAD: u32 = $ahead;
                const LAP: u32 = $lap;
            }
            RoundsKernel {
                kernel: kernel!($name(Rotation), threads = $threads, blocks = 1, rotate::<Instance>),
                ring: $ring::SHAPE,
                limbs: $limbs,
                bundled: $bundled,
                lap: Instance::LAP,
                gates: $gates,
                shared_bytes: Instance::SHARED_BYTES,
                radices: <$passes>::RADICES,
                timings: &[$(Timing { rows: $timed, step_nanoseconds: $time }),+],
            }
        }),*]
    };
}

/// Every kernel that works in rounds.
pub const ROUNDS: &[RoundsKernel] = rounds! {
    // name: ring, scalar, limbs, bundled, gates, threads, passes, terms ahead, rows a lap,
    // {rows that it was timed with: nanoseconds a step}
    single512_bundled_2: Ring512, f32, 4, true, 2, 256, Of<16, 16>, 3, 1, {8: 9600};
    single512_bundled_4: Ring512, f32, 4, true, 4, 256, Of<16, 16>, 2, 2, {8: 15800};
    single512_plain_4: Ring512, f32, 4, false, 4, 256, Of<16, 16>, 1, 1, {8: 11700};
    single1024_bundled_2: Ring1024, f32, 6, true, 2, 256, Of<2, 16, 16>, 2, 1, {4: 14900};
    single1024_plain_2: Ring1024, f32, 6, false, 2, 256, Of<2, 16, 16>, 2, 1, {4: 9400};

    fft512_rounds_2: Ring512, f64, 1, true, 2, 128, Of<16, 16>, 4, 4, {8: 9300};
    fft512_rounds_4: Ring512, f64, 1, true, 4, 256, Of<16, 16>, 4, 4, {8: 11300};
    fft1024_rounds_2: Ring1024, f64, 1, true, 2, 256, Of<2, 16, 16>, 6, 2, {4: 6500};
    fft1024_plain_rounds_2: Ring1024, f64, 1, false, 2, 256, Of<2, 16, 16>, 4, 2, {4: 5300, 6: 7200};
};

/// The kernel that prepares keys for the f32 rotations of a ring.
#[derive(Clone, Copy, Debug)]
pub struct LimbKeyKernel {
    /// The entry point.
    pub kernel: Kernel<KeyTransform>,
    /// The ring.
    pub ring: RingShape,
    /// The limbs of a key word.
    pub limbs: u32,
    /// The passes of its transform, which is in f64.
    pub radices: Radices,
}

macro_rules! limb_keys {
    ($($name:ident: $ring:ident, $limbs:literal, $passes:ty;)*) => {
        &[$({
            const RADICES: Radices = <$passes>::RADICES;
            let kernel = kernel!($name(KeyTransform), threads = RADICES.team(), blocks = 4,
                limbs::transform_key::<$ring, $limbs, $passes>);
            LimbKeyKernel { kernel, ring: $ring::SHAPE, limbs: $limbs, radices: RADICES }
        }),*]
    };
}

/// One for each ring with f32 rotations.
pub const LIMB_KEYS: &[LimbKeyKernel] = limb_keys! {
    single512_key: Ring512, 4, Of<4, 8, 8>;
    single1024_key: Ring1024, 6, Of<8, 8, 8>;
};
