//! Preprocessed source as a row of tokens, and the extents of its brackets and statements.
//!
//! Nothing here checks the syntax. Yosys does, and on a malformed source any extent will do.

use std::ops::{Index, Range};

use super::lexer::{is_name, is_space, next_piece};
use super::preprocess::Expanded;
use super::project::Place;

pub type Span = Range<usize>;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub place: Place,
    pub follows_space: bool,
}

/// Indexing gives a token's text, which past the end is empty.
#[derive(Default)]
pub struct Tokens<'a> {
    pub all: Vec<Token<'a>>,
    /// For each bracket, `begin`, `end` and their like: its partner, or else itself.
    partners: Vec<u32>,
}

impl Index<usize> for Tokens<'_> {
    type Output = str;

    fn index(&self, index: usize) -> &str {
        self.all.get(index).map_or("", |token| token.text)
    }
}

/// What opens a group, and what closes it.
const GROUPS: [(&[&str], &[&str]); 8] = [
    (&["("], &[")"]),
    (&["["], &["]"]),
    (&["{", "'{"], &["}"]),
    (&["begin"], &["end"]),
    (&["fork"], &["join", "join_any", "join_none"]),
    (&["case", "casez", "casex"], &["endcase"]),
    (&["function"], &["endfunction"]),
    (&["task"], &["endtask"]),
];

/// An assignment in a procedure.
pub struct Assignment {
    pub target: Span,
    pub is_blocking: bool,
    /// It changes the target's value, as `+=` and `++` do.
    pub is_update: bool,
    pub value: Span,
}

impl<'a> Tokens<'a> {
    /// Adds a file. Its attributes are left out, as a simulator ignores them, except those that
    /// mark the top module or give a first value. Each of those is one token.
    pub fn append(&mut self, source: &'a Expanded) -> Span {
        let (start, mut text) = (self.all.len(), &*source.text);
        let (mut line, mut follows_space) = (0, true);
        loop {
            let attribute = attribute(&mut text);
            let is_directive = text.starts_with('`');
            let piece = match attribute {
                Some(attribute) => attribute,
                None if is_directive => {
                    let (directive, rest) = text.split_at(text.find('\n').unwrap_or(text.len()));
                    text = rest;
                    directive
                }
                None if let Some(piece) = next_piece(&mut text) => piece,
                None => break,
            };
            let is_kept = !is_space(piece)
                && attribute.is_none_or(|text| ["top", "init"].iter().any(|name| sets(text, name)));
            if is_kept {
                self.all.push(Token { text: piece, place: source.places[line], follows_space });
            }
            follows_space = !is_kept;
            line += piece.matches('\n').count();
        }
        self.pair_up(start);
        start..self.all.len()
    }

    /// In plain Verilog, the keywords of SystemVerilog that we act on are names like any other.
    pub fn escape_newer_keywords(&mut self, span: Span) {
        const ESCAPED: [&str; 19] = [
            r"\assert ",
            r"\assume ",
            r"\bit ",
            r"\byte ",
            r"\class ",
            r"\cover ",
            r"\final ",
            r"\int ",
            r"\logic ",
            r"\longint ",
            r"\priority ",
            r"\program ",
            r"\property ",
            r"\sequence ",
            r"\shortint ",
            r"\timeprecision ",
            r"\timeunit ",
            r"\unique ",
            r"\unique0 ",
        ];
        for token in &mut self.all[span] {
            let escaped =
                ESCAPED.into_iter().find(|escaped| escaped[1..escaped.len() - 1] == *token.text);
            token.text = escaped.unwrap_or(token.text);
        }
    }

    fn pair_up(&mut self, start: usize) {
        let mut open = GROUPS.map(|_| Vec::new());
        for index in start..self.all.len() {
            let text = self.all[index].text;
            self.partners.push(index as u32);
            for ((openers, closers), open) in GROUPS.iter().zip(&mut open) {
                if openers.contains(&text) {
                    open.push(index);
                } else if closers.contains(&text)
                    && let Some(opener) = open.pop()
                {
                    self.partners.swap(opener, index);
                }
            }
        }
    }

    pub fn place(&self, index: usize) -> Place {
        self.all.get(index).or(self.all.last()).map(|token| token.place).unwrap_or_default()
    }

