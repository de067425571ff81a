//! Files of the first release that had these kinds. They never change, and must always work.

use std::fs;
use std::path::{Path, PathBuf};

use oxtorus_rlwe::bootstrap::Bootstrapper;
use oxtorus_rlwe::{
    Backend, Ciphertexts, ClientKey, Conventions, Evaluator, Keys, Parameters, ServerKey,
};

use crate::files::check_set;
use crate::support::*;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn parties(folder: &str) -> (ClientKey, Evaluator) {
    let file = fs::read(path(folder).join("server.key")).unwrap();
    let key = ServerKey::from_bytes(&file).unwrap();
    assert!(key.to_bytes().unwrap() == file);
    let client = ClientKey::load(path(folder).join("client.key")).unwrap();
    (client, Evaluator::new(&key, &Backend::cpu()).unwrap())
}

fn ciphertexts(name: &str) -> Ciphertexts {
    let x = Ciphertexts::load(path(name)).unwrap();
    assert!(x.to_bytes().unwrap() == fs::read(path(name)).unwrap(), "{name}");
    x
}

#[test]
fn each_scheme_still_computes() {
    for scheme in ["bfv", "bgv", "ckks"] {
        check_set(&path(scheme));
    }
}

/// The server key and x came through SEAL's format, so they have no seeds and name no secret.
#[test]
fn what_came_from_seal_still_computes() {
    let (client, server) = parties("from-seal");
    let [x, product] = ["from-seal/x.ct", "from-seal/product.ct"].map(ciphertexts);
    assert_eq!(client.parameters().literal().conventions, Conventions::Seal);
    assert_eq!((server.key_id(), x.key_id(), x.noise_budget()), (None, None, None));
    assert_eq!((product.key_id(), product.polynomials()), (Some(client.id()), 3));
    let sum = server.add(&server.rotate(&product, 1).unwrap(), &x).unwrap();
    assert_eq!(client.decrypt::<u64>(&sum).unwrap()[..2], [4 * 6 + 3, 4]);
}

#[test]
fn a_key_that_bootstraps_still_does() {
    let (client, server) = parties("bootstrap");
    let plan = Bootstrapper::new(client.parameters()).unwrap().slots(2).unwrap();
    let x = server.bootstrap(&ciphertexts("bootstrap/x.ct"), &plan).unwrap();
    assert_eq!(x.level(), 2);
    assert_close(&client.decrypt(&x).unwrap(), &[0.5, -0.25, 0.5, -0.25], 1e-6);
}

/// Such a key is gigabytes. It has these steps, so a bootstrap may never come to need another.
#[test]
fn a_stored_key_of_the_preset_has_every_step_of_a_bootstrap() {
    const STORED: &[i64] = &[
        -8192, -1024, -512, -32, -16, 2, 4, 6, 8, 10, 12, 14, 16, 32, 64, 96, 128, 160, 192, 224,
        256, 288, 320, 352, 384, 416, 448, 480, 512, 1024, 2048, 3072, 4096, 5120, 6144, 7168,
        8192, 16384,
    ];
    let parameters = Parameters::preset("ckks-65536").unwrap();
    let keys = Keys::new().bootstrapping(&Bootstrapper::new(&parameters).unwrap());
    let needed = keys.steps(&parameters).unwrap();
    assert!(needed.iter().all(|step| STORED.contains(step)), "{needed:?}");
}
