//! Respells the expressions that Yosys would give another sign or width than a simulator does.

use hashbrown::{HashMap, HashSet};

use super::declarations::{Declarations, declarations};
use super::edits::Edits;
use super::lexer::{DIRECTIONS, INTEGER_BITS, bits_in, is_name, is_number, radix_of};
use super::outline::Definition;
use super::tokens::{Assignment, Span, Tokens};
use super::types::is_lone_fill;

struct Corrector<'c, 'a> {
    tokens: &'c Tokens<'a>,
    signals: Declarations<'c>,
    /// By the name of each function and task.
    argument_widths: HashMap<&'c str, Vec<Option<String>>>,
    edits: &'c mut Edits,
}

pub fn apply(tokens: &Tokens, module: &Definition, edits: &mut Edits) {
    let (signals, routines) =
        (declarations(tokens, module.head..module.end), module.routines(tokens));
    let of_routine =
        |routine| (&tokens[tokens.routine_name(routine)], argument_widths(tokens, routine));
    let argument_widths = routines.iter().map(of_routine).collect();
    let mut corrector = Corrector { tokens, signals, argument_widths, edits };
    let mut written_words = HashSet::new();
    for body in module.procedures(tokens) {
        for assignment in tokens.assignments(body) {
            if !assignment.is_update {
                corrector.widen_value(&assignment);
            }
            // Yosys cannot write part of a memory's word at a signed index.
            written_words.extend(tokens.outermost(assignment.target).skip(2));
        }
    }
    corrector.keep_sign_of_parameters(module);
    for index in module.head..module.end {
        if &tokens[index] == "[" && !written_words.contains(&index) {
            corrector.keep_sign_of_ends(index);
        } else if &tokens[index] == "$bits" {
            corrector.measure_select(index);
        } else if &tokens[index + 1] == "(" {
            corrector.widen_constant_arguments(index);
        }
    }
}

impl Corrector<'_, '_> {
    /// Yosys gives a `parameter signed` with no range the sign of whatever it is set to.
    fn keep_sign_of_parameters(&mut self, module: &Definition) {
        let (tokens, all) = (self.tokens, module.head..module.end);
        let is_declaration = |&index: &usize| {
            &tokens[index] == "parameter"
                && &tokens[index + 1] == "signed"
                && &tokens[index + 3] == "="
        };
        let names = all.clone().filter(is_declaration).map(|index| &tokens[index + 2]);
        let names: HashSet<&str> = names.filter(|name| !self.signals.contains_key(name)).collect();
        for index in all.filter(|&index| names.contains(&tokens[index])) {
            if tokens.is_variable(index) && !["[", "=", "'"].contains(&&tokens[index + 1]) {
                self.edits.replace_token(index, format!("$signed({} )", &tokens[index]));
            }
        }
    }

    /// Yosys takes the value that is assigned to part of a memory's word as unsigned and at its own
    /// width, and 0.23 loses the sign at any index that varies. So it is worked out first.
    fn widen_value(&mut self, Assignment { target, value, .. }: &Assignment) {
        let (tokens, name) = (self.tokens, &self.tokens[target.start]);
        let selects = Vec::from_iter(tokens.outermost(target.start + 1..target.end));
        let dimensions = match self.signals.get(name) {
            Some(declared) => declared.dimensions,
            None => self.argument_widths.contains_key(name).into(),
        };
        let Some(&last) = selects.last().filter(|_| selects.len() == dimensions) else { return };
        let select = tokens.inside(last);
        let has = |word: &str| tokens.find(select.clone(), &[word]).is_some();
        let may_float = value
            .clone()
            .any(|index| tokens[index].starts_with('\'') && tokens[index].contains(['z', 'Z']));
        // Only through these operators does a sign reach the lowest bit.
        let minds_sign = value.clone().any(|index| ["/", "%", ">", "*"].contains(&&tokens[index]));
        let is_range = has(":") && !has("?");
        let width = match tokens.find(select.clone(), &["+:", "-:"]) {
            _ if may_float || &tokens[last] != "[" => return,
            Some(colon) => tokens.text(colon + 1..select.end),
            None if is_range && dimensions > 1 => tokens.length(select),
            None if minds_sign && !has(":") => "1".to_owned(),
            None => return,
        };
        self.edits.insert_before(value.start, "$unsigned((");
        self.edits.insert_before(value.end, &format!(") | {})", signed_zero(&width)));
    }

    /// Yosys works out the ends of `word[index -: width]` with no sign, and so loses a part that
    /// lies partly below bit 0.
    fn keep_sign_of_ends(&mut self, opener: usize) {
        let (tokens, select) = (self.tokens, self.tokens.inside(opener));
        if let Some(colon) = tokens.find(select.clone(), &["+:", "-:"])
            && (select.start..colon).any(|index| self.signals.contains_key(&tokens[index]))
        {
            self.guard_division(select.start..colon);
            self.make_integer(colon + 1..select.end);
        }
    }

