//! The instances of the kernels that are generic over the ring. A new ring is new lines here.

use oxtorus_device::{Kernel, kernel};

use crate::key_transform::{KeyTransform, transform_key};
use crate::ring::{Ring, Ring512, Ring1024, Ring2048, RingShape};
use crate::rotation::{
    Blueprint, Design, Direct, Fed, GlobalSpace, Placement, Premix, Rotation, SharedSpace, Step,
    premix, rotate,
};
use crate::scalar::{Residues, Scalar};
use crate::transform::{Passes, Radices};

/// A rotation kernel, and what it is for.
#[derive(Clone, Copy, Debug)]
pub struct RotationKernel {
    /// The entry point.
    pub kernel: Kernel<Rotation>,
    /// Its design.
    pub blueprint: Blueprint,
}

macro_rules! rotations {
    ($($name:ident: $ring:ident, $scalar:ident, $step:ident, $placement:ident,
       gates $gates:literal, threads $threads:literal, radices $radices:tt;)*) => {
        &[$({
            struct Instance;
            impl Passes for Instance {
                const RADICES: Radices = Radices(&$radices);
            }
            impl Design for Instance {
                type Ring = $ring;
                type Scalar = $scalar;
                rotations!(@types $placement);
                const STEP: Step = Step::$step;
                const GATES: u32 = $gates;
                const THREADS: u32 = $threads;
                const PLACEMENT: Placement = Placement::$placement;
            }
            let kernel = rotations!(@kernel $placement $name $threads);
            RotationKernel { kernel, blueprint: Instance::BLUEPRINT }
        }),*]
    };
    (@types Fed) => { type Space = SharedSpace; type KeyReader = Fed; };
    (@types Direct) => { type Space = SharedSpace; type KeyReader = Direct; };
    (@types Global) => { type Space = GlobalSpace; type KeyReader = Direct; };
    (@kernel Fed $name:ident $threads:literal) => {
        kernel!(#[cfg(target_feature = "sm_90")] $name(Rotation), threads = $threads, blocks = 1,
            rotate::<Instance>)
    };
    (@kernel $other:ident $name:ident $threads:literal) => {
        kernel!($name(Rotation), threads = $threads, blocks = 1, rotate::<Instance>)
    };
}

