//! Random parameter sets and operands, and the comparison itself.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use oxtorus_random::{Purpose, SecretRng, SecretSeed};
use oxtorus_rlwe_cpu::{
    Basis, Batch, Conventions, Cpu, Execute, Form, Op, ParameterLiteral, Parameters, Scheme, Shape,
    ntt_primes,
};
use oxtorus_rlwe_host::{Gpu, GpuContext, GpuStream};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The outline of a parameter set.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub scheme: Scheme,
    pub conventions: Conventions,
    pub degree: usize,
    /// Those of the first prime. No other has more.
    pub bits: u32,
    pub primes: usize,
    pub special: usize,
}

impl Recipe {
    /// Zero from `choice` gives the largest primes.
    pub fn parameters(self, mut choice: impl FnMut() -> u32) -> Parameters {
        const LEAST_BITS: u32 = 25;
        let mut primes: Vec<u64> = Vec::new();
        for index in 0..=self.primes + self.special {
            let fewer = if index == 0 { 0 } else { choice() % (self.bits - LEAST_BITS + 1) };
            let mut candidates = ntt_primes(1 << (self.bits - fewer), self.degree);
            primes.push(candidates.find(|prime| !primes.contains(prime)).unwrap());
        }
        let batching = primes.pop().unwrap();
        let (plain_modulus, scale) = match self.scheme {
            Scheme::Ckks => (0, 1024.0),
            _ => ([batching, batching, batching, 2, 1 << 16][choice() as usize % 5], 1.0),
        };
        let special_primes = primes.split_off(self.primes);
        let mut literal = ParameterLiteral::new(self.scheme, self.degree, primes);
        (literal.special_primes, literal.conventions) = (special_primes, self.conventions);
        (literal.plain_modulus, literal.scale) = (plain_modulus, scale);
        Parameters::insecure(literal).unwrap()
    }
}

/// One parameter set on both back ends.
pub struct Case {
    pub parameters: Parameters,
    cpu: Cpu,
    stream: GpuStream,
    rng: RefCell<ChaCha8Rng>,
}

impl Case {
    pub fn new(gpu: &Gpu, recipe: Recipe, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        Self::of(gpu, recipe.parameters(|| rng.random()), rng)
    }

    pub fn with_largest_primes(gpu: &Gpu, recipe: Recipe) -> Self {
        Self::of(gpu, recipe.parameters(|| 0), ChaCha8Rng::seed_from_u64(0))
    }

    fn of(gpu: &Gpu, parameters: Parameters, rng: ChaCha8Rng) -> Self {
        let stream = GpuStream::new(&GpuContext::new(gpu, &parameters).unwrap()).unwrap();
        Self { cpu: Cpu::new(&parameters), parameters, stream, rng: rng.into() }
    }

    /// Gives the results.
    pub fn compare(&self, name: &str, op: Op, inputs: &[&Batch], keys: &[&Batch]) -> Vec<Batch> {
        let expected =
            self.cpu.run(&op, inputs, keys).unwrap_or_else(|error| panic!("{name}: {error}"));
        let upload = |batches: &[&Batch]| {
            Vec::from_iter(batches.iter().map(|it| self.stream.upload(it).unwrap()))
        };
        let resident = [upload(inputs), upload(keys)];
        let [on_card, keys_on_card] = resident.each_ref().map(Vec::from_iter);
        let found = self.stream.run(&op, &on_card, &keys_on_card).unwrap();
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            let found = self.stream.download(found).unwrap().wait().unwrap();
            assert!(
                found == *expected,
                "{name} of {inputs:?} with {keys:?} gives another {expected:?}, for {:?}",
                self.parameters.literal()
            );
        }
        expected
    }

    pub fn choose(&self, range: RangeInclusive<usize>) -> usize {
        self.rng.borrow_mut().random_range(range)
    }

    /// Below `bound`, and often at an edge or in the middle, where reductions and centring turn.
    pub fn word(&self, bound: u64) -> u64 {
        let mut rng = self.rng.borrow_mut();
        let edges = [0, 1, bound / 2, bound.div_ceil(2), bound - 1];
        edges.get(rng.random_range(0..20)).copied().unwrap_or_else(|| rng.random_range(0..bound))
    }

    pub fn key_basis(&self) -> Basis {
        self.parameters.key_basis()
    }

    /// This many neighbouring primes.
    pub fn window(&self, limbs: usize) -> Basis {
        let start = self.choose(0..=self.key_basis().end - limbs);
        Basis::of(start..start + limbs)
    }

    /// Any primes that share one with `basis`.
    pub fn overlapping(&self, basis: Basis) -> Basis {
        let (all, shared) = (self.key_basis(), self.choose(basis.start..=basis.end - 1));
        let window = self.choose(0..=shared)..self.choose(shared + 1..=all.end);
        Basis::of(window).with_special(self.choose(0..=all.special))
    }

    /// Any primes that include those of `basis`.
    pub fn containing(&self, basis: Basis) -> Basis {
        let all = self.key_basis();
        let window = self.choose(0..=basis.start)..self.choose(basis.end..=all.end);
        Basis::of(window).with_special(self.choose(basis.special..=all.special))
    }

    /// The element of an automorphism.
    pub fn element(&self) -> usize {
        2 * self.word(self.parameters.degree() as u64) as usize + 1
    }

    pub fn residues(&self, basis: Basis) -> Vec<u64> {
        self.parameters.primes(basis).into_iter().map(|prime| self.word(prime)).collect()
    }

    pub fn secret_seed(&self) -> SecretSeed {
        SecretRng::from_seed(self.rng.borrow_mut().random()).secret_seed(Purpose::CiphertextNoise)
    }

    fn filled(&self, shape: Shape, word: impl Fn(u64) -> u64) -> Batch {
        let primes = self.parameters.primes(shape.basis).repeat(shape.len * shape.polynomials);
        let each_word =
            primes.into_iter().flat_map(|prime| std::iter::repeat_n(prime, shape.degree));
        Batch::from_words(shape, each_word.map(word))
    }

    pub fn largest(&self, shape: Shape) -> Batch {
        self.filled(shape, |prime| prime - 1)
    }

    pub fn polynomials(&self, len: usize, count: usize, basis: Basis, form: Form) -> Batch {
        self.filled(self.parameters.shape(len, count, basis, form), |prime| self.word(prime))
    }

    pub fn switching_key(&self, basis: Basis) -> Batch {
        self.filled(self.parameters.switching_key_shape(basis), |prime| self.word(prime))
    }

    /// Plain values, or real ones of every size, with ties among them.
    pub fn messages(&self, len: usize) -> Batch {
        let real = || (self.word(1 << 20) as f64 - 5e5) * 2f64.powi(self.word(120) as i32 - 21);
        let value = || match self.parameters.plain_modulus() {
            0 => real().to_bits(),
            plain => self.word(plain),
        };
        let words = std::iter::repeat_with(value).take(len * self.parameters.degree());
        Batch::from_words(self.parameters.message_shape(len), words)
    }
}
