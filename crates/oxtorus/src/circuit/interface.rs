//! A circuit's ports without its logic.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use oxtorus_circuit::quoted;
use oxtorus_container::{Fields, FileError, Kind, write_count};

use super::Port;
use super::fields::{self, invalid, read_list, read_text, write_text};
use super::start::INITIAL_PREFIX;
use crate::Result;
use crate::file::{Draft, naming};

/// The most bits in the ports of one direction. Their widths take no room in a file.
const MOST_PORT_BITS: usize = 1 << 24;

/// The ports of a [`Circuit`](crate::Circuit): all that a client needs to encrypt its inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub(super) inputs: Arc<[Port]>,
    pub(super) outputs: Arc<[Port]>,
}

impl Interface {
    /// Writes a file atomically. It replaces any file at `path` except a key.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Draft::create(path)?.finish(&self.to_bytes()?)
    }

    /// Reads a file, after checking all of it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        naming(path, || Self::from_header(&fields::load(path, Kind::Interface)?))
    }

    /// The bytes of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut header = Vec::new();
        self.write(&mut header)?;
        Ok(fields::seal(Kind::Interface, &header)?)
    }

    /// [`Self::load`] from memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_header(&fields::unseal(std::io::Cursor::new(bytes), Kind::Interface)?)
    }

    /// The input ports.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// The output ports.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    fn from_header(header: &[u8]) -> Result<Self> {
        let fields = &mut Fields::new(header);
        let interface = Self::read(fields)?;
        fields.finish()?;
        Ok(interface)
    }

    pub(super) fn write(&self, bytes: &mut Vec<u8>) -> Result<(), FileError> {
        self.check().map_err(FileError::Unwritable)?;
        for ports in [&self.inputs, &self.outputs] {
            write_count(bytes, ports.len());
            for port in ports.iter() {
                write_text(bytes, &port.name);
                write_count(bytes, port.width);
                bytes.push(port.signed.into());
                write_count(bytes, port.word_width.unwrap_or(0));
                bytes.extend(port.first_address.to_le_bytes());
            }
        }
        Ok(())
    }

    pub(super) fn read(fields: &mut Fields) -> Result<Self, FileError> {
        let port = |fields: &mut Fields| {
            Ok(Port {
                name: read_text(fields)?,
                width: fields.count()?,
                signed: fields.flag("the sign of a port")?,
                word_width: Some(fields.count()?).filter(|&width| width > 0),
                first_address: i32::from_le_bytes(fields.array()?),
            })
        };
        let interface = Self {
            inputs: read_list(fields, port)?.into(),
            outputs: read_list(fields, port)?.into(),
        };
        interface.check().map_err(invalid)?;
        Ok(interface)
    }

    fn check(&self) -> Result<(), String> {
        for ports in [&self.inputs, &self.outputs] {
            let bits = ports.iter().map(Port::width).fold(0, usize::saturating_add);
            if bits > MOST_PORT_BITS {
                return Err(format!(
                    "expected at most {MOST_PORT_BITS} input or output bits, found {bits}"
                ));
            }
            let mut names = HashSet::new();
            if let Some(port) = ports.iter().find(|port| !names.insert(&port.name)) {
                return Err(format!("expected distinct ports, found {} twice", quoted(&port.name)));
            }
        }
        let is_clocked = |port: &Port| port.word_width.is_none();
        let has_contents = |port: &Port| {
            port.name.starts_with(INITIAL_PREFIX)
                && port.word_width.is_some_and(|word| port.width.is_multiple_of(word))
        };
        let mut initial = self.inputs.iter().skip_while(|port| is_clocked(port));
        if initial.all(has_contents) && self.outputs.iter().all(is_clocked) {
            return Ok(());
        }
        Err("expected initial contents only in the last inputs, and in whole words".into())
    }
}
