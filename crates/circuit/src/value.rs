//! The value of a port, of any width.

use std::fmt;

/// A fixed number of bits, least significant first. It prints as `0x…`, padded to its width.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Value(Vec<bool>);

/// Why a text is not a value of some width.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ValueError {
    /// It has no digits, or something else among them.
    #[error("expected a whole number, in decimal without separators, or after 0x or 0b")]
    NotANumber,
    /// It has an exponent, as spreadsheets write a number after dropping its last digits.
    #[error(
        "a number with an exponent may have lost digits in a spreadsheet; \
         format the column as text and enter it again, or write it after 0x"
    )]
    Rounded,
    /// It is outside the range of both the signed and the unsigned numbers of this width.
    #[error("it does not fit in {width} bit{}", if *.width == 1 { "" } else { "s" })]
    TooWide {
        /// The bits that there is room for.
        width: usize,
    },
}

impl Value {
    /// The low `width` bits of a number, extended with zeros.
    pub fn from_u128(number: u128, width: usize) -> Self {
        (0..width).map(|bit| bit < 128 && number >> bit & 1 == 1).collect()
    }

    /// Reads decimal, `0x` or `0b` digits, with `_` allowed between them. A negative number is two's complement.
    pub fn parse(text: &str, width: usize) -> Result<Self, ValueError> {
        let text = text.trim();
        let (negative, unsigned) = match text.strip_prefix(['-', '\u{2212}']) {
            Some(rest) => (true, rest),
            None => (false, text.strip_prefix('+').unwrap_or(text)),
        };
        let (radix, digits) = match unsigned.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => (16, digits),
            Some(("0b" | "0B", digits)) => (2, digits),
            _ => (10, unsigned),
        };
        let is_digit = |c: char| c.is_digit(radix);
        if !(digits.starts_with(is_digit) && digits.chars().all(|c| is_digit(c) || c == '_')) {
            return Err(if has_exponent(unsigned) {
                ValueError::Rounded
            } else {
                ValueError::NotANumber
            });
        }
        let digits = digits.chars().filter_map(|c| c.to_digit(radix));
        let too_wide = ValueError::TooWide { width };
        let mut bits: Vec<bool> = match radix {
            10 => decimal_bits(digits, width).ok_or(too_wide.clone())?,
            _ => digits
                .rev()
                .flat_map(|digit| (0..radix.ilog2()).map(move |bit| digit >> bit & 1 == 1))
                .collect(),
        };
        if bits.iter().skip(width).any(|&bit| bit) {
            return Err(too_wide);
        }
        bits.resize(width, false);
        if negative && let Some(lowest) = bits.iter().position(|&bit| bit) {
            bits[lowest + 1..].iter_mut().for_each(|bit| *bit = !*bit);
            if !bits[width - 1] {
                return Err(too_wide);
            }
        }
        Ok(Self(bits))
    }

    /// The number of bits.
    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// The bits, least significant first.
    pub fn bits(&self) -> &[bool] {
        &self.0
    }

    /// The unsigned number, if it is below 2^128.
    pub fn to_u128(&self) -> Option<u128> {
        self.0
            .iter()
            .rev()
            .try_fold(0u128, |number, &bit| Some(number.checked_mul(2)? | u128::from(bit)))
    }
}

/// Gives up once the number is clearly wider than `width`, so that a huge text costs no quadratic time.
fn decimal_bits(digits: impl Iterator<Item = u32>, width: usize) -> Option<Vec<bool>> {
    let mut limbs: Vec<u64> = Vec::new();
    for digit in digits {
        let mut carry = u64::from(digit);
        for limb in &mut limbs {
            (*limb, carry) = limb.carrying_mul(10, carry);
        }
        if carry != 0 {
            if limbs.len() * 64 >= width {
                return None;
            }
            limbs.push(carry);
        }
    }
    Some(limbs.iter().flat_map(|limb| (0..64).map(move |bit| limb >> bit & 1 == 1)).collect())
}

/// Whether the text looks like `1.2E+19`, with a point or a comma.
fn has_exponent(text: &str) -> bool {
    text.contains(['e', 'E']) && text.replace(',', ".").parse::<f64>().is_ok()
}

impl FromIterator<bool> for Value {
    fn from_iter<I: IntoIterator<Item = bool>>(bits: I) -> Self {
        Self(bits.into_iter().collect())
    }
}

impl From<Vec<bool>> for Value {
    fn from(bits: Vec<bool>) -> Self {
        Self(bits)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_empty() { "0x0" } else { "0x" })?;
        self.0.chunks(4).rev().try_for_each(|nibble| {
            write!(f, "{:x}", nibble.iter().rev().fold(0, |digit, &bit| digit << 1 | u8::from(bit)))
        })
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({} bits)", self.width())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str, width: usize) -> Result<String, ValueError> {
        Value::parse(text, width).map(|value| value.to_string())
    }

    #[test]
    fn a_width_holds_its_signed_and_unsigned_numbers_and_no_more() {
        for width in 1..9 {
            for number in -600i32..600 {
                let fits = (-(1 << (width - 1))..1 << width).contains(&number);
                let expected = fits
                    .then(|| Value::from_u128(number as u128, width))
                    .ok_or(ValueError::TooWide { width });
                let (sign, size) = (if number < 0 { "-" } else { "" }, number.abs());
                for text in [
                    format!("{number}"),
                    format!("{sign}0X00{size:X}"),
                    format!("{sign}0b{size:b}"),
                ] {
                    assert_eq!(Value::parse(&text, width), expected, "{text} in {width} bits");
                }
            }
        }
    }

    #[test]
    fn wide_numbers_keep_every_digit() {
        let two_to_128 = "340_282_366_920_938_463_463_374_607_431_768_211_456";
        assert_eq!(parsed(two_to_128, 129), Ok(format!("0x1{}", "0".repeat(32))));
        assert_eq!(parsed(two_to_128, 128), Err(ValueError::TooWide { width: 128 }));
        assert_eq!(parsed("-1", 201), Ok(format!("0x1{}", "f".repeat(50))));
    }

    #[test]
    fn other_texts_are_refused() {
        for text in ["", "-", "0x", "0b2", "ff", "1.5", "1,000", "1 2", "--1", "_1", "٣", "inf"] {
            assert_eq!(parsed(text, 64), Err(ValueError::NotANumber), "{text}");
        }
        for text in ["1.2E+19", "1,2e19", "-1E+3"] {
            assert_eq!(parsed(text, 128), Err(ValueError::Rounded), "{text}");
        }
    }
}
