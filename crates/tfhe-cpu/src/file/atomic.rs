//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

use super::FileError;
use super::source::holds_key;

/// Who may read a new file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Whoever may read the file that it replaces; otherwise the umask decides.
    Shared,
    /// Its owner alone (mode 0600), from the moment it is created.
    Owner,
}

/// A file being written. Until [`commit`](Self::commit), whatever was at its path stays there.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    draft: Draft,
}

#[derive(Debug)]
enum Draft {
    /// Has no name yet, so even a kill leaves nothing behind.
    #[cfg(target_os = "linux")]
    Unnamed(File),
    Named(NamedTempFile),
    /// A pipe or device, which a rename would destroy and which has no old content to keep.
    Stream(File),
}

impl AtomicFile {
    /// Starts a file. A symbolic link at `path` is followed, not replaced.
    pub fn create(path: &Path, access: Access) -> Result<Self, FileError> {
        Self::start(path, access).map_err(FileError::Create)
    }

    /// [`Self::create`] for anything but a key: it refuses to take the place of one.
    pub fn sparing_keys(path: &Path) -> Result<Self, FileError> {
        if holds_key(path) { Err(FileError::HoldsKey) } else { Self::create(path, Access::Shared) }
    }

    fn start(path: &Path, access: Access) -> io::Result<Self> {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            let stream = File::options().write(true).open(path)?;
            return Ok(Self { path: path.to_owned(), draft: Draft::Stream(stream) });
        }
        let path = follow_links(path)?;
        if path.file_name().is_none() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::Error::other("expected the name of a file, found that of a folder"));
        }
        let mode = if access == Access::Owner { 0o600 } else { 0o666 };
        let mut file = Self { draft: Draft::new(folder_of(&path), mode)?, path };
        if let (Access::Shared, Some(old)) = (access, old) {
            // Some file systems have no permissions to set.
            let _ = file.draft.file().set_permissions(old.permissions());
        }
        Ok(file)
    }

    /// Puts the data on the disk, which is when a full one shows at the latest. Several files
    /// that belong together are all synchronised before the first is committed.
    pub fn synchronize(&mut self) -> Result<(), FileError> {
        match &mut self.draft {
            Draft::Stream(_) => Ok(()),
            draft => draft.file().sync_all().map_err(FileError::Write),
        }
    }

    /// Gives the file its name. Unless `overwrite` is set, a file of that name is an error.
    pub fn commit(mut self, overwrite: bool) -> Result<(), FileError> {
        self.synchronize()?;
        let folder = folder_of(&self.path);
        let draft = match self.draft {
            Draft::Stream(_) => return Ok(()),
            Draft::Named(file) => file.into_temp_path(),
            #[cfg(target_os = "linux")]
            Draft::Unnamed(file) => unnamed::link(&file, folder).map_err(FileError::Write)?,
        };
        let renamed =
            if overwrite { draft.persist(&self.path) } else { draft.persist_noclobber(&self.path) };
        renamed.map_err(|failure| match failure.error.kind() {
            io::ErrorKind::AlreadyExists => FileError::Exists,
            _ => FileError::Write(failure.error),
        })?;
        // Makes the rename survive a power cut, on the systems that can open a folder.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.file().flush()
    }
}

impl Draft {
    #[cfg_attr(not(unix), allow(unused_variables))]
    fn new(folder: &Path, mode: u32) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = unnamed::create(folder, mode) {
            return Ok(Self::Unnamed(file));
        }
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
        draft_names().make_in(folder, |name| options.open(name)).map(Self::Named)
    }

    fn file(&mut self) -> &mut File {
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed(file) => file,
            Self::Named(file) => file.as_file_mut(),
            Self::Stream(file) => file,
        }
    }
}

fn draft_names() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".oxtorus-").suffix(".partial");
    builder
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Unlike `fs::canonicalize`, this accepts a link whose target does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(target) => path = folder_of(&path).join(target),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use tempfile::TempPath;

    /// `None` where the file system has no `O_TMPFILE` or `/proc` is not mounted.
    pub fn create(folder: &Path, mode: u32) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(mode)).ok()?);
        handle(&file).exists().then_some(file)
    }

    pub fn link(file: &File, folder: &Path) -> io::Result<TempPath> {
        let link = |name: &Path| {
            Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
        };
        Ok(super::draft_names().make_in(folder, link)?.into_temp_path())
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}
