//! Security levels, looked up in recorded runs of the lattice estimator.
//!
//! The runs used malb/lattice-estimator at 27a581b with its defaults (MATZOV cost, unlimited
//! samples); docs/logic/parameters.md has the method. An instance between the runs of a sweep gets
//! 128 bits if it lies above a line drawn on their safe side.

use std::fmt;

use crate::KeyKind::{self, Binary, Ternary};
use crate::{Parameters, Shape};

/// What is known of the cost of recovering a key. Weaker levels compare as smaller.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
#[non_exhaustive]
pub enum Security {
    /// The key is too short to protect anything.
    Insecure,
    /// No recorded estimate covers the instance.
    Unknown,
    /// log2 of the cost of the cheapest estimated attack on this instance or an easier one.
    Bits(f64),
}

/// Dimension, torus width, key, log2 of the noise, and the estimate in bits.
const ESTIMATES: &[(usize, u32, KeyKind, f64, f64)] = &[
    (630, 16, Binary, -13.495, 128.5),
    (630, 16, Binary, -13.4, 129.3),
    (636, 16, Binary, -13.495, 129.8),
    (636, 16, Binary, -13.4, 130.7),
    (630, 32, Binary, -15.0, 118.3),
    (630, 32, Binary, -13.4, 129.3),
    (680, 32, Binary, -14.6, 129.9),
    (688, 32, Binary, -14.8, 129.9),
    (739, 32, Binary, -15.737, 132.1),
    (760, 32, Binary, -17.0, 127.5),
    (770, 32, Binary, -16.509, 132.5),
    (805, 32, Binary, -17.38, 132.0),
    (837, 32, Binary, -18.176, 132.1),
    (1024, 32, Binary, -25.0, 122.2),
    (1024, 32, Ternary, -25.0, 127.8),
    (1024, 32, Ternary, -24.8, 128.9),
    (1280, 32, Binary, -30.0, 128.0),
    (1536, 32, Binary, -30.0, 155.8),
    (2048, 32, Binary, -30.0, 211.3),
    (1536, 64, Ternary, -37.5, 130.5),
    (1536, 64, Ternary, -36.9, 132.8),
    (2048, 64, Binary, -50.2, 128.1),
    (2048, 64, Binary, -48.32, 133.1),
    (2048, 64, Ternary, -51.0, 129.6),
    (4096, 64, Binary, -62.0, 128.0),
];

/// The rounding of the recorded exponents.
const LOG2_TOLERANCE: f64 = 1e-3;

/// No usable noise makes a key shorter than this secure.
const SHORTEST_KEY: usize = 256;

impl Security {
    /// The level of the small LWE instance.
    #[doc(hidden)]
    pub fn of_small_key(parameters: &Parameters) -> Self {
        Self::of(parameters.small_shape(), Binary, parameters.lwe_noise())
    }

    /// The level of the ring instance, taken as LWE of dimension kN.
    #[doc(hidden)]
    pub fn of_ring_key(parameters: &Parameters) -> Self {
        let of = |shape, noise| Self::of(shape, parameters.ring_key(), noise);
        of(parameters.bootstrap_shape(), parameters.ring_noise())
            .min(of(parameters.ring_shape(), parameters.encryption_noise()))
    }

    /// The estimate, if there is one.
    pub fn bits(self) -> Option<f64> {
        if let Self::Bits(bits) = self { Some(bits) } else { None }
    }

    pub(crate) fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    /// An estimate covers every instance on the same torus with no smaller a dimension, noise or
    /// set of key values.
    pub(crate) fn of(shape: Shape, key: KeyKind, noise: f64) -> Self {
        if shape.dimension < SHORTEST_KEY {
            return Self::Insecure;
        }
        if key == KeyKind::Subset {
            return Self::Unknown;
        }
        let covering = ESTIMATES.iter().filter(|&&(dimension, torus_bits, kind, log2_noise, _)| {
            shape.dimension >= dimension
                && shape.torus_bits == torus_bits
                && (key == Ternary || kind == Binary)
                && noise.log2() >= log2_noise - LOG2_TOLERANCE
        });
        let on_line = above_128_bit_line(shape, noise).then_some(128.0);
        let best = covering.map(|&(.., bits)| bits).chain(on_line).reduce(f64::max);
        best.map_or(Self::Unknown, Self::Bits)
    }
}

/// The line lies on the safe side of a sweep over binary keys, within the sweep's dimensions.
fn above_128_bit_line(shape: Shape, noise: f64) -> bool {
    let last = match shape.torus_bits {
        32 => 1024,
        64 => 2048,
        _ => return false,
    };
    shape.dimension >= 512 && noise.log2() >= 2.85 - 0.0258 * shape.dimension.min(last) as f64
}

impl fmt::Display for Security {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Insecure => f.pad("insecure"),
            Self::Unknown => f.pad("unknown"),
            Self::Bits(bits) => f.pad(&format!("{bits:.1} bits")),
        }
    }
}
