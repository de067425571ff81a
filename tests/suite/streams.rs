//! Streams, events, threads and the lifetime of resources.

use std::thread;

use oxtorus::Operand::{Input, Output};
use oxtorus::{Bits, Gate, params};

use crate::support::{Parties, Platform, fetch, random_gates, shortened};

test_on!([cpu, emulated, card]: [
    data_is_ordered_across_streams,
    values_drop_in_any_order,
    slices_and_concatenations_match_the_host,
    eight_threads_share_one_evaluator,
    two_keys_run_at_once,
]);

fn data_is_ordered_across_streams(platform: Platform) {
    let parties = Parties::for_gates(platform);
    let [first, second] = [(); 2].map(|()| parties.server.stream().unwrap());
    let operands = parties.operands(platform.pick(2, 3000), 3);
    let [mut x, y, _] = operands.upload(&first);

    // A read after another stream's write, then a write after another stream's read.
    let nand = first.nand(&x, &y).unwrap();
    let and_yn = second.and(&nand, &x).unwrap();
    let before = second.download(&x).unwrap();
    first.gate_into(&mut x, Gate::Not, &[Input(&y)]).unwrap();
    second.gate_into(&mut x, Gate::Not, &[Output]).unwrap();

    parties.assert_decrypts(&fetch(&first, &and_yn), &operands.expected(&[Gate::AndYN]));
    assert_eq!(before.wait().unwrap(), operands.bits[0]);
    assert_eq!(fetch(&first, &x), operands.bits[1]);
}

#[test]
#[ignore = "needs a GPU"]
fn calls_return_early_and_events_order_streams() {
    let parties = Parties::for_gates(Platform::Card);
    let [busy, idle] = [(); 2].map(|()| parties.server.stream().unwrap());
    let [x, y, _] = parties.operands(20_000, 4).upload(&busy);
    // The first call loads the kernels.
    drop(busy.nand(&x, &y).unwrap());
    busy.synchronize().unwrap();

    drop(busy.nand(&x, &y).unwrap());
    let event = busy.record().unwrap();
    assert!(!event.is_done().unwrap(), "the call waited for its result");
    idle.wait_for(&event).unwrap();
    idle.record().unwrap().wait().unwrap();
    assert!(event.is_done().unwrap(), "the idle stream did not wait for the event");
}

fn values_drop_in_any_order(platform: Platform) {
    let parties = Parties::for_gates(platform);
    let operands = parties.operands(platform.pick(2, 2000), 5);
    let server = parties.on(&platform.backend());
    let stream = server.stream().unwrap();
    drop(server);
    let [x, y, z] = operands.upload(&stream);
    let xor = stream.xor(&x, &y).unwrap();
    drop((x, y));
    drop(stream.download(&xor).unwrap());
    // This would reuse the memory of x or y too early, were it freed too early.
    drop(stream.not(&z).unwrap());
    let (pending, event) = (stream.download(&xor).unwrap(), stream.record().unwrap());
    drop((stream, xor, z));
    event.wait().unwrap();
    parties.assert_decrypts(&pending.wait().unwrap(), &operands.expected(&[Gate::Xor]));
}

fn slices_and_concatenations_match_the_host(platform: Platform) {
    let parties = Parties::new(shortened(params::TOY, 2), &platform.backend(), 1);
    let stream = parties.server.stream().unwrap();
    let bits = parties.client.encrypt_bits(&[true, false, false, true, true]);
    let resident = stream.upload(&bits).unwrap();
    let ranges = [3..5, 2..2, 0..3];

    let parts = ranges.clone().map(|range| bits.slice(range).unwrap());
    let rotated = Bits::concat(&parts.each_ref()).unwrap();
    parties.assert_decrypts(&rotated, &[true, true, true, false, false]);
    let parts = ranges.map(|range| stream.slice(&resident, range).unwrap());
    assert_eq!(fetch(&stream, &stream.concat(&parts.each_ref()).unwrap()), rotated);
}

/// Runs a blocking call and a resident one on data of its own, and checks both.
fn work(parties: &Parties, platform: Platform, seed: u64) {
    let len = platform.pick(2, 1 + 400 * seed as usize);
    let (gates, operands) = (random_gates(len, seed), parties.operands(len, seed));
    let stream = parties.server.stream().unwrap();
    let resident = stream.gates(&gates, &operands.upload(&stream).each_ref()).unwrap();
    let output = parties.server.gates(&gates, &operands.all()).unwrap();
    parties.assert_decrypts(&output, &operands.expected(&gates));
    assert_eq!(fetch(&stream, &resident), output);
}

fn eight_threads_share_one_evaluator(platform: Platform) {
    let parties = &Parties::for_gates(platform);
    thread::scope(|scope| {
        for seed in 0..8 {
            scope.spawn(move || {
                (0..platform.pick(1, 3)).for_each(|_| work(parties, platform, seed))
            });
        }
    });
}

fn two_keys_run_at_once(platform: Platform) {
    let other = platform.pick(shortened(params::CUFHEPP, 4), params::BOOL_128_LATENCY);
    thread::scope(|scope| {
        for (seed, parameters) in [(1, platform.gate_parameters()), (2, other)] {
            scope.spawn(move || {
                let parties = Parties::new(parameters, &platform.backend(), seed);
                (0..platform.pick(2, 8)).for_each(|seed| work(&parties, platform, seed));
            });
        }
    });
}
