//! Blocking evaluation of ciphertexts in host memory, on any back end.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use oxtorus_tfhe_cpu::{Batch, PackingKey};
use oxtorus_threads::concurrently;

use crate::encrypted::{Data, Header};
use crate::job::{Elementwise, Job};
use crate::key::KeyTag;
use crate::memory::Rings;
use crate::pace::Watchers;
use crate::processor::Processor;
use crate::transfer::{Part, Transfer};
use crate::{
    Arithmetic, Backend, Cancel, Encrypted, Error, KeyId, Parameters, Result, ServerKey, Stream,
};

/// A server key loaded on the CPU or on one or more GPUs.
///
/// Its methods take and return ciphertexts in host memory and block until the result is there. A
/// batch of any size is shared among the devices and moved in chunks that overlap the computation.
/// To keep data on a device between calls, use a [`Stream`].
///
/// Clones share the loaded key, and any number of threads may call one evaluator at once.
#[derive(Clone)]
pub struct Evaluator {
    pub(crate) key: KeyTag,
    pub(crate) devices: Arc<[Processor]>,
    /// Public encryptions of zero, which keep the gates of a circuit apart.
    pub(crate) salts: Arc<Batch>,
    pub(crate) packing: Option<PackingKey>,
    pub(crate) rings: Option<Arc<Rings>>,
    pub(crate) cancel: Option<Cancel>,
}

impl Evaluator {
    /// Loads `key` on every device of `backend`.
    pub fn new(key: &ServerKey, backend: &Backend) -> Result<Self> {
        let devices = Processor::open(key, backend)?.into();
        Ok(Self {
            key: key.tag(),
            devices,
            salts: Arc::new(key.0.salts()),
            packing: key.0.packing().cloned(),
            rings: None,
            cancel: None,
        })
    }

    /// A clone whose calls heed `cancel`, as do the streams, plans and functions made from it.
    ///
    /// They end within about a second. A batch that one was overwriting is left part old and part new.
    ///
    /// ```
    /// # use oxtorus::{Backend, Cancel, ClientKey, Error, Evaluator, params};
    /// # let client = ClientKey::generate(params::TOY)?;
    /// # let server = Evaluator::new(&client.server_key(), &Backend::cpu())?;
    /// let x = client.encrypt_bits(&[true; 10_000]);
    /// let cancel = Cancel::new();
    /// std::thread::scope(|scope| {
    ///     let run = scope.spawn(|| server.cancelled_by(&cancel).nand(&x, &x));
    ///     cancel.cancel();
    ///     assert!(matches!(run.join().unwrap(), Err(Error::Cancelled)));
    /// });
    /// # Ok::<(), oxtorus::Error>(())
    /// ```
    #[must_use]
    pub fn cancelled_by(&self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self.clone() }
    }

    /// The parameter set.
    pub fn parameters(&self) -> Parameters {
        self.key.parameters
    }

    /// The identifier of the key whose ciphertexts it takes.
    pub fn key_id(&self) -> KeyId {
        self.key.id
    }

    /// The name of each device, in the order of the back end's list.
    pub fn device_names(&self) -> Vec<String> {
        self.devices.iter().map(Processor::name).collect()
    }

    /// How each device multiplies polynomials, in the same order.
    pub fn arithmetics(&self) -> Vec<Arithmetic> {
        self.devices.iter().map(Processor::arithmetic).collect()
    }

    /// A sentence for the user about each kind of card that the parameter set or the chosen
    /// arithmetic suits poorly, with what would be faster. Usually there is none.
    pub fn advice(&self) -> Vec<String> {
        let mut advice = Vec::from_iter(self.devices.iter().filter_map(Processor::poor_fit));
        advice.dedup();
        advice
    }

    /// The bootstraps that all devices together run at once. Multiples of it waste no time.
    pub fn wave(&self) -> usize {
        self.devices.iter().map(Processor::wave).sum()
    }

    /// A new stream on the first device.
    pub fn stream(&self) -> Result<Stream> {
        self.stream_on(0)
    }

    /// A new stream on the device at this position in the back end's list.
    pub fn stream_on(&self, device: usize) -> Result<Stream> {
        let missing = Error::NoSuchDevice { count: self.devices.len(), found: device };
        let queue = self.devices.get(device).ok_or(missing)?.queue()?;
        Ok(Stream { evaluator: self.clone(), device, queue, recent_calls: Default::default() })
    }

    pub(crate) fn watchers(&self) -> Watchers<'_> {
        Watchers::of(self.cancel.as_ref())
    }

    /// Each device with its share of `0..len`, in order, leaving out empty shares.
    pub(crate) fn shares(&self, len: usize) -> impl Iterator<Item = (&Processor, Range<usize>)> {
        self.devices.iter().zip(chunks(0..len, len.div_ceil(self.devices.len())))
    }

    pub(crate) fn run(&self, job: &Job, inputs: &[&Batch]) -> Result<Batch> {
        let _span = tracing::info_span!("run", elements = job.len()).entered();
        let watchers = self.watchers();
        let shape = self.key.parameters.ciphertext_shape();
        let mut output = Batch::try_zeroed(shape, job.len())?;
        if let Some(key) = self.devices[0].cpu_key() {
            let (program, instances) = job.program(0..job.len(), 0)?;
            key.run_watched(&program, instances, inputs, &mut output, watchers.watch(&|_| {}))?;
            return watchers.check().map(|()| output);
        }
        let mut rest = Part { elements: 0..job.len(), output: output.as_bytes_mut() };
        let shares = self.shares(job.len()).map(|(device, share)| (device, rest.take(share.len())));
        concurrently(shares, |(device, share)| {
            Transfer { device, job, inputs, watchers }.run(share)
        })?;
        Ok(output)
    }
}

impl Elementwise for Evaluator {
    type Held<T: Encrypted> = T;

    fn key(&self) -> &KeyTag {
        &self.key
    }

    fn header<T: Encrypted>(held: &T) -> Header<'_, T::Label> {
        held.data().header()
    }

    fn execute<T: Encrypted>(&self, job: &Job, operands: &[&T], label: T::Label) -> Result<T> {
        let inputs = operands.iter().map(|operand| operand.data().batch.whole());
        let inputs: Vec<_> = inputs.collect::<Result<_, _>>()?;
        Ok(T::from_data(Data::new(self.key, self.run(job, &inputs)?, label)))
    }
}

impl fmt::Debug for Evaluator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Evaluator({}, {}, {:?})", self.key.parameters, self.key.id, self.device_names())
    }
}

/// `range` in pieces of `size`, the last perhaps shorter.
pub(crate) fn chunks(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size.max(1)).map(move |start| start..end.min(start + size))
}
