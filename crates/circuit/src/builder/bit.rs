//! One bit of a function that is being recorded.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not};

use super::Wires;
use super::recorder::gate;
use crate::Lit;

/// A truth value inside a function: the counterpart of `bool`.
///
/// It has `!`, `&`, `|` and `^`, and either operand may be a public `bool`. The function cannot
/// branch on it; [`Bit::select`] takes the place of `if`.
#[derive(Clone, Copy)]
pub struct Bit {
    lit: Lit,
    recording: u32,
}

impl Bit {
    /// The public constant 0.
    pub const FALSE: Self = Self { lit: Lit::FALSE, recording: Self::PUBLIC };
    /// The public constant 1.
    pub const TRUE: Self = Self { lit: Lit::TRUE, recording: Self::PUBLIC };

    pub(super) const PUBLIC: u32 = 0;
    /// Belongs to no recording, and spreads through gates to fail the one whose result it reaches.
    pub(super) const INVALID: Self = Self { lit: Lit::FALSE, recording: 1 };
    pub(super) const FIRST_RECORDING: u32 = 2;

    pub(super) fn new(lit: Lit, recording: u32) -> Self {
        lit.as_constant().map_or(Self { lit, recording }, Self::from)
    }

    pub(super) fn lit_in(self, recording: u32) -> Option<Lit> {
        (self.recording == recording || self.recording == Self::PUBLIC).then_some(self.lit)
    }

    pub(super) fn as_public(self) -> Option<bool> {
        self.lit_in(Self::PUBLIC)?.as_constant()
    }

    /// Equal for one wire. Its order puts a wire next to its inverse.
    pub(super) fn identity(self) -> (u32, Lit) {
        (self.recording, self.lit)
    }

    pub(super) fn is(self, other: Self) -> bool {
        self.identity() == other.identity()
    }

    /// `if self { if_true } else { if_false }`, for a value of any type. Both sides are computed.
    pub fn select<T: Wires>(self, if_true: T, if_false: impl Into<T>) -> T {
        let bits = self.select_words(&if_true.to_wires(), &if_false.into().to_wires());
        T::from_wires(&bits)
    }

    pub(super) fn select_words(self, if_true: &[Self], if_false: &[Self]) -> Vec<Self> {
        let mux = |(&t, &f)| gate([self, t, f], |netlist, [s, t, f]| netlist.mux(s, t, f));
        if_true.iter().zip(if_false).map(mux).collect()
    }

    /// The value that at least two of the three have.
    pub fn majority(a: Self, b: Self, c: Self) -> Self {
        gate([a, b, c], |netlist, [a, b, c]| netlist.maj(a, b, c))
    }

    /// Whether every bit is set; true for none.
    pub fn all(bits: impl IntoIterator<Item = Self>) -> Self {
        fold_as_tree(bits, Self::TRUE, Self::bitand)
    }

    /// Whether some bit is set.
    pub fn any(bits: impl IntoIterator<Item = Self>) -> Self {
        fold_as_tree(bits, Self::FALSE, Self::bitor)
    }

    /// Whether an odd number of the bits is set.
    pub fn parity(bits: impl IntoIterator<Item = Self>) -> Self {
        fold_as_tree(bits, Self::FALSE, Self::bitxor)
    }
}

fn fold_as_tree(bits: impl IntoIterator<Item = Bit>, neutral: Bit, op: fn(Bit, Bit) -> Bit) -> Bit {
    let mut bits: Vec<Bit> = bits.into_iter().filter(|bit| !bit.is(neutral)).collect();
    while bits.len() > 1 {
        bits = bits.chunks(2).map(|pair| op(pair[0], *pair.get(1).unwrap_or(&neutral))).collect();
    }
    bits.pop().unwrap_or(neutral)
}

impl From<bool> for Bit {
    fn from(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }
}

impl Default for Bit {
    fn default() -> Self {
        Self::FALSE
    }
}

/// Public bits print as `0` or `1`, and the others as `?`.
impl fmt::Debug for Bit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_public().map_or("?", |value| if value { "1" } else { "0" }))
    }
}

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        Self { lit: !self.lit, ..self }
    }
}

macro_rules! gate_operator {
    ($Op:ident $op:ident, $Assign:ident $assign:ident, $gate:ident) => {
        impl<T: Into<Bit>> $Op<T> for Bit {
            type Output = Bit;

            fn $op(self, other: T) -> Bit {
                gate([self, other.into()], |netlist, [a, b]| netlist.$gate(a, b))
            }
        }

        impl $Op<Bit> for bool {
            type Output = Bit;

            fn $op(self, other: Bit) -> Bit {
                other.$op(self)
            }
        }

        impl<T: Into<Bit>> $Assign<T> for Bit {
            fn $assign(&mut self, other: T) {
                *self = self.$op(other);
            }
        }
    };
}

gate_operator!(BitAnd bitand, BitAndAssign bitand_assign, and);
gate_operator!(BitOr bitor, BitOrAssign bitor_assign, or);
gate_operator!(BitXor bitxor, BitXorAssign bitxor_assign, xor);
