//! Whole circuits: loaded, mapped onto bootstraps, compiled for an evaluator and run.

mod chunk;
mod compiled_file;
mod engine;
mod fields;
mod interface;
mod mapped;
mod memories;
mod plan;
mod ports;
mod programs;
mod run;
mod simulate;
mod start;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use oxtorus_circuit::map::Goal;
use oxtorus_circuit::{Design, Netlist, ReadOptions, Simulator, read_file};

pub(crate) use self::engine::{PortWords, Request};
pub use self::interface::Interface;
pub use self::mapped::MappedCircuit;
use self::mapped::StoredMappings;
pub use self::memories::MemoryUse;
pub use self::plan::Plan;
pub(crate) use self::ports::listed;
pub use self::ports::{Outputs, Port};
pub use self::run::Run;
pub(crate) use self::start::INITIAL_PREFIX;
use crate::file::{self, Draft, FileError, Kind, MAGIC};
use crate::{Error, Result, Value};

/// A Boolean circuit with named ports, and perhaps flip-flops. Clones share it.
///
/// ```
/// # use oxtorus::{Backend, Circuit, ClientKey, Evaluator, Value, params};
/// # let client = ClientKey::generate(params::TOY)?;
/// # let server = Evaluator::new(&client.server_key(), &Backend::cpu())?;
/// let circuit = Circuit::parse(b".model m\n.inputs a b\n.outputs y\n.names a b y\n11 1\n.end\n")?;
/// let plan = server.compile(&circuit)?;
///
/// // Two instances: `a` has a value for each, and they share the one value of `b`.
/// let a = client.encrypt_bits(&[false, true]);
/// let b = client.encrypt_bits(&[true]);
/// let outputs = plan.run([("a", &a), ("b", &b)])?;
/// assert_eq!(client.decrypt_bits(&outputs["y"])?, [false, true]);
/// # Ok::<(), oxtorus::Error>(())
/// ```
#[derive(Clone)]
pub struct Circuit {
    /// Netlists of one function, from the smallest to the shallowest.
    forms: Arc<[Netlist]>,
    /// Those of the forms, and then those that give initial contents.
    inputs: Arc<[Port]>,
    outputs: Arc<[Port]>,
    /// The logic that gives the flip-flops their first values, if those are not the forms' own.
    start: Option<Arc<Circuit>>,
    is_reset: bool,
    /// The inputs that have been given public values, and are gone.
    public: Arc<[String]>,
    /// What came from a compiled file, for as long as the forms are that file's.
    stored: Option<Arc<StoredMappings>>,
    origin: Arc<Origin>,
}

/// How a circuit was read.
#[derive(Default)]
struct Origin {
    top: Option<String>,
    warnings: Vec<String>,
    files: Vec<PathBuf>,
}

