//! Saving keys that belong together.

use std::fs;
use std::io::Write;
use std::path::Path;

use oxtorus_container::{Access, AtomicFile, FileError, Kind, follow_links};
use zeroize::Zeroizing;

use super::Key;
use super::identity::Lock;
use crate::Result;
use crate::file::naming;

impl Key {
    /// Saves keys that belong together, each at its path. Without `replace`, none may exist.
    ///
    /// No file changes before all are on the disk. The paths never hold old keys beside new ones,
    /// even after a kill or with two callers at once: the old files after the first are removed, and
    /// then the new ones appear in order. So list the client key first, as it can make the others.
    #[doc(hidden)]
    pub fn save_together(keys: &[(&Path, &Key)], replace: bool) -> Result<()> {
        let drafts = keys.iter().map(|&(path, key)| naming(path, || key.draft(path)));
        let drafts = drafts.collect::<Result<Vec<_>>>()?;
        let paths = || keys.iter().map(|&(path, _)| path);
        let is_regular = |path: &&Path| path.is_file() || !path.exists();
        let _locks = paths().filter(is_regular).map(Lock::take).collect::<Result<Vec<_>>>()?;

        let old = || paths().enumerate().filter(|(_, path)| path.is_file());
        if let Some((_, path)) = old().next().filter(|_| !replace) {
            return naming(path, || Err(FileError::Exists.into()));
        }
        for (_, path) in old().filter(|&(position, _)| position > 0) {
            let removed = follow_links(path).and_then(fs::remove_file);
            naming(path, || Ok(removed.map_err(FileError::Write)?))?;
        }
        paths()
            .zip(drafts)
            .try_for_each(|(path, draft)| naming(path, || Ok(draft.commit(replace)?)))
    }

    fn draft(&self, path: &Path) -> Result<AtomicFile> {
        let access = if self.kind() == Kind::ClientKey { Access::Owner } else { Access::Shared };
        let mut draft = AtomicFile::create(path, access)?;
        draft.write_all(&Zeroizing::new(self.to_bytes()?)).map_err(FileError::Write)?;
        draft.synchronize()?;
        Ok(draft)
    }
}
