//! Warns of procedures whose result in a simulator depends on the order of events.
//!
//! Synthesis reads them as the logic that their author most likely meant.

use hashbrown::{HashMap, HashSet};

use super::declarations::{Declarations, declarations};
use super::lexer::{is_name, is_number};
use super::outline::{Definition, Process};
use super::project::Project;
use super::races::Scope;
use super::routines::{kept_variable, misread_with_constants, side_effect};
use super::tokens::{Assignment, Span, Tokens};
use super::types::is_lone_fill;
use crate::formats::error::quoted;

/// What one process does with the module's signals.
struct Accesses<'t> {
    assignments: Vec<Assignment>,
    /// Where the first assignment to each variable starts.
    first_writes: HashMap<&'t str, usize>,
    /// The positions at which a signal is read.
    reads: Vec<usize>,
}

pub fn check(tokens: &Tokens, module: &Definition, is_top: bool, project: &mut Project) {
    let (processes, routines) = (module.processes(tokens), module.routines(tokens));
    let outside = module.outside_procedures(tokens);
    let signals = declarations(tokens, outside.iter().copied());
    let accesses = Vec::from_iter(
        processes.iter().map(|process| Accesses::of(tokens, process.body.clone(), &signals)),
    );
    let mut warn = |index: usize, message: &str| {
        project.warn(tokens.place(index), format!("{} {message}", quoted(&tokens[index])));
    };

    let everywhere = declarations(tokens, module.head..module.end);
    let hidden_reads = hidden_reads(tokens, &routines, &signals);
    let mut calls = outside.clone();
    for (process, accesses) in processes.iter().zip(&accesses) {
        if let Some(index) = accesses.delay(tokens, process) {
            warn(
                index,
                "is ignored: the statements around this delay act at once, unlike in a simulator",
            );
        }
        if let Some(index) = accesses.mixed(tokens) {
            warn(
                index,
                "is assigned with `<=` and then with `=`: the later wins in the circuit, and `<=` in a simulator",
            );
        }
        if let Some(index) = accesses.lost_unknown(tokens, &everywhere) {
            warn(index, "is given an x or a z, which its type makes 0 only in a simulator");
        }
        if process.keyword == "initial" || process.is_clocked(tokens) {
            continue;
        }
        if let Some(index) = accesses.unlisted(tokens, process) {
            warn(
                index,
                "is not in this block's sensitivity list: the circuit follows it, and a simulator does not",
            );
        }
        if let Some(index) = accesses.stale(tokens) {
            warn(
                index,
                "is read before this block assigns it: the circuit has its new value, and a simulator its old one",
            );
        }
        if process.keyword == "always" {
            if let Some(index) = accesses.never_woken(tokens, process, &signals) {
                warn(
                    index,
                    "is assigned in a block that reads no signal, which a simulator never runs",
                );
            }
            calls.extend(process.body.clone());
        }
    }
    for index in calls {
        if let Some(&read) = hidden_reads.get(&tokens[index]) {
            warn(
                read,
                "is no argument of this function or task: the circuit follows it, and a simulator may not",
            );
        }
    }
    for index in
        (module.head..module.end).filter(|&index| has_wrapping_address(tokens, index, &signals))
    {
        warn(
            index,
            "has an address that wraps at its operands' width, as the standard says; in Icarus it does not",
        );
    }
    for routine in &routines {
        if let Some(index) = kept_variable(tokens, routine) {
            warn(
                index,
                "may be read before this call assigns it: a simulator has the last call's value, and the circuit has none",
            );
        }
        if let Some(index) = side_effect(tokens, routine, &signals) {
            warn(
                index,
                "is assigned by a function: the circuit does so even in an operand of `?:` or `&&` that a simulator skips",
            );
        }
    }
    for index in misread_with_constants(tokens, module) {
        warn(
            index,
            "is in a function that is called with constants, where Yosys may give another result than a simulator",
        );
    }
    for index in (module.head..module.end).filter(|&index| has_wild_subject(tokens, index)) {
        warn(index, "is given a literal x or z, which is a wildcard only in a simulator");
    }
    let scope =
        Scope { tokens, module, processes: &processes, signals: &signals, outside: &outside };
    for index in scope.exposed_writes(is_top) {
        warn(
            index,
            "is assigned with `=` at a clock's edge: other flip-flops take its old value in the circuit, and may take either in a simulator",
        );
    }
    for index in scope.late_clocks() {
        warn(
            index,
            "is a clock that comes late in a simulator, and with the original in the circuit",
        );
    }
    for index in races(tokens, &processes, &accesses) {
        warn(
            index,
            "is assigned with `=` in another clocked block: the circuit has its old value, and a simulator may have either",
        );
    }
}

