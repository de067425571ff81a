//! `run`, `inspect`, `params` and `completions`.

use serde_json::json;

use crate::harness::{Folder, Outcome};

const TOY: &str = "--params toy --backend cpu";

#[test]
fn results_print_as_a_list_a_table_or_json() {
    let folder = Folder::new();
    let single = folder.run(&format!("run adder.blif --set a=-1 --set B=0B10 {TOY}"));
    assert_eq!(single.success(), "sum = 0x5\n");
    assert!(
        single.stderr.contains("toy is insecure") && single.stderr.contains("evaluating on CPU")
    );
    folder.write("a.csv", "a\n0\n3\n");
    let many = format!("run adder.blif --inputs a.csv --set b=1 {TOY}");
    assert_eq!(folder.run(&many).success(), "sum\n0x1\n0x4\n");
    assert_eq!(
        folder.run(&format!("{many} --json")).json(),
        json!([{"sum": "0x1"}, {"sum": "0x4"}])
    );
}

#[test]
fn signed_ports_print_with_their_sign_in_every_command() {
    let folder = Folder::new();
    let port =
        |direction, signed| json!({"direction": direction, "bits": [2, 3, 4, 5], "signed": signed});
    let ports = json!({
        "a": {"direction": "input", "bits": [6]}, "b": port("input", 1), "s": port("output", 1), "u": port("output", 0),
    });
    folder.write("c.json", json!({"modules": {"m": {"ports": ports}}}).to_string());
    let expected = "s = 0xa (-6)\nu = 0xa (10)\n";
    assert_eq!(folder.run("run c.json --public a=0 --set b=-6 --plain").success(), expected);
    assert!(folder.run("inspect c.json --public a=0").success().contains("b (4 bits, signed)"));
    let step =
        |arguments| folder.run(&format!("{arguments} --allow-insecure")).success().to_owned();
    step("keygen --out . --params toy");
    step("encrypt c.json --key client.key --set a=0 --set b=-6 -o in.ct");
    step("eval c.json in.ct --key server.key --backend cpu -o out.ct");
    assert_eq!(step("decrypt in.ct --key client.key"), "a = 0x0\nb = 0xa (-6)\n");
    assert_eq!(step("decrypt out.ct --key client.key"), expected);
}

#[test]
fn results_print_in_decimal_and_as_csv() {
    let folder = Folder::new();
    folder.write("in.csv", "a,b\n1,2\n3,3");
    for (flags, printed) in [
        ("--csv", "sum\n0x3\n0x6\n"),
        ("--csv --decimal", "sum\n3\n6\n"),
        ("--signed", "sum\n3\n-2\n"),
        ("--signed --json", "[\n  {\"sum\": \"3\"},\n  {\"sum\": \"-2\"}\n]\n"),
    ] {
        let outcome = folder.run(&format!("run adder.blif --inputs in.csv --plain {flags}"));
        assert_eq!(outcome.success(), printed);
    }
}

#[test]
fn names_stay_text_in_csv_and_read_back() {
    let folder = Folder::new();
    folder.write("odd.blif", ".inputs =1+1 a,\"b\n.outputs =1+1 a,\"b");
    let first = folder.run("run odd.blif --set =1+1=1 --set a,\"b=0 --plain --csv");
    assert_eq!(first.success(), "'=1+1,\"a,\"\"b\"\n0x1,0x0\n");
    folder.write("again.csv", &first.stdout);
    assert_eq!(folder.run("run odd.blif --inputs again.csv --plain --csv").success(), first.stdout);
}

#[test]
fn public_inputs_are_folded_away() {
    let folder = Folder::new();
    let sum = folder.run(&format!("run adder.blif --public a=2 --set b=3 {TOY}"));
    assert_eq!(sum.success(), "sum = 0x5\n");
    let cost = |flags| {
        folder.run(&format!("inspect adder.blif --json {flags}")).json()["bootstraps"].clone()
    };
    assert_eq!([cost(""), cost("--public a=0")], [4, 0]);
    let both = folder.run(&format!("run counter.blif --public enable=1 --cycles 4 {TOY}"));
    assert_eq!(both.success(), "count = 0x3\n");
}

#[test]
fn outputs_are_read_in_the_last_cycle() {
    let folder = Folder::new();
    for mode in [TOY, "--plain"] {
        let outcome = folder.run(&format!("run counter.blif --set enable=1 --cycles 3 {mode}"));
        assert_eq!(outcome.success(), "count = 0x2\n");
    }
    assert!(
        folder.run("run counter.blif --set enable=1 --plain").stderr.contains("pass --cycles N")
    );
}

#[test]
fn instances_beyond_one_chunk_keep_their_order() {
    let folder = Folder::new();
    let rows = || (0..20_001).map(|i| (i % 4, i / 7 % 4));
    folder.write(
        "many.csv",
        rows().fold("a,b".to_owned(), |text, (a, b)| text + &format!("\n{a},{b}")),
    );
    let expected = Vec::from_iter(rows().map(|(a, b)| json!({"sum": format!("0x{}", a + b)})));
    assert!(
        folder.run("run adder.blif --inputs many.csv --plain --json").json() == json!(expected)
    );
}

