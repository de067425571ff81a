//! What a project says about its circuit beyond the one file.

use std::path::{Path, PathBuf};

use super::error::{Result, bail};

/// How to read a circuit. Apart from the top module and what is loadable, these are for Verilog.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    pub(super) top: Option<String>,
    pub(super) sources: Vec<PathBuf>,
    pub(super) include_folders: Vec<PathBuf>,
    pub(super) defines: Vec<(String, String)>,
    pub(super) parameters: Vec<(String, String)>,
    loadable: Vec<String>,
    /// Release 0.1.0 took BLIF's first model as the circuit, and ignored instances' parameters.
    pub(super) is_as_released: bool,
}

impl ReadOptions {
    /// No options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes this module, or this model of a BLIF file, the circuit.
    #[must_use]
    pub fn top(mut self, name: impl Into<String>) -> Self {
        self.top = Some(name.into());
        self
    }

    /// Reads a further Verilog file.
    #[must_use]
    pub fn source(mut self, path: impl Into<PathBuf>) -> Self {
        self.sources.push(path.into());
        self
    }

    /// Looks in this folder too for the files of `` `include `` and `$readmemh`.
    #[must_use]
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_folders.push(folder.into());
        self
    }

    /// Defines a macro, as `` `define `` does.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.defines.push((name.into(), value.into()));
        self
    }

    /// Gives a parameter of the top module a number, such as `-3`, `0x2a` or `8'hff`, or a string.
    #[must_use]
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.parameters.push((name.into(), value.into()));
        self
    }

    /// Keeps a register or memory as flip-flops, although the design gives it contents and never
    /// changes them. It can then start from other contents.
    #[must_use]
    pub fn loadable(mut self, name: impl Into<String>) -> Self {
        self.loadable.push(name.into());
        self
    }

    /// The further Verilog files.
    #[doc(hidden)]
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.sources.iter().map(PathBuf::as_path)
    }

    /// Yosys may have split an array into words such as `table[3]`.
    pub(super) fn is_loadable(&self, name: &str) -> bool {
        let mut rests = self.loadable.iter().filter_map(|loadable| name.strip_prefix(loadable));
        rests.any(|rest| rest.is_empty() || rest.starts_with('[') && !rest.contains('.'))
    }

    /// Refuses every option that a circuit which is already compiled cannot honour.
    #[doc(hidden)]
    pub fn refuse_for_compiled(&self) -> Result<()> {
        match self.top {
            Some(_) => bail!(0, "this circuit is compiled, so no top module can be chosen"),
            None => self.refuse_those_of_verilog("compiled"),
        }
    }

    /// An option that a format cannot honour must not pass as if it had been.
    pub(super) fn refuse_those_of_verilog(&self, format: &str) -> Result<()> {
        let given = [
            ("further source files", !self.sources.is_empty()),
            ("include folders", !self.include_folders.is_empty()),
            ("macros", !self.defines.is_empty()),
            ("parameters", !self.parameters.is_empty()),
        ];
        match given.iter().find(|(_, is_given)| *is_given) {
            Some((what, _)) => bail!(0, "{what} are for Verilog, but this circuit is {format}"),
            None => Ok(()),
        }
    }
}
