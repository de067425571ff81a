//! The sizes of the memory ring. Stored keys and ciphertexts depend on them, so they never change.

use crate::{Error, Gadget, KeyKind, MessageKind, Order, Parameters, Result, Shape};

/// N, the bits in one TRLWE ciphertext.
pub const DEGREE: usize = 2048;
/// A TRLWE ciphertext as an element of a batch.
pub const TRLWE: Shape = Shape { dimension: 2 * DEGREE - 1, torus_bits: 64 };
/// The bit 1.
pub const HALF: u64 = 1 << 63;

/// The digits of both gadgets below.
pub const LEVELS: usize = 4;
/// The rows of a TRGSW ciphertext.
pub const ROWS: usize = 2 * LEVELS;
/// The gadget of a TRGSW ciphertext of a bit.
pub const SELECTOR_GADGET: Gadget = Gadget::new(LEVELS as u32, 4);
/// The gadget of the keys for the trace and for the product with the secret.
pub const KEY_GADGET: Gadget = Gadget::new(LEVELS as u32, 10);
/// The gadget of the bootstrapping key. It balances rounding against the FFT's error.
const ROTATION_GADGET: Gadget = Gadget::new(2, 15);
/// A rotation turns by multiples of [`LEVELS`], to serve all at once. So many bits choose the angle.
pub const COARSE_BITS: u32 = (2 * DEGREE / LEVELS).ilog2();

/// The automorphisms of a trace. Round r, from 0, is X → X^(2^(r + 1) + 1).
pub const ROUNDS: usize = DEGREE.ilog2() as usize;
/// The two encryptions of zero among a key's rows. TRGSW(−S) and each round's rows come before.
pub const SALT_ROWS: std::ops::Range<usize> = KEY_ROWS - 2..KEY_ROWS;
/// The TRLWE ciphertexts of a key, apart from those of its bootstrapping key.
pub(crate) const KEY_ROWS: usize = ROWS + ROUNDS * LEVELS + 2;

/// A set for gates, and the set that rotates its small ciphertexts in the memory ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryParameters {
    gates: Parameters,
    ring: Parameters,
}

impl MemoryParameters {
    /// Takes the small key and the form of key switch from `gates`.
    pub fn new(gates: Parameters) -> Result<Self> {
        if gates.order() != Order::SwitchFirst {
            return Err(Error::InvalidParameters {
                field: "order",
                expected: "switch-first for a memory key".into(),
                found: "rotate-first".into(),
            });
        }
        let ring = gates.modified(|set| {
            (set.ring_degree, set.ring_rank, set.ring_bits) = (DEGREE, 1, 64);
            (set.ring_key, set.ring_noise) = (KeyKind::Ternary, 1.0 / (1u64 << 51) as f64);
            (set.mask_gadget, set.body_gadget) = (ROTATION_GADGET, ROTATION_GADGET);
            set.bundled = set.lwe_dimension.is_multiple_of(2);
            set.message = MessageKind::Bit;
        })?;
        Ok(Self { gates, ring })
    }

    /// The set of the client key.
    pub fn gates(&self) -> Parameters {
        self.gates
    }

    /// The set whose ring is the memory ring.
    pub fn ring(&self) -> Parameters {
        self.ring
    }
}

/// Where a round of the trace takes each coefficient in turn, and with which sign.
pub(super) fn automorphism(round: usize) -> impl Iterator<Item = (usize, i32)> {
    let exponents = (0..DEGREE).map(move |index| index * ((2 << round) + 1));
    exponents.map(|exponent| (exponent % DEGREE, if exponent & DEGREE == 0 { 1 } else { -1 }))
}