    pub fn partner(&self, index: usize) -> usize {
        self.partners.get(index).map_or(index, |&partner| partner as usize)
    }

    /// Past the token, and past its group if it opens one.
    pub fn after(&self, index: usize) -> usize {
        self.partner(index).max(index) + 1
    }

    /// What is between an opening bracket and its partner.
    pub fn inside(&self, opener: usize) -> Span {
        opener + 1..self.partner(opener).max(opener + 1)
    }

    /// The tokens that are not inside a group of the span.
    pub fn outermost(&self, span: Span) -> impl Iterator<Item = usize> + use<'_, 'a> {
        let all = std::iter::successors(Some(span.start), |&index| Some(self.after(index)));
        all.take_while(move |&index| index < span.end.min(self.all.len()))
    }

    /// The first of these words that is not inside a group of the span.
    pub fn find(&self, span: Span, words: &[&str]) -> Option<usize> {
        self.outermost(span).find(|&index| words.contains(&&self[index]))
    }

    /// The opening brackets that follow a name, as in `name[i][j]`.
    pub fn selects(&self, name: usize) -> impl Iterator<Item = usize> + use<'_, 'a> {
        self.outermost(name + 1..self.all.len()).take_while(|&index| &self[index] == "[")
    }

    /// Past a name and its selects.
    pub fn after_selects(&self, name: usize) -> usize {
        self.after(self.selects(name).last().unwrap_or(name))
    }

    /// An expression for the number of indices in a range.
    pub fn length(&self, range: Span) -> String {
        let [left, right] = self.ends(range);
        format!("1 + ({left} > {right} ? {left} - {right} : {right} - {left})")
    }

    /// The first `;`, or else the end.
    pub fn semicolon(&self, from: usize) -> usize {
        let end = self.all.len();
        self.find(from..end, &[";"]).unwrap_or(end)
    }

    /// The parts of a list.
    pub fn split_at_commas(&self, span: Span) -> Vec<Span> {
        let commas = self.outermost(span.clone()).filter(|&index| &self[index] == ",");
        let mut start = span.start;
        commas.chain([span.end]).map(|end| std::mem::replace(&mut start, end + 1)..end).collect()
    }

    /// The two ends of `left:right`, each in parentheses, or those that a length stands for.
    pub fn ends(&self, range: Span) -> [String; 2] {
        match self.outermost(range.clone()).filter(|&index| &self[index] == ":").last() {
            Some(colon) => [range.start..colon, colon + 1..range.end]
                .map(|end| format!("({})", self.text(end))),
            None => ["(0)".to_owned(), format!("(({}) - 1)", self.text(range))],
        }
    }

    /// On one line.
    pub fn text(&self, span: Span) -> String {
        let tokens = self.all.get(span).unwrap_or_default().iter();
        let spaced =
            tokens.flat_map(|token| [if token.follows_space { " " } else { "" }, token.text]);
        // An attribute is one token, and may span lines.
        spaced.chain([" "]).flat_map(|piece| piece.split('\n')).collect()
    }

    /// The position of the name of a function or a task.
    pub fn routine_name(&self, routine: &Span) -> usize {
        self.find(routine.start + 1..routine.end, &["(", ";"]).map_or(routine.start, |end| end - 1)
    }

    /// Past a delay or an event control, given its `#` or `@`.
    pub fn after_timing(&self, index: usize) -> usize {
        let is_fraction = &self[index] == "#" && &self[index + 2] == ".";
        if is_fraction { index + 4 } else { self.after(index + 1) }
    }

    /// Past a group and the label that may follow it.
    pub fn after_block(&self, index: usize) -> usize {
        let end = self.after(index);
        if &self[end] == ":" { end + 2 } else { end }
    }

