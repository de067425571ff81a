//! Instances of gate primitives and of Yosys's cells, in the forms that Yosys lacks.

use super::edits::Edits;
use super::lexer::{is_name, unescaped};
use super::tokens::{Span, Tokens};
use crate::formats::cells;

/// Primitives that Yosys lacks or gets wrong, and cells whose `z` it would lose: each as a module's ports and body.
const REPLACED: [(&str, &str); 7] = [
    ("notif0", "(output y, input a, n); assign y = n ? 1'bz : !a;"),
    ("pullup", "(output y); (* oxtorus_pull = 1 *) wire pull; assign y = pull;"),
    ("pulldown", "(output y); (* oxtorus_pull = 0 *) wire pull; assign y = pull;"),
    ("nmos", "(output y, input a, n); assign y = n ? a : 1'bz;"),
    ("pmos", "(output y, input a, p); assign y = p ? 1'bz : a;"),
    ("cmos", "(output y, input a, n, p); assign y = n | !p ? a : 1'bz;"),
    ("\\$_TBUF_", "(input A, E, output Y); assign Y = E ? A : 1'bz;"),
];

/// The primitives that Yosys has, though not as arrays of instances.
const GATES: [&str; 11] =
    ["and", "nand", "or", "nor", "xor", "xnor", "buf", "not", "bufif0", "bufif1", "notif1"];

/// The modules that stand for primitives in one design.
#[derive(Default)]
pub struct Library {
    /// The ports and the body of each.
    modules: Vec<String>,
}

impl Library {
    pub fn text(&self) -> String {
        let module =
            |(number, text)| format!("module oxtorus_primitive_{number} {text} endmodule\n");
        self.modules.iter().enumerate().map(module).collect()
    }

    /// Rewrites the instances that follow this token, if it is such a type.
    pub fn respell(&mut self, tokens: &Tokens, index: usize, edits: &mut Edits) {
        let kind = &tokens[index];
        let first =
            || if &tokens[index + 1] == "#" { tokens.after_timing(index + 1) } else { index + 1 };
        let instances = || tokens.split_at_commas(first()..tokens.semicolon(index));
        let body: Box<dyn Fn(&Span) -> String> =
            if let Some((_, body)) = REPLACED.iter().find(|(name, _)| *name == kind) {
                Box::new(|_| (*body).to_owned())
            } else if GATES.contains(&kind) && has_array(tokens, &instances()) {
                Box::new(|instance| wrapped(kind, terminals(tokens, instance).len()))
            } else {
                if let Some(pins) = cells::pins_in_order(unescaped(kind)) {
                    instances().iter().for_each(|cell| name_pins(tokens, cell, &pins, edits));
                }
                return;
            };
        // Each instance gets a statement of its own, since gates of one list may differ in width.
        for (position, instance) in instances().iter().enumerate() {
            let module = format!("oxtorus_primitive_{}", self.number_of(body(instance)));
            match position {
                0 => edits.replace(index..instance.start, module),
                _ => edits.replace_token(instance.start - 1, format!("; {module}")),
            }
            if &tokens[instance.start] == "(" {
                let name = format!("oxtorus_instance_{}", instance.start);
                edits.insert_before(instance.start, &name);
            }
        }
    }

    fn number_of(&mut self, module: String) -> usize {
        self.modules.iter().position(|known| *known == module).unwrap_or_else(|| {
            self.modules.push(module);
            self.modules.len() - 1
        })
    }
}

/// Whether these are instances, and one is an array. An `or` may also be that of a list of events.
fn has_array(tokens: &Tokens, instances: &[Span]) -> bool {
    let is_array = |instance: &Span| &tokens[instance.start + 1] == "[";
    let is_instance = |instance: &Span| {
        let has_name = is_name(&tokens[instance.start]);
        let after_name = instance.start + usize::from(has_name);
        let list = if is_array(instance) { tokens.after(after_name) } else { after_name };
        &tokens[list] == "(" && tokens.after(list) == instance.end
    };
    instances.iter().all(is_instance) && instances.iter().any(is_array)
}

fn terminals(tokens: &Tokens, instance: &Span) -> Vec<Span> {
    let list = tokens.find(instance.clone(), &["("]);
    list.map(|list| tokens.split_at_commas(tokens.inside(list))).unwrap_or_default()
}

/// The ports and the body of a module that is one gate.
fn wrapped(gate: &str, terminals: usize) -> String {
    let outputs = if ["buf", "not"].contains(&gate) { terminals.saturating_sub(1) } else { 1 };
    let port = |pin| format!("{} p{pin}", if pin < outputs { "output" } else { "input" });
    let ports = Vec::from_iter((0..terminals).map(port)).join(", ");
    let pins = Vec::from_iter((0..terminals).map(|pin| format!("p{pin}"))).join(", ");
    format!("({ports}); {gate} ({pins});")
}

/// Yosys connects its own cells only by name.
fn name_pins(tokens: &Tokens, cell: &Span, pins: &[&str], edits: &mut Edits) {
    let terminals = terminals(tokens, cell);
    if terminals.len() == pins.len() && &tokens[terminals[0].start] != "." {
        for (terminal, pin) in terminals.iter().zip(pins) {
            edits.insert_before(terminal.start, &format!(".{pin}("));
            edits.insert_before(terminal.end, ")");
        }
    }
}
