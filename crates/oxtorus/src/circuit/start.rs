//! What the flip-flops hold before the first cycle, where that depends on the inputs.
//!
//! Both encrypted initial contents and a reset become the circuit's *start*: logic without
//! flip-flops, from all inputs to the first state. A run that does not resume evaluates it once.

use std::sync::Arc;

use oxtorus_circuit::{Lit, Netlist, quoted};

use super::{Circuit, Port, listed, ports};
use crate::{Error, Result, Value};

/// An input that gives initial contents is named by this and its register or memory.
pub(crate) const INITIAL_PREFIX: &str = "init:";

const MOST_RESET_CYCLES: usize = 1 << 16;
const MOST_START_GATES: usize = 1 << 24;

impl Circuit {
    /// The circuit with a further input `init:NAME` for each of these registers and memories, which
    /// replaces its initial value. A memory's words are end to end, the one at the lowest address
    /// first.
    ///
    /// Synthesis turns a memory that is never written into constants, unless it is also named in
    /// [`ReadOptions::loadable`](crate::ReadOptions::loadable). Call this before [`Self::with_reset`].
    pub fn with_initial_inputs<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let mut start = Start::of(self);
        let mut inputs = self.inputs.to_vec();
        for name in names {
            let port = format!("{INITIAL_PREFIX}{name}");
            match inputs.iter().find(|input| input.name == port) {
                Some(input) if input.word_width.is_some() => continue,
                Some(_) => return Err(Error::RepeatedPort(port)),
                None if self.is_public(&port) => return Err(Error::RepeatedInput(port)),
                None if self.is_reset => {
                    return Err(Error::Start(format!(
                        "the initial contents of {} must be named before a reset is added or compiled in",
                        quoted(name)
                    )));
                }
                None => {}
            }
            let all = self.forms[0].storage();
            let Some(storage) = all.iter().find(|storage| storage.name == name) else {
                let known = listed(all.iter().map(|storage| &*storage.name));
                let known = if all.is_empty() { "no named ones" } else { &known };
                let cause = format!(
                    "no register or memory {} affects an output; the circuit has {known}. A memory \
                     that is never written is kept only if it is named, in full, as the source is read",
                    quoted(name)
                );
                return Err(Error::Start(cause));
            };
            let width = storage.flip_flops.len();
            let bits = start.logic.add_input(&port, width);
            for (flip_flop, bit) in storage.flip_flops.iter().zip(bits) {
                let Some(flip_flop) = *flip_flop else { continue };
                if std::mem::replace(&mut start.state[flip_flop as usize], bit)
                    .as_constant()
                    .is_none()
                {
                    let cause =
                        format!("{} shares flip-flops with other initial contents", quoted(name));
                    return Err(Error::Start(cause));
                }
            }
            inputs.push(Port {
                name: port,
                width,
                signed: false,
                word_width: Some(storage.word_width),
                first_address: storage.first_address,
            });
        }
        if inputs.len() == self.inputs.len() {
            return Ok(self.clone());
        }
        Ok(Self { inputs: inputs.into(), start: start.finish(), ..self.clone() })
    }

    /// The circuit as it is after a reset. Each of these inputs has a public value for so many
    /// cycles before the first, and the inverse of that value from then on. They are gone from it.
    ///
    /// All begin together. Until the longest ends, other inputs have their first cycle's values.
    pub fn with_reset<'a>(
        &self,
        resets: impl IntoIterator<Item = (&'a str, &'a Value, usize)>,
    ) -> Result<Self> {
        let resets: Vec<_> = resets.into_iter().collect();
        let inverse = |value: &Value| value.bits().iter().map(|bit| !bit).collect::<Value>();
        let inverses: Vec<_> =
            resets.iter().map(|&(port, value, _)| (port, inverse(value))).collect();
        let released = || inverses.iter().map(|(port, value)| (*port, value));
        let mut circuit = self.with_public(released())?;
        if let Some((_, _, cycles)) =
            resets.iter().find(|reset| !(1..=MOST_RESET_CYCLES).contains(&reset.2))
        {
            return Err(Error::Start(format!(
                "expected a reset of 1 to {MOST_RESET_CYCLES} cycles, found {cycles}"
            )));
        }
        let Some(longest) =
            resets.iter().map(|reset| reset.2).max().filter(|_| self.flip_flops() > 0)
        else {
            return Ok(circuit);
        };

        let held = resets.iter().map(|&(port, value, cycles)| (port, (value, cycles)));
        let held = ports::by_position(self.clocked_inputs(), held)?;
        let mut start = Start::of(self);
        let mut cycle = 0;
        while cycle < longest {
            let next = start.next_state(&self.forms[0], |port| {
                held[port].map(
                    |(value, cycles)| if cycle < cycles { value.clone() } else { inverse(value) },
                )
            });
            if start.logic.gate_count() > MOST_START_GATES {
                return Err(Error::Start(format!(
                    "a reset of {longest} cycles is over the limit of {MOST_START_GATES} gates; shorten it"
                )));
            }
            // A state that has settled stays so until an input changes.
            let next_change = resets.iter().map(|reset| reset.2).filter(|&end| end > cycle).min();
            cycle = next_change.filter(|_| next == start.state).unwrap_or(cycle + 1);
            start.state = next;
        }
        start.drop_unread(&circuit.forms[0]);
        let start = start.finish().map(|start| start.with_public(released())).transpose()?;
        (circuit.start, circuit.is_reset) = (start.map(Into::into), true);
        Ok(circuit)
    }

    /// One netlist that behaves as a form and the start do together. A further flip-flop marks the
    /// first cycle, in which the start stands in for the state.
    pub(super) fn joined(&self, form: usize) -> Netlist {
        let form = &self.forms[form];
        let Start { mut logic, state: first_state } = Start::of(self);
        let is_first = logic.add_flip_flop(true);
        logic.set_next(is_first, Lit::FALSE);
        let stored: Vec<Lit> = first_state.iter().map(|_| logic.add_flip_flop(false)).collect();
        let choose = |(&first, &later)| logic.mux(is_first, first, later);
        let state: Vec<Lit> = first_state.iter().zip(&stored).map(choose).collect();
        let inputs = input_bits(&logic, |_| None);
        let copy = logic.instantiate(form, &inputs, &state);
        for (flip_flop, stored) in form.flip_flops().iter().zip(stored) {
            logic.set_next(stored, copy(flip_flop.next));
        }
        for port in form.outputs() {
            logic.add_output(&port.name, port.bits.iter().copied().map(&copy).collect());
        }
        logic.set_signed(self.inputs.iter().chain(&*self.outputs).map(Port::is_signed));
        logic
    }
}

