//! Sums, products, quotients and comparisons, by the builder's circuits.

use super::cell::{Pin, WordCell, number_of};
use super::lowering::Lowering;
use super::number::Number;
use super::signal::{Signal, any_unknown, values};
use crate::Lit;
use crate::formats::error::{Result, bail};
use crate::formats::logic;

/// One unknown bit in an operand makes the whole result unknown.
pub fn lower(lowering: &mut Lowering, cell: &WordCell) -> Result<()> {
    let inputs = lowering.read_all(&Vec::from_iter(cell.inputs()));
    let mut unknown = any_unknown(&mut lowering.module.gates, &inputs);
    let width = cell.pins("Y").len();
    let result = match &*cell.kind {
        "$alu" | "$lcu" => return carry_chain(lowering, cell, unknown),
        _ if width == 0 => return Ok(()),
        "$lt" | "$le" | "$gt" | "$ge" => {
            let [a, b] = operands(lowering, cell)?;
            let result = match &*cell.kind {
                "$lt" => !lowering.at_least(&a, &b),
                "$le" => lowering.at_least(&b, &a),
                "$gt" => !lowering.at_least(&b, &a),
                _ => lowering.at_least(&a, &b),
            };
            return lowering.drive_all(cell.pins("Y"), &[Signal::new(result, unknown)]);
        }
        "$neg" => {
            let a = number(lowering, cell.pins("A"), cell.flag("A_SIGNED")?);
            lowering.subtract(&Number::constant(0), &a, width)
        }
        "$add" | "$sub" | "$mul" => {
            let [a, b] = operands(lowering, cell)?;
            match &*cell.kind {
                "$add" => lowering.add(&a, &b, width),
                "$sub" => lowering.subtract(&a, &b, width),
                _ => lowering.multiply(&a, &b, width)?,
            }
        }
        "$macc" => sum_of_terms(lowering, &packed_terms(cell)?, width)?,
        "$macc_v2" => sum_of_terms(lowering, &listed_terms(cell)?, width)?,
        kind => {
            let (result, is_undefined) = if kind == "$pow" {
                power(lowering, cell, width)?
            } else {
                division(lowering, cell, width)?
            };
            unknown = lowering.module.gates.or(unknown, is_undefined);
            result
        }
    };
    drive(lowering, cell.pins("Y"), &result.to_width(width), unknown)
}

fn drive(lowering: &mut Lowering, pins: &[Pin], bits: &[Lit], unknown: Lit) -> Result<()> {
    lowering.drive_all(pins, &Vec::from_iter(bits.iter().map(|&bit| Signal::new(bit, unknown))))
}

fn number(lowering: &mut Lowering, pins: &[Pin], signed: bool) -> Number {
    Number::new(&values(&lowering.read_all(pins)), signed)
}

fn operands(lowering: &mut Lowering, cell: &WordCell) -> Result<[Number; 2]> {
    let signed = cell.is_signed()?;
    Ok(["A", "B"].map(|port| number(lowering, cell.pins(port), signed)))
}

fn is_nonzero(lowering: &mut Lowering, number: &Number) -> Lit {
    logic::any(&mut lowering.module.gates, number.bits().to_vec())
}

/// The result, and whether the divisor is zero.
fn division(lowering: &mut Lowering, cell: &WordCell, width: usize) -> Result<(Number, Lit)> {
    let [a, b] = operands(lowering, cell)?;
    let (mut quotient, mut remainder) = lowering.divide(&a, &b, width)?;
    if cell.kind.ends_with("floor") {
        let is_inexact = is_nonzero(lowering, &remainder);
        let is_negative = lowering.module.gates.xor(a.sign(), b.sign());
        let was_rounded_up = lowering.module.gates.and(is_inexact, is_negative);
        quotient = lowering.subtract(&quotient, &Number::of_bit(was_rounded_up), width);
        let correction = lowering.select(was_rounded_up, &b, &Number::constant(0));
        remainder = lowering.add(&remainder, &correction, width);
    }
    let result = if cell.kind.starts_with("$div") { quotient } else { remainder };
    Ok((result, !is_nonzero(lowering, &b)))
}

/// The result, and whether it is a negative power of zero.
fn power(lowering: &mut Lowering, cell: &WordCell, width: usize) -> Result<(Number, Lit)> {
    let base = number(lowering, cell.pins("A"), cell.flag("A_SIGNED")?);
    let exponent = number(lowering, cell.pins("B"), cell.flag("B_SIGNED")?);
    let [zero, one] = [0, 1].map(Number::constant);
    let (is_odd, magnitude) = (base.bits()[0], exponent.below_sign());
    let (low, high) = magnitude.split_at(magnitude.len().min(width));
    let (mut result, mut square) = (one.clone(), base.clone());
    for (index, &bit) in low.iter().enumerate() {
        if index > 0 {
            square = lowering.multiply(&square, &square, width)?;
        }
        let factor = lowering.select(bit, &square, &one);
        result = lowering.multiply(&result, &factor, width)?;
    }
    // Squared `width` times, an odd number has become 1 and an even one 0.
    let is_huge = logic::any(&mut lowering.module.gates, high.to_vec());
    let vanishes = lowering.module.gates.and(is_huge, !is_odd);
    result = lowering.select(vanishes, &zero, &result);

    // Only 1 and −1 have negative powers that do not round to 0.
    let gates = &mut lowering.module.gates;
    let upper_as_sign = base.bits()[1..].iter().map(|&bit| !gates.xor(bit, base.sign()));
    let is_unit = upper_as_sign.chain([is_odd]).collect();
    let is_unit = logic::all(gates, is_unit);
    let is_minus = logic::all(gates, vec![is_unit, base.sign(), exponent.bits()[0]]);
    let result =
        lowering.select(exponent.sign(), &Number::new(&[is_unit, is_minus], true), &result);
    let is_zero = !is_nonzero(lowering, &base);
    Ok((result, lowering.module.gates.and(is_zero, exponent.sign())))
}

