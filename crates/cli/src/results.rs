//! Prints the values of output ports, an instance at a time.

use oxtorus_circuit::Value;
use serde_json::json;

use crate::failure::Result;
use crate::ports::Port;
use crate::terminal::{Stdout, aligned, safe, safe_json};

enum Layout {
    /// An array with an object an instance.
    Json,
    /// A line a port, for a single instance.
    List { signed: Vec<bool> },
    /// A line an instance, in columns of these widths.
    Table(Vec<usize>),
}

/// Writes nothing before the first instance, so a failure up to then leaves standard output empty.
pub struct Printer {
    layout: Layout,
    /// As they are printed.
    names: Vec<String>,
    instances: usize,
    printed: usize,
}

impl Printer {
    pub fn new(ports: &[Port], instances: usize, json: bool) -> Self {
        let show = |name: &str| if json { safe_json(&json!(name).to_string()) } else { safe(name) };
        let names: Vec<String> = ports.iter().map(|port| show(&port.name)).collect();
        let width =
            |(port, name): (&Port, &String)| name.chars().count().max(2 + port.width.div_ceil(4));
        let layout = match instances {
            _ if json => Layout::Json,
            1 => Layout::List { signed: ports.iter().map(|port| port.signed).collect() },
            _ => Layout::Table(ports.iter().zip(&names).map(width).collect()),
        };
        Self { layout, names, instances, printed: 0 }
    }

    /// Prints the next instances, each with a value for every port.
    pub fn print(&mut self, instances: &[Vec<Value>]) -> Result {
        let mut stdout = Stdout::lock();
        for values in instances {
            let pairs = self.names.iter().zip(values);
            self.printed += 1;
            match &self.layout {
                Layout::Json => {
                    let entries: Vec<_> =
                        pairs.map(|(name, value)| format!("{name}: \"{value}\"")).collect();
                    let before = if self.printed == 1 { "[\n" } else { "" };
                    let after = if self.printed == self.instances { "\n]" } else { "," };
                    stdout.line(format_args!("{before}  {{{}}}{after}", entries.join(", ")))?;
                }
                Layout::List { signed } => {
                    for ((name, value), &signed) in pairs.zip(signed) {
                        match decimal(value, signed) {
                            Some(decimal) => {
                                stdout.line(format_args!("{name} = {value} ({decimal})"))?
                            }
                            None => stdout.line(format_args!("{name} = {value}"))?,
                        }
                    }
                }
                Layout::Table(widths) => {
                    if self.printed == 1 {
                        stdout.line(aligned(&self.names, widths))?;
                    }
                    stdout.line(aligned(
                        &Vec::from_iter(values.iter().map(Value::to_string)),
                        widths,
                    ))?;
                }
            }
        }
        stdout.flush()
    }

    /// Call this after the last instance.
    pub fn finish(self) -> Result {
        if self.instances == 0 && matches!(self.layout, Layout::Json) {
            Stdout::print("[]")
        } else {
            Ok(())
        }
    }
}

/// The number, unless its one digit says it already or it is too long to read.
fn decimal(value: &Value, signed: bool) -> Option<i128> {
    let is_negative = signed && value.bits().last() == Some(&true);
    let is_shown = value.width() <= 64 && (value.width() >= 4 || is_negative);
    let unsigned = value.to_u128().filter(|_| is_shown)?;
    Some(unsigned as i128 - (i128::from(is_negative) << value.width()))
}
