//! Arithmetic on ciphertexts that stay on one device.

use oxtorus_rlwe::{Complex64, Device, Evaluator, Operand};
use pyo3::prelude::*;
use pyo3::types::PyComplex;

use super::data::{Ciphertexts, Numbers, Plaintexts, State, state, with_numbers};
use super::keys::{RlweServerKey, backend};
use super::plans::{Approximation, Bootstrapper, Matrix, Polynomial};
use crate::errors::{Result, invalid};
use crate::watch::{detached, watched};

type Held = oxtorus_rlwe::Ciphertexts<Device>;

#[pyclass(frozen, module = "oxtorus._native")]
pub struct Resident(pub Held);

#[pymethods]
impl Resident {
    #[getter]
    fn state(&self) -> State {
        state(&self.0)
    }
}

#[derive(FromPyObject)]
enum Term {
    Cipher(Py<Resident>),
    Plain(Py<Plaintexts>),
    Whole(i64),
    Complex(#[pyo3(from_py_with = complex)] Complex64),
}

#[derive(FromPyObject)]
enum Plan {
    Matrix(Py<Matrix>),
    Polynomial(Py<Polynomial>),
    Approximation(Py<Approximation>),
    Bootstrapper(Py<Bootstrapper>),
}

fn complex(number: &Bound<PyAny>) -> PyResult<Complex64> {
    let number = number.cast::<PyComplex>()?;
    Ok(Complex64 { re: number.real(), im: number.imag() })
}

fn combine(
    stream: &oxtorus_rlwe::Stream,
    operation: &str,
    x: &Held,
    y: impl Operand<Device>,
) -> Result<Held> {
    Ok(match operation {
        "add" => stream.add(x, y),
        "subtract" => stream.subtract(x, y),
        "multiply" => stream.multiply(x, y),
        _ => return Err(invalid(format!("no operation {operation:?}"))),
    }?)
}

#[pyclass(frozen, module = "oxtorus._native")]
pub struct Stream(oxtorus_rlwe::Stream);

#[pymethods]
impl Stream {
    #[new]
    #[pyo3(signature = (key, gpus))]
    fn new(py: Python, key: &RlweServerKey, gpus: Option<Vec<usize>>) -> Result<Self> {
        let key = key.0.clone();
        detached(py, move || Ok(Self(Evaluator::new(&key, &backend(gpus))?.stream()?)))
    }

    #[getter]
    fn devices(&self) -> Vec<String> {
        self.0.device_names()
    }

    fn upload(&self, py: Python, x: &Ciphertexts) -> Result<Resident> {
        let x = x.0.clone();
        self.run(py, move |stream| Ok(stream.upload(&x)?))
    }

    fn download(&self, py: Python, x: &Resident) -> Result<Ciphertexts> {
        let (stream, x) = (self.0.clone(), x.0.clone());
        detached(py, move || Ok(stream.download(&x)?.wait()?.into()))
    }

    fn synchronize(&self, py: Python) -> Result<()> {
        let stream = self.0.clone();
        detached(py, move || Ok(stream.synchronize()?))
    }

    fn binary(&self, py: Python, operation: String, x: &Resident, y: Term) -> Result<Resident> {
        let x = x.0.clone();
        self.run(py, move |stream| match y {
            Term::Cipher(y) => combine(stream, &operation, &x, &y.get().0),
            Term::Plain(y) => combine(stream, &operation, &x, &y.get().0),
            Term::Whole(y) => combine(stream, &operation, &x, y),
            Term::Complex(y) => combine(stream, &operation, &x, y),
        })
    }

    /// `by` is the exponent, the step or the level, where the operation has one.
    fn unary(&self, py: Python, operation: String, x: &Resident, by: i32) -> Result<Resident> {
        let x = x.0.clone();
        let natural = move || {
            u32::try_from(by).map_err(|_| invalid(format!("expected 0 or more, found {by}")))
        };
        self.run(py, move |stream| {
            Ok(match &*operation {
                "negate" => stream.negate(&x),
                "power" => stream.power(&x, natural()?),
                "rotate" => stream.rotate(&x, by.into()),
                "conjugate" => stream.conjugate(&x),
                "sum_slots" => stream.sum_slots(&x),
                "sum_batch" => stream.sum_batch(&x),
                "lower" => stream.lower(&x, natural()? as usize),
                "rerandomize" => stream.rerandomize(&x),
                _ => return Err(invalid(format!("no operation {operation:?}"))),
            }?)
        })
    }

    fn apply(&self, py: Python, x: &Resident, plan: Plan) -> Result<Resident> {
        let x = x.0.clone();
        self.run(py, move |stream| {
            Ok(match plan {
                Plan::Matrix(plan) => stream.apply_matrix(&x, &plan.get().0),
                Plan::Polynomial(plan) => stream.apply_polynomial(&x, &plan.get().0),
                Plan::Approximation(plan) => stream.apply_function(&x, &plan.get().0),
                Plan::Bootstrapper(plan) => stream.bootstrap(&x, &plan.get().0),
            }?)
        })
    }

    fn combine_rows(&self, py: Python, x: &Resident, weights: Numbers) -> Result<Resident> {
        let x = x.0.clone();
        self.run(py, move |stream| Ok(with_numbers!(weights, |it| stream.combine_batch(&x, it))?))
    }

    fn slice(&self, py: Python, x: &Resident, start: usize, stop: usize) -> Result<Resident> {
        let x = x.0.clone();
        self.run(py, move |stream| Ok(stream.slice(&x, start..stop)?))
    }

    fn concat(&self, py: Python, parts: Vec<PyRef<Resident>>) -> Result<Resident> {
        let parts = Vec::from_iter(parts.iter().map(|part| part.0.clone()));
        self.run(py, move |stream| Ok(stream.concat(&Vec::from_iter(&parts))?))
    }
}

impl Stream {
    fn run(
        &self,
        py: Python,
        work: impl FnOnce(&oxtorus_rlwe::Stream) -> Result<Held> + Send + 'static,
    ) -> Result<Resident> {
        let stream = self.0.clone();
        watched(py, None, move |watch| work(&stream.cancelled_by(&watch.cancel)).map(Resident))
    }
}
