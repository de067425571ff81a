//! The rules of programs and of their buffers.

use oxtorus_tfhe_cpu::{
    Arithmetic, Batch, CpuKey, Error, GATE_TABLE, Gate, Parameters, Program, ProgramBuilder, Slot,
    Sum,
};

use crate::{keys, random_batch};

/// A program of NOT gates, given level by level as (slot written, slot read).
fn nots(levels: &[&[(u32, Slot)]]) -> Result<Program, Error> {
    let mut builder = ProgramBuilder::new();
    for level in levels {
        level.iter().for_each(|&(output, input)| builder.gate(output, Gate::Not, &[input]));
        builder.end_level();
    }
    builder.finish()
}

fn assert_refused(program: Result<Program, Error>, reason: &str) {
    let message = program.unwrap_err().to_string();
    assert!(message.contains(reason), "{message}");
}

#[test]
fn conflicts_within_a_level_are_refused() {
    let (own, input) = (Slot::output, Slot::new(1, 1));
    assert_refused(nots(&[&[(1, input), (1, input)]]), "level 0, slot 1 is written twice");
    assert_refused(nots(&[&[(0, input)], &[(0, own(1)), (1, input)]]), "level 1, slot 1 is read");
    assert_refused(nots(&[&[(0, Slot::new(4, 0))]]), "found 4");
    let mut builder = ProgramBuilder::new();
    builder.gate(0, Gate::Mux, &[input]);
    assert_refused(builder.finish(), "mux takes 3 inputs, found 1");

    let program = nots(&[&[(0, own(0)), (1, input)], &[], &[(5, own(1))]]).unwrap();
    assert_eq!((program.levels().len(), program.slots()), (2, [6, 2, 0, 0]));
}

#[test]
fn equal_tables_are_stored_once() {
    let mut builder = ProgramBuilder::new();
    for (output, table) in (0..).zip([[1; 16], GATE_TABLE, [2; 16], [1; 16]]) {
        builder.bootstrap(output, Sum::new(&[], 0), &table);
    }
    assert_eq!(builder.finish().unwrap().tables(), [GATE_TABLE, [1; 16], [2; 16]]);
}

#[test]
fn wrong_buffers_are_refused_before_anything_is_written() {
    let set = Parameters::TOY;
    let key = CpuKey::new(&keys(set, 1).1, Arithmetic::Fft).unwrap();
    let (full, short) =
        (random_batch(set.ring_shape(), 3, 1), random_batch(set.ring_shape(), 2, 2));
    let small = Batch::zeroed(set.small_shape(), 3);
    let mut output = full.clone();
    let mut run = |instances, inputs: &[&Batch]| {
        key.run(&Program::gate(Gate::And), instances, inputs, &mut output).unwrap_err()
    };
    assert_eq!(
        run(3, &[&full, &short]),
        Error::BufferTooShort { buffer: 2, expected: 3, found: 2 }
    );
    assert_eq!(run(3, &[&full]), Error::BufferTooShort { buffer: 2, expected: 3, found: 0 });
    assert!(matches!(run(usize::MAX, &[&full, &full]), Error::BufferTooShort { buffer: 0, .. }));
    assert!(matches!(run(3, &[&full, &small]), Error::WrongShape { .. }));
    assert!(matches!(run(3, &[&full; 4]), Error::WrongLength { .. }));
    assert_eq!(output, full);
    assert!(key.key_switch(&small).is_err() && key.blind_rotate(&full, &GATE_TABLE).is_err());
}
