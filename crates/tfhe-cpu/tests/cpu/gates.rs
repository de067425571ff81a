//! Gates and lookups decrypt to the right answers.

use oxtorus_tfhe_cpu::{
    Arithmetic, Batch, CpuKey, Gate, LOOKUP_OFFSET, Order, Parameters, Program, ProgramBuilder,
    Slot, Sum, encode_message,
};

use crate::{keys, shortened};

fn assert_truth_tables(set: Parameters, gates: &[Gate]) {
    let (client, server, mut rng) = keys(set, 7);
    let key = CpuKey::new(&server, Arithmetic::Fft).unwrap();
    let rows: Vec<_> = (0..8).map(|row| [1, 2, 4].map(|bit| row & bit != 0)).collect();
    let inputs = [0, 1, 2].map(|input| {
        let bits: Vec<_> = rows.iter().map(|row| row[input]).collect();
        client.encrypt_bits(&bits, &mut rng).expand()
    });
    for &gate in gates {
        let mut output = Batch::zeroed(set.ciphertext_shape(), rows.len());
        key.run(&Program::gate(gate), rows.len(), &inputs.each_ref(), &mut output).unwrap();
        let expected: Vec<_> = rows.iter().map(|&row| gate.apply(row)).collect();
        assert_eq!(client.decrypt_bits(&output).unwrap(), expected, "{gate} in {set}");
    }
}

#[test]
fn every_gate_is_right_in_the_default_set() {
    assert_truth_tables(Parameters::BOOL_128, &[Gate::ALL, &[Gate::False, Gate::True]].concat());
}

#[test]
fn every_preset_evaluates_in_both_orders() {
    for (_, preset) in Parameters::PRESETS {
        for order in [Order::SwitchFirst, Order::RotateFirst] {
            let set = shortened(preset.with_order(order), 16);
            assert_truth_tables(set, &[Gate::Nand, Gate::Xor, Gate::NMux]);
        }
    }
}

#[test]
fn each_message_is_looked_up_in_its_own_table() {
    let (client, server, mut rng) = keys(Parameters::LUT_128, 8);
    let key = CpuKey::new(&server, Arithmetic::Fft).unwrap();
    let messages: Vec<u8> = (0..16).collect();
    let function = |slot: u8, message: u8| (message * 7 + slot * 4 + 3) % 16;
    let mut builder = ProgramBuilder::new();
    for &slot in &messages {
        let table = std::array::from_fn(|message| encode_message(function(slot, message as u8)));
        let terms = [(Slot::new(1, slot.into()), 1)];
        builder.bootstrap(slot.into(), Sum::new(&terms, LOOKUP_OFFSET), &table);
    }
    let input = client.encrypt_messages(&messages, &mut rng).unwrap().expand();
    let mut output = input.clone();
    key.run(&builder.finish().unwrap(), 1, &[&input], &mut output).unwrap();
    let expected: Vec<_> = messages.iter().map(|&message| function(message, message)).collect();
    assert_eq!(client.decrypt_messages(&output).unwrap(), expected);
}