impl<'t> Accesses<'t> {
    fn of(tokens: &'t Tokens, body: Span, signals: &Declarations) -> Self {
        let assignments = tokens.assignments(body.clone());
        let (mut first_writes, mut targets) = (HashMap::new(), HashSet::new());
        for assignment in &assignments {
            for index in tokens.written(&assignment.target) {
                first_writes.entry(&tokens[index]).or_insert(assignment.target.start);
                targets.insert(index);
            }
        }
        let counters =
            body.clone().filter(|&index| &tokens[index] == "for").map(|index| &tokens[index + 2]);
        let locals: HashSet<&str> =
            declarations(tokens, body.clone()).into_keys().chain(counters).collect();
        let is_signal = |name: &str| signals.contains_key(name) && !locals.contains(name);
        let is_read = |&index: &usize| {
            tokens.is_variable(index) && is_signal(&tokens[index]) && !targets.contains(&index)
        };
        let mut is_printed = HashSet::new();
        let prints = body.clone().filter(|&index| ["$display", "$write"].contains(&&tokens[index]));
        prints.for_each(|index| is_printed.extend(index..tokens.semicolon(index)));
        let reads = body.filter(is_read).filter(|index| !is_printed.contains(index)).collect();
        Self { assignments, first_writes, reads }
    }

    /// The variables that it assigns with `=`.
    fn assigned_at_once<'s>(&'s self, tokens: &'s Tokens) -> impl Iterator<Item = &'s str> {
        let blocking = self.assignments.iter().filter(|assignment| assignment.is_blocking);
        blocking
            .flat_map(|assignment| tokens.written(&assignment.target))
            .map(|index| &tokens[index])
    }

    /// A delay before an assignment or a `$readmemh`. One inside an assignment only postpones it.
    fn delay(&self, tokens: &Tokens, process: &Process) -> Option<usize> {
        let loads = process.body.clone().filter(|&index| tokens[index].starts_with("$readmem"));
        let last = loads.chain(self.assignments.last().map(|last| last.target.start)).max()?;
        (process.body.start..last)
            .find(|&index| &tokens[index] == "#" && !["=", "<="].contains(&&tokens[index - 1]))
    }

    /// A blocking assignment to what an earlier one has assigned without blocking.
    fn mixed(&self, tokens: &Tokens) -> Option<usize> {
        let mut postponed = HashSet::new();
        self.assignments.iter().find_map(|assignment| {
            let mut written = tokens.written(&assignment.target);
            if !assignment.is_blocking {
                postponed.extend(written.by_ref().map(|index| &tokens[index]));
            }
            written.find(|&index| postponed.contains(&tokens[index]))
        })
    }

    fn unlisted(&self, tokens: &Tokens, process: &Process) -> Option<usize> {
        let with_selects = |name: usize| {
            String::from_iter((name..tokens.after_selects(name)).map(|index| &tokens[index]))
        };
        let listed: HashSet<String> = process.events.clone().map(with_selects).collect();
        // What the block assigns with `<=` changes only after it has run.
        let own: HashSet<&str> = self.assigned_at_once(tokens).collect();
        let is_missing = |index: usize| {
            !own.contains(&tokens[index])
                && !listed.contains(&tokens[index])
                && !listed.contains(&with_selects(index))
        };
        let has_list = !listed.is_empty() && !listed.contains("*");
        self.reads.iter().copied().find(|&index| has_list && is_missing(index))
    }

    /// The first target of an `always @*` that has nothing to wake it.
    fn never_woken(
        &self,
        tokens: &Tokens,
        process: &Process,
        signals: &Declarations,
    ) -> Option<usize> {
        let is_implicit = process.events.clone().any(|index| &tokens[index] == "*");
        let target = tokens.written(&self.assignments.first()?.target).next()?;
        let is_idle = self.reads.is_empty() && signals.contains_key(&tokens[target]);
        (is_implicit && is_idle).then_some(target)
    }

