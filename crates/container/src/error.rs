use std::io;

use crate::{Kind, MAGIC, SchemeError, VERSION};

/// Why a file could not be read or written. Messages follow the file's name and a colon.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum FileError {
    #[error("cannot read it: {0}")]
    Read(io::Error),
    #[error(
        "expected a file, found a folder; name the file in it, such as client.key or server.key"
    )]
    Folder,
    #[error("cannot create it: {0}")]
    Create(io::Error),
    #[error("cannot write it: {0}; what was at that path is unchanged")]
    Write(io::Error),
    #[error("it exists already, and a key is only saved over another file on request")]
    Exists,
    #[error(
        "it holds a key, or what a later release wrote and may be one; only a key replaces that, \
         so choose another path"
    )]
    HoldsKey,
    #[error("cannot write it: {0}")]
    Unwritable(String),
    #[error("expected an oxtorus file, which starts with {}, found {}", hex(&MAGIC), describe(.found))]
    Magic { found: Vec<u8> },
    #[error(
        "expected format version {VERSION}, found version {found}; a later release of oxtorus \
         wrote it, or it is damaged"
    )]
    Version { found: u32 },
    #[error("truncated or damaged: expected at least {needed} bytes, found {found}")]
    HeaderCut { needed: u64, found: u64 },
    #[error(
        "{}: expected {expected} bytes, found {found}; copy it again",
        if .found < .expected { "truncated" } else { "extended" }
    )]
    Length { expected: u64, found: u64 },
    #[error(
        "damaged: expected checksum {expected:08x} for its {part}, found {found:08x}; copy it again"
    )]
    Checksum { part: &'static str, expected: u32, found: u32 },
    #[error("expected {expected}, found {found}")]
    Kind { expected: &'static str, found: Kind },
    #[error("malformed: {0}")]
    Invalid(String),
    #[error("expected memory for {bytes} bytes, found too little")]
    Memory { bytes: u128 },
    #[error(transparent)]
    Scheme(#[from] SchemeError),
    #[error(
        "found content of the unknown kind {code}; a later release of oxtorus wrote it, so upgrade"
    )]
    UnknownKind { code: u8 },
    #[error(
        "it would expand by {bytes} bytes in memory, expected at most {limit}; read fewer \
         instances at a time, or raise the expansion limit if you trust the file"
    )]
    Expansion { bytes: u128, limit: u64 },
}

impl FileError {
    /// Whether the fault lies with the file or its path, rather than with the machine.
    pub fn is_bad_input(&self) -> bool {
        use io::ErrorKind::{OutOfMemory, QuotaExceeded, StorageFull};
        match self {
            Self::Read(error) | Self::Create(error) => {
                !matches!(error.kind(), OutOfMemory | QuotaExceeded | StorageFull)
            }
            Self::Write(_) | Self::Memory { .. } => false,
            _ => true,
        }
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
}

/// Shows one byte only, because a foreign file may be a secret key.
fn describe(start: &[u8]) -> String {
    let Some(at) = start.iter().zip(MAGIC).position(|(&found, expected)| found != expected) else {
        return "an empty file".into();
    };
    let hint = match (at, start[at]) {
        (0, 0 | 1) => "; if TFHEpp wrote it, import it first",
        (0, 0x5e) => "; if SEAL wrote it, read it with the codec for SEAL's files",
        (4.., b'\r' | b'\n') => "; a transfer in text mode may have changed it",
        _ => "",
    };
    format!("{:02x} at offset {at}{hint}", start[at])
}
