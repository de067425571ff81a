//! Polynomials and functions against the standard library.

use oxtorus_rlwe::functions::{Function, Polynomial};
use oxtorus_rlwe::{Complex64, Error, Keys, Needs, Parameters, Scheme};

use crate::support::*;

/// Levels of 40 bits trade primes, and those of 50 do not.
fn precise(depth: usize, bits: u32) -> Parameters {
    Needs::new(Scheme::Ckks, depth).precision(bits - 12).insecure_degree(64).parameters().unwrap()
}

/// 32 points from `low` to `high`.
fn points(low: f64, high: f64) -> Vec<f64> {
    (0..32).map(|k| low + (high - low) * f64::from(k) / 31.0).collect()
}

#[test]
fn every_degree_takes_the_least_depth() {
    let x = points(-1.0, 1.0);
    for parameters in [precise(7, 39), precise(7, 50)] {
        let (client, server) = pair(&parameters, &Keys::new());
        for degree in (0..=17).chain([27, 31, 32, 63, 100, 127]) {
            let depth = (degree as f64 + 1.0).log2().ceil() as usize;
            let mut coefficients = complex_values(degree + 1, degree as u64);
            // Mostly real ones, and some with gaps.
            coefficients.iter_mut().filter(|_| degree % 5 != 0).for_each(|it| it.im = 0.0);
            coefficients
                .iter_mut()
                .rev()
                .skip(1)
                .step_by(2)
                .filter(|_| degree % 3 == 0)
                .for_each(|it| *it *= 0.0);
            let members: [fn(f64, f64) -> f64; 2] = [f64::powf, |x, k| (k * x.acos()).cos()];
            let polynomials =
                [Polynomial::new(&coefficients), Polynomial::chebyshev(&coefficients, -1.0..=1.0)];
            for (polynomial, member) in polynomials.map(Result::unwrap).iter().zip(members) {
                let value =
                    |&x: &f64| (0..).zip(&coefficients).map(|(k, c)| c * member(x, k.into())).sum();
                let expected: Vec<Complex64> = x.iter().map(value).collect();
                let y = server
                    .apply_polynomial(&client.encrypt_at(&x, depth).unwrap(), polynomial)
                    .unwrap();
                assert_eq!(
                    (polynomial.depth(), y.level(), Some(y.scale())),
                    (depth, 0, parameters.scale(0))
                );
                let error = largest_error(&client.decrypt(&y).unwrap(), &expected);
                assert!(error < 2e-5, "{error:e} at degree {degree}");
                assert!((polynomial.at(x[3]) - expected[3].re).abs() < 1e-10);
            }
        }
    }
}

#[test]
fn seals_scales_serve_too() {
    let parameters = like_seal(Scheme::Ckks, 64, &[50, 40, 43, 44, 43, 50]);
    let (client, server) = pair(&parameters, &Keys::new());
    let polynomial = Polynomial::new(&[0.5, -1.0, 0.25, 2.0, 0.0, 1.0, -0.5, 0.125, 0.3]).unwrap();
    let x = points(-1.0, 1.0);
    for bits in [33, 40, 43] {
        let plain = server.manual().prepare(&x, 4, 2f64.powi(bits)).unwrap();
        let y = server.apply_polynomial(&client.encrypt(&plain).unwrap(), &polynomial).unwrap();
        assert_close(
            &client.decrypt(&y).unwrap(),
            &Vec::from_iter(x.iter().map(|&x| polynomial.at(x))),
            1e-5,
        );
    }
    let plain = server.manual().prepare(&x, 4, 2f64.powi(52)).unwrap();
    refused!(
        server.apply_polynomial(&client.encrypt(&plain).unwrap(), &polynomial),
        Error::ScaleMismatch { .. } | Error::ScaleOutOfBounds { .. }
    );
}

