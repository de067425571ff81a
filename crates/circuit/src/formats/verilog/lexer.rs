//! Verilog's tokens, as far as the preprocessor and the rewriting need to tell them apart.

pub const DIRECTIONS: [&str; 3] = ["input", "output", "inout"];
pub const EDGES: [&str; 2] = ["posedge", "negedge"];
/// The width of an `integer`, and the least of a number that is written with none.
pub const INTEGER_BITS: usize = 32;

/// The operators that are not safely read a character at a time.
const OPERATORS: [&str; 14] =
    ["<<<=", ">>>=", "===", "!==", "<<=", ">>=", "==", "!=", "<=", ">=", "+:", "-:", "::", "'{"];

/// Splits off white space, a comment, a string, a word, a directive, a number or an operator.
/// A comment or a string that is never closed takes the rest of the text or of its line.
pub fn next_piece<'a>(text: &mut &'a str) -> Option<&'a str> {
    let rest = *text;
    let run = |from: usize, test: fn(char) -> bool| {
        rest[from..].find(|character| !test(character)).map_or(rest.len(), |end| from + end)
    };
    let length = match rest.as_bytes() {
        [] => return None,
        [b'\n', ..] => 1,
        [b'/', b'/', ..] => run(2, |character| character != '\n'),
        [b'/', b'*', ..] => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
        [b'"', ..] => string_length(rest.as_bytes()),
        [b'`', b'\\', b'`', b'"', ..] => 4,
        [b'`', b'`' | b'"', ..] => 2,
        [b'\\', ..] => run(1, |character| !character.is_whitespace()),
        [b'\'', b'a'..=b'z' | b'A'..=b'Z', ..] | [b'`', ..] => run(1, is_in_word),
        _ if rest.starts_with(is_in_word) => run(0, is_in_word),
        _ if rest.starts_with(is_blank) => run(0, is_blank),
        _ => match OPERATORS.iter().find(|operator| rest.starts_with(**operator)) {
            Some(operator) => operator.len(),
            None => rest.ceil_char_boundary(1),
        },
    };
    let (piece, after) = rest.split_at(length);
    *text = after;
    Some(piece)
}

fn string_length(bytes: &[u8]) -> usize {
    let mut position = 1;
    while let Some(&byte) = bytes.get(position) {
        match byte {
            b'"' => return position + 1,
            b'\n' => return position,
            b'\\' => position += 2,
            _ => position += 1,
        }
    }
    bytes.len()
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character == '$'
}

/// A byte order mark is left inside a file that was joined from several.
fn is_blank(character: char) -> bool {
    character != '\n' && character.is_whitespace() || character == '\u{feff}'
}

pub fn is_space(piece: &str) -> bool {
    piece == "\n" || piece.starts_with(is_blank)
}

pub fn is_comment(piece: &str) -> bool {
    piece.starts_with("//") || piece.starts_with("/*")
}

/// An identifier or a keyword.
pub fn is_name(piece: &str) -> bool {
    piece.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_' || first == '\\')
}

/// A decimal number, or the width of one such as `8'hff`.
pub fn is_number(piece: &str) -> bool {
    piece.starts_with(|first: char| first.is_ascii_digit())
}

/// `\a` and `a` are one name.
pub fn unescaped(name: &str) -> &str {
    name.strip_prefix('\\').unwrap_or(name).trim_end()
}

/// Any text as a string literal.
pub fn string_literal(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

/// That of the letter in a number such as `8'hff`.
pub fn radix_of(base: &str) -> Option<u32> {
    let radices = [("b", 2), ("o", 8), ("d", 10), ("h", 16)];
    radices.iter().find(|(letter, _)| letter.eq_ignore_ascii_case(base)).map(|&(_, radix)| radix)
}

/// How many bits hold these digits' number: exactly, up to 128.
pub fn bits_in(digits: &str, radix: u32) -> usize {
    match u128::from_str_radix(digits, radix) {
        Ok(number) => (u128::BITS - number.leading_zeros()) as usize,
        Err(_) => digits.len() * radix.next_power_of_two().ilog2() as usize,
    }
}
