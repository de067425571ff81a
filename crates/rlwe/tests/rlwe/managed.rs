//! Random programs against the same ones in plain Rust, and the edges of each call.

use oxtorus_rlwe::{
    Backend, Cancel, Ciphertexts, ClientKey, Complex64, Error, Evaluator, Keys, Needs, Number,
    Operand, Parameters, Plaintexts, Result, Scheme, SchemeError, Security, Sharing,
};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::support::*;

/// The arithmetic of one slot.
trait Slots {
    type Value: Number + Operand<oxtorus_rlwe::Host>;

    fn random(&self, rng: &mut ChaCha8Rng) -> Self::Value;
    fn apply(&self, operator: u32, x: Self::Value, y: Self::Value) -> Self::Value;
    fn conjugate(&self, x: &[Self::Value]) -> Vec<Self::Value>;
    /// Compares, and says whether the result may be computed on.
    fn check(&self, client: &ClientKey, x: &Ciphertexts, expected: &[Self::Value]) -> bool;
}

struct Modulo(u64);

impl Slots for Modulo {
    type Value = u64;

    fn random(&self, rng: &mut ChaCha8Rng) -> u64 {
        [0, 1, self.0 / 2, self.0 - 1, rng.random_range(0..self.0)][rng.random_range(0..5)]
    }

    fn apply(&self, operator: u32, x: u64, y: u64) -> u64 {
        let [x, y, t] = [x, y, self.0].map(u128::from);
        ([x + y, x + t - y, x * y][operator as usize] % t) as u64
    }

    fn conjugate(&self, x: &[u64]) -> Vec<u64> {
        [&x[x.len() / 2..], &x[..x.len() / 2]].concat()
    }

    fn check(&self, client: &ClientKey, x: &Ciphertexts, expected: &[u64]) -> bool {
        assert_eq!(client.decrypt::<u64>(x).unwrap(), expected);
        let (bound, measured) = (x.noise_budget().unwrap(), client.noise_budgets(x).unwrap()[0]);
        assert!(0.0 < bound && bound <= measured, "the bound {bound} must be below {measured}");
        true
    }
}

struct Within(f64);

impl Slots for Within {
    type Value = Complex64;

    fn random(&self, rng: &mut ChaCha8Rng) -> Complex64 {
        let [re, im] = [(); 2].map(|()| rng.random_range(-0.7..0.7));
        [Complex64::new(re, im), re.into(), (-1.0).into()][rng.random_range(0..3)]
    }

    fn apply(&self, operator: u32, x: Complex64, y: Complex64) -> Complex64 {
        [x + y, x - y, x * y][operator as usize]
    }

    fn conjugate(&self, x: &[Complex64]) -> Vec<Complex64> {
        x.iter().map(Complex64::conj).collect()
    }

    fn check(&self, client: &ClientKey, x: &Ciphertexts, expected: &[Complex64]) -> bool {
        let error = largest_error(&client.decrypt(x).unwrap(), expected);
        assert!(error < self.0, "{x:?} errs by {error:e}");
        assert_eq!(Some(x.scale()), x.parameters().scale(x.level()), "scales are exact");
        error < self.0 / 32.0 && expected.iter().all(|value| value.norm() < 2.0)
    }
}

fn binary(
    server: &Evaluator,
    operator: u32,
    x: &Ciphertexts,
    y: impl Operand<oxtorus_rlwe::Host>,
) -> Result<Ciphertexts> {
    match operator {
        0 => server.add(x, y),
        1 => server.subtract(x, y),
        _ => server.multiply(x, y),
    }
}

