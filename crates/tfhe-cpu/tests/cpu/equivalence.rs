//! The fast evaluators against the oracle, word for word.

use oxtorus_tfhe_cpu::oracle::Oracle;
use oxtorus_tfhe_cpu::{
    Arithmetic, CpuKey, GATE_TABLE, Gadget, Gate, InstructionSet, KeyKind, KeyMaterial,
    KeySwitchForm, Order, Parameters, Program, ProgramBuilder, ServerKey, Slot, Sum, Table,
};
use proptest::prelude::*;
use proptest::sample::select;

use crate::{keys, random_batch, shortened};

/// The NTT, and the FFT in every instruction set wherever it claims to be exact.
fn exact_evaluators(server: &ServerKey) -> Vec<CpuKey> {
    let ffts = InstructionSet::available().filter(|_| server.parameters().fft_is_exact());
    let ffts = ffts.map(|set| CpuKey::with_instructions(server, Arithmetic::Fft, set));
    ffts.chain([CpuKey::new(server, Arithmetic::Ntt)]).map(Result::unwrap).collect()
}

fn assert_stages_match(server: &ServerKey, table: &Table, seed: u64) {
    let (set, oracle) = (server.parameters(), Oracle::new(server));
    let ring = random_batch(set.ring_shape(), 3, seed);
    let small = random_batch(set.small_shape(), 2, seed);
    let (switched, rotated) = (oracle.key_switch(&ring), oracle.blind_rotate(&small, table));
    assert!(switched.is_ok() && rotated.is_ok());
    for key in exact_evaluators(server) {
        assert_eq!(key.key_switch(&ring), switched, "key switch of {key:?}");
        assert_eq!(key.blind_rotate(&small, table), rotated, "rotation of {key:?}");
    }
}

fn gadget(largest_base_log: u32, bits: u32) -> impl Strategy<Value = Gadget> {
    let base_log = prop_oneof![3 => 1..=largest_base_log.min(9), 1 => 1..=largest_base_log];
    (1..=4u32, base_log)
        .prop_map(move |(levels, base_log)| Gadget::new(levels.min(bits / base_log), base_log))
}

/// Small sets of every form. Most are far too noisy to decrypt, which equality does not need.
fn any_parameters() -> impl Strategy<Value = Parameters> {
    (select(&[16u32, 32]), select(&[(32, 31), (64, 62)])).prop_flat_map(
        |(lwe_bits, (ring_bits, digit_bits))| {
            let gadgets = (gadget(30, digit_bits), gadget(30, digit_bits), gadget(7, lwe_bits));
            let forms = (
                select(&[KeyKind::Binary, KeyKind::Ternary]),
                select(&[KeySwitchForm::Table, KeySwitchForm::Multiply]),
                select(&[Order::SwitchFirst, Order::RotateFirst]),
            );
            (1..=3usize, any::<bool>(), gadgets, forms).prop_map(
                move |(ring_rank, bundled, gadgets, forms)| {
                    let set = Parameters::TOY.modified(|set| {
                        set.lwe_dimension = if bundled { 4 } else { 3 };
                        (set.lwe_noise, set.lwe_bits, set.bundled) = (1e-4, lwe_bits, bundled);
                        (set.ring_degree, set.ring_rank, set.ring_bits) =
                            (256, ring_rank, ring_bits);
                        (set.mask_gadget, set.body_gadget, set.key_switch) = gadgets;
                        (set.ring_key, set.key_switch_form, set.order) = forms;
                    });
                    set.unwrap()
                },
            )
        },
    )
}

