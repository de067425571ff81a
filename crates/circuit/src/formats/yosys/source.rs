//! One module of the file.

use std::borrow::Cow;

use hashbrown::HashSet;
use serde::Deserialize;

use super::cell_reader::CellReader;
use super::json::{Constant, Entries, JsonBit, Text};
use super::net_name::{self, NetName};
use crate::Form;
use crate::formats::error::{Result, bail, quoted};
use crate::formats::module::{Bus, Module, NamedNets, Net};
use crate::formats::options::ReadOptions;
use crate::formats::word_level::{Family, Shape, WordLevel};

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a module")]
pub struct Source<'a> {
    attributes: Attributes,
    #[serde(borrow)]
    ports: Entries<Vec<(Text<'a>, PortEntry)>>,
    #[serde(borrow)]
    cells: Entries<CellReader<'a>>,
    memories: Entries<Vec<(String, Shape)>>,
    #[serde(borrow)]
    netnames: Entries<Vec<(Text<'a>, NetName)>>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "attributes")]
struct Attributes {
    top: Constant,
    blackbox: Constant,
    whitebox: Constant,
}

#[derive(Deserialize)]
#[serde(expecting = "a port")]
struct PortEntry {
    direction: Direction,
    bits: Vec<JsonBit>,
    #[serde(default)]
    signed: Constant,
    /// Our own addition: the name of an output whose key an input has taken.
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Direction {
    Input,
    Output,
    Inout,
}

impl<'a> Source<'a> {
    pub fn is_marked_top(&self) -> bool {
        self.attributes.top.is_set()
    }

    pub fn is_library(&self) -> bool {
        self.attributes.blackbox.is_set() || self.attributes.whitebox.is_set()
    }

    /// The module of each instance.
    pub fn uses(&self) -> impl Iterator<Item = &str> {
        self.cells.0.module.instances.iter().map(|instance| &*instance.module)
    }

    pub fn word_level(&self) -> &WordLevel {
        &self.cells.0.word_level
    }

    pub fn finish(
        self,
        name: Cow<'a, str>,
        form: Form,
        options: &ReadOptions,
    ) -> Result<Module<'a>> {
        let Self {
            attributes,
            ports: Entries(ports),
            cells: Entries(mut reader),
            memories,
            netnames: Entries(mut names),
        } = self;
        reader.word_level.memories = memories.0;
        reader.module.is_black_box = attributes.blackbox.is_set();
        reader.module.name = name;
        let port_names = add_ports(&mut reader, ports)?;
        apply_names(&mut reader, &names, options);
        name_state(&mut reader, &names, options);
        names.extend(port_names);

        let CellReader { mut module, word_level, nets } = reader;
        module.describe = Box::new(move |net| match nets.iter().find(|entry| *entry.1 == net) {
            Some((&number, _)) => net_name::describe(&names, number),
            None => "a memory".to_owned(),
        });
        if !word_level.cells.is_empty() {
            word_level.lower(&mut module, form, options)?;
        }
        for register in &mut module.registers {
            register.initial |= word_level.initial_values.get(&register.output) == Some(&true);
        }
        Ok(module)
    }
}

/// Returns their names, for messages.
fn add_ports<'a>(
    reader: &mut CellReader<'a>,
    ports: Vec<(Text<'a>, PortEntry)>,
) -> Result<Vec<(Text<'a>, NetName)>> {
    let mut names = Vec::new();
    for (Text(key), port) in ports {
        let bus = reader.bus(port.name.map_or(key.clone(), Cow::Owned), &port.bits);
        let (bus, module) = (Bus { signed: port.signed.is_set(), ..bus }, &mut reader.module);
        match port.direction {
            Direction::Input => module.inputs.push(bus),
            Direction::Output => module.outputs.push(bus),
            Direction::Inout if module.is_black_box => {}
            Direction::Inout => bail!(
                0,
                "port {} of module {} is inout; make it an input or an output",
                quoted(&key),
                quoted(&module.name)
            ),
        }
        names.push((Text(key), NetName { bits: port.bits.into(), ..NetName::default() }));
    }
    Ok(names)
}

/// Takes initial values, pulls and what is loadable from the names of the nets.
fn apply_names(reader: &mut CellReader, names: &[(Text, NetName)], options: &ReadOptions) {
    let CellReader { module, word_level, nets } = reader;
    for (Text(name), entry) in names {
        for (net, value) in entry.initial_values(nets) {
            *word_level.initial_values.entry(net).or_default() |= value;
        }
        if word_level.cells.is_empty() {
            continue;
        }
        let connected = || entry.nets(nets).flatten();
        if name.ends_with(']') && !name.starts_with('$') {
            word_level.array_words.extend(connected());
        }
        if let Some(pull) = &entry.attributes.oxtorus_pull {
            word_level.pulls.extend(connected().map(|net| (net, pull.is_set())));
        }
        if !name.contains(['.', '$']) {
            word_level.own_nets.extend(connected());
        }
        if options.is_loadable(name) && !entry.is_before_its_array(name) {
            word_level.make_loadable(module, &Vec::from_iter(connected()));
            let nets = Vec::from_iter(entry.nets(nets));
            module.state_names.push(NamedNets {
                name: name.to_string(),
                word_width: nets.len(),
                first_address: 0,
                nets,
            });
        }
    }
}

/// Notes the names of the flip-flops, apart from the loadable ones that [`apply_names`] has taken.
fn name_state(reader: &mut CellReader, names: &[(Text, NetName)], options: &ReadOptions) {
    let CellReader { module, word_level, nets } = reader;
    let registers = word_level.cells.iter().filter(|cell| cell.family == Family::Register);
    let mut is_state: HashSet<Net> =
        registers.flat_map(|cell| cell.outputs()).filter_map(|pin| pin.net()).collect();
    is_state.extend(module.registers.iter().map(|register| register.output));
    if is_state.is_empty() {
        return;
    }
    let is_marked = |entry: &NetName| entry.attributes.oxtorus_register.is_set();
    let only_marked = names.iter().any(|(_, entry)| is_marked(entry));
    for (Text(name), entry) in names {
        let is_taken = options.is_loadable(name) && !word_level.cells.is_empty();
        if is_taken || entry.is_before_its_array(name) {
            continue;
        }
        let Some(mut named) = entry.as_state(name, nets) else { continue };
        if is_marked(entry) {
            // Yosys leaves out the bits that are never assigned.
            named.nets.iter_mut().for_each(|net| *net = net.filter(|net| is_state.contains(net)));
        } else if only_marked || !named.nets.iter().flatten().all(|net| is_state.contains(net)) {
            continue;
        }
        module.state_names.push(named);
    }
}
