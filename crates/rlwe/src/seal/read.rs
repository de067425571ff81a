//! From SEAL's objects to ours.

use std::collections::BTreeMap;
use std::io::Read;

use oxtorus_rlwe_cpu::{Basis, Batch, Form, Op, SecretKey, Shape};
use zeroize::Zeroizing;

use super::SealError;
use super::body::{Body, expect, malformed};
use super::codec::{Codec, Id};
use super::kinds::Kind;
use super::object::read_object;
use super::seed::{Generator, Seed};
use crate::arithmetic::{Cipher, Content, MOST_POLYNOMIALS, Plain, State, check_state};
use crate::key_name::KeyName;
use crate::server_key::Key;
use crate::tag::Tag;
use crate::{Ciphertexts, ClientKey, Error, Plaintexts, PublicKey, Result, Scheme, ServerKey};

/// The words of a key are uniform, so it shrinks only by its seeds and by the unused bits of words.
const MOST_KEY_INFLATION: u64 = 32;

/// The fields of a ciphertext or public key that come before its words.
struct Front {
    shape: Shape,
    scale: f64,
    factor: u64,
}

impl Codec {
    /// A `Ciphertext`. It has no [noise bound](Ciphertexts::assume_fresh) and names no key.
    pub fn read_ciphertext(&self, mut input: impl Read) -> Result<Ciphertexts> {
        let (parameters, scheme) = (self.parameters(), self.parameters().scheme());
        let (mut batch, label) = self.read(&mut input, Kind::Ciphertext, |body| {
            let level = self.level_of(body.array()?)?;
            let Front { shape, scale, factor } = self.front(body, parameters.basis(level))?;
            let state = State { level, scale, factor, noise: None };
            check_state(parameters, state).map_err(malformed)?;
            if scheme == Scheme::Ckks && shape.form != Form::Ntt {
                return Err(malformed("expected a ciphertext of CKKS in NTT form"));
            }
            let mut batch = Batch::allocate(shape)?;
            self.element(body, &mut batch, 0).map(|()| (batch, state))
        })?;
        if batch.shape().form != scheme.form() {
            batch = self.cpu.apply(&Op::Transform, &[&batch], &[])?;
        }
        Ok(Ciphertexts::new(&Tag::foreign(parameters), Cipher { buffer: batch.into(), label }))
    }

    /// A `Plaintext`. One in NTT form, as all of CKKS are, comes [prepared](Plaintexts::level).
    pub fn read_plaintext(&self, mut input: impl Read) -> Result<Plaintexts> {
        let parameters = self.parameters();
        self.read(&mut input, Kind::Plaintext, |body| {
            let (id, count, scale) = (body.array()?, body.u64()?, body.f64()?);
            if id == Id::default() && parameters.scheme() != Scheme::Ckks {
                let most = count.min(parameters.degree() as u64) as usize;
                expect("the number of coefficients", most, count)?;
                let coefficients = body.nested(|body| {
                    expect("the number of words", most, body.u64()?)?;
                    body.words(most, parameters.plain_modulus())
                })?;
                return Plaintexts::from_coefficients(parameters, &coefficients);
            }
            let state = State { level: self.level_of(id)?, scale, factor: 1, noise: None };
            check_state(parameters, state).map_err(malformed)?;
            let batch = self.polynomial(body, state.basis(parameters), count)?;
            let plain = Plain { buffer: (*batch).clone().into(), label: Content::Prepared(state) };
            Ok(Plaintexts::new(parameters, plain))
        })
    }

    /// A `SecretKey`. If it is compressed, the inflater's copy of it is not wiped.
    pub fn read_secret_key(&self, mut input: impl Read) -> Result<ClientKey> {
        let batch = self.read(&mut input, Kind::SecretKey, |body| {
            self.check_key_id(body, Kind::SecretKey)?;
            let (count, _scale) = (body.u64()?, body.f64()?);
            self.polynomial(body, self.parameters().key_basis(), count)
        })?;
        ClientKey::of(SecretKey::from_transformed(&self.cpu, &batch)?)
    }

    /// A `PublicKey`.
    pub fn read_public_key(&self, mut input: impl Read) -> Result<PublicKey> {
        let mut batch = Batch::allocate(KeyName::Public.shape(self.parameters()))?;
        self.read(&mut input, Kind::PublicKey, |body| self.key_element(body, &mut batch, 0))?;
        PublicKey::new(&Tag::foreign(self.parameters()), Key { buffer: batch.into(), masks: None })
    }

    /// `RelinKeys`, as a server key that can be [merged](ServerKey::merge) with others.
    pub fn read_relinearization_keys(&self, mut input: impl Read) -> Result<ServerKey> {
        self.switching_keys(&mut input, Kind::RelinearizationKeys, |_| KeyName::Relinearization)
    }

    /// `GaloisKeys`, as a server key that can be [merged](ServerKey::merge) with others.
    pub fn read_galois_keys(&self, mut input: impl Read) -> Result<ServerKey> {
        self.switching_keys(&mut input, Kind::GaloisKeys, |slot| KeyName::Element(2 * slot + 1))
    }

    fn read<T>(
        &self,
        input: &mut dyn Read,
        kind: Kind,
        read: impl FnOnce(&mut Body) -> Result<T>,
    ) -> Result<T> {
        let key_id = (self.parameters().key_basis().special > 0).then(|| self.key_id());
        Ok(read_object(input, kind, key_id.as_ref(), read)?.0)
    }

