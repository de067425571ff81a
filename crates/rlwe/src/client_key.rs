//! The secret, and all that needs it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use oxtorus_random::{Purpose, SecretRng};
use oxtorus_rlwe_cpu::{Batch, Cpu, Op, SecretKey};
use oxtorus_threads::{in_pool, thread_count};
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::arithmetic::{Cipher, Encoding, State, check_level};
use crate::engine::{Buffer, Devices, Labelled, Worker};
use crate::key_maker::KeyMaker;
use crate::key_name::KeyName;
use crate::plaintexts::{check_encoding, numbers};
use crate::tag::Tag;
use crate::{
    Backend, Ciphertexts, Error, KeyId, Keys, Message, Number, Parameters, Progress, PublicKey,
    Result, Scheme, ServerKey, Sharing, masks,
};

/// Noise that has wrapped around is all but uniform, so among N coefficients it leaves almost no
/// budget. Less than this is taken for that.
const LEAST_MEASURED_BUDGET: f64 = 1.0;

/// The secret key. It stays on the CPU unless [`Self::on`] says otherwise, and is wiped when its
/// last clone is dropped. Every call draws its randomness from the operating system.
#[derive(Clone)]
pub struct ClientKey {
    pub(crate) secret: Arc<SecretKey>,
    pub(crate) tag: Tag,
    devices: Devices,
}

impl ClientKey {
    /// A new secret.
    pub fn generate(parameters: &Parameters) -> Result<Self> {
        Self::of(SecretKey::generate(&Cpu::new(parameters), &SecretRng::from_os()?))
    }

    /// The secret that `seed` stands for at this degree. Use a seed with one parameter set only.
    pub fn from_seed(parameters: &Parameters, seed: [u8; 32]) -> Result<Self> {
        Self::of(SecretKey::generate(&Cpu::new(parameters), &SecretRng::from_seed(seed)))
    }

    pub(crate) fn of(secret: SecretKey) -> Result<Self> {
        let tag = Tag::of_key(secret.cpu().parameters(), secret.id());
        Ok(Self { devices: open(&secret, &Backend::cpu())?, secret: Arc::new(secret), tag })
    }

    /// The same key, encrypting and decrypting on `backend`. A GPU then holds the secret, and
    /// zeroes all its memory as that is freed. Use only a card that nobody else can read.
    pub fn on(&self, backend: &Backend) -> Result<Self> {
        Ok(Self { devices: open(&self.secret, backend)?, ..self.clone() })
    }

    /// The parameter set.
    pub fn parameters(&self) -> &Parameters {
        &self.tag.parameters
    }

    /// A public name for this secret, which its keys and ciphertexts carry.
    pub fn id(&self) -> KeyId {
        self.secret.id()
    }

    /// A new key for sums and products. For rotations, use [`Self::server_key_with`].
    pub fn server_key(&self) -> Result<ServerKey> {
        self.server_key_with(&Keys::new())
    }

    /// A new server key with these keys.
    pub fn server_key_with(&self, keys: &Keys) -> Result<ServerKey> {
        self.server_key_with_progress(keys, |_| {})
    }

    /// [`Self::server_key_with`], which calls `report` after each key.
    pub fn server_key_with_progress(
        &self,
        keys: &Keys,
        mut report: impl FnMut(Progress),
    ) -> Result<ServerKey> {
        let (names, maker) = (Vec::from_iter(keys.names(self.parameters())?), self.key_maker());
        let mut keys = BTreeMap::new();
        for group in names.chunks(thread_count()) {
            let made =
                in_pool(|| group.par_iter().map(|&name| maker.key(name)).collect::<Vec<_>>());
            for (&name, key) in group.iter().zip(made) {
                keys.insert(name, key?);
                report(Progress::new(keys.len() as u64, names.len() as u64));
            }
        }
        Ok(ServerKey { tag: self.tag.clone(), keys })
    }

    /// A new public key.
    pub fn public_key(&self) -> Result<PublicKey> {
        PublicKey::new(&self.tag, self.key_maker().key(KeyName::Public)?)
    }

