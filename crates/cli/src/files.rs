//! What the commands that read and write keys and ciphertexts share.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use oxtorus::file::{FileError, Key, Kind, Link, MAGIC, Port, Reader, kind_of};
use oxtorus::{Bits, ClientKey, Keyed, Parameters};
use zeroize::Zeroizing;

use crate::failure::{Failure, Result, refuse};
use crate::terminal::warn;
use crate::text::quoted;

/// The ciphertexts in memory at a time, unless one instance alone is larger.
const CHUNK_BYTES: usize = 32 << 20;

/// How many instances to have in memory, if their ports have these widths; at least one.
pub fn instances_in_chunk(set: Parameters, widths: impl Iterator<Item = usize>) -> usize {
    let width = widths.fold(0, usize::saturating_add);
    (CHUNK_BYTES / set.ciphertext_shape().bytes() / width.max(1)).max(1)
}

/// How many instances to read from this file at a time.
pub fn chunk_of(reader: &Reader) -> usize {
    instances_in_chunk(reader.summary().parameters, reader.all_ports().map(Port::width))
}

pub fn wrong_kind(path: &Path, expected: &'static str, found: &Key) -> Failure {
    Failure::from(FileError::Kind { expected, found: found.kind() }).at(path.display())
}

/// Checks that a file belongs to a key, and warns where nothing can show that.
pub fn bind(reader: &mut Reader, key: &impl Keyed, key_path: &Path) -> Result {
    if reader.bind(key)? != Link::Checked {
        warn(format_args!(
            "cannot check that {} and {} belong together, because a TFHEpp EvalKey does not name \
             its secret key; `oxtorus import` of the EvalKey with the client's --key links them",
            reader.path().display(),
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
        let loss = match kind_of(path) {
            Some(Kind::ServerKey | Kind::PublicKey | Kind::MemoryKey) => "",
            _ => ". What a replaced client key encrypted is lost for good",
        };
        refuse!(
            "{} exists already; choose another path, or pass --force to replace it{loss}",
            path.display()
        );
    }
    Ok(())
}

/// Whether `compile` wrote this file.
pub fn is_compiled_or_interface(path: &Path) -> bool {
    matches!(kind_of(path), Some(Kind::CompiledCircuit | Kind::Interface))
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
    2 * matching > start.len() && !is_compiled_or_interface(path)
        || start.first() == Some(&1)
        || start.is_empty() && named()
}
