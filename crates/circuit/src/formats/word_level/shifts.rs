//! Shifts, and the part selects that Yosys makes of them.

use super::cell::WordCell;
use super::lowering::Lowering;
use super::number::Number;
use super::signal::{Signal, any_unknown, values};
use crate::Lit;
use crate::formats::error::Result;
use crate::formats::logic;

pub fn lower(lowering: &mut Lowering, cell: &WordCell) -> Result<()> {
    let (kind, width) = (&*cell.kind, cell.pins("Y").len());
    let (is_left, signed) = (kind.ends_with("shl"), cell.flag("A_SIGNED")?);
    let length = match kind {
        "$shiftx" => cell.pins("A").len(),
        _ if is_left => width,
        _ => width.max(cell.pins("A").len()),
    };
    let mut word = lowering.operand(cell, "A", length, signed);
    let fill = match (kind, word.last()) {
        ("$shiftx", _) => Signal::X,
        ("$sshr", Some(&sign)) if signed => sign,
        _ => Signal::ZERO,
    };
    word.resize(length.max(width).max(1), fill);
    if is_left {
        word.reverse();
    }
    let amount = lowering.read_all(cell.pins("B"));
    let is_unclear = any_unknown(&mut lowering.module.gates, &amount);
    let amount =
        Number::new(&values(&amount), kind.starts_with("$shift") && cell.flag("B_SIGNED")?);
    lowering.check_room(word.len(), amount.bits().len().min(word.len().ilog2() as usize + 1))?;

    let mut moved = |part: fn(&Signal) -> Lit| {
        let bits = Vec::from_iter(word.iter().map(part));
        shift_right(lowering, bits, &amount, part(&fill))
    };
    let (bits, unknowns) = (moved(|signal| signal.value), moved(|signal| signal.unknown));
    let gates = &mut lowering.module.gates;
    // `$shift` places the mask and the value of an assignment, which at an unknown index does nothing.
    let signal = |(bit, unknown)| match kind {
        "$shift" => Signal::new(gates.and(bit, !is_unclear), gates.and(unknown, !is_unclear)),
        _ => Signal::new(bit, gates.or(unknown, is_unclear)),
    };
    let mut result = Vec::from_iter(bits.into_iter().zip(unknowns).map(signal));
    if is_left {
        result.reverse();
    }
    lowering.drive_all(cell.pins("Y"), &result)
}

/// A negative amount shifts left.
fn shift_right(lowering: &mut Lowering, word: Vec<Lit>, amount: &Number, fill: Lit) -> Vec<Lit> {
    let (gates, words) = (&mut lowering.module.gates, &mut lowering.words);
    let (sign, magnitude) = (amount.sign(), amount.below_sign());
    if word.iter().all(|&bit| bit == fill) {
        return word;
    } else if sign == Lit::FALSE {
        return words.shift_right(gates, &word, magnitude, fill);
    }
    // An amount of n + 1 bits is its low n bits, less 2^n if it is negative.
    let stages = magnitude.len().min(word.len().next_power_of_two().ilog2() as usize);
    let (low, high) = magnitude.split_at(stages);
    let padding = vec![fill; 1 << stages];
    let (raised, level) = ([&padding[..], &word].concat(), [&word[..], &padding].concat());
    let start = Vec::from_iter(raised.into_iter().zip(level).map(|(a, b)| gates.mux(sign, a, b)));
    let beyond = high.iter().map(|&bit| gates.xor(bit, sign)).collect();
    let is_too_far = logic::any(gates, beyond);
    let moved = words.shift_right(gates, &start, low, fill);
    moved[..word.len()].iter().map(|&bit| gates.mux(is_too_far, fill, bit)).collect()
}
