//! The envelope of every file: magic, version, lengths and two checksums.
//!
//! Nothing here is buffered unless asked, so that no copy of a client key outlives its owner.

use std::io::{BufReader, Read, Seek, SeekFrom, Write};

use crc32fast::Hasher;
use zeroize::Zeroizing;

use super::FileError;

/// The first bytes of every file. A transfer in text mode changes them.
pub const MAGIC: [u8; 8] = *b"\x89OXT\r\n\x1a\n";
/// The version that this release writes, and the latest that it reads.
pub const VERSION: u32 = 1;

pub(super) const PREAMBLE_BYTES: usize = 24;
const CHECKSUM_BYTES: u64 = 4;
/// How much is read or written at a time.
pub(super) const BLOCK_BYTES: usize = 1 << 18;

/// The length of a file, or `u64::MAX` if that overflows.
fn file_length(header: u64, payload: u64) -> u64 {
    (PREAMBLE_BYTES as u64 + header + 2 * CHECKSUM_BYTES).saturating_add(payload)
}

/// Writes a file whose lengths are known in advance.
pub(super) struct Writer<W> {
    output: W,
    checksum: Hasher,
    remaining: u64,
}

impl<W: Write> Writer<W> {
    pub fn new(output: W, header: &[u8], payload_length: u64) -> Result<Self, FileError> {
        let header_length = u32::try_from(header.len())
            .map_err(|_| FileError::Unwritable("the list of ports exceeds 4 GB".into()))?;
        let mut writer = Self { output, checksum: Hasher::new(), remaining: payload_length };
        let lengths = [&header_length.to_le_bytes()[..], &payload_length.to_le_bytes()].concat();
        let front = [&MAGIC[..], &VERSION.to_le_bytes(), &lengths, header].concat();
        writer.checksum.update(&front);
        writer.output.write_all(&front).map_err(FileError::Write)?;
        writer.write_checksum()?;
        Ok(writer)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), FileError> {
        self.remaining = (self.remaining.checked_sub(bytes.len() as u64))
            .ok_or_else(|| FileError::Unwritable("more data than its header announces".into()))?;
        self.checksum.update(bytes);
        self.output.write_all(bytes).map_err(FileError::Write)
    }

    pub fn finish(mut self) -> Result<W, FileError> {
        if self.remaining != 0 {
            return Err(FileError::Unwritable("less data than its header announces".into()));
        }
        self.write_checksum()?;
        Ok(self.output)
    }

    fn write_checksum(&mut self) -> Result<(), FileError> {
        let checksum = self.checksum.clone().finalize();
        self.output.write_all(&checksum.to_le_bytes()).map_err(FileError::Write)
    }
}

/// Reads the payload of a file whose length and header checksum are right.
pub(super) struct Reader<R> {
    input: R,
    payload_start: u64,
    payload_length: u64,
    after_header: Hasher,
    expected: u32,
    checksum: Hasher,
    remaining: u64,
}

