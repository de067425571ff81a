//! The modules of a design, their procedures, and which of them is the circuit.

use hashbrown::{HashMap, HashSet};

use super::lexer::{EDGES, is_name, unescaped};
use super::tokens::{Span, Tokens, sets};
use crate::formats::error::{Result, bail, listed};
use crate::formats::hierarchy::{find_module, guessed_top};
use crate::formats::order::dependencies_first;

pub struct Definition<'a> {
    pub name: &'a str,
    /// The position of its name.
    pub head: usize,
    /// With its attribute and its end label.
    pub span: Span,
    /// The position of its `endmodule`.
    pub end: usize,
    /// What is inside its port list.
    pub ports: Span,
    has_outputs: bool,
    /// The modules that it has instances of.
    pub uses: Vec<usize>,
}

/// An `initial` or `always` block.
pub struct Process<'a> {
    pub keyword: &'a str,
    pub span: Span,
    /// What follows its `@`.
    pub events: Span,
    pub body: Span,
}

impl Process<'_> {
    pub fn is_clocked(&self, tokens: &Tokens) -> bool {
        self.events.clone().any(|index| EDGES.contains(&&tokens[index]))
    }
}

pub fn definitions<'a>(tokens: &Tokens<'a>) -> Vec<Definition<'a>> {
    let (mut modules, mut open) = (Vec::new(), None);
    for index in 0..tokens.all.len() {
        match &tokens[index] {
            "module" | "macromodule" if is_name(&tokens[index + 1]) => open = Some(index),
            "endmodule" if let Some(start) = open.take() => {
                modules.push(definition(tokens, start, index))
            }
            _ => {}
        }
    }
    let numbers: HashMap<&str, usize> = modules.iter().map(|module| module.name).zip(0..).collect();
    for module in &mut modules {
        let is_type = |&index: &usize| &tokens[index + 1] == "#" || is_name(&tokens[index + 1]);
        let types = (module.head + 1..module.end).filter(is_type);
        let types =
            types.filter(|&index| &tokens[index - 1] != ":" || starts_instance(tokens, index));
        module.uses.extend(types.filter_map(|index| numbers.get(unescaped(&tokens[index]))));
        module.uses.sort_unstable();
        module.uses.dedup();
    }
    modules
}

/// After a colon, a name may also be a block's label.
fn starts_instance(tokens: &Tokens, index: usize) -> bool {
    !["begin", "end"].contains(&&tokens[index - 2])
}

fn definition<'a>(tokens: &Tokens<'a>, keyword: usize, end: usize) -> Definition<'a> {
    let head = keyword + 1 + usize::from(["automatic", "static"].contains(&&tokens[keyword + 1]));
    let has_attribute = keyword > 0 && tokens[keyword - 1].starts_with("(*");
    let is_port_list = |&index: &usize| &tokens[index] == "(" && &tokens[index - 1] != "#";
    let ports = tokens
        .outermost(head..end)
        .take_while(|&index| &tokens[index] != ";" || &tokens[index - 2] == "::")
        .find(is_port_list);
    Definition {
        name: unescaped(tokens.all[head].text),
        head,
        span: keyword - usize::from(has_attribute)..tokens.after_block(end).min(tokens.all.len()),
        end,
        ports: ports.map(|list| tokens.inside(list)).unwrap_or_default(),
        has_outputs: ports.is_some_and(|list| !tokens.inside(list).is_empty())
            && (head..end).any(|index| ["output", "inout"].contains(&&tokens[index])),
        uses: Vec::new(),
    }
}

