//! Reading an outermost object: its header, its compression and its kind.

use std::cell::Cell;
use std::io::{self, BufReader, Read};

use flate2::read::ZlibDecoder;
use oxtorus_container::FileError;
use ruzstd::decoding::StreamingDecoder;
use zeroize::Zeroizing;

use super::SealError;
use super::body::{Body, damaged, malformed};
use super::format::{Compression, Format, HEADER_BYTES};
use super::kinds::{Kind, TELLING_BYTES};
use crate::Result;

/// A whole window of Zstandard is inflated before its first byte can be checked. This is the most
/// that RFC 8878 asks of a decoder.
const MOST_WINDOW_BYTES: u64 = 8 << 20;

/// Reads one object of this `kind`, and no byte past it. `key_id` is the id that only keys have.
pub fn read_object<T>(
    input: &mut dyn Read,
    kind: Kind,
    key_id: Option<&[u8; 32]>,
    read: impl FnOnce(&mut Body) -> Result<T>,
) -> Result<(T, Format)> {
    let mut header = Vec::new();
    input.take(HEADER_BYTES as u64).read_to_end(&mut header).map_err(FileError::Read)?;
    let (format, size) = Format::parse(&header)?;
    let count = Cell::new(0);
    let mut stored = Stored { input, size, count: &count, is_cut: false, failure: None };
    let value = inflating(&mut stored, format.compression, |inflated| {
        let mut start = Zeroizing::new(Vec::with_capacity(2 * TELLING_BYTES));
        inflated.take(TELLING_BYTES as u64).read_to_end(&mut start).map_err(damaged)?;
        // A key is told by its id, which its reader checks.
        let found = Kind::of(&start, key_id);
        if found != Some(kind) && found != Some(kind.layout()) {
            let found = found.map_or("an object of no known kind", Kind::name);
            return Err(SealError::Kind { expected: kind.name(), found }.into());
        }
        let mut whole = start.chain(inflated);
        let mut body = Body::new(&mut whole, &count);
        let value = read(&mut body)?;
        body.finish().map(|()| value)
    });
    // Whatever the layers above made of these two, they are the cause.
    if let Some(error) = stored.failure {
        return Err(FileError::Read(error).into());
    }
    if stored.is_cut {
        let [expected, found] = [size, count.get()].map(|bytes| bytes + HEADER_BYTES as u64);
        return Err(SealError::Truncated { expected, found }.into());
    }
    let value = value?;
    if count.get() < size {
        return Err(malformed("its compressed body ends before its stated size"));
    }
    Ok((value, format))
}

fn inflating<T>(
    stored: &mut Stored,
    compression: Compression,
    read: impl FnOnce(&mut dyn Read) -> Result<T>,
) -> Result<T> {
    match compression {
        Compression::None => read(stored),
        Compression::Zlib => read(&mut ZlibDecoder::new(stored)),
        Compression::Zstd => {
            let decoder = StreamingDecoder::new_with_max_window_size(
                BufReader::new(stored),
                MOST_WINDOW_BYTES,
            );
            let mut frame = decoder.map_err(|error| damaged(io::Error::other(error)))?;
            let value = read(&mut frame)?;
            let stated = frame.decoder.get_checksum_from_data();
            if stated.is_some() && stated != frame.decoder.get_calculated_checksum() {
                return Err(malformed("its body fails the checksum of its frame"));
            }
            Ok(value)
        }
    }
}

/// The stored bytes of a body.
struct Stored<'a> {
    input: &'a mut dyn Read,
    size: u64,
    count: &'a Cell<u64>,
    is_cut: bool,
    failure: Option<io::Error>,
}

impl Read for Stored<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.size - self.count.get()).min(bytes.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        loop {
            match self.input.read(&mut bytes[..wanted]) {
                Ok(count) => {
                    self.is_cut |= count == 0;
                    self.count.update(|total| total + count as u64);
                    return Ok(count);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(self.failure.insert(error).kind().into()),
            }
        }
    }
}