impl<R: Read + Seek> Reader<R> {
    /// Checks the envelope and returns the header's bytes too.
    pub fn open(mut input: R) -> Result<(Self, Vec<u8>), FileError> {
        let found = input.seek(SeekFrom::End(0)).map_err(FileError::Read)?;
        input.rewind().map_err(FileError::Read)?;
        let mut preamble = [0; PREAMBLE_BYTES];
        let present = &mut preamble[..found.min(PREAMBLE_BYTES as u64) as usize];
        input.read_exact(present).map_err(FileError::Read)?;
        check_magic(present)?;
        if found < file_length(0, 0) {
            return Err(FileError::HeaderCut { needed: file_length(0, 0), found });
        }

        let mut fields = super::fields::Fields::new(&preamble[MAGIC.len()..]);
        let (version, header_length, payload_length) =
            (fields.u32()?, fields.u32()?, fields.u64()?);
        if version != VERSION {
            return Err(FileError::Version { found: version });
        }
        let needed = file_length(header_length.into(), 0);
        if needed > found {
            return Err(FileError::HeaderCut { needed, found });
        }
        let mut header = vec![0; header_length as usize];
        input.read_exact(&mut header).map_err(FileError::Read)?;
        let mut checksum = Hasher::new();
        checksum.update(&preamble);
        checksum.update(&header);
        compare("header", read_u32(&mut input)?, &checksum)?;

        let expected = file_length(header_length.into(), payload_length);
        if expected != found {
            return Err(FileError::Length { expected, found });
        }
        input.seek(SeekFrom::Start(found - CHECKSUM_BYTES)).map_err(FileError::Read)?;
        let mut reader = Self {
            expected: read_u32(&mut input)?,
            input,
            payload_start: needed - CHECKSUM_BYTES,
            payload_length,
            after_header: checksum.clone(),
            checksum,
            remaining: payload_length,
        };
        reader.rewind()?;
        Ok((reader, header))
    }

    pub fn payload_length(&self) -> u64 {
        self.payload_length
    }

    pub fn file_length(&self) -> u64 {
        self.payload_start + self.payload_length + CHECKSUM_BYTES
    }

    /// For many small reads of words that are no secret.
    pub fn buffered(self) -> Reader<BufReader<R>> {
        Reader {
            input: BufReader::with_capacity(BLOCK_BYTES, self.input),
            payload_start: self.payload_start,
            payload_length: self.payload_length,
            after_header: self.after_header,
            expected: self.expected,
            checksum: self.checksum,
            remaining: self.remaining,
        }
    }

    /// The checksum at the end of the file.
    pub fn checksum(&self) -> u32 {
        self.expected
    }

    /// Checks the whole payload in constant memory, and returns to its start.
    pub fn verify(&mut self) -> Result<(), FileError> {
        let mut block = Zeroizing::new(vec![0; self.remaining.min(BLOCK_BYTES as u64) as usize]);
        loop {
            let length = self.remaining.min(block.len() as u64) as usize;
            self.read(&mut block[..length])?;
            if self.remaining == 0 {
                return self.rewind();
            }
        }
    }

    /// Reads on. The call that reaches the end checks the checksum, so that a file that changes
    /// after `verify` is noticed too.
    pub fn read(&mut self, bytes: &mut [u8]) -> Result<(), FileError> {
        self.remaining = (self.remaining.checked_sub(bytes.len() as u64))
            .ok_or_else(|| FileError::Invalid("the payload ends too early".into()))?;
        self.input.read_exact(bytes).map_err(FileError::Read)?;
        self.checksum.update(bytes);
        if self.remaining == 0 { compare("payload", self.expected, &self.checksum) } else { Ok(()) }
    }

    pub fn rewind(&mut self) -> Result<(), FileError> {
        self.input.seek(SeekFrom::Start(self.payload_start)).map_err(FileError::Read)?;
        self.checksum = self.after_header.clone();
        self.remaining = self.payload_length;
        Ok(())
    }
}

/// Accepts the magic number, or as much of it as a cut file holds.
fn check_magic(start: &[u8]) -> Result<(), FileError> {
    let start = &start[..start.len().min(MAGIC.len())];
    if !start.is_empty() && MAGIC.starts_with(start) {
        return Ok(());
    }
    Err(FileError::Magic { found: start.to_vec() })
}

fn read_u32(input: &mut impl Read) -> Result<u32, FileError> {
    let mut bytes = [0; 4];
    input.read_exact(&mut bytes).map_err(FileError::Read)?;
    Ok(u32::from_le_bytes(bytes))
}

fn compare(part: &'static str, expected: u32, checksum: &Hasher) -> Result<(), FileError> {
    match checksum.clone().finalize() {
        found if found == expected => Ok(()),
        found => Err(FileError::Checksum { part, expected, found }),
    }
}
