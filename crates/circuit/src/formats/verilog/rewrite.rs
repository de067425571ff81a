//! Takes out what only a simulator can run, and respells what Yosys refuses.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::declarations::declarations;
use super::edits::Edits;
use super::lexer::{DIRECTIONS, is_name};
use super::outline::{Definition, Process};
use super::primitives::Library;
use super::project::Project;
use super::tokens::{Span, Tokens, is_zero};

/// System tasks that only print, and those that start with these.
const PRINTING: [&str; 17] = [
    "$display",
    "$write",
    "$strobe",
    "$monitor",
    "$dump",
    "$fdisplay",
    "$fwrite",
    "$fstrobe",
    "$fmonitor",
    "$fflush",
    "$fclose",
    "$info",
    "$warning",
    "$error",
    "$timeformat",
    "$printtimescale",
    "$sdf_annotate",
];
const STOPPING: [&str; 4] = ["$finish", "$stop", "$fatal", "$exit"];

/// What a declaration follows when it is an item of its own, and not a port or part of a type.
const BEFORE_AN_ITEM: [&str; 8] =
    [";", "begin", "end", "generate", "endgenerate", "endcase", "endfunction", "endtask"];

/// Takes out the programs, classes and primitives of a test bench. Yosys reads none of them.
pub fn remove_other_units(tokens: &Tokens, edits: &mut Edits) {
    let mut open = None;
    for index in 0..tokens.all.len() {
        match (&tokens[index], open) {
            ("program" | "class" | "primitive", None)
                if &tokens[index.saturating_sub(1)] != "typedef" =>
            {
                open = Some(index)
            }
            (word, Some(start)) if word.strip_prefix("end") == Some(&tokens[start]) => {
                edits.replace(start..tokens.after_block(index), "");
                open = None;
            }
            _ => {}
        }
    }
}

pub struct Rewriter<'r, 'a, 'o> {
    pub tokens: &'r Tokens<'a>,
    pub edits: &'r mut Edits,
    pub library: &'r mut Library,
    pub project: &'r mut Project<'o>,
}

