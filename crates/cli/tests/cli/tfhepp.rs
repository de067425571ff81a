//! `import` and `export`, on files that TFHEpp wrote.

#![cfg(unix)]

use oxtorus_testing::{needs, shared};
use serde_json::json;

use crate::docs::Page;
use crate::harness::Folder;

const NAND: &str = ".model nand\n.inputs a b\n.outputs y\n.subckt $_NAND_ A=a B=b Y=y\n";
/// Of the sixteen bits in the n32 samples `a` and `b`.
const NAND_BITS: &str = "1101110111111011";

fn with_samples() -> Folder {
    let (samples, folder) = (shared!("tfhepp"), Folder::new());
    for set in ["n32", "n630"] {
        std::os::unix::fs::symlink(samples.join(set), folder.path(set)).unwrap();
    }
    folder.write("nand.blif", NAND);
    folder
}

fn one_bit_values(port: &str, bits: &str) -> serde_json::Value {
    bits.chars().map(|bit| json!({port: format!("0x{bit}")})).collect()
}

#[needs(shared)]
#[test]
fn a_server_with_only_an_eval_key_serves_a_tfhepp_client() {
    let folder = with_samples();
    folder.run("import n32/eval.key -o server.key").refused("--allow-insecure");
    assert!(folder.toy("import n32/eval.key -o server.key").stderr.contains("no way to check"));
    folder.toy("import n32/secret.key -o client.key").success();
    for level in ["lvl0", "lvl1"] {
        for port in ["a", "b"] {
            let file = format!("n32/{level}_{port}.bin");
            let imported = folder.toy(&format!(
                "import {file} --key server.key --port {port} --width 1 -o {port}.ct"
            ));
            assert!(imported.success().is_empty() && imported.stderr.contains("no way to check"));
        }
        folder.toy("export a.ct -o a.bin").success();
        assert!(folder.read("a.bin") == folder.read(&format!("n32/{level}_a.bin")));

        folder.toy("eval nand.blif a.ct b.ct --key server.key -o y.ct").success();
        let unlinked = folder.toy("decrypt y.ct --key client.key --json");
        assert_eq!(unlinked.json(), one_bit_values("y", NAND_BITS));
        assert!(unlinked.stderr.contains("cannot check that y.ct and client.key belong together"));

        folder.toy("export y.ct -o y.bin").success();
        folder.toy("import y.bin --key client.key --width 1 -o back.ct").success();
        let back = folder.toy("decrypt back.ct --key client.key --json").json();
        assert_eq!(back, one_bit_values("bits", NAND_BITS));
    }
}

#[needs(shared)]
#[test]
fn linked_keys_are_checked_like_our_own() {
    let folder = with_samples();
    folder.toy("import n32/secret.key -o client.key").success();
    folder.toy("import n32/eval.key -o client.key").refused("--force");
    folder.toy("import n32/eval.key --key client.key -o server.key").success();
    folder.toy("encrypt nand.blif --key client.key --set a=1 --set b=1 -o in.ct").success();
    let evaluated = folder.toy("eval nand.blif in.ct --key server.key -o y.ct");
    assert!(evaluated.success().is_empty() && !evaluated.stderr.contains("cannot check"));
    assert_eq!(folder.toy("decrypt y.ct --key client.key --json").json(), json!([{"y": "0x0"}]));

    folder.toy("export y.ct --single -o y.bin").success();
    assert_eq!(folder.read("y.bin").len(), 4101);
    folder.toy("export in.ct -o y.bin").refused("found `a` and `b`; choose with --port");
    folder.write("secret.key", folder.read("n32/secret.key"));
    folder.toy("export y.ct -o secret.key").refused("holds a key");
}

#[needs(shared)]
#[test]
fn the_default_set_imports_and_strangers_do_not() {
    let folder = with_samples();
    folder.run("import n630/secret.key -o client.key").success();
    folder.run("import n630/lvl0_a.bin --key client.key -o a.ct").success();
    assert_eq!(
        folder.run("decrypt a.ct --key client.key --json").json(),
        json!([{"bits": "0xb096"}])
    );

    for (arguments, message) in [
        ("n32/eval.key --key client.key", "this key does not decrypt"),
        ("n32/lvl1_gates.bin --key client.key", "under another key"),
        ("n32/lvl0_a.bin --key client.key", "1262 bytes each"),
        ("n630/lvl0_a.bin", "--key"),
        ("n630/lvl0_a.bin --key client.key --width 5", "whole values of 5 bits, found 16"),
        ("nand.blif", "not a file of TFHEpp's"),
    ] {
        folder.toy(&format!("import {arguments} -o out")).refused(message);
    }
    folder.run("inspect n630/secret.key").refused("import it first");
    assert!(!folder.path("out").exists());
}

#[needs(shared)]
#[test]
fn the_manual_s_commands_add_a_client_s_values() {
    let folder = with_samples();
    for (name, sample) in
        [("eval.key", "eval.key"), ("a.bin", "lvl1_a.bin"), ("b.bin", "lvl1_b.bin")]
    {
        folder.write(name, folder.read(&format!("n32/{sample}")));
    }
    let blocks = Page::read("docs/logic/from-cufhepp.md").blocks();
    let commands = blocks.iter().find(|block| block.language == "sh").unwrap();
    folder.shell(&commands.text, "--allow-insecure").success();

    folder.toy("import n32/secret.key -o client.key").success();
    let values = |file: &str, width: usize| {
        folder.toy(&format!("import {file} --key client.key --width {width} -o in.ct")).success();
        let table = folder.toy("decrypt in.ct --key client.key --csv --decimal");
        Vec::from_iter(table.success().lines().skip(1).map(|row| row.parse::<u8>().unwrap()))
    };
    let sums = values("a.bin", 2).into_iter().zip(values("b.bin", 2)).map(|(a, b)| a + b);
    assert_eq!(values("sum.bin", 3), Vec::from_iter(sums));
}