/// Each step takes earlier results. It must be right, or be refused for want of levels or budget.
fn random_program<S: Slots>(parameters: &Parameters, slots: &S, seed: u64) {
    let (client, server) = pair(parameters, &Keys::new().any_rotation());
    let (rng, row) = (&mut rng(seed), parameters.degree() / 2);
    let vector = |rng: &mut _| Vec::from_iter((0..parameters.slots()).map(|_| slots.random(rng)));
    let [a, b] = [vector(rng), vector(rng)];
    let mut pool = vec![(client.encrypt(&a).unwrap(), a), (server.encrypt(&b).unwrap(), b)];
    for _ in 0..250 {
        let [(x, u), (y, v)] = [(); 2].map(|()| &pool[rng.random_range(0..pool.len())]);
        let (operator, w, step) =
            (rng.random_range(0..3), vector(rng), rng.random_range(-70..70i64));
        let with = |operator, v: &[_]| {
            u.iter().zip(v).map(|(&x, &y)| slots.apply(operator, x, y)).collect()
        };
        let rotated = || {
            (0..u.len())
                .map(|i| u[i / row * row + (i as i64 + step).rem_euclid(row as i64) as usize])
                .collect()
        };
        let level = rng.random_range(0..=x.level());
        let (result, expected): (_, Vec<_>) = match rng.random_range(0..14) {
            0..4 => (binary(&server, operator, x, y), with(operator, v)),
            4 => (binary(&server, operator, x, &w), with(operator, &w)),
            5 => (binary(&server, operator, x, w[0]), with(operator, &vec![w[0]; w.len()])),
            6 => (server.square(x), with(2, u)),
            7 => (server.rotate(x, step), rotated()),
            8 => (server.rotate_many(x, &[1, step, -2]).map(|mut all| all.remove(1)), rotated()),
            9 => (server.conjugate(x), slots.conjugate(u)),
            10 => (server.lower(x, level), u.clone()),
            11 => {
                (server.rerandomize(&server.negate(&server.negate(x).unwrap()).unwrap()), u.clone())
            }
            12 => (client.encrypt_at(&w, level), w.clone()),
            _ => {
                let prepared = server.prepare(&w, rng.random_range(0..=parameters.top_level()));
                (server.multiply(x, &prepared.unwrap()), with(2, &w))
            }
        };
        match result {
            Ok(z) if slots.check(&client, &z, &expected) => pool.push((z, expected)),
            Ok(_) | Err(Error::TooNoisy { .. } | Error::OutOfLevels { .. }) => {}
            Err(error) => panic!("{parameters}: {error}"),
        }
    }
    assert!(pool.len() > 80, "{parameters}: only {} steps ran", pool.len());
}

#[test]
fn exact_programs_are_right_or_refused() {
    for (seed, scheme) in (0..).zip(EXACT) {
        let wide = Needs::new(scheme, 3).plain_bits(45).insecure_degree(32).parameters().unwrap();
        for parameters in
            [small(scheme, 4), small(scheme, 7), wide, like_seal(scheme, 64, &[50; 6])]
        {
            random_program(&parameters, &Modulo(parameters.plain_modulus()), seed);
        }
    }
}

#[test]
fn approximate_programs_are_close_or_refused() {
    // One prime for each level, primes that are traded, and two primes for each level.
    for precision in [16, 24, 28, 36] {
        let needs = Needs::new(Scheme::Ckks, 5).precision(precision).insecure_degree(64);
        let tolerance = (8.0 - f64::from(precision)).exp2();
        random_program(&needs.parameters().unwrap(), &Within(tolerance), precision.into());
    }
    random_program(&like_seal(Scheme::Ckks, 64, &[60, 40, 40, 40, 60]), &Within(1e-6), 1);
}

