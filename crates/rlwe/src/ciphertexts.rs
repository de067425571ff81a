//! Encrypted vectors.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use oxtorus_rlwe_cpu::{Noise, NoiseModel};

use crate::arithmetic::{Cipher, State};
use crate::engine::Buffer;
use crate::masks::Masks;
use crate::tag::Tag;
use crate::{Error, Host, KeyId, Parameters, Place, Result, Scheme};

/// A batch of one or more ciphertexts, all at one level and scale. It never changes, and is cheap
/// to clone.
///
/// `Ciphertexts<Device>` are resident: see [`Stream`](crate::Stream).
#[derive(Clone)]
pub struct Ciphertexts<P: Place = Host> {
    pub(crate) tag: Tag,
    pub(crate) cipher: Cipher,
    /// Known while all elements are as the client made them.
    pub(crate) masks: Option<Masks>,
    place: PhantomData<P>,
}

#[expect(clippy::len_without_is_empty, reason = "a batch is never empty")]
impl<P: Place> Ciphertexts<P> {
    pub(crate) fn new(tag: &Tag, cipher: Cipher) -> Self {
        Self { tag: tag.clone(), cipher, masks: None, place: PhantomData }
    }

    pub(crate) fn with_masks(self, masks: Option<Masks>) -> Self {
        Self { masks, ..self }
    }

    /// The number of ciphertexts.
    pub fn len(&self) -> usize {
        self.cipher.buffer.shape().len
    }

    /// The parameter set.
    pub fn parameters(&self) -> &Parameters {
        &self.tag.parameters
    }

    /// The identifier of the secret key. SEAL's files have none.
    pub fn key_id(&self) -> Option<KeyId> {
        self.tag.key
    }

    /// The level. For CKKS it is the number of products that can still follow in a row.
    pub fn level(&self) -> usize {
        self.cipher.label.level
    }

    /// The scale of CKKS, and otherwise 1.
    pub fn scale(&self) -> f64 {
        self.cipher.label.scale
    }

    /// CKKS: the largest absolute value that they hold at their level and scale. Larger ones wrap.
    pub fn largest_value(&self) -> Option<f64> {
        let parameters = self.parameters();
        (parameters.scheme() == Scheme::Ckks).then(|| self.cipher.label.largest_value(parameters))
    }

    /// The polynomials in each: 2, or 3 after a [manual](crate::Manual) product.
    pub fn polynomials(&self) -> usize {
        self.cipher.buffer.shape().polynomials
    }

    /// The bytes that they take in memory.
    pub fn memory_bytes(&self) -> u64 {
        self.cipher.buffer.shape().bytes() as u64
    }

    /// BFV and BGV: how many times the public bound on the noise can still double. They decrypt
    /// correctly while it is positive. There is none for CKKS, or for what came from SEAL.
    pub fn noise_budget(&self) -> Option<f64> {
        self.cipher.label.budget(self.parameters())
    }

    /// Gives SEAL's BFV or BGV ciphertexts the noise bound of fresh ones, so that calls refuse to
    /// exhaust them. The bound is false if they have been computed on, and decryption refuses
    /// them if their noise is past it.
    #[must_use]
    pub fn assume_fresh(mut self) -> Self {
        let (model, basis) = (NoiseModel(self.parameters()), self.cipher.buffer.shape().basis);
        if self.parameters().scheme() != Scheme::Ckks && self.cipher.label.noise.is_none() {
            self.cipher.label.noise = Some(model.fresh() + model.fresh_public(basis));
        }
        self
    }

    pub(crate) fn check_range(&self, range: &Range<usize>) -> Result<()> {
        if range.is_empty() || range.end > self.len() {
            return Err(Error::OutOfRange { start: range.start, end: range.end, len: self.len() });
        }
        Ok(())
    }

    /// `parts` end to end, with `concat` to join their buffers.
    pub(crate) fn join(
        parts: &[&Self],
        concat: impl FnOnce(&[&Buffer]) -> Result<Buffer>,
    ) -> Result<Self> {
        let first = parts.first().ok_or_else(|| Error::argument("at least one batch", "none"))?;
        let (mut tag, mut label) = (first.tag.clone(), first.cipher.label);
        for part in parts {
            tag = tag.join(&part.tag)?;
            part.check_like(label, first.polynomials())?;
            let larger = |(x, y): (Noise, Noise)| Noise(x.0.max(y.0));
            label.noise = label.noise.zip(part.cipher.label.noise).map(larger);
        }
        let buffer = concat(&Vec::from_iter(parts.iter().map(|part| &part.cipher.buffer)))?;
        let masks: Option<Vec<_>> = parts.iter().map(|part| part.masks.as_deref()).collect();
        let masks = masks.map(|masks| masks.concat().into());
        Ok(Self::new(&tag, Cipher { buffer, label }).with_masks(masks))
    }

    /// Refuses ciphertexts that cannot be in one batch with those in `state`.
    pub(crate) fn check_like(&self, state: State, polynomials: usize) -> Result<()> {
        state.check_alike(self.cipher.label)?;
        if (state.factor, polynomials) != (self.cipher.label.factor, self.polynomials()) {
            let found = "ones that differ in their polynomials or in BGV's factor";
            return Err(Error::argument("ciphertexts that took the same steps", found));
        }
        Ok(())
    }
}

impl Ciphertexts {
    /// A copy of some elements.
    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        self.check_range(&range)?;
        let masks = self.masks.as_ref().map(|masks| masks[range.clone()].into());
        let buffer = self.cipher.buffer.host()?.slice(range).into();
        Ok(Self::new(&self.tag, Cipher { buffer, label: self.cipher.label }).with_masks(masks))
    }

    /// The elements of `parts`, end to end. They must have one level and scale.
    pub fn concat(parts: &[&Self]) -> Result<Self> {
        Self::join(parts, Buffer::concat)
    }
}

/// Equal word for word.
impl PartialEq for Ciphertexts {
    fn eq(&self, other: &Self) -> bool {
        let [x, y] =
            [self, other].map(|it| (&it.tag, it.cipher.label, it.cipher.buffer.host().ok()));
        x == y
    }
}

impl<P: Place> fmt::Debug for Ciphertexts<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ciphertexts({} at level {} of {})", self.len(), self.level(), self.parameters())
    }
}
