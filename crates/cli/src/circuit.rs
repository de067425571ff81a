//! Loading a circuit, and the options that say how it is read and run.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use oxtorus::file::{Kind, kind_of};
use oxtorus::{Circuit, Goal, Interface, Parameters, ReadOptions, Value};

use crate::assignment::{self, Assignment, InitialContents, Reset};
use crate::failure::{InFile, Result, refuse};
use crate::files::is_compiled_or_interface;
use crate::outputs::FilesInUse;
use crate::ports::InputPorts;
use crate::progress::showing_life;
use crate::terminal::{note, warn};
use crate::text::quoted;

/// A `NAME=VALUE` argument.
#[derive(Clone)]
struct Setting(String, String);

impl FromStr for Setting {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, as in WIDTH=8")?;
        Ok(Self(name.into(), value.into()))
    }
}

/// A bare name is defined as 1, as simulators do.
fn macro_definition(text: &str) -> std::result::Result<Setting, &'static str> {
    text.parse().or_else(|_| Ok(Setting(text.into(), "1".into())))
}

const PROJECT: &str = "Project options";

#[derive(clap::Args)]
pub struct ProjectOptions {
    /// The module that is the circuit
    #[arg(long, value_name = "NAME", help_heading = PROJECT)]
    top: Option<String>,
    /// Read this Verilog file too
    #[arg(long, value_name = "FILE", help_heading = PROJECT)]
    source: Vec<PathBuf>,
    /// Look in this folder too for the files of `include and $readmemh
    #[arg(short = 'I', long, value_name = "DIR", help_heading = PROJECT)]
    include: Vec<PathBuf>,
    /// Define a Verilog macro; a bare name is 1
    #[arg(short = 'D', long, value_name = "NAME=VALUE", value_parser = macro_definition, help_heading = PROJECT)]
    define: Vec<Setting>,
    /// Set a parameter of the top module
    #[arg(short = 'G', long, value_name = "PARAMETER=VALUE", help_heading = PROJECT)]
    parameter: Vec<Setting>,
}

impl ProjectOptions {
    fn read_options(&self) -> ReadOptions {
        let options = self.top.iter().fold(ReadOptions::new(), ReadOptions::top);
        let options = self.source.iter().fold(options, ReadOptions::source);
        let options = self.include.iter().fold(options, ReadOptions::include);
        let options =
            self.define.iter().fold(options, |all, Setting(name, value)| all.define(name, value));
        self.parameter.iter().fold(options, |all, Setting(name, value)| all.parameter(name, value))
    }

    /// Reads the circuit, and says what the user should know of it.
    pub fn load(&self, path: &Path, loadable: &[&str]) -> Result<Circuit> {
        let file = path.display();
        let options = loadable.iter().copied().fold(self.read_options(), ReadOptions::loadable);
        let circuit =
            showing_life(format_args!("reading {file}"), || Circuit::load_with(path, &options));
        let circuit = circuit.in_file(path)?;
        circuit.warnings().iter().for_each(|warning| warn(format_args!("{file}: {warning}")));
        if let (Some(top), None) = (circuit.top(), &self.top) {
            note(format_args!("{file}: the top module is {}", quoted(top)));
        }
        Ok(circuit)
    }
}

#[derive(clap::Args)]
pub struct CircuitOptions {
    /// Give an input a value that the server may see. It is not encrypted, and the gates that it decides are dropped
    #[arg(long, value_name = "PORT=VALUE")]
    public: Vec<Assignment>,
    /// Give an input a public value for N cycles before the counted ones, and its inverse afterwards [default N: 1]
    #[arg(long, value_name = "PORT=VALUE[:N]")]
    reset: Vec<Reset>,
    /// Start a register or memory from the encrypted input `init:NAME`. `run` and `encrypt` take its value
    /// here too: a number, or @FILE with words as for $readmemh
    #[arg(long, value_name = "NAME[=VALUE]")]
    init: Vec<InitialContents>,
    #[command(flatten)]
    project: ProjectOptions,
}

/// Every input of a circuit's file, and which of them are public.
pub struct DeclaredInputs {
    pub ports: InputPorts,
    pub public: Vec<usize>,
}

/// The values of the public inputs, by the index of their port.
struct PublicValues {
    constant: Vec<(usize, Value)>,
    reset: Vec<(usize, Value)>,
}

impl CircuitOptions {
    /// The circuit with its public inputs folded away.
    pub fn load(&self, path: &Path, in_use: &mut FilesInUse) -> Result<(Circuit, DeclaredInputs)> {
        let names: Vec<&str> = self.init.iter().map(|init| &*init.name).collect();
        let whole = self.project.load(path, &names)?;
        in_use.add("circuit", whole.files());
        self.fold(path, &whole.with_initial_inputs(names).in_file(path)?, in_use)
    }

    /// The circuit as release 0.1.0 read it, if that release took these options.
    pub fn load_legacy(&self, path: &Path) -> Option<Circuit> {
        let is_plain = self.project.read_options() == ReadOptions::new();
        if !(is_plain && self.reset.is_empty() && self.init.is_empty() && path.is_file()) {
            return None;
        }
        let whole =
            showing_life(format_args!("reading {}", path.display()), || Circuit::load_legacy(path));
        Some(self.fold(path, &whole.ok()?, &mut FilesInUse::default()).ok()?.0)
    }