#[test]
fn needs_are_met_at_secure_sizes() {
    for scheme in SCHEMES {
        for depth in [0, 1, 3] {
            let parameters = Needs::new(scheme, depth).parameters().unwrap();
            assert_eq!(parameters.security(), Security::Guidelines2024);
            let (client, server) = pair(&parameters, &Keys::new().slot_sums());
            let ones = vec![1; parameters.slots()];
            let mut x = client.public_key().unwrap().encrypt(&ones).unwrap();
            for _ in 0..depth {
                if scheme != Scheme::Ckks {
                    let thrice = server.multiply(&server.rotate(&x, 1).unwrap(), 3).unwrap();
                    x = server.subtract(&thrice, 2).unwrap();
                }
                x = server.square(&x).unwrap();
            }
            // Each squaring doubles the error before it, and adds one.
            let tolerance = f64::from(2 << depth) / f64::from(1 << 20);
            assert_close(&client.decrypt(&x).unwrap(), &vec![1.0; ones.len()], tolerance);
            let sum = client.decrypt(&server.sum_slots(&x).unwrap()).unwrap();
            assert_close(&sum, &vec![ones.len() as f64; ones.len()], 0.01);
        }
    }
}

#[test]
fn each_call_has_the_precision_that_was_asked_for() {
    for (precision, depth) in [(10, 1), (20, 4), (40, 1)] {
        let parameters = Needs::new(Scheme::Ckks, depth).precision(precision).parameters().unwrap();
        let ((client, server), rng) = (pair(&parameters, &Keys::new().rotations([1])), &mut rng(1));
        let on_circle = |_| Complex64::cis(rng.random_range(0.0..7.0));
        let mut values = Vec::from_iter((0..parameters.slots()).map(on_circle));
        let x = client.encrypt(&values).unwrap();
        let check = |z: Result<Ciphertexts>, expected: &[Complex64]| {
            let error = largest_error(&client.decrypt(&z.unwrap()).unwrap(), expected);
            assert!(-error.log2() > precision.into(), "{parameters}: {error:e}");
        };
        let squares = Vec::from_iter(values.iter().map(|value| value * value));
        check(server.encrypt(&values), &values);
        check(server.lower(&x, 0), &values);
        check(server.square(&x), &squares);
        check(server.multiply(&x, &values), &squares);
        values.rotate_left(1);
        check(server.rotate(&x, 1), &values);
    }
}

#[test]
fn the_largest_preset_works_at_the_ends_of_its_levels() {
    let parameters = Parameters::preset("ckks-65536").unwrap();
    assert!(parameters.word_bits() == 32 && parameters.log_modulus(parameters.basis(26)) >= 1370.0);
    let (client, server) = pair(&parameters, &Keys::new().no_public_key());
    let x = client.encrypt(&[0.9, -1.0]).unwrap();
    let high = server.square(&x).unwrap();
    let low = server.power(&server.lower(&high, 3).unwrap(), 8).unwrap();
    let sum = server.add(&low, &x).unwrap();
    assert_close(&client.decrypt(&sum).unwrap(), &[0.9f64.powi(16) + 0.9, 0.0], 1e-5);
}

#[test]
fn every_depth_that_fits_the_table_has_parameters() {
    for (scheme, deepest) in [(Scheme::Bfv, 24), (Scheme::Bgv, 20), (Scheme::Ckks, 30)] {
        for depth in (0..=deepest).step_by(2) {
            let parameters = Needs::new(scheme, depth).parameters();
            assert_eq!(parameters.expect("it fits").security(), Security::Guidelines2024);
        }
        let refusal = Needs::new(scheme, 100).parameters().unwrap_err();
        assert!(matches!(refusal, SchemeError::InvalidParameters { .. }));
    }
    for &name in Parameters::PRESETS {
        let security = Parameters::preset(name).unwrap().security();
        assert_eq!(security == Security::Standard2018, name.contains("seal"), "{name}");
    }
}

