//! Options that several commands share.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};
use oxtorus::params::Security;
use oxtorus::{Arithmetic, Backend, Evaluator, Parameters, SchemeError, ServerKey};

use crate::failure::{Result, refuse};
use crate::terminal::{note, warn};
use crate::text::power_of_two;

#[derive(clap::Args)]
pub struct ParamsOption {
    /// The parameter set; `oxtorus params` lists them
    #[arg(long, value_name = "NAME", default_value_t, value_parser = parameter_set(), hide_possible_values = true)]
    pub params: Parameters,
}

/// A parameter set of any scheme.
#[derive(Clone)]
pub enum AnySet {
    Tfhe(Parameters),
    Rlwe(oxtorus_rlwe::Parameters),
}

/// Parses the name of a set of TFHE.
pub fn parameter_set() -> impl TypedValueParser<Value = Parameters> {
    SetParser { parse: str::parse::<Parameters>, names: tfhe_names().collect() }
}

/// Parses the name of a set of any scheme.
pub fn any_set() -> impl TypedValueParser<Value = AnySet> {
    let names = || {
        tfhe_names().chain(oxtorus_rlwe::Parameters::PRESETS.iter().copied()).collect::<Vec<_>>()
    };
    let parse = move |name: &str| {
        let rlwe = || oxtorus_rlwe::Parameters::preset(name).map(AnySet::Rlwe);
        let unknown =
            |_| SchemeError::UnknownPreset { found: name.into(), known: names().join(", ") };
        name.parse().map(AnySet::Tfhe).or_else(|_| rlwe()).map_err(unknown)
    };
    SetParser { parse, names: names() }
}

fn tfhe_names() -> impl Iterator<Item = &'static str> {
    Parameters::PRESETS.iter().map(|&(name, _)| name)
}

/// Offers the presets to shell completion, and leaves its errors to `parse`.
#[derive(Clone)]
struct SetParser<P> {
    parse: P,
    names: Vec<&'static str>,
}

impl<P: TypedValueParser> TypedValueParser for SetParser<P> {
    type Value = P::Value;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> std::result::Result<P::Value, clap::Error> {
        self.parse.parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.names.iter().map(PossibleValue::new)))
    }
}

/// A number of bytes, perhaps with K, M, G or T for a power of 1024.
pub fn byte_count(text: &str) -> std::result::Result<u64, &'static str> {
    let text = text.to_ascii_uppercase();
    let text = text.strip_suffix("IB").unwrap_or(&text);
    let unit =
        "KMGT".chars().zip(1..).find_map(|(unit, power)| Some((text.strip_suffix(unit)?, power)));
    let (digits, power) = unit.unwrap_or((text, 0));
    let bytes = digits.parse::<u64>().ok().and_then(|count| count.checked_mul(1024_u64.pow(power)));
    bytes.ok_or("expected a whole number of bytes, perhaps with K, M, G or T after it")
}

/// How a set falls short of 128-bit security and one failure in 2^128, if it does.
pub fn shortfall(set: Parameters) -> Option<String> {
    let security = match set.security() {
        Security::Bits(128.0..) => None,
        Security::Bits(bits) => Some(format!("has only {bits:.1} bits of security")),
        Security::Insecure => Some("is insecure".into()),
        _ => Some("has no known security".into()),
    };
    let failure = (set.log2_failure() > -128.0)
        .then(|| format!("fails at a rate of up to {}", power_of_two(set.log2_failure())));
    [security, failure]
        .into_iter()
        .flatten()
        .reduce(|first, second| format!("{first} and {second}"))
}

/// Warns of a set that is below bool128's guarantees.
pub fn warn_if_weak(set: Parameters) {
    if let Some(shortfall) = shortfall(set) {
        warn(format_args!(
            "parameter set {set} {shortfall}; bool128 has 128 bits and fails below 2^-128"
        ));
    }
}

#[derive(clap::Args)]
pub struct InsecureOption {
    /// Accept a parameter set with no security, such as `toy`
    #[arg(long)]
    pub allow_insecure: bool,
}

