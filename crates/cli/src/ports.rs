//! Ports as users name them, and the values that they give them.

use std::collections::HashMap;
use std::str::FromStr;

use oxtorus::file;
use oxtorus_circuit::{Value, quoted};

use crate::failure::{Failure, Result, refuse};

/// The most names that a message lists.
const LISTED: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Port {
    pub name: String,
    pub width: usize,
    pub signed: bool,
}

impl From<&oxtorus::Port> for Port {
    fn from(port: &oxtorus::Port) -> Self {
        Self { name: port.name().into(), width: port.width(), signed: port.is_signed() }
    }
}

impl From<&file::Port> for Port {
    fn from(port: &file::Port) -> Self {
        let signed = port.encoding() == file::Encoding::Signed;
        Self { name: port.name().into(), width: port.width(), signed }
    }
}

impl Port {
    pub fn parse(&self, text: &str) -> Result<Value> {
        Value::parse(text, self.width).map_err(|error| {
            Failure::input(format_args!(
                "port {} cannot be {}: {error}",
                quoted(&self.name),
                quoted(text)
            ))
        })
    }
}

/// A `PORT=VALUE` argument.
#[derive(Clone)]
pub struct Assignment {
    port: String,
    value: String,
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        // A name may hold `=`, and a value never does.
        let (port, value) = text.rsplit_once('=').ok_or("expected PORT=VALUE, as in a=0x2a")?;
        Ok(Self { port: port.into(), value: value.into() })
    }
}

/// The ports of one direction, in the circuit's order.
pub struct Ports {
    list: Vec<Port>,
    exact: HashMap<String, usize>,
    /// By lower-case name; `None` where several ports share it.
    folded: HashMap<String, Option<usize>>,
}

impl FromIterator<Port> for Ports {
    fn from_iter<I: IntoIterator<Item = Port>>(ports: I) -> Self {
        let list = Vec::from_iter(ports);
        let (mut exact, mut folded) = (HashMap::new(), HashMap::new());
        for (index, port) in list.iter().enumerate() {
            exact.insert(port.name.clone(), index);
            folded
                .entry(port.name.to_lowercase())
                .and_modify(|shared| *shared = None)
                .or_insert(Some(index));
        }
        Self { list, exact, folded }
    }
}

impl std::ops::Deref for Ports {
    type Target = [Port];

    fn deref(&self) -> &[Port] {
        &self.list
    }
}

impl Ports {
    /// The port with this name, in another letter case if that leaves only one.
    pub fn find(&self, name: &str) -> Option<usize> {
        let folded = || *self.folded.get(&name.trim().to_lowercase())?;
        self.exact.get(name).or_else(|| self.exact.get(name.trim())).copied().or_else(folded)
    }

    /// [`Self::find`], with a message if there is no such port.
    pub fn index(&self, name: &str) -> Result<usize> {
        let folded = name.trim().to_lowercase();
        let hint = match self.find(name) {
            Some(index) => return Ok(index),
            None if self.folded.contains_key(&folded) => {
                "several differ from it only in letter case, so spell it exactly".into()
            }
            None if ["clk", "clock"].contains(&&*folded) => {
                "a clock takes no value, and --cycles makes it tick".into()
            }
            None if name.contains('=') => "give each port a --set of its own".into(),
            None if let Some(whole) =
                name.rsplit_once('[').and_then(|(base, _)| self.find(base)) =>
            {
                format!("its bits make one port, so give {} one number", quoted(&self[whole].name))
            }
            None if self.is_empty() => "the circuit has none".into(),
            None => format!("expected {}", listed(self.iter(), "or")),
        };
        refuse!("unknown input port {}; {hint}", quoted(name))
    }

    /// The port and value of each assignment.
    pub fn assign(&self, assignments: &[Assignment]) -> Result<Vec<(usize, Value)>> {
        let mut given = vec![false; self.len()];
        let assign = |Assignment { port, value }: &Assignment| {
            let index = self.index(port)?;
            self.claim(&mut given, index)?;
            Ok((index, self[index].parse(value)?))
        };
        assignments.iter().map(assign).collect()
    }

    /// Marks a port as given, which it must not be yet.
    pub fn claim(&self, given: &mut [bool], index: usize) -> Result {
        if std::mem::replace(&mut given[index], true) {
            refuse!("port {} is given twice", quoted(&self[index].name));
        }
        Ok(())
    }
}

/// The names of some ports, as in "`a`, `b` and `c`".
pub fn listed<'a>(mut ports: impl Iterator<Item = &'a Port>, conjunction: &str) -> String {
    let mut names: Vec<String> =
        ports.by_ref().take(LISTED).map(|port| quoted(&port.name)).collect();
    let last = match ports.count() {
        0 => names.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    if names.is_empty() { last } else { format!("{} {conjunction} {last}", names.join(", ")) }
}
