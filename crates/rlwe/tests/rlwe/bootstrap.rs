//! Bootstrapping, step by step and whole. The small rings are insecure.

use oxtorus_rlwe::bootstrap::Bootstrapper;
use oxtorus_rlwe::bootstrap::fourier::{coefficients_to_slots, slots_to_coefficients};
use oxtorus_rlwe::bootstrap::raise::raise_modulus;
use oxtorus_rlwe::bootstrap::reduce::reduce_modulus;
use oxtorus_rlwe::file::Summary;
use oxtorus_rlwe::functions::Function;
use oxtorus_rlwe::linear::Matrix;
use oxtorus_rlwe::{
    Backend, ClientKey, Complex64, Error, Evaluator, Keys, Parameters, Scheme, Security, ServerKey,
};

use crate::support::*;

/// What the sine leaves of a value of 1, in both parts. In a small ring the noise is far less.
const TOLERANCE: f64 = 2e-7;

fn ring(degree: usize, depth: usize) -> (Parameters, Bootstrapper) {
    let parameters = Parameters::insecure_bootstrapping(degree, depth).unwrap();
    (parameters.clone(), Bootstrapper::new(&parameters).unwrap())
}

/// The coefficients that `slots_to_coefficients` promises for one period of slots.
fn coefficients_of(slots: &[Complex64], degree: usize) -> Vec<f64> {
    let mut coefficients = vec![0.0; degree];
    for (slot, value) in slots.iter().enumerate() {
        let power = slot.reverse_bits() >> (usize::BITS - (degree / 2).ilog2());
        coefficients[power] = value.re;
        coefficients[power + degree / 2] = if slot % 2 == 0 { value.im } else { -value.im };
    }
    coefficients
}

#[test]
fn each_step_does_what_it_says() {
    for slots in [128, 16, 2] {
        let (parameters, bootstrapper) = ring(256, 2);
        let plan = &bootstrapper.slots(slots).unwrap();
        let (client, server) = pair(&parameters, &Keys::new().bootstrapping(plan));
        let values = complex_values(slots, 1);
        let x = client.encrypt(&complex_values(128, 1)).unwrap();

        let low = slots_to_coefficients(&server, &x, plan).unwrap();
        let expected = coefficients_of(&values, 256);
        let in_use = |all: &[f64]| Vec::from_iter(all.iter().copied().step_by(128 / slots));
        let found = client.decrypt_coefficients(&low).unwrap();
        assert_close(&in_use(&found), &in_use(&expected), 1e-7);

        let raised = raise_modulus(&server, &low, plan).unwrap();
        let lifted: Vec<f64> = client.decrypt_coefficients(&raised).unwrap();
        let periods = Vec::from_iter(lifted.iter().map(|it| (it / plan.period()).round()));
        let reduced = lifted.iter().zip(&periods).map(|(it, periods)| it - periods * plan.period());
        assert_close(&reduced.collect::<Vec<_>>(), &expected, 1e-7);
        assert!(periods.iter().enumerate().all(|(at, it)| at % (128 / slots) == 0 || *it == 0.0));
        // That of 33 uniform residues, rounded. An inexact lift would double it.
        let variance = periods.iter().map(|it| it * it).sum::<f64>() / 256.0;
        assert!(slots < 128 || (1.6..4.3).contains(&variance), "{variance}");

        let parts = coefficients_to_slots(&server, &raised, plan).unwrap();
        let slot_order = |half: &[f64]| {
            Vec::from_iter(
                (0..128).map(|slot| half[(slot % slots).reverse_bits() >> (usize::BITS - 7)]),
            )
        };
        for (half, part) in parts.iter().enumerate() {
            assert_close(&client.decrypt(part).unwrap(), &slot_order(&lifted[half * 128..]), 1e-7);
            let reduced = client.decrypt(&reduce_modulus(&server, part, plan).unwrap()).unwrap();
            assert_close(&reduced, &slot_order(&expected[half * 128..]), TOLERANCE);
        }
        assert_eq!(parts.len(), 2);
        refused!(raise_modulus(&server, &x, plan), Error::LevelMismatch { .. });
        refused!(coefficients_to_slots(&server, &low, plan), Error::LevelMismatch { .. });
        let unscaled = server.lower(&x, parts[0].level()).unwrap();
        refused!(reduce_modulus(&server, &unscaled, plan), Error::ScaleMismatch { .. });
    }
}