    /// Past the statement that starts here.
    pub fn after_statement(&self, mut index: usize) -> usize {
        let mut open_ifs = 0;
        loop {
            index = match &self[index] {
                "if" => {
                    open_ifs += 1;
                    self.after(index + 1)
                }
                "for" | "foreach" | "while" | "repeat" | "wait" => self.after(index + 1),
                "forever" | "unique" | "unique0" | "priority" => index + 1,
                "@" | "#" => self.after_timing(index),
                first => {
                    let end = match first {
                        "begin" | "fork" => self.after_block(index),
                        "case" | "casez" | "casex" => self.after(index),
                        _ if is_name(first) && &self[index + 1] == ":" => {
                            index += 2;
                            continue;
                        }
                        _ => self.semicolon(index) + 1,
                    };
                    if open_ifs == 0 || &self[end] != "else" {
                        return end.min(self.all.len());
                    }
                    open_ifs -= 1;
                    end + 1
                }
            }
        }
    }

    /// Those of a procedure, but for the ones in the heads of its loops.
    pub fn assignments(&self, span: Span) -> Vec<Assignment> {
        let (mut assignments, mut index) = (Vec::new(), span.start);
        while index < span.end {
            if let Some(assignment) = self.assignment_at(index) {
                index = assignment.value.end.max(index + 1);
                assignments.push(assignment);
            } else if ["(", "[", "{"].contains(&&self[index]) {
                index = self.after(index);
            } else {
                index += 1;
            }
        }
        assignments
    }

    /// The one whose operator starts at this token.
    fn assignment_at(&self, index: usize) -> Option<Assignment> {
        let (is_update, mut start) = match (&self[index], &self[index + 1]) {
            ("=" | "<=", _) => (false, index + 1),
            ("<<=" | ">>=" | "<<<=" | ">>>=", _) => (true, index + 1),
            ("+" | "-" | "*" | "/" | "%" | "&" | "|" | "^", "=") => (true, index + 2),
            ("+", "+") | ("-", "-") if !self.all[index + 1].follows_space => {
                let end = self.semicolon(index);
                let is_prefix = index + 2 < end;
                let target =
                    if is_prefix { index + 2..end } else { self.target_start(index)..index };
                return Some(Assignment {
                    target,
                    is_blocking: true,
                    is_update: true,
                    value: end..end,
                });
            }
            _ => return None,
        };
        if &self[start] == "#" {
            start = self.after_timing(start);
        }
        let (target, value) = (self.target_start(index)..index, start..self.semicolon(start));
        Some(Assignment { target, is_blocking: &self[index] != "<=", is_update, value })
    }

    /// Goes back over `name[i][j]`, `name.field` or `{…}`.
    fn target_start(&self, end: usize) -> usize {
        let mut start = end;
        while let Some(last) = start.checked_sub(1) {
            start = self.partner(last).min(last);
            if &self[start] != "[" && (start == 0 || &self[start - 1] != ".") {
                break;
            }
            start -= usize::from(&self[start] != "[");
        }
        start
    }

    /// The variables that a target writes, without those that only index them.
    pub fn written(&self, target: &Span) -> impl Iterator<Item = usize> + use<'_, 'a> {
        let is_list = &self[target.start] == "{";
        let span = if is_list { self.inside(target.start) } else { target.clone() };
        self.outermost(span).filter(|&index| self.is_variable(index))
    }

    /// A name that is not a field or the port of an instance.
    pub fn is_variable(&self, index: usize) -> bool {
        is_name(&self[index]) && (index == 0 || &self[index - 1] != ".")
    }
}

/// Whether one of [`Tokens::ends`] is written as a plain 0.
pub fn is_zero(end: &str) -> bool {
    end.trim_matches(['(', ' ', ')']) == "0"
}

/// Splits off `(* … *)`, which `@(*)` is not.
fn attribute<'t>(text: &mut &'t str) -> Option<&'t str> {
    let mut rest = text.strip_prefix("(*").filter(|rest| is_name(rest.trim_start()))?;
    while !rest.starts_with("*)") {
        next_piece(&mut rest)?;
    }
    let (attribute, after) = text.split_at(text.len() - rest.len() + 2);
    *text = after;
    Some(attribute)
}

/// Whether a token is an attribute that sets this name.
pub fn sets(token: &str, name: &str) -> bool {
    let list = token.strip_prefix("(*").and_then(|token| token.strip_suffix("*)"));
    let mut entries = list.into_iter().flat_map(|list| list.split(','));
    entries.any(|entry| entry.split('=').next().is_some_and(|key| key.trim() == name))
}
