//! keygen, encrypt, eval and decrypt as separate processes. Every set here is `toy` but one.

use std::fs;

use serde_json::json;

use crate::harness::{Folder, Outcome};

impl Folder {
    /// A folder with toy keys in `k`.
    pub fn with_keys() -> Self {
        let folder = Self::new();
        folder.toy("keygen --params toy --out k").success();
        folder
    }

    pub fn toy(&self, arguments: &str) -> Outcome {
        self.run(&format!("{arguments} --allow-insecure"))
    }

    /// Encrypts with `k/client.key`.
    #[track_caller]
    pub fn encrypt(&self, arguments: &str) {
        self.toy(&format!("encrypt --key k/client.key {arguments}")).success();
    }

    /// Evaluates with `k/server.key`.
    pub fn eval(&self, arguments: &str) -> Outcome {
        self.toy(&format!("eval --key k/server.key {arguments}"))
    }

    #[track_caller]
    pub fn decrypt(&self, file: &str) -> serde_json::Value {
        self.toy(&format!("decrypt {file} --key k/client.key --json")).json()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }
}

#[test]
fn the_server_holds_no_secret() {
    let (client, server) = (Folder::new(), Folder::new());
    client.run("keygen --out keys").success();
    client.write("in.csv", "a,b\n3,2\n1,0\n");
    client.run("encrypt adder.blif --key keys/client.key --inputs in.csv -o in.ct").success();

    server.write("server.key", client.read("keys/server.key"));
    server.write("in.ct", client.read("in.ct"));
    let evaluated = server.run("eval adder.blif in.ct --key server.key --backend cpu -o out.ct");
    assert!(evaluated.success().is_empty() && !evaluated.stderr.contains("warning"));
    server
        .run("decrypt out.ct --key server.key")
        .refused("expected a client key, found a server key");

    client.write("out.ct", server.read("out.ct"));
    let decrypted = client.run("decrypt out.ct --key keys/client.key --json").json();
    assert_eq!(decrypted, json!([{"sum": "0x5"}, {"sum": "0x1"}]));
    let in_one_step = client.run("run adder.blif --inputs in.csv --plain");
    assert_eq!(client.run("decrypt out.ct --key keys/client.key").success(), in_one_step.success());
}

#[test]
fn parties_join_their_ports_and_one_instance_serves_all() {
    let folder = Folder::with_keys();
    folder.write("a.csv", "a\n0\n1\n3\n");
    folder
        .toy("encrypt adder.blif --key k/public.key --inputs a.csv -o a.ct")
        .refused("pass --partial");
    folder.toy("encrypt adder.blif --key k/public.key --inputs a.csv --partial -o a.ct").success();
    folder.encrypt("adder.blif --set b=2 --partial -o b.ct");
    let sums = json!([{"sum": "0x2"}, {"sum": "0x3"}, {"sum": "0x5"}]);
    for rest in ["b.ct", "--public b=2", "b.ct --rerandomize k/public.key"] {
        folder.eval(&format!("adder.blif a.ct {rest} -o out.ct")).success();
        assert_eq!(folder.decrypt("out.ct"), sums, "{rest}");
    }
    let rerandomized = folder.read("out.ct");
    folder.eval("adder.blif a.ct b.ct -o out.ct").success();
    assert!(folder.read("out.ct") != rerandomized);

    folder.eval("adder.blif --public a=1 --public b=3 -o out.ct").success();
    assert_eq!(folder.decrypt("out.ct"), json!([{"sum": "0x4"}]));
}

#[test]
fn results_feed_another_circuit_under_new_names() {
    let folder = Folder::with_keys();
    folder.encrypt("counter.blif --set enable=1 -o in.ct");
    folder.eval("counter.blif in.ct --cycles 4 -o three.ct").success();
    folder.eval("counter.blif in.ct --cycles 2 -o one.ct").success();
    for (arguments, sum) in [
        ("three.ct --rename count=a --rename count=b", "0x6"),
        ("three.ct one.ct --rename three.ct:count=a --rename one.ct:count=b", "0x4"),
    ] {
        folder.eval(&format!("adder.blif {arguments} -o out.ct")).success();
        assert_eq!(folder.decrypt("out.ct"), json!([{"sum": sum}]));
    }
}

