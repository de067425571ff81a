//! A circuit from stored bits to stored bits.

use std::sync::Arc;

use oxtorus_circuit::{Lit, Netlist};

use super::layout::{Layout, STORED};
use crate::plans::Mappings;
use crate::{Circuit, Goal};

/// It has the one input and the one output [`STORED`].
pub(super) struct Stage {
    pub mappings: Arc<Mappings>,
    pub result: Layout,
}

impl Stage {
    /// Copies a circuit without flip-flops, whose input bits `wire` makes of `width` stored ones.
    pub fn new(
        circuit: &Circuit,
        goal: Option<Goal>,
        width: usize,
        wire: impl Fn(&[Lit]) -> Vec<Lit>,
    ) -> Self {
        let copy = |form: &Netlist| {
            let mut netlist = Netlist::new();
            let inputs = wire(&netlist.add_input(STORED, width));
            let outputs =
                Vec::from_iter(form.output_bits().map(netlist.instantiate(form, &inputs, &[])));
            (netlist, outputs)
        };
        let copies = Vec::from_iter(circuit.forms().iter().map(copy));
        // The forms compute one function, so what the first shows of its result holds for all.
        let (result, positions) = Layout::of(copies[0].1.iter().copied());
        let forms = copies.into_iter().map(|(mut netlist, outputs)| {
            netlist.add_output(STORED, positions.iter().map(|&at| outputs[at]).collect());
            netlist
        });
        Self { mappings: Mappings::for_goal(Circuit::from_forms(forms.collect()), goal), result }
    }
}
