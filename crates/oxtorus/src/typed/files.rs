//! Typed ciphertexts in files: a port for each bit or integer, as in a function's netlist.

use std::io::{Read, Seek, Write};

use oxtorus_circuit::Field;
use oxtorus_tfhe_cpu::file::Verified;

use super::{Contents, Enc};
use crate::encrypted::{Data, Parts};
use crate::error::check_length;
use crate::file::{Encoding, Kind, Persist, persistent};
use crate::key::KeyTag;
use crate::keyed::Tagged;
use crate::{Bits, Ciphertexts, Error, IntType, Keyed, Result, Tensor, Wires};

/// # Integers
impl Ciphertexts {
    /// Adds a value, or a batch with a value for each instance. An integer becomes the port `name`; the
    /// elements of an array or a tuple become `name_0`, `name_1` and so on.
    pub fn insert<T: Contents + ?Sized>(&mut self, name: &str, value: &Enc<T>) -> Result<()> {
        self.key.check(&value.data().key)?;
        if value.count() != self.instances() {
            return Err(Error::ValueCount { expected: self.instances(), found: value.count() });
        }
        self.insert_fields(&T::Value::fields(name), value.as_bits())
    }

    /// [`Self::insert`] for a [`Tensor`]'s ports. `bits` holds all elements for each instance, and
    /// stays as compact as it is.
    pub fn insert_tensor(
        &mut self,
        name: &str,
        shape: &[usize],
        int_type: IntType,
        bits: &Bits,
    ) -> Result<()> {
        self.key.check(&bits.0.key)?;
        let fields = Tensor::fields(name, shape, int_type)?;
        check_length(
            (fields.len() * int_type.width()).saturating_mul(self.instances()),
            bits.len(),
        )?;
        self.insert_fields(&fields, bits)
    }

    /// The bits in the ports that [`Self::insert_tensor`] would fill. Their widths must match.
    pub fn tensor(&self, name: &str, shape: &[usize], int_type: IntType) -> Result<Bits> {
        let fields = Tensor::fields(name, shape, int_type)?;
        self.check_widths(&fields)?;
        self.join_ports(&Vec::from_iter(fields.iter().map(|field| field.name.as_str())))
    }

    /// Adds a port for each field. `bits` are of this key, with all fields for each instance.
    pub(crate) fn insert_fields(&mut self, fields: &[Field], bits: &Bits) -> Result<()> {
        if let Some(taken) = fields.iter().find(|field| self.has_port(&field.name)) {
            return Err(Error::RepeatedPort(taken.name.clone()));
        }
        let port = |field: &Field| {
            let mut port = bits.port(&field.name, field.width);
            port.0.encoding = if field.signed { Encoding::Signed } else { Encoding::Unsigned };
            port
        };
        self.push_group(fields.iter().map(port).collect(), &bits.0.batch)
    }

    /// The value or batch in the ports that [`Self::insert`] would fill. Their widths must match.
    pub fn get<T: Contents + ?Sized>(&self, name: &str) -> Result<Enc<T>> {
        let fields = T::Value::fields(name);
        self.check_widths(&fields)?;
        self.assemble(fields.iter().map(|field| field.name.as_str()))
    }

    fn check_widths(&self, fields: &[Field]) -> Result<()> {
        for Field { name, width, .. } in fields {
            if self.ports[self.position(name)?].width() != *width {
                return Err(self.wrong_ports(format!("{width} bit(s) in port {name:?}")));
            }
        }
        Ok(())
    }

    /// Joins the named ports, which must be the fields of `T` in order.
    fn assemble<'a, T: Contents + ?Sized>(
        &self,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<Enc<T>> {
        let names = Vec::from_iter(names);
        let bits = self.join_ports(&names)?;
        let widths: Vec<usize> = T::Value::fields("").iter().map(|field| field.width).collect();
        let found = names.iter().map(|name| Ok(self.ports[self.position(name)?].width()));
        if found.collect::<Result<Vec<_>>>()? != widths {
            return Err(self.wrong_ports(describe(&widths)));
        }
        if !T::IS_BATCH && self.instances() != 1 {
            return Err(Error::ValueCount { expected: 1, found: self.instances() });
        }
        Enc::from_bits(bits)
    }

    /// The bits of the named ports, instance after instance.
    pub(crate) fn join_ports(&self, names: &[&str]) -> Result<Bits> {
        let (mut positions, mut weight) = (Vec::new(), None);
        for name in names {
            weight = weight.max(Some(self.bits(name)?.noise_weight()));
            positions.push(self.position(name)?);
        }
        Ok(Bits(Data::new(self.key, self.rows_of(positions)?, weight.unwrap_or(1))))
    }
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
