//! A server key on its devices: gates and packing.

use oxtorus::{Backend, Gate};
use pyo3::prelude::*;

use super::bits::{Bits, Ports, bools};
use super::keys::ServerKey;
use crate::errors::{Result, invalid};
use crate::watch::{Watch, detached, watched};

/// The waves of gates that the CPU runs between two reports of progress.
const WAVES_A_STEP: usize = 16;

#[pyclass(frozen, module = "oxtorus._native")]
pub struct Evaluator {
    pub inner: oxtorus::Evaluator,
    is_cpu: bool,
}

#[pymethods]
impl Evaluator {
    /// `gpus` is `None` for the automatic choice, and empty for the CPU.
    #[new]
    #[pyo3(signature = (key, gpus, memory_limit))]
    fn new(
        py: Python,
        key: &ServerKey,
        gpus: Option<Vec<usize>>,
        memory_limit: Option<usize>,
    ) -> Result<Self> {
        let key = key.0.clone();
        detached(py, move || {
            let backend = match gpus {
                None => Backend::auto(),
                Some(gpus) if gpus.is_empty() => Backend::cpu(),
                Some(gpus) => Backend::gpus(gpus),
            };
            let backend = memory_limit.into_iter().fold(backend, Backend::memory_limit);
            Ok(Self { inner: oxtorus::Evaluator::new(&key, &backend)?, is_cpu: backend.is_cpu() })
        })
    }

    #[getter]
    fn devices(&self) -> Vec<String> {
        self.inner.device_names()
    }

    #[getter]
    fn advice(&self) -> Vec<String> {
        self.inner.advice()
    }

    fn gate(&self, name: &str, inputs: Vec<PyRef<Bits>>, report: &Bound<PyAny>) -> Result<Bits> {
        let gate = Gate::ALL.iter().find(|gate| gate.name() == name);
        let &gate = gate.ok_or_else(|| invalid(format!("no gate {name:?}")))?;
        let inputs = Vec::from_iter(inputs.iter().map(|bits| bits.0.clone()));
        // A GPU ends any batch that fits in memory within seconds.
        let step = (self.is_cpu && gate.rotations() > 0).then(|| WAVES_A_STEP * self.inner.wave());
        let server = self.inner.clone();
        watched(report.py(), Some(report), move |watch| {
            let server = server.cancelled_by(&watch.cancel);
            Ok(Bits(match step.filter(|&step| inputs.iter().any(|bits| bits.len() > step)) {
                Some(step) => in_steps(&server, gate, &inputs, step, watch)?,
                None => server.gate(gate, &Vec::from_iter(&inputs))?,
            }))
        })
    }

    fn constant(&self, py: Python, bits: &[u8]) -> Result<Bits> {
        let (server, bits) = (self.inner.clone(), bools(bits));
        detached(py, move || Ok(Bits(server.constant(&bits)?)))
    }

    fn pack(&self, py: Python, bits: &Bits) -> Result<Bits> {
        let (server, bits) = (self.inner.clone(), bits.0.clone());
        watched(py, None, move |watch| Ok(Bits(server.cancelled_by(&watch.cancel).pack(&bits)?)))
    }

    fn pack_ports(&self, py: Python, ports: &Ports) -> Result<Ports> {
        let (server, ports) = (self.inner.clone(), ports.0.clone());
        watched(py, None, move |watch| Ok(server.cancelled_by(&watch.cancel).pack(&*ports)?.into()))
    }
}

/// A gate on inputs of one length, `step` elements at a time.
fn in_steps(
    server: &oxtorus::Evaluator,
    gate: Gate,
    inputs: &[oxtorus::Bits],
    step: usize,
    watch: &Watch,
) -> oxtorus::Result<oxtorus::Bits> {
    let (len, mut results) = (inputs[0].len(), Vec::new());
    for start in (0..len).step_by(step) {
        watch.tell((start * gate.rotations()) as u64, (len * gate.rotations()) as u64);
        let parts = inputs.iter().map(|bits| bits.slice(start..len.min(start + step)));
        let parts = parts.collect::<oxtorus::Result<Vec<_>>>()?;
        results.push(server.gate(gate, &Vec::from_iter(&parts))?);
    }
    oxtorus::Bits::concat(&Vec::from_iter(&results))
}
