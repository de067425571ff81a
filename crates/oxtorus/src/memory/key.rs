//! The memory key, and an evaluator that has one.

use std::fmt;
use std::sync::Arc;

use oxtorus_tfhe_cpu::memory::{self as scheme, MemoryParameters, RingNoise};
use oxtorus_threads::concurrently;

use super::device::{RingDevice, Rings};
use crate::key::KeyTag;
use crate::params::Security;
use crate::{ClientKey, Error, Evaluator, KeyId, Parameters, Result};

/// A further key for the server, with which memories and wide tables cost next to nothing. It holds
/// no secret, and is cheap to clone.
///
/// ```
/// # use oxtorus::{Backend, ClientKey, Evaluator, Function, Uint, params};
/// # let client = ClientKey::generate(params::TOY)?;
/// let server = Evaluator::new(&client.server_key(), &Backend::auto())?;
/// let server = server.with_memory_key(&client.memory_key()?)?;
///
/// let cubes = (0..1024_u32).map(|x| Uint::<32>::from(x.pow(3)));
/// let cube = Function::build(|x: Uint<10>| x.lookup(cubes.clone()))?;
/// let result = cube.compile(&server)?.call(&client.encrypt(1000)?)?;
/// assert_eq!(client.decrypt(&result)?, 1_000_000_000);
/// # Ok::<(), oxtorus::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct MemoryKey(pub(crate) Arc<scheme::MemoryKey>);

impl MemoryKey {
    /// The parameter set of the client key that it was made from.
    pub fn parameters(&self) -> Parameters {
        self.0.parameters().gates()
    }

    /// The identifier of that key.
    pub fn id(&self) -> KeyId {
        self.0.id()
    }

    /// The security of the weakest LWE instance, in the gates' ring or in the memories'.
    pub fn security(&self) -> Security {
        let [gates, ring] =
            [self.parameters(), self.0.parameters().ring()].map(|set| set.security());
        if ring < gates { ring } else { gates }
    }

    pub(crate) fn tag(&self) -> KeyTag {
        KeyTag { id: self.id(), parameters: self.parameters() }
    }
}

impl fmt::Debug for MemoryKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MemoryKey({}, {})", self.parameters(), self.id())
    }
}

impl ClientKey {
    /// Makes a key for [`Evaluator::with_memory_key`]. Each call makes a new one.
    pub fn memory_key(&self) -> Result<MemoryKey> {
        noise_of(self.parameters())?;
        Ok(MemoryKey(scheme::MemoryKey::generate(&self.secret, &mut self.rng())?.into()))
    }
}

/// The noise of a set's memory ring, unless that has no room even for one table of 16 bits.
pub(crate) fn noise_of(parameters: Parameters) -> Result<RingNoise> {
    const LONGEST_READ: usize = 17;
    let noise = RingNoise::new(&MemoryParameters::new(parameters)?);
    let has_room = noise.product_budget(LONGEST_READ) >= LONGEST_READ;
    has_room.then_some(noise).ok_or_else(|| Error::NoMemories(parameters.to_string()))
}

impl Evaluator {
    /// A clone that has `key` too, on every device. What it compiles has memories in the place of
    /// gates wherever that should be faster, and its streams have the calls of [`crate::ring`].
    pub fn with_memory_key(&self, key: &MemoryKey) -> Result<Self> {
        let _span = tracing::info_span!("load memory key").entered();
        self.key.check(&key.tag())?;
        let noise = noise_of(key.parameters())?;
        let devices =
            concurrently(&*self.devices, |device| RingDevice::open(device, &key.0, &self.salts))?;
        Ok(Self { rings: Some(Arc::new(Rings { devices, noise })), ..self.clone() })
    }

    /// Whether it came from [`Self::with_memory_key`].
    pub fn has_memory_key(&self) -> bool {
        self.rings.is_some()
    }

    pub(crate) fn rings(&self) -> Result<&Rings> {
        self.rings.as_deref().ok_or(Error::NoMemoryKey)
    }
}
