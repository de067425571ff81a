//! Matrices, convolutions and sums against plain loops.

use oxtorus_rlwe::linear::{Convolution, Matrix, MatrixProduct};
use oxtorus_rlwe::{
    Backend, Ciphertexts, ClientKey, Complex64, Error, Evaluator, Keys, Needs, Parameters, Scheme,
    ServerKey, Stream,
};
use rand::RngExt;

use crate::support::*;

/// Whole numbers, which every scheme takes.
fn values(count: usize, seed: u64) -> Vec<f64> {
    let mut rng = rng(seed);
    (0..count).map(|_| f64::from(rng.random_range(-9..=9))).collect()
}

fn roomy(scheme: Scheme, depth: usize, degree: usize) -> Parameters {
    Needs::new(scheme, depth).terms(256).insecure_degree(degree).parameters().unwrap()
}

fn times(entries: &[f64], x: &[f64]) -> Vec<f64> {
    entries.chunks(x.len()).map(|row| row.iter().zip(x).map(|(a, b)| a * b).sum()).collect()
}

fn padded(mut values: Vec<f64>, len: usize) -> Vec<f64> {
    values.resize(len, 0.0);
    values
}

/// Also that the noise is within its bound.
#[track_caller]
fn check(client: &ClientKey, found: &Ciphertexts, expected: &[f64]) {
    let slots = client.decrypt(found).unwrap();
    assert_eq!(slots.len(), expected.len());
    assert_close(&slots, expected, 1e-3);
    if let Some(promised) = found.noise_budget() {
        assert!(client.noise_budgets(found).unwrap().iter().all(|&budget| budget >= promised));
    }
}

#[test]
fn dense_matrices_of_every_size() {
    let ours = SCHEMES.map(|scheme| roomy(scheme, 1, 64));
    let seals = EXACT.map(|scheme| like_seal(scheme, 64, &[55, 55, 55]));
    for parameters in ours.iter().chain(&seals) {
        let slots = parameters.slots();
        for size in [[1, 1], [2, 2], [3, 7], [13, 5], [32, 32], [40, 9], [64, 64], [70, 131]] {
            let ([rows, columns], entries) = (size, values(size[0] * size[1], 1));
            let matrix = Matrix::dense(parameters, size, &entries).unwrap();
            let (client, server) = pair(parameters, &Keys::new().matrix(&matrix));
            let [output, input] = match matrix.width() {
                width if width <= slots => [width; 2],
                _ => size.map(|side| side.next_multiple_of(slots)),
            };
            // Two ciphertexts or two long vectors, with no zeros past the columns.
            let x = values(2 * input.max(slots), 2);
            let product = |x: &[f64]| padded(times(&entries, &x[..columns]), output);
            let y = server.apply_matrix(&client.encrypt(&x).unwrap(), &matrix).unwrap();
            check(&client, &y, &Vec::from_iter(x.chunks(input).flat_map(product)));
            assert_eq!(matrix.size(), [rows, columns]);
        }
    }
}

#[test]
fn diagonals_may_be_complex_zero_or_absent() {
    let parameters = small(Scheme::Ckks, 3);
    let (x, entries) = (complex_values(12, 1), complex_values(24, 2));
    let diagonals = [(-1, &entries[..12]), (0, &[Complex64::ZERO; 12]), (17, &entries[12..])];
    let matrix = Matrix::from_diagonals(&parameters, 12, diagonals).unwrap();
    let zero = Matrix::dense(&parameters, [40, 2], &[0; 80]).unwrap();
    let (client, server) = pair(&parameters, &Keys::new().matrix(&matrix).matrix(&zero));
    let row = |i: usize| entries[i] * x[(i + 11) % 12] + entries[12 + i] * x[(i + 5) % 12];
    // Each level has an encoding of its own, and lands on the usual scale.
    for level in [3, 1, 2, 3] {
        let y = server.apply_matrix(&client.encrypt_at(&x, level).unwrap(), &matrix).unwrap();
        assert_eq!((y.level(), Some(y.scale())), (level - 1, parameters.scale(level - 1)));
        assert!(
            largest_error(&client.decrypt(&y).unwrap(), &Vec::from_iter((0..12).map(row))) < 1e-5
        );
    }
    check(&client, &server.apply_matrix(&client.encrypt(&x).unwrap(), &zero).unwrap(), &[0.0; 64]);
}

#[test]
fn a_dense_matrix_takes_few_keys() {
    let parameters = roomy(Scheme::Ckks, 1, 2048);
    let matrix = Matrix::dense(&parameters, [1024; 2], &vec![1; 1 << 20]).unwrap();
    let steps = Keys::new().matrix(&matrix).steps(&parameters).unwrap();
    assert!(matrix.diagonals() == 1024 && steps.len() <= 80, "{steps:?}");
}

