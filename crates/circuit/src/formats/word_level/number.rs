//! Integers in as few bits as hold them.
//!
//! Verilog widens most operands, often to 32 bits. Computing only as wide as a result can be saves
//! the gates that would work out copies of its sign.

use super::lowering::Lowering;
use super::signal::resized;
use crate::Lit;
use crate::formats::error::Result;

/// About how many gates a product or a quotient takes for each pair of its operands' bits.
const GATES_A_BIT_PAIR: usize = 3;

/// Two's complement, with a sign bit that differs from the bit below it.
#[derive(Clone)]
pub struct Number(Vec<Lit>);

impl Number {
    pub fn new(word: &[Lit], signed: bool) -> Self {
        let mut bits = resized(word, word.len() + 1, signed, Lit::FALSE);
        while let [.., below, top] = bits[..]
            && below == top
        {
            bits.pop();
        }
        Self(bits)
    }

    pub fn constant(value: i64) -> Self {
        let bits = (0..i64::BITS).map(|bit| Lit::constant(value >> bit & 1 == 1));
        Self::new(&Vec::from_iter(bits), true)
    }

    pub fn of_bit(bit: Lit) -> Self {
        Self::new(&[bit], false)
    }

    pub fn bits(&self) -> &[Lit] {
        &self.0
    }

    pub fn sign(&self) -> Lit {
        self.0[self.0.len() - 1]
    }

    pub fn below_sign(&self) -> &[Lit] {
        &self.0[..self.0.len() - 1]
    }

    pub fn to_width(&self, width: usize) -> Vec<Lit> {
        resized(&self.0, width, true, Lit::FALSE)
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn is_natural(&self) -> bool {
        self.sign() == Lit::FALSE
    }
}

/// Each result is right in its low `width` bits, at least one.
impl Lowering<'_, '_> {
    pub fn add(&mut self, a: &Number, b: &Number, width: usize) -> Number {
        let width = width.min(a.len().max(b.len()) + 1);
        let sum = self.words.add(&mut self.module.gates, &a.to_width(width), &b.to_width(width));
        Number::new(&sum, true)
    }

    pub fn subtract(&mut self, a: &Number, b: &Number, width: usize) -> Number {
        let width = width.min(a.len().max(b.len()) + 1);
        let gates = &mut self.module.gates;
        Number::new(&self.words.subtract(gates, &a.to_width(width), &b.to_width(width)), true)
    }

    pub fn multiply(&mut self, a: &Number, b: &Number, width: usize) -> Result<Number> {
        self.check_room(a.len().min(width), b.len().min(width) * GATES_A_BIT_PAIR)?;
        let is_natural = a.is_natural() && b.is_natural();
        let sign_bits = if is_natural { 2 } else { 0 };
        let width = (a.len() + b.len() - sign_bits).clamp(1, width);
        let product =
            self.words.multiply(&mut self.module.gates, &a.to_width(width), &b.to_width(width));
        Ok(Number::new(&product, !is_natural))
    }

    /// The quotient, rounded toward zero, and the whole remainder.
    pub fn divide(&mut self, a: &Number, b: &Number, width: usize) -> Result<(Number, Number)> {
        self.check_room(a.len(), b.len() * GATES_A_BIT_PAIR)?;
        let (signed, longest) = (!(a.is_natural() && b.is_natural()), a.len().max(b.len()));
        // The lowest number divided by −1 needs one more bit.
        let width =
            if signed { longest + usize::from(width > longest) } else { (longest - 1).max(1) };
        let gates = &mut self.module.gates;
        let (quotient, remainder) =
            self.words.divide(gates, &a.to_width(width), &b.to_width(width), signed);
        Ok((Number::new(&quotient, signed), Number::new(&remainder, signed)))
    }

    pub fn at_least(&mut self, a: &Number, b: &Number) -> Lit {
        let width = a.len().max(b.len());
        self.words.at_least(&mut self.module.gates, &a.to_width(width), &b.to_width(width), true)
    }

    pub fn select(&mut self, condition: Lit, if_true: &Number, if_false: &Number) -> Number {
        let width = if_true.len().max(if_false.len());
        let pairs = if_true.to_width(width).into_iter().zip(if_false.to_width(width));
        Number::new(
            &Vec::from_iter(pairs.map(|(a, b)| self.module.gates.mux(condition, a, b))),
            true,
        )
    }
}
