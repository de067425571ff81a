//! Maps a netlist onto as few bootstraps, or as few levels of them, as the noise budget allows.
//!
//! `cuts` and `forms` list the ways to compute each node, `cover` chooses among them, `emit` turns
//! the choice into gates and enforces the limits, `collapse` merges gates further, and `schedule`
//! orders them. [`Sum`] says what one bootstrap can do.

mod collapse;
mod cover;
mod cuts;
mod emit;
mod forms;
mod mapped;
mod noise;
mod rebuild;
mod schedule;
mod sum;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use arrayvec::ArrayVec;

use self::cover::Cover;
use self::cuts::MOST_LEAVES;
use self::emit::Emitter;
use self::forms::{Form, Forms, Kind};
pub use self::mapped::Mapped;

pub use self::noise::Limits;
use self::noise::{HEAVIEST_WIRE, Noise};
pub use self::schedule::{CostModel, Schedule, Slots};
pub use self::sum::{Sum, Term};
use crate::{FlipFlop, Lit, Netlist, Node};

/// What a mapping keeps small first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The number of bootstraps.
    Area,
    /// The number of levels.
    Depth,
}

/// Maps a netlist whose inputs have weight 1, as fresh ciphertexts and gate outputs do.
pub struct Mapper<'a> {
    netlist: Cow<'a, Netlist>,
    limits: Limits,
    forms: Forms,
    /// The output bits, then the flip-flops' next values.
    roots: Vec<Lit>,
    fanouts: Vec<u32>,
}

impl<'a> Mapper<'a> {
    /// Does the work that all goals share.
    pub fn new(netlist: &'a Netlist, limits: Limits) -> Self {
        let netlist = match limits.of(false) {
            ..3 => Cow::Owned(netlist.without_majorities()),
            _ => Cow::Borrowed(netlist),
        };
        let live = netlist.live_nodes();
        let next = |ff: &FlipFlop| if live[ff.state.node()] { ff.next } else { Lit::FALSE };
        let roots: Vec<Lit> =
            netlist.output_bits().chain(netlist.flip_flops().iter().map(next)).collect();
        let mut fanouts = vec![0; live.len()];
        let live_nodes = netlist.nodes().iter().zip(&live).filter(|(_, live)| **live);
        let operands = live_nodes.flat_map(|(node, _)| node.operands());
        operands.chain(&roots).for_each(|lit| fanouts[lit.node()] += 1);
        Self { forms: Forms::new(&netlist, &live, limits), netlist, limits, roots, fanouts }
    }

    /// The mapping for one goal.
    pub fn map(&self, goal: Goal) -> Mapped {
        collapse::collapse(self.map_by_cuts(goal), self.limits, goal)
    }

    fn map_by_cuts(&self, goal: Goal) -> Mapped {
        let Self { netlist, limits, forms, roots, fanouts } = self;
        let next_state = &roots[roots.len() - netlist.flip_flops().len()..];
        let state_weights =
            next_state.iter().map(|next| state_weight(forms.of(next.node()), *limits));
        let sources = Mapped::of_sources(netlist, state_weights.max().unwrap_or(1));
        let source = |node: &Node| match *node {
            Node::Input(bit) => Some(bit as usize),
            Node::FlipFlop(index) => Some(netlist.input_width() + index as usize),
            _ => None,
        };
        let nodes = netlist.nodes();
        let noise = nodes
            .iter()
            .map(|node| source(node).map_or(Noise::Rotations(0), |signal| sources.noise(signal)));
        let cover = Cover::new(forms, roots, noise, fanouts, *limits, goal);

        let mut emitter = Emitter::new(sources, *limits, cover.bootstraps());
        let mut wires: Vec<Sum> = Vec::with_capacity(nodes.len());
        for (index, node) in nodes.iter().enumerate() {
            wires.push(match cover.needed(index) {
                Some(form) => emit_form(&mut emitter, form, &wires),
                None => source(node).map(Sum::of_signal).unwrap_or_default(),
            });
        }
        emitter.finish(roots.iter().map(|root| wires[root.node()].inverted_if(root.is_inverted())))
    }
}

/// The weight that suits a flip-flop whose next value has these forms. It is 2, which saves
/// refreshing a MUX, if it may take one and a two-input gate can still read two such flip-flops.
fn state_weight(forms: &[Form], limits: Limits) -> u8 {
    let may_be_heavy = forms.iter().any(|form| form.kind != Kind::Gate);
    if may_be_heavy && limits.of(false) >= 8 { HEAVIEST_WIRE } else { 1 }
}

fn emit_form(emitter: &mut Emitter, form: &Form, wires: &[Sum]) -> Sum {
    let mut operands: ArrayVec<(Sum, u8), MOST_LEAVES> = form
        .terms()
        .map(|(leaf, times)| (wires[leaf.node()].inverted_if(leaf.is_inverted()), times))
        .collect();
    match form.kind {
        Kind::Wire => emitter.wire(&mut operands, form.constant),
        Kind::Gate => emitter.gate(&mut operands, form.constant),
        Kind::Mux => {
            let select = &operands[0].0;
            let mut halves = [1, 2].map(|branch| {
                let taken = (select.inverted_if(branch == 2), 1);
                (emitter.gate(&mut [taken, operands[branch].clone()], 0), 1)
            });
            emitter.wire(&mut halves, 0)
        }
    }
}