impl Rewriter<'_, '_, '_> {
    pub fn module(&mut self, module: &Definition) {
        let tokens = self.tokens;
        module.procedures(tokens).into_iter().flatten().for_each(|index| self.system_task(index));
        let processes = module.processes(tokens);
        for process in processes.iter().filter(|process| !has_effect(tokens, process)) {
            self.edits.replace(process.span.clone(), "initial begin end");
        }
        self.forget_shared_counters(&processes);
        self.spell_out_ports(module.ports.clone());
        for index in module.head + 1..module.end {
            self.word(index);
            self.system_verilog_word(index);
        }
    }

    /// Yosys takes what each `initial` block leaves in a loop's counter as a first value, and
    /// refuses two that differ.
    fn forget_shared_counters(&mut self, processes: &[Process]) {
        let tokens = self.tokens;
        let counters = |process: &Process| -> BTreeSet<&str> {
            let loops = process
                .body
                .clone()
                .filter(|&index| &tokens[index] == "for" && &tokens[index + 3] == "=");
            loops.map(|index| &tokens[index + 2]).collect()
        };
        let initials = processes
            .iter()
            .filter(|process| process.keyword == "initial" && has_effect(tokens, process));
        let initials = Vec::from_iter(initials.map(|process| (process, counters(process))));
        let mut uses = HashMap::<&str, usize>::new();
        initials
            .iter()
            .flat_map(|(_, counters)| counters)
            .for_each(|name| *uses.entry(name).or_default() += 1);
        for (process, counters) in &initials {
            let own = declarations(tokens, process.body.clone());
            let shared = counters.iter().filter(|&name| uses[name] > 1 && !own.contains_key(name));
            let forgetting = String::from_iter(shared.map(|name| format!("{name} = 'bx; ")));
            if !forgetting.is_empty() {
                self.edits.insert_before(process.body.start, "begin");
                self.edits.insert_before(process.body.end, &(forgetting + "end"));
            }
        }
    }

    /// Where Yosys splits an array into registers, it starts them at index 0. This attribute tells
    /// which of them are real.
    fn mark_first_addresses(&mut self, keyword: usize) {
        let tokens = self.tokens;
        let follows_label = &tokens[keyword - 2] == ":";
        if !BEFORE_AN_ITEM.contains(&&tokens[keyword - 1]) && !follows_label {
            return;
        }
        let end = tokens.semicolon(keyword);
        let is_net = |&index: &usize| {
            is_name(&tokens[index]) && !["signed", "unsigned"].contains(&&tokens[index])
        };
        let Some(first) = tokens.outermost(keyword + 1..end).find(is_net) else { return };
        let attribute = |item: &Span| {
            let range = tokens.inside(item.start + 1);
            let [left, right] = tokens.ends(range.clone());
            let is_plain = &tokens[item.start + 1] == "[" && &tokens[range.end + 1] != "[";
            (is_plain && !is_zero(&left) && !is_zero(&right))
                .then(|| format!("(* oxtorus_first = {left} < {right} ? {left} : {right} *)"))
        };
        let items = tokens.split_at_commas(first..end);
        let attributes = Vec::from_iter(items.iter().map(attribute));
        if attributes.iter().any(Option::is_some) {
            self.edits.insert_before(keyword, attributes[0].as_deref().unwrap_or_default());
            for (item, attribute) in items.iter().zip(attributes).skip(1) {
                let declaration = tokens.text(keyword..first);
                self.edits.replace_token(
                    item.start - 1,
                    format!("; {} {declaration}", attribute.unwrap_or_default()),
                );
            }
        }
    }

    /// Yosys forgets the declaration in `output reg a = 0, b` once a port has a first value.
    fn spell_out_ports(&mut self, list: Span) {
        let (tokens, mut declaration, mut is_forgotten) = (self.tokens, 0..0, false);
        for port in tokens.split_at_commas(list) {
            let equals = tokens.find(port.clone(), &["="]);
            let name = equals.unwrap_or(port.end).saturating_sub(1);
            if name > port.start {
                declaration = port.start..name;
            } else if is_forgotten {
                self.edits.insert_before(port.start, &tokens.text(declaration.clone()));
            }
            is_forgotten = equals.is_some();
        }
    }

    fn system_task(&mut self, index: usize) {
        let (tokens, name) = (self.tokens, &self.tokens[index]);
        if ["$time", "$stime", "$realtime"].contains(&name) && !self.edits.covers(index) {
            self.project
                .warn(tokens.place(index), format!("{name} is always 0, unlike in a simulator"));
            return self.edits.replace_token(index, "64'd0");
        } else if STOPPING.contains(&name) {
            self.project.warn(
                tokens.place(index),
                format!("{name} is ignored, so the circuit goes on where a simulator stops"),
            );
        } else if name == "$sformat" || name.starts_with("$swrite") {
            let message = format!("{name} is ignored, so its variable keeps its value");
            self.project.warn(tokens.place(index), message);
        } else if !PRINTING.iter().any(|start| name.starts_with(start)) {
            return;
        }
        self.edits.replace(index..tokens.semicolon(index) + 1, "begin end");
    }

    fn word(&mut self, index: usize) {
        let tokens = self.tokens;
        match &tokens[index] {
            "reg" | "logic" | "integer" => self.mark_first_addresses(index),
            "tri" | "uwire" => self.edits.replace_token(index, "wire"),
            "triand" => self.edits.replace_token(index, "wand"),
            "trior" => self.edits.replace_token(index, "wor"),
            "tri0" | "tri1" => self.pulled_nets(index),
            "time" => self.edits.replace_token(index, "reg [63:0]"),
            "scalared" | "vectored" => self.edits.replace_token(index, ""),
            // A simulator that is given no arguments finds none, and here nothing is written.
            "$test$plusargs" | "$value$plusargs" | "$fopen" => {
                self.edits.replace(index..tokens.after(index + 1), "0")
            }
            // To Yosys a string is a number like any other.
            "string"
                if ["parameter", "localparam", "(", ","].contains(&&tokens[index - 1])
                    && is_name(&tokens[index + 1])
                    && &tokens[index + 2] == "=" =>
            {
                let has_keyword = is_name(&tokens[index - 1]);
                self.edits.replace_token(index, if has_keyword { "" } else { "parameter" })
            }
            _ => self.library.respell(tokens, index, self.edits),
        }
    }

    /// `tri0` and `tri1` are wires with a pull. One in a port list is left for Yosys to refuse.
    fn pulled_nets(&mut self, keyword: usize) {
        let tokens = self.tokens;
        if DIRECTIONS.contains(&&tokens[keyword - 1]) {
            return;
        }
        let (level, end) = (u8::from(&tokens[keyword] == "tri1"), tokens.semicolon(keyword));
        let is_net = |&index: &usize| is_name(&tokens[index]) && &tokens[index] != "signed";
        let Some(first) = tokens.outermost(keyword + 1..end).find(is_net) else { return };
        let range = tokens.text(keyword + 1..first);
        let pull = |net: Span| {
            let (name, pull) = (&tokens[net.start], format!("oxtorus_pull_{}", net.start));
            format!("; (* oxtorus_pull = {level} *) wire {range} {pull}; assign {name} = {pull}")
        };
        self.edits.replace_token(keyword, "wire");
        self.edits.insert_before(
            end,
            &String::from_iter(tokens.split_at_commas(first..end).into_iter().map(pull)),
        );
    }

    fn system_verilog_word(&mut self, index: usize) {
        let tokens = self.tokens;
        match &tokens[index] {
            // To Yosys these are `full_case` and `parallel_case`; a simulator only checks them.
            "unique" | "unique0" | "priority" => self.edits.replace_token(index, ""),
            "timeunit" | "timeprecision" => {
                self.edits.replace(index..tokens.semicolon(index) + 1, "")
            }
            kind @ ("property" | "sequence") if is_name(&tokens[index + 1]) => {
                let end = (index..tokens.all.len())
                    .find(|&end| tokens[end].strip_prefix("end") == Some(kind));
                self.edits.replace(index..end.map_or(index + 1, |end| tokens.after_block(end)), "");
            }
            "assert" | "assume" | "cover" => {
                let condition = index + 1 + usize::from(&tokens[index + 1] != "(");
                let mut end = tokens.after(condition);
                let has_action = &tokens[end] != ";";
                if &tokens[end] != "else" {
                    end = tokens.after_statement(end);
                }
                if &tokens[end] == "else" && has_action {
                    end = tokens.after_statement(end + 1);
                }
                // An assertion that checks nothing is at home wherever one is, and keeps its label.
                let property = if &tokens[index + 1] == "property" { "property" } else { "" };
                self.edits.replace(index..end, format!("assert {property} (1);"));
            }
            _ => {}
        }
    }
}

/// Whether a process assigns anything, reads a file into a memory or calls a task.
fn has_effect(tokens: &Tokens, process: &Process) -> bool {
    let keywords = [
        "begin", "if", "else", "for", "while", "repeat", "wait", "case", "casez", "casex",
        "assert", "end",
    ];
    let is_call = |index: usize| {
        is_name(&tokens[index])
            && !keywords.contains(&&tokens[index])
            && ["(", ";"].contains(&&tokens[index + 1])
    };
    let acts = |index: usize| is_call(index) || tokens[index].starts_with("$readmem");
    process.keyword != "final"
        && (!tokens.assignments(process.body.clone()).is_empty() || process.body.clone().any(acts))
}