#[test]
fn packed_results_and_public_inputs_are_small_and_serve_as_any_other() {
    let folder = Folder::with_keys();
    let rows = || (0..300).map(|row| (row % 4, row / 4 % 4));
    folder.write(
        "in.csv",
        String::from_iter(
            ["a,b\n".into()].into_iter().chain(rows().map(|(a, b)| format!("{a},{b}\n"))),
        ),
    );
    folder.toy("encrypt adder.blif --key k/public.key --inputs in.csv -o in.ct").success();
    folder.eval("adder.blif in.ct --pack -o out.ct").success();
    assert_eq!(
        folder.decrypt("out.ct"),
        json!(Vec::from_iter(rows().map(|(a, b)| json!({"sum": format!("{:#x}", a + b)}))))
    );
    assert!(
        folder.read("in.ct").len() <= 16 * 4 * 300 && folder.read("out.ct").len() <= 6 * 3 * 300
    );
    assert_eq!(folder.run("inspect out.ct --json").json()["ports"][0]["packed"], true);

    folder.eval("counter.blif --public enable=1 --cycles 4 --pack --rerandomize k/public.key -o three.ct").success();
    folder.eval("adder.blif three.ct --rename count=a --rename count=b --pack -o six.ct").success();
    assert_eq!(folder.decrypt("six.ct"), json!([{"sum": "0x6"}]));

    let traces = ["", "--pack"].map(|pack| {
        folder
            .eval(&format!("counter.blif --public enable=1 --cycles 3 --trace {pack} -o trace.ct"))
            .success();
        folder.toy("decrypt trace.ct --key k/client.key").success().to_owned()
    });
    assert_eq!(traces[0], traces[1]);
}

#[test]
fn a_released_key_is_told_how_to_make_one_that_packs() {
    let folder = Folder::new();
    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/v1/ring32");
    for name in ["client.key", "server.key"] {
        folder.write(name, fs::read(format!("{released}/{name}")).unwrap());
    }
    folder.toy("encrypt adder.blif --key client.key --set a=3 --set b=2 -o in.ct").success();
    let eval = |key| {
        folder.toy(&format!("eval adder.blif in.ct --key {key} --backend cpu --pack -o out.ct"))
    };
    eval("server.key").refused("oxtorus keygen --key client.key -o FOLDER");
    folder.toy("keygen --key client.key -o new").success();
    eval("new/server.key").success();
    assert_eq!(
        folder.toy("decrypt out.ct --key client.key --json").json(),
        json!([{"sum": "0x5"}])
    );
}

#[test]
fn wrong_ports_are_refused() {
    let folder = Folder::with_keys();
    folder.encrypt("adder.blif --set a=1 --set b=2 -o both.ct");
    folder.encrypt("counter.blif --set enable=1 -o enable.ct");
    for (port, values) in [("a", "0\n1"), ("b", "0\n1\n2")] {
        folder.write("in.csv", format!("{port}\n{values}"));
        folder.encrypt(&format!("adder.blif --inputs in.csv --partial -o {port}.ct"));
    }
    for (arguments, message) in [
        ("", "expected ciphertexts for input `a` and `b`, found no file"),
        ("a.ct", "expected ciphertexts for input `b`, found `a` in a.ct"),
        ("both.ct a.ct", "expected input `a` once, found it in both.ct and in a.ct"),
        ("both.ct --public b=1", "found it in both.ct and in --public"),
        ("both.ct enable.ct", "enable.ct: expected an input of the circuit, found only `enable`"),
        ("a.ct enable.ct --rename enable=b", "expected 2 bits for input `b`, found 1"),
        ("both.ct --rename c=a", "expected port `c` for --rename"),
        ("a.ct b.ct", "b.ct: expected 2 instances as in a.ct, or one for all of them, found 3"),
    ] {
        folder.eval(&format!("adder.blif {arguments} -o out.ct")).refused(message);
    }
    folder.eval("both.ct adder.blif -o out.ct").refused("both.ct: expected a circuit first");
    assert!(!folder.path("out.ct").exists());
}

#[test]
fn wrong_keys_are_refused() {
    let folder = Folder::with_keys();
    folder.toy("keygen --params toy --out other").success();
    folder.toy("keygen --params toy:rotate-first --out turned").success();
    folder.encrypt("adder.blif --set a=1 --set b=2 -o in.ct");
    let (eval, encrypt) =
        ("eval adder.blif in.ct -o out.ct", "encrypt counter.blif --set enable=1 -o out.ct");
    for (command, key, message) in [
        (eval, "other/server.key", "in.ct: expected ciphertexts of key"),
        (eval, "turned/server.key", "in.ct: expected ciphertexts of key"),
        (eval, "k/client.key", "k/client.key: expected a server key, found a client key"),
        (eval, "k/server.key --rerandomize other/public.key", "other/public.key: expected"),
        (eval, "absent.key", "absent.key: cannot read it"),
        (eval, "k", "k: expected a file, found a folder"),
        (encrypt, "k/server.key", "expected a client key or a public key, found a server key"),
        (encrypt, "in.ct", "expected a key, found ciphertexts"),
        ("decrypt in.ct", "other/client.key", "in.ct: expected ciphertexts of key"),
        ("decrypt in.ct", "k/public.key", "expected a client key, found a public key"),
        ("decrypt k/client.key", "k/client.key", "expected ciphertexts, found a client key"),
    ] {
        folder.toy(&format!("{command} --key {key}")).refused(message);
    }
    oxtorus::ClientKey::generate(oxtorus::params::BOOL_128)
        .unwrap()
        .save(folder.path("real.key"))
        .unwrap();
    folder.run("decrypt in.ct --key real.key").refused("parameter set bool128, found toy");

    for command in [
        "keygen --params toy --out new".into(),
        format!("{encrypt} --key k/public.key"),
        format!("{eval} --key k/server.key"),
        "decrypt in.ct --key k/client.key".into(),
    ] {
        folder.run(&command).refused("--allow-insecure");
    }
    assert!(!folder.path("out.ct").exists() && !folder.path("new").exists());
}