/// Every rotation kernel. Among those for one purpose and number of gates, the first that fits
/// is the fastest.
pub const ROTATIONS: &[RotationKernel] = rotations! {
    fft512_premixed: Ring512, f64, Premixed, Fed, gates 1, threads 256, radices [4, 8, 8];
    fft512_bundled_1: Ring512, f64, Bundled, Fed, gates 1, threads 256, radices [4, 8, 8];
    fft512_bundled_2: Ring512, f64, Bundled, Fed, gates 2, threads 256, radices [16, 16];
    fft512_bundled_4: Ring512, f64, Bundled, Fed, gates 4, threads 256, radices [16, 16];
    fft512_plain_1: Ring512, f64, Plain, Fed, gates 1, threads 256, radices [4, 8, 8];
    fft512_plain_4: Ring512, f64, Plain, Fed, gates 4, threads 256, radices [16, 16];

    fft1024_premixed: Ring1024, f64, Premixed, Fed, gates 1, threads 512, radices [8, 8, 8];
    fft1024_bundled_1: Ring1024, f64, Bundled, Fed, gates 1, threads 512, radices [8, 8, 8];
    fft1024_bundled_2: Ring1024, f64, Bundled, Fed, gates 2, threads 512, radices [8, 8, 8];
    fft1024_bundled_4: Ring1024, f64, Bundled, Fed, gates 4, threads 256, radices [16, 32];
    fft1024_plain_1: Ring1024, f64, Plain, Fed, gates 1, threads 512, radices [8, 8, 8];
    fft1024_plain_2: Ring1024, f64, Plain, Fed, gates 2, threads 512, radices [8, 8, 8];
    fft1024_plain_4: Ring1024, f64, Plain, Fed, gates 4, threads 256, radices [16, 32];

    fft2048_premixed: Ring2048, f64, Premixed, Fed, gates 1, threads 512, radices [8, 8, 16];
    fft2048_bundled_1: Ring2048, f64, Bundled, Fed, gates 1, threads 512, radices [8, 8, 16];
    fft2048_bundled_2: Ring2048, f64, Bundled, Fed, gates 2, threads 256, radices [8, 8, 16];
    fft2048_plain_1: Ring2048, f64, Plain, Fed, gates 1, threads 512, radices [8, 8, 16];

    fft512_bundled_direct_1: Ring512, f64, Bundled, Direct, gates 1, threads 256, radices [4, 8, 8];
    fft512_bundled_direct_2: Ring512, f64, Bundled, Direct, gates 2, threads 256, radices [16, 16];
    fft512_plain_direct: Ring512, f64, Plain, Direct, gates 1, threads 256, radices [4, 8, 8];
    fft1024_bundled_direct_1: Ring1024, f64, Bundled, Direct, gates 1, threads 512, radices [8, 8, 8];
    fft1024_bundled_direct_2: Ring1024, f64, Bundled, Direct, gates 2, threads 512, radices [8, 8, 8];
    fft1024_plain_direct: Ring1024, f64, Plain, Direct, gates 1, threads 512, radices [8, 8, 8];
    fft2048_bundled_global: Ring2048, f64, Bundled, Global, gates 1, threads 512, radices [8, 8, 16];
    fft2048_plain_global: Ring2048, f64, Plain, Global, gates 1, threads 512, radices [8, 8, 16];

    ntt512_bundled_1: Ring512, Residues, Bundled, Direct, gates 1, threads 256, radices [4, 8, 8];
    ntt512_bundled_2: Ring512, Residues, Bundled, Direct, gates 2, threads 256, radices [4, 8, 8];
    ntt512_plain: Ring512, Residues, Plain, Direct, gates 1, threads 256, radices [4, 8, 8];
    ntt1024_bundled_1: Ring1024, Residues, Bundled, Direct, gates 1, threads 512, radices [8, 8, 8];
    ntt1024_bundled_2: Ring1024, Residues, Bundled, Direct, gates 2, threads 512, radices [8, 8, 8];
    ntt1024_plain: Ring1024, Residues, Plain, Direct, gates 1, threads 512, radices [8, 8, 8];
    ntt2048_bundled: Ring2048, Residues, Bundled, Global, gates 1, threads 256, radices [8, 8, 16];
    ntt2048_plain: Ring2048, Residues, Plain, Global, gates 1, threads 256, radices [8, 8, 16];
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
    /// The passes of its transform.
    pub radices: Radices,
}

macro_rules! key_transforms {
    ($($name:ident: $ring:ident, $scalar:ident, $radices:tt;)*) => {
        &[$({
            const RADICES: Radices = Radices(&$radices);
            struct Instance;
            impl Passes for Instance {
                const RADICES: Radices = RADICES;
            }
            let kernel = kernel!($name(KeyTransform), threads = RADICES.team(), blocks = 4,
                transform_key::<$ring, $scalar, Instance>);
            KeyTransformKernel { kernel, ring: $ring::SHAPE, exact: $scalar::EXACT, radices: RADICES }
        }),*]
    };
}

/// One for each ring and scalar.
pub const KEY_TRANSFORMS: &[KeyTransformKernel] = key_transforms! {
    fft512_key: Ring512, f64, [4, 8, 8];
    fft1024_key: Ring1024, f64, [8, 8, 8];
    fft2048_key: Ring2048, f64, [8, 8, 16];
    ntt512_key: Ring512, Residues, [4, 8, 8];
    ntt1024_key: Ring1024, Residues, [8, 8, 8];
    ntt2048_key: Ring2048, Residues, [8, 8, 16];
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
    fft2048_premix: Ring2048;
};