    fn switching_keys(
        &self,
        input: &mut dyn Read,
        kind: Kind,
        name: fn(usize) -> KeyName,
    ) -> Result<ServerKey> {
        let parameters = self.parameters();
        if parameters.key_basis().special == 0 {
            return Err(Error::NoKeySwitching);
        }
        let mut keys = BTreeMap::new();
        self.read(input, kind, |body| {
            self.check_key_id(body, kind)?;
            let slots = body.u64()?;
            expect("the number of slots", slots.min(parameters.degree() as u64) as usize, slots)?;
            for name in (0..slots as usize).map(name) {
                let (shape, digits) = (name.shape(parameters), body.u64()?);
                if digits == 0 {
                    continue;
                }
                expect("the number of digits", shape.len, digits)?;
                let mut batch = Batch::allocate(shape)?;
                for digit in 0..shape.len {
                    body.nested(|body| self.key_element(body, &mut batch, digit))?;
                }
                keys.insert(name, Key { buffer: batch.into(), masks: None });
            }
            Ok(())
        })?;
        Ok(ServerKey { tag: Tag::foreign(parameters), keys })
    }

    fn level_of(&self, id: Id) -> Result<usize> {
        let parameters = self.parameters();
        let level = (0..=parameters.top_level()).rfind(|&it| self.id(parameters.basis(it)) == id);
        Ok(level.ok_or_else(|| SealError::OtherParameters(parameters.clone()))?)
    }

    fn check_key_id(&self, body: &mut Body, kind: Kind) -> Result<()> {
        let id = body.array()?;
        if id == self.key_id() {
            return Ok(());
        }
        if id != Id::default() {
            self.level_of(id)?;
        }
        let found =
            if kind == kind.layout() { "an object that is no key" } else { kind.layout().name() };
        Err(SealError::Kind { expected: kind.name(), found }.into())
    }

    /// The array of a plaintext in NTT form or of a secret key, which announced `count` words.
    fn polynomial(&self, body: &mut Body, basis: Basis, count: u64) -> Result<Zeroizing<Batch>> {
        let shape = self.parameters().shape(1, 1, basis, Form::Ntt);
        expect("the number of words", shape.element_words(), count)?;
        let mut batch = Zeroizing::new(Batch::allocate(shape)?);
        body.nested(|body| {
            expect("the number of words", shape.element_words(), body.u64()?)?;
            self.limbs(body, &mut batch, 0, 1)
        })?;
        Ok(batch)
    }

    fn front(&self, body: &mut Body, basis: Basis) -> Result<Front> {
        let form = if body.u8()? == 0 { Form::Coefficients } else { Form::Ntt };
        let size = body.u64()?;
        if !(2..=MOST_POLYNOMIALS as u64).contains(&size) {
            return Err(malformed(format_args!("expected 2 to 16 polynomials, found {size}")));
        }
        expect("the degree", self.parameters().degree(), body.u64()?)?;
        expect("the number of primes", basis.limbs(), body.u64()?)?;
        let shape = self.parameters().shape(1, size as usize, basis, form);
        body.expand_by(shape.bytes())?;
        Ok(Front { shape, scale: body.f64()?, factor: body.u64()? })
    }

    /// A public key, which is also how each digit of a switching key is stored.
    fn key_element(&self, body: &mut Body, key: &mut Batch, element: usize) -> Result<()> {
        self.check_key_id(body, Kind::PublicKey)?;
        if self.front(body, key.shape().basis)?.shape != key.shape().with_len(1) {
            return Err(malformed("expected a key of 2 polynomials in NTT form"));
        }
        self.element(body, key, element)?;
        if body.inflation() >= MOST_KEY_INFLATION {
            return Err(SealError::Inflation { times: MOST_KEY_INFLATION }.into());
        }
        Ok(())
    }

    /// The array of a ciphertext, and its seed if the array holds only the first of two polynomials.
    fn element(&self, body: &mut Body, batch: &mut Batch, element: usize) -> Result<()> {
        let shape = batch.shape();
        let (start, polynomial) = (element * shape.element_words(), shape.limbs() * shape.degree);
        let is_seeded = body.nested(|body| {
            let count = body.u64()?;
            let is_seeded = shape.polynomials == 2 && count == polynomial as u64;
            let polynomials = if is_seeded { 1 } else { shape.polynomials };
            expect("the number of words", polynomials * polynomial, count)?;
            self.limbs(body, batch, start, polynomials).map(|()| is_seeded)
        })?;
        if is_seeded {
            let primes = self.parameters().primes(shape.basis);
            body.nested(read_seed)?.expand(&primes, batch, start + polynomial);
        }
        Ok(())
    }

    fn limbs(
        &self,
        body: &mut Body,
        batch: &mut Batch,
        start: usize,
        polynomials: usize,
    ) -> Result<()> {
        let Shape { basis, degree, .. } = batch.shape();
        for (limb, prime) in
            self.parameters().primes(basis).repeat(polynomials).into_iter().enumerate()
        {
            batch.fill(start + limb * degree, body.words(degree, prime)?.iter().copied());
        }
        Ok(())
    }
}

fn read_seed(body: &mut Body) -> Result<Seed> {
    let generator = match body.u8()? {
        1 => Generator::Blake2xb,
        2 => Generator::Shake256,
        other => return Err(malformed(format_args!("expected generator 1 or 2, found {other}"))),
    };
    Ok(Seed { generator, bytes: body.array()? })
}
