//! Expands instances of modules, until one module holds the whole circuit.

use hashbrown::{HashMap, HashSet};

use super::design::Design;
use super::error::{Result, bail, listed, quoted};
use super::limits::{MAX_NESTING, check_size};
use super::module::{Instance, Module, NamedNets, Net, Register};
use super::ports::Naming;
use super::resolve::resolve;
use crate::{Lit, Node};

/// An instance whose module and ports have been looked up.
struct Link {
    name: String,
    module: usize,
    /// Pairs of the outer net and the inner one.
    inputs: Vec<(Net, Net)>,
    outputs: Vec<(Net, Net)>,
    line: u32,
}

/// What a module amounts to with everything inside it.
#[derive(Clone, Copy)]
struct Extent {
    source_gates: usize,
    size: usize,
    nesting: usize,
}

/// Turns the module at index `top` into a netlist.
pub fn elaborate(mut modules: Vec<Module>, top: usize, naming: Naming) -> Result<Design> {
    let top_name = modules[top].name.to_string();
    let links = link_all(&modules, top)?;
    let mut is_used = vec![false; modules.len()];
    links.iter().flatten().for_each(|link| is_used[link.module] = true);
    let mut flat = std::mem::take(&mut modules[top]);
    // Each expanded module, with the first of its nets in `flat`. It is also the list of work to do.
    let mut scopes = vec![(top, 0)];
    // What the names in each scope start with. Those inside an instance with no name get none.
    let mut prefixes = vec![Some(String::new())];
    let mut done = 0;
    while let Some(&(outer, outer_base)) = scopes.get(done) {
        for link in &links[outer] {
            let base = copy_into(&mut flat, &modules[link.module]);
            let inputs =
                link.inputs.iter().map(|(outer, inner)| (outer_base + outer, base + inner));
            let outputs =
                link.outputs.iter().map(|(outer, inner)| (base + inner, outer_base + outer));
            for (from, to) in inputs.chain(outputs) {
                let signal = flat.read(from, link.line);
                flat.drive(to, signal, link.line);
            }
            let outer_prefix = prefixes[done].as_ref().filter(|_| !link.name.is_empty());
            let prefix = outer_prefix.map(|outer| format!("{outer}{}.", link.name));
            if let Some(prefix) = &prefix {
                copy_names(&mut flat, &modules[link.module], prefix, base);
            }
            prefixes.push(prefix);
            scopes.push((link.module, base));
        }
        done += 1;
    }
    let used = modules.iter_mut().enumerate().filter(|(index, _)| is_used[*index]);
    flat.warnings.extend(used.flat_map(|(_, module)| std::mem::take(&mut module.warnings)));
    let describe_top = flat.describe;
    flat.describe =
        Box::new(move |net| match scopes[scopes.partition_point(|&(_, base)| base <= net) - 1] {
            (_, 0) => describe_top(net),
            (index, base) => format!(
                "{} of module {}",
                (modules[index].describe)(net - base),
                quoted(&modules[index].name)
            ),
        });
    Ok(Design { top: Some(top_name).filter(|name| !name.is_empty()), ..resolve(flat, naming)? })
}

/// The modules that no other uses, black boxes aside.
pub fn roots(modules: &[Module]) -> Vec<usize> {
    let instances = modules.iter().flat_map(|module| &module.instances);
    let used: HashSet<&str> = instances.map(|instance| &*instance.module).collect();
    let is_root = |module: &Module| !module.is_black_box && !used.contains(&*module.name);
    (0..modules.len()).filter(|&index| is_root(&modules[index])).collect()
}

/// Where the module that the user asked for stands among these names.
pub fn find_module<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    wanted: &str,
) -> Result<usize> {
    match names.clone().position(|name| name == wanted) {
        Some(index) => Ok(index),
        None => bail!(0, "there is no module {}; found {}", quoted(wanted), listed(names)),
    }
}

/// The warning for a top module that was guessed.
pub fn guessed_top<'a>(kind: &str, top: &str, others: impl Iterator<Item = &'a str>) -> String {
    let (top, others) = (quoted(top), listed(others));
    format!("{kind} {top} is taken as the circuit, but {others} could be too; choose with --top")
}

fn copy_names(flat: &mut Module, module: &Module, prefix: &str, base: Net) {
    flat.state_names.extend(module.state_names.iter().map(|named| NamedNets {
        name: format!("{prefix}{}", named.name),
        nets: named.nets.iter().map(|net| net.map(|net| base + net)).collect(),
        ..*named
    }));
}

/// Adds one instance's gates, and returns the first of its nets.
fn copy_into(flat: &mut Module, module: &Module) -> Net {
    let base = flat.add_nets(module.wires.len());
    let mut copies: Vec<Lit> = Vec::with_capacity(module.gates.nodes().len());
    for &node in module.gates.nodes() {
        copies.push(match node {
            Node::Input(net) => flat.read(base + net as Net, module.wires[net as Net].line),
            Node::FlipFlop(index) => {
                let register = module.registers[index as usize];
                flat.add_register(Register { output: base + register.output, ..register })
            }
            gate => flat.gates.copy_gate(gate, |lit| lit.among(&copies)).unwrap_or(Lit::FALSE),
        });
    }
    flat.gates.accesses_mut().extend(module.gates.accesses(), |node| Some(copies[node]));
    let first_register = flat.registers.len() - module.registers.len();
    for register in &mut flat.registers[first_register..] {
        register.clock = register.clock.map(|clock| clock.among(&copies));
    }
    for flip_flop in module.gates.flip_flops() {
        flat.gates.set_next(flip_flop.state.among(&copies), flip_flop.next.among(&copies));
    }
    for (net, wire) in module.wires.iter().enumerate().filter(|(_, wire)| wire.driven) {
        flat.drive(base + net, wire.lit.among(&copies), wire.line);
    }
    flat.conflict = flat.conflict.or(module.conflict.map(|(net, line)| (base + net, line)));
    flat.is_word_level |= module.is_word_level;
    flat.source_gates += module.source_gates;
    base
}

