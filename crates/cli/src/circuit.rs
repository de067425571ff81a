//! Loading a circuit, and the options that say how it is run.

use std::num::NonZeroUsize;
use std::path::Path;

use oxtorus::{Circuit, Goal};

use crate::failure::{InFile, Result};
use crate::ports::{Assignment, Port, Ports};
use crate::terminal::warn;

pub fn ports_of(ports: &[oxtorus::Port]) -> Ports {
    ports.iter().map(Port::from).collect()
}

pub fn signed_names(ports: &[oxtorus::Port]) -> impl Iterator<Item = &str> {
    ports.iter().filter(|port| port.is_signed()).map(oxtorus::Port::name)
}

#[derive(clap::Args)]
pub struct PublicOption {
    /// Give an input a value that the server may see. It is not encrypted, and the gates that it decides are dropped
    #[arg(long, value_name = "PORT=VALUE")]
    pub public: Vec<Assignment>,
}

pub struct Loaded {
    /// With the public inputs folded away.
    pub circuit: Circuit,
    /// Every input of the file.
    pub ports: Ports,
    /// The indices of those that are public.
    pub public: Vec<usize>,
}

impl PublicOption {
    pub fn load(&self, path: &Path) -> Result<Loaded> {
        let whole = Circuit::load(path).in_file(path)?;
        let ports = ports_of(whole.inputs());
        let values = ports.assign(&self.public)?;
        let circuit =
            whole.with_public(values.iter().map(|(index, value)| (&*ports[*index].name, value)))?;
        Ok(Loaded { circuit, ports, public: values.into_iter().map(|(index, _)| index).collect() })
    }
}

#[derive(clap::Args)]
pub struct CyclesOption {
    /// Hold the inputs for N clock cycles, and read the outputs in the last, after N - 1 clock edges [default: 1]
    #[arg(long, value_name = "N", value_parser = cycle_count, allow_negative_numbers = true)]
    pub cycles: Option<NonZeroUsize>,
}

fn cycle_count(text: &str) -> std::result::Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected a number of cycles, at least 1")
}

impl CyclesOption {
    /// The cycles that make a difference: one, if the circuit has no flip-flops.
    pub fn of(&self, circuit: &Circuit) -> usize {
        self.cycles.filter(|_| circuit.flip_flops() > 0).map_or(1, NonZeroUsize::get)
    }

    /// [`Self::of`], with a warning if the flip-flops will never tick because the option was forgotten.
    pub fn for_circuit(&self, circuit: &Circuit) -> usize {
        if self.cycles.is_none() && circuit.flip_flops() > 0 {
            warn(
                "the circuit has flip-flops, and without --cycles N its outputs are read before any clock edge",
            );
        }
        self.of(circuit)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum GoalName {
    /// The number of bootstraps
    Area,
    /// The longest chain of bootstraps
    Depth,
}

impl From<GoalName> for Goal {
    fn from(name: GoalName) -> Self {
        match name {
            GoalName::Area => Self::Area,
            GoalName::Depth => Self::Depth,
        }
    }
}
