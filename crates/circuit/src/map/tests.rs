use std::collections::{HashMap, HashSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::formats::logic::{INPUT_TABLES, WORD_INPUTS as INPUTS};
use crate::{Simulator, Value};

fn smallest(netlist: &Netlist) -> Mapped {
    Mapper::new(netlist, roomy()).map(Goal::Area)
}

fn roomy() -> Limits {
    Limits::new(11, 55)
}

fn card() -> CostModel {
    CostModel::new([(16, 0.6), (132, 1.1), (264, 1.7), (528, 2.6)])
}

/// Gates mostly read recent wires, so that paths reconverge and cuts find something.
fn netlists() -> impl Strategy<Value = Netlist> {
    let gates = prop::collection::vec((0..8_u8, any::<[u8; 3]>()), 1..120);
    (gates, any::<[u8; 9]>(), 0..4_usize, 4..40_usize).prop_map(
        |(gates, roots, flip_flops, reach)| {
            let mut netlist = Netlist::new();
            let mut wires =
                [netlist.add_input("a", INPUTS / 2), netlist.add_input("b", INPUTS / 2)].concat();
            let state: Vec<Lit> = (0..flip_flops).map(|i| netlist.add_flip_flop(i == 1)).collect();
            wires.extend(&state);
            let pick = |wires: &[Lit], reach: usize, code: u8| {
                wires[wires.len() - 1 - usize::from(code / 2) % reach.min(wires.len())]
                    ^ (code % 2 == 1)
            };
            for (kind, codes) in gates {
                let [a, b, c] = codes.map(|code| pick(&wires, reach, code));
                let gate = match kind {
                    0 | 1 => netlist.and(a, b),
                    2 => netlist.maj(a, b, c),
                    3 => netlist.mux(a, b, c),
                    5 => {
                        let half = netlist.xor(a, b);
                        wires.push(netlist.maj(a, b, c));
                        netlist.xor(half, c)
                    }
                    4 => {
                        let (x, y) = (netlist.and(a, b), netlist.and(!a, c));
                        netlist.or(x, y)
                    }
                    _ => netlist.xor(a, b),
                };
                wires.push(gate);
            }
            let roots = roots.map(|code| pick(&wires, 3 * reach, code));
            state.iter().zip(roots).for_each(|(&state, next)| netlist.set_next(state, next));
            netlist.add_output("y", roots[3..].to_vec());
            netlist
        },
    )
}

/// Tries every way in which the sources' rotations can coincide with each other and with the gates'.
fn searched_weight(sum: &Sum, source_weights: &[u8]) -> u32 {
    fn place(sources: &[(u32, u8)], after: usize, amplitudes: &mut [u32]) -> u32 {
        let Some((&(amplitude, rotations), rest)) = sources.split_first() else {
            return amplitudes.iter().map(|amplitude| amplitude * amplitude).sum();
        };
        if rotations == 0 {
            return place(rest, 0, amplitudes);
        }
        let remaining = [&[(amplitude, rotations - 1)], rest].concat();
        let placed = (after..amplitudes.len()).map(|rotation| {
            amplitudes[rotation] += amplitude;
            let weight = place(&remaining, rotation + 1, amplitudes);
            amplitudes[rotation] -= amplitude;
            weight
        });
        placed.max().unwrap_or(0)
    }
    let (mut sources, mut amplitudes) = (Vec::new(), vec![0, 0]);
    for term in sum.terms() {
        let amplitude = term.coefficient().unsigned_abs();
        match source_weights.get(term.signal()) {
            Some(&weight) => sources.push((amplitude, weight)),
            None => amplitudes.push(amplitude),
        }
    }
    place(&sources, 0, &mut amplitudes)
}

fn assert_same_function(netlist: &Netlist, mapped: &Mapped) {
    let mut simulator = Simulator::new(netlist);
    let mut state: Vec<u64> =
        netlist.flip_flops().iter().map(|ff| u64::from(ff.initial).wrapping_neg()).collect();
    let mut inputs = INPUT_TABLES;
    for cycle in 0..6 {
        assert_eq!(mapped.step(&inputs, &mut state), simulator.step(&inputs), "cycle {cycle}");
        inputs.rotate_left(1);
        inputs[0] = !inputs[0];
    }
}

/// Runs the schedule with each slot holding the number of its signal.
fn assert_valid_schedule(mapped: &Mapped, schedule: &Schedule) {
    let slots = schedule.slots(mapped);
    let mut held: HashMap<u32, usize> =
        (0..mapped.sources()).map(|signal| (signal as u32, signal)).collect();
    let assert_readable = |held: &HashMap<u32, usize>, sum: &Sum| {
        sum.signals()
            .for_each(|signal| assert_eq!(held.get(&slots.signals[signal]), Some(&signal)));
    };
    for level in schedule.levels() {
        let sums = || level.iter().map(|&gate| &mapped.gates()[gate as usize]);
        sums().for_each(|sum| assert_readable(&held, sum));
        for signal in level.iter().map(|&gate| mapped.sources() + gate as usize) {
            held.insert(slots.signals[signal], signal);
        }
        sums().for_each(|sum| assert_readable(&held, sum));
    }
    held.extend(slots.roots.iter().map(|&slot| (slot, usize::MAX)));
    mapped
        .outputs()
        .iter()
        .chain(mapped.next_state())
        .for_each(|root| assert_readable(&held, root));
    assert_eq!(slots.roots.iter().collect::<HashSet<_>>().len(), slots.roots.len());
    assert_eq!(held.len(), slots.count);
    assert_eq!(schedule.levels().map(<[u32]>::len).sum::<usize>(), mapped.gates().len());
    assert_eq!(schedule.levels().count(), mapped.depth());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(5), ..Default::default() })]

    #[test]
    fn a_mapping_equals_its_source_and_keeps_to_the_limits(
        netlist in netlists(),
        limits in (2..20_u32, 8..80_u32),
        mapping in 0..4_usize,
        instances in 1..40_usize,
    ) {
        let mappings = Mapper::new(&netlist, Limits::new(limits.0, limits.1)).mappings();
        let mapped = mappings.take(mapping + 1).last().unwrap();
        assert_same_function(&netlist, &mapped);
        assert_valid_schedule(&mapped, &Schedule::new(&mapped, &card(), instances));

        let sources = [vec![1; INPUTS], vec![mapped.state_weight(); netlist.flip_flops().len()]].concat();
        for gate in mapped.gates() {
            let even = gate.terms().iter().all(|term| term.coefficient() % 2 == 0);
            assert!(searched_weight(gate, &sources) <= if even { limits.1 } else { limits.0 }, "{gate:?}");
            assert_eq!(mapped.weight(gate), searched_weight(gate, &sources));
            assert!(gate.terms().is_sorted_by(|a, b| a.signal() < b.signal()));
        }
        let up_to_sign = |gate: &Sum| (gate.terms().to_vec(), gate.constant() % 2);
        assert_eq!(mapped.gates().iter().map(up_to_sign).collect::<HashSet<_>>().len(), mapped.gates().len());
        assert!(mapped.next_state().iter().all(|wire| searched_weight(wire, &sources) <= mapped.state_weight().into()));
        assert!(mapped.outputs().iter().all(|wire| searched_weight(wire, &sources) <= (limits.0 / 2).min(2)));
    }

    #[test]
    fn a_public_input_gives_the_same_outputs(netlist in netlists(), a in 0..8_u128, b in 0..8_u128) {
        let values = [a, b].map(|value| Value::from_u128(value, INPUTS / 2));
        let folded = netlist.with_public(|port| (port == 0).then_some(&values[0]));
        assert_eq!(folded.simulate(&values[1..], 3), netlist.simulate(&values, 3));
    }
}

