//! Picks primes, level by level.

use super::literal::{NARROW_PRIME_BITS, log_product};
use super::{Conventions, ParameterLiteral, Scheme};
use crate::math::primes::{is_prime, ntt_primes};

/// How far in bits a group of primes may fall short of its size, or exceed it.
const TOLERANCE: f64 = 0.75;

/// A list of primes that grows at both ends, and the levels on it.
pub struct Chain {
    degree: usize,
    prime_bits: u32,
    plain_modulus: u64,
    special: Vec<u64>,
    /// The start of the list, last first. Levels take these in and give them back.
    traded: Vec<u64>,
    main: Vec<u64>,
    /// How many traded and main primes each level has.
    levels: Vec<(usize, usize)>,
}

impl Chain {
    /// Sets the largest primes of `prime_bits` aside as the special ones.
    pub fn new(degree: usize, prime_bits: u32, special: usize, plain_modulus: u64) -> Self {
        let coprime = |prime: &u64| plain_modulus == 0 || !plain_modulus.is_multiple_of(*prime);
        let special = ntt_primes(1 << prime_bits, degree).filter(coprime).take(special).collect();
        let (traded, main, levels) = Default::default();
        Self { degree, prime_bits, plain_modulus, special, traded, main, levels }
    }

    /// Adds a level that has `bits` more than the last, in as few primes as hold them.
    pub fn add_level(&mut self, bits: f64) -> Option<()> {
        self.add_main(bits)?;
        self.levels.push((self.levels.last().map_or(0, |level| level.0), self.main.len()));
        Some(())
    }

    /// Adds level 0 with at least `base_bits`, and `depth` levels of `bits` above it.
    ///
    /// One prime of 32-bit words is too small for 31 to 40 bits, and halves of that are too rare.
    /// So two levels in three gain three main primes of 3/4 the size and lose two traded ones of
    /// 5/8, and the third takes those four back for two main ones.
    pub fn add_scaled_levels(&mut self, base_bits: f64, bits: f64, depth: usize) -> Option<()> {
        let widest = f64::from(NARROW_PRIME_BITS);
        if bits <= widest || bits * 3.0 / 4.0 > widest {
            self.add_level(base_bits)?;
            return (0..depth).try_for_each(|_| self.add_level(bits));
        }
        for _ in 0..if depth < 2 { 1 } else { 2 } {
            let pair = self.pick(bits * 5.0 / 4.0, 2)?;
            self.traded.extend(pair);
        }
        let missing = base_bits - log_product(&self.traded[..2]);
        if missing > 0.0 {
            (missing.ceil() as u32..).take(40).find_map(|bits| self.add_main(bits.into()))?;
        }
        let mut level = (2, self.main.len());
        self.levels.push(level);
        for _ in 0..depth {
            level = if level.0 == 0 { (4, level.1 - 2) } else { (level.0 - 2, level.1 + 3) };
            while self.main.len() < level.1 {
                let prime = self.pick(bits * 3.0 / 4.0, 1)?;
                self.main.extend(prime);
            }
            self.levels.push(level);
        }
        Some(())
    }

    /// Adds a level on main primes that the last level gave back, and then on new ones.
    pub fn add_main_level(&mut self, primes: usize, bits_each: f64) -> Option<()> {
        let (traded, main) = *self.levels.last()?;
        while self.main.len() < main + primes {
            let prime = self.pick(bits_each, 1)?;
            self.main.extend(prime);
        }
        self.levels.push((traded, main + primes));
        Some(())
    }

    fn add_main(&mut self, bits: f64) -> Option<()> {
        let primes = self.pick(bits, (bits / f64::from(self.prime_bits)).ceil() as usize)?;
        self.main.extend(primes);
        Some(())
    }

    /// Unused primes whose product has about so many bits.
    fn pick(&self, bits: f64, count: usize) -> Option<Vec<u64>> {
        let mut picked = Vec::new();
        for left in (1..=count).rev() {
            let target = libm::exp2((bits - log_product(&picked)) / left as f64) as u64;
            picked.push(self.nearest(target, &picked)?);
        }
        ((log_product(&picked) - bits).abs() < TOLERANCE).then_some(picked)
    }

    fn nearest(&self, target: u64, picked: &[u64]) -> Option<u64> {
        let (step, limit) = (2 * self.degree as u64, 1 << self.prime_bits);
        let centre = target.min(limit) / step;
        let multiples = (0..centre).flat_map(|distance| [centre - distance, centre + distance + 1]);
        let taken = [&self.special[..], &self.traded, &self.main, picked].concat();
        multiples.map(|multiple| multiple * step + 1).find(|candidate| {
            *candidate < limit
                && (self.plain_modulus == 0 || !self.plain_modulus.is_multiple_of(*candidate))
                && !taken.contains(candidate)
                && is_prime(*candidate)
        })
    }

    pub fn finish(self, scheme: Scheme, scale: f64) -> ParameterLiteral {
        let middle = self.traded.len();
        ParameterLiteral {
            scheme,
            degree: self.degree,
            primes: self.traded.into_iter().rev().chain(self.main).collect(),
            special_primes: self.special,
            levels: self
                .levels
                .iter()
                .map(|(traded, main)| middle - traded..middle + main)
                .collect(),
            plain_modulus: self.plain_modulus,
            scale,
            conventions: Conventions::Centred,
        }
    }
}
