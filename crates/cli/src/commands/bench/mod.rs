//! `oxtorus bench`. Each module but `case`, `harness`, `machine`, `plot`, `report` and `setup` adds some rows.

mod case;
mod circuits;
mod client;
mod ctru;
mod gates;
mod harness;
mod integers;
mod lookups;
mod machine;
mod memories;
mod packing;
mod plot;
mod report;
mod rlwe;
mod setup;
mod stages;

use std::path::PathBuf;

use oxtorus::{Arithmetic, Backend, ClientKey, Evaluator, Parameters, ServerKey, params};

use self::harness::Harness;
use self::setup::Setup;
use crate::circuit::ProjectOptions;
use crate::failure::{Failure, Result, refuse};
use crate::options::devices_of;
use crate::outputs::{FilesInUse, is_standard};
use crate::terminal::note;

/// Time every operation on every back end, and check each result that is timed
///
/// With no options, the 128-bit sets get every operation and the other sets the main ones. Naming
/// operations gives each a longer sweep and more runs, on every set and back end that is not ruled
/// out.
#[derive(clap::Args)]
pub struct Bench {
    /// Only these operations, as in nand,mux
    #[arg(long, value_name = "OPS", value_delimiter = ',')]
    op: Vec<String>,
    /// Time one cycle of this circuit, with random inputs, and only such operations as --op names
    #[arg(long, value_name = "FILE")]
    circuit: Vec<PathBuf>,
    #[command(flatten)]
    project: ProjectOptions,
    #[arg(skip)]
    circuits: Vec<circuits::Named>,
    /// Only these parameter sets
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    params: Vec<String>,
    /// Only these back ends [default: all that this build has, but for gpu-f64]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_enum)]
    backend: Vec<Engine>,
    /// These batch sizes, and 1, instead of a sweep
    #[arg(long, value_name = "SIZES", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    batch: Vec<u32>,
    /// The GPU to use
    #[arg(long, value_name = "INDEX", default_value_t = 0)]
    device: usize,
    /// Use the kernels for older cards even on one that has faster ones
    #[arg(long)]
    portable: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also draw the sweeps in this file. With `-` nothing else is printed
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

/// A processor and a way to multiply polynomials: the `backend` of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
enum Engine {
    /// A GPU, with the arithmetic that it picks
    Gpu,
    GpuF64,
    GpuF32,
    GpuNtt,
    Cpu,
    CpuNtt,
}

impl Engine {
    fn is_gpu(self) -> bool {
        !matches!(self, Self::Cpu | Self::CpuNtt)
    }

    /// The one that it names, if it does not leave that to the device.
    fn arithmetic(self) -> Option<Arithmetic> {
        match self {
            Self::Gpu | Self::Cpu => None,
            Self::GpuF64 => Some(Arithmetic::Fft),
            Self::GpuF32 => Some(Arithmetic::FftF32),
            Self::GpuNtt | Self::CpuNtt => Some(Arithmetic::Ntt),
        }
    }

    fn name(self) -> &'static str {
        ["gpu", "gpu-f64", "gpu-f32", "gpu-ntt", "cpu", "cpu-ntt"][self as usize]
    }
}

/// Operations that run on an [`Evaluator`].
struct Suite {
    ops: &'static [&'static str],
    /// Whether it has rows for this set and back end, as the options stand.
    applies: fn(&Bench, Parameters, Engine) -> bool,
    run: fn(&mut Harness, &Setup) -> Result,
}

const SUITES: &[Suite] = &[
    gates::SUITE,
    lookups::SUITE,
    packing::SUITE,
    integers::SUITE,
    memories::SUITE,
    circuits::SUITE,
];

/// The sets that get every operation by default.
const HEADLINE_SETS: [Parameters; 4] =
    [params::BOOL_128, params::BOOL_128_FAST, params::BOOL_128_LATENCY, params::LUT_128];

/// The sets that are timed with every arithmetic by default. All of them would take minutes.
const COMPARED_SETS: [Parameters; 2] = [params::BOOL_128, params::CUFHEPP];

impl Bench {
    pub fn execute(mut self) -> Result {
        let mut in_use = FilesInUse::default();
        let load = |path: &PathBuf| circuits::load(path, &self.project, &mut in_use);
        self.circuits = self.circuit.iter().map(load).collect::<Result<_>>()?;
        self.check_ops()?;
        let sets = self.sets()?;
        rlwe::check(&self)?;
        // A bad path should not cost a whole run, nor a failed run the old plot.
        let svg = self.svg.as_ref().map(|path| in_use.create_text(path)).transpose()?;

        let mut harness = Harness::new(&self);
        for parameters in sets {
            self.time_set(&mut harness, parameters)?;
        }
        ctru::run(&mut harness)?;
        rlwe::run(&mut harness)?;
        let report = harness.finish()?;
        if self.prints_report() {
            if self.json { report.print_json() } else { report.print_summary() }?;
        }
        if let Some(file) = svg {
            file.finish(plot::draw(&report).as_bytes())?;
        }
        report.check()
    }

