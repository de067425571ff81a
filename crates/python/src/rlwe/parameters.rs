//! Parameter sets.

use oxtorus_rlwe::{Needs, Parameters, Scheme, Security, ServerKey};
use pyo3::prelude::*;

use crate::errors::{Result, invalid};

fn scheme_of(name: &str) -> Result<Scheme> {
    match name {
        "bfv" => Ok(Scheme::Bfv),
        "bgv" => Ok(Scheme::Bgv),
        "ckks" => Ok(Scheme::Ckks),
        _ => Err(invalid(format!("expected the scheme bfv, bgv or ckks, found {name:?}"))),
    }
}

/// What a computation needs: the attributes of any object.
#[derive(FromPyObject)]
struct Wanted {
    scheme: String,
    depth: usize,
    slots: Option<usize>,
    plain_bits: Option<u32>,
    plain_modulus: Option<u64>,
    terms: Option<u64>,
    precision: Option<u32>,
    largest: Option<f64>,
    insecure_degree: Option<usize>,
}

#[pyclass(frozen, eq, module = "oxtorus._native")]
#[derive(PartialEq)]
pub struct RlweParameters(pub Parameters);

#[pymethods]
impl RlweParameters {
    #[new]
    fn new(py: Python, needs: Wanted) -> Result<Self> {
        let it = Needs::new(scheme_of(&needs.scheme)?, needs.depth);
        let it = needs.slots.into_iter().fold(it, Needs::slots);
        let it = needs.plain_bits.into_iter().fold(it, Needs::plain_bits);
        let it = needs.plain_modulus.into_iter().fold(it, Needs::plain_modulus);
        let it = needs.terms.into_iter().fold(it, Needs::terms);
        let it = needs.precision.into_iter().fold(it, Needs::precision);
        let it = needs.largest.into_iter().fold(it, Needs::largest);
        let it = needs.insecure_degree.into_iter().fold(it, Needs::insecure_degree);
        Ok(Self(py.detach(|| it.parameters())?))
    }

    #[staticmethod]
    fn preset(name: &str) -> Result<Self> {
        Ok(Self(Parameters::preset(name)?))
    }

    #[staticmethod]
    #[pyo3(signature = (depth, insecure_degree))]
    fn bootstrapping(depth: usize, insecure_degree: Option<usize>) -> Result<Self> {
        Ok(Self(match insecure_degree {
            Some(degree) => Parameters::insecure_bootstrapping(degree, depth)?,
            None => Parameters::bootstrapping(depth)?,
        }))
    }

    #[staticmethod]
    fn seal(scheme: &str, degree: usize, prime_bits: Vec<u32>, plain_modulus: u64) -> Result<Self> {
        Ok(Self(Parameters::seal(scheme_of(scheme)?, degree, &prime_bits, plain_modulus)?))
    }

    /// A set has no file of its own, but a server key with no keys in it holds nothing else.
    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(ServerKey::empty(&self.0).to_bytes()?)
    }

    #[staticmethod]
    fn from_bytes(data: &[u8]) -> Result<Self> {
        Ok(Self(ServerKey::from_bytes(data)?.parameters().clone()))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    #[getter]
    fn scheme(&self) -> String {
        self.0.scheme().to_string().to_lowercase()
    }

    #[getter]
    fn degree(&self) -> usize {
        self.0.degree()
    }

    #[getter]
    fn slots(&self) -> usize {
        self.0.slots()
    }

    #[getter]
    fn plain_modulus(&self) -> u64 {
        self.0.plain_modulus()
    }

    #[getter]
    fn top_level(&self) -> usize {
        self.0.top_level()
    }

    #[getter]
    fn bootstrap_level(&self) -> Option<usize> {
        self.0.bootstrap_level()
    }

    #[getter]
    fn security(&self) -> Option<&str> {
        match self.0.security() {
            Security::Guidelines2024 => Some("guidelines-2024"),
            Security::Standard2018 => Some("standard-2018"),
            _ => None,
        }
    }
}
