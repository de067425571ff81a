//! Gives a loop's counter the width and sign that it is declared with. Yosys takes them from its value.

use super::declarations::{Declarations, Declared, declarations};
use super::edits::Edits;
use super::lexer::is_name;
use super::outline::Definition;
use super::project::Project;
use super::tokens::Tokens;
use crate::formats::error::quoted;

pub fn cast(tokens: &Tokens, module: &Definition, edits: &mut Edits, project: &mut Project) {
    let of_module = declarations(tokens, module.outside_procedures(tokens).into_iter());
    for procedure in module.procedures(tokens) {
        let of_procedure = declarations(tokens, procedure.clone());
        for keyword in procedure.filter(|&index| &tokens[index] == "for") {
            cast_in_loop(tokens, keyword, [&of_procedure, &of_module], edits, project);
        }
    }
}

/// The loop's head stays as it is, so that a counter that is too narrow still reaches its end.
fn cast_in_loop(
    tokens: &Tokens,
    keyword: usize,
    scopes: [&Declarations; 2],
    edits: &mut Edits,
    project: &mut Project,
) {
    let head = tokens.inside(keyword + 1);
    let Some(equals) = tokens.find(head.clone(), &["="]) else {
        return;
    };
    let (name, of_head) = (&tokens[equals - 1], declarations(tokens, head.start..equals));
    let declared = [&of_head].into_iter().chain(scopes).find_map(|scope| scope.get(name));
    let Some(Declared { width: Some(width), is_signed: Some(is_signed), is_renumbered, .. }) =
        declared
    else {
        return;
    };
    if !is_name(name) || *is_signed && width == "32" {
        return;
    }
    let body = head.end + 1..tokens.after_statement(head.end + 1);
    if declarations(tokens, body.clone()).contains_key(name) {
        return;
    }
    let cast = if *is_signed { "$signed(" } else { "$unsigned(" };
    for index in body.filter(|&index| &tokens[index] == name && tokens.is_variable(index)) {
        if &tokens[index + 1] != "[" {
            edits.wrap(index..index + 1, cast, &format!("[({width}) - 1:0])"));
        } else if *is_renumbered {
            let doubt =
                "is a loop's counter, whose bits the circuit numbers down to 0, unlike a simulator";
            project.warn(tokens.place(index), format!("{} {doubt}", quoted(name)));
        }
    }
}
