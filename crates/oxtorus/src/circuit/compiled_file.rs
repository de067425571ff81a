//! The file of a compiled circuit: its netlists and their mappings. docs/internals/file-format.md gives the bytes.

use std::sync::Arc;

use oxtorus_circuit::map::{Limits, Mapped, Sum};
use oxtorus_circuit::{Access, Accesses, Lit, Netlist, Node, Storage, WordTable};
use oxtorus_container::{Fields, FileError, Kind, write_count};

use super::fields::{self, invalid, read_list, read_text, write_list, write_text};
use super::mapped::{StoredMappings, limits};
use super::{Circuit, Goal, Interface, Port};
use crate::{Parameters, Result};

/// More forms than any reader makes. Each repeats the input bits in memory, but not in the file.
const MOST_FORMS: usize = 4;
/// In a named register, a bit that has no flip-flop.
const NO_FLIP_FLOP: u32 = u32::MAX;

type Outcome<T> = Result<T, FileError>;

impl Circuit {
    /// Maps the circuit, and returns the bytes of a file that [`Self::load`] and [`Self::parse`]
    /// read with no synthesis and no mapping.
    ///
    /// It holds the mapping for `goal`, or else every one that could be the fastest somewhere.
    pub fn to_compiled(&self, parameters: Parameters, goal: Option<Goal>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.interface().write(&mut bytes)?;
        write_list(&mut bytes, self.public.iter(), |bytes, name| write_text(bytes, name));
        bytes.push(self.is_reset.into());
        let limits = limits(parameters);
        bytes.extend([false, true].into_iter().flat_map(|parity| limits.of(parity).to_le_bytes()));
        write_logic(&mut bytes, self, parameters, goal);
        bytes.push(self.start.is_some().into());
        if let Some(start) = &self.start {
            write_logic(&mut bytes, start, parameters, Some(Goal::Area));
        }
        Ok(fields::seal(Kind::CompiledCircuit, &bytes)?)
    }

    pub(super) fn from_compiled(header: &[u8]) -> Outcome<Self> {
        let fields = &mut Fields::new(header);
        let Interface { inputs, outputs } = Interface::read(fields)?;
        let public = read_list(fields, read_text)?.into();
        let is_reset = fields.flag("the flag of a reset")?;
        let limits = Limits::new(fields.u32()?, fields.u32()?);
        let clocked = &inputs[..inputs.partition_point(|port| port.word_width.is_none())];
        let logic = read_logic(fields, clocked, &outputs, limits)?;

        let state = Port {
            name: "state".into(),
            width: logic.flip_flops(),
            signed: false,
            word_width: None,
            first_address: 0,
        };
        let start = fields
            .flag("the flag of a start")?
            .then(|| read_logic(fields, &inputs, &[state], limits));
        let start = start.transpose()?;
        fields.finish()?;
        match &start {
            None if clocked.len() < inputs.len() => {
                Err(invalid("expected a start for the initial contents"))
            }
            Some(start) if start.flip_flops() > 0 || logic.flip_flops() == 0 => {
                Err(invalid("expected flip-flops in the circuit, and none in its start"))
            }
            _ => Ok(Self { inputs, start: start.map(Arc::new), public, is_reset, ..logic }),
        }
    }
}

fn write_logic(bytes: &mut Vec<u8>, circuit: &Circuit, parameters: Parameters, goal: Option<Goal>) {
    write_list(bytes, circuit.initial_state().collect::<Vec<_>>(), |bytes, bit| {
        bytes.push(bit.into())
    });
    write_list(bytes, circuit.forms[0].storage(), |bytes, storage| {
        write_text(bytes, &storage.name);
        write_count(bytes, storage.word_width);
        bytes.extend(storage.first_address.to_le_bytes());
        write_list(bytes, &storage.flip_flops, |bytes, bit| {
            bytes.extend(bit.unwrap_or(NO_FLIP_FLOP).to_le_bytes())
        });
    });
    write_count(bytes, circuit.source_gates());
    write_list(bytes, circuit.forms.iter(), write_form);
    let mappings = match goal {
        Some(goal) => vec![circuit.map(parameters, goal).gates],
        None => circuit.best_mappings(parameters),
    };
    write_list(bytes, &mappings, |bytes, mapped| {
        bytes.push(mapped.state_weight());
        write_list(bytes, mapped.gates(), write_sum);
        mapped.outputs().iter().chain(mapped.next_state()).for_each(|wire| write_sum(bytes, wire));
    });
}