/// `$alu` and `$lcu`, which give every carry.
fn carry_chain(lowering: &mut Lowering, cell: &WordCell, unknown: Lit) -> Result<()> {
    let (width, carry) = (cell.pins("CO").len(), lowering.read(cell.single("CI")?).value);
    let (a, b) = if cell.kind == "$lcu" {
        let [generate, propagate] =
            ["G", "P"].map(|port| values(&lowering.operand(cell, port, width, false)));
        let either = generate.iter().zip(propagate).map(|(&g, p)| lowering.module.gates.or(g, p));
        let either = Vec::from_iter(either);
        (generate, either)
    } else {
        let ([a, b], invert) = (operands(lowering, cell)?, lowering.read(cell.single("BI")?).value);
        (
            a.to_width(width),
            b.to_width(width).iter().map(|&bit| lowering.module.gates.xor(bit, invert)).collect(),
        )
    };
    let gates = &mut lowering.module.gates;
    let carries = lowering.words.carries(gates, &a, &b, carry);
    let halves = Vec::from_iter(a.iter().zip(&b).map(|(&a, &b)| gates.xor(a, b)));
    let sums =
        Vec::from_iter(halves.iter().zip(&carries).map(|(&half, &carry)| gates.xor(half, carry)));
    drive(lowering, cell.pins("X"), &halves, unknown)?;
    drive(lowering, cell.pins("Y"), &sums, unknown)?;
    drive(lowering, cell.pins("CO"), &carries[1..], unknown)
}

/// ±`left`, or ±`left` · `right`.
struct Summand<'c> {
    left: &'c [Pin],
    right: &'c [Pin],
    signed: bool,
    negated: bool,
}

fn sum_of_terms(lowering: &mut Lowering, summands: &[Summand], width: usize) -> Result<Number> {
    let mut total = Number::constant(0);
    for &Summand { left, right, signed, negated } in summands {
        let mut term = number(lowering, left, signed);
        if !right.is_empty() {
            let factor = number(lowering, right, signed);
            term = lowering.multiply(&term, &factor, width)?;
        }
        total = if negated {
            lowering.subtract(&total, &term, width)
        } else {
            lowering.add(&total, &term, width)
        };
    }
    Ok(total)
}

fn take<'c>(pins: &mut &'c [Pin], count: &[bool]) -> Result<&'c [Pin]> {
    match pins.split_off(..number_of(count)) {
        Some(taken) => Ok(taken),
        None => bail!(0, "the parameters name more operand bits than the ports have"),
    }
}

/// `CONFIG` holds the width of a length, and then each term's signedness, sign and two lengths.
fn packed_terms(cell: &WordCell) -> Result<Vec<Summand<'_>>> {
    const HEADER_BITS: usize = 4;
    let config_bits = cell.number("CONFIG_WIDTH")?.min(cell.text("CONFIG")?.len());
    let config = cell.flags("CONFIG", config_bits.max(HEADER_BITS))?;
    let length_bits = number_of(&config[..HEADER_BITS]).max(1);
    let (mut summands, mut operands) = (Vec::new(), cell.pins("A"));
    for entry in config[HEADER_BITS..].chunks_exact(2 + 2 * length_bits) {
        let (left_length, right_length) = entry[2..].split_at(length_bits);
        let (left, right) = (take(&mut operands, left_length)?, take(&mut operands, right_length)?);
        summands.push(Summand { left, right, signed: entry[0], negated: entry[1] });
    }
    let bits = cell.pins("B").chunks(1);
    summands.extend(bits.map(|left| Summand { left, right: &[], signed: false, negated: false }));
    Ok(summands)
}

fn listed_terms(cell: &WordCell) -> Result<Vec<Summand<'_>>> {
    const LENGTH_BITS: usize = 16;
    let mut summands = Vec::new();
    let groups = [
        ("NPRODUCTS", "PRODUCT_NEGATED", "A", Some("B")),
        ("NADDENDS", "ADDEND_NEGATED", "C", None),
    ];
    for (count, negated, left_port, right_port) in groups {
        let count = cell.number(count)?.min(cell.text(negated)?.len());
        let lengths = |port: &str| cell.flags(&format!("{port}_WIDTHS"), count * LENGTH_BITS);
        let left_lengths = lengths(left_port)?;
        let right_lengths = right_port.map_or(Ok(vec![false; count * LENGTH_BITS]), lengths)?;
        let (signed, negated) =
            (cell.flags(&format!("{left_port}_SIGNED"), count)?, cell.flags(negated, count)?);
        let (mut lefts, mut rights) = (cell.pins(left_port), cell.pins("B"));
        for term in 0..count {
            let length = term * LENGTH_BITS..(term + 1) * LENGTH_BITS;
            let left = take(&mut lefts, &left_lengths[length.clone()])?;
            let right = take(&mut rights, &right_lengths[length])?;
            summands.push(Summand { left, right, signed: signed[term], negated: negated[term] });
        }
    }
    Ok(summands)
}
