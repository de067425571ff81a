//! The three keys, and the list of what a server key holds.

use oxtorus_rlwe::{Backend, Complex64, Keys, Number, Sharing};
use pyo3::prelude::*;

use super::data::{Ciphertexts, Plaintexts};
use super::parameters::RlweParameters;
use super::plans::{Bootstrapper, Matrix};
use crate::errors::{Result, invalid};
use crate::stored::stored_class;
use crate::watch::{detached, watched};

/// `gpus` is `None` for the automatic choice, and empty for the CPU.
pub fn backend(gpus: Option<Vec<usize>>) -> Backend {
    match gpus {
        None => Backend::auto(),
        Some(gpus) if gpus.is_empty() => Backend::cpu(),
        Some(gpus) => Backend::gpus(gpus),
    }
}

#[pyclass(frozen, module = "oxtorus._native")]
pub struct RlweKeys(pub Keys);

#[pymethods]
impl RlweKeys {
    #[new]
    fn new(
        rotations: Vec<i64>,
        sums: bool,
        conjugation: bool,
        any_rotation: bool,
        matrices: Vec<PyRef<Matrix>>,
        bootstrappers: Vec<PyRef<Bootstrapper>>,
    ) -> Self {
        let keys = Keys::new().rotations(rotations);
        let keys = matrices.iter().fold(keys, |keys, it| keys.matrix(&it.0));
        let keys = bootstrappers.iter().fold(keys, |keys, it| keys.bootstrapping(&it.0));
        let keys = if sums { keys.slot_sums() } else { keys };
        let keys = if conjugation { keys.conjugation() } else { keys };
        Self(if any_rotation { keys.any_rotation() } else { keys })
    }
}

fn decrypt_as<T: Number>(
    key: &oxtorus_rlwe::ClientKey,
    x: &oxtorus_rlwe::Ciphertexts,
    sharing: Option<Sharing>,
) -> Result<Vec<T>> {
    Ok(sharing.map_or_else(|| key.decrypt(x), |sharing| key.decrypt_for_sharing(x, sharing))?)
}

stored_class!(
    oxtorus_rlwe::ClientKey,
    save_over,
    impl RlweClientKey {
        #[new]
        fn new(py: Python, parameters: &RlweParameters) -> Result<Self> {
            Ok(py.detach(|| oxtorus_rlwe::ClientKey::generate(&parameters.0))?.into())
        }

        fn about(&self) -> (Option<String>, RlweParameters) {
            (Some(self.0.id().to_string()), RlweParameters(self.0.parameters().clone()))
        }

        #[pyo3(signature = (gpus))]
        fn on(&self, py: Python, gpus: Option<Vec<usize>>) -> Result<Self> {
            let key = self.0.clone();
            detached(py, move || Ok(key.on(&backend(gpus))?.into()))
        }

        fn server_key(&self, keys: &RlweKeys, report: &Bound<PyAny>) -> Result<RlweServerKey> {
            let (key, keys) = (self.0.clone(), keys.0.clone());
            watched(report.py(), Some(report), move |watch| {
                Ok(key.server_key_with_progress(&keys, watch.reporter())?.into())
            })
        }

        fn public_key(&self, py: Python) -> Result<RlwePublicKey> {
            Ok(py.detach(|| self.0.public_key())?.into())
        }

        fn encrypt(&self, py: Python, values: &Plaintexts, level: usize) -> Result<Ciphertexts> {
            let (key, values) = (self.0.clone(), values.0.clone());
            detached(py, move || Ok(key.encrypt_at(&values, level)?.into()))
        }

        /// All slots, as NumPy's `kind`. `sharing` is the bound on the error, and the decryptions.
        #[pyo3(signature = (x, kind, sharing))]
        fn decrypt(
            &self,
            py: Python,
            x: &Ciphertexts,
            kind: char,
            sharing: Option<(f64, u64)>,
        ) -> Result<Vec<u8>> {
            let (key, x) = (self.0.clone(), x.0.clone());
            let sharing = sharing.map(|(error, decryptions)| Sharing::new(error, decryptions));
            detached(py, move || {
                let words: Vec<[u8; 8]> = match kind {
                    'i' => decrypt_as(&key, &x, sharing)?.into_iter().map(i64::to_ne_bytes).collect(),
                    'f' => decrypt_as(&key, &x, sharing)?.into_iter().map(f64::to_ne_bytes).collect(),
                    'c' => {
                        let values = decrypt_as::<Complex64>(&key, &x, sharing)?.into_iter();
                        values.flat_map(|it| [it.re, it.im]).map(f64::to_ne_bytes).collect()
                    }
                    _ => return Err(invalid(format!("no kind of number {kind:?}"))),
                };
                Ok(words.into_flattened())
            })
        }
    }
);

stored_class!(
    oxtorus_rlwe::PublicKey,
    save_over,
    impl RlwePublicKey {
        fn about(&self) -> (Option<String>, RlweParameters) {
            (self.0.id().map(|id| id.to_string()), RlweParameters(self.0.parameters().clone()))
        }

        fn encrypt(&self, py: Python, values: &Plaintexts) -> Result<Ciphertexts> {
            let (key, values) = (self.0.clone(), values.0.clone());
            detached(py, move || Ok(key.encrypt(&values)?.into()))
        }
    }
);

stored_class!(
    oxtorus_rlwe::ServerKey,
    save_over,
    impl RlweServerKey {
        /// The keys of all parts, of which there may be none.
        #[new]
        fn new(parameters: &RlweParameters, parts: Vec<PyRef<Self>>) -> Result<Self> {
            let empty = oxtorus_rlwe::ServerKey::empty(&parameters.0);
            Ok(parts.iter().try_fold(empty, |all, part| all.merge((*part.0).clone()))?.into())
        }

        fn about(&self) -> (Option<String>, RlweParameters) {
            (self.0.id().map(|id| id.to_string()), RlweParameters(self.0.parameters().clone()))
        }

        #[getter]
        fn rotations(&self) -> Vec<i64> {
            self.0.rotations()
        }

        #[getter]
        fn memory_bytes(&self) -> u64 {
            self.0.memory_bytes()
        }
    }
);
