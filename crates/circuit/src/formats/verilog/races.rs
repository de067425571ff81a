//! Warns where a simulator may give a clocked block a value from after the clock's edge.
//!
//! In the circuit, every flip-flop takes its input from before the edge.

use hashbrown::HashSet;

use super::declarations::Declarations;
use super::lexer::EDGES;
use super::outline::{Definition, Process};
use super::tokens::Tokens;

pub struct Scope<'s, 'a> {
    pub tokens: &'s Tokens<'a>,
    pub module: &'s Definition<'a>,
    pub processes: &'s [Process<'a>],
    pub signals: &'s Declarations<'s>,
    /// The positions that are in no procedure.
    pub outside: &'s [usize],
}

impl Scope<'_, '_> {
    /// The `=` in a clocked block to a variable that a port or a net may carry to another such block.
    pub fn exposed_writes(&self, is_top: bool) -> Vec<usize> {
        let Self { tokens, module, signals, .. } = *self;
        let clocked = self.processes.iter().filter(|process| process.is_clocked(tokens));
        if is_top && module.uses.is_empty() && clocked.clone().count() < 2 {
            return Vec::new();
        }
        let is_use = |&&index: &&usize| {
            tokens.is_variable(index)
                && signals.get(&tokens[index]).is_some_and(|signal| {
                    let is_port = module.ports.contains(&index);
                    if is_port { !is_top } else { !signal.positions.contains(&index) }
                })
        };
        let mut exposed: HashSet<&str> =
            self.outside.iter().filter(is_use).map(|&index| &tokens[index]).collect();
        let assignments = clocked.flat_map(|process| tokens.assignments(process.body.clone()));
        assignments
            .filter(|assignment| assignment.is_blocking)
            .flat_map(|assignment| Vec::from_iter(tokens.written(&assignment.target)))
            .filter(|&index| exposed.remove(&tokens[index]))
            .collect()
    }

    /// Where a clock is copied with a delay or with `<=`, so that its edge comes after the original's.
    pub fn late_clocks(&self) -> Vec<usize> {
        let tokens = self.tokens;
        let is_edge = |&index: &usize| EDGES.contains(&&tokens[index]);
        let first_edge = |process: &Process| process.events.clone().find(is_edge);
        let edges = self.processes.iter().filter_map(first_edge);
        let clocks: HashSet<&str> = edges.map(|edge| &tokens[edge + 1]).collect();
        let delays = self.outside.iter().filter(|&&index| &tokens[index] == "#");
        let delayed = delays.map(|&index| tokens.after_timing(index));
        let unclocked = self.processes.iter().filter(|process| !process.is_clocked(tokens));
        let postponed = unclocked
            .flat_map(|process| tokens.assignments(process.body.clone()))
            .filter(|copy| !copy.is_blocking || &tokens[copy.target.end + 1] == "#")
            .map(|copy| copy.target.start);
        delayed.chain(postponed).filter(|&index| clocks.contains(&tokens[index])).collect()
    }
}