impl InsecureOption {
    /// Refuses a set with no known security unless it is allowed, and warns of any other weak one.
    pub fn check(&self, set: Parameters) -> Result {
        if set.security().bits().is_none() && !self.allow_insecure {
            refuse!(
                "parameter set {set} has no known security; pass --allow-insecure to use it for a test"
            );
        }
        warn_if_weak(set);
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum BackendName {
    /// The GPU if this build and this machine have one, else the CPU
    Auto,
    /// Every core, or RAYON_NUM_THREADS of them
    Cpu,
    /// An NVIDIA GPU
    Gpu,
    /// The GPU's kernels on the CPU, for tests
    #[cfg(feature = "emulate")]
    Emulated,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ArithmeticName {
    /// The FFT in f64
    #[value(alias = "f64")]
    Fft,
    /// The FFT in f32, for cards with slow f64
    F32,
    /// Integers
    Ntt,
}

#[derive(clap::Args)]
pub struct BackendOptions {
    /// Where to evaluate
    #[arg(long, value_enum, default_value = "auto")]
    pub backend: BackendName,
    /// The GPUs to use, as in 0,1 [default: 0]
    #[arg(long, value_name = "INDICES", value_delimiter = ',')]
    pub devices: Vec<usize>,
    /// How polynomials are multiplied [default: the fastest on each device]
    #[arg(long, value_enum)]
    pub arithmetic: Option<ArithmeticName>,
    /// Use the kernels for older cards even on one that has faster ones
    #[arg(long)]
    pub portable: bool,
}

impl BackendOptions {
    /// Refuses options that contradict each other, without looking for a card.
    pub fn check(&self) -> Result {
        if matches!(self.backend, BackendName::Cpu) && self.needs_gpu() {
            refuse!("--devices and --portable are for GPUs; leave them out, or use --backend gpu");
        }
        Ok(())
    }

    fn needs_gpu(&self) -> bool {
        !self.devices.is_empty() || self.portable
    }

    pub fn backend(&self) -> Result<Backend> {
        self.check()?;
        let gpus =
            || Backend::gpus(if self.devices.is_empty() { vec![0] } else { self.devices.clone() });
        let backend = match self.backend {
            BackendName::Cpu => Backend::cpu(),
            BackendName::Auto if !self.needs_gpu() => Backend::auto(),
            BackendName::Auto | BackendName::Gpu => gpus(),
            #[cfg(feature = "emulate")]
            BackendName::Emulated => Backend::emulated(self.devices.len().max(1)),
        };
        let backend = if self.portable { backend.portable() } else { backend };
        Ok(match self.arithmetic {
            None => backend,
            Some(ArithmeticName::Fft) => backend.arithmetic(Arithmetic::Fft),
            Some(ArithmeticName::F32) => backend.arithmetic(Arithmetic::FftF32),
            Some(ArithmeticName::Ntt) => backend.arithmetic(Arithmetic::Ntt),
        })
    }

    /// The same choice, for BFV, BGV and CKKS.
    pub fn rlwe_backend(&self) -> Result<oxtorus_rlwe::Backend> {
        use oxtorus_rlwe::Backend;
        let backend = match self.backend {
            _ if self.backend()?.is_cpu() => Backend::cpu(),
            #[cfg(feature = "emulate")]
            BackendName::Emulated => Backend::emulated(self.devices.len().max(1)),
            _ if self.devices.is_empty() => Backend::gpu(0),
            _ => Backend::gpus(self.devices.iter().copied()),
        };
        Ok(if self.portable { backend.portable() } else { backend })
    }

    /// Loads the key, and names the devices on standard error.
    pub fn evaluator(&self, key: &ServerKey) -> Result<Evaluator> {
        let evaluator = Evaluator::new(key, &self.backend()?)?;
        note(format_args!("evaluating on {} with {}", devices_of(&evaluator), key.parameters()));
        evaluator.advice().iter().for_each(warn);
        Ok(evaluator)
    }
}

/// Each device by name, and a GPU with its arithmetic.
pub fn devices_of(evaluator: &Evaluator) -> String {
    let describe = |(name, arithmetic): (String, Arithmetic)| match name.as_str() {
        "CPU" => name,
        _ => format!("{name} ({arithmetic})"),
    };
    let devices = evaluator.device_names().into_iter().zip(evaluator.arithmetics());
    Vec::from_iter(devices.map(describe)).join(" and ")
}