fn read_logic(
    fields: &mut Fields,
    inputs: &[Port],
    outputs: &[Port],
    limits: Limits,
) -> Outcome<Circuit> {
    let mut sources = Netlist::new();
    inputs.iter().for_each(|port| drop(sources.add_input(&port.name, port.width)));
    let flip_flop =
        |fields: &mut Fields| Ok(sources.add_flip_flop(fields.flag("an initial value")?));
    let flip_flops = read_list(fields, flip_flop)?.len();
    sources.set_storage(read_list(fields, |fields| read_storage(fields, flip_flops))?);
    sources.set_source_gates(fields.count()?);

    let count = fields.count()?;
    if !(1..=MOST_FORMS).contains(&count) {
        return Err(invalid(format!("expected 1 to {MOST_FORMS} netlists, found {count}")));
    }
    let form = |_| {
        let mut form = read_form(fields, sources.clone(), outputs)?;
        form.set_signed(inputs.iter().chain(outputs).map(Port::is_signed));
        Ok(form)
    };
    let forms = (0..count).map(form).collect::<Outcome<Vec<_>>>()?;
    let roots = forms[0].output_bits().count() + flip_flops;
    let mappings = read_list(fields, |fields| {
        let (state_weight, gates) = (fields.u8()?, read_list(fields, read_sum)?);
        let roots = (0..roots).map(|_| read_sum(fields)).collect::<Outcome<_>>()?;
        let mapped = Mapped::checked(&forms[0], limits, state_weight, gates, roots);
        mapped.map(Arc::new).map_err(invalid)
    })?;
    if mappings.is_empty() {
        return Err(invalid("expected a mapping, found none"));
    }
    let stored = Some(Arc::new(StoredMappings { limits, mappings }));
    Ok(Circuit { stored, ..Circuit::from_forms(forms) })
}

fn read_storage(fields: &mut Fields, count: usize) -> Outcome<Storage> {
    let (name, word_width) = (read_text(fields)?, fields.count()?);
    let first_address = i32::from_le_bytes(fields.array()?);
    let flip_flops =
        read_list(fields, |fields| Ok(Some(fields.u32()?).filter(|&index| index != NO_FLIP_FLOP)))?;
    let exist = flip_flops.iter().flatten().all(|&index| (index as usize) < count);
    if !exist || word_width == 0 || !flip_flops.len().is_multiple_of(word_width) {
        return Err(invalid("expected whole words of the circuit's flip-flops in each register"));
    }
    Ok(Storage { name, word_width, first_address, flip_flops })
}

