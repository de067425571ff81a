//! Flip-flops and latches of any width.

use super::cell::{Pin, WordCell};
use super::doubts::Holder;
use super::lowering::Lowering;
use super::signal::Signal;
use crate::Lit;
use crate::formats::error::Result;
use crate::formats::flip_flop::{Controls, Timing};
use crate::formats::module::{Register, ZERO};

/// Flip-flops whose outputs are driven, and whose inputs are connected once all else is lowered.
pub struct Bank {
    /// Where they start among the module's registers.
    first: usize,
    pub states: Vec<Lit>,
}

impl Bank {
    pub fn new(lowering: &mut Lowering, outputs: &[Pin], initial: impl Fn(usize) -> bool) -> Self {
        let first = lowering.module.registers.len();
        let add = |(bit, output): (usize, &Pin)| {
            let register = Register {
                output: output.net().unwrap_or(ZERO),
                clock: None,
                initial: initial(bit),
            };
            lowering.module.add_register(register)
        };
        Self { first, states: outputs.iter().enumerate().map(add).collect() }
    }

    pub fn set_next(&self, lowering: &mut Lowering, next: &[Lit]) {
        for (&state, &next) in self.states.iter().zip(next) {
            lowering.module.gates.set_next(state, next);
        }
    }

    /// Returns whether they ever tick.
    pub fn set_clock(&self, lowering: &mut Lowering, pin: Pin, is_rising: bool) -> bool {
        let clock = lowering.read(pin).value ^ !is_rising;
        let ticks = clock.as_constant().is_none();
        if ticks {
            let registers = &mut lowering.module.registers[self.first..][..self.states.len()];
            registers.iter_mut().for_each(|register| register.clock = Some(clock));
        }
        ticks
    }
}

fn timing(cell: &WordCell) -> Timing {
    match &*cell.kind {
        "$ff" | "$sdff" | "$sdffe" => Timing::Synchronous,
        "$sdffce" => Timing::SynchronousIfEnabled,
        "$sr" | "$dlatch" | "$adlatch" | "$dlatchsr" => Timing::Latch,
        _ => Timing::Asynchronous,
    }
}

/// The pins that show at the output in the same cycle.
pub fn immediate_inputs(cell: &WordCell) -> Vec<Pin> {
    if timing(cell) == Timing::Latch {
        return cell.inputs().collect();
    }
    ["ARST", "SET", "CLR", "ALOAD", "AD"].iter().flat_map(|port| cell.pins(port)).copied().collect()
}

pub fn start(lowering: &mut Lowering, cell: &WordCell) -> Result<Bank> {
    let bank = Bank::new(lowering, cell.pins("Q"), |_| false);
    let is_latch = timing(cell) == Timing::Latch;
    let data = if is_latch { data(lowering, cell, &bank)? } else { Vec::new() };
    for (bit, controls) in controls(lowering, cell)?.iter().enumerate() {
        let (gates, state) = (&mut lowering.module.gates, bank.states[bit]);
        let visible = if is_latch {
            Signal::new(
                controls.next(gates, state, data[bit].value),
                gates.and(controls.enable, data[bit].unknown),
            )
        } else {
            Signal::known(controls.held(gates, state))
        };
        lowering.drive(cell.pins("Q")[bit], visible)?;
    }
    Ok(bank)
}

pub fn finish(lowering: &mut Lowering, cell: &WordCell, bank: &Bank) -> Result<()> {
    let ticks = !cell.has("CLK")
        || bank.set_clock(lowering, cell.single("CLK")?, cell.flag("CLK_POLARITY")?);
    let data = data(lowering, cell, bank)?;
    for (bit, controls) in controls(lowering, cell)?.iter().enumerate() {
        let (gates, state) = (&mut lowering.module.gates, bank.states[bit]);
        let next = if ticks {
            controls.next(gates, state, data[bit].value)
        } else {
            controls.held(gates, state)
        };
        gates.set_next(state, next);
        let stores_x = gates.and(controls.enable, data[bit].unknown);
        if let Some(net) = cell.pins("Q")[bit].net().filter(|_| stores_x != Lit::FALSE) {
            let first = cell.pins("Q")[0].net().unwrap_or(net);
            lowering.doubts.stored.push((stores_x, state, Holder::Register(first)));
        }
    }
    Ok(())
}

fn data(lowering: &mut Lowering, cell: &WordCell, bank: &Bank) -> Result<Vec<Signal>> {
    if cell.kind == "$sr" {
        return Ok(bank.states.iter().copied().map(Signal::known).collect());
    }
    Ok(lowering.read_all(cell.exactly("D", bank.states.len())?))
}

/// Those of each bit, from whichever ports the cell has.
fn controls(lowering: &mut Lowering, cell: &WordCell) -> Result<Vec<Controls>> {
    let width = cell.pins("Q").len();
    let mut active = |port: &str, pins: usize, if_absent: Lit| -> Result<Vec<Lit>> {
        if !cell.has(port) {
            return Ok(vec![if_absent; width]);
        }
        let level = cell.flag(&format!("{port}_POLARITY"))?;
        let active =
            Vec::from_iter(cell.exactly(port, pins)?.iter().map(|&pin| lowering.is_at(pin, level)));
        Ok(active.into_iter().cycle().take(width).collect())
    };
    let (reset_port, reset_pins) = match ["ARST", "SRST"].into_iter().find(|port| cell.has(port)) {
        Some(port) => (port, 1),
        None => ("CLR", width),
    };
    let (enable, load) = (active("EN", 1, Lit::TRUE)?, active("ALOAD", 1, Lit::FALSE)?);
    let (set, reset) =
        (active("SET", width, Lit::FALSE)?, active(reset_port, reset_pins, Lit::FALSE)?);
    let loaded = lowering.operand(cell, "AD", width, false);
    let reset_values = match reset_port {
        "CLR" => vec![false; width],
        _ => cell.flags(&format!("{reset_port}_VALUE"), width)?,
    };
    let of_bit = |bit: usize| Controls {
        timing: timing(cell),
        enable: enable[bit],
        overrides: [
            (load[bit], loaded[bit].value),
            (set[bit], Lit::TRUE),
            (reset[bit], Lit::constant(reset_values[bit])),
        ],
    };
    Ok((0..width).map(of_bit).collect())
}
