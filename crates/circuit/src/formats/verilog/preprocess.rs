//! Includes, macros and conditions.
//!
//! Yosys could do this itself, but the source must be rewritten between this step and its parser,
//! and every file must be found and decoded in the same way.

use hashbrown::HashMap;

use super::lexer::{is_comment, is_name, is_space, next_piece, string_literal};
use super::macros::Macro;
use super::project::{Place, Project};
use crate::formats::error::{Result, bail, quoted};

/// How deep includes and macros may be inside one another.
const MOST_NESTED: usize = 200;
/// The most text that macros and includes may add.
const MOST_ADDED_BYTES: usize = 256 << 20;
/// What an expansion counts as beyond its text, so that empty ones cannot go on for ever.
const BYTES_AN_EXPANSION: usize = 16;

/// Yosys defines these. Designs use them to hide what only a simulator can run.
const PREDEFINED: [&str; 2] = ["SYNTHESIS", "YOSYS"];

/// Directives that do not change what a circuit computes, with how many pieces follow each.
const IGNORED: [(&str, usize); 13] = [
    ("celldefine", 0),
    ("endcelldefine", 0),
    ("begin_keywords", 1),
    ("end_keywords", 0),
    ("unconnected_drive", 1),
    ("nounconnected_drive", 0),
    ("line", 3),
    ("pragma", usize::MAX),
    ("default_decay_time", 1),
    ("delay_mode_distributed", 0),
    ("delay_mode_path", 0),
    ("delay_mode_unit", 0),
    ("delay_mode_zero", 0),
];

/// Source with no comments, and no directives but `` `default_nettype ``.
#[derive(Default)]
pub struct Expanded {
    pub text: String,
    /// Where each of its lines came from.
    pub places: Vec<Place>,
}

impl Expanded {
    fn push(&mut self, piece: &str, place: Place) {
        if self.places.last() != Some(&place) || piece.contains('\n') {
            self.text.extend(self.places.last().map(|_| '\n'));
            self.places.push(place);
        }
        self.text.extend(piece.split('\n'));
    }
}

/// One of the files given, at any stage on its way to Yosys.
pub struct Source {
    pub expanded: Expanded,
    pub is_system_verilog: bool,
}

/// An open `` `ifdef ``.
struct Condition {
    place: Place,
    is_active: bool,
    /// An earlier branch was taken, or the whole is inside one that is not.
    is_settled: bool,
}

pub struct Preprocessor<'p, 'o> {
    pub project: &'p mut Project<'o>,
    macros: HashMap<String, Macro>,
    /// The predefined macros that have been neither warned of nor defined again.
    unannounced: Vec<&'static str>,
    conditions: Vec<Condition>,
    /// Where the open `translate_off` comment is.
    hidden_since: Option<Place>,
    added_bytes: usize,
    output: Expanded,
}

impl<'p, 'o> Preprocessor<'p, 'o> {
    pub fn new(project: &'p mut Project<'o>, defines: &[(String, String)]) -> Result<Self> {
        let mut preprocessor = Self {
            project,
            macros: PREDEFINED.iter().map(|&name| (name.into(), Macro::plain("1"))).collect(),
            unannounced: PREDEFINED.to_vec(),
            conditions: Vec::new(),
            hidden_since: None,
            added_bytes: 0,
            output: Expanded::default(),
        };
        for (name, value) in defines {
            if !is_name(name) || next_piece(&mut &**name) != Some(name) {
                bail!(0, "expected the name of a macro, found {}", quoted(name));
            }
            preprocessor.define(name, Macro::plain(value));
        }
        Ok(preprocessor)
    }

    /// One source file. Its macros stay defined for the next.
    pub fn expand(&mut self, text: &str, start: Place) -> Result<Expanded> {
        self.read(text, start, true, 0)?;
        if let Some(open) = self.conditions.last() {
            return Err(self.project.error(open.place, "this `ifdef has no `endif"));
        } else if let Some(place) = self.hidden_since {
            return Err(self.project.error(place, "this translate_off has no translate_on"));
        }
        Ok(std::mem::take(&mut self.output))
    }

    fn define(&mut self, name: &str, definition: Macro) {
        self.unannounced.retain(|predefined| *predefined != name);
        self.macros.insert(name.to_owned(), definition);
    }

    fn is_active(&self) -> bool {
        self.conditions.last().is_none_or(|condition| condition.is_active)
    }

    /// All of a macro's text stands at the line that uses it.
    fn read(
        &mut self,
        mut text: &str,
        mut place: Place,
        is_file: bool,
        depth: usize,
    ) -> Result<()> {
        if depth > 0 {
            self.added_bytes += text.len() + BYTES_AN_EXPANSION;
        }
        if depth > MOST_NESTED {
            let message = format!("includes or macros are nested more than {MOST_NESTED} deep");
            return Err(self.project.error(place, message + "; does one use itself?"));
        } else if self.added_bytes > MOST_ADDED_BYTES {
            let limit = MOST_ADDED_BYTES >> 20;
            let message = format!("includes and macros expand to over the limit of {limit} MiB");
            return Err(self.project.error(place, message));
        }
        loop {
            let before = text;
            let Some(piece) = next_piece(&mut text) else { return Ok(()) };
            if let Some(name) = piece.strip_prefix('`') {
                self.directive(name, &mut text, place, depth)?;
            } else if is_comment(piece) {
                self.comment(piece, place)?;
            } else {
                self.write(if is_space(piece) { " " } else { piece }, place);
            }
            let read = &before[..before.len() - text.len()];
            place.line += if is_file { read.matches('\n').count() as u32 } else { 0 };
        }
    }

    fn write(&mut self, piece: &str, place: Place) {
        if self.is_active() && self.hidden_since.is_none() {
            self.output.push(piece, place);
        }
    }

