//! `oxtorus keygen`: the client's keys.

use std::fs;
use std::path::{Path, PathBuf};

use oxtorus::ClientKey;
use oxtorus::file::{FileError, Key, Summary};

use crate::failure::{InFile, Result, refuse};
use crate::files::check_vacant;
use crate::options::{InsecureOption, ParamsOption};
use crate::outputs::{FilesInUse, is_standard};
use crate::terminal::{note, warn};

/// The name of each key's file, and whom it is for.
const FILES: [(&str, &str); 4] = [
    ("client.key", "secret; keep it and back it up"),
    ("server.key", "for the server"),
    ("public.key", "for anyone who encrypts"),
    ("memory.key", "for the server, with `eval --memory-key`"),
];

/// Make a client key (secret), a server key and a public key
#[derive(clap::Args)]
pub struct Keygen {
    /// The folder for client.key, server.key and public.key; it is created if need be
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    params: ParamsOption,
    /// Keep this client key, and make only a new server key and public key for it
    #[arg(long, value_name = "KEY", conflicts_with = "params")]
    key: Option<PathBuf>,
    /// Also make memory.key, with which a server runs memories and wide tables far faster. With --key, it
    /// is added to a folder that has the other keys
    #[arg(long)]
    memory_key: bool,
    /// Replace keys that exist. What the old client key encrypted is then lost
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    insecure: InsecureOption,
}

impl Keygen {
    pub fn execute(self) -> Result {
        let client = match &self.key {
            Some(path) => ClientKey::load(path)?,
            None => ClientKey::generate(self.params.params)?,
        };
        self.insecure.check(client.parameters())?;

        if is_standard(&self.out) {
            refuse!("expected a folder for the three keys, found standard output");
        }
        let paths = FILES.map(|(name, _)| self.out.join(name));
        let owner = |path: &Path| Some(path.is_file().then(|| Summary::load(path))?.ok()?.key_id);
        let only_memory_key = self.memory_key
            && !self.force
            && paths[1..3].iter().all(|path| owner(path) == Some(client.id()));
        let skipped = if only_memory_key { 3 } else { usize::from(self.key.is_some()) };
        // An old one must not stay beside keys that it does not belong to.
        let has_memory_key = self.memory_key || paths[3].is_file();
        let (kept, written) = paths[..3 + usize::from(has_memory_key)].split_at(skipped);
        fs::create_dir_all(&self.out).map_err(FileError::Create).in_file(&self.out)?;
        let mut in_use = FilesInUse::default();
        in_use.add("client key", self.key.iter().chain(kept.first()));
        for path in written {
            in_use.check(path)?;
            in_use.add("other key", [path]);
        }
        written.iter().try_for_each(|path| check_vacant(path, self.force))?;
        let is_foreign = |path: &&PathBuf| owner(path).is_some_and(|id| id != client.id());
        if let Some(path) = kept.iter().find(is_foreign) {
            warn(format_args!(
                "{} is another key, which the new ones beside it do not belong to",
                path.display()
            ));
        }

        let summary = format!("key {} of parameter set {}", client.id(), client.parameters());
        let (server, public) = (client.server_key(), client.public_key());
        let memory = has_memory_key.then(|| client.memory_key()).transpose()?;
        let mut keys = vec![Key::Client(client), Key::Server(server), Key::Public(public)];
        keys.extend(memory.map(Key::Memory));
        let keys = written.iter().map(PathBuf::as_path).zip(&keys[skipped..]);
        Key::save_together(&Vec::from_iter(keys), self.force)?;

        note(summary);
        for (path, (_, role)) in written.iter().zip(&FILES[skipped..]) {
            note(format_args!("wrote {}: {role}", path.display()));
        }
        Ok(())
    }
}
