//! The instances of the kernels for sets with one digit.

use oxtorus_device::{Kernel, kernel};

use crate::one_digit::cluster::{self, Clustered};
use crate::one_digit::tensor::{self, EightGates};
use crate::one_digit::wide::Wide;
use crate::one_digit::{OneDigit, vector};
use crate::ring::{Ring, Ring512x4, Ring2048, RingShape};
use crate::rotation::Rotation;
use crate::transform::{Of, Passes, Radices};

/// A rotation kernel for bundled keys with one digit, on the FFT.
#[derive(Clone, Copy, Debug)]
pub struct OneDigitKernel {
    /// The entry point.
    pub kernel: Kernel<Rotation>,
    /// The ring.
    pub ring: RingShape,
    /// The bits of the digit.
    pub base_log: u32,
    /// The rotations of a block, or of a cluster.
    pub gates: u32,
    /// The blocks that share a multiprocessor.
    pub resident: u32,
    /// The shared memory of a block.
    pub shared_bytes: u32,
    /// The passes of both transforms, unless it needs no tables for them.
    pub radices: Option<Radices>,
    /// Whether it reads the key as [`ArrangeKey`](crate::one_digit::ArrangeKey) leaves it.
    pub arranged: bool,
    /// The time of a step on an H100, when the card is full.
    pub step_nanoseconds: u32,
}

macro_rules! clustered {
    ($name:ident: $ring:ident, blocks = $blocks:literal, gates = $gates:literal,
     ahead = $ahead:literal, $time:literal ns) => {{
        struct Instance;
        impl Clustered for Instance {
            type Ring = $ring;
            const BLOCKS: u32 = $blocks;
            const GATES: u32 = $gates;
            const AHEAD: u32 = $ahead;
        }
        OneDigitKernel {
            kernel: kernel!(
                $name(Rotation),
                threads = Instance::THREADS,
                blocks = 1,
                cluster = $blocks,
                cluster::rotate::<Instance>
            ),
            ring: $ring::SHAPE,
            base_log: $ring::BASE_LOG,
            gates: $gates,
            resident: 1,
            shared_bytes: Instance::SHARED_BYTES,
            radices: None,
            arranged: false,
            step_nanoseconds: $time,
        }
    }};
}

macro_rules! vector {
    ($name:ident: $ring:ident, $passes:ty, gates = $gates:literal, $time:literal ns) => {{
        struct Instance;
        impl Wide for Instance {
            type Ring = $ring;
            type Passes = $passes;
            const GATES: u32 = $gates;
        }
        let kernel = kernel!(
            $name(Rotation),
            threads = Instance::THREADS,
            blocks = 1,
            vector::rotate::<Instance>
        );
        wide::<Instance>(kernel, $time)
    }};
}

const fn tensor(step_nanoseconds: u32) -> OneDigitKernel {
    let kernel = kernel!(
        digit512_tensor(Rotation),
        threads = EightGates::THREADS,
        blocks = 1,
        tensor::rotate
    );
    let shared_bytes = tensor::SHARED_BYTES;
    OneDigitKernel { shared_bytes, arranged: true, ..wide::<EightGates>(kernel, step_nanoseconds) }
}

const fn wide<W: Wide>(kernel: Kernel<Rotation>, step_nanoseconds: u32) -> OneDigitKernel {
    OneDigitKernel {
        kernel,
        ring: W::Ring::SHAPE,
        base_log: W::Ring::BASE_LOG,
        gates: W::GATES,
        resident: 1,
        shared_bytes: W::SPECTRA_BYTES,
        radices: Some(W::Passes::RADICES),
        arranged: false,
        step_nanoseconds,
    }
}

/// Every kernel for sets with one digit.
#[rustfmt::skip]
pub const ONE_DIGIT: &[OneDigitKernel] = &[
    clustered!(digit512_1_on_4: Ring512x4, blocks = 4, gates = 1, ahead = 4, 1300 ns),
    clustered!(digit512_1_on_2: Ring512x4, blocks = 2, gates = 1, ahead = 4, 1900 ns),
    clustered!(digit512_2_on_2: Ring512x4, blocks = 2, gates = 2, ahead = 2, 2450 ns),
    clustered!(digit512_3_on_2: Ring512x4, blocks = 2, gates = 3, ahead = 1, 3200 ns),
    vector!(digit512_2: Ring512x4, Of<4, 8, 8>, gates = 2, 4200 ns),
    vector!(digit512_4: Ring512x4, Of<16, 16>, gates = 4, 6300 ns),
    tensor(9000),

    clustered!(digit2048_1_on_4: Ring2048, blocks = 4, gates = 1, ahead = 4, 1850 ns),
    clustered!(digit2048_2_on_4: Ring2048, blocks = 4, gates = 2, ahead = 4, 2700 ns),
    clustered!(digit2048_2_on_2: Ring2048, blocks = 2, gates = 2, ahead = 1, 4450 ns),
    vector!(digit2048_2: Ring2048, Of<8, 8, 16>, gates = 2, 6750 ns),
    vector!(digit2048_4: Ring2048, Of<32, 32>, gates = 4, 12100 ns),
];
