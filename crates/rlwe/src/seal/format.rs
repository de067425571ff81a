//! The header of every object, and writing one.

use std::io::Write;

use flate2::write::ZlibEncoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::SealError;

pub const HEADER_BYTES: usize = 16;
/// The magic number, and the length of the header.
pub const MAGIC: [u8; 3] = [0x5e, 0xa1, HEADER_BYTES as u8];
const MAJOR: u8 = 4;

/// How the body of an object is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// As it is. This is the fastest, and every build of SEAL reads it.
    None = 0,
    /// As one zlib stream.
    Zlib = 1,
    /// As one Zstandard frame, which is SEAL's default.
    Zstd = 2,
}

/// What a header says besides the size.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub minor: u8,
    pub compression: Compression,
}

impl Format {
    /// The format, and the stored size of the body. `header` may have been cut.
    pub fn parse(header: &[u8]) -> Result<(Self, u64), SealError> {
        if header.iter().zip(MAGIC).any(|(&found, expected)| found != expected) {
            return Err(SealError::Magic);
        }
        let [_, _, _, major, minor, mode, 0, 0, size @ ..] =
            *header.first_chunk::<HEADER_BYTES>().ok_or(SealError::Truncated {
                expected: HEADER_BYTES as u64,
                found: header.len() as u64,
            })?
        else {
            return Err(SealError::Malformed("expected zeros after the mode".into()));
        };
        if major != MAJOR {
            return Err(SealError::Version { major, minor });
        }
        let modes = [Compression::None, Compression::Zlib, Compression::Zstd];
        let compression = *modes.get(usize::from(mode)).ok_or_else(|| {
            SealError::Malformed(format!("expected a mode of compression up to 2, found {mode}"))
        })?;
        let body = u64::from_le_bytes(size).checked_sub(HEADER_BYTES as u64);
        let short = || SealError::Malformed("its size is less than its header".into());
        Ok((Self { minor, compression }, body.ok_or_else(short)?))
    }

    /// Appends an object that is not compressed, as all nested ones are.
    pub fn nest(self, output: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
        let start = output.len();
        output.extend([0; HEADER_BYTES]);
        body(output);
        let header = self.header(Compression::None, output.len() - start);
        output[start..][..HEADER_BYTES].copy_from_slice(&header);
    }

    /// An outermost object.
    pub fn object(self, body: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let mut plain = Vec::new();
        self.nest(&mut plain, body);
        let body = &plain[HEADER_BYTES..];
        let compressed = match self.compression {
            Compression::None => return plain,
            Compression::Zlib => {
                let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::default());
                let written = encoder.write_all(body).and_then(|()| encoder.finish());
                written.expect("a vector takes any bytes")
            }
            Compression::Zstd => compress_to_vec(body, CompressionLevel::Fastest),
        };
        [self.header(self.compression, HEADER_BYTES + compressed.len()), compressed].concat()
    }

    fn header(self, compression: Compression, size: usize) -> Vec<u8> {
        let fields = [MAJOR, self.minor, compression as u8, 0, 0];
        [&MAGIC[..], &fields, &(size as u64).to_le_bytes()].concat()
    }
}