#[test]
fn any_values_come_back_from_any_level_again_and_again() {
    let (parameters, plan) = ring(128, 2);
    let (client, server) = pair(&parameters, &Keys::new().bootstrapping(&plan));
    let corners = [(1.0, 0.0), (1.0, 1.0), (-1.0, -1.0), (0.0, 0.0)];
    let corners = corners.map(|(re, im)| vec![Complex64::new(re, im); 64]);
    let values = [corners.concat(), complex_values(64, 1)].concat();
    for level in [0, 1, parameters.top_level()] {
        let x = client.encrypt_at(&values, level).unwrap();
        let (before, y) = (x.to_bytes().unwrap(), server.bootstrap(&x, &plan).unwrap());
        assert_eq!((y.level(), Some(y.scale())), (2, parameters.scale(2)));
        assert!(largest_error(&client.decrypt(&y).unwrap(), &values) < TOLERANCE);
        assert_eq!(x.to_bytes().unwrap(), before);
    }
    let again = |x, _| server.bootstrap(&server.multiply(&server.multiply(&x, 0.5)?, 2)?, &plan);
    let last = (0..5).try_fold(client.encrypt(&values[256..]).unwrap(), again).unwrap();
    assert!(largest_error(&client.decrypt(&last).unwrap(), &values[256..]) < 5.0 * TOLERANCE);
}

#[test]
fn fresh_ciphertexts_compute_through_the_levels_of_the_bootstrap() {
    let (parameters, _) = ring(64, 5);
    let matrix = Matrix::dense(&parameters, [2, 2], &[0.0, 1.0, 0.5, 0.0]).unwrap();
    let (client, server) = pair(&parameters, &Keys::new().matrix(&matrix));
    let sine = Function::approximate(|x| (9.0 * x + 1.0).sin(), -1.0..=1.0, 31).unwrap();
    for level in 5..=parameters.top_level() {
        let x = client.encrypt_at(&[0.3, -0.9], level).unwrap();
        let found = client.decrypt(&server.apply_function(&x, &sine).unwrap()).unwrap();
        assert_close(&found, &[3.7f64.sin(), -7.1f64.sin()], 1e-7);
        assert_close(
            &client.decrypt(&server.apply_matrix(&x, &matrix).unwrap()).unwrap(),
            &[-0.9, 0.15],
            1e-7,
        );
    }
}

#[test]
fn real_sparse_and_large_values() {
    let (parameters, full) = ring(128, 2);
    let sparse = full.clone().slots(8).unwrap();
    let (client, server) =
        pair(&parameters, &Keys::new().bootstrapping(&full).bootstrapping(&sparse));
    let values = complex_values(64, 1);
    let error = |plan: &Bootstrapper, input: &[Complex64], expected: &[Complex64]| {
        let y = server.bootstrap(&client.encrypt_at(input, 0).unwrap(), plan).unwrap();
        largest_error(&client.decrypt(&y).unwrap(), expected)
    };
    let reals = Vec::from_iter(values.iter().map(|it| Complex64::from(it.re)));
    assert!(error(&full.clone().real(), &values, &reals) < TOLERANCE);
    assert!(
        error(&sparse.clone().real(), &values[..8].repeat(8), &reals[..8].repeat(8)) < TOLERANCE
    );
    // The other slots may hold the zeros of a short vector, or anything else.
    for input in [&values[..8], &values] {
        assert!(error(&sparse, input, &values[..8].repeat(8)) < TOLERANCE);
    }
    let large = Vec::from_iter(values.iter().map(|it| it * 4096.0));
    assert!(
        error(&full.clone().largest(4096.0).unwrap(), &large, &large) < 4096.0 * 4.0 * TOLERANCE
    );

    // Out of range, one value comes back as the sine has it, and the others only get noisier.
    let [mut input, mut expected] = [values.clone(), values];
    input[5] = 200.0.into();
    let angle = std::f64::consts::TAU / full.period();
    expected[5] = ((200.0 * angle).sin() / angle * (1.0 + angle * angle / 8.0)).into();
    assert!((expected[5].re / 200.0 - 1.0 + (200f64 / 1600.0).powi(2)).abs() < 1e-3);
    assert!(error(&full, &input, &expected) < 1e-5);
}