    pub(crate) fn key_maker(&self) -> KeyMaker<'_> {
        KeyMaker::new(&self.secret)
    }

    /// Encrypts at the top level. Values that overflow one ciphertext go on in the next.
    pub fn encrypt(&self, message: impl Message) -> Result<Ciphertexts> {
        self.encrypt_at(message, self.parameters().top_level())
    }

    /// Encrypts at a level, which makes smaller ciphertexts for a shallower computation. Prepared
    /// plaintexts of CKKS keep their own level and scale.
    pub fn encrypt_at(&self, message: impl Message, level: usize) -> Result<Ciphertexts> {
        let (parameters, rng) = (self.parameters(), SecretRng::from_os()?);
        check_level(level, parameters.top_level())?;
        let (plain, state) = (message.to_plain(parameters)?, State::usual(parameters, level));
        let mask = rng.mask_seed(Purpose::CiphertextMask);
        let noise = rng.secret_seed(Purpose::CiphertextNoise);
        let mut results = self.devices.spread(&plain, &|worker, first, plain| {
            Ok(vec![worker.encrypt(&worker.summand(plain, state)?, (mask, &noise), first)?])
        })?;
        results[0].label.check_noise(parameters)?;
        let masks = masks::rows(mask, plain.buffer.shape().len);
        Ok(Ciphertexts::new(&self.tag, results.remove(0)).with_masks(Some(masks)))
    }

    /// All slots of all ciphertexts.
    ///
    /// **A result of CKKS gives the secret key away** to anyone who also has its ciphertext. If
    /// others will see it, use [`Self::decrypt_for_sharing`].
    pub fn decrypt<T: Number>(&self, x: &Ciphertexts) -> Result<Vec<T>> {
        self.decrypt_as(x, Encoding::Slots)
    }

    /// All coefficients of all ciphertexts. See [`Self::decrypt`].
    pub fn decrypt_coefficients<T: Number>(&self, x: &Ciphertexts) -> Result<Vec<T>> {
        self.decrypt_as(x, Encoding::Coefficients)
    }

    /// CKKS: all slots, with so much fresh noise that others may see them.
    pub fn decrypt_for_sharing<T: Number>(
        &self,
        x: &Ciphertexts,
        sharing: Sharing,
    ) -> Result<Vec<T>> {
        if self.parameters().scheme() != Scheme::Ckks {
            return Err(Error::argument("CKKS", "an exact scheme, whose results need no noise"));
        }
        let decrypted = self.checked_values(x, Encoding::Coefficients)?;
        let mut reals = Zeroizing::new(decrypted.host()?.clone());
        sharing.flood(reals.words_mut(), x.len(), x.scale())?;
        let slots = self.secret.cpu().apply(&Op::DecodeSlots, &[&reals], &[])?;
        numbers(self.parameters(), &slots, Encoding::Slots)
    }

    /// BFV and BGV: how many times the noise of each ciphertext can still double, measured with the
    /// secret. It is about 0 once that has wrapped around. It says much about the key: keep it.
    pub fn noise_budgets(&self, x: &Ciphertexts) -> Result<Vec<f64>> {
        if self.parameters().scheme() == Scheme::Ckks {
            return Err(Error::argument("BFV or BGV", "CKKS, whose noise is part of its values"));
        }
        let phases = self.run(x, |worker, x| Ok(vec![worker.phase(&x.buffer)?]))?;
        let shares = self.secret.cpu().log_noise(phases[0].host()?);
        Ok(shares.into_iter().map(|share| (-share - 1.0).max(0.0)).collect())
    }

    fn decrypt_as<T: Number>(&self, x: &Ciphertexts, encoding: Encoding) -> Result<Vec<T>> {
        check_encoding(self.parameters(), encoding)?;
        numbers(self.parameters(), self.checked_values(x, encoding)?.host()?, encoding)
    }

    /// Where no bound vouches for the values, this looks for the signs of an overflow or of
    /// another key.
    fn checked_values(&self, x: &Ciphertexts, encoding: Encoding) -> Result<Buffer> {
        let is_ckks = self.parameters().scheme() == Scheme::Ckks;
        let mut results = self.run(x, |worker, x| {
            let coefficients = worker.decrypt(x)?;
            let values = worker.values(&coefficients, encoding)?;
            Ok([values].into_iter().chain(is_ckks.then_some(coefficients)).collect())
        })?;
        let promised = x.noise_budget().unwrap_or(0.0);
        let overflowed = if is_ckks {
            first_overflow(results[1].host()?, x.cipher.label.largest_value(self.parameters()))
        } else if promised > 0.0 && !x.tag.has_foreign {
            None
        } else {
            let least = promised.max(LEAST_MEASURED_BUDGET);
            self.noise_budgets(x)?.iter().position(|&budget| budget < least)
        };
        overflowed
            .map_or_else(|| Ok(results.remove(0)), |index| Err(Error::Undecryptable { index }))
    }

    fn run(
        &self,
        x: &Ciphertexts,
        work: impl Fn(&Worker, &Cipher) -> Result<Vec<Buffer>> + Sync,
    ) -> Result<Vec<Buffer>> {
        self.tag.join(&x.tag)?;
        let results = self.devices.spread(&x.cipher, &|worker, _, x| {
            Ok(work(worker, x)?.into_iter().map(|buffer| Labelled { buffer, label: () }).collect())
        })?;
        Ok(results.into_iter().map(|result| result.buffer).collect())
    }
}

fn open(secret: &SecretKey, backend: &Backend) -> Result<Devices> {
    let key = Buffer::on_host(secret.transformed().clone(), true);
    Devices::open(secret.cpu(), backend, true, [Ok((KeyName::Secret, key))])
}

/// The first element with a real coefficient past `largest` and its noise.
fn first_overflow(coefficients: &Batch, largest: f64) -> Option<usize> {
    let mut elements = coefficients.words::<f64>().chunks(coefficients.shape().degree);
    elements.position(|reals| !reals.iter().all(|real| real.abs() <= largest * 1.01))
}

impl fmt::Debug for ClientKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ClientKey({}, {})", self.parameters(), self.id())
    }
}
