//! From our objects to SEAL's.

use std::borrow::Cow;
use std::collections::BTreeMap;

use oxtorus_rlwe_cpu::{Batch, Form, Op};
use zeroize::Zeroizing;

use super::codec::{Codec, Id};
use super::seed::Seed;
use crate::arithmetic::{Content, Encoding, State};
use crate::engine::Worker;
use crate::key_name::KeyName;
use crate::tag::{Tag, check_parameters};
use crate::{Ciphertexts, ClientKey, Error, Plaintexts, PublicKey, Result, Scheme, ServerKey};

/// More than the fields of a plaintext take beside its words.
const FIELD_BYTES: usize = 128;

/// What SEAL writes for keys, which have no level.
pub const KEY_STATE: State = State { level: 0, scale: 1.0, factor: 1, noise: None };

/// Ciphertexts or a key as they are stored: whole, or as first polynomials with a seed each.
pub struct Elements<'a> {
    pub batch: Cow<'a, Batch>,
    pub seeds: Vec<Seed>,
}

impl<'a> From<&'a Batch> for Elements<'a> {
    fn from(batch: &'a Batch) -> Self {
        Self { batch: Cow::Borrowed(batch), seeds: Vec::new() }
    }
}

impl Codec {
    /// A `Ciphertext` for each element, end to end, as SEAL loads them from one stream.
    pub fn write_ciphertexts(&self, x: &Ciphertexts) -> Result<Vec<u8>> {
        self.check(&x.tag)?;
        let batch = self.in_stored_form(x.cipher.buffer.host()?)?;
        Ok(self.ciphertexts(&Elements::from(&*batch), x.cipher.label))
    }

    /// A `Plaintext` for each element, end to end. Those of CKKS that are not prepared are encoded
    /// for the top level.
    pub fn write_plaintexts(&self, plaintexts: &Plaintexts) -> Result<Vec<u8>> {
        let parameters = self.parameters();
        let plain = plaintexts.plain_for(parameters)?;
        let (buffer, id, scale) = match plain.label {
            Content::Values { .. } if parameters.scheme() != Scheme::Ckks => {
                (plaintexts.values(Encoding::Coefficients)?, Id::default(), 1.0)
            }
            Content::Prepared(State { factor: 2.., .. }) => {
                let found = "ones for the managed calls; use `Manual::prepare`";
                return Err(Error::argument("plaintexts prepared as SEAL does", found));
            }
            Content::Prepared(it) => (plain.buffer, self.id(it.basis(parameters)), it.scale),
            Content::Values { .. } => {
                let top = State::usual(parameters, parameters.top_level());
                let buffer = Worker::on_cpu(&self.cpu).summand(&plain, top)?.buffer;
                (buffer, self.id(top.basis(parameters)), top.scale)
            }
        };
        let batch = buffer.host()?;
        let object = |it| self.format.object(|body| self.plaintext(body, batch, it, id, scale));
        Ok((0..batch.shape().len).flat_map(object).collect())
    }

    /// A `SecretKey`. It is never compressed, which would leave copies that cannot be wiped.
    pub fn write_secret_key(&self, client: &ClientKey) -> Result<Zeroizing<Vec<u8>>> {
        self.check(&client.tag)?;
        let key = client.secret.transformed();
        let room = 8 * key.shape().element_words() + FIELD_BYTES;
        let mut bytes = Zeroizing::new(Vec::with_capacity(room));
        self.format.nest(&mut bytes, |body| self.plaintext(body, key, 0, self.key_id(), 1.0));
        Ok(bytes)
    }

    /// A `PublicKey`.
    pub fn write_public_key(&self, key: &PublicKey) -> Result<Vec<u8>> {
        self.check(key.tag())?;
        Ok(self.ciphertexts(&key.key.buffer.host()?.into(), KEY_STATE))
    }

    /// The `RelinKeys` in a server key.
    pub fn write_relinearization_keys(&self, key: &ServerKey) -> Result<Vec<u8>> {
        let keys = self.elements_of(key, |name| name == KeyName::Relinearization)?;
        let remedy = "make one without `Keys::no_relinearization`";
        let missing = Error::MissingKey { key: "relinearization key", remedy };
        if keys.is_empty() { Err(missing) } else { Ok(self.write_slots(1, &keys)) }
    }

