//! Evaluation in the clear, 64 instances at a time.

use super::{Circuit, Outputs, check_cycles, ports};
use crate::evaluator::chunks;
use crate::{Result, Value};

/// `start` gives a function that does one cycle from the initial state on, with a word for each
/// input and output bit.
pub(super) fn simulate<'a, Step: FnMut(&[u64]) -> Vec<u64>>(
    circuit: &Circuit,
    inputs: impl IntoIterator<Item = (&'a str, &'a [Value])>,
    cycles: usize,
    start: impl Fn() -> Step,
) -> Result<Outputs<Vec<Value>>> {
    check_cycles(cycles)?;
    let inputs = ports::bind(&circuit.inputs, inputs)?;
    let inputs = || circuit.inputs.iter().zip(&inputs);
    inputs()
        .try_for_each(|(port, values)| values.iter().try_for_each(|value| port.check(value)))?;
    let instances =
        ports::count_instances(None, inputs().map(|(port, values)| (port.name(), values.len())))?;

    let mut outputs = vec![Vec::new(); circuit.outputs.len()];
    for lanes in chunks(0..instances, u64::BITS as usize) {
        let word = |values: &[Value], bit: usize| {
            let bits =
                lanes.clone().rev().map(|instance| values[instance % values.len()].bits()[bit]);
            bits.fold(0, |word, bit| word << 1 | u64::from(bit))
        };
        let words =
            inputs().flat_map(|(port, values)| (0..port.width()).map(|bit| word(values, bit)));
        let (words, mut step): (Vec<u64>, _) = (words.collect(), start());
        let last_cycle = if circuit.flip_flops() == 0 { 1 } else { cycles };
        let results = (0..last_cycle).fold(Vec::new(), |_, _| step(&words));
        let mut rest = results.as_slice();
        for (port, values) in circuit.outputs.iter().zip(&mut outputs) {
            let words = rest.split_off(..port.width()).expect("a word for each output bit");
            let value = |lane| words.iter().map(|word| word >> lane & 1 == 1).collect::<Value>();
            values.extend((0..lanes.len()).map(value));
        }
    }
    Ok(Outputs { ports: circuit.outputs.clone(), values: outputs, state: None })
}
