//! The contexts and vectors of TenSEAL, which wraps [SEAL's objects](crate::seal) in protobuf.

use prost::Message as _;
use zeroize::Zeroizing;

use crate::key_name::KeyName;
use crate::seal::{Codec, SealError};
use crate::{
    Backend, Ciphertexts, ClientKey, Error, Evaluator, Keys, Number, Parameters, Plaintexts,
    PublicKey, Result, Scheme, ServerKey,
};

/// Automatic relinearization, rescaling and matching of levels, which are TenSEAL's defaults.
const AUTOMATIC: u32 = 0b111;

#[derive(Clone, PartialEq, prost::Message)]
struct StoredContext {
    #[prost(bytes = "vec", tag = "1")]
    parameters: Vec<u8>,
    #[prost(message, optional, tag = "2")]
    public: Option<StoredPublic>,
    #[prost(message, optional, tag = "3")]
    private: Option<StoredPrivate>,
    #[prost(bool, tag = "4")]
    is_symmetric: bool,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredPublic {
    #[prost(bytes = "vec", tag = "1")]
    public_key: Vec<u8>,
    #[prost(uint32, tag = "2")]
    flags: u32,
    #[prost(double, tag = "3")]
    scale: f64,
    #[prost(bytes = "vec", tag = "4")]
    relinearization_keys: Vec<u8>,
    #[prost(bytes = "vec", tag = "5")]
    galois_keys: Vec<u8>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredPrivate {
    #[prost(bytes = "vec", tag = "1")]
    secret_key: Vec<u8>,
    #[prost(bool, tag = "2")]
    makes_relinearization_keys: bool,
    #[prost(bool, tag = "3")]
    makes_galois_keys: bool,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredVector {
    #[prost(uint32, repeated, tag = "1")]
    lengths: Vec<u32>,
    #[prost(bytes = "vec", repeated, tag = "2")]
    ciphertexts: Vec<Vec<u8>>,
    #[prost(double, tag = "3")]
    scale: f64,
}

/// A `tenseal.Context` without its secret key: parameters, public keys and the global scale.
#[derive(Clone, Debug)]
pub struct Context {
    codec: Codec,
    key: ServerKey,
    scale: Option<f64>,
    flags: u32,
}

/// A `tenseal.CKKSVector` or `tenseal.BFVVector`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Vector {
    /// One for each chunk of as many values as there are slots. TenSEAL repeats the values of a
    /// shorter chunk until they fill the slots.
    pub ciphertexts: Ciphertexts,
    /// The number of values.
    pub len: usize,
}

impl Vector {
    /// `len` values in these ciphertexts.
    pub fn new(ciphertexts: Ciphertexts, len: usize) -> Self {
        Self { ciphertexts, len }
    }
}

impl Context {
    /// Reads what `context.serialize()` gave, for a server. One with a secret key is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (stored, secret) = decode_context(bytes)?;
        if secret.is_empty() { Self::of(&stored) } else { Err(SealError::SecretKey.into()) }
    }

    /// Reads a context with its secret key, for that key's owner. Such a context stores no keys to
    /// relinearize or rotate, so new ones are made where it had them.
    pub fn from_secret_bytes(bytes: &[u8]) -> Result<(Self, ClientKey)> {
        let (stored, secret) = decode_context(bytes)?;
        if secret.is_empty() {
            let (expected, found) = ("a context with its secret key", "a public one");
            return Err(SealError::Kind { expected, found }.into());
        }
        let mut context = Self::of(&stored)?;
        let (client, private) = (context.codec.read_secret_key(&secret[..])?, stored.private);
        let private = private.unwrap_or_default();
        let mut keys = Keys::new().no_public_key();
        if !private.makes_relinearization_keys {
            keys = keys.no_relinearization();
        }
        if private.makes_galois_keys {
            keys = keys.any_rotation();
        }
        context.key = context.key.merge(client.server_key_with(&keys)?)?;
        Ok((context, client))
    }

    /// A context for a server that runs TenSEAL. `scale` is the global one, for CKKS.
    pub fn new(codec: &Codec, key: &ServerKey, scale: Option<f64>) -> Result<Self> {
        let key = ServerKey::empty(codec.parameters()).merge(key.clone())?;
        if let Some(scale) = scale.filter(|scale| !(1.0..f64::INFINITY).contains(scale)) {
            return Err(Error::argument("a finite scale of 1 or more", scale));
        }
        Ok(Self { codec: codec.clone(), key, scale, flags: AUTOMATIC })
    }

    /// What `tenseal.context_from` takes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (codec, keys) = (&self.codec, &self.key.keys);
        let mut public = StoredPublic { flags: self.flags, ..Default::default() };
        // TenSEAL stores this for a scale that was never set.
        public.scale = self.scale.unwrap_or(-1.0);
        if let Some(key) = keys.get(&KeyName::Public) {
            public.public_key =
                codec.write_public_key(&PublicKey::new(&self.key.tag, key.clone())?)?;
        }
        if keys.contains_key(&KeyName::Relinearization) {
            public.relinearization_keys = codec.write_relinearization_keys(&self.key)?;
        }
        if keys.keys().any(|name| matches!(name, KeyName::Element(_))) {
            public.galois_keys = codec.write_galois_keys(&self.key)?;
        }
        let (parameters, is_symmetric) = (codec.write_parameters(), public.public_key.is_empty());
        Ok(StoredContext { parameters, public: Some(public), private: None, is_symmetric }
            .encode_to_vec())
    }