#[test]
fn an_evaluator_refreshes_by_itself() {
    let (parameters, plan) = ring(64, 5);
    let (plan, sign) = (plan.real(), Function::sign(0.02..=1.0, 1e-4).unwrap());
    let swap = Matrix::dense(&parameters, [2, 2], &[0, 1, 1, 0]).unwrap();
    let run = |server: &Evaluator, mut x| {
        for _ in 0..4 {
            // The angle of a cosine doubles, and then triples.
            x = server.subtract(&server.multiply(&server.square(&x)?, 2)?, 1)?;
            x = server
                .subtract(&server.multiply(&server.power(&x, 3)?, 4)?, &server.multiply(&x, 3)?)?;
            x = server.apply_matrix(&x, &swap)?;
        }
        server.multiply(&server.apply_function(&x, &sign)?, &x)
    };
    let rehearsal = |server: &Evaluator| run(&server.refreshing(&plan)?, server.encrypt(&[0])?);
    let (client, server) = pair(&parameters, &Keys::new().used_by(&parameters, rehearsal).unwrap());
    let x = client.encrypt_at(&[0.7f64.cos(), 1.1f64.cos()].repeat(16), 0).unwrap();
    refused!(run(&server, x.clone()), Error::OutOfLevels { .. });
    let refreshing = server.refreshing(&plan).unwrap();
    let y = run(&refreshing, x.clone()).unwrap();
    assert_close(
        &client.decrypt(&y).unwrap(),
        &[0.7, 1.1].map(|it: f64| (it * 1296.0).cos().abs()),
        2e-3,
    );
    refused!(refreshing.power(&x, 64), Error::OutOfLevels { needed: 6, .. });

    // A bootstrap for values up to 1 would bring 500 back as 452.
    let wave = Function::within(|x| (x / 500.0).sin(), -500.0..=500.0, 1e-5).unwrap();
    let [low, high] = [0, 5].map(|level| client.encrypt_at(&[500.0], level).unwrap());
    let message = refused!(refreshing.apply_function(&low, &wave), Error::Argument { .. });
    assert!(message.contains("`largest`") && message.contains("500"), "{message}");
    let wide = server.refreshing(&plan.largest(500.0).unwrap()).unwrap();
    for y in [wide.apply_function(&low, &wave), refreshing.apply_function(&high, &wave)] {
        assert_close(&client.decrypt(&y.unwrap()).unwrap(), &[1f64.sin()], 2e-5);
    }
}

