use oxtorus_rlwe::{
    Backend, ClientKey, Complex64, Conventions, Error, Evaluator, Keys, Needs, ParameterLiteral,
    Parameters, Scheme,
};
use oxtorus_rlwe_cpu::ntt_primes;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const SCHEMES: [Scheme; 3] = [Scheme::Bfv, Scheme::Bgv, Scheme::Ckks];
pub const EXACT: [Scheme; 2] = [Scheme::Bfv, Scheme::Bgv];

/// Asserts that a result is an error of this pattern, and gives its message.
macro_rules! refused {
    ($result:expr, $pattern:pat) => {{
        let error = $result.map(drop).expect_err("it must be refused");
        assert!(matches!($crate::support::cause(&error), $pattern), "{error:?}");
        error.to_string()
    }};
}
pub(crate) use refused;

/// The error without the name of a file around it.
pub fn cause(error: &Error) -> &Error {
    if let Error::InFile { error, .. } = error { error } else { error }
}

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// An insecure set of degree 64.
pub fn small(scheme: Scheme, depth: usize) -> Parameters {
    Needs::new(scheme, depth).insecure_degree(64).parameters().unwrap()
}

/// An insecure set as SEAL would have it, with primes of so many bits.
pub fn like_seal(scheme: Scheme, degree: usize, bits: &[u32]) -> Parameters {
    let prime = |(index, &bits): (usize, &u32)| ntt_primes(1 << bits, degree).nth(index).unwrap();
    let t = if scheme == Scheme::Ckks { 0 } else { 65537 };
    let literal =
        ParameterLiteral::seal(scheme, degree, bits.iter().enumerate().map(prime).collect(), t);
    assert_eq!(literal.conventions, Conventions::Seal);
    Parameters::insecure(literal).unwrap()
}

pub fn pair(parameters: &Parameters, keys: &Keys) -> (ClientKey, Evaluator) {
    let client = ClientKey::generate(parameters).unwrap();
    let server = Evaluator::new(&client.server_key_with(keys).unwrap(), &Backend::cpu()).unwrap();
    (client, server)
}

pub fn largest_error(found: &[Complex64], expected: &[Complex64]) -> f64 {
    assert!(found.len() >= expected.len());
    let errors = found.iter().zip(expected).map(|(x, y)| (x - y).norm());
    errors.max_by(f64::total_cmp).unwrap()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let [x, y] = [found, expected].map(|it| Vec::from_iter(it.iter().map(Complex64::from)));
    let error = largest_error(&x, &y);
    assert!(error <= tolerance, "{:?} is {error:e} from {expected:?}", &found[..expected.len()]);
}

/// Both parts of each are uniform from −1 to 1.
pub fn complex_values(count: usize, seed: u64) -> Vec<Complex64> {
    let mut rng = rng(seed);
    let mut part = move || rng.random_range(-1.0..1.0);
    (0..count).map(|_| Complex64::new(part(), part())).collect()
}
