//! `oxtorus keygen`: the client's three keys.

use std::fs;
use std::path::PathBuf;

use oxtorus::ClientKey;
use oxtorus::file::{FileError, Kind};
use zeroize::Zeroizing;

use crate::failure::{InFile, Result};
use crate::files::{check_vacant, save_keys};
use crate::options::{InsecureOption, ParamsOption};
use crate::terminal::note;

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

        // The client key goes last: a kill between two renames then spares the old one.
        let paths = ["server.key", "public.key", "client.key"].map(|name| self.out.join(name));
        let paths = &paths[..if self.key.is_some() { 2 } else { 3 }];
        paths.iter().rev().try_for_each(|path| check_vacant(path, self.force))?;
        fs::create_dir_all(&self.out).map_err(FileError::Create).in_file(&self.out)?;

        let (server, public) = (client.server_key().to_bytes()?, client.public_key().to_bytes()?);
        let secret = Zeroizing::new(client.to_bytes()?);
        let keys =
            [(Kind::ServerKey, &server), (Kind::PublicKey, &public), (Kind::ClientKey, &secret)];
        let keys = paths.iter().zip(keys).map(|(path, (kind, bytes))| (&**path, kind, &bytes[..]));
        save_keys(&keys.collect::<Vec<_>>(), self.force)?;

        note(format_args!("key {} of parameter set {}", client.id(), client.parameters()));
        let roles = ["for the server", "for anyone who encrypts", "secret; keep it and back it up"];
        for (path, role) in paths.iter().zip(roles).rev() {
            note(format_args!("wrote {}: {role}", path.display()));
        }
        Ok(())
    }
}
