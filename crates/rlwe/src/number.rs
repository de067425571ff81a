//! The types of the values in slots and coefficients.

use oxtorus_rlwe_cpu::Modulus;

use crate::{Complex64, Error, Result};

/// Far beyond any use, and small enough that no transform of such values overflows.
pub const LARGEST_REAL: f64 = 1e100;
/// Every integer up to this is an `f64`.
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;
const LANES: usize = 8;

/// `u8`, `u32`, `u64`, `i32`, `i64`, `f64` or [`Complex64`].
///
/// BFV and BGV take whole numbers between −t and t, and compute modulo t. They decrypt to an
/// unsigned type from 0 to t − 1, and to any other from −t/2 to t/2. CKKS takes any finite number,
/// and decrypts to `Complex64` or, as the real part, to `f64`.
pub trait Number: Convert + Copy {}

pub trait Convert: Sized {
    fn to_scalar(self) -> Scalar;

    /// Its value if that is a whole number, and otherwise one that no plain modulus allows.
    fn to_whole(self) -> i64;

    fn to_complex(self) -> Complex64;

    fn of_residue(residue: u64, t: Modulus) -> Option<Self>;

    fn of_complex(value: Complex64) -> Option<Self>;
}

/// Any [`Number`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Integer(i128),
    Complex(Complex64),
}

impl Scalar {
    /// Its value, if that is a whole number.
    #[inline]
    pub fn whole(self) -> Option<i128> {
        match self {
            Self::Integer(value) => Some(value),
            Self::Complex(Complex64 { re, im }) => {
                (im == 0.0 && re.fract() == 0.0 && re.abs() <= LARGEST_EXACT).then_some(re as i128)
            }
        }
    }

    /// For BFV and BGV. Errors give the `index` and never the value, which may be secret.
    #[inline]
    pub fn residue(self, t: u64, index: usize) -> Result<u64> {
        let value = self.whole().filter(|value| value.unsigned_abs() < t.into());
        let expected = || format!("a whole number above -{t} and below {t}, the plain modulus");
        let value = value.ok_or_else(|| Error::Value { index, expected: expected() })?;
        Ok((value + (i128::from(t) & (value >> 127))) as u64)
    }

    /// For CKKS.
    #[inline]
    pub fn complex(self, index: usize) -> Result<Complex64> {
        match self {
            Self::Integer(value) => Ok((value as f64).into()),
            Self::Complex(value) if value.l1_norm() <= LARGEST_REAL => Ok(value),
            Self::Complex(_) => {
                Err(Error::Value { index, expected: "a finite number up to 1e100".into() })
            }
        }
    }
}

/// Writes each [`Scalar::residue`]. The loop has no exit, so that it takes several values at once.
pub fn write_residues<T: Number>(values: &[T], t: u64, words: &mut [u64]) -> Result<()> {
    let (most, mut margins) = (t as i64 - 1, 0);
    for (word, value) in words.iter_mut().zip(values) {
        let value = value.to_whole();
        margins |= most.wrapping_sub(value) | most.wrapping_add(value);
        *word = value.wrapping_add(t as i64 & value >> 63) as u64;
    }
    if margins >= 0 {
        return Ok(());
    }
    values.iter().enumerate().try_for_each(|(at, it)| it.to_scalar().residue(t, at).map(drop))
}

