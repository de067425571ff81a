//! Circuits, and their runs on an evaluator.

use std::collections::HashMap;
use std::path::PathBuf;

use oxtorus::file::{Draft, Reader};
use oxtorus::{DynCompiled, DynFunction, Evaluation, EvaluationOptions, Goal, ReadOptions, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::bits::{Bits, Field, bools, field};
use super::evaluator::Evaluator;
use crate::errors::{Result, invalid};
use crate::watch::{detached, watched};

fn fields(ports: &[oxtorus::Port]) -> Vec<Field> {
    ports.iter().map(|port| (port.name().into(), port.width(), port.is_signed())).collect()
}

/// Refuses a file's port whose bits would be taken for another number.
fn check_signs(files: &[Reader], inputs: &[oxtorus::Port]) -> PyResult<()> {
    let inputs: HashMap<_, _> = inputs.iter().map(|port| (port.name(), port)).collect();
    let type_name = |width, signed| format!("{}[{width}]", if signed { "Int" } else { "Uint" });
    for (name, width, signed) in files.iter().flat_map(|file| &file.summary().ports).map(field) {
        if let Some(input) = inputs.get(&*name).filter(|input| input.is_signed() != signed) {
            let (expected, found) = (type_name(input.width(), !signed), type_name(width, signed));
            let message = format!("expected {expected} for '{name}', found {found}");
            return Err(PyTypeError::new_err(message));
        }
    }
    Ok(())
}

/// How to read Verilog: the attributes of any object.
#[derive(FromPyObject)]
struct Project {
    top: Option<String>,
    sources: Vec<PathBuf>,
    includes: Vec<PathBuf>,
    defines: Vec<(String, String)>,
    parameters: Vec<(String, String)>,
    loadable: Vec<String>,
}

impl From<Project> for ReadOptions {
    fn from(project: Project) -> Self {
        let options = project.top.into_iter().fold(Self::new(), Self::top);
        let options = project.sources.into_iter().fold(options, Self::source);
        let options = project.includes.into_iter().fold(options, Self::include);
        let options = project.defines.into_iter().fold(options, |it, (n, v)| it.define(n, v));
        let options = project.parameters.into_iter().fold(options, |it, (n, v)| it.parameter(n, v));
        project.loadable.into_iter().fold(options, Self::loadable)
    }
}

#[pyclass(frozen, module = "oxtorus._native")]
pub struct Circuit(DynFunction);

impl From<oxtorus::Circuit> for Circuit {
    fn from(circuit: oxtorus::Circuit) -> Self {
        Self(DynFunction::new(circuit))
    }
}

#[pymethods]
impl Circuit {
    #[staticmethod]
    fn load(py: Python, path: PathBuf, project: Project) -> Result<Self> {
        detached(py, move || Ok(oxtorus::Circuit::load_with(path, &project.into())?.into()))
    }

    #[staticmethod]
    fn parse(py: Python, data: Vec<u8>) -> Result<Self> {
        detached(py, move || Ok(oxtorus::Circuit::parse(&data)?.into()))
    }

    #[getter]
    fn inputs(&self) -> Vec<Field> {
        fields(self.0.circuit().inputs())
    }

    #[getter]
    fn outputs(&self) -> Vec<Field> {
        fields(self.0.circuit().outputs())
    }

    #[getter]
    fn flip_flops(&self) -> usize {
        self.0.circuit().flip_flops()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.circuit().warnings().to_vec()
    }

    fn with_public(&self, py: Python, values: Vec<(String, Vec<u8>)>) -> Result<Self> {
        self.derive(py, move |circuit| {
            let bits = Vec::from_iter(values.iter().map(|(_, bits)| Value::from(bools(bits))));
            circuit.with_public(values.iter().map(|(name, _)| &**name).zip(&bits))
        })
    }

    fn with_reset(
        &self,
        py: Python,
        values: Vec<(String, Vec<u8>)>,
        cycles: usize,
    ) -> Result<Self> {
        self.derive(py, move |circuit| {
            let bits = Vec::from_iter(values.iter().map(|(_, bits)| Value::from(bools(bits))));
            circuit
                .with_reset(values.iter().zip(&bits).map(|((name, _), it)| (&**name, it, cycles)))
        })
    }

    fn with_initial_inputs(&self, py: Python, names: Vec<String>) -> Result<Self> {
        self.derive(py, move |circuit| circuit.with_initial_inputs(names.iter().map(|it| &**it)))
    }

    /// The bootstraps, their levels, and log2 of the chance that any fails.
    fn cost(&self, py: Python, parameters: &str, for_depth: bool) -> Result<(usize, usize, f64)> {
        let (circuit, set) = (self.0.circuit().clone(), parameters.parse()?);
        detached(py, move || {
            let mapped = circuit.map(set, if for_depth { Goal::Depth } else { Goal::Area });
            Ok((mapped.bootstraps(), mapped.depth(), mapped.log2_failure()))
        })
    }

    /// From a row of all input bits for each instance, to a row of all output bits.
    fn simulate(
        &self,
        py: Python,
        rows: &[u8],
        instances: usize,
        cycles: usize,
    ) -> Result<Vec<u8>> {
        let (circuit, rows) = (self.0.circuit().clone(), bools(rows));
        let width: usize = circuit.inputs().iter().map(oxtorus::Port::width).sum();
        if Some(rows.len()) != width.checked_mul(instances) {
            return Err(invalid(format!("expected {instances} rows of {width} bits")));
        }
        detached(py, move || {
            let (mut values, mut start) = (Vec::new(), 0);
            for port in circuit.inputs() {
                let value = |row| Value::from(rows[row * width + start..][..port.width()].to_vec());
                values.push(Vec::from_iter((0..instances).map(value)));
                start += port.width();
            }
            let names = circuit.inputs().iter().map(oxtorus::Port::name);
            let outputs = circuit.simulate(names.zip(values.iter().map(Vec::as_slice)), cycles)?;
            // Without inputs there is one instance, which stands for all.
            let row =
                |row: usize| outputs.iter().flat_map(move |(_, all)| all[row % all.len()].bits());
            Ok((0..instances).flat_map(row).map(|&bit| u8::from(bit)).collect())
        })
    }

    fn to_compiled(&self, py: Python, parameters: &str) -> Result<Vec<u8>> {
        let (circuit, set) = (self.0.circuit().clone(), parameters.parse()?);
        detached(py, move || Ok(circuit.to_compiled(set, None)?))
    }

    fn save_netlist(&self, py: Python, path: PathBuf) -> Result<()> {
        Ok(py.detach(|| self.0.circuit().save(path))?)
    }

    fn compile(&self, evaluator: &Evaluator) -> Compiled {
        let (server, circuit) = (evaluator.inner.clone(), self.0.circuit().clone());
        Compiled { plans: self.0.compile(&server), server, circuit }
    }
}

impl Circuit {
    fn derive(
        &self,
        py: Python,
        change: impl FnOnce(&oxtorus::Circuit) -> oxtorus::Result<oxtorus::Circuit> + Send + 'static,
    ) -> Result<Self> {
        let circuit = self.0.circuit().clone();
        detached(py, move || Ok(change(&circuit)?.into()))
    }
}

#[pyclass(frozen, module = "oxtorus._native")]
pub struct Compiled {
    plans: DynCompiled,
    server: oxtorus::Evaluator,
    circuit: oxtorus::Circuit,
}

#[pymethods]
impl Compiled {
    fn call(
        &self,
        arguments: Vec<(PyRef<Bits>, usize)>,
        results: Vec<usize>,
        report: &Bound<PyAny>,
    ) -> Result<Vec<Bits>> {
        let arguments = Vec::from_iter(arguments.iter().map(|(it, width)| (it.0.clone(), *width)));
        let plans = self.plans.clone();
        watched(report.py(), Some(report), move |watch| {
            let arguments = Vec::from_iter(arguments.iter().map(|(bits, width)| (bits, *width)));
            let plans = plans.cancelled_by(&watch.cancel);
            Ok(plans.call(&arguments, &results, watch.reporter())?.into_iter().map(Bits).collect())
        })
    }

    /// The outputs of the last cycle, and then the flip-flops after it.
    #[pyo3(signature = (inputs, instances, cycles, state, report))]
    fn run(
        &self,
        inputs: Vec<(String, PyRef<Bits>)>,
        instances: usize,
        cycles: usize,
        state: Option<&Bits>,
        report: &Bound<PyAny>,
    ) -> Result<Vec<Bits>> {
        let inputs = Vec::from_iter(inputs.into_iter().map(|(name, it)| (name, it.0.clone())));
        let (plans, state) = (self.plans.clone(), state.map(|state| state.0.clone()));
        watched(report.py(), Some(report), move |watch| {
            let plan = plans.plan(instances)?;
            let run = plan.with_inputs(inputs.iter().map(|(name, bits)| (&**name, bits)));
            let run = run.instances(instances).cycles(cycles).resume(state.as_ref());
            let mut outputs =
                run.cancelled_by(&watch.cancel).on_progress(watch.reporter()).run()?;
            let state = outputs.take_state();
            Ok(outputs.into_values().into_iter().chain(state).map(Bits).collect())
        })
    }

    #[pyo3(signature = (inputs, output, cycles, pack, report))]
    fn run_files(
        &self,
        inputs: Vec<PathBuf>,
        output: PathBuf,
        cycles: Option<usize>,
        pack: bool,
        report: &Bound<PyAny>,
    ) -> Result<()> {
        let (plans, server, circuit) =
            (self.plans.clone(), self.server.clone(), self.circuit.clone());
        watched(report.py(), Some(report), move |watch| {
            let mut options = EvaluationOptions::default();
            (options.cycles, options.pack) = (cycles, pack);
            options.cancel = Some(watch.cancel.clone());
            let files = inputs.iter().map(Reader::open_with_cycles);
            let files: Vec<_> = files.collect::<oxtorus::Result<_>>()?;
            check_signs(&files, circuit.inputs())?;
            let evaluation = Evaluation::new(&circuit, &server, files, options)?;
            let (draft, chunk) = (Draft::create(output)?, evaluation.instances_at_once(&server));
            Ok(evaluation.on_progress(watch.reporter()).run(&plans.plan(chunk)?, draft)?)
        })
    }
}