#[test]
fn keys_are_named_stored_and_counted() {
    let (parameters, plan) = ring(64, 2);
    let (client, keys) =
        (ClientKey::generate(&parameters).unwrap(), Keys::new().bootstrapping(&plan));
    let x = client.encrypt(&[0.5]).unwrap();
    let lacking = Evaluator::new(&client.server_key().unwrap(), &Backend::cpu()).unwrap();
    assert!(
        refused!(lacking.bootstrap(&x, &plan), Error::MissingKey { .. })
            .contains("Keys::bootstrapping")
    );
    refused!(lacking.bootstrap(&x, &ring(128, 2).1), Error::WrongParameters { .. });
    refused!(Bootstrapper::new(&small(Scheme::Ckks, 20)), Error::Argument { .. });
    for slots in [0, 1, 3, 64] {
        refused!(plan.clone().slots(slots), Error::Argument { .. });
    }
    refused!(plan.clone().largest(f64::NAN), Error::Argument { .. });

    let (folder, mut heard) = (tempfile::tempdir().unwrap(), [Vec::new(), Vec::new()]);
    let path = folder.path().join("server.key");
    client.save_server_key(&keys, &path, |it| heard[0].push((it.done, it.total))).unwrap();
    let other =
        client.server_key_with_progress(&keys, |it| heard[1].push((it.done, it.total))).unwrap();
    let all = heard[0].len() as u64;
    assert!(heard.iter().all(|it| it.iter().copied().eq((1..=all).map(|done| (done, all)))));
    let summary = Summary::load(&path).unwrap();
    assert!(
        summary.keys.unwrap().bootstrapping
            && summary.length == keys.file_bytes(&parameters).unwrap()
    );
    // Each server key has a sparse secret of its own, and a merger keeps one whole pair.
    let merged = ServerKey::load(&path).unwrap().merge(other).unwrap();
    for server in
        [Evaluator::load(&path, &Backend::cpu()), Evaluator::new(&merged, &Backend::cpu())]
    {
        let y = server.unwrap().bootstrap(&x, &plan).unwrap();
        assert_close(&client.decrypt(&y).unwrap(), &[0.5, 0.0], TOLERANCE);
    }
}

#[test]
fn the_key_under_the_sparse_secret_has_four_primes_also_in_a_file() {
    let (parameters, plan) = ring(64, 2);
    // An unfinished bootstrap asks for nothing but that key, which brings the key back along.
    let pair = Keys::new().used_by(&parameters, |server| {
        let plain = server.manual().prepare(&[1.0], 0, 2f64.powi(60))?;
        let x = server.add(&server.lower(&server.encrypt(&[0])?, 0)?, &plain)?;
        refused!(server.bootstrap(&x, &plan), Error::ScaleMismatch { .. });
        Ok(())
    });
    let client = ClientKey::generate(&parameters).unwrap();
    let lists = [Keys::new().no_relinearization(), Keys::new(), pair.unwrap()];
    let keys = lists.map(|keys| client.server_key_with(&keys).unwrap());
    let small = |[none, one, three]: [u64; 3]| three - one - (one - none);
    assert_eq!(small(keys.each_ref().map(ServerKey::memory_bytes)), 2 * 4 * 64 * 4);
    // One polynomial, with a seed and its row.
    let stored = keys.each_ref().map(|key| key.to_bytes().unwrap().len() as u64);
    assert_eq!(small(stored), 4 * 64 * 4 + 40 + 2);
}

#[test]
fn the_full_sets_are_secure_and_deep_enough() {
    let sets = (0..=17).map(|depth| (depth, Parameters::bootstrapping(depth).unwrap()));
    for (depth, parameters) in sets.chain([(14, Parameters::preset("ckks-65536").unwrap())]) {
        assert_eq!((parameters.security(), parameters.slots()), (Security::Guidelines2024, 32768));
        let level = parameters.bootstrap_level().unwrap();
        assert!(
            level >= depth && (0..=level).all(|it| parameters.scale(it).unwrap().log2() > 39.6)
        );
        let sparse = parameters.bootstrap_layout().unwrap().sparse_key_basis();
        assert!(parameters.log_modulus(sparse) < 111.0);
    }
    assert!(Parameters::bootstrapping(18).is_err());
}