    /// The parameter set.
    pub fn parameters(&self) -> &Parameters {
        self.codec.parameters()
    }

    /// Its public keys.
    pub fn server_key(&self) -> &ServerKey {
        &self.key
    }

    /// The codec of its parameters and its version of SEAL.
    pub fn codec(&self) -> &Codec {
        &self.codec
    }

    /// Its global scale, if it has one.
    pub fn scale(&self) -> Option<f64> {
        self.scale
    }

    /// Values in slots as a vector has them, with a short last chunk repeated.
    pub fn plaintexts<T: Number>(&self, values: &[T]) -> Result<Plaintexts> {
        let slots = self.parameters().slots().max(1);
        let chunks =
            values.chunks(slots).flat_map(|chunk| chunk.iter().copied().cycle().take(slots));
        Plaintexts::from_slots(self.parameters(), &chunks.collect::<Vec<_>>())
    }

    /// Encrypts values as TenSEAL does: repeated, and for CKKS at the global scale.
    pub fn encrypt_vector<T: Number>(&self, client: &ClientKey, values: &[T]) -> Result<Vector> {
        let mut plaintexts = self.plaintexts(values)?;
        if let Some(scale) = self.scale.filter(|_| self.parameters().scheme() == Scheme::Ckks) {
            let encoder = Evaluator::new(&self.key, &Backend::cpu())?;
            plaintexts =
                encoder.manual().prepare(&plaintexts, self.parameters().top_level(), scale)?;
        }
        Ok(Vector::new(client.encrypt(&plaintexts)?, values.len()))
    }

    /// Reads what `vector.serialize()` gave.
    pub fn read_vector(&self, bytes: &[u8]) -> Result<Vector> {
        let stored = StoredVector::decode(bytes).map_err(|error| not_protobuf("vector", error))?;
        let len = stored.lengths.iter().map(|&length| length as usize).sum();
        if stored.ciphertexts.is_empty()
            || self.lengths(len, stored.ciphertexts.len()) != Some(stored.lengths)
        {
            let message = "expected a vector of TenSEAL, with a length for each of its ciphertexts";
            return Err(SealError::Malformed(message.into()).into());
        }
        let (mut chunks, mut expanded) = (Vec::new(), 0);
        for stored in &stored.ciphertexts {
            let chunk = self.codec.read_ciphertext(&stored[..])?;
            expanded += u128::from(chunk.memory_bytes());
            oxtorus_container::check_expansion(bytes.len() as u128, expanded)?;
            chunks.push(chunk);
        }
        Ok(Vector { ciphertexts: Ciphertexts::concat(&Vec::from_iter(&chunks))?, len })
    }

    /// What `tenseal.ckks_vector_from` or `tenseal.bfv_vector_from` takes.
    pub fn write_vector(&self, vector: &Vector) -> Result<Vec<u8>> {
        let Vector { ciphertexts: x, len } = vector;
        let lengths = self.lengths(*len, x.len()).ok_or_else(|| {
            Error::argument(
                "a length that ends in the last ciphertext",
                format!("{len} in {}", x.len()),
            )
        })?;
        let chunk = |index: usize| self.codec.write_ciphertexts(&x.slice(index..index + 1)?);
        let ciphertexts = (0..x.len()).map(chunk).collect::<Result<_>>()?;
        let is_ckks = self.parameters().scheme() == Scheme::Ckks;
        let scale = if is_ckks { self.scale.unwrap_or(x.scale()) } else { 0.0 };
        Ok(StoredVector { lengths, ciphertexts, scale }.encode_to_vec())
    }

    /// The length of each chunk, if `len` values make `count` of them.
    fn lengths(&self, len: usize, count: usize) -> Option<Vec<u32>> {
        let slots = self.parameters().slots();
        let length = |chunk: usize| slots.min(len - chunk * slots) as u32;
        (slots > 0 && len.div_ceil(slots) == count).then(|| (0..count).map(length).collect())
    }

    fn of(stored: &StoredContext) -> Result<Self> {
        let codec = Codec::from_parameters(&stored.parameters[..])?;
        let none = StoredPublic::default();
        let (public, mut key) =
            (stored.public.as_ref().unwrap_or(&none), ServerKey::empty(codec.parameters()));
        if !public.public_key.is_empty() {
            key = key.merge(codec.read_public_key(&public.public_key[..])?.into())?;
        }
        if !public.relinearization_keys.is_empty() {
            key = key.merge(codec.read_relinearization_keys(&public.relinearization_keys[..])?)?;
        }
        if !public.galois_keys.is_empty() {
            key = key.merge(codec.read_galois_keys(&public.galois_keys[..])?)?;
        }
        let scale = Some(public.scale).filter(|scale| (1.0..f64::INFINITY).contains(scale));
        Ok(Self { codec, key, scale, flags: public.flags })
    }
}

/// A context, and the secret key taken out of it.
fn decode_context(bytes: &[u8]) -> Result<(StoredContext, Zeroizing<Vec<u8>>)> {
    let mut stored =
        StoredContext::decode(bytes).map_err(|error| not_protobuf("context", error))?;
    let secret = stored.private.as_mut().map(|private| std::mem::take(&mut private.secret_key));
    Ok((stored, Zeroizing::new(secret.unwrap_or_default())))
}

fn not_protobuf(expected: &str, error: prost::DecodeError) -> Error {
    SealError::Malformed(format!("expected a {expected} of TenSEAL, but {error}")).into()
}
