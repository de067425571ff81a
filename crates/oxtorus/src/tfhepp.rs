//! Keys and ciphertexts in the files of TFHEpp at fd5b6b6, the revision that cuFHEpp pins.
//!
//! ```no_run
//! use oxtorus::{Backend, Evaluator, tfhepp};
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let key = tfhepp::server_key(&std::fs::read("eval.key")?, None)?;
//! let x = tfhepp::bits(&std::fs::read("x.bin")?, &key)?;
//! let y = tfhepp::bits(&std::fs::read("y.bin")?, &key)?;
//! // Ciphertexts at lvl0 and at lvl1 take the two halves of a bootstrap in different orders.
//! let server = Evaluator::new(&key.with_order(x.parameters().order()), &Backend::auto())?;
//! std::fs::write("z.bin", tfhepp::vector(&server.nand(&x, &y)?)?)?;
//! # Ok(()) }
//! ```

use std::io::Write;
use std::path::Path;

use oxtorus_container::{FileError, read_secret};
use oxtorus_tfhe_cpu::tfhepp as format;
pub use oxtorus_tfhe_cpu::tfhepp::{FileKind, Level, TfheppError};

use crate::encrypted::Data;
use crate::error::check_length;
use crate::key::KeyTag;
use crate::{Bits, ClientKey, KeyId, Keyed, Parameters, Result, ServerKey};

/// Reads a file into memory that is wiped afterwards, since it may be a secret key.
#[doc(hidden)]
pub fn read(path: impl AsRef<Path>) -> Result<impl AsRef<[u8]>> {
    let path = path.as_ref();
    crate::file::naming(path, || Ok(read_secret(path, |byte_order| byte_order <= 1)?))
}

/// Refuses a parameter set that is none of TFHEpp's.
#[doc(hidden)]
pub fn check_parameters(parameters: Parameters) -> Result<()> {
    Ok(format::check_parameters(&parameters)?)
}

/// What a file seems to hold. TFHEpp's files have no type tag, so this goes by their sizes.
pub fn identify(file: &[u8]) -> Result<FileKind> {
    Ok(format::identify(file)?)
}

/// Reads a `SecretKey`, with the ring key of `level`. The file does not record bundling, so the
/// key's parameters say bundled, as cuFHEpp is by default. A
/// [subset key](crate::params::KeyKind::Subset) is recognised, and its security is unknown.
pub fn client_key(file: &[u8], level: Level) -> Result<ClientKey> {
    ClientKey::from_secret(format::read_secret_key(file, level)?)
}

/// Reads the torus-domain keys of an `EvalKey`, plain or bundled: those of `level`, or else of the
/// lowest level that it has.
///
/// Nothing in the file names its secret key, so the result [is unlinked](is_unlinked). Nor does it
/// show a subset key, for which the security of its parameters would not hold; [`link`] does.
pub fn server_key(file: &[u8], level: Option<Level>) -> Result<ServerKey> {
    Ok(ServerKey(format::read_eval_key(file, level)?))
}

/// Checks that `server` was made from the secrets of `client`, and gives both one identifier and
/// one parameter set, so that each accepts the other's ciphertexts.
pub fn link(server: &ServerKey, client: &ClientKey) -> Result<(ServerKey, ClientKey)> {
    let (server, client) = format::link(&server.0, &client.secret)?;
    Ok((ServerKey(server), ClientKey::from_secret(client)?))
}

/// Whether this names an `EvalKey` that has not been [linked](link) to a secret key. There is no way
/// to check that a ciphertext or a client key belongs to such a key.
pub fn is_unlinked(id: KeyId) -> bool {
    format::is_unlinked(id)
}

/// Reads one `TLWE` or a vector of them, at lvl0 or at the ring's level, as bits under `key`.
///
/// The file does not name its key, so only sizes are checked. The bits count as MUX outputs, the
/// noisiest that TFHEpp's gates make. Their parameters have the order that their level implies.
pub fn bits(file: &[u8], key: &impl Keyed) -> Result<Bits> {
    let KeyTag { id, parameters } = key.key_tag();
    let (order, batch) = format::read_ciphertexts(file, &parameters)?;
    let parameters = parameters.with_order(order);
    Ok(Bits(Data::new(KeyTag { id, parameters }, batch, parameters.noise().select_weight())))
}

/// The file of a `std::vector<TLWE>`.
pub fn vector(bits: &Bits) -> Result<Vec<u8>> {
    write(bits, format::prefix(Some(bits.len())))
}

/// [`vector`] for more than memory holds: `parts` must give `length` ciphertexts in all.
#[doc(hidden)]
pub fn write_vector(
    mut output: impl Write,
    length: usize,
    parts: impl IntoIterator<Item = Result<Bits>>,
) -> Result<()> {
    output.write_all(&format::prefix(Some(length))).map_err(FileError::Write)?;
    let mut written = 0;
    for part in parts {
        let part = part?;
        output.write_all(&write(&part, Vec::new())?).map_err(FileError::Write)?;
        written += part.len();
    }
    check_length(length, written)
}

/// The file of one `TLWE`.
pub fn single(bit: &Bits) -> Result<Vec<u8>> {
    check_length(1, bit.len())?;
    write(bit, format::prefix(None))
}

fn write(bits: &Bits, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    format::check_parameters(&bits.parameters())?;
    format::append_ciphertexts(&*bits.0.batch.transient()?, &mut bytes);
    Ok(bytes)
}