#[test]
fn bad_matrices_are_refused() {
    let [bfv, ckks] = [Scheme::Bfv, Scheme::Ckks].map(|scheme| small(scheme, 1));
    refused!(Matrix::dense(&ckks, [2, 3], &[1; 5]), Error::Argument { .. });
    refused!(Matrix::dense::<u8>(&ckks, [0, 3], &[]), Error::Argument { .. });
    refused!(Matrix::dense(&ckks, [1, 2], &[1.0, f64::NAN]), Error::Value { index: 1, .. });
    refused!(Matrix::dense(&bfv, [1, 2], &[1.0, 0.5]), Error::Value { index: 1, .. });
    refused!(Matrix::sparse(&bfv, [2, 2], [(0, 2, 1)]), Error::Value { index: 0, .. });
    refused!(Matrix::sparse(&bfv, [1 << 30, 1], [(0, 0, 1)]), Error::Argument { .. });
    refused!(Matrix::from_diagonals(&bfv, 3, [(i64::MIN, [1, 2])]), Error::Argument { .. });
    refused!(MatrixProduct::new(&bfv, 6), Error::Argument { .. });
    refused!(MatrixProduct::new(&bfv, 0), Error::Argument { .. });

    let matrix = Matrix::dense(&ckks, [2, 40], &[1; 80]).unwrap();
    refused!(Keys::new().matrix(&matrix).steps(&bfv), Error::WrongParameters { .. });
    let (client, server) = pair(&ckks, &Keys::new());
    let apply =
        |len, level| server.apply_matrix(&client.encrypt_at(&vec![1; len], level)?, &matrix);
    assert!(refused!(apply(40, 1), Error::MissingKey { .. }).contains("Keys::matrix"));
    refused!(apply(32, 1), Error::Argument { .. });
    refused!(apply(40, 0), Error::OutOfLevels { needed: 1, left: 0, .. });
}

#[test]
fn convolutions_match_their_definition() {
    let (image, weights) = (values(2 * 5 * 6, 1), values(3 * 2 * 3 * 2, 2));
    for (scheme, [stride, padding]) in
        SCHEMES.into_iter().zip([[[1, 1], [0, 0]], [[2, 1], [1, 2]], [[1, 3], [1, 0]]])
    {
        let layer = Convolution::new([2, 5, 6], [3, 3, 2]).stride(stride).padding(padding);
        let pixel = |c: usize, y: usize, x: usize| {
            let (y, x) = (y.wrapping_sub(padding[0]), x.wrapping_sub(padding[1]));
            if y < 5 && x < 6 { image[c * 30 + y * 6 + x] } else { 0.0 }
        };
        let mut expected = Vec::new();
        for kernel in weights.chunks(12) {
            for y in (0..=2 + 2 * padding[0]).step_by(stride[0]) {
                for x in (0..=4 + 2 * padding[1]).step_by(stride[1]) {
                    let term = |at: usize| kernel[at] * pixel(at / 6, y + at % 6 / 2, x + at % 2);
                    expected.push((0..12).map(term).sum());
                }
            }
        }
        assert_eq!(layer.output().unwrap().iter().product::<usize>(), expected.len());
        let parameters = roomy(scheme, 1, 256);
        let matrix = layer.matrix(&parameters, &weights).unwrap();
        let (client, server) = pair(&parameters, &Keys::new().matrix(&matrix));
        let found = server.apply_matrix(&client.encrypt(&image).unwrap(), &matrix).unwrap();
        check(&client, &found, &padded(expected, parameters.slots()));
        refused!(layer.matrix(&parameters, &weights[1..]), Error::Argument { .. });
        refused!(layer.stride([0, 1]).output(), Error::Argument { .. });
    }
    refused!(Convolution::new([1, 1, 4], [1, 1, 5]).output(), Error::Argument { .. });
}

#[test]
fn encrypted_matrices_multiply() {
    for scheme in SCHEMES {
        let parameters = roomy(scheme, 3, 128);
        for side in [1, 3, 4, 8] {
            let plan = MatrixProduct::new(&parameters, side).unwrap();
            let (client, server) = pair(&parameters, &Keys::new().matrix_product(&plan));
            let [a, b] = [1, 2].map(|seed| values(parameters.slots(), seed));
            let product = |(a, b): (&[f64], &[f64])| {
                let entry =
                    |at| (0..side).map(|k| a[at / side * side + k] * b[k * side + at % side]).sum();
                padded((0..side * side).map(entry).collect(), plan.width())
            };
            let expected = Vec::from_iter(
                a.chunks(plan.width()).zip(b.chunks(plan.width())).flat_map(product),
            );
            let [a, b] = [&a, &b].map(|it| client.encrypt(it).unwrap());
            check(&client, &server.multiply_matrices(&a, &b, &plan).unwrap(), &expected);
        }
    }
}

