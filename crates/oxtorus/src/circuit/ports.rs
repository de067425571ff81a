//! Ports, and the values and ciphertexts on them.

use std::collections::HashMap;
use std::ops::Index;
use std::sync::Arc;

use oxtorus_circuit::quoted;

use crate::error::check_length;
use crate::{Bits, ClientKey, Error, Result, Value};

/// How many ports an error message lists.
const PORTS_SHOWN: usize = 8;

/// What errors call the state that a run resumes from.
pub(super) const STATE: &str = "(flip-flops)";

/// A named input or output of a [`Circuit`](crate::Circuit). The ciphertexts on it are described by a
/// [`file::Port`](crate::file::Port).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub(super) name: String,
    pub(super) width: usize,
    pub(super) signed: bool,
    pub(super) word_width: Option<usize>,
    pub(super) first_address: i32,
}

impl Port {
    pub(super) fn list(ports: &[oxtorus_circuit::NetlistPort]) -> Arc<[Self]> {
        ports
            .iter()
            .map(|port| Self {
                name: port.name.clone(),
                width: port.width(),
                signed: port.signed,
                word_width: None,
                first_address: 0,
            })
            .collect()
    }

    /// The name, spelt as in the circuit's file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of bits.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Whether the circuit declares it as two's complement. That changes only how a value is shown.
    pub fn is_signed(&self) -> bool {
        self.signed
    }

    /// For an input that gives [initial contents](crate::Circuit::with_initial_inputs), the bits in
    /// one word of the memory, or in the whole register.
    pub fn word_width(&self) -> Option<usize> {
        self.word_width
    }

    /// For the initial contents of a memory, the address of the word in the lowest bits; else 0.
    pub fn first_address(&self) -> i64 {
        self.first_address.into()
    }

    pub(super) fn check(&self, value: &Value) -> Result<()> {
        if value.width() == self.width {
            return Ok(());
        }
        Err(Error::PortWidth { port: self.name.clone(), width: self.width, found: value.width() })
    }
}

/// What a run gives: a `T` for each output port, to be taken by name or in the circuit's order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outputs<T> {
    pub(super) ports: Arc<[Port]>,
    pub(super) values: Vec<T>,
    pub(super) state: Option<T>,
}

impl<T> Outputs<T> {
    /// The output of this name. Indexing does the same, and panics if there is none.
    pub fn get(&self, name: &str) -> Option<&T> {
        self.iter().find(|(port, _)| port.name == name).map(|(_, value)| value)
    }

    /// Each port with its output.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Port, &T)> {
        self.ports.iter().zip(&self.values)
    }

    /// The outputs, in the order of the ports.
    pub fn into_values(self) -> Vec<T> {
        self.values
    }

    /// Takes out the flip-flops of each instance, as they are after the last cycle's clock edge,
    /// for [`Run::resume`](crate::Run::resume). A circuit without flip-flops has none, and of the
    /// simulations only [`simulate_from`](crate::MappedCircuit::simulate_from) gives it.
    pub fn take_state(&mut self) -> Option<T> {
        self.state.take()
    }
}

impl<T> Index<&str> for Outputs<T> {
    type Output = T;

    fn index(&self, name: &str) -> &T {
        self.get(name)
            .unwrap_or_else(|| panic!("no output {}, only {}", quoted(name), names(&self.ports)))
    }
}

impl ClientKey {
    /// Encrypts a value of one port for each instance: value after value, lowest bit first.
    pub fn encrypt_values(&self, values: &[Value]) -> Result<Bits> {
        values.iter().try_for_each(|value| check_length(values[0].width(), value.width()))?;
        Ok(self.encrypt_bits(&values.iter().flat_map(Value::bits).copied().collect::<Vec<_>>()))
    }

    /// Decrypts the values of a port that is `width` bits wide.
    pub fn decrypt_values(&self, bits: &Bits, width: usize) -> Result<Vec<Value>> {
        check_length(bits.len().checked_next_multiple_of(width).unwrap_or(0), bits.len())?;
        Ok(self
            .decrypt_bits(bits)?
            .chunks(width.max(1))
            .map(|value| value.to_vec().into())
            .collect())
    }
}

/// What was given for each port, if anything.
pub(super) fn by_position<'a, T>(
    ports: &[Port],
    given: impl IntoIterator<Item = (&'a str, T)>,
) -> Result<Vec<Option<T>>> {
    let positions: HashMap<&str, usize> = ports.iter().map(Port::name).zip(0..).collect();
    let mut placed: Vec<Option<T>> = ports.iter().map(|_| None).collect();
    for (name, item) in given {
        let unknown = || Error::UnknownPort { port: name.into(), known: names(ports) };
        if placed[*positions.get(name).ok_or_else(unknown)?].replace(item).is_some() {
            return Err(Error::RepeatedInput(name.into()));
        }
    }
    Ok(placed)
}

/// What was given for each port, which must be all of them.
pub(super) fn bind<'a, T>(
    ports: &[Port],
    given: impl IntoIterator<Item = (&'a str, T)>,
) -> Result<Vec<T>> {
    let placed = by_position(ports, given)?.into_iter().zip(ports);
    placed.map(|(item, port)| item.ok_or_else(|| Error::MissingPort(port.name.clone()))).collect()
}

/// The number of instances, given how many values each named operand has. One value is shared.
pub(super) fn count_instances<'a>(
    mut instances: Option<usize>,
    values: impl IntoIterator<Item = (&'a str, usize)>,
) -> Result<usize> {
    for (port, found) in values.into_iter().filter(|&(_, found)| found != 1) {
        let expected = *instances.get_or_insert(found);
        if found != expected {
            return Err(Error::PortInstances { port: port.into(), expected, found });
        }
    }
    Ok(instances.unwrap_or(1))
}

fn names(ports: &[Port]) -> String {
    if ports.is_empty() {
        "none".into()
    } else {
        first_few(ports.iter().map(Port::name)).join(", ")
    }
}

/// The first few names, as in "`a`, `b` and `c`".
pub(crate) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let shown = first_few(names);
    match shown.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

fn first_few<'a>(mut names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut shown: Vec<String> = names.by_ref().take(PORTS_SHOWN).map(quoted).collect();
    shown.extend(Some(names.count()).filter(|&more| more > 0).map(|more| format!("{more} more")));
    shown
}
