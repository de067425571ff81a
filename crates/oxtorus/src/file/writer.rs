//! Files of ciphertexts, written a few instances at a time.

use std::collections::HashSet;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};

use oxtorus_tfhe_cpu::file::{self as stored, CiphertextWriter, PortTable};
use oxtorus_tfhe_cpu::{PackingKey, encode_bit};

use super::blocks::{PackedBlocks, PublicBlocks};
use super::{Checkpoint, Draft, Encoding, FileError, Port, describe, naming};
use crate::ciphertexts::Values;
use crate::key::KeyTag;
use crate::{Ciphertexts, ClientKey, Error, Evaluator, PublicKey, Result};

/// Writes a file of ciphertexts, or a checkpoint, in memory that does not grow with its instances.
///
/// The first chunk fixes the key and the ports. Nothing appears at the path before
/// [`Self::finish`], which replaces any file there except a key.
pub struct Writer {
    path: PathBuf,
    instances: usize,
    checkpoint: Option<Checkpoint>,
    /// In a file by cycle, the file of the held ports.
    held: Option<Vec<u8>>,
    state: State,
    signed: HashSet<String>,
    packer: Option<Evaluator>,
}

// The packer is only read, so it does not cost a writer the traits that it was released with.
impl UnwindSafe for Writer {}
impl RefUnwindSafe for Writer {}

enum State {
    Created(Draft),
    Started(Box<Started>),
    Failed,
}

struct Started {
    key: KeyTag,
    filling: Filling,
    file: CiphertextWriter<Draft>,
}

/// How the first chunk was given, and so must the others be.
enum Filling {
    Whole,
    Seeded,
    Packed(PackedBlocks),
    PackedAlready,
    Public(PublicBlocks),
}

