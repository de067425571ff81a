//! New keys and ciphertexts with SEAL's seeds for masks, at half the size.

use std::borrow::Cow;

use oxtorus_random::{Purpose, SecretRng};
use oxtorus_rlwe_cpu::{Batch, Op};
use zeroize::Zeroizing;

use super::codec::Codec;
use super::seed::{Generator, Seed};
use super::write::{Elements, KEY_STATE};
use crate::key_name::KeyName;
use crate::{Backend, ClientKey, Error, Keys, Message, Result};

/// Makes new objects as SEAL's `Serializable` does. See [`Codec::seeded`].
#[derive(Clone, Copy, Debug)]
pub struct Seeded<'a> {
    codec: &'a Codec,
    client: &'a ClientKey,
}

impl Codec {
    /// Writes new keys and ciphertexts of `client` with seeds.
    pub fn seeded<'a>(&'a self, client: &'a ClientKey) -> Result<Seeded<'a>> {
        self.check(&client.tag).map(|()| Seeded { codec: self, client })
    }
}

impl Seeded<'_> {
    /// Encrypts, and writes a `Ciphertext` for each element, end to end.
    pub fn write_ciphertexts(&self, message: impl Message) -> Result<Vec<u8>> {
        // What a GPU sends back is joined from chunks, which nothing wipes.
        let x = self.client.on(&Backend::cpu())?.encrypt(message)?.cipher;
        let buffer = x.buffer.into_secret();
        let batch = Zeroizing::new(self.codec.in_stored_form(buffer.host()?)?.into_owned());
        Ok(self.codec.ciphertexts(&self.reseed(&batch)?, x.label))
    }

    /// A new `PublicKey`.
    pub fn write_public_key(&self) -> Result<Vec<u8>> {
        Ok(self.codec.ciphertexts(&self.key(KeyName::Public)?, KEY_STATE))
    }

    /// New `RelinKeys`.
    pub fn write_relinearization_keys(&self) -> Result<Vec<u8>> {
        if self.codec.parameters().key_basis().special == 0 {
            return Err(Error::NoKeySwitching);
        }
        let name = KeyName::Relinearization;
        Ok(self.codec.write_slots(1, &[(name, self.key(name)?)].into()))
    }

    /// New `GaloisKeys`, for the rotations and conjugation in `keys`.
    pub fn write_galois_keys(&self, keys: &Keys) -> Result<Vec<u8>> {
        let parameters = self.codec.parameters();
        let names =
            keys.names(parameters)?.into_iter().filter(|it| matches!(it, KeyName::Element(_)));
        let keys = names.map(|name| Ok((name, self.key(name)?))).collect::<Result<_>>()?;
        Ok(self.codec.write_slots(parameters.degree(), &keys))
    }

    fn key(&self, name: KeyName) -> Result<Elements<'static>> {
        self.reseed(self.client.key_maker().key(name)?.buffer.into_secret().host()?)
    }

    /// Trades each mask a for SEAL's a′, by adding (a − a′)·s to the first polynomial. The two
    /// versions together give the secret away, so `original` must be new, and be wiped.
    fn reseed(&self, original: &Batch) -> Result<Elements<'static>> {
        let (shape, cpu, rng) = (original.shape(), &self.codec.cpu, SecretRng::from_os()?);
        let (mut masks, primes) = (Batch::allocate(shape)?, cpu.parameters().primes(shape.basis));
        let new_mask = |element: usize| {
            let halves = [(); 2].map(|()| rng.mask_seed(Purpose::CiphertextMask).0);
            let seed = Seed { generator: Generator::Blake2xb, bytes: bytemuck::cast(halves) };
            seed.expand(&primes, &mut masks, (2 * element + 1) * shape.element_words() / 2);
            seed
        };
        let seeds = (0..shape.len).map(new_mask).collect();
        let secret = self.client.secret.transformed();
        let phase = |x| cpu.apply(&Op::Phase, &[x], &[secret]).map(Zeroizing::new);
        let batch = cpu.apply(&Op::Subtract, &[&*phase(original)?, &*phase(&masks)?], &[])?;
        Ok(Elements { batch: Cow::Owned(batch), seeds })
    }
}