/// The links of every module that `top` needs. A few lines can describe an endless or enormous circuit, so this
/// measures it before anything is expanded.
fn link_all(modules: &[Module], top: usize) -> Result<Vec<Vec<Link>>> {
    let library = Library::new(modules)?;
    let mut links: Vec<Vec<Link>> = modules.iter().map(|_| Vec::new()).collect();
    let mut extents: Vec<Option<Extent>> = vec![None; modules.len()];
    let mut entered = vec![false; modules.len()];
    let mut pending = vec![top];
    while let Some(&index) = pending.last() {
        let module = &modules[index];
        if !std::mem::replace(&mut entered[index], true) {
            let linked = module.instances.iter().map(|instance| library.link(instance));
            links[index] = linked.collect::<Result<_>>()?;
            for link in &links[index] {
                if entered[link.module] && extents[link.module].is_none() {
                    bail!(
                        link.line,
                        "module {} contains itself",
                        quoted(&modules[link.module].name)
                    );
                }
                pending.push(link.module);
            }
            continue;
        }
        pending.pop();
        if extents[index].is_some() {
            continue;
        }
        let mut extent =
            Extent { source_gates: module.source_gates, size: module.size(), nesting: 0 };
        for link in &links[index] {
            let inner = extents[link.module].expect("inner modules are measured first");
            extent.source_gates += inner.source_gates;
            extent.size += inner.size + link.inputs.len() + link.outputs.len();
            extent.nesting = extent.nesting.max(inner.nesting + 1);
            check_size(extent.source_gates, extent.size, link.line)?;
            if extent.nesting > MAX_NESTING {
                bail!(link.line, "modules are nested deeper than the limit of {MAX_NESTING}");
            }
        }
        extents[index] = Some(extent);
    }
    Ok(links)
}

/// Finds modules and their ports by name.
struct Library<'m> {
    /// By name: the module's index, and whether it is a black box.
    modules: HashMap<&'m str, (usize, bool)>,
    /// By module and name: the port's nets, and whether it is an input.
    ports: HashMap<(usize, &'m str), (&'m [Net], bool)>,
}

impl<'m> Library<'m> {
    fn new(modules: &'m [Module]) -> Result<Self> {
        let mut library = Self { modules: HashMap::new(), ports: HashMap::new() };
        for (index, module) in modules.iter().enumerate() {
            if library.modules.insert(&module.name, (index, module.is_black_box)).is_some() {
                bail!(0, "module {} is defined twice", quoted(&module.name));
            }
            // A name that is both an output and an input is connected as an input.
            for (ports, is_input) in [(&module.outputs, false), (&module.inputs, true)] {
                library.ports.extend(
                    ports.iter().map(|port| ((index, &*port.name), (&port.nets[..], is_input))),
                );
            }
        }
        Ok(library)
    }

    fn link(&self, instance: &Instance) -> Result<Link> {
        let (module, name, line) = (self.module_of(instance)?, &*instance.module, instance.line);
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for connection in instance.connections.iter().filter(|bus| !bus.nets.is_empty()) {
            let Some(&(nets, is_input)) = self.ports.get(&(module, &*connection.name)) else {
                bail!(line, "module {} has no port {}", quoted(name), quoted(&connection.name));
            };
            if nets.len() != connection.nets.len() {
                let (port, expected, found) =
                    (quoted(&connection.name), nets.len(), connection.nets.len());
                bail!(
                    line,
                    "port {port} of module {} has {expected} bits, but is given {found}",
                    quoted(name)
                );
            }
            let pairs = if is_input { &mut inputs } else { &mut outputs };
            pairs.extend(connection.nets.iter().copied().zip(nets.iter().copied()));
        }
        Ok(Link { name: instance.name.to_string(), module, inputs, outputs, line })
    }

    fn module_of(&self, instance: &Instance) -> Result<usize> {
        let (name, line) = (&*instance.module, instance.line);
        match self.modules.get(name) {
            None => bail!(
                line,
                "unknown cell or module {}; expected a module of this file or one of Yosys's \
                 cells, which in BLIF are those of one bit and `$lut`",
                quoted(name)
            ),
            Some((_, true)) => {
                bail!(line, "module {} is a black box; add its definition", quoted(name))
            }
            Some(_) if instance.has_parameters => bail!(
                line,
                "module {} is given parameters (as by `.param`) that its gates do not reflect; \
                 run `hierarchy` in Yosys to apply them",
                quoted(name)
            ),
            Some(&(module, false)) => Ok(module),
        }
    }
}