fn one_output(width: usize, build: impl FnOnce(&mut Netlist, &[Lit]) -> Vec<Lit>) -> Netlist {
    let mut netlist = Netlist::new();
    let inputs = netlist.add_input("x", width);
    let outputs = build(&mut netlist, &inputs);
    netlist.add_output("y", outputs);
    netlist
}

#[test]
fn a_full_adder_of_and_gates_takes_two_bootstraps() {
    let adder = one_output(3, |netlist, x| {
        let mut half = |a: Lit, b: Lit| {
            let (both, neither) = (netlist.and(a, b), netlist.and(!a, !b));
            (netlist.and(!both, !neither), both)
        };
        let (partial, first_carry) = half(x[0], x[1]);
        let (sum, second_carry) = half(partial, x[2]);
        vec![sum, netlist.or(first_carry, second_carry)]
    });
    let mapped = smallest(&adder);
    assert_eq!((mapped.gates().len(), mapped.depth()), (2, 1));
}

#[test]
fn a_mux_shares_its_rotation_with_an_and() {
    let netlist =
        one_output(3, |netlist, x| vec![netlist.mux(x[0], x[1], x[2]), netlist.and(x[0], x[1])]);
    assert_eq!(smallest(&netlist).gates().len(), 2);
}

#[test]
fn an_xor_is_as_wide_as_the_limit_allows() {
    let bootstraps = |width: usize| {
        let netlist = one_output(2 * width, |netlist, x| {
            let products: Vec<Lit> =
                x.chunks(2).map(|pair| netlist.and(pair[0], pair[1])).collect();
            let parity = products.iter().fold(Lit::FALSE, |sum, &bit| netlist.xor(sum, bit));
            [products, vec![parity]].concat()
        });
        smallest(&netlist).gates().len() - width
    };
    assert_eq!([bootstraps(13), bootstraps(14)], [1, 2]);
}