#[test]
fn bad_arguments_exit_with_2() {
    let folder = Folder::new();
    folder.write("loop.blif", ".outputs y\n.names y y\n0 1");
    for (arguments, message) in [
        ("adder.blif --set a=1", "no value for `b`"),
        ("adder.blif --set c=1", "unknown input port `c`; expected `a` or `b`"),
        ("adder.blif --set a[0]=1", "give `a` one number"),
        ("adder.blif --set a=1,b=1", "a --set of its own"),
        ("adder.blif --set a=4", "port `a` cannot be `4`: it does not fit in 2 bits"),
        ("adder.blif --set a=-3", "port `a` cannot be `-3`"),
        ("adder.blif --set a=", "port `a` cannot be ``: expected a whole number"),
        ("adder.blif --set a", "expected PORT=VALUE"),
        ("adder.blif --set a=1 --set a=1", "port `a` is given twice"),
        ("adder.blif --set a=1 --set b=1 --public a=1", "port `a` is given twice"),
        ("adder.blif --inputs none.csv", "none.csv: No such file"),
        ("adder.blif --params fast", "expected one of bool128"),
        ("adder.blif --backend cpu --devices 1", "are for GPUs"),
        ("counter.blif --set clk=0", "a clock takes no value"),
        ("counter.blif --cycles 0", "at least 1"),
        ("loop.blif", "loop.blif: line 2: net `y` depends on itself"),
        ("none.blif", "none.blif: No such file"),
        (".", "directory"),
    ] {
        folder.run(&format!("run {arguments}")).refused(message);
    }
}

#[test]
fn verilog_without_yosys_says_so() {
    let folder = Folder::new();
    folder.write("wire.v", "module m(input a, output y); assign y = a; endmodule");
    let output = folder.command("inspect wire.v").env("PATH", folder.path("")).output().unwrap();
    Outcome::from(output).refused("needs `yosys` on the PATH");
}

#[test]
#[cfg(not(any(feature = "cuda", feature = "cuda-dlopen")))]
fn a_missing_gpu_is_never_replaced_by_the_cpu() {
    let outcome =
        Folder::new().run("run adder.blif --set a=1 --set b=1 --params toy --backend gpu");
    assert!(outcome.code == Some(1) && outcome.stdout.is_empty() && outcome.stderr.contains("GPU"));
}

#[test]
fn names_cannot_steer_the_terminal() {
    let folder = Folder::new();
    let name = "x\u{1b}[2J\u{9b}\u{202e}";
    folder.write("odd.blif", format!(".inputs {name}\n.outputs {name}"));
    let json = format!("run odd.blif --plain --set {name}=1 --json");
    assert_eq!(folder.run(&json).json(), json!([{name: "0x1"}]));
    let others = [
        "inspect odd.blif",
        "inspect odd.blif --json",
        "run odd.blif",
        name,
        &format!("run {name}"),
    ];
    for arguments in [&json, json.trim_end_matches("--json")].into_iter().chain(others) {
        let Outcome { stdout, stderr, .. } = folder.run(arguments);
        let shown = stdout + &stderr;
        assert!(
            shown.contains('x') && !shown.contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{shown:?}"
        );
    }
}

#[test]
fn a_closed_pipe_causes_no_panic() {
    let folder = Folder::new();
    for arguments in
        ["params", "--help", "completions zsh", "run adder.blif --plain --set a=1 --set b=1"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(arguments);
        let code =
            command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().code();
        // Another test's child may hold the reading end for a moment, between its fork and its exec.
        assert!(matches!(code, Some(0 | 1)), "{arguments}: {code:?}");
    }
}

#[test]
fn inspect_reports_ports_and_cost() {
    let folder = Folder::new();
    let report = folder.run("inspect adder.blif --json").json();
    assert_eq!(
        report["inputs"],
        json!([{"name": "a", "width": 2, "signed": false}, {"name": "b", "width": 2, "signed": false}])
    );
    assert_eq!([&report["gates"], &report["bootstraps"], &report["depth"]], [4, 4, 2]);
    let failure = |cycles| {
        folder.run(&format!("inspect counter.blif --json --cycles {cycles}")).json()["log2_failure"]
            .as_f64()
            .unwrap()
    };
    assert!(failure(1) < -128.0 && (failure(1024) - failure(1) - 10.0).abs() < 1e-9);
    assert!(folder.run("inspect adder.blif").success().contains("output      sum (3 bits)\n"));
}

#[test]
fn exactly_the_weak_sets_get_a_warning() {
    let folder = Folder::new();
    let sets = folder.run("params --json").json();
    assert_eq!(sets[0]["name"], "bool128");
    for set in sets.as_array().unwrap() {
        let name = set["name"].as_str().unwrap();
        let is_strong = set["security_bits"].as_f64() >= Some(128.0)
            && set["log2_failure"].as_f64() <= Some(-128.0);
        let outcome =
            folder.run(&format!("run adder.blif --set a=1 --set b=2 --plain --params {name}"));
        assert_eq!(
            (outcome.success(), outcome.stderr.contains("warning")),
            ("sum = 0x3\n", !is_strong),
            "{name}"
        );
    }
}

#[test]
fn completions_offer_commands_and_sets() {
    let outcome = Folder::new().run("completions bash");
    assert!(outcome.success().contains("inspect") && outcome.stdout.contains("bool128-latency"));
}
