//! One client's parameters and version of SEAL.

use std::fmt;
use std::io::Read;

use oxtorus_rlwe_cpu::{Basis, Cpu};

use super::body::{Body, malformed};
use super::format::{Compression, Format};
use super::kinds::{Kind, MOST_PRIMES};
use super::object::read_object;
use crate::{Error, ParameterLiteral, Parameters, Result, Scheme};

/// SEAL numbers them from 1.
const SCHEMES: [Scheme; 3] = [Scheme::Bfv, Scheme::Ckks, Scheme::Bgv];

/// SEAL's `parms_id`: the name of the parameters with some of their primes.
pub type Id = [u8; 32];

/// Reads and writes the objects of one parameter set. It is cheap to clone.
///
/// A `read_` call takes one object of any version 4.x and any compression, and no byte after it.
/// It checks every field and word, and inflates no more than the parameters account for, plus a
/// Zstandard window of up to 8 MiB. A `write_` call uses the codec's version, which must be the
/// receiver's, since SEAL refuses all others.
///
/// ```
/// use oxtorus_rlwe::{ClientKey, Parameters, seal::Codec};
///
/// let parameters = Parameters::preset("bfv-seal-8192")?;
/// let client = ClientKey::generate(&parameters)?;
/// let codec = Codec::new(&parameters)?;
/// let bytes = codec.seeded(&client)?.write_ciphertexts(&[1, 2, 3])?;
/// assert_eq!(client.decrypt::<u64>(&codec.read_ciphertext(&bytes[..])?)?[..3], [1, 2, 3]);
/// # Ok::<(), oxtorus_rlwe::Error>(())
/// ```
#[derive(Clone)]
pub struct Codec {
    pub(super) cpu: Cpu,
    pub(super) format: Format,
}

impl Codec {
    /// Reads a client's `EncryptionParameters`, and takes its version and compression for replies.
    /// The set must be within the security table of SEAL or that of 2024.
    pub fn from_parameters(mut input: impl Read) -> Result<Self> {
        let (literal, format) = read_object(&mut input, Kind::Parameters, None, read_parameters)?;
        Ok(Self { cpu: Cpu::new(&Parameters::new(literal)?), format })
    }

    /// For a set with SEAL's conventions, such as [`Parameters::seal`] makes. It writes for SEAL
    /// 4.1, with no compression.
    pub fn new(parameters: &Parameters) -> Result<Self> {
        if !parameters.follows_seal() {
            return Err(Error::argument("parameters with SEAL's conventions", parameters));
        }
        let format = Format { minor: 1, compression: Compression::None };
        Ok(Self { cpu: Cpu::new(parameters), format })
    }

    /// Writes for SEAL 4.`minor`.
    #[must_use]
    pub fn with_minor_version(self, minor: u8) -> Self {
        Self { format: Format { minor, ..self.format }, ..self }
    }

    /// Writes in this mode.
    #[must_use]
    pub fn with_compression(self, compression: Compression) -> Self {
        Self { format: Format { compression, ..self.format }, ..self }
    }

    /// The parameter set.
    pub fn parameters(&self) -> &Parameters {
        self.cpu.parameters()
    }

    /// It writes for SEAL 4.x with this x.
    pub fn minor_version(&self) -> u8 {
        self.format.minor
    }

    /// The mode in which it writes.
    pub fn compression(&self) -> Compression {
        self.format.compression
    }

    /// SEAL's `EncryptionParameters`.
    pub fn write_parameters(&self) -> Vec<u8> {
        let parameters = self.parameters();
        self.format.object(|body| {
            body.push(self.scheme_code());
            body.extend((parameters.degree() as u64).to_le_bytes());
            body.extend((parameters.moduli().len() as u64).to_le_bytes());
            for modulus in parameters.moduli().iter().chain([&parameters.plain_modulus()]) {
                self.format.nest(body, |body| body.extend(modulus.to_le_bytes()));
            }
        })
    }

    pub(super) fn id(&self, basis: Basis) -> Id {
        let parameters = self.parameters();
        let start = [self.scheme_code().into(), parameters.degree() as u64];
        let words = [&start[..], &parameters.primes(basis), &[parameters.plain_modulus()]].concat();
        let bytes: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        let digest = blake2b_simd::Params::new().hash_length(size_of::<Id>()).hash(&bytes);
        std::array::from_fn(|i| digest.as_bytes()[i])
    }

    pub(super) fn key_id(&self) -> Id {
        self.id(self.parameters().key_basis())
    }

    fn scheme_code(&self) -> u8 {
        oxtorus_container::code_of(&SCHEMES, self.parameters().scheme()) + 1
    }
}

fn read_parameters(body: &mut Body) -> Result<ParameterLiteral> {
    let (code, degree, count) = (body.u8()?, body.u64()?, body.u64()?);
    let scheme = SCHEMES.get(usize::from(code).wrapping_sub(1));
    let scheme = scheme
        .ok_or_else(|| malformed(format_args!("expected a scheme from 1 to 3, found {code}")))?;
    let primes =
        (0..count.min(MOST_PRIMES)).map(|_| body.nested(Body::u64)).collect::<Result<_>>()?;
    let degree = degree.try_into().unwrap_or(usize::MAX);
    Ok(ParameterLiteral::seal(*scheme, degree, primes, body.nested(Body::u64)?))
}

impl fmt::Debug for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Format { minor, compression } = self.format;
        write!(f, "Codec({}, SEAL 4.{minor}, {compression:?})", self.parameters())
    }
}