impl Circuit {
    /// Reads a Bristol, BLIF, AIGER, ISCAS bench, Yosys JSON or compiled file, recognised by its
    /// content, or a Verilog file if `yosys` is on the `PATH`. Show its [`Self::warnings`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &ReadOptions::new())
    }

    /// [`Self::load`] with a top module, further files, macros or parameters.
    pub fn load_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let path = path.as_ref();
        let _span = tracing::info_span!("read", circuit = ?path).entered();
        let bytes = read_file(path)?;
        if !bytes.starts_with(&MAGIC) {
            return Ok(Self::from_design(Design::of_file(path, bytes, options)?));
        }
        options.refuse_for_compiled()?;
        let origin = Origin { files: vec![path.to_owned()], ..Origin::default() };
        Ok(Self { origin: origin.into(), ..Self::parse(&bytes)? })
    }

    /// Reads a file exactly as release 0.1.0 did, faults included. It is for resuming that release's
    /// checkpoints: see [`EvaluationOptions::would_resume`](crate::EvaluationOptions::would_resume).
    #[doc(hidden)]
    pub fn load_legacy(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::from_forms(vec![Netlist::load_as_released(path)?]))
    }

    /// Reads the contents of a file in any format but Verilog.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.starts_with(&MAGIC) {
            let header = fields::unseal(Cursor::new(bytes), Kind::CompiledCircuit)?;
            return Ok(Self::from_compiled(&header)?);
        }
        Ok(Self::from_design(Design::parse(bytes, &ReadOptions::new())?))
    }

    fn from_design(Design { forms, top, warnings, files, .. }: Design) -> Self {
        Self { origin: Origin { top, warnings, files }.into(), ..Self::from_forms(forms) }
    }

    /// Takes one or more netlists of one function, from the smallest to the shallowest. They must
    /// have the same ports and flip-flops.
    pub(crate) fn from_forms(forms: Vec<Netlist>) -> Self {
        Self {
            inputs: Port::list(forms[0].inputs()),
            outputs: Port::list(forms[0].outputs()),
            forms: forms.into(),
            start: None,
            is_reset: false,
            public: Arc::default(),
            stored: None,
            origin: Arc::default(),
        }
    }

    /// Where the circuit may not be what its author meant, or what a simulator computes.
    pub fn warnings(&self) -> &[String] {
        &self.origin.warnings
    }

    /// The module that is the circuit, if its file names modules.
    pub fn top(&self) -> Option<&str> {
        self.origin.top.as_deref()
    }

    /// Every file that it was read from, with includes and the contents of memories.
    pub fn files(&self) -> &[PathBuf] {
        &self.origin.files
    }

    pub(crate) fn forms(&self) -> &[Netlist] {
        &self.forms
    }

    /// Writes Yosys JSON, which [`Self::parse`] and the command line read.
    pub fn write(&self, writer: impl Write) -> std::io::Result<()> {
        self.netlist(0).write(writer)
    }

    /// [`Self::write`] to a file, atomically. It replaces any file but a key.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_form(0, path.as_ref())
    }

    pub(crate) fn save_form(&self, form: usize, path: &Path) -> Result<()> {
        let mut draft = Draft::create(path)?;
        file::naming(path, || {
            Ok(self.netlist(form).write(&mut draft).map_err(FileError::Write)?)
        })?;
        draft.finish(&[])
    }

    /// The input ports. A clock is not among them.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// The output ports.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// Its ports alone, which say nothing of its logic.
    pub fn interface(&self) -> Interface {
        Interface { inputs: self.inputs.clone(), outputs: self.outputs.clone() }
    }

    /// The number of flip-flops.
    pub fn flip_flops(&self) -> usize {
        self.forms[0].flip_flops().len()
    }

    /// The number of gates, as the circuit's file counts them.
    pub fn source_gates(&self) -> usize {
        self.forms[0].source_gates()
    }

    /// The circuit with some inputs fixed to public values. Those ports are gone from it, and so
    /// are the bootstraps that their values decide.
    pub fn with_public<'a>(
        &self,
        values: impl IntoIterator<Item = (&'a str, &'a Value)>,
    ) -> Result<Self> {
        let values = ports::by_position(&self.inputs, values)?;
        for (port, value) in self.inputs.iter().zip(&values) {
            value.map_or(Ok(()), |value| port.check(value))?;
        }
        if values.iter().all(Option::is_none) {
            return Ok(self.clone());
        }
        let ports = || self.inputs.iter().zip(&values);
        let given = || ports().filter_map(|(port, value)| Some((port.name(), (*value)?)));
        let start = self.start.as_ref().map(|start| start.with_public(given().collect::<Vec<_>>()));
        let mut circuit = Self {
            inputs: ports()
                .filter(|(_, value)| value.is_none())
                .map(|(port, _)| port.clone())
                .collect(),
            start: start.transpose()?.map(Arc::new),
            public: self
                .public
                .iter()
                .cloned()
                .chain(given().map(|(name, _)| name.into()))
                .collect(),
            ..self.clone()
        };
        if values[..self.clocked_inputs().len()].iter().any(Option::is_some) {
            circuit.forms =
                self.forms.iter().map(|form| form.with_public(|port| values[port])).collect();
            circuit.stored = None;
        }
        Ok(circuit)
    }

    /// Evaluates the source gates in the clear, and returns the outputs of the last cycle.
    ///
    /// Each input port gets a value for each instance, or one value that they share.
    pub fn simulate<'a>(
        &self,
        inputs: impl IntoIterator<Item = (&'a str, &'a [Value])>,
        cycles: usize,
    ) -> Result<Outputs<Vec<Value>>> {
        let netlist = self.netlist(0);
        simulate::simulate(self, inputs, None, cycles, |inputs, _, cycles| {
            let mut simulator = Simulator::new(&netlist);
            ((0..cycles).fold(Vec::new(), |_, _| simulator.step(inputs)), Vec::new())
        })
    }

    pub(crate) fn is_public(&self, input: &str) -> bool {
        self.public.iter().any(|name| name == input)
    }

    pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
        let start = |circuit: &Self| circuit.start.as_ref().map(Arc::as_ptr);
        Arc::ptr_eq(&self.forms, &other.forms) && start(self) == start(other)
    }

    /// The inputs that every cycle reads.
    fn clocked_inputs(&self) -> &[Port] {
        &self.inputs[..self.forms[0].inputs().len()]
    }

    /// A form, with the start built in.
    fn netlist(&self, form: usize) -> Cow<'_, Netlist> {
        if self.start.is_some() {
            Cow::Owned(self.joined(form))
        } else {
            Cow::Borrowed(&self.forms[form])
        }
    }

    fn initial_state(&self) -> impl Iterator<Item = bool> {
        self.forms[0].flip_flops().iter().map(|flip_flop| flip_flop.initial)
    }
}

impl fmt::Debug for Circuit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Circuit")
            .field("inputs", &self.inputs)
            .field("outputs", &self.outputs)
            .field("flip_flops", &self.flip_flops())
            .field("source_gates", &self.source_gates())
            .finish()
    }
}

fn check_cycles(cycles: usize) -> Result<()> {
    if cycles == 0 { Err(Error::NoCycles) } else { Ok(()) }
}