/// The largest absolute value, if each is a [`Scalar::complex`].
pub fn checked_peak<T: Number>(values: &[T]) -> Result<f64> {
    // Neither a maximum nor a sum waits for that of its neighbour. Only the sums keep a NaN.
    let (mut peaks, mut sums) = ([0f64; LANES], [0f64; LANES]);
    let mut take = |values: &[T]| {
        for (lane, value) in values.iter().enumerate() {
            let square = value.to_complex().norm_sqr();
            peaks[lane] = if square > peaks[lane] { square } else { peaks[lane] };
            sums[lane] += square;
        }
    };
    let (groups, rest) = values.as_chunks::<LANES>();
    groups.iter().for_each(|group| take(group));
    take(rest);
    if !sums.iter().all(|sum| 2.0 * sum.sqrt() <= LARGEST_REAL) {
        values.iter().enumerate().try_for_each(|(at, it)| it.to_scalar().complex(at).map(drop))?;
    }
    Ok(peaks.into_iter().fold(0.0, f64::max).sqrt())
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Number for $type {}

        impl Convert for $type {
            #[inline]
            fn to_scalar(self) -> Scalar {
                Scalar::Integer(self.into())
            }

            #[inline]
            fn to_whole(self) -> i64 {
                let bits = self as i64;
                if Self::MIN == 0 { (bits | bits >> 63) & i64::MAX } else { bits }
            }

            #[inline]
            fn to_complex(self) -> Complex64 {
                (self as f64).into()
            }

            #[inline]
            fn of_residue(residue: u64, t: Modulus) -> Option<Self> {
                let value = if Self::MIN == 0 { residue as i64 } else { t.centred(residue) };
                Self::try_from(i128::from(value)).ok()
            }

            fn of_complex(_: Complex64) -> Option<Self> {
                None
            }
        }
    )*};
}

integers!(u8, u32, u64, i32, i64);

impl Number for f64 {}

impl Convert for f64 {
    #[inline]
    fn to_scalar(self) -> Scalar {
        Scalar::Complex(self.into())
    }

    #[inline]
    fn to_whole(self) -> i64 {
        let whole = self as i64;
        if whole as f64 == self && self.abs() <= LARGEST_EXACT { whole } else { i64::MAX }
    }

    #[inline]
    fn to_complex(self) -> Complex64 {
        self.into()
    }

    fn of_residue(residue: u64, t: Modulus) -> Option<Self> {
        let value = t.centred(residue);
        (value as f64 as i64 == value).then_some(value as f64)
    }

    #[inline]
    fn of_complex(value: Complex64) -> Option<Self> {
        Some(value.re)
    }
}

impl Number for Complex64 {}

impl Convert for Complex64 {
    #[inline]
    fn to_scalar(self) -> Scalar {
        Scalar::Complex(self)
    }

    #[inline]
    fn to_whole(self) -> i64 {
        if self.im == 0.0 { self.re.to_whole() } else { i64::MAX }
    }

    #[inline]
    fn to_complex(self) -> Complex64 {
        self
    }

    fn of_residue(residue: u64, t: Modulus) -> Option<Self> {
        f64::of_residue(residue, t).map(Self::from)
    }

    #[inline]
    fn of_complex(value: Complex64) -> Option<Self> {
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each value in each lane and past the last group, against the check of one value.
    fn lists_agree_with_scalars<T: Number + From<u8>>(values: &[T]) {
        for (&value, at) in values.iter().flat_map(|it| (0..=LANES).map(move |at| (it, at))) {
            let mut list = [T::from(0); LANES + 1];
            list[at] = value;
            let text = |error: Error| error.to_string();
            for t in [2, 65537, (1 << 60) - 1] {
                let mut words = [0; LANES + 1];
                let found = write_residues(&list, t, &mut words).map(|()| words[at]);
                assert_eq!(found.map_err(text), value.to_scalar().residue(t, at).map_err(text));
            }
            let expected = value.to_scalar().complex(at).map(|it| it.norm_sqr().sqrt());
            assert_eq!(checked_peak(&list).map_err(text), expected.map_err(text));
        }
    }

    #[test]
    fn lists_are_checked_as_single_values_are() {
        let edges = [0, 1, 2, 65536, 65537, (1 << 53) + 2, (1 << 60) - 2, (1 << 60) - 1, i64::MAX];
        let signed = [edges, edges.map(|it| -it), [i64::MIN; 9]].concat();
        lists_agree_with_scalars(&signed);
        lists_agree_with_scalars(&Vec::from_iter(signed.iter().map(|&it| it as u64)));
        lists_agree_with_scalars(&Vec::from_iter(signed.iter().map(|&it| it as f64)));
        lists_agree_with_scalars(&[0.5, -0.0, 1e100, -1.1e100, 1e200, f64::INFINITY, f64::NAN]);
    }
}
