//! Encrypted bits.

use crate::encrypted::{Data, Join, elements};
use crate::{ClientKey, Result};

/// A batch of encrypted bits. One bit is a batch of one.
///
/// Two batches are equal when their ciphertexts are, word for word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bits(pub(crate) Data<u32>);

elements!(Bits, u32);

impl Bits {
    /// A bound on the variance of each element's noise, in units of one gate's output.
    pub fn noise_weight(&self) -> u32 {
        self.0.label
    }

    /// Whether they are seeded or packed, and so take a few bytes each.
    #[doc(hidden)]
    pub fn is_compact(&self) -> bool {
        self.0.batch.is_compact()
    }
}

impl Join for Bits {
    fn join(first: &u32, second: &u32) -> u32 {
        *first.max(second)
    }
}

impl ClientKey {
    /// Encrypts bits. They take one word each until something computes on them.
    pub fn encrypt_bits(&self, bits: &[bool]) -> Bits {
        let seeded = self.secret.encrypt_bits(bits, &mut self.rng());
        Bits(Data::new(self.tag(), seeded, 1))
    }

    /// Decrypts bits.
    pub fn decrypt_bits(&self, bits: &Bits) -> Result<Vec<bool>> {
        self.tag().check(&bits.0.key)?;
        Ok(bits.0.batch.map_pieces(|piece| self.secret.decrypt_bits(piece))?)
    }

    /// The noise of each element, as a signed fraction of the torus. A bit flips at 1/8.
    ///
    /// Noise values reveal the secret key, so they must stay with the client.
    pub fn noise(&self, bits: &Bits) -> Result<Vec<f64>> {
        self.tag().check(&bits.0.key)?;
        Ok(bits.0.batch.map_pieces(|piece| self.secret.bit_noise(piece))?)
    }
}
