//! Rust's operators on integers, and Rust's integers as public operands.

use std::array;
use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign,
    Mul, MulAssign, Neg, Not, Rem, RemAssign, Shl, ShlAssign, Shr, ShrAssign, Sub, SubAssign,
};

use super::plain::Primitive;
use super::routing::Direction;
use super::{Amount, Bit, Integer, Wires, columns, recorder};

impl<const N: usize, const SIGNED: bool> Integer<N, SIGNED> {
    fn arithmetic(self, other: Self, op: fn(&[Bit], &[Bit]) -> Vec<Bit>) -> Self {
        Self::from_wires(&op(&self.bits(), &other.bits()))
    }

    fn bitwise(self, other: Self, op: fn(Bit, Bit) -> Bit) -> Self {
        let (a, b) = (self.bits(), other.bits());
        Self::from_bits(array::from_fn(|index| op(a[index], b[index])))
    }

    fn public(value: impl Primitive) -> Self {
        match value.encode(N, SIGNED) {
            Ok(bits) => Self::from_bits(array::from_fn(|index| bits[index].into())),
            Err(error) => {
                recorder::fail(error);
                Self::from_bits([Bit::INVALID; N])
            }
        }
    }
}

impl<const N: usize, const SIGNED: bool> Not for Integer<N, SIGNED> {
    type Output = Self;

    fn not(self) -> Self {
        Self::from_bits(self.bits().map(Bit::not))
    }
}

impl<const N: usize, const SIGNED: bool> Neg for Integer<N, SIGNED> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::default() - self
    }
}

macro_rules! operators {
    ($($Op:ident $op:ident, $Assign:ident $assign:ident, $Operand:path: |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<const N: usize, const SIGNED: bool, T: $Operand> $Op<T> for Integer<N, SIGNED> {
            type Output = Self;

            fn $op(self, other: T) -> Self {
                let ($a, $b) = (self, other);
                $body
            }
        }

        impl<const N: usize, const SIGNED: bool, T: $Operand> $Assign<T> for Integer<N, SIGNED> {
            fn $assign(&mut self, other: T) {
                *self = self.$op(other);
            }
        }
    )*};
}

operators! {
    Add add, AddAssign add_assign, Into<Self>: |a, b| a.arithmetic(b.into(), columns::add);
    Sub sub, SubAssign sub_assign, Into<Self>: |a, b| a.arithmetic(b.into(), columns::subtract);
    Mul mul, MulAssign mul_assign, Into<Self>: |a, b| a.arithmetic(b.into(), columns::multiply);
    Div div, DivAssign div_assign, Into<Self>: |a, b| a.div_rem(b).0;
    Rem rem, RemAssign rem_assign, Into<Self>: |a, b| a.div_rem(b).1;
    BitAnd bitand, BitAndAssign bitand_assign, Into<Self>: |a, b| a.bitwise(b.into(), Bit::bitand);
    BitOr bitor, BitOrAssign bitor_assign, Into<Self>: |a, b| a.bitwise(b.into(), Bit::bitor);
    BitXor bitxor, BitXorAssign bitxor_assign, Into<Self>: |a, b| a.bitwise(b.into(), Bit::bitxor);
    Shl shl, ShlAssign shl_assign, Amount: |a, b| a.shift(b, Direction::Left, Some(Bit::FALSE));
    Shr shr, ShrAssign shr_assign, Amount: |a, b| a.shift(b, Direction::Right, Some(a.is_negative()));
}

macro_rules! public_operands {
    ($($primitive:ty)*) => {$(
        /// A public value. If it lies outside the type's range, building the function fails.
        impl<const N: usize, const SIGNED: bool> From<$primitive> for Integer<N, SIGNED> {
            fn from(value: $primitive) -> Self {
                Self::public(value)
            }
        }

        public_operands!(@left $primitive: Add add, Sub sub, Mul mul, Div div, Rem rem);
        public_operands!(@left $primitive: BitAnd bitand, BitOr bitor, BitXor bitxor);
        public_operands!(@left $primitive: Shl shl, Shr shr);
    )*};
    (@left $primitive:ty: $($Op:ident $op:ident),*) => {$(
        #[doc(hidden)]
        impl<const N: usize, const SIGNED: bool> $Op<Integer<N, SIGNED>> for $primitive
        where
            Integer<N, SIGNED>: $Op<Output = Integer<N, SIGNED>>,
        {
            type Output = Integer<N, SIGNED>;

            fn $op(self, other: Self::Output) -> Self::Output {
                Integer::<N, SIGNED>::public(self).$op(other)
            }
        }
    )*};
}

public_operands!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