#[test]
fn the_additive_preset_sums_thousands_of_ciphertexts() {
    let parameters = Parameters::preset("bfv-additive").unwrap();
    let (client, server) = pair(&parameters, &Keys::new());
    let mut x = client.public_key().unwrap().encrypt(&[1, 2]).unwrap();
    refused!(server.square(&x), Error::NoKeySwitching);
    refused!(client.server_key_with(&Keys::new().rotations([1])), Error::NoKeySwitching);
    for _ in 0..12 {
        x = server.add(&x, &x).unwrap();
    }
    let x = server.rerandomize(&server.add(&x, &[5]).unwrap()).unwrap();
    assert_eq!(client.decrypt::<u64>(&x).unwrap()[..3], [4101, 8192, 0]);
}

#[test]
fn coefficients_multiply_as_polynomials() {
    let no_slots = |scheme| Needs::new(scheme, 2).plain_modulus(256).insecure_degree(64);
    for scheme in SCHEMES {
        let parameters = no_slots(scheme).parameters().unwrap();
        let (client, server) = pair(&parameters, &Keys::new());
        let mut highest = [0; 64];
        highest[63] = 2;
        let [p, q] = [&[1, -3][..], &highest]
            .map(|it| Plaintexts::from_coefficients(&parameters, it).unwrap());
        // (1 − 3X)²·2X^63 + 1, with X^64 = −1.
        let x = server.multiply(&server.square(&client.encrypt(&p).unwrap()).unwrap(), &q).unwrap();
        let mut expected = [0.0; 64];
        (expected[0], expected[1], expected[63]) = (13.0, -18.0, 2.0);
        assert_close(
            &client.decrypt_coefficients(&server.add(&x, 1).unwrap()).unwrap(),
            &expected,
            1e-4,
        );
        if scheme != Scheme::Ckks {
            refused!(client.encrypt(&[1]), Error::NoSlots { .. });
            refused!(client.decrypt::<u64>(&x), Error::NoSlots { .. });
        }
    }
}

#[test]
fn batches_broadcast_split_and_sum() {
    for scheme in SCHEMES {
        let (client, server) = pair(&small(scheme, 1), &Keys::new());
        let slots = client.parameters().slots();
        let values = Vec::from_iter((0..4 * slots + 1).map(|i| (i % 97) as f64));
        let (x, two) = (client.encrypt(&values).unwrap(), client.encrypt(&vec![2; slots]).unwrap());
        let doubled = Vec::from_iter(values.iter().map(|value| 2.0 * value));
        assert_close(&client.decrypt(&server.multiply(&two, &x).unwrap()).unwrap(), &doubled, 1e-3);
        let sums = Vec::from_iter((0..slots).map(|i| values[i..].iter().step_by(slots).sum()));
        assert_close(&client.decrypt(&server.sum_batch(&x).unwrap()).unwrap(), &sums, 1e-3);

        let [front, back] = [0..2, 2..5].map(|range| x.slice(range).unwrap());
        assert!(Ciphertexts::concat(&[&front, &back]).unwrap() == x);
        refused!(server.add(&front, &back), Error::WrongLength { expected: 2, found: 3 });
        refused!(x.slice(3..6), Error::OutOfRange { .. });
        refused!(x.slice(3..3), Error::OutOfRange { .. });
        refused!(
            Ciphertexts::concat(&[&x, &server.manual().square(&x).unwrap()]),
            Error::Argument { .. } | Error::ScaleMismatch { .. }
        );
    }
}