/// Gives the mean and the worst bits of each ciphertext of `values`.
fn matches_the_cpu(
    parameters: &Parameters,
    backend: &Backend,
    values: &[Complex64],
) -> Vec<[f64; 2]> {
    let (client, plan) =
        (ClientKey::generate(parameters).unwrap(), Bootstrapper::new(parameters).unwrap());
    let key = client.server_key_with(&Keys::new().bootstrapping(&plan)).unwrap();
    let x = client.encrypt_at(values, 0).unwrap();
    let [expected, found] = [&Backend::cpu(), backend]
        .map(|it| Evaluator::new(&key, it).unwrap().bootstrap(&x, &plan).unwrap());
    assert!(found == expected);
    let slots: Vec<Complex64> = client.decrypt(&found).unwrap();
    let errors = Vec::from_iter(slots.iter().zip(values).map(|(x, y)| (x - y).norm()));
    let bits = |errors: &[f64]| {
        let mean = errors.iter().sum::<f64>() / errors.len() as f64;
        [mean, errors.iter().copied().fold(0.0, f64::max)].map(|error| -error.log2())
    };
    errors.chunks(parameters.slots()).map(bits).collect()
}

#[cfg(feature = "emulate")]
#[test]
fn an_emulated_gpu_matches_the_cpu() {
    let bits = matches_the_cpu(&ring(2048, 2).0, &Backend::emulated(1), &complex_values(1024, 1));
    assert!(bits[0][1] > 22.0, "{bits:?}");
}

mod card {
    use super::*;

    #[test]
    #[ignore = "needs a GPU and 16 GB of memory"]
    fn the_preset_matches_the_cpu_at_its_stated_precision() {
        let values = [
            complex_values(32768, 1),
            vec![Complex64::ONE; 32768],
            vec![Complex64::new(1.0, 1.0); 32768],
        ];
        let bits = matches_the_cpu(
            &Parameters::preset("ckks-65536").unwrap(),
            &Backend::gpu(0),
            &values.concat(),
        );
        println!("mean and worst bits of random values, of ones and of 1 + i: {bits:.2?}");
        assert!(bits.iter().all(|[mean, worst]| *mean > 21.0 && *worst > 18.5));
    }

    /// Each round refreshes the results of the one before, so errors add up as in a long run.
    #[test]
    #[ignore = "needs a GPU and 16 GB of memory"]
    fn soak_of_a_thousand_bootstraps() {
        const BATCH: usize = 8;
        const WARM_ROUNDS: usize = 10;
        let parameters = Parameters::preset("ckks-65536").unwrap();
        let plan = Bootstrapper::new(&parameters).unwrap();
        let client = ClientKey::generate(&parameters).unwrap();
        let key = client.server_key_with(&Keys::new().bootstrapping(&plan)).unwrap();
        let stream = Evaluator::new(&key, &Backend::gpu(0)).unwrap().stream().unwrap();
        let mut values = complex_values(BATCH * parameters.slots(), 1);
        let mut x = stream.upload(&client.encrypt_at(&values, 0).unwrap()).unwrap();
        let (mut worst, mut warm) = (0f64, None);
        for round in 1..=1000 / BATCH {
            x = stream.lower(&stream.bootstrap(&x, &plan).unwrap(), 0).unwrap();
            let found = stream.download(&x).unwrap().wait().unwrap();
            let found: Vec<Complex64> = client.decrypt(&found).unwrap();
            worst = found.iter().zip(&values).map(|(x, y)| (x - y).norm()).fold(worst, f64::max);
            assert!(-worst.log2() > 18.5, "round {round} has an error of {worst}");
            values = found;

            if round >= WARM_ROUNDS {
                stream.synchronize().unwrap();
                let now = (stream.free_memory().unwrap().unwrap(), resident_bytes());
                let (free, resident) = *warm.get_or_insert(now);
                assert!(now.0 >= free, "device memory grew in round {round}");
                assert!(now.1 < resident + (256 << 20), "host memory grew in round {round}");
            }
        }
        println!("the worst slot of 1,000 bootstraps has {:.1} bits", -worst.log2());
    }

    fn resident_bytes() -> usize {
        let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
        4096 * pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap()
    }
}