    /// The inputs of a circuit or of an interface.
    pub fn load_inputs(&self, path: &Path, in_use: &mut FilesInUse) -> Result<DeclaredInputs> {
        if kind_of(path) != Some(Kind::Interface) {
            return Ok(self.load(path, in_use)?.1);
        }
        if self.project.read_options() != ReadOptions::new() {
            refuse!("{}: an interface takes no --top, --source, -I, -D or -G", path.display());
        }
        in_use.add("circuit", [path]);
        let ports = input_ports(path, Interface::load(path)?.inputs());
        if let Some(init) = self.init.iter().find(|init| ports.find(&init.port()).is_none()) {
            let (file, name) = (path.display(), quoted(&init.name));
            refuse!("{file}: the interface takes no contents for {name}; compile it with --init");
        }
        Ok(self.public_values(&ports, in_use)?.declare(ports))
    }

    /// What `--init NAME=VALUE` gives.
    pub fn initial_contents(&self) -> impl Iterator<Item = Assignment> {
        self.init.iter().filter_map(InitialContents::assignment)
    }

    /// For the commands that encrypt nothing.
    pub fn refuse_initial_contents(&self) -> Result {
        if let Some(init) = self.init.iter().find(|init| init.assignment().is_some()) {
            refuse!(
                "here --init takes only the name {}, since the contents come from `encrypt`; \
                 for contents that are no secret, add --public {}=VALUE",
                quoted(&init.name),
                init.port()
            );
        }
        Ok(())
    }

    fn fold(
        &self,
        path: &Path,
        whole: &Circuit,
        in_use: &mut FilesInUse,
    ) -> Result<(Circuit, DeclaredInputs)> {
        let ports = input_ports(path, whole.inputs());
        let values = self.public_values(&ports, in_use)?;
        let name = |index: &usize| &*ports[*index].name;
        let resets = values.reset.iter().zip(&self.reset);
        let circuit = whole
            .with_public(values.constant.iter().map(|(index, value)| (name(index), value)))?
            .with_reset(resets.map(|((index, value), reset)| (name(index), value, reset.cycles)))?;
        Ok((circuit, values.declare(ports)))
    }

    fn public_values(&self, ports: &InputPorts, in_use: &mut FilesInUse) -> Result<PublicValues> {
        let all = self.public.iter().chain(self.reset.iter().map(|reset| &reset.assignment));
        let mut constant = assignment::resolve(all, ports, in_use)?;
        let reset = constant.split_off(self.public.len());
        Ok(PublicValues { constant, reset })
    }
}

fn input_ports(path: &Path, inputs: &[oxtorus::Port]) -> InputPorts {
    let mut ports: InputPorts = inputs.iter().map(Into::into).collect();
    ports.is_compiled = is_compiled_or_interface(path);
    ports
}

impl PublicValues {
    fn declare(self, ports: InputPorts) -> DeclaredInputs {
        let public = self.constant.into_iter().chain(self.reset).map(|(index, _)| index).collect();
        DeclaredInputs { ports, public }
    }
}

/// Does `work`, which maps the circuit unless its file holds mappings that serve.
pub fn mapping<T>(path: &Path, circuit: &Circuit, set: Parameters, work: impl FnOnce() -> T) -> T {
    let file = path.display();
    if !circuit.is_compiled_for(set) && kind_of(path) == Some(Kind::CompiledCircuit) {
        note(format_args!(
            "{file}: mapping it again; to save that time, give `compile` the same --params, \
             --public and --reset"
        ));
    }
    showing_life(format_args!("mapping {file}"), work)
}

#[derive(clap::Args)]
pub struct CyclesOption {
    /// Run N clock cycles, and read the outputs in the last, after N - 1 clock edges [default: 1, or those of the stimulus]
    #[arg(long, value_name = "N", value_parser = cycle_count, allow_negative_numbers = true)]
    cycles: Option<NonZeroUsize>,
}

fn cycle_count(text: &str) -> std::result::Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected a number of cycles, at least 1")
}

impl CyclesOption {
    pub fn get(&self) -> Option<usize> {
        self.cycles.map(NonZeroUsize::get)
    }

    /// Warns if the flip-flops will never tick because the option was forgotten.
    pub fn warn_if_forgotten(&self, circuit: &Circuit) {
        if self.cycles.is_none() && circuit.flip_flops() > 0 {
            warn(
                "the circuit has flip-flops, and only its first cycle is run; pass --cycles N, or give \
                 the inputs of each cycle with --stimulus",
            );
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum GoalName {
    /// The number of bootstraps
    Area,
    /// The longest chain of bootstraps
    Depth,
}

impl From<GoalName> for Goal {
    fn from(name: GoalName) -> Self {
        match name {
            GoalName::Area => Self::Area,
            GoalName::Depth => Self::Depth,
        }
    }
}