/// Nodes are numbered anew: the constant, the input bits, the flip-flops, and the live gates.
fn write_form(bytes: &mut Vec<u8>, form: &Netlist) {
    let live = form.live_nodes();
    let first_flip_flop = 1 + form.input_width();
    let mut gates = first_flip_flop + form.flip_flops().len()..;
    let number = |(node, &is_live): (&Node, &bool)| match *node {
        Node::Input(bit) => 1 + bit as usize,
        Node::FlipFlop(index) => first_flip_flop + index as usize,
        _ if is_live && node.is_gate() => gates.next().expect("the range is endless"),
        _ => 0,
    };
    let numbers: Vec<usize> = form.nodes().iter().zip(&live).map(number).collect();
    let write_lit = |bytes: &mut Vec<u8>, lit: Lit| {
        bytes.extend(Lit::new(numbers[lit.node()], lit.is_inverted()).code().to_le_bytes());
    };
    let gates =
        form.nodes().iter().zip(&live).filter(|&(node, &is_live)| is_live && node.is_gate());
    write_list(bytes, gates.collect::<Vec<_>>(), |bytes, (gate, _)| {
        bytes.push(match gate {
            Node::And(_) => 0,
            Node::Xor(_) => 1,
            Node::Maj(_) => 2,
            _ => 3,
        });
        gate.operands().iter().for_each(|&operand| write_lit(bytes, operand));
    });
    let roots = form.output_bits().chain(form.flip_flops().iter().map(|flip_flop| flip_flop.next));
    roots.for_each(|root| write_lit(bytes, root));

    let mut notes = Accesses::default();
    notes.extend(form.accesses(), |node| (numbers[node] > 0).then(|| Lit::new(node, false)));
    let write_lits =
        |bytes: &mut Vec<u8>, lits: &[Lit]| write_list(bytes, lits.iter().copied(), write_lit);
    write_list(bytes, notes.tables(), |bytes, table| {
        write_count(bytes, table.width);
        write_lits(bytes, &table.bits);
    });
    write_list(bytes, notes.all(), |bytes, Access { table, address, enables, data, after }| {
        // No write leaves the first table.
        [*table, after.unwrap_or(0)].into_iter().for_each(|index| write_count(bytes, index));
        [address, enables, data].into_iter().for_each(|lits| write_lits(bytes, lits));
    });
}

/// `form` has its inputs and flip-flops already.
fn read_form(fields: &mut Fields, mut form: Netlist, outputs: &[Port]) -> Outcome<Netlist> {
    let mut nodes: Vec<Lit> = (0..form.nodes().len()).map(|node| Lit::new(node, false)).collect();
    let read_lit = |fields: &mut Fields, nodes: &[Lit]| {
        let lit = Lit::from_code(fields.u32()?);
        let node = nodes.get(lit.node()).ok_or_else(|| invalid("a gate reads a later one"))?;
        Outcome::Ok(*node ^ lit.is_inverted())
    };
    for _ in 0..fields.count()? {
        let code = fields.choice("the kind of a gate", &[0, 1, 2, 3])?;
        let mut operand = || read_lit(fields, &nodes);
        let gate = match code {
            0 => form.and(operand()?, operand()?),
            1 => form.xor(operand()?, operand()?),
            2 => form.maj(operand()?, operand()?, operand()?),
            _ => form.mux(operand()?, operand()?, operand()?),
        };
        nodes.push(gate);
    }
    for port in outputs {
        let bits = (0..port.width).map(|_| read_lit(fields, &nodes)).collect::<Outcome<_>>()?;
        form.add_output(&port.name, bits);
    }
    for index in 0..form.flip_flops().len() {
        form.set_next(form.flip_flops()[index].state, read_lit(fields, &nodes)?);
    }
    let read_lits = |fields: &mut Fields| read_list(fields, |fields| read_lit(fields, &nodes));
    let tables = read_list(fields, |fields| {
        Ok(WordTable { width: fields.count()?, bits: read_lits(fields)? })
    })?;
    let accesses = read_list(fields, |fields| {
        let (table, after) = (fields.count()?, Some(fields.count()?).filter(|&after| after > 0));
        let (address, enables, data) = (read_lits(fields)?, read_lits(fields)?, read_lits(fields)?);
        Ok(Access { table, address, enables, data, after })
    })?;
    *form.accesses_mut() = Accesses::checked(tables, accesses)
        .ok_or_else(|| invalid("expected reads and writes that fit their tables"))?;
    form.shrink();
    Ok(form)
}

fn write_sum(bytes: &mut Vec<u8>, sum: &Sum) {
    bytes.extend([sum.constant(), sum.terms().len() as u8]);
    bytes.extend(sum.terms().iter().flat_map(|term| term.code().to_le_bytes()));
}

fn read_sum(fields: &mut Fields) -> Outcome<Sum> {
    let [constant, length] = fields.array()?;
    let terms = fields.bytes(4 * usize::from(length))?.as_chunks().0.iter();
    Sum::from_codes(constant, terms.copied().map(u32::from_le_bytes))
        .ok_or_else(|| invalid("expected a sum of a few distinct signals, in order"))
}
