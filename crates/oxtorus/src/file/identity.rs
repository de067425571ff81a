//! Which file a path means, and locks on it.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};

use oxtorus_container::{FileError, follow_links};
use same_file::Handle;

use crate::file::naming;
use crate::{Error, Result};

/// Whether two paths mean one regular file, through any links, or would once it is created.
#[doc(hidden)]
pub fn is_same(first: impl AsRef<Path>, second: impl AsRef<Path>) -> bool {
    let paths = [first.as_ref(), second.as_ref()];
    match paths.map(|path| path.exists()) {
        [false, false] => matches!(paths.map(place), [Ok(a), Ok(b)] if a == b),
        // Opening a pipe would wait for its other end.
        _ => {
            paths.iter().all(|path| path.is_file())
                && same_file::is_same_file(paths[0], paths[1]).unwrap_or(false)
        }
    }
}

/// The folder and the name that a write to `path` would create.
fn place(path: &Path) -> io::Result<(Handle, OsString)> {
    let path = path::absolute(follow_links(path)?)?;
    let folder = path.parent().filter(|folder| folder.is_dir());
    let (folder, name) = folder.zip(path.file_name()).ok_or(ErrorKind::NotFound)?;
    Ok((Handle::from_path(folder)?, name.to_owned()))
}

/// The sole right to replace a file, until this is dropped or the process ends.
///
/// Replacing a file would lose a lock on the file itself, so the lock is on an empty one beside it.
pub(crate) struct Lock {
    path: PathBuf,
    _locked: Handle,
}

impl Lock {
    /// `None` in a folder that we cannot write to, where we cannot replace anything either.
    pub fn take(target: &Path) -> Result<Option<Self>> {
        naming(target, || match Self::beside(target) {
            Ok(lock) => Ok(Some(lock)),
            Err(TryLockError::WouldBlock) => Err(Error::InUse),
            Err(TryLockError::Error(error)) => match error.kind() {
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Ok(None),
                _ => Err(FileError::Create(error).into()),
            },
        })
    }

    fn beside(target: &Path) -> Result<Self, TryLockError> {
        let target = follow_links(target).map_err(TryLockError::Error)?;
        let mut name = OsString::from(".oxtorus-lock-");
        name.push(target.file_name().unwrap_or_default());
        let path = target.with_file_name(name);
        loop {
            // A lock needs no right to write, which another user's file may not give.
            let file = File::open(&path)
                .or_else(|_| File::options().append(true).create(true).open(&path));
            let file = file.map_err(TryLockError::Error)?;
            file.try_lock()?;
            let locked = Handle::from_file(file).map_err(TryLockError::Error)?;
            // The last holder may have removed the file after we opened it.
            if Handle::from_path(&path).is_ok_and(|named| named == locked) {
                return Ok(Self { path, _locked: locked });
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // One that stays behind, as after a kill, is harmless.
        let _ = fs::remove_file(&self.path);
    }
}
