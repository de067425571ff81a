//! `$readmemh` and `$readmemb`.
//!
//! A file's name may be any constant expression, so only Yosys can work it out. Each call is made to
//! ask for a name that cannot exist; we then find and check that file, and run Yosys again with it.

use std::fmt::Write;

use super::edits::Edits;
use super::lexer::{is_comment, is_space, next_piece, string_literal};
use super::outline::Definition;
use super::project::{Place, Project};
use super::tokens::{Assignment, Span, Tokens};
use crate::formats::error::{Result, bail, quoted};

/// What follows a missing file's name in Yosys's error, before the number of the call.
const MISSING: &str = ":oxtorus-call-";

struct Call {
    /// Up to its closing parenthesis.
    span: Span,
    arguments: Vec<Span>,
    /// Yosys lets an assignment in an `initial` block win over a file, even a later one.
    follows_assignment: bool,
    /// Each file that it has asked for: the name, and the words and `@` addresses.
    files: Vec<(String, Vec<String>)>,
}

#[derive(Default)]
pub struct MemoryFiles {
    calls: Vec<Call>,
}

impl MemoryFiles {
    pub fn find_calls(
        &mut self,
        tokens: &Tokens,
        module: &Definition,
        edits: &mut Edits,
        project: &mut Project,
    ) {
        let is_call = |&index: &usize| {
            ["$readmemh", "$readmemb"].contains(&&tokens[index]) && &tokens[index + 1] == "("
        };
        let starts = Vec::from_iter((module.head..module.end).filter(is_call));
        if starts.is_empty() {
            return;
        }
        let (mut initials, routines) = (module.processes(tokens), module.routines(tokens));
        initials.retain(|process| process.keyword == "initial");
        let procedures = initials.iter().map(|process| &process.body).chain(&routines);
        let assignments =
            Vec::from_iter(procedures.flat_map(|body| tokens.assignments(body.clone())));
        let is_in_routine = |index: usize| routines.iter().any(|routine| routine.contains(&index));
        // The `initial` block around a token, and whether a generate construct holds that.
        let block_of = |index: usize| {
            let block = initials.iter().find(|process| process.span.contains(&index))?;
            let is_direct =
                tokens.outermost(module.head..module.end).any(|token| token == block.span.start)
                    && ![")", "else"].contains(&&tokens[block.span.start - 1]);
            Some((block.span.clone(), !is_direct))
        };
        for start in starts {
            let arguments = tokens.split_at_commas(tokens.inside(start + 1));
            let Some(memory) = arguments.get(1).map(|memory| &tokens[memory.start]) else {
                continue;
            };
            let mut warn = |doubt: &str| {
                project.warn(tokens.place(start), format!("{} {doubt}", quoted(memory)));
            };
            let mut follows_assignment = false;
            for Assignment { target, is_blocking, is_update, value } in &assignments {
                if !tokens.written(target).any(|index| &tokens[index] == memory) {
                    continue;
                }
                // A task runs where it is called, wherever it stands.
                let may_be_earlier =
                    target.start < start || is_in_routine(start) || is_in_routine(target.start);
                let reads_memory =
                    *is_update || value.clone().any(|index| &tokens[index] == memory);
                follows_assignment |= may_be_earlier || reads_memory;
                if target.start < start && !is_blocking && !is_in_routine(target.start) {
                    warn(
                        "is assigned with `<=` before this call: the file wins in the circuit, and `<=` in a simulator",
                    );
                }
                if let (Some((own, own_is_generated)), Some((other, other_is_generated))) =
                    (block_of(start), block_of(target.start))
                    && own != other
                    && (own_is_generated || other_is_generated)
                {
                    warn(
                        "is also assigned in another `initial` block, and a simulator may run either first",
                    );
                    // Yosys puts generated blocks last, so this becomes one to keep its place.
                    if !own_is_generated && may_be_earlier {
                        edits.replace_token(own.start, "if (1) initial");
                    }
                }
            }
            self.calls.push(Call {
                span: start..tokens.after(start + 1),
                arguments,
                follows_assignment,
                files: Vec::new(),
            });
        }
    }

    /// Rewrites the calls, and returns the name and the text of each file that they then read.
    pub fn rewrite(&self, tokens: &Tokens, edits: &mut Edits) -> Vec<(String, String)> {
        let mut copies = Vec::new();
        for (number, call) in self.calls.iter().enumerate() {
            let (task, name) = (&tokens[call.span.start], tokens.text(call.arguments[0].clone()));
            let rest = tokens.text(call.arguments[0].end..call.span.end);
            let mut text = String::from("begin ");
            for (known, entries) in &call.files {
                let load = if call.follows_assignment {
                    call.as_assignments(tokens, entries)
                } else {
                    let copy = format!("memory-{}", copies.len());
                    copies.push((copy.clone(), entries.join("\n") + "\n"));
                    format!("{task}(\"{copy}\" {rest};")
                };
                text +=
                    &format!("if (({name}) == {}) begin {load} end else ", string_literal(known));
            }
            text += &format!("{task}({{{name}, \"{MISSING}{number}\"}} {rest}; end");
            edits.replace(call.span.start..call.span.end + 1, text);
        }
        copies
    }