    /// The `GaloisKeys` in a server key.
    pub fn write_galois_keys(&self, key: &ServerKey) -> Result<Vec<u8>> {
        let keys = self.elements_of(key, |name| matches!(name, KeyName::Element(_)))?;
        Ok(self.write_slots(self.parameters().degree(), &keys))
    }

    pub(super) fn check(&self, tag: &Tag) -> Result<()> {
        check_parameters(self.parameters(), &tag.parameters)
    }

    /// SEAL 4.0 kept BGV in coefficient form.
    pub(super) fn in_stored_form<'a>(&self, batch: &'a Batch) -> Result<Cow<'a, Batch>> {
        if self.parameters().scheme() == Scheme::Bgv && self.format.minor == 0 {
            return Ok(Cow::Owned(self.cpu.apply(&Op::Transform, &[batch], &[])?));
        }
        Ok(Cow::Borrowed(batch))
    }

    pub(super) fn ciphertexts(&self, elements: &Elements, state: State) -> Vec<u8> {
        let object = |it| self.format.object(|body| self.ciphertext(body, elements, it, state));
        (0..elements.batch.shape().len).map(object).collect::<Vec<_>>().concat()
    }

    /// Switching keys, each in the slot that SEAL gives it.
    pub(super) fn write_slots(&self, slots: usize, keys: &BTreeMap<KeyName, Elements>) -> Vec<u8> {
        let name = |slot| {
            if slots == 1 { KeyName::Relinearization } else { KeyName::Element(2 * slot + 1) }
        };
        self.format.object(|body| {
            body.extend(self.key_id());
            put(body, slots);
            for slot in 0..slots {
                let Some(key) = keys.get(&name(slot)) else {
                    put(body, 0);
                    continue;
                };
                put(body, key.batch.shape().len);
                for digit in 0..key.batch.shape().len {
                    self.format.nest(body, |body| self.ciphertext(body, key, digit, KEY_STATE));
                }
            }
        })
    }

    fn elements_of<'a>(
        &self,
        key: &'a ServerKey,
        wanted: fn(KeyName) -> bool,
    ) -> Result<BTreeMap<KeyName, Elements<'a>>> {
        self.check(&key.tag)?;
        let keys = key.keys.iter().filter(|(name, _)| wanted(**name));
        keys.map(|(&name, key)| Ok((name, key.buffer.host()?.into()))).collect()
    }

    fn plaintext(&self, body: &mut Vec<u8>, batch: &Batch, element: usize, id: Id, scale: f64) {
        body.extend(id);
        put(body, batch.shape().element_words());
        body.extend(scale.to_le_bytes());
        self.array(body, batch, element);
    }

    fn ciphertext(&self, body: &mut Vec<u8>, elements: &Elements, element: usize, state: State) {
        let (shape, seed) = (elements.batch.shape(), elements.seeds.get(element));
        body.extend(self.id(shape.basis));
        body.push((shape.form == Form::Ntt).into());
        let polynomials = shape.polynomials + usize::from(seed.is_some());
        [polynomials, shape.degree, shape.limbs()].into_iter().for_each(|it| put(body, it));
        body.extend(state.scale.to_le_bytes());
        body.extend(state.factor.to_le_bytes());
        self.array(body, &elements.batch, element);
        if let Some(seed) = seed {
            self.format
                .nest(body, |body| body.extend([seed.generator as u8].iter().chain(&seed.bytes)));
        }
    }

    fn array(&self, body: &mut Vec<u8>, batch: &Batch, element: usize) {
        let count = batch.shape().element_words();
        let words = element * count..(element + 1) * count;
        self.format.nest(body, |body| {
            put(body, count);
            body.reserve(8 * count);
            batch.widened(words).for_each(|word| body.extend_from_slice(&word.to_le_bytes()));
        });
    }
}

fn put(body: &mut Vec<u8>, count: usize) {
    body.extend((count as u64).to_le_bytes());
}
