//! Puts memories in the place of the gates that read and write tables.
//!
//! What is left is a netlist with a further input port, the *results* that memories give, and a
//! further output port, the *operands* that they take. A cycle is gates and *rounds* of memory work
//! in turn. `families` groups the netlist's notes, `cut` finds what a choice of memories leaves to
//! do, and `cost` says which of them pay. Then `rounds` orders the work, `build` writes it down, and
//! `clear` runs the outcome without encryption.

mod build;
mod clear;
mod cost;
mod cut;
mod families;
mod rounds;
mod steps;
#[cfg(test)]
mod tests;

pub use self::cost::{Costs, Work};
pub use self::steps::{Bank, Layout, Memories, Operand, Step, Stored};

use self::cut::Cut;
use self::families::Families;
use crate::Netlist;

/// What the mapper must know of the ciphertexts that memories are made of.
#[derive(Clone, Copy)]
pub struct MemoryLimits<'a> {
    /// The bits that one holds.
    pub packed_bits: usize,
    /// The most CMUXes that a bit may pass before it is read, if so many may share a selector.
    pub products: &'a dyn Fn(usize) -> usize,
}

/// A netlist whose tables are memories.
pub struct WithMemories {
    /// The gates that are left.
    pub logic: Netlist,
    /// The work of the memories.
    pub memories: Memories,
    /// An estimate of the bootstraps that they save in a cycle, less what they cost.
    pub saving: f64,
}

impl WithMemories {
    /// Takes the tables whose costs `pays` accepts. `None` if there are none.
    pub fn new(
        netlist: &Netlist,
        limits: MemoryLimits,
        pays: impl Fn(&Costs) -> bool,
    ) -> Option<Self> {
        // Notes can come from a file.
        Self::trusting(netlist, limits, pays)
            .filter(|this| this.memories.agree(&this.logic, netlist))
    }

    fn trusting(
        netlist: &Netlist,
        limits: MemoryLimits,
        pays: impl Fn(&Costs) -> bool,
    ) -> Option<Self> {
        let families = Families::new(netlist);
        let mut chosen = vec![true; families.all.len()];
        // One memory can make another's operands or results needed.
        while chosen.contains(&true) {
            let cut = Cut::new(netlist, &families, &chosen);
            let costs = cost::by_family(&cut, limits);
            let pays = |cost: &Option<Costs>| cost.as_ref().is_some_and(&pays);
            if costs.iter().map(pays).ne(chosen.iter().copied()) {
                chosen = costs.iter().map(pays).collect();
                continue;
            }
            let (logic, memories) = cut.finish(&costs, limits.packed_bits);
            let saving = costs.iter().flatten().map(|cost| cost.on_gates - cost.as_memory).sum();
            return Some(Self { logic, memories, saving });
        }
        None
    }
}