#[test]
fn slots_follow_the_live_wires_of_a_long_chain() {
    let chain = one_output(300, |netlist, x| {
        let pairs = x.iter().enumerate().flat_map(|(i, &a)| x[..i].iter().map(move |&b| (a, b)));
        let last = pairs.enumerate().fold(x[0], |last, (i, (a, b))| {
            let side = netlist.and(a, b);
            netlist.and(last, side) ^ (i % 2 == 0)
        });
        vec![last]
    });
    let mapped = smallest(&chain);
    assert!(mapped.gates().len() > 80_000);
    assert!(Schedule::new(&mapped, &card(), 1).slots(&mapped).count < 2500);
}

#[test]
fn slack_fills_whole_waves() {
    // A chain of four gates, and 63 gates that can run at any time.
    let netlist = one_output(64, |netlist, x| {
        let chain = x[3..7].iter().fold(x[0], |last, &bit| !netlist.and(last, bit));
        x.windows(2).map(|pair| netlist.or(pair[0], pair[1])).chain([chain]).collect()
    });
    let mapped = smallest(&netlist);
    let schedule = Schedule::new(&mapped, &CostModel::new([(32, 1.0)]), 2);
    assert_eq!(schedule.levels().map(<[u32]>::len).collect::<Vec<_>>(), [16, 16, 16, 19]);
}

#[test]
fn flattening_turns_a_carry_chain_into_a_tree() {
    let adder = one_output(128, |netlist, x| {
        let mut carry = Lit::FALSE;
        let add = |pair: &[Lit]| {
            let half = netlist.xor(pair[0], pair[1]);
            let sum = netlist.xor(half, carry);
            carry = netlist.maj(pair[0], pair[1], carry);
            sum
        };
        x.chunks(2).map(add).collect()
    });
    let flat = Mapper::new(&adder, roomy()).mappings().last().unwrap();
    assert!(flat.depth() <= 10 && flat.gates().len() < 400, "{} levels", flat.depth());
    // Lane i starts a carry at bit i, which runs to the top.
    let inputs: Vec<u64> = (0..64).flat_map(|bit| [u64::MAX, 1 << bit]).collect();
    assert_eq!(flat.step(&inputs, &mut []), Simulator::new(&adder).step(&inputs));
}
