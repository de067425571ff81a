//! Results in few bytes: 512 bits in one ring ciphertext of short words.

use std::ops::Range;

use oxtorus_tfhe_cpu::file::Encoding;
use oxtorus_tfhe_cpu::{Batch, CompactBatch, PackingKey};
use oxtorus_threads::concurrently;

use crate::encrypted::{Data, Parts};
use crate::evaluator::chunks;
use crate::file::Port;
use crate::{
    Bits, Ciphertexts, Enc, Encrypted, Error, Evaluator, Parameters, Resident, Result, ServerKey,
    Stream,
};

/// The ciphertexts that go to a device at a time.
const CHUNK: usize = 4 * PackingKey::DEGREE;

/// The threads that feed each device. A card packs faster than one can copy to it.
const THREADS: usize = 8;

/// What [`Evaluator::pack`] takes: [`Bits`], an [`Enc`], or [`Ciphertexts`] of bits. Sealed.
#[expect(private_bounds, reason = "sealed")]
pub trait Packable: Pack {}

pub(crate) trait Pack: Sized {
    fn packed_by(&self, evaluator: &Evaluator) -> Result<Self>;
}

impl Packable for Bits {}
impl<T: ?Sized> Packable for Enc<T> {}
impl Packable for Ciphertexts {}

impl<T: Parts<Label = u32>> Pack for T {
    fn packed_by(&self, evaluator: &Evaluator) -> Result<Self> {
        let Data { key, batch, label } = self.data();
        evaluator.key.check(key)?;
        let weight = evaluator.packed_weight(*label)?;
        Ok(T::from_data(Data::new(*key, evaluator.pack_batch(&*batch.transient()?)?, weight)))
    }
}

impl Pack for Ciphertexts {
    fn packed_by(&self, evaluator: &Evaluator) -> Result<Self> {
        evaluator.key.check(&self.key)?;
        let ports = evaluator.packed_ports(&self.ports)?;
        let rows = evaluator.pack_batch(&*self.rows()?.transient()?)?;
        let mut packed = Self::under(self.key, self.instances());
        packed.push_group(ports, &rows.into())?;
        Ok(packed)
    }
}

fn usable(key: Option<&PackingKey>, set: Parameters) -> Result<&PackingKey> {
    match PackingKey::obstacle(&set) {
        Some(reason) => Err(Error::NoPacking { set: set.to_string(), reason }),
        None => key.ok_or(Error::NoPackingKey),
    }
}

impl ServerKey {
    /// Fails as [`Evaluator::pack`] would if this key cannot pack, before any work is done.
    pub fn check_packing(&self) -> Result<()> {
        usable(self.0.packing(), self.parameters()).map(drop)
    }
}

/// # Packing
impl Evaluator {
    /// The same bits in a form that takes 5.25 bytes each under `bool128`, in memory and in a file,
    /// instead of 4,100. Whatever takes the original takes this too.
    ///
    /// It adds 1 to the noise weight under `bool128`, so a circuit refreshes packed inputs.
    ///
    /// ```
    /// # use oxtorus::{Backend, Bits, ClientKey, Evaluator, params};
    /// # let client = ClientKey::generate(params::TOY)?;
    /// # let server = Evaluator::new(&client.server_key(), &Backend::cpu())?;
    /// # let x = client.encrypt_bits(&[true; 32]);
    /// let reply = server.pack(&server.nand(&x, &x)?)?.to_bytes()?;
    /// assert!(reply.len() < 2000);
    /// assert_eq!(client.decrypt_bits(&Bits::from_bytes(&reply)?)?, [false; 32]);
    /// # Ok::<(), oxtorus::Error>(())
    /// ```
    pub fn pack<T: Packable>(&self, results: &T) -> Result<T> {
        results.packed_by(self)
    }

    pub(crate) fn packing_key(&self) -> Result<&PackingKey> {
        usable(self.packing.as_ref(), self.key.parameters)
    }

    /// The noise weight after packing, if a bootstrap can still take that.
    fn packed_weight(&self, weight: u32) -> Result<u32> {
        let set = self.packing_key()?.parameters();
        let (found, budget) =
            (weight.saturating_add(PackingKey::added_weight(&set)), set.noise().and_budget());
        if found <= budget {
            Ok(found)
        } else {
            Err(Error::TooNoisy { budget, found: found.into() })
        }
    }

    /// `ports` with their noise after packing.
    pub(crate) fn packed_ports(&self, ports: &[Port]) -> Result<Vec<Port>> {
        let mut ports = ports.to_vec();
        for Port(port) in &mut ports {
            if port.encoding == Encoding::SmallInts {
                let found = format!("small integers in port {:?}", port.name);
                return Err(Error::WrongPorts { expected: "bits to pack".into(), found });
            }
            port.noise_weight = self.packed_weight(port.noise_weight)?;
        }
        Ok(ports)
    }

    pub(crate) fn pack_batch(&self, batch: &Batch) -> Result<CompactBatch> {
        self.pack_range(batch, 0..batch.len())
    }

    /// Shares whole blocks among the devices.
    pub(crate) fn pack_range(&self, batch: &Batch, range: Range<usize>) -> Result<CompactBatch> {
        let _span = tracing::info_span!("pack", elements = range.len()).entered();
        let key = self.packing_key()?;
        let set = key.parameters();
        let mut lanes = Vec::new();
        for device in self.devices.iter() {
            // The CPU's packer has threads of its own.
            let threads = if device.cpu_key().is_some() { 1 } else { THREADS };
            lanes.extend(std::iter::repeat_n((device, device.packer(key)?), threads));
        }
        let shares =
            chunks(range.clone(), range.len().div_ceil(lanes.len()).next_multiple_of(CHUNK));
        let packed = concurrently(lanes.into_iter().zip(shares), |((device, packer), share)| {
            let queue = device.lease()?;
            let pack = |range| {
                self.watchers().check()?;
                queue.download(&queue.pack(packer, &queue.upload(batch, range)?)?)?.wait()
            };
            chunks(share, CHUNK).map(pack).collect::<Result<Vec<_>>>()
        })?;
        let mut blocks = Batch::zeroed(PackingKey::block_shape(&set), 0);
        packed.iter().flatten().try_for_each(|part| blocks.extend(part))?;
        Ok(key.round(&blocks, range.len()))
    }
}

impl Stream {
    /// [`Evaluator::pack`] for [`Bits`] or an [`Enc`] on the device, so that only the packed form is
    /// downloaded. It blocks until that has arrived.
    #[expect(private_bounds, reason = "it says that the type is bits")]
    pub fn pack<T: Encrypted + Parts<Label = u32>>(&self, results: &Resident<T>) -> Result<T> {
        let Self { evaluator, queue, .. } = self;
        let _span = tracing::info_span!("pack", elements = results.buffer.len()).entered();
        evaluator.key.check(&results.key)?;
        let (key, weight) = (evaluator.packing_key()?, evaluator.packed_weight(results.label)?);
        let blocks = queue.pack(evaluator.devices[self.device].packer(key)?, &results.buffer)?;
        let packed = key.round(&queue.download(&blocks)?.wait()?, results.buffer.len());
        Ok(T::from_data(Data::new(results.key, packed, weight)))
    }
}
