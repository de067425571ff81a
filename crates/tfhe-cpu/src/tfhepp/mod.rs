//! The files of TFHEpp at fd5b6b6, the revision that cuFHEpp pins.
//!
//! They have no magic number, type tag or checksum, so they are recognised by their sizes.

mod archive;
mod block;
mod slots;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use zeroize::Zeroizing;

use self::archive::Archive;
use self::block::{BLOCK_BYTES, Block};
use crate::scheme::words::{encode, stored_bytes};
use crate::{
    Batch, ClientKey, KeyId, KeyKind, KeyMaterial, Order, ParameterLiteral, Parameters, ServerKey,
    Shape, Word, Words, with_word,
};

/// The noise that TFHEpp names for lvl0. Its samples are cut toward zero, which the presets count.
const NOMINAL_LWE_NOISE: f64 = 9.25119974676756e-5;
/// In a SecretKey: the keys of lvlhalf, lvl1, lvl2 and lvl3, after that of lvl0.
const SECRET_BYTES: [usize; 4] = [760 * 4, 1024 * 4, 2048 * 8, 4096 * 16];
/// Starts the identifier of an EvalKey, in which nothing names its secret key.
const UNLINKED_MARK: &[u8] = b"TFHEpp";

/// The ring in which the blind rotation runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// lvl1: N = 1024 at 32 bits.
    One,
    /// lvl2: N = 2048 at 64 bits.
    Two,
}

/// What a file of TFHEpp's seems to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A `SecretKey`.
    SecretKey,
    /// An `EvalKey`.
    EvalKey,
    /// Neither key, so at best one `TLWE` or a vector of them.
    Ciphertexts,
}

/// Why a file of TFHEpp's could not be read or written.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum TfheppError {
    #[error("not a file of TFHEpp's: {0}")]
    Unrecognised(String),
    #[error(
        "unknown TFHEpp layout: expected the default build of revision fd5b6b6, which cuFHEpp \
         pins, found {0}"
    )]
    Layout(String),
    #[error(
        "unknown TFHEpp layout: slot {slot} of the EvalKey holds {content}, of a size that the \
         file does not record; expected only bootstrapping and key-switching keys from lvl0"
    )]
    Slot { slot: usize, content: &'static str },
    #[error(
        "expected {key} in slot {slot} of the EvalKey, found that slot empty; make the key with \
         {call}, as for cuFHEpp"
    )]
    Missing { key: &'static str, slot: usize, call: &'static str },
    #[error(
        "expected a TFHEpp key, or one TLWE or a vector of them at {small} bytes each (lvl0) or \
         {ring} (the ring's level), found {found} bytes that are none of these; check the key"
    )]
    Ciphertexts { small: usize, ring: usize, found: usize },
    #[error("expected one of TFHEpp's parameter sets, found {0}")]
    ForeignSet(String),
    #[error("expected the EvalKey of key {0}, found one that this key does not decrypt")]
    OtherKey(KeyId),
    #[error(transparent)]
    Scheme(#[from] crate::Error),
}

/// Tells the kinds of file apart.
pub fn identify(file: &[u8]) -> Result<FileKind, TfheppError> {
    let mut archive = Archive::open(file)?;
    Ok(if Block::read(&mut archive.clone()).is_some() {
        FileKind::EvalKey
    } else if split_secret_key(&mut archive).is_some() {
        FileKind::SecretKey
    } else {
        FileKind::Ciphertexts
    })
}

/// Whether `path` is a key of TFHEpp's, judged by its two ends, so that damaged ones count.
pub(crate) fn holds_key(path: &Path) -> bool {
    /// More than the first byte and a parameter block.
    const END_BYTES: usize = 128;
    let read_ends = || {
        let mut ends = Zeroizing::new([0; 2 * END_BYTES]);
        let mut file = File::open(path)?;
        file.read_exact(&mut ends[..END_BYTES])?;
        file.seek(SeekFrom::End(-(END_BYTES as i64)))?;
        file.read_exact(&mut ends[END_BYTES..])?;
        io::Result::Ok(matches!(identify(&*ends), Ok(FileKind::SecretKey | FileKind::EvalKey)))
    };
    path.is_file() && read_ends().unwrap_or(false)
}

/// The block at the end of a SecretKey, and the secrets before it.
fn split_secret_key<'a>(archive: &mut Archive<'a>) -> Option<(Block, Archive<'a>)> {
    let secrets = archive.take(archive.len().checked_sub(BLOCK_BYTES)?)?;
    Some((Block::read(archive)?, secrets))
}

fn no_block(key: &str) -> TfheppError {
    TfheppError::Unrecognised(format!("expected {key}, found no parameter block where that has it"))
}

