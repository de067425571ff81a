//! Which exception each error of the libraries becomes.

use std::io;

use oxtorus::file::FileError;
use pyo3::exceptions::{PyFileExistsError, PyIsADirectoryError, PyOverflowError, PyValueError};
use pyo3::{PyErr, import_exception};

import_exception!(oxtorus._errors, CircuitError);
import_exception!(oxtorus._errors, FormatError);
import_exception!(oxtorus._errors, GpuError);
import_exception!(oxtorus._errors, KeyMismatchError);
import_exception!(oxtorus._errors, MissingKeyError);
import_exception!(oxtorus._errors, NoiseError);
import_exception!(oxtorus._errors, OutOfMemoryError);
import_exception!(oxtorus._errors, TraceError);

pub type Result<T> = std::result::Result<T, Failure>;

/// An exception that any library's error converts to, also on a thread without the interpreter.
pub struct Failure(PyErr);

/// A `ValueError`.
pub fn invalid(message: impl Into<String>) -> Failure {
    Failure(PyValueError::new_err(message.into()))
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<oxtorus::Error> for Failure {
    fn from(error: oxtorus::Error) -> Self {
        Self(of_tfhe(&error, error.to_string()))
    }
}

impl From<oxtorus::BuildError> for Failure {
    fn from(error: oxtorus::BuildError) -> Self {
        oxtorus::Error::from(error).into()
    }
}

impl From<oxtorus::SchemeError> for Failure {
    fn from(error: oxtorus::SchemeError) -> Self {
        oxtorus::Error::from(error).into()
    }
}

impl From<oxtorus_rlwe::Error> for Failure {
    fn from(error: oxtorus_rlwe::Error) -> Self {
        use oxtorus_rlwe::Error::*;
        let message = with_python_names(error.to_string());
        let cause = if let InFile { error, .. } = &error { error } else { &error };
        Self(match cause {
            File(error) => of_file(error, message),
            Seal(_) => FormatError::new_err(message),
            Gpu(_) | ContextLost(_) => GpuError::new_err(message),
            OutOfMemory(_) => OutOfMemoryError::new_err(message),
            WrongParameters { .. } | WrongKey { .. } => KeyMismatchError::new_err(message),
            OutOfLevels { .. } | TooNoisy { .. } | Undecryptable { .. } => {
                NoiseError::new_err(message)
            }
            MissingRotationKey { step } => MissingKeyError::new_err(format!(
                "no key rotates by {step}; add it with `server_key(rotations=[{step}])`"
            )),
            MissingKey { .. } | NoKeySwitching => MissingKeyError::new_err(message),
            _ => PyValueError::new_err(message),
        })
    }
}

impl From<oxtorus_ctru_prime::Error> for Failure {
    fn from(error: oxtorus_ctru_prime::Error) -> Self {
        use oxtorus_ctru_prime::Error::*;
        let message = error.to_string();
        Self(match error {
            Gpu(error) if error.is_out_of_memory() => OutOfMemoryError::new_err(message),
            Gpu(_) => GpuError::new_err(message),
            Entropy(cause) => io::Error::new(cause.kind(), message).into(),
            KeyCount { .. } => PyValueError::new_err(message),
            _ => FormatError::new_err(message),
        })
    }
}

fn of_tfhe(error: &oxtorus::Error, message: String) -> PyErr {
    use oxtorus::BuildError::{ForeignValue, OutOfRange};
    use oxtorus::Error::*;
    match error {
        InFile { error, .. } => of_tfhe(error, message),
        File(error) => of_file(error, message),
        WrongKey { .. } | WrongParameters { .. } => KeyMismatchError::new_err(message),
        TooNoisy { .. } => NoiseError::new_err(message),
        NoPacking { .. } | NoPackingKey => MissingKeyError::new_err(message),
        Build(OutOfRange { .. }) => PyOverflowError::new_err(message),
        Build(ForeignValue) => TraceError::new_err(
            "a result depends on a secret of another function; pass that one as an argument",
        ),
        CircuitFile(_) | Start(_) => CircuitError::new_err(message),
        OutOfMemory(_) => OutOfMemoryError::new_err(message),
        Gpu(_) | ContextLost(_) => GpuError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

fn of_file(error: &FileError, message: String) -> PyErr {
    use FileError::*;
    match error {
        Read(cause) | Create(cause) | Write(cause) => io::Error::new(cause.kind(), message).into(),
        Folder => PyIsADirectoryError::new_err(message),
        Exists | HoldsKey => PyFileExistsError::new_err(message),
        Memory { .. } => OutOfMemoryError::new_err(message),
        _ => FormatError::new_err(message),
    }
}

/// The remedies in a message name what Rust would call.
fn with_python_names(message: String) -> String {
    let names = [
        ("`Needs::", "`"),
        ("`Needs`", "`Parameters`"),
        ("`Keys::matrix`", "`server_key(matrices=[weights])`"),
        ("`Keys::bootstrapping`", "`server_key(bootstrapping=True)`"),
        ("`Parameters::bootstrapping`", "`Parameters.bootstrapping`"),
        ("`Keys::conjugation`", "`server_key(conjugation=True)`"),
    ];
    names.iter().fold(message, |message, (rust, python)| message.replace(rust, python))
}