/// Two levels of three operations. Each level writes its own three slots, and reads the inputs,
/// the other level's slots and the slot being written.
fn any_program() -> impl Strategy<Value = Program> {
    let terms = prop::collection::vec((0..4u8, 0..4u32, -3..=3i32), 0..5);
    let operation = (select(Gate::ALL), 0..4, terms, any::<u64>(), any::<Table>());
    prop::collection::vec(operation, 6).prop_map(|operations| {
        let mut builder = ProgramBuilder::new();
        for (output, (gate, kind, terms, constant, table)) in (0..).zip(operations) {
            let slot = |buffer, index| match (buffer, index) {
                (0, 3) => Slot::output(output),
                (0, _) => Slot::output(index + if output < 3 { 3 } else { 0 }),
                _ => Slot::new(buffer, index % 2),
            };
            let terms: Vec<_> = terms.iter().map(|term| (slot(term.0, term.1), term.2)).collect();
            let sum = Sum::new(&terms, constant);
            match kind {
                0 => builder.linear(output, sum),
                1 => builder.bootstrap(output, sum, &table),
                2 => builder.select(
                    output,
                    [sum, Sum::new(&terms[terms.len() / 2..], 0)],
                    constant % 2 == 1,
                ),
                _ => builder.gate(
                    output,
                    gate,
                    &[slot(0, 3), slot(1, 1), slot(0, 1)][..gate.arity()],
                ),
            }
            if output == 2 {
                builder.end_level();
            }
        }
        builder.finish().unwrap()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn stages_match_the_oracle(set in any_parameters(), table: Table, seed: u64) {
        assert_stages_match(&keys(set, seed).1, &table, seed);
    }

    #[test]
    fn programs_match_the_oracle(set in any_parameters(), program in any_program(), instances in 0..3usize, seed: u64) {
        let server = keys(set, seed).1;
        let batch = |slots: usize, salt| random_batch(set.ciphertext_shape(), slots * instances, seed ^ salt);
        let (inputs, initial) = ([&batch(2, 1), &batch(2, 2), &batch(3, 3)], batch(7, 4));
        let mut expected = initial.clone();
        Oracle::new(&server).run(&program, instances, &inputs, &mut expected).unwrap();
        for key in exact_evaluators(&server) {
            let mut output = initial.clone();
            key.run(&program, instances, &inputs, &mut output).unwrap();
            prop_assert_eq!(&output, &expected, "{:?}", key);
        }
    }
}

#[test]
fn every_preset_matches_the_oracle() {
    for (_, preset) in Parameters::PRESETS {
        assert_stages_match(&keys(shortened(*preset, 4), 1).1, &GATE_TABLE, 2);
    }
}

#[test]
fn the_largest_rings_match_the_oracle() {
    for ring_degree in [4096, 8192] {
        let gadget = Gadget::new(1, 7);
        let set = Parameters::CUFHEPP_PLAIN.modified(|set| {
            (set.lwe_dimension, set.ring_degree) = (1, ring_degree);
            (set.mask_gadget, set.body_gadget) = (gadget, gadget);
        });
        assert_stages_match(&keys(set.unwrap(), 1).1, &GATE_TABLE, 2);
    }
}

/// Words of one sign and the largest size add up instead of cancelling, which a real key's never do.
#[test]
fn the_ntt_is_exact_on_extreme_words() {
    let set = shortened(Parameters::LUT_128, 4);
    let [bootstrap, key_switch] = ServerKey::material_lengths(&set, false);
    for word in [u64::MAX / 2, 1 << 63, 0x0008_0000_0200_0000 - 1] {
        let (bootstrap, key_switch) =
            (vec![word; bootstrap].into(), vec![u32::MAX; key_switch].into());
        let material = KeyMaterial { seed: None, bootstrap, key_switch };
        let server = ServerKey::from_material(set, keys(set, 0).0.id(), material).unwrap();
        assert_stages_match(&server, &[1 << 63; 16], 3);
    }
}

#[test]
fn grouping_and_threads_change_no_word() {
    let set = shortened(Parameters::TOY, 2);
    let key = CpuKey::new(&keys(set, 1).1, Arithmetic::Fft).unwrap();
    let run = |threads, range: std::ops::Range<usize>| {
        let inputs = [1, 2, 3]
            .map(|seed| random_batch(set.ring_shape(), 300, seed).slice(range.clone()).unwrap());
        let mut output = inputs[0].clone();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let program = Program::gate(Gate::NMux);
        pool.install(|| key.run(&program, range.len(), &inputs.each_ref(), &mut output)).unwrap();
        output
    };
    let whole = run(1, 0..300);
    for (threads, range) in [(3, 0..300), (2, 0..1), (5, 250..283), (1, 299..300)] {
        assert_eq!(Some(run(threads, range.clone())), whole.slice(range));
    }
}
