//! A function that is being recorded, with its ports.

use std::collections::HashSet;

use super::lower::lower;
use super::recorder::{Recorded, next_recording};
use super::{Bit, BuildError, Field, sketch};
use crate::{Lit, Netlist, Node};

/// Hands out inputs and takes outputs. Until it ends, its wires can be combined on any thread.
#[derive(Debug)]
pub struct Recording {
    id: u32,
    inputs: Vec<Field>,
    outputs: Vec<Field>,
    output_lits: Vec<Lit>,
    names: PortNames,
}

impl Recording {
    /// One with no ports.
    pub fn new() -> Self {
        let id = next_recording();
        sketch::open(id);
        Self {
            id,
            inputs: vec![],
            outputs: vec![],
            output_lits: vec![],
            names: PortNames::default(),
        }
    }

    /// Adds an input port for each field, and returns all their bits.
    pub fn add_inputs(&mut self, fields: Vec<Field>) -> Result<Vec<Bit>, BuildError> {
        self.names.claim(&fields)?;
        let width = fields.iter().map(|field| field.width).sum();
        self.inputs.extend(fields);
        let lits = sketch::with(self.id, |sketch| sketch.gates.add_input("", width));
        let lits = lits.expect("the sketch is open").into_iter();
        Ok(lits.map(|lit| Bit(Recorded::new(lit, self.id))).collect())
    }

    /// Adds an output port for each field. `bits` holds all their bits.
    pub fn add_outputs(&mut self, fields: Vec<Field>, bits: &[Bit]) -> Result<(), BuildError> {
        let lits: Option<Vec<Lit>> =
            bits.iter().map(|bit| bit.identity().lit_in(self.id)).collect();
        let lits = lits.ok_or(BuildError::ForeignValue)?;
        self.names.claim(&fields)?;
        self.outputs.extend(fields);
        self.output_lits.extend(lits);
        Ok(())
    }

    /// The small form and the shallow one.
    pub fn finish(self) -> [Netlist; 2] {
        let sketch = sketch::close(self.id).expect("the sketch is open");
        lower(&sketch, &self.output_lits)
            .map(|form| copy_live_gates(&form, &self.inputs, &self.outputs))
    }
}

impl Default for Recording {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        sketch::close(self.id);
    }
}

#[derive(Debug, Default)]
pub(super) struct PortNames(HashSet<String>);

impl PortNames {
    /// Takes all of the names, or none.
    pub fn claim(&mut self, fields: &[Field]) -> Result<(), BuildError> {
        let mut new = HashSet::new();
        for Field { name, .. } in fields {
            if self.0.contains(name) || !new.insert(name.clone()) {
                return Err(BuildError::RepeatedName(name.clone()));
            }
        }
        self.0.extend(new);
        Ok(())
    }
}

/// Refuses a name for a port that is no identifier.
pub fn check_name(name: &str) -> Result<(), BuildError> {
    let is_identifier = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_identifier { Ok(()) } else { Err(BuildError::BadName(name.to_owned())) }
}

pub(super) fn copy_live_gates(source: &Netlist, inputs: &[Field], outputs: &[Field]) -> Netlist {
    let mut copy = Netlist::new();
    let input_bits: Vec<Lit> =
        inputs.iter().flat_map(|field| copy.add_input(&field.name, field.width)).collect();
    let mut copies = Vec::with_capacity(source.nodes().len());
    let live = source.live_nodes();
    for (&node, &live) in source.nodes().iter().zip(&live) {
        let copied = match node {
            Node::Input(bit) => Some(input_bits[bit as usize]),
            gate if live => copy.copy_gate(gate, |lit| lit.among(&copies)),
            _ => None,
        };
        copies.push(copied.unwrap_or(Lit::FALSE));
    }
    let mut output_bits = source.output_bits().map(|lit| lit.among(&copies));
    for field in outputs {
        copy.add_output(&field.name, output_bits.by_ref().take(field.width).collect());
    }
    copy.set_signed(inputs.iter().chain(outputs).map(|field| field.signed));
    copy.accesses_mut().extend(source.accesses(), |node| live[node].then(|| copies[node]));
    copy.shrink();
    copy
}
