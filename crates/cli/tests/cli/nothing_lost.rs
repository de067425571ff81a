//! Old files survive overwrites, full disks and kills, and long runs resume.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::harness::{BINARY, Folder, Outcome};

/// Runs the binary from a shell that has first set some limits.
fn limited(folder: &Folder, limits: &str, arguments: &str) -> Outcome {
    let script = format!("ulimit -c 0; {limits}; exec \"$0\" {arguments} --allow-insecure");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, BINARY]).env("RAYON_NUM_THREADS", "2").current_dir(folder.path(""));
    shell.output().unwrap().into()
}

fn keys(folder: &Folder) -> [Vec<u8>; 3] {
    ["client", "server", "public"].map(|kind| folder.read(&format!("k/{kind}.key")))
}

#[test]
fn keys_are_only_replaced_with_force() {
    let folder = Folder::with_keys();
    let old = keys(&folder);
    folder.toy("keygen --params toy --out k").refused("--force");
    folder
        .toy("encrypt counter.blif --key k/client.key --set enable=1 -o k/client.key")
        .refused("holds a key");
    folder.eval("counter.blif --public enable=1 -o k/server.key").refused("holds a key");
    folder
        .eval("counter.blif --public enable=1 --cycles 3 --checkpoint k/public.key -o out.ct")
        .refused("found a public key");
    assert!(keys(&folder) == old);

    let client = folder.path("k/client.key");
    let mode = || fs::metadata(&client).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(), 0o600);
    fs::set_permissions(&client, fs::Permissions::from_mode(0o666)).unwrap();
    limited(&folder, "umask 0", "keygen --params toy --out k --force").success();
    assert!(keys(&folder).iter().zip(&old).all(|(new, old)| new != old));
    assert_eq!(mode(), 0o600);
}

/// Past a limit on the size of files a write fails, as on a full disk, or else kills the process.
#[test]
fn a_failed_write_or_a_kill_leaves_the_old_files() {
    let folder = Folder::with_keys();
    let old = keys(&folder);
    folder.encrypt("adder.blif --set a=1 --set b=2 -o in.ct");
    folder.write("out.ct", "old");
    for (limits, code) in [("trap '' XFSZ; ulimit -f 8", Some(1)), ("ulimit -f 8", None)] {
        for arguments in [
            "keygen --params toy --out k --force",
            "encrypt adder.blif --key k/public.key --set a=1 --set b=2 -o out.ct",
            "eval adder.blif in.ct --key k/server.key -o out.ct",
        ] {
            let outcome = limited(&folder, limits, arguments);
            assert_eq!(outcome.code, code, "{outcome:?}");
            assert_eq!(outcome.stderr.contains("cannot write"), code.is_some());
            assert!(keys(&folder) == old && folder.read("out.ct") == b"old");
        }
        if code.is_some() {
            assert_eq!(fs::read_dir(folder.path("k")).unwrap().count(), 3);
        }
    }
}

#[test]
fn pipes_serve_as_keys_and_as_output() {
    let folder = Folder::with_keys();
    let script = "mkfifo pipe; cat pipe > in.ct & cat k/client.key | \"$0\" encrypt counter.blif \
                  --key /dev/stdin --set enable=1 -o pipe --allow-insecure || kill $!; wait; test -p pipe";
    let status =
        Command::new("sh").args(["-c", script, BINARY]).current_dir(folder.path("")).output();
    Outcome::from(status.unwrap()).success();
    assert_eq!(folder.decrypt("in.ct"), json!([{"enable": "0x1"}]));
}

#[test]
fn a_killed_run_resumes_to_the_same_bytes() {
    let folder = Folder::with_keys();
    folder.write("in.csv", "enable\n1\n0\n");
    folder.encrypt("counter.blif --inputs in.csv -o in.ct");
    let run = "counter.blif in.ct --checkpoint run.ckpt -o resumed.ct";

    let endless = format!(
        "eval {run} --key k/server.key --cycles 1000000000 --checkpoint-every 3 --allow-insecure"
    );
    let mut child = folder.command(&endless).stderr(Stdio::null()).spawn().unwrap();
    while !folder.path("run.ckpt").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!folder.path("resumed.ct").exists());

    let done = folder.run("inspect run.ckpt --json").json()["cycles"].as_u64().unwrap();
    let cycles = (done + 5).next_multiple_of(4);
    folder.eval(&format!("counter.blif in.ct --cycles {cycles} -o unbroken.ct")).success();
    // The second time, only the last cycle is left.
    for after in [done, cycles - 1] {
        let resumed = folder.eval(&format!("{run} --cycles {cycles}"));
        assert!(resumed.stderr.contains(&format!("after cycle {after}\n")), "{resumed:?}");
        assert!(folder.read("resumed.ct") == folder.read("unbroken.ct"));
        fs::remove_file(folder.path("resumed.ct")).unwrap();
    }
    assert_eq!(folder.decrypt("unbroken.ct"), json!([{"count": "0x3"}, {"count": "0x0"}]));

    let checkpoint = folder.read("run.ckpt");
    folder.eval(&format!("{run} --cycles 2")).refused("ask for more cycles");
    folder
        .eval("counter.blif in.ct --cycles 9 --checkpoint x -o ./x")
        .refused("another for the results");
    folder.encrypt("counter.blif --inputs in.csv -o in.ct");
    folder.eval(&format!("{run} --cycles 100000")).refused("another circuit or other inputs");
    assert!(folder.read("run.ckpt") == checkpoint);
}

/// The inputs take 500 MB once their masks are expanded, and the processes get half of that.
#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_the_instances() {
    let folder = Folder::with_keys();
    let bits: Vec<_> = (0..1000).map(|bit| format!("x[{bit}]")).collect();
    let circuit = format!(
        ".model wide\n.inputs {}\n.outputs y\n.latch x[0] q 0\n.names q y\n0 1\n",
        bits.join(" ")
    );
    folder.write("wide.blif", circuit);
    let values: Vec<_> = (0..125).map(|value| (value / 3).to_string()).collect();
    folder.write("in.csv", format!("x\n{}", values.join("\n")));
    let run = |arguments| limited(&folder, "ulimit -d 250000", arguments);
    run("encrypt wide.blif --key k/client.key --inputs in.csv -o in.ct").success();
    assert!(folder.read("in.ct").len() <= 5 * 125 * 1000);
    run("eval wide.blif in.ct --key k/server.key --cycles 2 --checkpoint c -o out.ct").success();
    assert_eq!(run("decrypt in.ct --key k/client.key").success().lines().count(), 1 + 125);
    let expected = (0..125).map(|value| json!({"y": format!("{:#x}", !(value / 3) & 1)}));
    assert_eq!(folder.decrypt("out.ct"), expected.collect::<serde_json::Value>());
}
