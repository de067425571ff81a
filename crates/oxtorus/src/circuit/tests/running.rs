use oxtorus_circuit::{Lit, Netlist};

use super::{circuit, keys};
use crate::params::{self, Order};
use crate::{Backend, Bits, Circuit, ClientKey, Error, Goal, Progress, Value};

const WIDTH: usize = 3;

fn values(numbers: impl IntoIterator<Item = u128>) -> Vec<Value> {
    numbers.into_iter().map(|number| Value::from_u128(number, WIDTH)).collect()
}

fn encrypt(client: &ClientKey, numbers: impl IntoIterator<Item = u128>) -> Bits {
    client.encrypt_values(&values(numbers)).unwrap()
}

fn add(netlist: &mut Netlist, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
    let mut carry = Lit::FALSE;
    let add_bits = |(&a, &b)| {
        let half = netlist.xor(a, b);
        let sum = netlist.xor(half, carry);
        carry = netlist.maj(a, b, carry);
        sum
    };
    a.iter().zip(b).map(add_bits).collect()
}

/// `y` starts at 5, and grows by `a` in each cycle in which `b` is odd.
fn accumulator() -> Circuit {
    circuit(WIDTH, |netlist, a, b| {
        let total = [true, false, true].map(|initial| netlist.add_flip_flop(initial));
        for (bit, sum) in total.into_iter().zip(add(netlist, &total, a)) {
            let next = netlist.mux(b[0], sum, bit);
            netlist.set_next(bit, next);
        }
        total.to_vec()
    })
}

/// The CPU, and where the build has them, two emulated GPUs.
fn backends() -> impl Iterator<Item = Backend> {
    [Backend::cpu()].into_iter().chain(cfg!(feature = "emulate").then(|| Backend::emulated(2)))
}

#[test]
fn host_and_resident_runs_give_the_same_right_ciphertexts_on_every_back_end() {
    let adder = circuit(WIDTH, add).map(params::TOY, Goal::Area);
    let mut results = Vec::new();
    for backend in backends() {
        let (client, server) = keys(params::TOY, &backend);
        let (plan, stream) = (server.compile_mapped(&adder, 3).unwrap(), server.stream().unwrap());
        let (a, b) = (encrypt(&client, [1, 7, 4]), encrypt(&client, [3]));
        let host = plan.run([("b", &b), ("a", &a)]).unwrap()["y"].clone();
        assert_eq!(client.decrypt_values(&host, WIDTH).unwrap(), values([4, 2, 7]));

        let [a, b] = [a, b].map(|bits| stream.upload(&bits).unwrap());
        let resident = plan.run_on(&stream, [("a", &a), ("b", &b)]).unwrap();
        results.extend([host, stream.download(&resident["y"]).unwrap().wait().unwrap()]);
    }
    assert!(results.iter().all(|result| *result == results[0]));
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    for order in [Order::SwitchFirst, Order::RotateFirst] {
        let (client, server) = keys(params::TOY.with_order(order), &Backend::cpu());
        let plan = server.compile(&accumulator()).unwrap();
        let (a, b) = (encrypt(&client, [1, 3, 2]), encrypt(&client, [1, 1, 0]));
        let run = |cycles, state| {
            plan.with_inputs([("a", &a), ("b", &b)]).cycles(cycles).resume(state).run().unwrap()
        };
        let (unbroken, checkpoint) = (run(5, None), run(2, None).take_state());
        assert_eq!(client.decrypt_values(&unbroken["y"], WIDTH).unwrap(), values([1, 1, 5]));
        assert_eq!(run(3, checkpoint.as_ref()), unbroken);
    }
}

#[test]
fn chunks_give_the_ciphertexts_of_single_runs() {
    // Unused input bits make the wires of three instances too large for one chunk.
    let mut netlist = Netlist::new();
    let (a, shared) = (netlist.add_input("a", WIDTH), netlist.add_input("b", 24_000));
    let sum = add(&mut netlist, &a, &shared);
    netlist.add_output("y", sum);
    let (client, server) = keys(params::TOY, &Backend::cpu());
    let (plan, stream) =
        (server.compile(&Circuit::from_forms(vec![netlist])).unwrap(), server.stream().unwrap());
    assert_eq!(server.chunk(&server.devices[0], 3, plan.0.layout.slots).unwrap(), 2);

    let (a, b) = (encrypt(&client, [1, 2, 6]), server.constant(&[true; 24_000]).unwrap());
    let all = plan.run([("a", &a), ("b", &b)]).unwrap()["y"].clone();
    assert_eq!(client.decrypt_values(&all, WIDTH).unwrap(), values([0, 1, 5]));
    let last = plan.run([("a", &a.slice(6..9).unwrap()), ("b", &b)]).unwrap();
    assert_eq!(last["y"], all.slice(6..9).unwrap());
    let [a, b] = [a, b].map(|bits| stream.upload(&bits).unwrap());
    let resident = plan.run_on(&stream, [("a", &a), ("b", &b)]).unwrap();
    assert_eq!(stream.download(&resident["y"]).unwrap().wait().unwrap(), all);
}

