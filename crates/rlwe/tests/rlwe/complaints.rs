//! What users of other libraries run into most.

use oxtorus_rlwe::file::{FileError, Summary};
use oxtorus_rlwe::{
    Backend, Ciphertexts, ClientKey, Error, Evaluator, Keys, Needs, Parameters, Scheme, ServerKey,
};

use crate::memory::{counted, on_one_thread};
use crate::support::*;

#[test]
fn running_out_of_levels_names_the_depth_needed_and_left() {
    let (client, server) = pair(&small(Scheme::Ckks, 2), &Keys::new());
    let x = server.square(&client.encrypt(&[0.5]).unwrap()).unwrap();
    let message =
        refused!(server.power(&x, 5), Error::OutOfLevels { needed: 3, left: 1, depth: 4 });
    assert!(message.contains("takes 3") && message.contains("1 left"), "{message}");
    let last = server.square(&x).unwrap();
    refused!(server.multiply(&last, &x), Error::OutOfLevels { needed: 1, left: 0, depth: 3 });
    refused!(server.multiply(&last, 0.5), Error::OutOfLevels { .. });
    refused!(server.manual().square(&last), Error::ScaleOutOfBounds { .. });
    assert_close(&client.decrypt(&server.multiply(&last, 16).unwrap()).unwrap(), &[1.0], 1e-4);
}

#[test]
fn a_cubic_works_unaided_and_without_bias() {
    // These primes are 2^-12 and more from the scale, which overwriting it would show at once.
    let drifting = Parameters::seal(Scheme::Ckks, 8192, &[50, 30, 30, 50], 0).unwrap();
    for parameters in [drifting, Needs::new(Scheme::Ckks, 2).parameters().unwrap()] {
        let (client, server) = pair(&parameters, &Keys::new());
        let (values, nominal) = (vec![1.5; parameters.slots()], parameters.scale(0).unwrap());
        let as_seal = server.manual().prepare(&values, 2, nominal).unwrap();
        for x in [client.encrypt(&values).unwrap(), client.encrypt(&as_seal).unwrap()] {
            let cube = server.multiply(&server.square(&x).unwrap(), &x).unwrap();
            let y = server.add(&server.add(&cube, &x).unwrap(), 1).unwrap();
            let y: Vec<f64> = client.decrypt(&y).unwrap();
            assert_close(&[y.iter().sum::<f64>() / y.len() as f64], &[5.875], 1e-6);
        }
    }
}

#[test]
fn any_scales_can_meet() {
    let (client, server) = pair(&like_seal(Scheme::Ckks, 64, &[60, 40, 40, 40, 60]), &Keys::new());
    let at = |scale| client.encrypt(&server.manual().prepare(&[1.5], 3, scale).unwrap()).unwrap();
    let [small, usual, odd, large] = [2f64.powi(30), 2f64.powi(40), 1.3e12, 2f64.powi(70)].map(at);
    refused!(server.manual().add(&usual, &odd), Error::ScaleMismatch { .. });
    for (y, level) in [(&small, 3), (&odd, 2), (&large, 3)] {
        let sum = server.add(&usual, y).unwrap();
        assert_eq!(sum.level(), level);
        assert_close(&client.decrypt(&sum).unwrap(), &[3.0], 1e-5);
    }
    assert_close(
        &client.decrypt(&server.power(&small, 8).unwrap()).unwrap(),
        &[1.5f64.powi(8)],
        1e-3,
    );
}

#[test]
fn nothing_is_transparent() {
    for scheme in SCHEMES {
        let (client, server) = pair(&small(scheme, 1), &Keys::new().rotations([1]));
        let x = client.encrypt(&[3, 4, 5]).unwrap();
        let zero = server.subtract(&x, &x).unwrap();
        assert_close(&client.decrypt(&server.square(&zero).unwrap()).unwrap(), &[0.0; 32], 1e-5);
        assert!(server.rerandomize(&zero).unwrap() != zero);
        let unmasked = server.manual().square(&zero).unwrap();
        let masked = server.rerandomize(&unmasked).unwrap();
        assert_eq!((unmasked.polynomials(), masked.polynomials()), (3, 2));
        assert_close(&client.decrypt(&masked).unwrap(), &[0.0; 32], 1e-5);
        // A matrix by diagonals, of which the main one is zero.
        let main = server.multiply(&x, &[0, 0, 0]).unwrap();
        let upper = server.multiply(&server.rotate(&x, 1).unwrap(), &[2, 2]).unwrap();
        assert_close(
            &client.decrypt(&server.add(&main, &upper).unwrap()).unwrap(),
            &[8.0, 10.0, 0.0],
            1e-4,
        );
    }
}

#[test]
fn cut_foreign_and_later_files_differ_in_their_errors() {
    let client = ClientKey::generate(&small(Scheme::Bfv, 1)).unwrap();
    let mut bytes = client.encrypt(&[1]).unwrap().to_bytes().unwrap();
    refused!(
        Ciphertexts::from_bytes(&bytes[..bytes.len() - 9]),
        Error::File(FileError::Length { .. })
    );
    refused!(ServerKey::from_bytes(&bytes), Error::File(FileError::Kind { .. }));
    bytes[8] = 2;
    refused!(Ciphertexts::from_bytes(&bytes), Error::File(FileError::Version { found: 2 }));
}