    /// Reads the file that Yosys's error asks for. Returns false if it is about something else.
    pub fn supply(&mut self, error: &str, tokens: &Tokens, project: &mut Project) -> Result<bool> {
        let request = error.split_once("Can not open file `").and_then(|(_, rest)| {
            let (name, rest) = rest.rsplit_once(MISSING)?;
            Some((name, self.calls.get_mut(rest.split('`').next()?.parse::<usize>().ok()?)?))
        });
        let Some((name, call)) = request else { return Ok(false) };
        let place = tokens.place(call.span.start);
        if call.files.iter().any(|(known, _)| known == name) {
            bail!(
                0,
                "{}: the file's name {} is padded with zero bytes",
                project.show(place),
                quoted(name)
            );
        }
        let (start, text) = project.open_named(name.trim_start(), place)?;
        let radix = if &tokens[call.span.start] == "$readmemh" { 16 } else { 2 };
        let entries = entries(&text, radix, start, project)?;
        if entries.is_empty() {
            project.warn(place, format!("{} has no words", quoted(name)));
        }
        call.files.push((name.to_owned(), entries));
        Ok(true)
    }
}

impl Call {
    fn as_assignments(&self, tokens: &Tokens, entries: &[String]) -> String {
        let argument = |position: usize| {
            self.arguments.get(position).map(|span| format!("({})", tokens.text(span.clone())))
        };
        let memory = tokens.text(self.arguments[1].clone());
        let start = argument(2).unwrap_or(format!("$low({memory})"));
        let base = if &tokens[self.span.start] == "$readmemh" { 'h' } else { 'b' };
        let (mut text, mut origin, mut count) = (String::new(), start.clone(), 0);
        let mut addresses: Option<(u64, u64)> = None;
        for entry in entries {
            if let Some(address) = entry.strip_prefix('@') {
                (origin, count) = (format!("32'sh{address}"), 0);
                let address = u64::from_str_radix(address, 16).unwrap_or(u64::MAX);
                let (low, high) = addresses.unwrap_or((address, address));
                addresses = Some((low.min(address), high.max(address)));
                continue;
            }
            let word = format!("{}'{base}{entry}", 4 * entry.len());
            // A simulator stops at the first `@` that is outside the range.
            if let (Some((low, high)), Some(first)) = (addresses, argument(2)) {
                let last = argument(3).unwrap_or(format!("64'd{high} + {first}"));
                let is_within =
                    |from: &str, to: &str| format!("{from} <= 64'd{low} && 64'd{high} <= {to}");
                let _ = write!(
                    text,
                    "if ({} || {}) ",
                    is_within(&first, &last),
                    is_within(&last, &first)
                );
            }
            let _ = match argument(3) {
                None => write!(text, "{memory}[{origin} + {count}] = {word}; "),
                Some(finish) => write!(
                    text,
                    "if ({start} > {finish} ? {origin} >= {finish} + {count} : {origin} + {count} <= {finish}) \
                     {memory}[{start} > {finish} ? {origin} - {count} : {origin} + {count}] = {word}; "
                ),
            };
            count += 1;
        }
        text
    }
}

/// The words and addresses of a file. Yosys would read anything else as some number.
fn entries(mut text: &str, radix: u32, mut place: Place, project: &Project) -> Result<Vec<String>> {
    let (mut entries, mut mark) = (Vec::new(), "");
    while let Some(piece) = next_piece(&mut text) {
        place.line += piece.matches('\n').count() as u32;
        if is_space(piece) || is_comment(piece) {
            continue;
        } else if piece == "@" && mark.is_empty() {
            mark = "@";
            continue;
        }
        let digits = piece.replace('_', "");
        let is_valid = |digit: char| {
            if mark.is_empty() {
                digit.is_digit(radix) || "xXzZ".contains(digit)
            } else {
                digit.is_ascii_hexdigit()
            }
        };
        if digits.is_empty() || !digits.chars().all(is_valid) {
            return Err(project.error(
                place,
                format!("expected a word in base {radix}, found {}", quoted(piece)),
            ));
        }
        entries.push(format!("{}{digits}", std::mem::take(&mut mark)));
    }
    Ok(entries)
}
