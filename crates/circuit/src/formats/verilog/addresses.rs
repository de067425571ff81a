//! Keeps an address that is outside an array from reaching any of its words.
//!
//! Yosys drops the sign or the high bits of an address, and joins those of several dimensions. A
//! simulator reads `x` there, and writes nothing.

use std::cmp::Ordering;

use hashbrown::HashSet;

use super::corrections::as_integer;
use super::declarations::{Declarations, declarations};
use super::edits::Edits;
use super::outline::Definition;
use super::tokens::{Span, Tokens};

/// These ask about their argument's type, and not for its value.
const QUERIES: [&str; 6] = ["$bits", "$size", "$left", "$right", "$low", "$high"];

pub fn guard(tokens: &Tokens, module: &Definition, edits: &mut Edits) {
    let routines = module.routines(tokens);
    let is_task = |routine: &&Span| &tokens[routine.start] == "task";
    let name_of = |routine| &tokens[tokens.routine_name(routine)];
    let tasks: HashSet<&str> = routines.iter().filter(is_task).map(name_of).collect();
    let mut processes = module.processes(tokens);
    processes.retain(|process| process.keyword != "initial");
    let signals = declarations(tokens, module.head..module.end);
    let mut guard = Guard { tokens, signals, edits };
    for body in processes.into_iter().map(|process| process.body).chain(routines.iter().cloned()) {
        guard.procedure(body, &tasks);
    }

    // Out here only a constant address can be written, so a name that may be a constant is taken as one.
    let outside = module.outside_procedures(tokens);
    guard.signals = declarations(tokens, outside.iter().copied());
    for &index in outside.iter().filter(|&&index| &tokens[index] == "for") {
        let is_declared = &tokens[index + 2] == "genvar";
        guard.signals.remove(&tokens[index + 2 + usize::from(is_declared)]);
    }
    outside.into_iter().for_each(|index| guard.read(index));
}

struct Guard<'g, 'a> {
    tokens: &'g Tokens<'a>,
    signals: Declarations<'g>,
    edits: &'g mut Edits,
}

impl Guard<'_, '_> {
    fn procedure(&mut self, body: Span, tasks: &HashSet<&str>) {
        let tokens = self.tokens;
        let assignments = tokens.assignments(body.clone());
        // A prefix `++` leaves no room for a guard before its target.
        let leads = |target: &&Span| !["+", "-"].contains(&&tokens[target.start - 1]);
        let targets = Vec::from_iter(assignments.into_iter().map(|it| it.target));
        let is_call = |&index: &usize| tasks.contains(&tokens[index]) && &tokens[index + 1] == "(";
        let calls = body.clone().filter(is_call);
        let arguments = calls.flat_map(|call| tokens.split_at_commas(tokens.inside(call + 1)));
        let whole_targets: HashSet<usize> =
            targets.iter().filter(leads).map(|target| target.start).collect();
        let writable = targets.into_iter().chain(arguments);
        let writable: HashSet<usize> = writable.flat_map(|span| tokens.written(&span)).collect();
        for index in body {
            if whole_targets.contains(&index) {
                self.write(index);
            } else if writable.contains(&index) {
                self.read_or_write(index);
            } else {
                self.read(index);
            }
        }
    }

    fn write(&mut self, name: usize) {
        if let Some(is_inside) = self.all_inside(name) {
            // This form takes in no later `else`, and skips the write at an unknown address.
            self.edits.insert_before(name, &format!("if (({is_inside}) !== 1'b1) begin end else"));
        }
    }

    fn read(&mut self, name: usize) {
        let tokens = self.tokens;
        let Some(is_inside) = self.all_inside(name) else { return };
        let (array, end) = (&self.signals[&tokens[name]], tokens.after_selects(name));
        let is_signed = match tokens.selects(name).count().cmp(&array.array_ranges.len()) {
            Ordering::Less => None,
            Ordering::Equal => array.is_signed,
            Ordering::Greater => Some(false),
        };
        if let Some(is_signed) = is_signed
            && &tokens[end] != "."
            && !QUERIES.contains(&&tokens[name.saturating_sub(2)])
        {
            // A shift by an unknown amount is `x` at the word's own width, and takes no gates.
            let cast = if is_signed { "$signed(" } else { "$unsigned(" };
            self.edits.wrap(name..end, cast, &format!(">> ({is_inside} ? 1'b0 : 1'bx))"));
        }
    }

    /// An unknown address serves both. It gets a warning if Yosys splits the array into registers.
    fn read_or_write(&mut self, name: usize) {
        for (address, is_inside) in self.varying_addresses(name) {
            self.edits.wrap(address, &format!("{is_inside} ? ("), ") : 1'sbx");
        }
    }

    fn all_inside(&self, name: usize) -> Option<String> {
        let conditions = self.varying_addresses(name).into_iter().map(|(_, is_inside)| is_inside);
        conditions.reduce(|all, next| format!("{all} && {next}"))
    }

    /// If this token names an array, each address after it that varies, and the condition that it is inside.
    fn varying_addresses(&self, name: usize) -> Vec<(Span, String)> {
        let tokens = self.tokens;
        let array = self.signals.get(&tokens[name]);
        let Some(array) =
            array.filter(|it| tokens.is_variable(name) && !it.positions.contains(&name))
        else {
            return Vec::new();
        };
        let addresses = tokens.selects(name).map(|opener| tokens.inside(opener));
        let varies =
            |address: &Span| address.clone().any(|index| self.signals.contains_key(&tokens[index]));
        let with_condition = |(span, range): (Span, &Span)| {
            let ([before, after], [left, right]) =
                (as_integer(tokens, &span), tokens.ends(range.clone()));
            let address = format!("{before}{}{after}", tokens.text(span.clone()));
            let is_inside = format!(
                "({left} < {right} ? {address} >= {left} && {address} <= {right} : {address} >= {right} && {address} <= {left})"
            );
            (span, is_inside)
        };
        let pairs = addresses.zip(&array.array_ranges).filter(|(address, _)| varies(address));
        pairs.map(with_condition).collect()
    }
}
