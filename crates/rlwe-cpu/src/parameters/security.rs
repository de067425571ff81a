//! The largest moduli that keep 128 bits, for a uniform ternary secret and noise of deviation 3.2.

use std::fmt;

/// N, and the largest log2 PQ by the Security Guidelines for Implementing Homomorphic Encryption
/// (2024) and by the Homomorphic Encryption Standard (2018), which ends at N = 32768.
const LIMITS: [(usize, u32, u32); 7] = [
    (1 << 10, 26, 27),
    (1 << 11, 53, 54),
    (1 << 12, 106, 109),
    (1 << 13, 214, 218),
    (1 << 14, 430, 438),
    (1 << 15, 868, 881),
    (1 << 16, 1747, 0),
];

/// Which table gives a parameter set 128 bits against classical attacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Security {
    /// That of the Security Guidelines of 2024.
    Guidelines2024,
    /// Only that of the Standard of 2018, which SEAL enforces. It allows 1 to 13 more bits.
    Standard2018,
    /// Neither. Such a set is for tests.
    Insecure,
}

impl Security {
    pub(super) fn of(degree: usize, log_modulus: f64) -> Self {
        let fits = |security: &Self| log_modulus <= security.limit(degree).into();
        [Self::Guidelines2024, Self::Standard2018].into_iter().find(fits).unwrap_or(Self::Insecure)
    }

    /// The most bits that the product of all primes may have at this degree.
    #[doc(hidden)]
    pub fn limit(self, degree: usize) -> u32 {
        let (_, new, old) = LIMITS.into_iter().find(|row| row.0 == degree).unwrap_or_default();
        match self {
            Self::Guidelines2024 => new,
            Self::Standard2018 => old,
            Self::Insecure => u32::MAX,
        }
    }
}

impl fmt::Display for Security {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Guidelines2024 => "128 bits (2024 guidelines)",
            Self::Standard2018 => "128 bits (2018 standard only)",
            Self::Insecure => "INSECURE",
        })
    }
}