    fn time_set(&self, harness: &mut Harness, parameters: Parameters) -> Result {
        let mut keys = None;
        let is_named = !self.params.is_empty() || !self.backend.is_empty();
        let is_compared = is_named || COMPARED_SETS.contains(&parameters);
        for engine in self.engines() {
            if engine.arithmetic().is_some() && !is_compared {
                continue;
            }
            // Asked for by name, it is refused with the reason.
            let is_asked = self.backend == [engine] && !self.params.is_empty();
            if engine == Engine::GpuF32
                && !is_asked
                && self.backend_of(engine).supports(parameters).is_err()
            {
                continue;
            }
            let applies = |suite: &&Suite| (suite.applies)(self, parameters, engine);
            let suites: Vec<_> = SUITES.iter().filter(applies).collect();
            let cold_start = self.wants_detail(client::COLD_START, parameters, engine);
            if cold_start || !suites.is_empty() {
                let (client, key) = &*match &mut keys {
                    Some(keys) => keys,
                    none => none.insert(generate_keys(parameters)?),
                };
                let server = if cold_start {
                    client::cold_start(harness, client, key, engine)?
                } else {
                    Evaluator::new(key, &self.backend_of(engine))?
                };
                if engine == Engine::Gpu && server.arithmetics() != [Arithmetic::Fft] {
                    note(format_args!("for {parameters}, `gpu` is {}", devices_of(&server)));
                }
                let setup = Setup { client, server, engine };
                suites.iter().try_for_each(|suite| (suite.run)(harness, &setup))?;
            }
            stages::run(harness, parameters, engine)?;
        }
        client::run(harness, parameters)
    }

    fn check_ops(&self) -> Result {
        let suites = SUITES.iter().map(|suite| suite.ops);
        let known: Vec<_> = suites
            .chain([stages::OPS, client::OPS, ctru::OPS, rlwe::OPS])
            .flatten()
            .copied()
            .collect();
        match self.op.iter().find(|op| !known.iter().any(|known| op.eq_ignore_ascii_case(known))) {
            Some(op) => refuse!("unknown operation {op:?}; expected one of {}", known.join(", ")),
            None => Ok(()),
        }
    }

    /// The TFHE sets to time.
    fn sets(&self) -> Result<Vec<Parameters>> {
        if self.params.is_empty() {
            return Ok(Parameters::PRESETS.iter().map(|&(_, set)| set).collect());
        }
        let (vectors, kem) = (oxtorus_rlwe::Parameters::PRESETS.join(", "), ctru::SETS.join(", "));
        let unknown = |error| {
            Failure::Input(format!("{error}; for BFV, BGV and CKKS, {vectors}; for the KEM, {kem}"))
        };
        let names = self.params.iter().filter(|name| !ctru::is_set(name) && !rlwe::is_set(name));
        names.map(|name| name.parse().map_err(unknown)).collect()
    }

    fn engines(&self) -> Vec<Engine> {
        let all = [
            Engine::Gpu,
            Engine::GpuF64,
            Engine::GpuF32,
            Engine::GpuNtt,
            Engine::Cpu,
            Engine::CpuNtt,
        ];
        let chosen = |engine: &Engine| match &self.backend[..] {
            [] if *engine == Engine::GpuF64 => false,
            [] => !engine.is_gpu() || !Backend::auto().is_cpu(),
            named => named.contains(engine),
        };
        all.into_iter().filter(chosen).collect()
    }

    fn backend_of(&self, engine: Engine) -> Backend {
        let backend = if engine.is_gpu() { Backend::gpu(self.device) } else { Backend::cpu() };
        let backend = if self.portable { backend.portable() } else { backend };
        engine.arithmetic().into_iter().fold(backend, Backend::arithmetic)
    }

    fn prints_report(&self) -> bool {
        !self.svg.as_deref().is_some_and(is_standard)
    }

    fn prints_table(&self) -> bool {
        self.prints_report() && !self.json
    }

    /// Whether the options say what to time.
    fn is_narrowed(&self) -> bool {
        !self.op.is_empty() || !self.circuit.is_empty()
    }

    /// Whether `--op` names `op`.
    fn names(&self, op: &str) -> bool {
        self.op.iter().any(|named| named.eq_ignore_ascii_case(op))
    }

    /// Whether to time an operation that every set and back end gets by default.
    fn wants(&self, op: &str) -> bool {
        !self.is_narrowed() || self.names(op)
    }

    /// Whether to time an operation that by default only the headline sets get, on each device's own
    /// arithmetic.
    fn wants_detail(&self, op: &str, parameters: Parameters, engine: Engine) -> bool {
        let set_counts = HEADLINE_SETS.contains(&parameters) || !self.params.is_empty();
        let engine_counts = engine.arithmetic().is_none() || !self.backend.is_empty();
        self.names(op) || (self.wants(op) && set_counts && engine_counts)
    }
}

fn generate_keys(parameters: Parameters) -> Result<(ClientKey, ServerKey)> {
    let client = ClientKey::generate(parameters)?;
    let key = client.server_key();
    Ok((client, key))
}
