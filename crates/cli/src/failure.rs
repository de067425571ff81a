//! How a command fails: one message, and an exit status that says whose fault it was.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::Path;

use oxtorus::file::FileError;
use oxtorus::{Error, EvaluationError, SchemeError};

use crate::text::quoted;

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The arguments or a file are wrong.
    Input(String),
    /// The machine let us down, or a check found a wrong result.
    Other(String),
    /// Whoever read our output has stopped, which needs no message.
    ClosedPipe,
}

impl Failure {
    pub fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    pub fn other(message: impl Display) -> Self {
        Self::Other(message.to_string())
    }

    /// Starts the message with where the fault lies.
    pub fn at(self, place: impl Display) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{place}: {message}")),
            Self::Other(message) => Self::Other(format!("{place}: {message}")),
            Self::ClosedPipe => self,
        }
    }
}

/// Returns a [`Failure::Input`] with this message.
macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::failure::Failure::Input(format!($($message)+)))
    };
}
pub(crate) use refuse;

pub trait InFile<T> {
    /// Starts the message of an error with the name of the file that it is about.
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Failure>> InFile<T> for std::result::Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|error| error.into().at(path.display()))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::InFile { path, error } => Self::from(*error).at(path.display()),
            Error::File(error) => error.into(),
            Error::Evaluation(error) => Self::input(in_terms_of_options(error)),
            Error::Gpu(_)
            | Error::ContextLost(_)
            | Error::OutOfMemory(_)
            | Error::Scheme(SchemeError::Entropy(_)) => Self::other(error),
            _ => Self::input(error),
        }
    }
}

impl From<oxtorus_rlwe::Error> for Failure {
    fn from(error: oxtorus_rlwe::Error) -> Self {
        use oxtorus_rlwe::Error;
        match error {
            Error::InFile { path, error } => Self::from(*error).at(path.display()),
            Error::File(error) => error.into(),
            Error::Gpu(_)
            | Error::ContextLost(_)
            | Error::OutOfMemory(_)
            | Error::Scheme(SchemeError::Entropy(_)) => Self::other(error),
            _ => Self::input(error),
        }
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        match error {
            FileError::Write(cause) if cause.kind() == ErrorKind::BrokenPipe => Self::ClosedPipe,
            FileError::Expansion { .. } => {
                Self::input(format_args!("{error} (--max-expansion BYTES)"))
            }
            _ if error.is_bad_input() => Self::input(error),
            _ => Self::other(error),
        }
    }
}

/// The message, with the option that mends its cause.
fn in_terms_of_options(error: EvaluationError) -> String {
    match &error {
        EvaluationError::PublicInput { port, file } => format!(
            "expected input {} once, found it in {} and in --public or --reset; give `encrypt` that \
             option too",
            quoted(port),
            file.display()
        ),
        EvaluationError::NothingToRename { port, found } => {
            format!("expected port {} for --rename, found {found}", quoted(port))
        }
        EvaluationError::RepeatedInput { .. } => {
            format!("{error}; --rename FILE:OLD=NEW renames a port of one file")
        }
        EvaluationError::MissingInputs { .. } => {
            format!(
                "{error}; add a file, --rename OLD=NEW, --public PORT=VALUE or --reset PORT=VALUE"
            )
        }
        EvaluationError::UnexpectedContents { name, .. } => format!("{error}; pass --init {name}"),
        _ => error.to_string(),
    }
}