#[test]
fn polynomials_modulo_t_are_exact() {
    for scheme in EXACT {
        let needs = Needs::new(scheme, 4).terms(200).insecure_degree(64);
        let (client, server) = pair(&needs.parameters().unwrap(), &Keys::new());
        let (t, x) = (client.parameters().plain_modulus() as i64, Vec::from_iter(-32..32i64));
        for degree in 0..=16 {
            let coefficients = Vec::from_iter((0..=degree).map(|k| (k * 7 + degree) % 11 - 5));
            let value =
                |x: &i64| coefficients.iter().rfold(0, |sum, c| (sum * x + c).rem_euclid(t)) as u64;
            let polynomial = Polynomial::new(&coefficients).unwrap();
            let y = server.apply_polynomial(&client.encrypt(&x).unwrap(), &polynomial).unwrap();
            assert_eq!(client.decrypt::<u64>(&y).unwrap(), Vec::from_iter(x.iter().map(value)));
        }
        let apply = |it: Result<_, _>| server.apply_polynomial(&client.encrypt(&x)?, &it?);
        refused!(apply(Polynomial::new(&[1.0, 0.5])), Error::Value { index: 1, .. });
        refused!(apply(Polynomial::chebyshev(&[1, 2], -1.0..=1.0)), Error::Argument { .. });
        refused!(apply(Polynomial::new(&[1; 300])), Error::TooNoisy { .. });
    }
}

#[test]
fn ready_functions_keep_their_word() {
    type Exact = fn(f64) -> f64;
    let cases: [(_, Exact, f64); 8] = [
        (Function::inverse(0.1..=10.0, 1e-4), |x| 1.0 / x, 1e-4),
        (Function::inverse(-3.0..=-1.0, 1e-6), |x| 1.0 / x, 1e-6),
        (Function::square_root(0.0..=4.0, 1e-2), f64::sqrt, 1e-2),
        (Function::exponential(-4.0..=2.0, 1e-6), f64::exp, 1e-6),
        (Function::sigmoid(-20.0..=20.0, 1e-5), |x| 0.5 + 0.5 * (x / 2.0).tanh(), 1e-5),
        (Function::relu(8.0, 0.05), |x| x.max(0.0), 0.05),
        (Function::relu(1.0, 2e-5), |x| x.max(0.0), 2e-5),
        (Function::approximate(f64::sin, 0.0..=6.0, 13), f64::sin, 1e-7),
    ];
    let (client, server) = pair(&precise(22, 50), &Keys::new());
    for (function, exact, tolerance) in cases {
        let function = function.unwrap();
        let (low, high) = function.domain().into_inner();
        let dense = (0..=20_000).map(|k| low + (high - low) * f64::from(k) / 2e4);
        let error = dense.map(|x| (function.at(x) - exact(x)).abs()).fold(0.0, f64::max);
        assert!(error <= 1.02 * function.error() && function.error() <= tolerance, "{function:?}");

        let x = points(low, high);
        let y = server
            .apply_function(&client.encrypt_at(&x, function.depth()).unwrap(), &function)
            .unwrap();
        assert_eq!(y.level(), 0);
        assert_close(
            &client.decrypt(&y).unwrap(),
            &Vec::from_iter(x.iter().map(|&x| function.at(x))),
            1e-7,
        );
    }
}

#[test]
fn a_wide_domain_loses_no_precision() {
    let needs = Needs::new(Scheme::Ckks, 5).precision(27).largest(1e10).insecure_degree(64);
    let (client, server) = pair(&needs.parameters().unwrap(), &Keys::new());
    let wave = Function::within(|x| (x / 1e9).sin(), 0.0..=3e9, 1e-8).unwrap();
    let x = points(0.0, 3e9);
    let y = server.apply_function(&client.encrypt(&x).unwrap(), &wave).unwrap();
    let expected = Vec::from_iter(x.iter().map(|x| (x / 1e9).sin()));
    assert_close(&client.decrypt(&y).unwrap(), &expected, 1e-6);
}