/// Reads a SecretKey. It does not record bundling, so cuFHEpp's default is assumed.
pub fn read_secret_key(file: &[u8], level: Level) -> Result<ClientKey, TfheppError> {
    let (block, mut secrets) =
        split_secret_key(&mut Archive::open(file)?).ok_or_else(|| no_block("a SecretKey"))?;
    let parameters = parameters(&block, level, true)?;
    let small_bytes = 2 * block.lwe_dimension;
    let expected = 1 + small_bytes + SECRET_BYTES.iter().sum::<usize>() + BLOCK_BYTES;
    let wrong_length = || {
        TfheppError::Layout(format!("a SecretKey of {} bytes instead of {expected}", file.len()))
    };
    if file.len() != expected {
        return Err(wrong_length());
    }
    let mut take = |bytes| secrets.take(bytes).ok_or_else(wrong_length);
    let small = coefficients(take(small_bytes)?, parameters.small_shape())?;
    take(SECRET_BYTES[..=level as usize].iter().sum())?;
    let ring = coefficients(take(SECRET_BYTES[level as usize + 1])?, parameters.ring_shape())?;
    let key = ClientKey::from_secrets(parameters, &small, &ring)?;
    Ok(ClientKey::from_secrets(marked_for(&key, parameters)?, &small, &ring)?)
}

/// `set`, marked if `key` is a subset key. TFHEpp's files do not record that; only the secrets show it.
fn marked_for(key: &ClientKey, set: Parameters) -> crate::Result<Parameters> {
    if key.is_subset() { set.modified(|set| set.ring_key = KeyKind::Subset) } else { Ok(set) }
}

/// Narrows whole words to coefficients, with no branch on a valid one.
fn coefficients(words: Archive, shape: Shape) -> Result<Zeroizing<Vec<i8>>, TfheppError> {
    let (unused, mut all_fit) = (64 - shape.torus_bits, true);
    let narrow = |word: u64| {
        let value = (word << unused) as i64 >> unused;
        all_fit &= value == i64::from(value as i8);
        value as i8
    };
    let secret = Zeroizing::new(words.integers(stored_bytes(shape)).map(narrow).collect());
    let error = crate::Error::InvalidData { what: "SecretKey", expected: "small coefficients" };
    if all_fit { Ok(secret) } else { Err(error.into()) }
}

/// Reads the torus-domain keys of an EvalKey: at `level`, or else the lowest level that it has.
pub fn read_eval_key(file: &[u8], level: Option<Level>) -> Result<ServerKey, TfheppError> {
    let mut archive = Archive::open(file)?;
    let block = Block::read(&mut archive).ok_or_else(|| no_block("an EvalKey"))?;
    block.check_build()?;
    let arrays = slots::read(archive, &block)?;
    let only_two = matches!(arrays.bootstrapping, [None, Some(_)]);
    let level = level.unwrap_or(if only_two { Level::Two } else { Level::One });
    let index = level as usize;
    let bootstrap = arrays.bootstrapping[index].ok_or(TfheppError::Missing {
        key: "a torus-domain bootstrapping key",
        slot: slots::BOOTSTRAPPING_SLOTS[index],
        call: ["emplacebk<lvl01param>", "emplacebk<lvl02param>"][index],
    })?;
    let key_switch = arrays.key_switching[index].ok_or(TfheppError::Missing {
        key: "a key-switching key",
        slot: slots::KEY_SWITCHING_SLOTS[index],
        call: ["emplaceiksk<lvl10param>", "emplaceiksk<lvl20param>"][index],
    })?;

    let parameters = parameters(&block, level, arrays.bundled)?;
    let bootstrap = words(bootstrap, parameters.ring_shape());
    let key_switch = words(key_switch, parameters.small_shape());
    // The first rows are random enough to tell keys apart.
    let mut sample = Vec::new();
    let first_words: Vec<u32> = key_switch.as_slice().iter().copied().take(1 << 12).collect();
    encode(parameters.small_shape(), &first_words, &mut sample);
    let mut id = KeyId::of(&[&sample]).to_bytes();
    id[..UNLINKED_MARK.len()].copy_from_slice(UNLINKED_MARK);
    let id = KeyId::from_bytes(id);
    Ok(ServerKey::from_material(parameters, id, KeyMaterial { seed: None, bootstrap, key_switch })?)
}

/// Whether this names an imported EvalKey, which nothing ties to a secret key.
pub fn is_unlinked(id: KeyId) -> bool {
    id.to_bytes().starts_with(UNLINKED_MARK)
}

