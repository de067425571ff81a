//! Gates through the public API.

use oxtorus::Operand::{Input, Output};
use oxtorus::params::{self, Order};
use oxtorus::{Backend, Bits, ClientKey, Gate};

use crate::support::{Parties, Platform, assert_refused, fetch, random_gates};

test_on!([cpu, emulated, card]: [
    every_gate_has_its_truth_table,
    mixed_batches_equal_the_cpu,
    inputs_may_alias_each_other_and_the_output,
    empty_batches_give_empty_results,
    mismatched_operands_are_refused,
]);

fn every_gate_has_its_truth_table(platform: Platform) {
    let parties = Parties::for_gates(platform);
    let operands = parties.encrypt((0..8).map(|i| [i & 1 != 0, i & 2 != 0, i & 4 != 0]).collect());
    let (server, [a, b, c]) = (&parties.server, operands.all());
    // Bit i of a table is the output for row i, where a is the lowest bit of i.
    let tables = [
        (server.and(a, b), 0x88),
        (server.and_ny(a, b), 0x44),
        (server.and_yn(a, b), 0x22),
        (server.nand(a, b), 0x77),
        (server.or(a, b), 0xee),
        (server.or_ny(a, b), 0xdd),
        (server.or_yn(a, b), 0xbb),
        (server.nor(a, b), 0x11),
        (server.xor(a, b), 0x66),
        (server.xnor(a, b), 0x99),
        (server.mux(a, b, c), 0xd8),
        (server.nmux(a, b, c), 0x27),
        (server.not(a), 0x55),
        (server.copy(a), 0xaa),
        (server.constant(&[true, true, false, true, false, false, false, false]), 0x0b),
    ];
    for (output, table) in tables {
        let bits = parties.client.decrypt_bits(&output.unwrap()).unwrap();
        assert_eq!(bits.iter().rfold(0, |rest, &bit| rest << 1 | u8::from(bit)), table);
    }
}

fn mixed_batches_equal_the_cpu(platform: Platform) {
    for order in [Order::SwitchFirst, Order::RotateFirst] {
        let parameters = platform.gate_parameters().with_order(order);
        let parties = Parties::new(parameters, &platform.backend(), 2);
        let mut gates = [Gate::ALL, &[Gate::True, Gate::False]].concat();
        gates.extend(random_gates(platform.pick(3, 150), 1));
        let operands = parties.operands(gates.len(), 1);

        let output = parties.server.gates(&gates, &operands.all()).unwrap();
        parties.assert_decrypts(&output, &operands.expected(&gates));
        assert_eq!(output, parties.on(&Backend::cpu()).gates(&gates, &operands.all()).unwrap());
        assert_eq!(output.noise_weight(), parameters.noise().select_weight());

        let stream = parties.server.stream().unwrap();
        let resident = stream.gates(&gates, &operands.upload(&stream).each_ref()).unwrap();
        assert_eq!(fetch(&stream, &resident), output);
    }
}

fn inputs_may_alias_each_other_and_the_output(platform: Platform) {
    let parties = Parties::for_gates(platform);
    let (server, stream) = (&parties.server, parties.server.stream().unwrap());
    let operands = parties.operands(platform.pick(3, 700), 2);
    let [a, b, _] = operands.all();
    let [mut x, y, _] = operands.upload(&stream);

    let selected = server.mux(a, b, a).unwrap();
    stream.gate_into(&mut x, Gate::Mux, &[Output, Input(&y), Output]).unwrap();
    assert_eq!(fetch(&stream, &x), selected);

    // One MUX output given twice is the noisiest input that a gate can get.
    let negated = server.nand(&selected, &selected).unwrap();
    stream.gate_into(&mut x, Gate::Nand, &[Output, Output]).unwrap();
    assert_eq!(fetch(&stream, &x), negated);

    stream.gate_into(&mut x, Gate::Not, &[Output]).unwrap();
    parties.assert_decrypts(&fetch(&stream, &x), &operands.expected(&[Gate::And]));
    stream.gate_into(&mut x, Gate::Xnor, &[Input(&y), Input(&y)]).unwrap();
    parties.assert_decrypts(&fetch(&stream, &x), &operands.expected(&[Gate::True]));
    stream.gate_into(&mut x, Gate::False, &[]).unwrap();
    parties.assert_decrypts(&fetch(&stream, &x), &operands.expected(&[Gate::False]));
}

fn empty_batches_give_empty_results(platform: Platform) {
    let Parties { client, server, .. } = Parties::new(params::TOY, &platform.backend(), 1);
    let none = client.encrypt_bits(&[]);
    assert_eq!(server.mux(&none, &none, &none).unwrap(), none);
    assert_eq!(server.gates(&[], &[&none]).unwrap(), none);
    let stream = server.stream().unwrap();
    let resident = stream.upload(&none).unwrap();
    assert_eq!(fetch(&stream, &stream.nand(&resident, &resident).unwrap()), none);
    assert_eq!(fetch(&stream, &stream.constant(&[]).unwrap()), none);
    assert!(client.decrypt_bits(&none).unwrap().is_empty());
}

fn mismatched_operands_are_refused(platform: Platform) {
    let Parties { client, server, .. } = Parties::new(params::TOY, &platform.backend(), 1);
    let stream = server.stream().unwrap();
    let (one, two) = (client.encrypt_bits(&[true]), client.encrypt_bits(&[true; 2]));
    assert_refused(server.and(&one, &two), &["expected 1 element", "found 2"]);
    assert_refused(server.gates(&[Gate::And], &[&two, &two]), &["expected 1 element", "found 2"]);
    assert_refused(server.gate(Gate::Mux, &[&one, &one]), &["mux takes 3", "found 2"]);
    assert_refused(server.gates(&[Gate::Not, Gate::Or], &[&two]), &["or takes 2", "found 1"]);
    assert_refused(two.slice(1..3), &["0..2", "1..3"]);
    let (mut short, long) = (stream.upload(&one).unwrap(), stream.upload(&two).unwrap());
    assert_refused(stream.gate_into(&mut short, Gate::Not, &[Input(&long)]), &["found 2"]);
    assert_refused(stream.slice(&long, 2..3), &["0..2", "2..3"]);

    let stranger = ClientKey::from_seed(params::TOY, [2; 32]);
    let foreign = stranger.encrypt_bits(&[true]);
    let ids = [client.id().to_string(), stranger.id().to_string()];
    let ids = ids.each_ref().map(String::as_str);
    assert_refused(server.and(&one, &foreign), &ids);
    assert_refused(stream.upload(&foreign), &ids);
    assert_refused(client.decrypt_bits(&foreign), &ids);
    assert_refused(Bits::concat(&[&one, &foreign]), &ids);

    let other_level = client.with_order(Order::RotateFirst).unwrap().encrypt_bits(&[true]);
    assert_refused(server.not(&other_level), &["set toy,", "found toy:rotate-first"]);
}

#[test]
fn debug_output_shows_no_words() {
    let Parties { client, key, server } = Parties::new(params::TOY, &Backend::cpu(), 1);
    let bits = client.encrypt_bits(&[true]);
    let printed = format!("{client:?} {key:?} {server:?} {bits:?}");
    assert!(printed.len() < 400, "{printed}");
}