    /// A variable of two states that is assigned a value with a literal `x` or `z`.
    fn lost_unknown(&self, tokens: &Tokens, variables: &Declarations) -> Option<usize> {
        let has_unknown =
            |it: &&Assignment| it.value.clone().any(|index| is_unknown(tokens, index));
        let mut targets =
            self.assignments.iter().filter(has_unknown).flat_map(|it| tokens.written(&it.target));
        targets.find(|&index| variables.get(&tokens[index]).is_some_and(|it| it.is_two_state))
    }

    /// `always_comb` and `@*` do not wake for what they assign themselves.
    fn stale(&self, tokens: &Tokens) -> Option<usize> {
        let is_early = |&index: &usize| {
            self.first_writes.get(&tokens[index]).is_some_and(|&write| index < write)
        };
        self.reads.iter().copied().find(is_early)
    }
}

/// The reads in a clocked block of what another such block assigns with `=`.
fn races(tokens: &Tokens, processes: &[Process], accesses: &[Accesses]) -> Vec<usize> {
    let clocked = processes.iter().zip(accesses).filter(|(process, _)| process.is_clocked(tokens));
    let clocked = Vec::from_iter(clocked.map(|(_, accesses)| accesses));
    let racing: HashSet<&str> =
        clocked.iter().flat_map(|block| block.assigned_at_once(tokens)).collect();
    let first_race = |block: &&Accesses| {
        let races = |name: &str| racing.contains(name) && !block.first_writes.contains_key(name);
        block.reads.iter().copied().find(|&index| races(&tokens[index]))
    };
    clocked.iter().filter_map(first_race).collect()
}

/// Whether this is an array whose address is a sum with no operand of 32 bits, such as `next + 1'b1`.
fn has_wrapping_address(tokens: &Tokens, name: usize, signals: &Declarations) -> bool {
    let is_array = signals.get(&tokens[name]).is_some_and(|name| !name.array_ranges.is_empty());
    let address = || tokens.outermost(tokens.inside(name + 1));
    let may_be_wide = |index: usize| match &tokens[index] {
        "(" | ":" => true,
        word if is_name(word) => signals.get(word).is_none_or(|name| name.is_integer),
        word => is_number(word) && !tokens[index + 1].starts_with('\''),
    };
    is_array
        && &tokens[name + 1] == "["
        && address().any(|index| ["+", "-", "*"].contains(&&tokens[index]))
        && !address().any(may_be_wide)
}

/// Whether this is a `casez` or a `casex` with an unknown digit in what it tests.
fn has_wild_subject(tokens: &Tokens, keyword: usize) -> bool {
    ["casez", "casex"].contains(&&tokens[keyword])
        && tokens.inside(keyword + 1).any(|index| is_unknown(tokens, index))
}

fn is_unknown(tokens: &Tokens, literal: usize) -> bool {
    tokens[literal].starts_with('\'') && tokens[literal].contains(['x', 'X', 'z', 'Z'])
}

/// By the name of each function or task that reads a signal of the module: where it first does.
fn hidden_reads<'t>(
    tokens: &'t Tokens,
    routines: &[Span],
    signals: &Declarations,
) -> HashMap<&'t str, usize> {
    let hidden_read = |span: &Span| {
        let name = tokens.routine_name(span);
        let Accesses { reads, first_writes, .. } =
            Accesses::of(tokens, name + 1..span.end, signals);
        let is_hidden =
            |&read: &usize| first_writes.get(&tokens[read]).is_none_or(|&write| read < write);
        Some((&tokens[name], reads.into_iter().find(is_hidden)?))
    };
    routines.iter().filter_map(hidden_read).collect()
}

/// Where the module first has each thing that Yosys 0.23 gets wrong, and what happens.
pub fn faults_of_old_yosys(tokens: &Tokens, module: &Definition) -> Vec<(usize, &'static str)> {
    let inout =
        module.routines(tokens).into_iter().flatten().find(|&index| &tokens[index] == "inout");
    let lists = (module.head..module.end)
        .filter(|&index| &tokens[index] == "#" && &tokens[index + 1] == "(");
    let fill =
        lists.flat_map(|list| tokens.inside(list + 1)).find(|&index| is_lone_fill(tokens, index));
    let faults = [
        (inout, "may not copy an `inout` argument back; use an input and an output"),
        (fill, "sets a parameter to 1 for `'1`; write the value with its width"),
    ];
    faults.into_iter().filter_map(|(index, fault)| Some((index?, fault))).collect()
}
