//! Named parameter sets, and sets in SEAL's terms.

use super::literal::{MOST_PRIMES, WIDE_PRIME_BITS, require};
use super::{Chain, Conventions, ParameterLiteral, Parameters, Scheme, bootstrapping};
use crate::{Error, Result, ntt_primes};

/// N, a plain modulus, and SEAL's default primes 2^b + 1 − 2N·c as each b with its values of c.
type SealDefault = (usize, u64, [(u32, &'static [u64]); 2]);

const SEAL_DEFAULTS: [SealDefault; 3] = [
    (8192, 1032193, [(43, &[10, 14]), (44, &[1, 37, 81])]),
    (16384, 786433, [(48, &[5, 12, 32]), (49, &[19, 22, 35, 44, 47, 55])]),
    (
        32768,
        786433,
        [(55, &[23, 65, 67, 70, 86, 91, 97, 130, 137, 200, 205, 211, 233, 235, 272]), (56, &[9])],
    ),
];

impl Parameters {
    /// The names that [`Self::preset`] knows.
    pub const PRESETS: &[&str] = &[
        "bfv-additive",
        "bfv-seal-8192",
        "bfv-seal-16384",
        "bfv-seal-32768",
        "bgv-seal-8192",
        "bgv-seal-16384",
        "bgv-seal-32768",
        "ckks-seal-8192",
        "ckks-seal-16384",
        "ckks-seal-32768",
        "ckks-65536",
    ];

    /// A named set.
    ///
    /// | Name | Set |
    /// |---|---|
    /// | `bfv-additive` | N = 2048 and t = 65537, for sums alone |
    /// | `bfv-seal-N`, `bgv-seal-N`, `ckks-seal-N` | SEAL's default primes for N = 8192, 16384 or 32768 |
    /// | `ckks-65536` | 32-bit words; 26 levels, of which a bootstrap leaves 14 of 40 bits |
    pub fn preset(name: &str) -> Result<Self> {
        let literal = match name {
            "bfv-additive" => additive(),
            "ckks-65536" => ckks_65536(),
            _ => seal_default(name),
        };
        let unknown =
            || Error::UnknownPreset { found: name.into(), known: Self::PRESETS.join(", ") };
        Self::new(literal.ok_or_else(unknown)?)
    }

    /// The set that SEAL makes from `CoeffModulus::Create(degree, prime_bits)`. The last prime is
    /// special, unless it is the only one. `plain_modulus` is 0 for CKKS.
    pub fn seal(
        scheme: Scheme,
        degree: usize,
        prime_bits: &[u32],
        plain_modulus: u64,
    ) -> Result<Self> {
        require(
            degree.is_power_of_two() && degree <= 1 << 16,
            "the degree",
            "a power of two up to 65536",
            degree,
        )?;
        require(
            prime_bits.len() <= MOST_PRIMES,
            "the number of primes",
            "at most 256",
            prime_bits.len(),
        )?;
        let prime = |(position, &bits): (usize, &u32)| {
            // SEAL hands out the largest primes of a size, smallest first.
            let later = prime_bits[position + 1..].iter().filter(|&&other| other == bits).count();
            let found = (2..=WIDE_PRIME_BITS)
                .contains(&bits)
                .then(|| ntt_primes(1 << bits, degree).nth(later));
            let found = found.flatten().filter(|prime| prime.ilog2() + 1 == bits);
            let expected =
                format_args!("at most 60, with enough primes that are 1 mod {}", 2 * degree);
            require(found.is_some(), "the bits of a prime", expected, bits)
                .map(|()| found.unwrap_or(0))
        };
        let primes = prime_bits.iter().enumerate().map(prime).collect::<Result<_>>()?;
        Self::new(ParameterLiteral::seal(scheme, degree, primes, plain_modulus))
    }
}

impl ParameterLiteral {
    /// SEAL's parameters, which list the special prime last and have no scale. The scale is the
    /// size of the second prime, or less where that would leave level 0 under three bits.
    #[doc(hidden)]
    pub fn seal(scheme: Scheme, degree: usize, mut primes: Vec<u64>, plain_modulus: u64) -> Self {
        let special_primes =
            if primes.len() > 1 { primes.split_off(primes.len() - 1) } else { vec![] };
        let bits = |index: usize| primes.get(index).map(|prime| 64 - prime.leading_zeros() as i32);
        let first = bits(0).unwrap_or(0);
        let scale_bits = bits(1).unwrap_or(first * 2 / 3).min(first - 3);
        let scale = if scheme == Scheme::Ckks { libm::ldexp(1.0, scale_bits) } else { 1.0 };
        let (levels, conventions) = (Vec::new(), Conventions::Seal);
        Self { scheme, degree, primes, special_primes, levels, plain_modulus, scale, conventions }
    }
}

fn seal_default(name: &str) -> Option<ParameterLiteral> {
    let (scheme, degree) = name.split_once("-seal-")?;
    let (degree, plain_modulus, groups) =
        SEAL_DEFAULTS.into_iter().find(|set| set.0.to_string() == degree)?;
    let (scheme, plain_modulus) = match scheme {
        "bfv" => (Scheme::Bfv, plain_modulus),
        "bgv" => (Scheme::Bgv, plain_modulus),
        "ckks" => (Scheme::Ckks, 0),
        _ => return None,
    };
    let primes = groups.into_iter().flat_map(|(bits, multiples)| {
        multiples.iter().map(move |multiple| (1 << bits) + 1 - 2 * degree as u64 * multiple)
    });
    Some(ParameterLiteral::seal(scheme, degree, primes.collect(), plain_modulus))
}

fn additive() -> Option<ParameterLiteral> {
    let mut chain = Chain::new(2048, 53, 0, 65537);
    chain.add_level(53.0)?;
    Some(chain.finish(Scheme::Bfv, 1.0))
}

fn ckks_65536() -> Option<ParameterLiteral> {
    let mut chain = bootstrapping::chain(1 << 16, 14, 12)?;
    // What the security table has left makes one more level for fresh ciphertexts.
    chain.add_main_level(2, 29.5)?;
    Some(chain.finish(Scheme::Ckks, libm::ldexp(1.0, 40)))
}