#[test]
fn heavy_inputs_are_refreshed_and_outputs_record_their_weight() {
    let (client, server) = keys(params::TOY, &Backend::cpu());
    let select = circuit(WIDTH, |netlist, a, b| {
        (0..WIDTH).map(|i| netlist.mux(b[i], a[i], a[(i + 1) % WIDTH])).collect()
    });
    let (a, b) = (encrypt(&client, [6]), encrypt(&client, [7]));
    let heavy = server.compile(&select).unwrap().run([("a", &a), ("b", &b)]).unwrap()["y"].clone();
    assert_eq!(heavy.noise_weight(), 2);

    let pass = server.compile(&circuit(WIDTH, |_, a, _| a.to_vec())).unwrap();
    assert_eq!(pass.run([("a", &a), ("b", &b)]).unwrap()["y"], a);
    let light = pass.run([("a", &heavy), ("b", &b)]).unwrap()["y"].clone();
    assert!(light != heavy && light.noise_weight() == 1);
    assert_eq!(client.decrypt_values(&light, WIDTH).unwrap(), values([6]));
}

#[test]
fn progress_rises_to_the_total() {
    let (client, server) = keys(params::TOY, &Backend::cpu());
    let (plan, a) = (server.compile(&accumulator()).unwrap(), encrypt(&client, [1, 2]));
    let mut reports: Vec<Progress> = Vec::new();
    let run = plan.with_inputs([("a", &a), ("b", &a)]).cycles(3);
    run.on_progress(|progress| reports.push(progress)).run().unwrap();
    let total = 6 * plan.mapped().bootstraps() as u64;
    assert!(reports.len() >= 3 && reports.is_sorted_by(|a, b| a.done < b.done));
    assert_eq!(reports.last(), Some(&Progress::new(total, total)));
}

#[test]
fn simulations_and_public_inputs_agree_with_arithmetic() {
    let (a, expected) = (values(0..70), values((0..70).map(|a| 5 + 3 * a)));
    let inputs = [("a", &a[..]), ("b", &a[1..2])];
    assert_eq!(accumulator().simulate(inputs, 4).unwrap()["y"], expected);
    let mapped = accumulator().map(params::BOOL_128, Goal::Depth);
    assert_eq!(mapped.simulate(inputs, 4).unwrap()["y"], expected);

    let enabled =
        accumulator().with_public([("b", &a[1])]).unwrap().map(params::BOOL_128, Goal::Area);
    assert_eq!(enabled.simulate([inputs[0]], 4).unwrap()["y"], expected);
    assert_eq!(
        enabled.bootstraps(),
        accumulator().map(params::BOOL_128, Goal::Area).bootstraps() - 2 * WIDTH
    );
}

#[test]
fn the_failure_bound_adds_up_the_gates() {
    let bound = |width| {
        let ands = circuit(width, |netlist, a, b| {
            a.iter().zip(b).map(|(&a, &b)| netlist.and(a, b)).collect()
        });
        ands.map(params::BOOL_128, Goal::Area).log2_failure()
    };
    // The two inputs of a gate may be one ciphertext.
    assert!((bound(1) - params::BOOL_128.noise().log2_and_failure(4)).abs() < 0.01);
    assert!((bound(8) - bound(1) - 3.0).abs() < 1e-9);
    assert_eq!(bound(0), f64::NEG_INFINITY);
}

#[test]
fn bad_inputs_are_refused_by_name() {
    let (client, server) = keys(params::TOY, &Backend::cpu());
    let adder = circuit(WIDTH, add);
    let plan = server.compile(&adder).unwrap();
    let (two, three, odd) =
        (encrypt(&client, 0..2), encrypt(&client, 0..3), client.encrypt_bits(&[true; 4]));
    let foreign = encrypt(&ClientKey::from_seed(params::TOY, [6; 32]), 0..2);
    for (second, message) in [
        (None, "input `b` has no value"),
        (Some(("a", &two)), "input `a` is given twice"),
        (Some(("c\n", &two)), "no input `c\\n`; its inputs are: `a`, `b`"),
        (Some(("b", &odd)), "input `b` takes 3 bit(s) for each instance, found 4"),
        (Some(("b", &three)), "input `b` has 3 values, expected 2"),
        (Some(("b", &foreign)), "expected ciphertexts of key"),
    ] {
        let error = plan.run([("a", &two)].into_iter().chain(second)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let run = || plan.with_inputs([("a", &two), ("b", &two)]);
    assert!(matches!(run().cycles(0).run(), Err(Error::NoCycles)));
    assert!(matches!(run().resume(Some(&two)).run(), Err(Error::PortWidth { .. })));
    let one = encrypt(&client, [1]);
    let countless = plan.with_inputs([("a", &one), ("b", &one)]).instances(usize::MAX);
    assert!(matches!(countless.run(), Err(Error::OutOfMemory(_))));
    let other_set = server.compile_mapped(&adder.map(params::BOOL_128, Goal::Area), 1);
    assert!(matches!(other_set, Err(Error::WrongParameters { .. })));
    let stream = keys(params::TOY, &Backend::cpu()).1.stream().unwrap();
    let resident = stream.upload(&two).unwrap();
    assert!(matches!(
        plan.run_on(&stream, [("a", &resident), ("b", &resident)]),
        Err(Error::WrongEvaluator)
    ));

    let none = encrypt(&client, []);
    assert!(plan.run([("a", &none), ("b", &none)]).unwrap()["y"].is_empty());
}

#[test]
fn a_saved_circuit_loads_with_the_same_behaviour() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("accumulator.json");
    accumulator().save(&path).unwrap();
    let three = values([3]);
    let outputs = Circuit::load(&path).unwrap().simulate([("a", &three[..]), ("b", &three[..])], 3);
    assert_eq!(outputs.unwrap()["y"], values([5 + 2 * 3]));
}
