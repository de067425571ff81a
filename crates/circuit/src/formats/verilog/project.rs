//! The files of a design, and what its user should be told about them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::formats::error::{ReadError, Result, escaped, quoted};
use crate::formats::text::{decode, is_binary, read_file};

/// A line of one of [`Project::files`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    pub file: u32,
    pub line: u32,
}

impl Place {
    pub fn start_of(file: usize) -> Self {
        Self { file: file as u32, line: 1 }
    }
}

pub struct Project<'o> {
    /// Every file read so far, the circuit's own first.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
    include_folders: &'o [PathBuf],
}

impl<'o> Project<'o> {
    pub fn new(path: &Path, include_folders: &'o [PathBuf]) -> Self {
        Self { files: vec![path.to_owned()], warnings: Vec::new(), include_folders }
    }

    pub fn show(&self, Place { file, line }: Place) -> String {
        format!("{}:{line}", escaped(&self.files[file as usize].to_string_lossy()))
    }

    pub fn error(&self, place: Place, message: impl AsRef<str>) -> ReadError {
        ReadError::invalid(0, format!("{}: {}", self.show(place), message.as_ref()))
    }

    pub fn warn(&mut self, place: Place, message: impl AsRef<str>) {
        self.warnings.push(format!("{}: {}", self.show(place), message.as_ref()));
    }

    /// Whether this file has been read, under any name.
    pub fn has_read(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| {
            self.files.iter().any(|file| file.canonicalize().is_ok_and(|file| file == path))
        })
    }

    /// The place of a file's first line, and its text.
    pub fn open(&mut self, path: &Path) -> Result<(Place, String)> {
        let named = |cause: &dyn std::fmt::Display| {
            ReadError::invalid(0, format!("{}: {cause}", escaped(&path.to_string_lossy())))
        };
        let text = decode(&read_file(path).map_err(|error| named(&error))?)?;
        if is_binary(text.as_bytes()) {
            return Err(named(&"expected text, found binary data"));
        }
        let file = self.files.iter().position(|file| file == path).unwrap_or_else(|| {
            self.files.push(path.to_owned());
            self.files.len() - 1
        });
        Ok((Place::start_of(file), text))
    }

    /// Opens a file that the source names at `place`. As in a simulator, the working folder comes
    /// first; then come the folders of that source and of the circuit, and the include folders.
    pub fn open_named(&mut self, name: &str, place: Place) -> Result<(Place, String)> {
        let beside = [place.file as usize, 0].map(|file| self.files[file].parent());
        let folders = [Path::new("")].into_iter().chain(beside.into_iter().flatten());
        let folders = folders.chain(self.include_folders.iter().map(PathBuf::as_path));
        let found =
            Vec::from_iter(folders.map(|folder| folder.join(name)).filter(|path| path.is_file()));
        let Some(path) = found.first() else {
            let name = quoted(name);
            let message = format!(
                "there is no file {name} in the working folder or beside the source; name its folder with -I"
            );
            return Err(self.error(place, message));
        };
        let differs =
            |other: &&PathBuf| *other != path && fs::read(other).ok() != fs::read(path).ok();
        if let Some(other) = found.iter().find(differs) {
            let [taken, other] = [path, other].map(|path| quoted(&path.to_string_lossy()));
            self.warn(place, format!("{taken} is read, and not {other}, which differs"));
        }
        self.open(path)
    }
}