    /// Dropping a comment drops `full_case` and `parallel_case`, which a simulator ignores too.
    fn comment(&mut self, comment: &str, place: Place) -> Result<()> {
        if comment.starts_with("/*") && !comment[2..].ends_with("*/") {
            return Err(self.project.error(place, "this comment is never closed"));
        }
        let mut words = comment[2..].trim_end_matches("*/").split_whitespace();
        if self.is_active() && matches!(words.next(), Some("synopsys" | "synthesis")) {
            match words.next() {
                Some("translate_off") if self.hidden_since.is_none() => {
                    self.project.warn(
                        place,
                        "what follows translate_off is left out, though a simulator runs it",
                    );
                    self.hidden_since = Some(place);
                }
                Some("translate_on") => self.hidden_since = None,
                _ => {}
            }
        }
        self.write(" ", place);
        Ok(())
    }

    fn directive(&mut self, name: &str, text: &mut &str, place: Place, depth: usize) -> Result<()> {
        match name {
            "ifdef" | "ifndef" | "elsif" | "else" | "endif" => self.condition(name, text, place)?,
            "define" => {
                let name = self.name_after(name, text, place)?;
                let definition = Macro::parse(text);
                if self.is_active() {
                    self.define(name, self.of_macro(definition, name, place)?);
                }
            }
            _ if !self.is_active() => {}
            "undef" => drop(self.macros.remove(self.name_after(name, text, place)?)),
            "undefineall" => self.macros.clear(),
            "include" => {
                let name = self.included_name(text, place)?;
                let (start, included) = self.project.open_named(&name, place)?;
                self.read(&included, start, true, depth + 1)?;
            }
            "default_nettype" | "resetall" => {
                let is_strict = name != "resetall" && self.name_after(name, text, place)? == "none";
                self.write(
                    if is_strict { "`default_nettype none\n" } else { "`default_nettype wire\n" },
                    place,
                );
                self.write("\n", place);
            }
            "timescale" => {
                let is_part = |piece: &str| {
                    let unit = piece.trim_start_matches(|first: char| first.is_ascii_digit());
                    ["", "/", "s", "ms", "us", "ns", "ps", "fs"].contains(&unit)
                };
                while operand(&mut &**text).is_some_and(is_part) {
                    operand(text);
                }
            }
            "__LINE__" => self.write(&place.line.to_string(), place),
            "__FILE__" => {
                let file = &self.project.files[place.file as usize];
                self.write(&string_literal(&file.to_string_lossy()), place);
            }
            _ if self.macros.contains_key(name) => {
                let expanded = self.expansion(name, text, place)?;
                self.read(&expanded, place, false, depth + 1)?;
            }
            _ if let Some(&(_, operands)) = IGNORED.iter().find(|(known, _)| *known == name) => {
                std::iter::from_fn(|| operand(text)).take(operands).for_each(drop);
            }
            _ if self.hidden_since.is_some() => {}
            _ => drop(self.expansion(name, text, place)?),
        }
        Ok(())
    }

    fn condition(&mut self, directive: &str, text: &mut &str, place: Place) -> Result<()> {
        if directive.starts_with("if") {
            self.conditions.push(Condition {
                place,
                is_active: false,
                is_settled: !self.is_active(),
            });
        }
        let Some(open) = self.conditions.pop() else {
            return Err(self.project.error(place, format!("this `{directive} has no `ifdef")));
        };
        let holds = match directive {
            "endif" => return Ok(()),
            "else" => true,
            _ => {
                let name = self.name_after(directive, text, place)?;
                if !open.is_settled && self.unannounced.contains(&name) {
                    self.unannounced.retain(|predefined| *predefined != name);
                    self.project.warn(place, format!("{name} is defined here, but not in a simulator; give -D {name} to agree"));
                }
                self.macros.contains_key(name) != (directive == "ifndef")
            }
        };
        let (is_active, is_settled) = (holds && !open.is_settled, holds || open.is_settled);
        self.conditions.push(Condition { is_active, is_settled, ..open });
        Ok(())
    }

    fn name_after<'t>(&self, directive: &str, text: &mut &'t str, place: Place) -> Result<&'t str> {
        let name = operand(text).filter(|name| is_name(name));
        name.ok_or_else(|| self.project.error(place, format!("expected a name after `{directive}")))
    }

    fn included_name(&self, text: &mut &str, place: Place) -> Result<String> {
        let mut name = operand(text).unwrap_or_default().to_owned();
        if let Some(used) = name.strip_prefix('`') {
            name = self.expansion(used, text, place)?;
        } else if name == "<"
            && let Some((inside, after)) = text.split_once('>')
        {
            *text = after;
            return Ok(inside.to_owned());
        }
        match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
            Some(name) => Ok(name.to_owned()),
            None => {
                Err(self.project.error(place, "expected a file's name in quotes after `include"))
            }
        }
    }

    fn expansion(&self, name: &str, text: &mut &str, place: Place) -> Result<String> {
        let definition = self.macros.get(name).ok_or("is not defined; give it with -D");
        self.of_macro(definition.and_then(|definition| definition.expand(text)), name, place)
    }

    fn of_macro<T>(
        &self,
        result: std::result::Result<T, &str>,
        name: &str,
        place: Place,
    ) -> Result<T> {
        result.map_err(|fault| self.project.error(place, format!("macro {} {fault}", quoted(name))))
    }
}

/// The next piece on this line.
fn operand<'t>(text: &mut &'t str) -> Option<&'t str> {
    let mut pieces =
        std::iter::from_fn(|| if text.starts_with('\n') { None } else { next_piece(text) });
    pieces.find(|piece| !is_space(piece) && !is_comment(piece))
}
