//! The nets and variables that a stretch of source declares.

use hashbrown::HashMap;

use super::lexer::is_name;
use super::tokens::{Span, Tokens, is_zero};

const DECLARING: [&str; 8] = ["input", "output", "inout", "wire", "reg", "logic", "bit", "tri"];

/// How many packed dimensions a type of the user's counts as: it may have any number.
const SEVERAL: usize = 2;

/// The bits of a type that is a signed integer unless it says otherwise.
pub fn integer_width(keyword: &str) -> Option<u32> {
    match keyword {
        "byte" => Some(8),
        "shortint" => Some(16),
        "int" | "integer" => Some(32),
        "longint" => Some(64),
        _ => None,
    }
}

#[derive(Clone, Default)]
pub struct Declared {
    pub is_integer: bool,
    /// Its type, such as `bit` or `int`, has no `x`.
    pub is_two_state: bool,
    /// Unknown for a type of the user's, and if two declarations of the name differ.
    pub is_signed: Option<bool>,
    /// An expression for the bits of a word. Unknown likewise, and for several packed dimensions.
    pub width: Option<String>,
    /// Its bits are numbered otherwise than down to 0.
    pub is_renumbered: bool,
    /// What is in the brackets after its name. Empty too if two declarations of the name differ.
    pub array_ranges: Vec<Span>,
    /// How many indices pick one bit of it.
    pub dimensions: usize,
    /// It is a port, or an argument of a function or a task.
    pub is_port: bool,
    /// Where its name stands in each declaration.
    pub positions: Vec<usize>,
}

pub type Declarations<'t> = HashMap<&'t str, Declared>;

/// Those that start at any of these positions.
pub fn declarations<'t>(
    tokens: &'t Tokens,
    positions: impl Iterator<Item = usize>,
) -> Declarations<'t> {
    let mut found = Declarations::new();
    let is_keyword = |index: usize| {
        (DECLARING.contains(&&tokens[index]) || integer_width(&tokens[index]).is_some())
            && &tokens[index + 1] != "'"
    };
    for keyword in positions.filter(|&index| is_keyword(index) || starts_typed_array(tokens, index))
    {
        if ["parameter", "localparam", "function", "automatic"].contains(&&tokens[keyword - 1]) {
            continue;
        }
        let goes_on = |&index: &usize| ![";", ")"].contains(&&tokens[index]) && !is_keyword(index);
        let is_integer = ["integer", "int"].contains(&&tokens[keyword]);
        let is_two_state =
            ["bit", "byte", "shortint", "int", "longint"].contains(&&tokens[keyword]);
        let is_port = [keyword - 1, keyword]
            .iter()
            .any(|&index| ["input", "output", "inout", "(", ","].contains(&&tokens[index]));
        let (mut packed, mut is_signed, mut width) = match integer_width(&tokens[keyword]) {
            Some(width) => (1, Some(true), Some(width.to_string())),
            None if is_keyword(keyword) => (0, Some(false), Some("1".to_owned())),
            None => (SEVERAL, None, None),
        };
        let (mut is_named, mut is_value, mut is_renumbered) = (false, false, false);
        for index in tokens.outermost(keyword + 1..tokens.all.len()).take_while(goes_on) {
            match &tokens[index] {
                "," => is_value = false,
                _ if is_value => {}
                "=" => is_value = true,
                sign @ ("signed" | "unsigned") => is_signed = Some(sign == "signed"),
                "[" if !is_named => {
                    width = (packed == 0).then(|| tokens.length(tokens.inside(index)));
                    is_renumbered |= !is_zero(&tokens.ends(tokens.inside(index))[1]);
                    packed += 1;
                }
                // A name before a name is a type of the user's.
                name if is_name(name) && is_name(&tokens[index + 1]) => {
                    (packed, is_signed, width) = (packed + SEVERAL, None, None)
                }
                name if is_name(name) => {
                    is_named = true;
                    let array_ranges =
                        Vec::from_iter(tokens.selects(index).map(|opener| tokens.inside(opener)));
                    let declared = Declared {
                        is_integer,
                        is_two_state,
                        is_signed,
                        width: width.clone(),
                        is_renumbered,
                        dimensions: packed + array_ranges.len(),
                        array_ranges,
                        ..Declared::default()
                    };
                    let texts = |of: &Declared| {
                        Vec::from_iter(
                            of.array_ranges.iter().map(|range| tokens.text(range.clone())),
                        )
                    };
                    let entry = found.entry(name).or_insert_with(|| declared.clone());
                    entry.is_port |= is_port;
                    entry.is_two_state |= is_two_state;
                    entry.is_signed = entry.is_signed.filter(|_| entry.is_signed == is_signed);
                    entry.width.take_if(|known| Some(&*known) != width.as_ref());
                    entry.positions.push(index);
                    entry.dimensions = entry.dimensions.max(declared.dimensions);
                    if texts(entry) != texts(&declared) {
                        entry.array_ranges.clear();
                    }
                }
                _ => {}
            }
        }
    }
    found
}

/// Whether this is the type in a statement such as `word_t memory [4];`.
fn starts_typed_array(tokens: &Tokens, kind: usize) -> bool {
    &tokens[kind + 2] == "["
        && is_name(&tokens[kind])
        && is_name(&tokens[kind + 1])
        && !["return", "typedef"].contains(&&tokens[kind])
        && (["::", ";", "begin", "generate"].contains(&&tokens[kind - 1])
            || tokens[kind - 1].starts_with("end"))
        && !DECLARING.contains(&&tokens[kind + 1])
        && [";", ","].contains(&&tokens[tokens.after_selects(kind + 1)])
}
