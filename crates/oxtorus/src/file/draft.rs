//! Where a file is written.

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use oxtorus_container::{AtomicFile, FileError};
use oxtorus_tfhe_cpu::file::create_sparing_keys;

use crate::Result;
use crate::file::naming;

/// A file that is being written, and appears whole or not at all.
pub struct Draft {
    /// What messages call it.
    name: PathBuf,
    sink: Sink,
}

enum Sink {
    File(AtomicFile),
    Stdout(io::Stdout),
}

impl Draft {
    /// Starts a file. What is at `path` stays there until [`Self::finish`], and must be no key.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = naming(path, || Ok(create_sparing_keys(path)?))?;
        Ok(Self { name: path.to_owned(), sink: Sink::File(file) })
    }

    /// Standard output, which gets each byte at once.
    #[doc(hidden)]
    pub fn stdout() -> Self {
        Self { name: "standard output".into(), sink: Sink::Stdout(io::stdout()) }
    }

    /// Writes the last bytes, and gives the file its name.
    pub fn finish(self, last: &[u8]) -> Result<()> {
        let name = self.name.clone();
        naming(&name, || Ok(self.commit(last)?))
    }

    pub(crate) fn name(&self) -> &Path {
        &self.name
    }

    /// [`Self::finish`], with errors that do not name the file.
    pub(crate) fn commit(mut self, last: &[u8]) -> Result<(), FileError> {
        self.write_all(last).and_then(|()| self.flush()).map_err(FileError::Write)?;
        match self.sink {
            Sink::File(file) => file.commit(true),
            Sink::Stdout(_) => Ok(()),
        }
    }

    fn sink(&mut self) -> &mut dyn Write {
        match &mut self.sink {
            Sink::File(file) => file,
            Sink::Stdout(stdout) => stdout,
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink().flush()
    }
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Draft").field(&self.name).finish()
    }
}
