//! The trees of `$mux` and `$pmux` that `if` and `case` become.
//!
//! A tree is lowered as a whole, as one choice among its distinct leaves. So a register that keeps
//! its value on many paths pays for that once, and the bits of a word share their conditions.

use hashbrown::{HashMap, HashSet};

use super::cell::{Family, Pin, WordCell};
use super::lowering::Lowering;
use super::signal::{Signal, one_signal_of};
use crate::Lit;
use crate::formats::error::Result;
use crate::formats::logic;
use crate::formats::module::Net;

/// In a narrower selection the conditions would cost more than they save.
const NARROWEST_JOINED: usize = 2;

pub struct Selections<'c> {
    cells: &'c [WordCell],
    /// The nets that only one other selection reads, until that has taken them.
    inner: HashSet<Net>,
    /// For those that wait: the cell and its bit.
    waiting: HashMap<Net, (usize, usize)>,
    /// By cell: when it takes `A`, and when each word of `B`.
    conditions: HashMap<usize, Vec<Lit>>,
    /// The nets that matter only while they are not `x`.
    indifferent: HashSet<Net>,
}

impl<'c> Selections<'c> {
    /// `indifferent` are the addresses and data of memory writes, which are `x` while disabled.
    pub fn new(
        lowering: &Lowering,
        cells: &'c [WordCell],
        indifferent: impl Iterator<Item = Pin>,
    ) -> Self {
        let module = &lowering.module;
        // A one-bit cell that reads a net has given it a placeholder.
        let mut readers =
            Vec::from_iter(module.wires.iter().map(|wire| u32::from(wire.lit != Lit::FALSE)));

        let pins = cells.iter().flat_map(WordCell::inputs).filter_map(Pin::net);
        module.exposed_nets().chain(pins).for_each(|net| readers[net] += 1);
        let is_private = |&net: &Net| readers[net] == 1 && lowering.has_one_driver(net);
        let selections = cells.iter().filter(|cell| cell.family == Family::Selection);
        let arms = selections.flat_map(|cell| cell.pins("A").iter().chain(cell.pins("B")));
        Self {
            cells,
            inner: arms.filter_map(|pin| pin.net()).filter(is_private).collect(),
            waiting: HashMap::new(),
            conditions: HashMap::new(),
            indifferent: indifferent.filter_map(Pin::net).filter(is_private).collect(),
        }
    }

    pub fn lower(&mut self, lowering: &mut Lowering, index: usize) -> Result<()> {
        let cell = &self.cells[index];
        let (outputs, selects) = (cell.pins("Y"), cell.pins("S"));
        let otherwise = cell.exactly("A", outputs.len())?;
        let words = cell.exactly("B", outputs.len() * selects.len())?;
        if let [select] = lowering.read_all(selects)[..] {
            if select.unknown != Lit::FALSE && !cell.is_branch() {
                for ((&output, &a), &b) in outputs.iter().zip(otherwise).zip(words) {
                    let [a, b] =
                        [a, b].map(|pin| self.value(lowering, vec![(Lit::TRUE, pin)], false));
                    let chosen = Signal::choose(&mut lowering.module.gates, select, b, a);
                    lowering.drive(output, chosen)?;
                }
                return Ok(());
            } else if select.unknown == Lit::TRUE {
                let place = cell.place();
                lowering
                    .module
                    .warnings
                    .push(format!("{place}: this condition is always x or z, so never holds"));
            }
        }
        let condition = |&pin: &Pin| {
            if cell.is_branch() { lowering.is_at(pin, true) } else { lowering.read(pin).value }
        };
        let taken = Vec::from_iter(selects.iter().map(condition));
        // At most one is taken, so their XOR, which is cheaper, is their OR.
        let none = !logic::parity(&mut lowering.module.gates, taken.clone());
        self.conditions.insert(index, [vec![none], taken].concat());
        for (bit, &output) in outputs.iter().enumerate() {
            let Some(net) = output.net() else { continue };
            if outputs.len() >= NARROWEST_JOINED && self.inner.remove(&net) {
                self.waiting.insert(net, (index, bit));
            } else {
                let arms = self.arms(index, bit).collect();
                let chosen = self.value(lowering, arms, self.indifferent.contains(&net));
                lowering.drive(output, chosen)?;
            }
        }
        Ok(())
    }

    /// What one bit of a cell can be, and when.
    fn arms(&self, index: usize, bit: usize) -> impl Iterator<Item = (Lit, Pin)> {
        let cell = &self.cells[index];
        let words = cell.pins("B").iter().skip(bit).step_by(cell.pins("Y").len());
        let pins = std::iter::once(&cell.pins("A")[bit]).chain(words);
        self.conditions[&index].iter().copied().zip(pins.copied())
    }

    /// The arm whose condition holds, with the selections that wait below it.
    fn value(
        &mut self,
        lowering: &mut Lowering,
        mut arms: Vec<(Lit, Pin)>,
        ignores_x: bool,
    ) -> Signal {
        let mut leaves = Vec::new();
        while let Some((condition, pin)) = arms.pop() {
            if let Some((index, bit)) = pin.net().and_then(|net| self.waiting.remove(&net)) {
                let gates = &mut lowering.module.gates;
                arms.extend(
                    self.arms(index, bit).map(|(inner, pin)| (gates.and(condition, inner), pin)),
                );
                continue;
            }
            // In a loop the inner selection comes later, and must then drive its net.
            if let Some(net) = pin.net() {
                self.inner.remove(&net);
            }
            if !(ignores_x && pin == Pin::Unknown) {
                leaves.push((condition, lowering.read(pin)));
            }
        }
        one_signal_of(&mut lowering.module.gates, &leaves)
    }
}