/// How a chunk gets its stored form.
#[derive(Clone, Copy)]
enum Method<'a> {
    Whole,
    Seeded(&'a ClientKey),
    Packed(&'a Evaluator),
    PackedAlready,
    Public(&'a PublicKey),
}

impl Writer {
    /// Starts a file that will hold exactly `instances` instances.
    pub fn create(path: impl AsRef<Path>, instances: usize) -> Result<Self> {
        Ok(Self::new(Draft::create(path)?, instances))
    }

    /// [`Self::create`] for a file that is already started.
    pub fn new(output: Draft, instances: usize) -> Self {
        let (path, state) = (output.name().to_owned(), State::Created(output));
        Self {
            path,
            instances,
            checkpoint: None,
            held: None,
            signed: HashSet::new(),
            packer: None,
            state,
        }
    }

    /// Starts a file of [`Kind::Cycles`](super::Kind), which takes a cycle where others take an instance. `held`
    /// has one instance of the further ports, which keep one value through all cycles.
    pub fn by_cycle(output: Draft, cycles: usize, held: &Ciphertexts) -> Result<Self> {
        crate::error::check_length(1, held.instances())?;
        Ok(Self { held: Some(held.to_bytes()?), ..Self::new(output, cycles) })
    }

    /// [`Self::create`] for the flip-flops of a run that has come as far as `checkpoint`.
    pub fn create_checkpoint(
        path: impl AsRef<Path>,
        instances: usize,
        checkpoint: Checkpoint,
    ) -> Result<Self> {
        Ok(Self { checkpoint: Some(checkpoint), ..Self::create(path, instances)? })
    }

    /// Records the ports of bits that have these names as [`Encoding::Signed`].
    #[must_use]
    pub fn with_signed<'a>(self, ports: impl IntoIterator<Item = &'a str>) -> Self {
        Self { signed: ports.into_iter().map(String::from).collect(), ..self }
    }

    /// Has `evaluator` [pack](Evaluator::pack) all that [`Self::write`] is given. The file is the
    /// same however that is cut into chunks.
    pub fn packed_by(self, evaluator: &Evaluator) -> Result<Self> {
        evaluator.packing_key()?;
        Ok(Self { packer: Some(evaluator.clone()), ..self })
    }

    /// Appends instances, with whole masks unless they are [packed](Self::packed_by). No port may be
    /// noisier than in the first chunk.
    pub fn write(&mut self, chunk: &Ciphertexts) -> Result<()> {
        let has_bits = chunk.ports.iter().any(|port| port.width() > 0);
        let Some(packer) = self.packer.clone().filter(|_| has_bits && self.instances > 0) else {
            let batches: Vec<_> = chunk.values.iter().map(Values::batch).collect();
            return self.append(chunk.key, &chunk.ports, Method::Whole, |started| {
                let Filling::Whole = started.filling else { return Err(unusable()) };
                Ok(started.file.write(chunk.instances(), &batches)?)
            });
        };
        packer.key.check(&chunk.key)?;
        let ports = packer.packed_ports(&chunk.ports)?;
        self.append(chunk.key, &ports, Method::Packed(&packer), |started| {
            let Filling::Packed(blocks) = &mut started.filling else { return Err(unusable()) };
            blocks.push(&*chunk.rows()?.transient()?, &mut started.file)
        })
    }

    /// Appends instances that [`Evaluator::pack`] has packed, as they are. So several machines can
    /// pack the chunks of one file. All but the last must have a multiple of 512 bits.
    pub fn write_packed(&mut self, chunk: &Ciphertexts) -> Result<()> {
        self.append(chunk.key, &chunk.ports, Method::PackedAlready, |started| {
            let Filling::PackedAlready = started.filling else { return Err(unusable()) };
            let rows = chunk.rows()?;
            let unpacked = || chunk.wrong_ports("ports that were packed together".into());
            Ok(started.file.write_blocks(rows.compact().ok_or_else(unpacked)?)?)
        })
    }

    /// Encrypts and appends `count` instances in the small seeded form. Each port is a name, a
    /// width, and its bits value after value. A file takes only one of this,
    /// [`Self::encrypt_public`] and [`Self::write`].
    pub fn encrypt(
        &mut self,
        key: &ClientKey,
        count: usize,
        ports: &[(&str, usize, &[bool])],
    ) -> Result<()> {
        let encode = |bits: &[bool]| bits.iter().map(|&bit| encode_bit(bit)).collect::<Vec<_>>();
        let values: Vec<_> = ports.iter().map(|port| encode(port.2)).collect();
        let ports: Vec<_> = ports.iter().map(|port| Port::bits(port.0, port.1, 1)).collect();
        self.append(key.tag(), &ports, Method::Seeded(key), |started| {
            let Filling::Seeded = started.filling else { return Err(unusable()) };
            Ok(started.file.encrypt(&key.secret, count, &values, &mut key.rng())?)
        })
    }

    /// [`Self::encrypt`] with a public key, in the small form that it has.
    pub fn encrypt_public(
        &mut self,
        key: &PublicKey,
        count: usize,
        ports: &[(&str, usize, &[bool])],
    ) -> Result<()> {
        if key.0.form().is_none() || self.instances == 0 || ports.iter().all(|port| port.1 == 0) {
            let mut chunk = Ciphertexts::new(key, count);
            for &(name, width, bits) in ports {
                chunk.insert_bits(name, width, key.encrypt_bits(bits)?)?;
            }
            return self.write(&chunk);
        }
        for &(_, width, bits) in ports {
            crate::error::check_length(width.saturating_mul(count), bits.len())?;
        }
        let row = |instance| {
            ports.iter().flat_map(move |&(_, width, bits)| &bits[instance * width..][..width])
        };
        let records: Vec<_> =
            ports.iter().map(|port| Port::bits(port.0, port.1, key.fresh_weight())).collect();
        self.append(key.tag(), &records, Method::Public(key), |started| {
            let Filling::Public(blocks) = &mut started.filling else { return Err(unusable()) };
            blocks.push((0..count).flat_map(row).copied(), &mut started.file)
        })
    }

    /// Gives the file its name, once every instance has been written.
    pub fn finish(self) -> Result<()> {
        naming(&self.path, || {
            let State::Started(started) = self.state else { return Err(unusable()) };
            let Started { filling, mut file, .. } = *started;
            match filling {
                Filling::Whole | Filling::Seeded | Filling::PackedAlready => {}
                Filling::Packed(blocks) => blocks.finish(&mut file)?,
                Filling::Public(blocks) => blocks.finish(&mut file)?,
            }
            Ok(file.finish()?.commit(&[])?)
        })
    }

    /// After any error the file can no longer be finished.
    fn append(
        &mut self,
        key: KeyTag,
        ports: &[Port],
        method: Method,
        write: impl FnOnce(&mut Started) -> Result<()>,
    ) -> Result<()> {
        let ports = &mut ports.to_vec();
        for Port(port) in ports.iter_mut().filter(|port| self.signed.contains(port.name())) {
            if port.encoding == Encoding::Unsigned {
                port.encoding = Encoding::Signed;
            }
        }
        let state = std::mem::replace(&mut self.state, State::Failed);
        self.state = naming(&self.path, || {
            let mut started = match state {
                State::Created(output) => Box::new(self.start(output, key, ports, method)?),
                State::Started(started) => {
                    started.key.check(&key)?;
                    check_ports(started.file.table(), ports)?;
                    started
                }
                State::Failed => return Err(unusable()),
            };
            write(&mut started)?;
            Ok(State::Started(started))
        })?;
        Ok(())
    }

    fn start(&self, output: Draft, key: KeyTag, ports: &[Port], method: Method) -> Result<Started> {
        let (form, filling) = match method {
            Method::Whole => (None, Filling::Whole),
            Method::Seeded(_) => (None, Filling::Seeded),
            Method::Packed(evaluator) => {
                (Some(PackingKey::FORM), Filling::Packed(PackedBlocks::new(evaluator)))
            }
            Method::PackedAlready => (Some(PackingKey::FORM), Filling::PackedAlready),
            Method::Public(public) => (public.0.form(), Filling::Public(PublicBlocks::new(public))),
        };
        let record = |(index, port): (usize, &Port)| port.clone().in_form(form, index > 0).0;
        let table = PortTable {
            instances: self.instances,
            ports: ports.iter().enumerate().map(record).collect(),
            progress: self.checkpoint.map(|checkpoint| checkpoint.0),
            held: self.held.clone(),
            starts: Vec::new(),
        };
        let file = match method {
            Method::Seeded(key) => {
                CiphertextWriter::seeded(output, &key.secret, table, &mut key.rng())
            }
            _ => CiphertextWriter::new(output, key.parameters, key.id, table),
        }?;
        Ok(Started { key, filling, file })
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Writer").field(&self.path).finish()
    }
}

fn unusable() -> Error {
    let expected = "expected one or more chunks, all from `write`, all from `encrypt`, all from `encrypt_public` or all from `write_packed`";
    FileError::Unwritable(format!("{expected}, and no error before")).into()
}

/// The header is already written, so it must hold for every later chunk too.
fn check_ports(table: &PortTable, ports: &[Port]) -> Result<()> {
    let covers = |(first, Port(later)): (&stored::PortRecord, &Port)| {
        (&first.name, first.width, first.encoding) == (&later.name, later.width, later.encoding)
            && first.largest >= later.largest
            && first.noise_weight >= later.noise_weight
    };
    if table.ports.len() == ports.len() && table.ports.iter().zip(ports).all(covers) {
        return Ok(());
    }
    let first: Vec<_> = table.ports.iter().cloned().map(Port).collect();
    let expected = format!("{}, within the bounds of the first chunk", describe(&first));
    Err(Error::WrongPorts { expected, found: describe(ports) })
}
