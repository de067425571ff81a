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

use self::noise::HEAVIEST_WIRE;
pub use self::noise::Limits;
pub use self::schedule::{CostModel, Schedule, Slots};
pub use self::sum::{Sum, Term};
use crate::{Lit, Netlist, Node};

/// What a mapping keeps small first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The number of bootstraps.
    Area,
    /// The number of levels.
    Depth,
}

/// Maps a netlist whose inputs have weight 1, as fresh ciphertexts and gate outputs do.
pub fn map(netlist: &Netlist, limits: Limits, goal: Goal) -> Mapped {
    let netlist = if limits.of(false) < 3 {
        Cow::Owned(netlist.without_majorities())
    } else {
        Cow::Borrowed(netlist)
    };
    collapse::collapse(map_by_cuts(&netlist, limits, goal), limits, goal)
}

fn map_by_cuts(netlist: &Netlist, limits: Limits, goal: Goal) -> Mapped {
    let (nodes, live) = (netlist.nodes(), netlist.live_nodes());
    let forms = Forms::new(netlist, &live, limits);
    let next_state = netlist
        .flip_flops()
        .iter()
        .map(|ff| if live[ff.state.node()] { ff.next } else { Lit::FALSE });

    let state_weights = next_state.clone().map(|next| state_weight(forms.of(next.node()), limits));
    let sources = Mapped::of_sources(netlist, state_weights.max().unwrap_or(1));
    let source = |node: &Node| match *node {
        Node::Input(bit) => Some(bit as usize),
        Node::FlipFlop(index) => Some(netlist.input_width() + index as usize),
        _ => None,
    };

    let roots: Vec<Lit> = netlist.output_bits().chain(next_state).collect();
    let root_nodes: Vec<usize> = roots.iter().map(|root| root.node()).collect();
    let mut fanouts = vec![0; nodes.len()];
    let operands =
        nodes.iter().zip(&live).filter(|(_, live)| **live).flat_map(|(node, _)| node.operands());
    operands.chain(&roots).for_each(|lit| fanouts[lit.node()] += 1);
    let noise = nodes.iter().map(|node| sources.noise(source(node).unwrap_or(usize::MAX)));
    let cover = Cover::new(&forms, &root_nodes, noise, &fanouts, limits, goal);

    let mut emitter = Emitter::new(sources, limits);
    let mut wires: Vec<Sum> = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        wires.push(match cover.needed(index) {
            Some(form) => emit_form(&mut emitter, form, &wires),
            None => source(node).map(Sum::of_signal).unwrap_or_default(),
        });
    }
    emitter.finish(roots.iter().map(|root| wires[root.node()].inverted_if(root.is_inverted())))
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