/// A start that is being built.
struct Start {
    /// It has every input of the circuit.
    logic: Netlist,
    state: Vec<Lit>,
}

impl Start {
    fn of(circuit: &Circuit) -> Self {
        let mut logic = Netlist::new();
        let inputs = circuit.inputs.iter().flat_map(|port| logic.add_input(&port.name, port.width));
        let inputs: Vec<Lit> = inputs.collect();
        let state = match &circuit.start {
            None => circuit.initial_state().map(Lit::constant).collect(),
            Some(start) => {
                let start = &start.forms[0];
                start.output_bits().map(logic.instantiate(start, &inputs, &[])).collect()
            }
        };
        Self { logic, state }
    }

    /// The state after one cycle of `form`, in which `public` gives some ports their values.
    fn next_state(&mut self, form: &Netlist, public: impl Fn(usize) -> Option<Value>) -> Vec<Lit> {
        let clocked = form.inputs().len();
        let inputs =
            input_bits(&self.logic, |port| (port < clocked).then(|| public(port)).flatten());
        let copy = self.logic.instantiate(form, &inputs, &self.state);
        form.flip_flops().iter().map(|flip_flop| copy(flip_flop.next)).collect()
    }

    /// Saves the work for flip-flops that no output of `form` depends on.
    fn drop_unread(&mut self, form: &Netlist) {
        let live = form.live_nodes();
        let pairs = self.state.iter_mut().zip(form.flip_flops());
        pairs.filter(|(_, ff)| !live[ff.state.node()]).for_each(|(bit, _)| *bit = Lit::FALSE);
    }

    /// `None` if there are no flip-flops to start.
    fn finish(mut self) -> Option<Arc<Circuit>> {
        (!self.state.is_empty()).then(|| {
            self.logic.add_output("state", self.state);
            Circuit::from_forms(vec![self.logic]).into()
        })
    }
}

/// The bits of all input ports, with constants for those to which `public` gives a value.
fn input_bits(logic: &Netlist, public: impl Fn(usize) -> Option<Value>) -> Vec<Lit> {
    let bits = logic.inputs().iter().enumerate().flat_map(|(index, port)| match public(index) {
        Some(value) => value.bits().iter().copied().map(Lit::constant).collect(),
        None => port.bits.clone(),
    });
    bits.collect()
}
