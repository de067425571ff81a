//! The parameters of CTRU-Prime and the lengths that follow from them.

/// Bytes of the public key that identify it in the hashes.
pub const ID_BYTES: usize = 33;
/// Bytes of each seed, of the rejection secret z and of the shared key.
pub const SEED_BYTES: usize = 32;
/// Bits that a coefficient of the secret polynomial f takes in a secret key.
pub const SECRET_BITS: usize = 4;
/// The mixed-radix code emits low bytes until a digit's radix is below this.
pub const RADIX_LIMIT: u32 = 1 << 14;

/// The E8 codeword of a message nibble. Bit j belongs to coefficient j of the block.
#[inline(always)]
pub const fn codeword(nibble: u32) -> u32 {
    ((nibble & 1) * 0x55)
        ^ ((nibble >> 1 & 1) * 0x0F)
        ^ ((nibble >> 2 & 1) * 0x3C)
        ^ ((nibble >> 3 & 1) * 0xF0)
}

/// One parameter set, over the field Z_q\[x\] / (x^n - x - 1).
#[derive(Clone, Copy, Debug)]
pub struct Scheme {
    /// The degree.
    pub n: usize,
    /// The modulus of public keys.
    pub q: u32,
    /// The ciphertext modulus q2 is two to this power.
    pub ciphertext_bits: usize,
    /// Small polynomials are centred binomial in -eta..=eta.
    pub eta: usize,
    /// Length of an encoded public key.
    pub public_key_bytes: usize,
}

impl Scheme {
    /// The set of degree `n`.
    ///
    /// # Panics
    /// Unless `n` is 653, 761 or 1277. All callers evaluate this at compile time.
    #[inline(always)]
    pub const fn of(n: usize) -> Self {
        let (q, ciphertext_bits, eta, public_key_bytes) = match n {
            653 => (4621, 11, 3, 994),
            761 => (4591, 10, 2, 1158),
            1277 => (7879, 10, 2, 2067),
            _ => panic!("CTRU-Prime has no parameter set of this degree"),
        };
        Self { n, q, ciphertext_bits, eta, public_key_bytes }
    }

    /// The ciphertext modulus.
    #[inline(always)]
    pub const fn q2(&self) -> u32 {
        1 << self.ciphertext_bits
    }

    /// Random bytes that one small polynomial consumes.
    #[inline(always)]
    pub const fn coin_bytes(&self) -> usize {
        (2 * self.eta * self.n).div_ceil(8)
    }

    /// Length of a message: each nibble takes eight coefficients.
    #[inline(always)]
    pub const fn message_bytes(&self) -> usize {
        self.n / 16
    }

    /// Length of the packed secret polynomial f.
    #[inline(always)]
    pub const fn secret_polynomial_bytes(&self) -> usize {
        (SECRET_BITS * self.n).div_ceil(8)
    }

    /// A secret key holds this minus each coefficient of f.
    #[inline(always)]
    pub const fn secret_offset(&self) -> i32 {
        2 * self.eta as i32 + 1
    }

    /// Length of an encoded secret key: f, the public key and z.
    #[inline(always)]
    pub const fn secret_key_bytes(&self) -> usize {
        self.secret_polynomial_bytes() + self.public_key_bytes + SEED_BYTES
    }

    /// Length of a ciphertext.
    #[inline(always)]
    pub const fn ciphertext_bytes(&self) -> usize {
        (self.ciphertext_bits * self.n).div_ceil(8)
    }
}
