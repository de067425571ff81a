//! The ports of a file of ciphertexts, as its header lists them.

use std::collections::HashSet;

use oxtorus_container::{Fields, FileError, Kind, check_expansion, code_of, write_count};

use crate::scheme::compact::body_bits;
use crate::scheme::words::stored_bytes;
use crate::{MaskForm, MaskSeed, Order, Parameters, Shape};

// In each list the position is the code in the file, so they only ever grow.
const PURPOSES: [Kind; 3] = [Kind::Ciphertexts, Kind::Checkpoint, Kind::Cycles];
const ENCODINGS: [Encoding; 3] = [Encoding::Unsigned, Encoding::Signed, Encoding::SmallInts];

/// What the masks of a port are, by their code. Only [`Kind::CompactPorts`] and [`Kind::Excerpt`]
/// have the last two.
const WHOLE: u8 = 0;
const SEEDED: u8 = 1;
const RING: u8 = 2;
const JOINED: u8 = 3;

/// Bytes in the longest name that a record repeats, so that a short file cannot ask for many long ones.
const LONGEST_REPEATED_NAME: usize = 64;

/// About the bytes that a loaded port takes beside its ciphertexts.
const PORT_MEMORY: u128 = 1024;

/// The most instances, or the widest port, of a file that holds no ciphertext.
const EMPTY_LIMIT: usize = 1 << 20;

/// The nonces of a seeded excerpt start below this, and so stay clear of those of keys.
const LATEST_START: u64 = 1 << 55;

/// What the ciphertexts of a port mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// The bits of a number, lowest first.
    Unsigned,
    /// The bits of a number in two's complement, lowest first.
    Signed,
    /// Separate 4-bit messages for lookup tables.
    SmallInts,
}

/// A named group of ciphertexts that every instance has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PortRecord {
    /// Unique in its file.
    pub name: String,
    /// Ciphertexts in each instance.
    pub width: usize,
    /// What they mean.
    pub encoding: Encoding,
    /// No message exceeds this: 1 for bits.
    pub largest: u8,
    /// No variance exceeds this many gate outputs'.
    pub noise_weight: u32,
    /// Where its masks come from, unless they are stored whole.
    pub form: Option<MaskForm>,
    /// Whether it belongs to the *group* of the port before it, whose form it then has. The
    /// ciphertexts of a group are one sequence, in the order `[instance][port][element]`.
    pub joins_previous: bool,
}

/// How far a sequential run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunPosition {
    /// The clock edges so far.
    pub cycles: u64,
    /// A hash of the compiled circuit and its inputs.
    pub run: [u8; 32],
}

/// The shape of a file of ciphertexts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PortTable {
    /// How many times the ports repeat.
    pub instances: usize,
    /// The ports, in order.
    pub ports: Vec<PortRecord>,
    /// Present in a checkpoint.
    pub progress: Option<RunPosition>,
    /// Present if the rows are the cycles of one instance: a whole file of ciphertexts, with the
    /// ports that keep one value through them all.
    pub held: Option<Vec<u8>>,
    /// In an excerpt, the place in its sequence where each group starts. Empty if all are 0.
    pub starts: Vec<usize>,
}

impl PortRecord {
    /// The port that a repeat of this one stands for: the same with the next number at the end of
    /// its name, as in an array.
    fn successor(&self) -> Option<Self> {
        let stem = self.name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let number = self.name[stem.len()..].parse::<u64>().ok()?.checked_add(1)?;
        let repeats =
            self.form.is_some() && self.width > 0 && self.name.len() <= LONGEST_REPEATED_NAME;
        repeats.then(|| Self {
            name: format!("{stem}{number}"),
            joins_previous: true,
            ..self.clone()
        })
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        write_count(bytes, self.name.len());
        bytes.extend(self.name.as_bytes());
        write_count(bytes, self.width);
        bytes.extend([code_of(&ENCODINGS, self.encoding), self.largest]);
        bytes.extend(self.noise_weight.to_le_bytes());
        match self.form {
            None => bytes.push(WHOLE),
            Some(_) if self.joins_previous => bytes.push(JOINED),
            Some(MaskForm::Seeded(seed)) => bytes.extend([SEEDED].iter().chain(&seed.0)),
            Some(MaskForm::Ring { degree, bits }) => {
                bytes.extend([RING, degree.ilog2() as u8, bits as u8])
            }
        }
    }