    /// Yosys finds the width of a part by taking every signal in its index as 0, and gets 1 if that
    /// divides by zero. An index far out of range does what an unknown one does.
    fn guard_division(&mut self, index: Span) {
        let tokens = self.tokens;
        let mut divisors = index.clone().skip_while(|&token| !["/", "%"].contains(&&tokens[token]));
        let is_guarded = divisors.any(|token| self.signals.contains_key(&tokens[token]));
        if is_guarded {
            self.edits.insert_before(
                index.start,
                &format!("(^({}) === 1'bx ? -(1 << 30) :", tokens.text(index.clone())),
            );
        }
        self.make_integer(index.clone());
        if is_guarded {
            self.edits.insert_before(index.end, ")");
        }
    }

    /// Yosys 0.23 gives the `$bits` of a whole variable for any part of it, and 0.69 refuses some.
    fn measure_select(&mut self, call: usize) {
        let (tokens, argument) = (self.tokens, self.tokens.inside(call + 1));
        let selects = tokens.outermost(argument.clone()).filter(|&index| &tokens[index] == "[");
        if let Some(declared) = self.signals.get(&tokens[argument.start])
            && selects.count() >= declared.array_ranges.len().max(1)
        {
            self.edits.wrap(argument, "{", "}");
        }
    }

    fn make_integer(&mut self, span: Span) {
        let [before, after] = as_integer(self.tokens, &span);
        self.edits.insert_before(span.start, &before);
        self.edits.insert_before(span.end, &after);
    }

    /// Yosys works a constant argument out at its own width, and not at that of what takes it.
    fn widen_constant_arguments(&mut self, name: usize) {
        let tokens = self.tokens;
        let Some(widths) = self.argument_widths.get(&tokens[name]) else { return };
        for (argument, width) in
            tokens.split_at_commas(tokens.inside(name + 1)).into_iter().zip(widths)
        {
            let is_constant =
                argument.clone().all(|index| !self.signals.contains_key(&tokens[index]));
            let can_overflow = argument
                .clone()
                .any(|index| ["+", "-", "*", "<", "~", "'"].contains(&&tokens[index]));
            if let Some(width) = width
                .as_ref()
                .filter(|_| is_constant && can_overflow && &tokens[argument.start] != ".")
            {
                if is_lone_fill(tokens, argument.start) {
                    self.edits.replace(argument.clone(), "~1'b0");
                }
                self.edits.insert_before(argument.start, "(");
                self.edits.insert_before(argument.end, &format!(") + {}", signed_zero(width)));
            }
        }
    }
}

/// An operand that widens its expression, and leaves it its sign.
fn signed_zero(width: &str) -> String {
    format!("$signed({{({width}){{1'b0}}}})")
}

/// What makes an expression signed and at least 32 bits wide, and keeps the value that it has alone.
pub fn as_integer(tokens: &Tokens, span: &Span) -> [String; 2] {
    [
        format!("($signed({{({}) < 1'sb0, $unsigned(", tokens.text(span.clone())),
        ")}) + 0)".to_owned(),
    ]
}

/// Yosys extends a number with no width by its highest bit, so that `'hffffffff` would be all ones in
/// 64 bits, and 0.69 does not cut one that is assigned to a single bit.
pub fn size_numbers(tokens: &Tokens, edits: &mut Edits) {
    let is_unsized = |&index: &usize| {
        tokens[index].starts_with('\'')
            && !is_number(&tokens[index - 1])
            && (tokens.all[index].follows_space
                || !is_name(&tokens[index - 1]) && &tokens[index - 1] != ")")
    };
    let width = |index: usize| {
        let (base, digits) =
            tokens[index][1..].trim_start_matches(['s', 'S']).split_at_checked(1)?;
        let digits = if digits.is_empty() { &tokens[index + 1] } else { digits }.replace('_', "");
        let radix =
            radix_of(base).filter(|&radix| digits.chars().all(|digit| digit.is_digit(radix)))?;
        Some(bits_in(&digits, radix))
    };
    for index in (1..tokens.all.len()).filter(is_unsized) {
        if let Some(width) = width(index).map(|bits| bits.max(INTEGER_BITS)) {
            edits.replace_token(index, format!("{width}{}", &tokens[index]));
        }
    }
}

/// For each argument of a function or a task, an expression for its width if that is plain to see.
fn argument_widths(tokens: &Tokens, routine: &Span) -> Vec<Option<String>> {
    let mut widths = Vec::new();
    for direction in routine.clone().filter(|&index| DIRECTIONS.contains(&&tokens[index])) {
        let mut width = None;
        let goes_on = |&index: &usize| {
            ![";", ")"].contains(&&tokens[index]) && !DIRECTIONS.contains(&&tokens[index])
        };
        for index in tokens.outermost(direction + 1..routine.end).take_while(goes_on) {
            if ["integer", "int"].contains(&&tokens[index]) {
                width = Some(INTEGER_BITS.to_string());
            } else if &tokens[index] == "[" {
                width = Some(tokens.length(tokens.inside(index)));
            } else if is_name(&tokens[index]) && [",", ";", ")"].contains(&&tokens[index + 1]) {
                widths.push(width.clone());
            }
        }
    }
    widths
}
