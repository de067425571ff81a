//! Turns a sketch into gates, once for each form.
//!
//! `merge` joins chained sums, `share` finds what sums have in common, and `total` adds one up.

mod merge;
mod share;
mod terms;
mod total;

use std::collections::HashMap;

use self::terms::{Addend, Linear, Sums, Trimmed};
use self::total::{Summand, total};
use super::adder::resize;
use super::bit::{Bit, identities};
use super::deferred::compute;
use super::recorder::{Form, Recorder};
use super::sketch::{Arithmetic, Sketch, Step};
use crate::{Lit, Netlist, Node};

/// The small form and the shallow one, each with all its inputs in one port and its outputs in another.
pub(super) fn lower(sketch: &Sketch, outputs: &[Lit]) -> [Netlist; 2] {
    let demand = Demand::new(sketch, outputs);
    let sums = merge::merge(sketch, &demand.readers);
    // A shared pair is an adder before the heaps, and so adds levels.
    [(Form::Small, share::share(sums.clone())), (Form::Shallow, sums)].map(|(form, sums)| {
        let mut netlist = Netlist::new();
        let inputs = netlist.add_input("in", sketch.gates.input_width());
        let lits = Recorder::new(form).run(&mut netlist, &inputs, |inputs| {
            let bits = vec![Bit::FALSE; sketch.gates.nodes().len()];
            let mut lowering = Lowering { sums: &sums, bits, shared: HashMap::new() };
            lowering.run(sketch, &demand, &Vec::from_iter(inputs.into_iter().map(Bit)));
            identities(&lowering.bits)
        });
        let lits = lits.expect("every wire comes from the inputs");
        netlist.add_output("out", outputs.iter().map(|lit| lit.among(&lits)).collect());
        netlist
            .accesses_mut()
            .extend(sketch.gates.accesses(), |node| demand.live[node].then(|| lits[node]));
        netlist
    })
}

/// What the outputs need.
struct Demand {
    /// For each node.
    live: Vec<bool>,
    /// For each step, the live gates, operands and outputs that read any of its result.
    readers: Vec<usize>,
}

impl Demand {
    fn new(sketch: &Sketch, outputs: &[Lit]) -> Self {
        let nodes = sketch.gates.nodes();
        let mut demand =
            Self { live: vec![false; nodes.len()], readers: vec![0; sketch.steps.len()] };
        demand.read(sketch, outputs);
        let mut steps = sketch.steps.iter().enumerate().rev().peekable();
        for (index, node) in nodes.iter().enumerate().rev() {
            if demand.live[index] {
                demand.read(sketch, node.operands());
            }
            if let Some((position, step)) = steps.next_if(|(_, step)| step.result.start == index)
                && demand.readers[position] > 0
            {
                step.operands.iter().for_each(|word| demand.read(sketch, word));
            }
        }
        demand
    }

    fn read(&mut self, sketch: &Sketch, word: &[Lit]) {
        word.iter().for_each(|lit| self.live[lit.node()] = true);
        let mut steps: Vec<usize> =
            word.iter().filter_map(|lit| sketch.step_of(lit.node())).collect();
        steps.dedup();
        steps.into_iter().for_each(|step| self.readers[step] += 1);
    }
}

struct Lowering<'a> {
    sums: &'a Sums,
    /// What each node of the sketch has become.
    bits: Vec<Bit>,
    /// The shared addends that have their gates already.
    shared: HashMap<usize, Vec<Bit>>,
}

impl Lowering<'_> {
    fn run(&mut self, sketch: &Sketch, demand: &Demand, inputs: &[Bit]) {
        let mut steps = sketch.steps.iter().enumerate().peekable();
        for (index, &node) in sketch.gates.nodes().iter().enumerate() {
            if let Some((position, step)) = steps.next_if(|(_, step)| step.result.start == index)
                && demand.readers[position] > 0
                && let Some(result) = self.step(position, step)
            {
                self.bits[step.result.clone()].copy_from_slice(&result);
            }
            let bit = |lit| self.bit(lit);
            self.bits[index] = match node {
                _ if !demand.live[index] => continue,
                Node::False | Node::FlipFlop(_) => continue,
                Node::Input(position) => inputs[position as usize],
                Node::And([a, b]) => bit(a) & bit(b),
                Node::Xor([a, b]) => bit(a) ^ bit(b),
                Node::Maj([a, b, c]) => Bit::majority(bit(a), bit(b), bit(c)),
                Node::Mux([select, a, b]) => bit(select).mux(bit(a), bit(b)),
            };
        }
    }

    /// `None` if the step has melted into a later one.
    fn step(&mut self, position: usize, step: &Step) -> Option<Vec<Bit>> {
        if let Arithmetic::Sum | Arithmetic::Difference | Arithmetic::Product = step.arithmetic {
            return self.sums.of_step[position].as_ref().map(|sum| self.sum(sum));
        }
        let operands: Vec<Vec<Bit>> = step.operands.iter().map(|word| self.word(word)).collect();
        Some(compute(step.arithmetic, &Vec::from_iter(operands.iter().map(Vec::as_slice))))
    }

    fn sum(&mut self, &Linear { ref terms, width }: &Linear) -> Vec<Bit> {
        let summands = terms.iter().filter(|term| term.shift < width).map(|term| {
            let (word, factor) = match &self.sums.addends[term.addend] {
                Addend::Word(word) => (self.extended(word, width), None),
                Addend::Product([a, b]) => (self.extended(a, width), Some(self.extended(b, width))),
                Addend::Shared(pair) => (self.shared(term.addend, pair), None),
            };
            let word = [&vec![Bit::FALSE; term.shift], &word[..width - term.shift]].concat();
            Summand { word, factor, negative: term.negative }
        });
        total(summands.collect(), width)
    }

    fn shared(&mut self, addend: usize, pair: &Linear) -> Vec<Bit> {
        if !self.shared.contains_key(&addend) {
            let word = self.sum(pair);
            self.shared.insert(addend, word);
        }
        self.shared[&addend].clone()
    }

    fn extended(&self, word: &Trimmed, width: usize) -> Vec<Bit> {
        resize(&self.word(&word.lits), width, word.signed)
    }

    fn word(&self, lits: &[Lit]) -> Vec<Bit> {
        lits.iter().map(|&lit| self.bit(lit)).collect()
    }

    fn bit(&self, lit: Lit) -> Bit {
        let bit = self.bits[lit.node()];
        if lit.is_inverted() { !bit } else { bit }
    }
}