    fn read(fields: &mut Fields, codes: &[u8], previous: Option<&Self>) -> Result<Self, FileError> {
        let length = fields.count()?;
        let name = str::from_utf8(fields.bytes(length)?).map_err(|error| {
            FileError::Invalid(format!("expected a port name in UTF-8, found an {error}"))
        })?;
        let (width, encoding) = (fields.count()?, fields.choice("a port's encoding", &ENCODINGS)?);
        let (largest, noise_weight) = (fields.u8()?, fields.u32()?);
        let code = fields.choice("the form of a port's masks", codes)?;
        let form = match code {
            WHOLE => None,
            SEEDED => Some(MaskForm::Seeded(MaskSeed(fields.array()?))),
            RING => {
                let degree = 1usize.unbounded_shl(fields.u8()?.into());
                Some(MaskForm::Ring { degree, bits: fields.u8()?.into() })
            }
            _ => previous.and_then(|port| port.form),
        };
        let (name, joins_previous) = (name.to_owned(), code == JOINED);
        Ok(Self { name, width, encoding, largest, noise_weight, form, joins_previous })
    }
}

/// The ciphertexts that these ports have in each instance.
pub(super) fn total_width(ports: &[PortRecord]) -> usize {
    ports.iter().map(|port| port.width).fold(0, usize::saturating_add)
}

