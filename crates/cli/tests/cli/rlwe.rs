//! `params`, `inspect` and `selftest` for BFV, BGV and CKKS.

use oxtorus_rlwe::{ClientKey, Keys, Parameters};

use crate::harness::Folder;

#[test]
fn params_lists_the_sets() {
    let folder = Folder::new();
    assert!(
        Parameters::PRESETS.iter().all(|name| folder.run("params --rlwe").success().contains(name))
    );
    assert!(folder.run("params").success().contains("ckks-65536"));
    assert_eq!(
        folder.run("params --rlwe --json").json().as_array().unwrap().len(),
        Parameters::PRESETS.len()
    );
    let set = folder.run("params bfv-seal-8192 --json").json();
    assert_eq!((&set["modulus_bits"], &set["primes"][0]), (&218.into(), &"8796092858369".into()));
    assert!(folder.run("params bfv-additive").success().contains("modulo 65537"));
    let unknown = folder.run("params ckks");
    unknown.refused("bool128");
    unknown.refused("ckks-65536");
}

#[test]
fn inspect_checks_and_describes_files() {
    let folder = Folder::new();
    let client = ClientKey::generate(&Parameters::preset("bgv-seal-8192").unwrap()).unwrap();
    let key = client.server_key_with(&Keys::new().rotations([-2, 5])).unwrap();
    client.save(folder.path("client.key")).unwrap();
    key.save(folder.path("server.key")).unwrap();
    let x = client.encrypt(&[7; 9000]).unwrap().to_bytes().unwrap();
    folder.write("x.ct", &x);
    folder.write("cut.ct", &x[..x.len() / 2]);

    assert!(folder.run("inspect client.key").success().contains("BGV client key (secret)"));
    assert!(folder.run("inspect server.key").success().contains("-2, 5"));
    let report = folder.run("inspect x.ct --json").json();
    assert_eq!(report["key_id"], client.id().to_string());
    assert_eq!(report["parameters"]["name"], "bgv-seal-8192");
    assert_eq!(report["ciphertexts"]["count"], 2);
    folder.run("inspect cut.ct").refused("truncated");
    folder.run("decrypt --key client.key x.ct").refused("of BFV, BGV or CKKS");
}

#[test]
fn selftest_checks_each_scheme() {
    let sets = "bfv-additive,bfv-seal-8192,bgv-seal-8192,ckks-seal-8192";
    let report = Folder::new().run(&format!("selftest --backend cpu --params {sets}"));
    assert_eq!(report.success().matches("slots, 0 wrong").count(), 4, "{report:?}");
    if cfg!(feature = "emulate") {
        let report = Folder::new().run("selftest --backend emulated --params bfv-additive");
        assert!(report.success().contains("0 wrong, the CPU's ciphertexts"), "{report:?}");
    }
}