impl Definition<'_> {
    pub fn processes<'a>(&self, tokens: &Tokens<'a>) -> Vec<Process<'a>> {
        let keywords = ["initial", "final", "always", "always_comb", "always_ff", "always_latch"];
        let process = |start: usize| {
            let keyword = tokens.all[start].text;
            let has_events = keyword != "initial" && &tokens[start + 1] == "@";
            let body = if has_events { tokens.after_timing(start + 1) } else { start + 1 };
            let end = tokens.after_statement(body).min(self.end);
            Process { keyword, span: start..end, events: start + 2..body, body: body..end }
        };
        (self.head..self.end)
            .filter(|&index| keywords.contains(&&tokens[index]))
            .map(process)
            .collect()
    }

    /// Its functions and tasks.
    pub fn routines(&self, tokens: &Tokens) -> Vec<Span> {
        let starts =
            (self.head..self.end).filter(|&index| ["function", "task"].contains(&&tokens[index]));
        starts.map(|start| start..tokens.after(start)).collect()
    }

    /// The bodies of its processes, and its functions and tasks.
    pub fn procedures(&self, tokens: &Tokens) -> Vec<Span> {
        let bodies = self.processes(tokens).into_iter().map(|process| process.body);
        bodies.chain(self.routines(tokens)).collect()
    }

    /// The names that its `for` loops start. Yosys unrolls those, so they are constants to it.
    pub fn counters<'t>(&self, tokens: &'t Tokens) -> HashSet<&'t str> {
        let heads = (self.head..self.end).filter(|&index| &tokens[index] == "for");
        let equals =
            heads.filter_map(|head| tokens.inside(head + 1).find(|&index| &tokens[index] == "="));
        equals.map(|equals| &tokens[equals - 1]).collect()
    }

    /// Its tokens that are in no process, function or task.
    pub fn outside_procedures(&self, tokens: &Tokens) -> Vec<usize> {
        let processes = self.processes(tokens).into_iter().map(|process| process.span);
        let inner = processes.chain(self.routines(tokens)).flatten();
        let mut is_procedural = vec![false; self.end - self.head];
        inner
            .filter(|&index| index < self.end)
            .for_each(|index| is_procedural[index - self.head] = true);
        (self.head..self.end).filter(|index| !is_procedural[index - self.head]).collect()
    }
}

/// The module asked for, or the one marked `top`, or else the deepest that only testbenches use.
/// Where that is a guess, a warning comes with it.
pub fn choose_top(
    tokens: &Tokens,
    modules: &[Definition],
    wanted: Option<&str>,
) -> Result<(usize, Option<String>)> {
    if let Some(name) = wanted {
        return Ok((find_module(modules.iter().map(|module| module.name), unescaped(name))?, None));
    }
    let having = |test: &dyn Fn(usize) -> bool| {
        Vec::from_iter((0..modules.len()).filter(|&index| test(index)))
    };
    let used_by = |is_design: bool| -> HashSet<usize> {
        let users = modules.iter().enumerate().filter(|(_, user)| user.has_outputs == is_design);
        users
            .flat_map(|(index, user)| user.uses.iter().copied().filter(move |&used| used != index))
            .collect()
    };
    let (is_part, is_tested) = (used_by(true), used_by(false));
    let is_root = |index: usize| modules[index].has_outputs && !is_part.contains(&index);
    let mut candidates = having(&|index| sets(&tokens[modules[index].span.start], "top"));
    if candidates.is_empty() {
        candidates = having(&is_root);
    }
    let mut depths = vec![0; modules.len()];
    for index in dependencies_first(modules.len(), |index| modules[index].uses.clone()) {
        depths[index] = modules[index].uses.iter().map(|&used| depths[used] + 1).max().unwrap_or(0);
    }
    // A test bench's source of a clock or of data has no inputs.
    let is_source = |index: usize| {
        let Definition { head, end, .. } = modules[index];
        is_tested.contains(&index) && (head..end).all(|token| &tokens[token] != "input")
    };
    let Some(&top) = candidates
        .iter()
        .max_by_key(|&&index| (is_tested.contains(&index), depths[index], !is_source(index)))
    else {
        let names = listed(modules.iter().map(|module| module.name));
        bail!(
            0,
            "expected a module, up to its `endmodule`, that has outputs and is no part of another; found {names}"
        );
    };
    candidates.retain(|&index| modules[index].name != modules[top].name);
    let others = candidates.iter().map(|&index| modules[index].name);
    let guess = (!candidates.is_empty()).then(|| guessed_top("module", modules[top].name, others));
    Ok((top, guess))
}

/// For each module, whether the circuit needs it. Two of one name are both kept, for Yosys to refuse.
pub fn needed(modules: &[Definition], top: usize) -> Vec<bool> {
    let (mut names, mut pending) = (HashSet::new(), vec![top]);
    while let Some(index) = pending.pop() {
        if names.insert(modules[index].name) {
            pending.extend(&modules[index].uses);
        }
    }
    modules.iter().map(|module| names.contains(module.name)).collect()
}
