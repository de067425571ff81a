//! Gives the top module's parameters other values, by rewriting their defaults.

use super::edits::Edits;
use super::lexer::{INTEGER_BITS, bits_in, is_number, radix_of, string_literal, unescaped};
use super::outline::Definition;
use super::tokens::{Span, Tokens};
use crate::formats::error::{Result, bail, listed, quoted};

pub fn set(
    tokens: &Tokens,
    top: &Definition,
    given: &[(String, String)],
    edits: &mut Edits,
) -> Result<()> {
    let declared = declared(tokens, top);
    for (name, value) in given {
        let Some((_, default)) = declared.iter().find(|(declared, _)| declared == name) else {
            let known = listed(declared.iter().map(|(name, _)| *name));
            bail!(
                0,
                "module {} has no parameter {}; it has {known}",
                quoted(top.name),
                quoted(name)
            );
        };
        let Some(literal) = literal(value.trim()) else {
            bail!(
                0,
                "expected a number such as -3, 0x2a or 8'hff, or a string in double quotes, for parameter {}, found {}",
                quoted(name),
                quoted(value)
            );
        };
        // A number in place of a string, or the reverse, would pass unnoticed.
        let is_word = literal.starts_with('"')
            && !value.trim().starts_with('"')
            && !value.contains(['.', '/']);
        if is_word && is_number(&tokens[default.start]) {
            bail!(
                0,
                "parameter {} is a number, but is given {}; a string needs double quotes",
                quoted(name),
                quoted(value)
            );
        }
        edits.replace(default.clone(), literal);
    }
    Ok(())
}

/// The name and the default of each parameter that is not local.
fn declared<'a>(tokens: &Tokens<'a>, top: &Definition) -> Vec<(&'a str, Span)> {
    let mut lists = Vec::new();
    for index in tokens.outermost(top.head..top.end) {
        match &tokens[index] {
            "#" if index == top.head + 1 || &tokens[index - 1] == ";" => {
                lists.push(tokens.inside(index + 1))
            }
            "parameter" => lists.push(index..tokens.semicolon(index)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    for list in lists {
        let mut is_local = false;
        for item in tokens.split_at_commas(list) {
            is_local = &tokens[item.start] == "localparam"
                || is_local && &tokens[item.start] != "parameter";
            let equals = tokens.find(item.clone(), &["="]);
            if let Some(equals) = equals.filter(|_| !is_local) {
                found.push((unescaped(tokens.all[equals - 1].text), equals + 1..item.end));
            }
        }
    }
    found
}

/// A user's value as Verilog. What starts like a number must be one, unless it is a file's name.
fn literal(value: &str) -> Option<String> {
    if let Some(text) = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        return Some(string_literal(text));
    }
    let magnitude = value.strip_prefix(['-', '+']).unwrap_or(value);
    let sign = if value.starts_with('-') { "-" } else { "" };
    let is_file_name = value.contains(['.', '/']) && value.ends_with(char::is_alphabetic);
    if value.parse::<f64>().is_ok() && value.contains('.') {
        return Some(value.to_owned());
    } else if is_file_name || !(is_number(magnitude) || magnitude.starts_with('\'')) {
        return Some(string_literal(value));
    }
    let magnitude = magnitude.replace('_', "").to_ascii_lowercase();
    let are_digits = |digits: &str, radix| {
        !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix))
    };
    if let Some((width, based)) = magnitude.split_once('\'') {
        let (base, digits) = based.strip_prefix('s').unwrap_or(based).split_at_checked(1)?;
        let radix = radix_of(base)?;
        let width = if width.is_empty() {
            bits_in(digits, radix).max(INTEGER_BITS).to_string()
        } else {
            width.to_owned()
        };
        return (are_digits(&width, 10) && are_digits(digits, radix))
            .then(|| format!("{sign}{width}'{based}"));
    }
    // A number with no width is a signed one of 32 bits, or of as many as it needs.
    let (base, radix, digits) = match magnitude.split_at_checked(2) {
        Some(("0x", digits)) => ('h', 16, digits),
        Some(("0b", digits)) => ('b', 2, digits),
        _ => ('d', 10, &*magnitude),
    };
    let width = (bits_in(digits, radix) + 1).max(INTEGER_BITS);
    are_digits(digits, radix).then(|| format!("{sign}{width}'s{base}{digits}"))
}
