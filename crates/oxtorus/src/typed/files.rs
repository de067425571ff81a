//! Typed ciphertexts in files: a port for each bit or integer, as in a function's netlist.

use std::io::{Read, Seek, Write};

use oxtorus_circuit::Field;
use oxtorus_tfhe_cpu::Batch;
use oxtorus_tfhe_cpu::file::Verified;

use super::{Contents, Enc};
use crate::ciphertexts::{Tagged, Values};
use crate::encrypted::{Data, Parts};
use crate::file::{Encoding, Kind, Persist, persistent};
use crate::key::KeyTag;
use crate::{Bits, Ciphertexts, Error, Keyed, Result, Wires};

/// # Integers
impl Ciphertexts {
    /// Adds a value, or a batch with a value for each instance. An integer becomes the port `name`; the
    /// elements of an array or a tuple become `name_0`, `name_1` and so on.
    pub fn insert<T: Contents + ?Sized>(&mut self, name: &str, value: &Enc<T>) -> Result<()> {
        let Data { key, batch, label, .. } = value.data();
        self.key.check(key)?;
        if value.count() != self.instances() {
            return Err(Error::ValueCount { expected: self.instances(), found: value.count() });
        }
        let (fields, stride) = (T::Value::fields(name), T::Value::BITS);
        if let Some(taken) = fields.iter().find(|field| self.position(&field.name).is_ok()) {
            return Err(Error::RepeatedPort(taken.name.clone()));
        }
        let mut offset = 0;
        for field in fields {
            let bits = if field.width == stride {
                // Only the whole keeps its seed, and with it the small stored form.
                value.0.clone()
            } else {
                let pieces =
                    (0..value.count()).map(|index| (batch, index * stride + offset, field.width));
                Bits(Data::new(*key, gather(key, pieces), *label))
            };
            let mut port = bits.port(&field.name, field.width);
            port.0.encoding = if field.signed { Encoding::Signed } else { Encoding::Unsigned };
            self.push(port, Values::Bits(bits))?;
            offset += field.width;
        }
        Ok(())
    }

    /// The value or batch in the ports that [`Self::insert`] would fill. Their widths must match.
    pub fn get<T: Contents + ?Sized>(&self, name: &str) -> Result<Enc<T>> {
        let fields = T::Value::fields(name);
        for Field { name, width, .. } in &fields {
            if self.ports[self.position(name)?].width() != *width {
                return Err(self.wrong_ports(format!("{width} bit(s) in port {name:?}")));
            }
        }
        self.assemble(fields.iter().map(|field| field.name.as_str()))
    }

    /// Joins the named ports, which must be the fields of `T` in order.
    fn assemble<'a, T: Contents + ?Sized>(
        &self,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<Enc<T>> {
        let ports =
            names.map(|name| Ok((self.bits(name)?, self.ports[self.position(name)?].width())));
        let ports: Vec<(&Bits, usize)> = ports.collect::<Result<_>>()?;
        let widths: Vec<usize> = T::Value::fields("").iter().map(|field| field.width).collect();
        if !ports.iter().map(|(_, width)| width).eq(&widths) {
            return Err(self.wrong_ports(describe(&widths)));
        }
        if !T::IS_BATCH && self.instances() != 1 {
            return Err(Error::ValueCount { expected: 1, found: self.instances() });
        }
        if let [(whole, _)] = ports[..] {
            return Enc::from_bits(whole.clone());
        }
        let pieces = (0..self.instances()).flat_map(|index| {
            ports.iter().map(move |&(bits, width)| (&bits.0.batch, index * width, width))
        });
        let weight = ports.iter().map(|(bits, _)| bits.noise_weight()).max().unwrap_or(1);
        Enc::from_bits(Bits(Data::new(self.key, gather(&self.key, pieces), weight)))
    }
}

/// Joins runs of ciphertexts, each given by its batch, its start and its length.
fn gather<'a>(key: &KeyTag, pieces: impl Iterator<Item = (&'a Batch, usize, usize)>) -> Batch {
    let mut joined = Batch::zeroed(key.parameters.ciphertext_shape(), 0);
    for (batch, start, len) in pieces {
        let piece = batch.slice(start..start + len).expect("a port has all its instances");
        joined.extend(&piece).expect("one key has one shape");
    }
    joined
}

fn describe(widths: &[usize]) -> String {
    match widths {
        [width] => format!("one port of {width} bit(s)"),
        [first, ..] if widths.iter().all(|width| width == first) => {
            format!("{} ports of {first} bits each", widths.len())
        }
        _ => format!("ports of {widths:?} bits"),
    }
}

/// A file of its own has nothing but the value's ports, so their names do not matter.
impl<T: Contents + ?Sized> Persist for Enc<T> {
    const KIND: Kind = Kind::Ciphertexts;

    fn write(&self, output: impl Write) -> Result<()> {
        let mut ports = Ciphertexts::new(self, self.count());
        ports.insert("value", self)?;
        ports.write(output)
    }

    fn read(file: Verified<impl Read + Seek>) -> Result<Self> {
        let all = Ciphertexts::read(file)?;
        all.assemble(all.ports().iter().map(|port| port.name()))
    }
}

persistent!([T: Contents + ?Sized] Enc<T>);

impl<T: ?Sized> Keyed for Enc<T> {}

impl<T: ?Sized> Tagged for Enc<T> {
    fn key_tag(&self) -> KeyTag {
        self.data().key
    }
}