#[test]
fn what_does_not_belong_is_refused() {
    let (client, server) = pair(&small(Scheme::Bfv, 1), &Keys::new().no_public_key());
    let (x, t) = (client.encrypt(&[-1]).unwrap(), client.parameters().plain_modulus());
    assert_eq!(client.decrypt::<u64>(&x).unwrap()[0], t - 1);
    refused!(client.decrypt::<u8>(&x), Error::Value { index: 0, .. });
    refused!(client.encrypt(&[0, t]), Error::Value { index: 1, .. });
    refused!(server.multiply(&x, 0.5), Error::Value { .. });
    refused!(server.rerandomize(&x), Error::MissingKey { .. });
    refused!(server.add(&x, &server.prepare(&[1], 0).unwrap()), Error::Argument { .. });
    refused!(server.lower(&x, 99), Error::NoSuchLevel { .. });
    let stranger = ClientKey::generate(client.parameters()).unwrap();
    refused!(stranger.decrypt::<u64>(&x), Error::WrongKey { .. });
    refused!(server.add(&x, &stranger.encrypt(&[1]).unwrap()), Error::WrongKey { .. });
    let cancel = Cancel::new();
    cancel.cancel();
    refused!(server.cancelled_by(&cancel).square(&x), Error::Cancelled);

    let (client, server) = pair(&small(Scheme::Ckks, 1), &Keys::new());
    refused!(server.negate(&x), Error::WrongParameters { .. });
    for value in [f64::NAN, f64::INFINITY, 1e300] {
        refused!(client.encrypt(&[value]), Error::Value { .. });
    }
    refused!(client.encrypt_at(&[1e9], 0), Error::TooLarge { .. });
    let large = client.encrypt(&[6e4, -5e4]).unwrap();
    refused!(client.decrypt::<i64>(&large), Error::Value { .. });
    refused!(client.decrypt::<f64>(&server.square(&large).unwrap()), Error::Undecryptable { .. });
}

#[test]
fn shared_decryptions_carry_the_stated_noise() {
    let needs = Needs::new(Scheme::Ckks, 0).precision(40).insecure_degree(4096);
    let client = ClientKey::generate(&needs.parameters().unwrap()).unwrap();
    let (x, sharing) = (client.encrypt(&[0.25; 2048]).unwrap(), Sharing::new(1e-12, 3));
    let [first, second] = [(); 2].map(|()| client.decrypt_for_sharing::<f64>(&x, sharing).unwrap());
    assert_ne!(first, second);
    let deviation = (first.iter().map(|value| (value - 0.25).powi(2)).sum::<f64>() / 2048.0).sqrt();
    let stated = 6.0 * 32768.0 * 1e-12 * 2048f64.sqrt();
    assert!((deviation / stated - 1.0).abs() < 0.12, "{deviation:e} for {stated:e}");
    assert!((sharing.slot_deviation(2048) / stated - 1.0).abs() < 1e-9);
    for weak in [Sharing::new(0.0, 1), Sharing::new(1e-9, 0), sharing.statistical_bits(29)] {
        refused!(client.decrypt_for_sharing::<f64>(&x, weak), Error::Argument { .. });
    }
}

/// Whoever sees complex slots can compute the coefficients, down to the sampler's own rounding.
#[test]
fn shared_decryptions_show_no_low_digits() {
    let needs = Needs::new(Scheme::Ckks, 0).precision(40).insecure_degree(64);
    let client = ClientKey::generate(&needs.parameters().unwrap()).unwrap();
    let (x, sharing) = (client.encrypt(&[0.3]).unwrap(), Sharing::new(1e-12, 1));
    let slots: Vec<Complex64> = client.decrypt_for_sharing(&x, sharing).unwrap();
    let shared = Plaintexts::from_slots(client.parameters(), &slots).unwrap();
    let step = (sharing.slot_deviation(1) / 16.0).log2().floor().exp2();
    for coefficient in shared.coefficients::<f64>().unwrap() {
        let steps = coefficient / step;
        assert!((steps - steps.round()).abs() < 1e-6, "{steps}");
    }
}

#[test]
fn a_seed_fixes_the_secret_and_nothing_else() {
    let parameters = small(Scheme::Bgv, 1);
    let [first, again, other] =
        [1, 1, 2].map(|seed| ClientKey::from_seed(&parameters, [seed; 32]).unwrap());
    assert!(first.id() == again.id() && first.id() != other.id());
    assert!(first.encrypt(&[1]).unwrap() != again.encrypt(&[1]).unwrap());
    refused!(first.on(&Backend::gpus([])), Error::Gpu(_));
}