#[test]
fn neither_unused_slots_nor_large_results_overflow_unnoticed() {
    let (client, server) = pair(&precise(8, 39), &Keys::new());
    let apply = |x: &[f64], function: &Function| {
        let y = server.apply_function(&client.encrypt_at(x, function.depth())?, function)?;
        client.decrypt::<f64>(&y)
    };
    // These are tame at 0, though it is outside.
    let inverse = Function::inverse(0.1..=10.0, 1e-5).unwrap();
    assert_close(&apply(&[0.5, 4.0], &inverse).unwrap(), &[2.0, 0.25], 1e-4);
    let logarithm = Function::within(f64::ln, 1.0..=2.0, 1e-7).unwrap();
    assert_close(&apply(&[1.5], &logarithm).unwrap(), &[1.5f64.ln()], 1e-6);

    let far = Function::within(f64::sin, 100.0..=104.0, 1e-5).unwrap();
    assert!(refused!(apply(&[101.0], &far), Error::Argument { .. }).contains("without_padding"));
    let x = points(100.0, 104.0);
    let expected = Vec::from_iter(x.iter().map(|x| x.sin()));
    assert_close(&apply(&x, &far.without_padding()).unwrap(), &expected, 2e-5);

    // Its peak is too large, and none of its coefficients is.
    let most = 3.0 * client.parameters().largest_value(0).unwrap();
    let steep = Function::exponential(-20.0..=most.ln(), 1.0).unwrap();
    refused!(apply(&[most.ln(); 32], &steep), Error::TooLarge { level: 0, .. });
}

#[test]
fn signs_and_maxima() {
    for (gap, tolerance, depth) in
        [(0.9, 0.01, 2), (0.5, 1e-12, 10), (1.0 / 128.0, 1e-3, 12), (1.0 / 65536.0, 1e-6, 24)]
    {
        let sign = Function::sign(gap..=1.0, tolerance).unwrap();
        assert!(sign.error() <= tolerance && sign.depth() <= depth, "{gap}: {}", sign.depth());
        for x in (0..=20_000).map(|k| gap.powf(f64::from(k) / 2e4)) {
            assert!((sign.at(-x) + 1.0).abs() <= 1.01 * sign.error() + 1e-14);
            assert!((0.0..=1.0 + tolerance).contains(&sign.at(x * gap)));
        }
    }
    let (sign, relu) =
        (Function::sign(0.05..=5.0, 1e-4).unwrap(), Function::relu(10.0, 0.02).unwrap());
    let (client, server) = pair(&precise(sign.depth(), 39), &Keys::new());
    let (a, b) = (points(-5.0, 5.0), points(4.0, -3.0));
    let [x, y] = [&a, &b].map(|it| client.encrypt(it).unwrap());
    let found = client.decrypt(&server.apply_function(&x, &sign).unwrap()).unwrap();
    assert_close(&found, &Vec::from_iter(a.iter().map(|x| x.signum())), 1.1e-4);
    let found = client.decrypt(&server.maximum(&x, &y, &relu).unwrap()).unwrap();
    assert_close(&found, &Vec::from_iter(a.iter().zip(&b).map(|(x, y)| x.max(*y))), 0.02);
    refused!(server.maximum(&x, 1.5, &sign), Error::Argument { .. });
    let low = server.lower(&x, 3).unwrap();
    refused!(server.apply_function(&low, &sign), Error::OutOfLevels { left: 3, .. });
}

#[test]
fn bad_functions_are_refused() {
    refused!(Polynomial::new(&[1.0, f64::INFINITY]), Error::Value { index: 1, .. });
    for domain in [1.0..=1.0, 2.0..=1.0, 0.0..=f64::INFINITY, f64::NAN..=1.0, 0.0..=1e-300] {
        refused!(Function::sigmoid(domain, 0.1), Error::Argument { .. });
    }
    for tolerance in [0.0, -1.0, f64::NAN] {
        refused!(Function::sign(0.1..=1.0, tolerance), Error::Argument { .. });
        refused!(Function::relu(1.0, tolerance), Error::Argument { .. });
    }
    refused!(Function::inverse(-1.0..=1.0, 0.1), Error::Argument { .. });
    refused!(Function::square_root(-1e-9..=1.0, 0.1), Error::Argument { .. });
    refused!(Function::exponential(0.0..=1000.0, 0.1), Error::Argument { .. });
    refused!(Function::sign(0.0..=1.0, 0.1), Error::Argument { .. });
    refused!(Function::approximate(f64::sin, 0.0..=1.0, usize::MAX), Error::Argument { .. });
    refused!(Function::within(f64::floor, 0.0..=2.0, 0.1), Error::Unapproximated { .. });
}
