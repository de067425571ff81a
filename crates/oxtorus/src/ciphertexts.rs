//! Named ports of ciphertexts: what a file holds.

use oxtorus_tfhe_cpu::LazyBatch;
use oxtorus_tfhe_cpu::file::{self as stored, Encoding};

use crate::ancestry::Ancestry;
use crate::encrypted::Data;
use crate::error::check_length;
use crate::file::{Port, describe};
use crate::key::KeyTag;
use crate::small_ints::Bounds;
use crate::{Bits, Error, KeyId, Keyed, Parameters, Result, SmallInts};

/// Named ports of ciphertexts under one key, for any number of instances: the inputs or the results
/// of a circuit, and the content of a `.ct` file.
///
/// A port holds value after value, each with its lowest bit first.
///
/// ```
/// # use oxtorus::{Ciphertexts, ClientKey, params};
/// # let client = ClientKey::generate(params::TOY)?;
/// let mut inputs = Ciphertexts::new(&client, 2);
/// inputs.insert_bits("a", 2, client.encrypt_bits(&[true, false, true, true]))?; // 1 and 3
///
/// let received = Ciphertexts::from_bytes(&inputs.to_bytes()?)?;
/// assert_eq!(client.decrypt_bits(received.bits("a")?)?, [true, false, true, true]);
/// # Ok::<(), oxtorus::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ciphertexts {
    pub(crate) key: KeyTag,
    instances: usize,
    pub(crate) ports: Vec<Port>,
    pub(crate) values: Vec<Values>,
    positions: std::collections::BTreeMap<String, usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Values {
    Bits(Bits),
    Small(SmallInts),
}

impl Values {
    pub fn new(key: KeyTag, port: &Port, batch: LazyBatch) -> Self {
        let weight = port.noise_weight();
        if port.encoding() != Encoding::SmallInts {
            return Self::Bits(Bits(Data { key, batch, label: weight }));
        }
        // Only a batch that starts its sequence still has a form.
        let ancestry = Ancestry::of_form(port.0.form, batch.form().map(|_| 0));
        let label = Bounds { largest: port.largest(), weight, ancestry };
        Self::Small(SmallInts(Data { key, batch, label }))
    }

    pub fn batch(&self) -> &LazyBatch {
        match self {
            Self::Bits(bits) => &bits.0.batch,
            Self::Small(values) => &values.0.batch,
        }
    }
}

impl Bits {
    pub(crate) fn port(&self, name: &str, width: usize) -> Port {
        Port::bits(name, width, self.noise_weight()).in_form(self.0.batch.form(), false)
    }
}

impl SmallInts {
    pub(crate) fn port(&self, name: &str, width: usize) -> Port {
        let Port(bits) =
            Port::bits(name, width, self.noise_weight()).in_form(self.0.batch.form(), false);
        Port(stored::PortRecord { encoding: Encoding::SmallInts, largest: self.largest(), ..bits })
    }
}

impl Ciphertexts {
    /// No ports yet, for `instances` instances under the key that `key` is or belongs to.
    pub fn new(key: &impl Keyed, instances: usize) -> Self {
        Self::under(key.key_tag(), instances)
    }

    pub(crate) fn under(key: KeyTag, instances: usize) -> Self {
        Self { key, instances, ports: vec![], values: vec![], positions: Default::default() }
    }

    /// Adds a port of `width` bits for each instance.
    pub fn insert_bits(&mut self, name: &str, width: usize, bits: Bits) -> Result<()> {
        self.key.check(&bits.0.key)?;
        self.push(bits.port(name, width), Values::Bits(bits))
    }

    /// Adds a port of `width` small integers for each instance.
    pub fn insert_small(&mut self, name: &str, width: usize, values: SmallInts) -> Result<()> {
        self.key.check(&values.0.key)?;
        self.push(values.port(name, width), Values::Small(values))
    }

    pub(crate) fn push(&mut self, port: Port, values: Values) -> Result<()> {
        check_length(port.width().saturating_mul(self.instances), values.batch().len())?;
        if self.positions.contains_key(port.name()) {
            return Err(Error::RepeatedPort(port.0.name));
        }
        self.positions.insert(port.name().to_owned(), self.ports.len());
        self.ports.push(port);
        self.values.push(values);
        Ok(())
    }

    /// Adds the ports whose values lie in `rows`, instance after instance. If that is compact, they
    /// stay so together.
    pub(crate) fn push_group(&mut self, ports: Vec<Port>, rows: &LazyBatch) -> Result<()> {
        let batches = rows.split(&Vec::from_iter(ports.iter().map(Port::width)))?;
        for (index, (port, batch)) in ports.into_iter().zip(batches).enumerate() {
            let port = port.in_form(rows.form(), index > 0);
            let values = Values::new(self.key, &port, batch);
            self.push(port, values)?;
        }
        Ok(())
    }

    /// The ciphertexts of the ports at these positions, instance after instance.
    pub(crate) fn rows_of(&self, positions: impl IntoIterator<Item = usize>) -> Result<LazyBatch> {
        let part = |position: usize| (self.values[position].batch(), self.ports[position].width());
        let parts = Vec::from_iter(positions.into_iter().map(part));
        Ok(LazyBatch::join(self.key.parameters.ciphertext_shape(), &parts, self.instances)?)
    }

    /// [`Self::rows_of`] all ports.
    pub(crate) fn rows(&self) -> Result<LazyBatch> {
        self.rows_of(0..self.ports.len())
    }

    /// The bits of a port.
    pub fn bits(&self, name: &str) -> Result<&Bits> {
        match self.values(name)? {
            Values::Bits(bits) => Ok(bits),
            Values::Small(_) => Err(self.wrong_ports(format!("bits in port {name:?}"))),
        }
    }

    /// The small integers of a port.
    pub fn small(&self, name: &str) -> Result<&SmallInts> {
        match self.values(name)? {
            Values::Small(values) => Ok(values),
            Values::Bits(_) => Err(self.wrong_ports(format!("small integers in port {name:?}"))),
        }
    }

    /// The ports, in the order in which they were added.
    pub fn ports(&self) -> &[Port] {
        &self.ports
    }

    /// The number of values in each port.
    pub fn instances(&self) -> usize {
        self.instances
    }

    /// The parameter set.
    pub fn parameters(&self) -> Parameters {
        self.key.parameters
    }

    /// The identifier of the key that decrypts them.
    pub fn key_id(&self) -> KeyId {
        self.key.id
    }

    pub(crate) fn has_port(&self, name: &str) -> bool {
        self.positions.contains_key(name)
    }

    /// [`Self::bits`], without a copy.
    pub(crate) fn into_bits(mut self, name: &str) -> Result<Bits> {
        let position = self.position(name)?;
        match self.values.swap_remove(position) {
            Values::Bits(bits) => Ok(bits),
            Values::Small(_) => Err(self.wrong_ports(format!("bits in port {name:?}"))),
        }
    }

    fn values(&self, name: &str) -> Result<&Values> {
        Ok(&self.values[self.position(name)?])
    }

    pub(crate) fn position(&self, name: &str) -> Result<usize> {
        self.positions.get(name).copied().ok_or_else(|| self.wrong_ports(format!("port {name:?}")))
    }

    pub(crate) fn wrong_ports(&self, expected: String) -> Error {
        Error::WrongPorts { expected, found: describe(&self.ports) }
    }
}
