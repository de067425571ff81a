//! What the commands that read and write keys and ciphertexts share.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use oxtorus::file::{FileError, Key, Kind, Link, Port, Reader};
use oxtorus::{Bits, ClientKey, Keyed, Parameters};
use oxtorus_circuit::quoted;
use oxtorus_tfhe_cpu::file::{Access, AtomicFile, MAGIC};
use zeroize::Zeroizing;

use crate::failure::{Failure, InFile, Result, refuse};
use crate::ports::{self, listed};
use crate::terminal::warn;

/// The ciphertexts in memory at a time, unless one instance alone is larger.
pub const CHUNK_BYTES: usize = 32 << 20;

/// How many instances of `width` ciphertexts fit in `bytes`; at least one.
pub fn instances_in(bytes: usize, set: Parameters, width: usize) -> usize {
    (bytes / set.ciphertext_shape().bytes() / width.max(1)).max(1)
}

/// The ciphertexts in one instance of a file.
pub fn total_width(reader: &Reader) -> usize {
    reader.summary().ports.iter().map(Port::width).fold(0, usize::saturating_add)
}

/// A file's ports as the printer and messages take them.
pub fn plain_ports(ports: &[Port]) -> Vec<ports::Port> {
    ports.iter().map(ports::Port::from).collect()
}

/// The names of a file's ports, for a message.
pub fn port_names(ports: &[Port]) -> String {
    if ports.is_empty() { "no ports".into() } else { listed(plain_ports(ports).iter(), "and") }
}

pub fn wrong_kind(path: &Path, expected: &'static str, found: &Key) -> Failure {
    Failure::from(FileError::Kind { expected, found: found.kind() }).at(path.display())
}

/// Checks that a file belongs to a key, and warns where nothing can show that.
pub fn bind(reader: &mut Reader, path: &Path, key: &impl Keyed, key_path: &Path) -> Result {
    if reader.bind(key)? != Link::Checked {
        warn(format_args!(
            "cannot check that {} and {} belong together, because a TFHEpp EvalKey does not name \
             its secret key; `oxtorus import` of the EvalKey with the client's --key links them",
            path.display(),
            key_path.display()
        ));
    }
    Ok(())
}

/// Refuses ciphertexts that are noise to this key. Under another key, half of all bits show that.
pub fn check_decrypts(key: &ClientKey, bits: &Bits, port: &str) -> Result {
    // Together with the ciphertexts, their noise gives the key away.
    let strays =
        Zeroizing::new(key.noise(bits)?).iter().filter(|noise| noise.abs() > 1.0 / 8.0).count();
    if strays > 0 {
        refuse!(
            "expected encrypted bits in port {}, found that {strays} of {} decrypt to neither 0 \
             nor 1; they were encrypted or evaluated under another key",
            quoted(port),
            bits.len()
        );
    }
    Ok(())
}

/// Refuses to put a key where any file is, before the work of making it.
pub fn check_vacant(path: &Path, force: bool) -> Result {
    if !force && (path.is_file() || path.is_symlink() && !path.exists()) {
        refuse!(
            "{} exists already; choose another path, or pass --force to replace it. What a replaced \
             client key encrypted is lost for good",
            path.display()
        );
    }
    Ok(())
}

/// Writes keys so that none replaces anything before all are safely on the disk.
pub fn save_keys(keys: &[(&Path, Kind, &[u8])], force: bool) -> Result {
    let mut drafts = Vec::new();
    for &(path, kind, bytes) in keys {
        let access = if kind == Kind::ClientKey { Access::Owner } else { Access::Shared };
        let mut draft = AtomicFile::create(path, access).in_file(path)?;
        draft.write_all(bytes).map_err(FileError::Write).in_file(path)?;
        draft.synchronize().in_file(path)?;
        drafts.push((path, draft));
    }
    drafts.into_iter().try_for_each(|(path, draft)| draft.commit(force).in_file(path))
}

/// Whether a file is a key or ciphertexts rather than a circuit, even if it is cut or damaged.
pub fn is_key_or_ciphertexts(path: &Path) -> bool {
    let mut start = Vec::new();
    // A pipe cannot be read twice, so only its name tells.
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(8).read_to_end(&mut start));
    }
    let matching = start.iter().zip(MAGIC).filter(|&(&found, magic)| found == magic).count();
    let named = || path.extension().is_some_and(|ending| ending == "key" || ending == "ct");
    // TFHEpp's files start with 1, and the loader says what to do with those.
    2 * matching > start.len() || start.first() == Some(&1) || start.is_empty() && named()
}