#[test]
fn damaged_files_are_refused_before_anything_is_printed() {
    let folder = Folder::with_keys();
    folder.encrypt("adder.blif --set a=1 --set b=2 -o in.ct");
    let file = folder.read("in.ct");
    let flipped = |at: usize| {
        let mut file = file.clone();
        file[at] ^= 2;
        file
    };
    for (bytes, message) in [
        (flipped(0), "expected an oxtorus file"),
        (flipped(8), "expected format version 1, found version 3"),
        (flipped(30), "for its header"),
        (flipped(file.len() - 6), "for its payload"),
        (file[..file.len() - 1].to_vec(), "truncated"),
        (file[..3].to_vec(), "truncated"),
        ([&file[..], b"\n"].concat(), "extended"),
        (Vec::new(), "an empty file"),
    ] {
        folder.write("bad.ct", bytes);
        folder.toy("decrypt bad.ct --key k/client.key").refused(message);
        folder.eval("adder.blif bad.ct -o out.ct").refused(message);
        folder.run("inspect bad.ct").refused(message);
    }
}

#[test]
fn inspect_shows_every_kind_and_no_secret() {
    let folder = Folder::with_keys();
    folder.encrypt("adder.blif --set a=1 --set b=2 -o in.ct");
    let report = folder.run("inspect in.ct --json").json();
    assert_eq!((&report["kind"], &report["instances"]), (&json!("ciphertexts"), &json!(1)));
    let port = json!({"name": "b", "width": 2, "encoding": "bits", "largest": 1, "noise_weight": 1, "seeded": true, "packed": false});
    assert_eq!(report["ports"][1], port);
    let id = report["key_id"].as_str().unwrap();
    for kind in ["client", "server", "public"] {
        let outcome = folder.run(&format!("inspect k/{kind}.key"));
        let text = outcome.success();
        assert!(
            [id, &format!("{kind} key"), "toy"].iter().all(|word| text.contains(word)),
            "{text}"
        );
    }

    // Two client keys differ in their identifiers and in nothing else that is shown.
    folder.toy("keygen --params toy --out other").success();
    let [ours, theirs] = ["k", "other"].map(|keys| {
        let mut report = folder.run(&format!("inspect {keys}/client.key --json")).json();
        report["key_id"].take();
        report
    });
    assert_eq!(ours, theirs);
}

#[test]
fn a_kept_client_key_gets_new_server_and_public_keys() {
    let folder = Folder::with_keys();
    folder.toy("keygen --key k/client.key --out again").success();
    assert!(!folder.path("again/client.key").exists());
    folder.toy("encrypt adder.blif --key again/public.key --set a=3 --set b=3 -o in.ct").success();
    folder.toy("eval adder.blif in.ct --key again/server.key -o out.ct").success();
    assert_eq!(folder.decrypt("out.ct"), json!([{"sum": "0x6"}]));
}

#[test]
fn a_memory_key_joins_the_keys_that_exist() {
    let folder = Folder::with_keys();
    let server_key = folder.read("k/server.key");
    let add = |out| folder.toy(&format!("keygen --key k/client.key --memory-key --out {out}"));
    add("k").success();
    assert!(folder.path("k/memory.key").exists() && folder.read("k/server.key") == server_key);
    add("k").refused("memory.key exists already");

    folder.toy("keygen --params toy --out other").success();
    let beside_strangers = add("other");
    beside_strangers.refused("server.key exists already");
    assert!(!beside_strangers.stderr.contains("lost") && !folder.path("other/memory.key").exists());
}

#[test]
fn small_integers_print_as_hexadecimal_digits() {
    let folder = Folder::new();
    let client = oxtorus::ClientKey::generate(oxtorus::params::LUT_128).unwrap();
    client.save(folder.path("client.key")).unwrap();
    client.encrypt_small(&[1, 12, 7], 15).unwrap().save(folder.path("in.ct")).unwrap();
    let values = folder.run("decrypt in.ct --key client.key --json").json();
    assert_eq!(values, json!([{"values": "0x7c1"}]));
}