/// Checks that both secrets of `server` are those of `client`. Then the server key takes the
/// client's identifier, and the client key the server's parameters.
pub fn link(server: &ServerKey, client: &ClientKey) -> Result<(ServerKey, ClientKey), TfheppError> {
    let (set, theirs) = (server.parameters(), client.parameters());
    let same_shapes =
        set.small_shape() == theirs.small_shape() && set.ring_shape() == theirs.ring_shape();
    if !same_shapes {
        return Err(TfheppError::OtherKey(client.id()));
    }
    // Under the small key, the first row for each ring coefficient holds it times the top weight.
    let key = server.key_switch_key()?;
    let row = set.small_shape().words();
    let rows = key.chunks(key.len() / set.ring_shape().dimension).flat_map(|rows| &rows[..row]);
    let rows = Batch::from_words(set.small_shape(), rows.copied().collect::<Vec<_>>())?;
    let phases = Zeroizing::new(client.with_order(Order::RotateFirst).phases(&rows)?);
    let weight = set.key_switch().weight(0);
    let all_match = phases.iter().zip(client.ring_secret()).fold(true, |all, (phase, &secret)| {
        all & (phase.minus(weight.times(secret.into())).to_signed().unsigned_abs() < weight / 4)
    });
    if !all_match {
        return Err(TfheppError::OtherKey(client.id()));
    }
    let set = marked_for(client, set)?;
    let mut linked = ServerKey::from_material(set, client.id(), server.material().clone())?;
    linked.packing = server.packing.clone();
    Ok((linked, ClientKey::from_secrets(set, client.small_secret(), client.ring_secret())?))
}

fn parameters(block: &Block, level: Level, bundled: bool) -> Result<Parameters, TfheppError> {
    block.check_build()?;
    let ring = block.ring(level);
    let preset = [Parameters::TFHEPP, Parameters::CUFHEPP_LVL2][level as usize].literal();
    // Cutting toward zero takes less than half a unit off the deviation.
    let lwe_noise = match block.lwe_noise {
        NOMINAL_LWE_NOISE => preset.lwe_noise,
        other => other - 0.5 / 65536.0,
    };
    Ok(Parameters::new(ParameterLiteral {
        lwe_dimension: block.lwe_dimension,
        lwe_noise,
        mask_gadget: ring.gadget,
        body_gadget: ring.gadget,
        bundled: bundled && block.lwe_dimension.is_multiple_of(2),
        key_switch: ring.key_switch,
        ..preset
    })?)
}

fn words(archive: Archive, shape: Shape) -> Words {
    let top_aligned = |word: u64| word << (64 - shape.torus_bits);
    let words = archive.integers(stored_bytes(shape)).map(top_aligned);
    with_word!(shape.word_bits(), W => words.map(W::from_top).collect::<Vec<_>>().into())
}

/// Refuses a set whose ciphertexts TFHEpp has no type for.
pub fn check_parameters(set: &Parameters) -> Result<(), TfheppError> {
    match (set.lwe_bits(), set.ring_rank(), set.ring_degree(), set.ring_bits()) {
        (16, 1, 1024, 32) | (16, 1, 2048, 64) => Ok(()),
        _ => Err(TfheppError::ForeignSet(set.to_string())),
    }
}

/// Reads one TLWE or a vector of them, at either level of `set`. The order says which that is.
pub fn read_ciphertexts(file: &[u8], set: &Parameters) -> Result<(Order, Batch), TfheppError> {
    check_parameters(set)?;
    let whole = Archive::open(file)?;
    let mut elements = whole;
    let count = elements.integer(8).unwrap_or(u64::MAX);
    let shape = |order| set.with_order(order).ciphertext_shape();
    let size = |order| shape(order).words() * stored_bytes(shape(order));
    // A lone TLWE can be as long as a vector at the other level, but does not start with its count.
    for (archive, count) in [(elements, count), (whole, 1)] {
        for order in [Order::SwitchFirst, Order::RotateFirst] {
            if count.checked_mul(size(order) as u64) == Some(archive.len() as u64) {
                return Ok((order, Batch::from_words(shape(order), words(archive, shape(order)))?));
            }
        }
    }
    let (small, ring) = (size(Order::RotateFirst), size(Order::SwitchFirst));
    Err(TfheppError::Ciphertexts { small, ring, found: file.len() })
}

/// The bytes before the ciphertexts: of a vector of so many, or of one that stands alone.
pub fn prefix(vector_length: Option<usize>) -> Vec<u8> {
    let count = vector_length.into_iter().flat_map(|count| (count as u64).to_le_bytes());
    std::iter::once(1).chain(count).collect()
}

/// Appends ciphertexts to what [`prefix`] began.
pub fn append_ciphertexts(batch: &Batch, bytes: &mut Vec<u8>) {
    let shape = batch.shape();
    with_word!(shape.word_bits(), W => encode(shape, batch.as_slice::<W>(), bytes));
}
