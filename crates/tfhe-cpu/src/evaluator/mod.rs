//! The CPU back end. It runs on the current rayon pool.

mod execute;
mod fourier;
mod modular;
pub mod oracle;
pub(crate) mod packer;
mod rotation;
pub(crate) mod watch;

use std::fmt;
use std::sync::atomic::AtomicBool;

use self::fourier::FourierKey;
pub(crate) use self::fourier::{to_spectra, to_word};
use self::modular::ModularKey;
use self::rotation::Rotation;
use crate::scheme::key_switch::KeySwitchKey;
use crate::{
    Batch, InstructionSet, KeyId, Parameters, Program, Result, ServerKey, Shape, Table, Watch,
};

/// How polynomials are multiplied. At 32 bits all give the same words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arithmetic {
    /// A transform in f64: exact at 32 bits, and at 64 bits a small part of the noise.
    #[default]
    Fft,
    /// A transform in integers: always exact, and slower where f64 is fast.
    Ntt,
    /// A transform in f32, on short pieces of the key: exact, and the fastest on a card with slow
    /// f64. It serves 32-bit rings with small digits. The CPU uses f64 in its place.
    FftF32,
}

impl Arithmetic {
    /// The FFT, or the NTT for a 32-bit gadget that the FFT would not multiply exactly.
    #[doc(hidden)]
    pub fn default_for(parameters: &Parameters) -> Self {
        parameters.check_fft().map_or(Self::Ntt, |()| Self::Fft)
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Fft => "f64 FFT",
            Self::Ntt => "NTT",
            Self::FftF32 => "f32 FFT",
        })
    }
}

enum BootstrapKey {
    Fourier(FourierKey),
    Modular(ModularKey),
}

/// A server key, expanded and transformed for this CPU.
pub struct CpuKey {
    parameters: Parameters,
    id: KeyId,
    instructions: InstructionSet,
    bootstrap: BootstrapKey,
    key_switch: KeySwitchKey,
}

impl CpuKey {
    /// Prepares a key. It refuses the FFT for a 32-bit gadget whose product would be inexact.
    pub fn new(key: &ServerKey, arithmetic: Arithmetic) -> Result<Self> {
        Self::with_instructions(key, arithmetic, InstructionSet::best())
    }

    /// [`Self::new`] with a chosen instruction set.
    pub fn with_instructions(
        key: &ServerKey,
        arithmetic: Arithmetic,
        instructions: InstructionSet,
    ) -> Result<Self> {
        let parameters = key.parameters();
        if arithmetic != Arithmetic::Ntt {
            parameters.check_fft()?;
        }
        let words = key.bootstrap_key()?;
        let bootstrap = match arithmetic {
            Arithmetic::Fft | Arithmetic::FftF32 => {
                BootstrapKey::Fourier(FourierKey::new(parameters, &words, instructions)?)
            }
            Arithmetic::Ntt => BootstrapKey::Modular(ModularKey::new(parameters, &words)?),
        };
        drop(words);
        let key_switch = KeySwitchKey::new(parameters, &key.key_switch_key()?, instructions)?;
        Ok(Self { parameters, id: key.id(), instructions, bootstrap, key_switch })
    }

    /// The parameter set.
    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    /// The identifier of the secret key.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// How this key multiplies.
    pub fn arithmetic(&self) -> Arithmetic {
        match self.bootstrap {
            BootstrapKey::Fourier(_) => Arithmetic::Fft,
            BootstrapKey::Modular(_) => Arithmetic::Ntt,
        }
    }

    /// Runs a program on `instances` instances. `inputs` are buffers 1, 2 and 3, and `output` is
    /// buffer 0, whose other slots keep their contents. Wrong buffers are refused before anything is
    /// written, but memory may run out in the middle of a run.
    pub fn run(
        &self,
        program: &Program,
        instances: usize,
        inputs: &[&Batch],
        output: &mut Batch,
    ) -> Result<()> {
        self.run_watched(program, instances, inputs, output, Watch::none())
    }

    /// [`Self::run`], which `watch` follows and may end early.
    pub fn run_watched(
        &self,
        program: &Program,
        instances: usize,
        inputs: &[&Batch],
        output: &mut Batch,
        watch: Watch,
    ) -> Result<()> {
        program.check_batches(self.parameters.ciphertext_shape(), instances, inputs, output)?;
        execute::run(self, program, instances, inputs, output, watch)
    }

    /// Takes ciphertexts from the ring's level to the small one.
    pub fn key_switch(&self, input: &Batch) -> Result<Batch> {
        self.parameters.ring_shape().check(input.shape())?;
        self.key_switch.apply(input)
    }

    /// Takes small ciphertexts through the modulus switch, the rotation of `table` and the
    /// extraction, to the ring's level.
    pub fn blind_rotate(&self, input: &Batch, table: &Table) -> Result<Batch> {
        self.parameters.small_shape().check(input.shape())?;
        self.rotate(input, &vec![table; input.len()], Watch::none().stop)
    }

    fn rotate(&self, input: &Batch, tables: &[&Table], stop: &AtomicBool) -> Result<Batch> {
        self.rotate_into(self.parameters.bootstrap_shape(), input, tables, stop)?
            .rounded_to(self.parameters.ring_shape())
    }

    /// See [`Rotation::apply`].
    pub(crate) fn rotate_into<T: AsRef<[u64]> + Sync>(
        &self,
        shape: Shape,
        input: &Batch,
        tables: &[T],
        stop: &AtomicBool,
    ) -> Result<Batch> {
        let (parameters, instructions) = (&self.parameters, self.instructions);
        match &self.bootstrap {
            BootstrapKey::Fourier(key) => {
                Rotation { parameters, instructions, key, stop }.apply(shape, input, tables)
            }
            BootstrapKey::Modular(key) => {
                Rotation { parameters, instructions, key, stop }.apply(shape, input, tables)
            }
        }
    }
}

impl fmt::Debug for CpuKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (arithmetic, instructions) = (self.arithmetic(), self.instructions.name());
        write!(f, "CpuKey({}, {}, {arithmetic:?}, {instructions})", self.parameters, self.id)
    }
}
