//! The ciphertexts of the memory ring, and the client's calls on them.

use std::io::{Read, Seek, Write};

use oxtorus_tfhe_cpu::file::{RingBatch, RingForm, Verified, write_ring_batch};
use oxtorus_tfhe_cpu::memory::{HALF, MemorySecret, ROWS, Variance};

use crate::encrypted::{Data, Parts};
use crate::file::{Kind, Persist, persistent};
use crate::key::KeyTag;
use crate::memory::noise_of;
use crate::{ClientKey, Encrypted, KeyId, Parameters, Resident, Result};

/// A batch of ciphertexts of [`DEGREE`](crate::ring::DEGREE) bits each. A bit is the coefficient 0 or 1/2.
#[derive(Clone, Debug, PartialEq)]
pub struct Trlwe(pub(super) Data<Variance>);

/// A batch of ciphertexts of one bit each, which steer CMUXes.
#[derive(Clone, Debug, PartialEq)]
pub struct Trgsw(pub(super) Data<Variance>);

/// A batch of coefficients extracted from [`Trlwe`] ciphertexts, before or after the key switch.
#[derive(Clone, Debug, PartialEq)]
pub struct Tlwe(pub(super) Data<Variance>);

macro_rules! ring_type {
    ($type:ident, $rows:expr, $variance:literal) => {
        impl Encrypted for $type {}

        impl Parts for $type {
            type Label = Variance;

            fn data(&self) -> &Data<Variance> {
                &self.0
            }

            fn from_data(data: Data<Variance>) -> Self {
                Self(data)
            }
        }

        impl $type {
            /// The number of ciphertexts.
            pub fn len(&self) -> usize {
                self.0.batch.len() / $rows
            }

            /// Whether there are none.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The parameter set of the client key.
            pub fn parameters(&self) -> Parameters {
                self.0.key.parameters
            }

            /// The identifier of the key that decrypts them.
            pub fn key_id(&self) -> KeyId {
                self.0.key.id
            }

            #[doc = $variance]
            pub fn variance(&self) -> f64 {
                let label = self.0.label;
                noise_of(self.parameters()).map_or(label, |noise| noise.biased(label)).total
            }
        }

        impl Resident<$type> {
            /// The number of ciphertexts.
            pub fn len(&self) -> usize {
                self.buffer.len() / $rows
            }

            /// Whether there are none.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }
    };
}
ring_type!(Trlwe, 1, "A bound on the variance of each coefficient's noise, on the unit torus.");
ring_type!(Trgsw, ROWS, "A bound on the variance that a CMUX with one of them adds.");
ring_type!(Tlwe, 1, "A bound on the variance of their noise, without the key switch's.");

macro_rules! ring_file {
    ($type:ident) => {
        persistent!([] $type);

        impl Persist for $type {
            const KIND: Kind = Kind::$type;

            fn write(&self, output: impl Write) -> Result<()> {
                let Data { key, batch, label } = &self.0;
                let content = RingBatch { form: RingForm::$type, count: self.len(), noise: *label };
                Ok(write_ring_batch(key.parameters, key.id, content, batch.whole()?, output)?)
            }

            fn read(file: Verified<impl Read + Seek>) -> Result<Self> {
                let key = KeyTag { id: file.header().id, parameters: file.header().parameters };
                let (batch, noise) = file.ring_batch(RingForm::$type)?;
                Ok(Self(Data::new(key, batch, noise)))
            }
        }
    };
}
ring_file!(Trlwe);
ring_file!(Trgsw);

fn bit_of(phase: u64) -> bool {
    phase.wrapping_add(HALF / 2) >= HALF
}

/// # The memory ring
/// See [`ring`](crate::ring).
impl ClientKey {
    /// Encrypts [`DEGREE`](crate::ring::DEGREE) bits in each ciphertext, and fills the last with zeros.
    pub fn encrypt_trlwe(&self, bits: &[bool]) -> Result<Trlwe> {
        let noise = Variance::gaussian(noise_of(self.parameters())?.fresh);
        let batch = MemorySecret::of(&self.secret)?.encrypt_trlwe(bits, &mut self.rng())?;
        Ok(Trlwe(Data::new(self.tag(), batch, noise)))
    }

    /// Encrypts each bit in a ciphertext of its own.
    pub fn encrypt_trgsw(&self, bits: &[bool]) -> Result<Trgsw> {
        let noise = noise_of(self.parameters())?.fresh_product;
        let batch = MemorySecret::of(&self.secret)?.encrypt_trgsw(bits, &mut self.rng())?;
        Ok(Trgsw(Data::new(self.tag(), batch, noise)))
    }

    /// All [`DEGREE`](crate::ring::DEGREE) bits of each ciphertext.
    pub fn decrypt_trlwe(&self, ciphertexts: &Trlwe) -> Result<Vec<bool>> {
        self.map_phases(ciphertexts, bit_of)
    }

    /// The signed distance of each coefficient from the nearer of 0 and 1/2, on the unit torus. As
    /// much as the secret itself, it is not for the server's eyes.
    pub fn trlwe_noise(&self, ciphertexts: &Trlwe) -> Result<Vec<f64>> {
        self.map_phases(ciphertexts, |phase| (phase << 1) as i64 as f64 / 2f64.powi(65))
    }

    /// The bit of each ciphertext.
    pub fn decrypt_trgsw(&self, ciphertexts: &Trgsw) -> Result<Vec<bool>> {
        self.tag().check(&ciphertexts.0.key)?;
        Ok(MemorySecret::of(&self.secret)?.decrypt_trgsw(ciphertexts.0.batch.whole()?)?)
    }

    /// The bit of each ciphertext.
    pub fn decrypt_tlwe(&self, ciphertexts: &Tlwe) -> Result<Vec<bool>> {
        self.tag().check(&ciphertexts.0.key)?;
        let phases =
            MemorySecret::of(&self.secret)?.lwe_key().phases(ciphertexts.0.batch.whole()?)?;
        Ok(zeroize::Zeroizing::new(phases).iter().copied().map(bit_of).collect())
    }

    fn map_phases<T>(&self, ciphertexts: &Trlwe, map: impl Fn(u64) -> T) -> Result<Vec<T>> {
        self.tag().check(&ciphertexts.0.key)?;
        let phases = MemorySecret::of(&self.secret)?.phases(ciphertexts.0.batch.whole()?)?;
        Ok(phases.iter().copied().map(map).collect())
    }
}
