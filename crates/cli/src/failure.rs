//! How a command fails: one message, and an exit status that says whose fault it was.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use oxtorus::file::FileError;
use oxtorus::{Error, SchemeError};

use crate::terminal;

/// The exit status for wrong arguments and files.
pub const BAD_INPUT: u8 = 2;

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

    pub fn report(self) -> ExitCode {
        if let Self::Input(message) | Self::Other(message) = &self {
            terminal::note(format_args!("error: {message}"));
        }
        if matches!(self, Self::Input(_)) { ExitCode::from(BAD_INPUT) } else { ExitCode::FAILURE }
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
            Error::Gpu(_) | Error::OutOfMemory(_) | Error::Scheme(SchemeError::Entropy(_)) => {
                Self::other(error)
            }
            _ => Self::input(error),
        }
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        if error.is_bad_input() { Self::input(error) } else { Self::other(error) }
    }
}