#[test]
fn sums_over_slots_take_the_keys_that_a_rehearsal_finds() {
    for scheme in SCHEMES {
        let parameters = roomy(scheme, 1, 64);
        let [a, b] = [1, 2].map(|seed| values(3 * 64, seed));
        let matrix = Matrix::dense(&parameters, [2, 2], &[0, 1, 1, 0]).unwrap();
        let run = |server: &Evaluator, x: &Ciphertexts| {
            let swapped = server.apply_matrix(x, &matrix)?;
            Ok([server.inner_product(x, &b)?, server.sum_rotations(x, -3, 7)?, swapped])
        };
        let mut stand_in = None;
        let rehearsal = |server: &Evaluator| run(server, stand_in.insert(server.encrypt(&a)?));
        let (client, server) =
            pair(&parameters, &Keys::new().used_by(&parameters, rehearsal).unwrap());
        refused!(client.decrypt::<f64>(&stand_in.unwrap()), Error::WrongKey { .. });

        let [inner, window, swapped] = run(&server, &client.encrypt(&a).unwrap()).unwrap();
        check(&client, &inner, &vec![times(&a, &b)[0]; parameters.slots()]);
        let sum = |at: usize| (0..7).map(|k| a[at / 32 * 32 + (at + 32 - 3 * k) % 32]).sum();
        check(&client, &window, &Vec::from_iter((0..a.len()).map(sum)));
        check(&client, &swapped, &Vec::from_iter((0..a.len()).map(|at| a[at ^ 1])));
        refused!(server.sum_rotations(&inner, 1, 0), Error::Argument { .. });
        let too_deep = |server: &Evaluator| server.power(&server.encrypt(&[1])?, 1 << 9);
        refused!(
            Keys::new().used_by(&parameters, too_deep),
            Error::OutOfLevels { .. } | Error::TooNoisy { .. }
        );
    }
}

fn gpus_match_the_cpu(backend: &Backend) {
    for scheme in SCHEMES {
        let parameters = roomy(scheme, 1, 2048);
        let matrix = Matrix::dense(&parameters, [5, 7], &values(35, 1)).unwrap();
        let client = ClientKey::generate(&parameters).unwrap();
        let key = client.server_key_with(&Keys::new().matrix(&matrix)).unwrap();
        let x = client.encrypt(&values(2 * parameters.slots(), 2)).unwrap();
        let [expected, found] = [&Backend::cpu(), backend].map(|backend| {
            Evaluator::new(&key, backend).unwrap().apply_matrix(&x, &matrix).unwrap()
        });
        assert!(found == expected, "{scheme}");

        // With no keys at all, each device still has an encoding of its own.
        let (key, scaling) = (ServerKey::empty(&parameters), [(0, [2, 3])]);
        let scaling = Matrix::from_diagonals(&parameters, 2, scaling).unwrap();
        let [cpu, gpus] = [&Backend::cpu(), backend].map(|it| Evaluator::new(&key, it).unwrap());
        let expected = cpu.apply_matrix(&x, &scaling).unwrap();
        assert!((0..2).all(|_| gpus.apply_matrix(&x, &scaling).unwrap() == expected));

        let stream = gpus.stream().unwrap();
        let x = stream.upload(&x).unwrap();
        let twice = |on: &Stream| on.apply_matrix(&x, &scaling).and(on.apply_matrix(&x, &scaling));
        let (y, kernels) = stream.time_kernels(twice).unwrap();
        assert!(stream.download(&y).unwrap().wait().unwrap() == expected);
        let steps = kernels.iter().find(|it| it.name.starts_with("baby_steps")).unwrap();
        assert!(steps.launches == 2 && !steps.time.is_zero(), "{kernels:?}");
    }
}

#[cfg(feature = "emulate")]
#[test]
fn emulated_gpus_match_the_cpu() {
    gpus_match_the_cpu(&Backend::emulated(2));
}

mod card {
    #[test]
    #[ignore = "needs a GPU"]
    fn gpus_match_the_cpu() {
        super::gpus_match_the_cpu(&super::Backend::gpus([0, 0]));
    }
}

#[test]
fn a_batch_is_combined_by_rows_of_weights() {
    for (scheme, backend) in
        SCHEMES.into_iter().flat_map(|it| [(it, Backend::cpu()), (it, Backend::emulated(1))])
    {
        if !backend.is_cpu() && (scheme != Scheme::Ckks || !cfg!(feature = "emulate")) {
            continue;
        }
        let parameters = roomy(scheme, 1, if backend.is_cpu() { 64 } else { 2048 });
        let client = ClientKey::generate(&parameters).unwrap();
        let server = Evaluator::new(&client.server_key().unwrap(), &backend).unwrap();
        let (slots, unit) = (parameters.slots(), if scheme == Scheme::Ckks { 0.3 } else { 1.0 });
        let (x, mut weights) = (values(11 * slots, 1), padded(values(22, 2), 33));
        weights.iter_mut().for_each(|weight| *weight *= unit);
        let slot = |row: &[f64], at| row.iter().zip(x.chunks(slots)).map(|(w, x)| w * x[at]).sum();
        let expected: Vec<f64> = weights
            .chunks(11)
            .flat_map(|row| (0..slots).map(move |at: usize| slot(row, at)))
            .collect();

        let encrypted = client.encrypt(&x).unwrap();
        let sums = server.combine_batch(&encrypted, &weights).unwrap();
        assert_close(&client.decrypt::<f64>(&sums).unwrap(), &expected, 1e-4);
        assert!(server.combine_batch(&encrypted, &weights[1..]).is_err());
    }
}
