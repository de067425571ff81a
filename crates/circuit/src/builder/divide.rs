//! Division with remainder. Dividing by zero gives all ones and leaves the dividend, as in RISC-V.

use super::Bit;
use super::adder::{Addends, negate_if, resize};
use super::columns::{is_public, multiply, subtract};
use super::recorder::{self, Form};

/// A quotient and a remainder, as long as the dividend.
type Division = (Vec<Bit>, Vec<Bit>);

/// Rounds toward zero. The two words have one length.
pub(super) fn divide(dividend: &[Bit], divisor: &[Bit], signed: bool) -> Division {
    let sign = |word: &[Bit]| word[word.len() - 1] & signed;
    let (dividend_sign, divisor_sign) = (sign(dividend), sign(divisor));
    let (quotient, remainder) =
        divide_unsigned(&negate_if(dividend_sign, dividend), &negate_if(divisor_sign, divisor));
    let quotient_sign = (dividend_sign ^ divisor_sign) & Bit::any(divisor.iter().copied());
    (negate_if(quotient_sign, &quotient), negate_if(dividend_sign, &remainder))
}

fn divide_unsigned(dividend: &[Bit], divisor: &[Bit]) -> Division {
    let length = divisor.iter().rposition(|bit| !bit.is(Bit::FALSE)).map_or(0, |top| top + 1);
    let divisor = &divisor[..length];
    let width = dividend.len();
    if is_public(divisor) && length > 0 {
        if divisor[..length - 1].iter().all(|bit| bit.is(Bit::FALSE)) {
            let (low, high) = dividend.split_at(length - 1);
            return (resize(high, width, false), resize(low, width, false));
        }
        if recorder::form() == Form::Shallow {
            return divide_by_reciprocal(dividend, divisor);
        }
    }
    long_division(dividend, divisor)
}

/// Restoring division, each step only as wide as its partial remainder can be.
fn long_division(dividend: &[Bit], divisor: &[Bit]) -> Division {
    let mut quotient = vec![Bit::FALSE; dividend.len()];
    let mut remainder = Vec::new();
    for (index, &next) in dividend.iter().enumerate().rev() {
        remainder.insert(0, next);
        let width = remainder.len();
        let mut trial = Addends::of_difference(&remainder, &resize(divisor, width, false));
        // One more column stands for all the divisor's bits above the remainder's.
        trial.columns.push([Bit::FALSE, !Bit::any(divisor.iter().skip(width).copied())]);
        let carries = trial.carries();
        quotient[index] = carries[width + 1];
        // Flipping the bits that the subtraction changes takes a bootstrap fewer than selecting.
        for ((bit, [_, subtracted]), carry) in remainder.iter_mut().zip(trial.columns).zip(carries)
        {
            *bit ^= quotient[index] & (subtracted ^ carry);
        }
        remainder.truncate(divisor.len());
    }
    // The truncation assumed a remainder below the divisor, which a divisor of zero breaks.
    let is_zero = !Bit::any(divisor.iter().copied());
    remainder.extend(dividend[divisor.len()..].iter().map(|&bit| bit & is_zero));
    (quotient, remainder)
}

/// For a public divisor d of l bits and a dividend x of n bits, x / d = (x · m) >> (n + l) with
/// m = 2^(n + l) / d + 1: the product exceeds x / d by less than 2^−l, which is less than 1 / d.
fn divide_by_reciprocal(dividend: &[Bit], divisor: &[Bit]) -> Division {
    let (width, length) = (dividend.len(), divisor.len());
    let shift = width + length;
    let widen = |word: &[Bit]| resize(word, shift + width, false);
    let mut power = widen(&[]);
    power[shift] = Bit::TRUE;
    let (rounded_down, _) = long_division(&power, divisor);
    let (reciprocal, _) = Addends::of_sum(&rounded_down, &widen(&[Bit::TRUE])).add();
    let quotient = multiply(&widen(dividend), &reciprocal).split_off(shift);
    let remainder = subtract(&dividend[..length], &multiply(&quotient[..length], divisor));
    (quotient, resize(&remainder, width, false))
}