impl PortTable {
    /// What the ports are for.
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self { held: Some(_), .. } => Kind::Cycles,
            Self { progress: Some(_), .. } => Kind::Checkpoint,
            _ => Kind::Ciphertexts,
        }
    }

    /// The kind in the envelope: the oldest that can hold these ports.
    pub(super) fn stored_kind(&self) -> Kind {
        let is_new = |port: &PortRecord| {
            port.joins_previous || matches!(port.form, Some(MaskForm::Ring { .. }))
        };
        if !self.starts.is_empty() {
            Kind::Excerpt
        } else if self.ports.iter().any(is_new) {
            Kind::CompactPorts
        } else {
            self.kind()
        }
    }

    /// The place of the first ciphertext of the group at this position.
    pub(super) fn start(&self, group: usize) -> usize {
        self.starts.get(group).copied().unwrap_or(0)
    }

    /// The ports, group by group.
    pub(super) fn groups(&self) -> impl Iterator<Item = &[PortRecord]> {
        self.ports.chunk_by(|_, next| next.joins_previous)
    }

    /// Bytes of payload, or `u64::MAX` if that overflows.
    pub(super) fn payload_length(&self, set: &Parameters) -> u64 {
        let shape = set.ciphertext_shape();
        let group_bytes = |(index, group): (usize, &[PortRecord])| {
            let count = (total_width(group) as u64).saturating_mul(self.instances as u64);
            let times = |count: u64, bytes: usize| count.saturating_mul(bytes as u64);
            match group[0].form {
                None => times(count, shape.words() * stored_bytes(shape)),
                Some(MaskForm::Seeded(_)) => times(count, stored_bytes(shape)),
                Some(MaskForm::Ring { degree, bits }) => {
                    let end = count.saturating_add(self.start(index) as u64);
                    let blocks = end.div_ceil(degree as u64);
                    let masks = times(blocks, shape.dimension * bits as usize / 8);
                    masks.saturating_add(times(count, body_bits(bits) as usize / 8))
                }
            }
        };
        self.groups().enumerate().map(group_bytes).fold(0, u64::saturating_add)
    }

    pub(super) fn write(&self, set: &Parameters, bytes: &mut Vec<u8>) -> Result<(), FileError> {
        self.check(set).map_err(FileError::Unwritable)?;
        let is_compact = matches!(self.stored_kind(), Kind::CompactPorts | Kind::Excerpt);
        if is_compact {
            bytes.push(code_of(&PURPOSES, self.kind()));
        }
        if let Some(held) = &self.held {
            write_count(bytes, held.len());
            bytes.extend(held);
        }
        if let Some(progress) = self.progress {
            bytes.extend(progress.cycles.to_le_bytes());
            bytes.extend(progress.run);
        }
        write_count(bytes, self.instances);
        let repeats = |port: &PortRecord, next: &PortRecord| {
            self.instances > 0 && port.successor().as_ref() == Some(next)
        };
        let records: Vec<_> = self.ports.chunk_by(repeats).collect();
        write_count(bytes, records.len());
        for ports in records {
            ports[0].write(bytes);
            if is_compact {
                write_count(bytes, ports.len() - 1);
            }
        }
        self.starts.iter().for_each(|&start| write_count(bytes, start));
        Ok(())
    }

    /// `payload_length` bounds the number of ports, since each that is repeated has ciphertexts.
    pub(super) fn read(
        fields: &mut Fields,
        stored_kind: Kind,
        set: &Parameters,
        payload_length: u64,
    ) -> Result<Self, FileError> {
        let is_compact = matches!(stored_kind, Kind::CompactPorts | Kind::Excerpt);
        let kind = if is_compact {
            fields.choice("the purpose of the ports", &PURPOSES)?
        } else {
            stored_kind
        };
        let mut table = Self::default();
        if kind == Kind::Cycles {
            let length = fields.count()?;
            table.held = Some(fields.bytes(length)?.to_vec());
        }
        if kind == Kind::Checkpoint {
            table.progress = Some(RunPosition { cycles: fields.u64()?, run: fields.array()? });
        }
        table.instances = fields.count()?;
        let codes: &[u8] =
            if is_compact { &[WHOLE, SEEDED, RING, JOINED] } else { &[WHOLE, SEEDED] };
        let mut room = payload_length;
        for _ in 0..fields.count()? {
            let mut port = PortRecord::read(fields, codes, table.ports.last())?;
            let repeats = if is_compact { fields.u64()? } else { 0 };
            let invalid =
                || FileError::Invalid(format!("expected fewer repeats of a port, found {repeats}"));
            room = room.checked_sub(repeats).ok_or_else(invalid)?;
            check_expansion(0, u128::from(payload_length - room) * PORT_MEMORY)?;
            for _ in 0..repeats {
                let next = port.successor().ok_or_else(invalid)?;
                table.ports.push(std::mem::replace(&mut port, next));
            }
            table.ports.push(port);
        }
        if stored_kind == Kind::Excerpt {
            table.starts = table.groups().map(|_| fields.count()).collect::<Result<_, _>>()?;
        }
        table.check(set).map_err(FileError::Invalid)?;
        Ok(table)
    }

    fn check(&self, set: &Parameters) -> Result<(), String> {
        let mut names = HashSet::new();
        for PortRecord { name, encoding, largest, .. } in &self.ports {
            if !names.insert(name) {
                return Err(format!("expected distinct port names, found {name:?} twice"));
            }
            let (valid, expected) = match encoding {
                Encoding::SmallInts => (*largest <= 15, "at most 15"),
                _ => (*largest == 1, "1"),
            };
            if !valid {
                let found = format!("found {largest}");
                return Err(format!(
                    "expected {expected} as the largest value of {name:?}, {found}"
                ));
            }
        }
        self.groups().try_for_each(|group| check_group(group, set))?;
        self.check_starts()?;
        // Otherwise nothing in the file would bound the work that it asks for.
        let widest = self.ports.iter().map(|port| port.width).max().unwrap_or(0);
        if (widest == 0 || self.instances == 0) && widest.max(self.instances) > EMPTY_LIMIT {
            let found = widest.max(self.instances);
            return Err(format!(
                "expected a width or count of at most {EMPTY_LIMIT} with no ciphertexts, found {found}"
            ));
        }
        Ok(())
    }

    fn check_starts(&self) -> Result<(), String> {
        let fits = |(group, &start): (&[PortRecord], &usize)| match group[0].form {
            Some(_) if total_width(group) == 0 => start == 0,
            Some(MaskForm::Seeded(_)) => (start as u64) < LATEST_START,
            Some(MaskForm::Ring { degree, .. }) => start < degree,
            None => start == 0,
        };
        let is_excerpt = self.kind() == Kind::Ciphertexts
            && self.instances > 0
            && self.starts.iter().any(|&start| start > 0);
        if self.starts.is_empty() || is_excerpt && self.groups().zip(&self.starts).all(fits) {
            return Ok(());
        }
        Err("expected an excerpt to start within its seeds' sequences or its first blocks".into())
    }
}

fn check_group(group: &[PortRecord], set: &Parameters) -> Result<(), String> {
    let PortRecord { name, form, joins_previous, .. } = &group[0];
    if *joins_previous || group[1..].iter().any(|port| form.is_none() || port.form != *form) {
        return Err(format!(
            "expected a seeded or packed port to start the group of {name:?}, found none"
        ));
    }
    let &Some(MaskForm::Ring { degree, bits }) = form else { return Ok(()) };
    if set.order() != Order::SwitchFirst {
        return Err(format!(
            "expected ciphertexts of the small level in {name:?}, found packed ones"
        ));
    }
    let Shape { dimension, torus_bits } = set.ring_shape();
    if !dimension.is_multiple_of(degree) || !(1..=torus_bits).contains(&bits) {
        return Err(format!(
            "expected a degree that divides {dimension} and words of 1 to {torus_bits} bits in \
             {name:?}, found {degree} and {bits}"
        ));
    }
    Ok(())
}