#[test]
fn key_sizes_are_known_beforehand_and_keys_stream() {
    let folder = tempfile::tempdir().unwrap();
    let (parameters, keys) = (small(Scheme::Bgv, 3), Keys::new().any_rotation());
    let (client, path) =
        (ClientKey::generate(&parameters).unwrap(), folder.path().join("server.key"));
    let (memory, mut progress) = (keys.memory_bytes(&parameters).unwrap(), Vec::with_capacity(99));
    let usage = on_one_thread(|| {
        client.server_key().unwrap();
        counted(|| {
            client.save_server_key(&keys, &path, |it| progress.push((it.done, it.total))).unwrap()
        })
    });
    assert!(usage.peak < memory as isize / 2, "{} of {memory} bytes at once", usage.peak);
    assert_eq!(progress, Vec::from_iter((1..=12).map(|done| (done, 12))));
    assert_eq!(Summary::load(&path).unwrap().length, keys.file_bytes(&parameters).unwrap());
    assert_eq!(ServerKey::load(&path).unwrap().memory_bytes(), memory);
    let server = Evaluator::load(&path, &Backend::cpu()).unwrap();
    let rotated = server.rotate(&client.encrypt(&[1, 2]).unwrap(), -3).unwrap();
    assert_eq!(client.decrypt::<u64>(&rotated).unwrap()[..5], [0, 0, 0, 1, 2]);
}

#[test]
#[ignore = "writes a file of 2.2 GB; `cargo xtask verify` runs it"]
fn keys_of_over_four_gibibytes_stream() {
    let folder = tempfile::tempdir().unwrap();
    let (parameters, keys) =
        (Parameters::preset("ckks-65536").unwrap(), Keys::new().rotations(1..=35));
    assert!(keys.memory_bytes(&parameters).unwrap() > 4 << 30);
    let (client, path) =
        (ClientKey::generate(&parameters).unwrap(), folder.path().join("server.key"));
    let usage = on_one_thread(|| counted(|| client.save_server_key(&keys, &path, |_| {}).unwrap()));
    assert!(usage.peak < 512 << 20);
    assert_eq!(Summary::load(&path).unwrap().length, keys.file_bytes(&parameters).unwrap());
}

#[test]
fn host_memory_stays_flat_over_a_thousand_products() {
    for scheme in SCHEMES {
        let (client, server) = pair(&small(scheme, 2), &Keys::new());
        let x = client.encrypt(&[1]).unwrap();
        let products =
            |count| counted(|| (0..count).for_each(|_| drop(server.multiply(&x, &x).unwrap())));
        let [_, ten, thousand] = on_one_thread(|| [1, 10, 1000].map(products));
        assert!(thousand.kept <= 0 && thousand.peak <= ten.peak, "{scheme}");
    }
}

#[test]
fn squaring_or_doubling_gives_an_error_before_a_wrong_answer() {
    let presets = ["bfv-seal-8192", "bgv-seal-8192"].map(|name| Parameters::preset(name).unwrap());
    for parameters in EXACT.map(|scheme| small(scheme, 3)).into_iter().chain(presets) {
        let ((client, server), t) = (pair(&parameters, &Keys::new()), parameters.plain_modulus());
        for squares in [true, false] {
            let (mut x, mut value, mut steps) = (client.encrypt(&[3]).unwrap(), 3, 0);
            let last = loop {
                assert_eq!(client.decrypt::<u64>(&x).unwrap()[0], value);
                match if squares { server.square(&x) } else { server.add(&x, &x) } {
                    Ok(next) => (x, steps) = (next, steps + 1),
                    failed => break failed,
                }
                value = if squares { value * value } else { 2 * value } % t;
            };
            refused!(last, Error::TooNoisy { .. });
            assert!(steps >= 3, "{parameters} gave up after {steps}");
            // The manual calls go on, and then it is decryption that refuses.
            x = (0..200).fold(x, |x, _| server.manual().add(&x, &x).unwrap());
            refused!(client.decrypt::<u64>(&x), Error::Undecryptable { index: 0 });
        }
    }
}

#[test]
fn every_step_rotates_and_a_missing_key_is_named() {
    for scheme in SCHEMES {
        let (client, server) = pair(&small(scheme, 1), &Keys::new().rotations([0, -1, 37, 32]));
        let x = client.encrypt(&Vec::from_iter(0..32)).unwrap();
        for step in [0, -1, 31, 5, 37, -27, 32, i64::MIN, i64::MAX] {
            let expected = Vec::from_iter((0..32).map(|i| ((i + step.rem_euclid(32)) % 32) as f64));
            assert_close(
                &client.decrypt(&server.rotate(&x, step).unwrap()).unwrap(),
                &expected,
                1e-4,
            );
        }
        let message = refused!(server.rotate(&x, 7), Error::MissingRotationKey { step: 7 });
        assert!(message.contains("Keys::rotations([7])"), "{message}");
        refused!(server.sum_slots(&x), Error::MissingRotationKey { step: 1 });
        refused!(server.conjugate(&x), Error::MissingKey { .. });
    }
}
