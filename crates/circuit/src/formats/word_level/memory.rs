//! Memories as flip-flops, or as constants if nothing writes them.
//!
//! An address outside the memory reads `x`, and writes nothing.

use super::cell::Pin;
use super::doubts::Holder;
use super::lowering::Lowering;
use super::memory_cells::{Memory, ReadPort, ReadRegister};
use super::number::Number;
use super::registers::Bank;
use super::signal::{Signal, any_unknown, resized, values};
use crate::Lit;
use crate::formats::error::{Result, bail, quoted};
use crate::formats::logic;
use crate::formats::module::NamedNets;

/// Holds a memory's words while its ports are lowered.
pub struct Contents {
    bits: Vec<Signal>,
    bank: Option<Bank>,
    /// The flip-flops of clocked read ports, by port.
    read_banks: Vec<Option<Bank>>,
}

/// A word's position in its memory, if it has one.
struct Position {
    index: Vec<Lit>,
    /// The address has no bits set above `index`.
    is_near: Lit,
    is_unknown: Lit,
}

impl Memory<'_> {
    pub fn start(&self, lowering: &mut Lowering, is_loadable: bool) -> Result<Contents> {
        let initial = self.initial_contents(lowering)?;
        let ports = self.reads.len() + self.writes.len();
        lowering.check_room(initial.len(), 2 * ports.max(1))?;
        let read_banks = self.reads.iter().map(|_| None).collect();
        let name = quoted(self.name);
        if self.shape.offset < 0 {
            lowering.module.warnings.push(format!(
                "memory {name} has negative addresses, which Yosys may confuse with others"
            ));
        }
        if self.writes.is_empty() && !is_loadable {
            if initial.iter().any(Option::is_some) || self.name.starts_with('$') {
                let constant = |bit: &Option<bool>| {
                    bit.map_or(Signal::X, |bit| Signal::known(Lit::constant(bit)))
                };
                return Ok(Contents {
                    bits: initial.iter().map(constant).collect(),
                    bank: None,
                    read_banks,
                });
            }
            lowering.module.warnings.push(format!(
                "memory {name} is never written, and holds 0s unless it is given contents"
            ));
        }
        let first = lowering.module.add_nets(initial.len());
        let nets = first..first + initial.len();
        let bank = Bank::new(lowering, &Vec::from_iter(nets.clone().map(Pin::Net)), |bit| {
            initial[bit] == Some(true)
        });
        if !self.name.starts_with('$') {
            let named = NamedNets {
                name: self.name.to_owned(),
                word_width: self.shape.width,
                first_address: self.shape.offset,
                nets: nets.map(Some).collect(),
            };
            lowering.module.state_names.push(named);
        }
        Ok(Contents {
            bits: bank.states.iter().copied().map(Signal::known).collect(),
            bank: Some(bank),
            read_banks,
        })
    }

    /// The pins that show at a read port's output in the same cycle.
    pub fn immediate_inputs(&self, port: usize) -> Vec<Pin> {
        let port = &self.reads[port];
        port.register
            .as_ref()
            .map_or(port.address.to_vec(), |register| vec![register.asynchronous_reset.0])
    }

    pub fn drive_read_port(
        &self,
        lowering: &mut Lowering,
        contents: &mut Contents,
        index: usize,
    ) -> Result<()> {
        let port = &self.reads[index];
        let word = match &port.register {
            None => self.read(lowering, contents, port.address),
            Some(register) => {
                let bank = Bank::new(lowering, port.data, |bit| register.initial[bit]);
                let held = overridden(lowering, &register.asynchronous_reset, &bank.states);
                contents.read_banks[index] = Some(bank);
                held.into_iter().map(Signal::known).collect()
            }
        };
        lowering.drive_all(port.data, &word)
    }

    /// Connects the inputs of all its flip-flops.
    pub fn finish(&self, lowering: &mut Lowering, contents: &Contents) -> Result<()> {
        for (port, bank) in self.reads.iter().zip(&contents.read_banks) {
            if let (Some(register), Some(bank)) = (&port.register, bank) {
                self.connect_read_register(lowering, contents, (port, register), bank);
            }
        }
        let Some(bank) = &contents.bank else { return Ok(()) };
        let (mut next, mut clock) = (bank.states.clone(), None);
        for port in &self.writes {
            let edge = lowering.read(port.clock.pin).value ^ !port.clock.is_rising;
            if !bank.set_clock(lowering, port.clock.pin, port.clock.is_rising) {
                continue;
            } else if *clock.get_or_insert(edge) != edge {
                bail!(
                    0,
                    "the circuit has several clocks, which write memory {}; it may have only one",
                    quoted(self.name)
                );
            }
            let position = self.position(lowering, port.address);
            let is_valid = lowering.module.gates.and(position.is_near, !position.is_unknown);
            let lines = lines(lowering, &position.index, self.shape.size);
            let (before, mut enables, mut word) = (next.clone(), Vec::new(), Vec::new());
            for (bit, (&enable, &data)) in port.enables.iter().zip(port.data).enumerate() {
                let (enable, data) = (lowering.is_at(enable, true), lowering.read(data));
                let gates = &mut lowering.module.gates;
                let enable = gates.and(enable, is_valid);
                enables.push(enable);
                word.push(data.value);
                for (next, &line) in next[bit..].iter_mut().step_by(self.shape.width).zip(&lines) {
                    let is_written = gates.and(enable, line);
                    *next = gates.mux(is_written, data.value, *next);
                }
                let stores_x = gates.and(enable, data.unknown);
                if stores_x != Lit::FALSE {
                    lowering.doubts.stored.push((
                        stores_x,
                        bank.states[bit],
                        Holder::Memory(self.name.to_owned()),
                    ));
                }
            }
            let notes = lowering.module.gates.accesses_mut();
            notes.note_write([&before, &next], &position.index, &enables, &word);
        }
        bank.set_next(lowering, &next);
        Ok(())
    }

    fn connect_read_register(
        &self,
        lowering: &mut Lowering,
        contents: &Contents,
        (port, register): (&ReadPort, &ReadRegister),
        bank: &Bank,
    ) {
        let mut word = values(&self.read(lowering, contents, port.address));
        for (write, _) in self.writes.iter().zip(&register.sees_write).filter(|(_, sees)| **sees) {
            let [ours, theirs] =
                [port.address, write.address].map(|address| lowering.read_all(address));
            let gates = &mut lowering.module.gates;
            let same = ours.iter().zip(theirs).map(|(a, b)| !gates.xor(a.value, b.value)).collect();
            let same = logic::all(gates, same);
            for (bit, value) in word.iter_mut().enumerate() {
                let (enable, data) =
                    (lowering.is_at(write.enables[bit], true), lowering.read(write.data[bit]));
                let is_written = lowering.module.gates.and(same, enable);
                *value = lowering.module.gates.mux(is_written, data.value, *value);
            }
        }
        let mut enable = lowering.is_at(register.enable, true);
        if !register.reset_needs_enable {
            let reset = lowering.is_at(register.synchronous_reset.0, true);
            enable = lowering.module.gates.or(enable, reset);
        }
        if !bank.set_clock(lowering, register.clock.pin, register.clock.is_rising) {
            enable = Lit::FALSE;
        }
        let word = overridden(lowering, &register.synchronous_reset, &word);
        let clocked = word
            .iter()
            .zip(&bank.states)
            .map(|(&new, &old)| lowering.module.gates.mux(enable, new, old));
        let clocked = Vec::from_iter(clocked);
        let next = overridden(lowering, &register.asynchronous_reset, &clocked);
        bank.set_next(lowering, &next);
    }

    fn position(&self, lowering: &mut Lowering, address: &[Pin]) -> Position {
        let address = lowering.read_all(address);
        let is_unknown = any_unknown(&mut lowering.module.gates, &address);
        let offset = Number::constant(self.shape.offset.into());
        // Yosys keeps no sign with an address, so a negative one wraps at the address's width.
        let width = if self.shape.offset < 0 { address.len().max(1) } else { usize::MAX };
        let index = lowering.subtract(&Number::new(&values(&address), false), &offset, width);
        let length = self.shape.size.next_power_of_two().ilog2() as usize;
        let mut index = index.to_width(width.min(index.bits().len().max(length + 1)));
        let above = index.split_off(length.min(index.len()));
        let is_near = !logic::any(&mut lowering.module.gates, above);
        Position { index: resized(&index, length, false, Lit::FALSE), is_near, is_unknown }
    }

    fn read(&self, lowering: &mut Lowering, contents: &Contents, address: &[Pin]) -> Vec<Signal> {
        let Position { index, is_near, is_unknown } = self.position(lowering, address);
        let (width, size) = (self.shape.width, self.shape.size);
        let is_past_end =
            lowering.at_least(&Number::new(&index, false), &Number::constant(size as i64));
        let is_lost =
            logic::any(&mut lowering.module.gates, vec![is_past_end, !is_near, is_unknown]);
        // Constants cost nothing to mask, so they are first picked in rows, and a row then by the
        // high bits. That balances the decoder against the masks, at about 2·√bits in all.
        let low_bits = if contents.bank.is_some() {
            index.len()
        } else {
            (contents.bits.len().ilog2() as usize).div_ceil(2)
        };
        let (low, high) = index.split_at(low_bits.min(index.len()));
        let columns = lines(lowering, low, size);
        let mut rows = lines(lowering, high, size.div_ceil(columns.len()));
        let gates = &mut lowering.module.gates;
        rows.iter_mut().for_each(|row| *row = gates.and(*row, is_near));
        let mut word = Vec::with_capacity(width);
        for bit in 0..width {
            let [value, unknown] =
                [|signal: &Signal| signal.value, |signal: &Signal| signal.unknown].map(|part| {
                    let mut cells = contents.bits[bit..].iter().step_by(width).map(part);
                    let mut of_row = |&row: &Lit| {
                        let masked = columns
                            .iter()
                            .zip(&mut cells)
                            .map(|(&line, cell)| gates.and(line, cell))
                            .collect();
                        let picked = logic::parity(gates, masked);
                        gates.and(row, picked)
                    };
                    let picked = rows.iter().map(&mut of_row).collect();
                    logic::parity(gates, picked)
                });
            word.push(Signal::new(value, gates.or(unknown, is_lost)));
        }
        gates.accesses_mut().note_read(&values(&contents.bits), &index, is_near, &values(&word));
        word
    }
}

/// `index == 0`, `index == 1` and so on.
fn lines(lowering: &mut Lowering, index: &[Lit], count: usize) -> Vec<Lit> {
    if index.is_empty() {
        vec![Lit::TRUE]
    } else {
        lowering.words.decode(&mut lowering.module.gates, index, count)
    }
}

/// The word, or a reset's value while that is active.
fn overridden(lowering: &mut Lowering, (pin, value): &(Pin, Vec<bool>), word: &[Lit]) -> Vec<Lit> {
    let is_active = lowering.is_at(*pin, true);
    let pairs = value.iter().zip(word);
    pairs
        .map(|(&value, &bit)| lowering.module.gates.mux(is_active, Lit::constant(value), bit))
        .collect()
}
