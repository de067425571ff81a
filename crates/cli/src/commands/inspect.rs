use std::path::PathBuf;

use oxtorus::{Goal, Port};
use serde::Serialize;

use crate::circuit::{CyclesOption, PublicOption};
use crate::failure::Result;
use crate::files::is_key_or_ciphertexts;
use crate::options::{ParamsOption, warn_if_weak};
use crate::terminal::{Stdout, columns, power_of_two};

/// Show a circuit's ports and what it costs to run, or check and describe a key or ciphertexts
#[derive(clap::Args)]
pub struct Inspect {
    /// A Bristol, BLIF, AIGER, Yosys JSON or Verilog file, or a file that oxtorus wrote
    file: PathBuf,
    #[command(flatten)]
    public: PublicOption,
    #[command(flatten)]
    cycles: CyclesOption,
    #[command(flatten)]
    params: ParamsOption,
    /// Show the mapping with the fewest levels, in place of that with the fewest bootstraps
    #[arg(long)]
    shallow: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    inputs: Vec<PortEntry<'a>>,
    outputs: Vec<PortEntry<'a>>,
    gates: usize,
    flip_flops: usize,
    params: String,
    /// In one cycle.
    bootstraps: usize,
    depth: usize,
    cycles: usize,
    /// Of one instance through all cycles. JSON shows the −∞ of a circuit with no bootstraps as `null`.
    log2_failure: f64,
}

#[derive(Serialize)]
struct PortEntry<'a> {
    name: &'a str,
    width: usize,
}

fn entries(ports: &[Port]) -> Vec<PortEntry<'_>> {
    ports.iter().map(|port| PortEntry { name: port.name(), width: port.width() }).collect()
}

impl Inspect {
    pub fn execute(self) -> Result {
        if is_key_or_ciphertexts(&self.file) {
            return super::inspect_file::execute(&self.file, self.json);
        }
        let (circuit, set) = (self.public.load(&self.file)?.circuit, self.params.params);
        warn_if_weak(set);
        let mapped = circuit.map(set, if self.shallow { Goal::Depth } else { Goal::Area });
        let cycles = self.cycles.of(&circuit);
        let report = Report {
            inputs: entries(circuit.inputs()),
            outputs: entries(circuit.outputs()),
            gates: circuit.source_gates(),
            flip_flops: circuit.flip_flops(),
            params: set.to_string(),
            bootstraps: mapped.bootstraps(),
            depth: mapped.depth(),
            cycles,
            log2_failure: mapped.log2_failure() + (cycles as f64).log2(),
        };
        if self.json { Stdout::print_json(&report) } else { Stdout::print(report.text()) }
    }
}

impl Report<'_> {
    fn text(&self) -> String {
        let mut rows = Vec::new();
        for (label, ports) in [("input", &self.inputs), ("output", &self.outputs)] {
            let bits = |width| if width == 1 { "1 bit".into() } else { format!("{width} bits") };
            rows.extend(
                ports.iter().map(|port| (label, format!("{} ({})", port.name, bits(port.width)))),
            );
        }
        let (per_cycle, run) = match (self.flip_flops, self.cycles) {
            (0, _) => ("", "one run".into()),
            (_, 1) => (" a cycle", "one cycle".into()),
            (_, cycles) => (" a cycle", format!("a run of {cycles} cycles")),
        };
        rows.extend([
            ("gates", self.gates.to_string()),
            ("flip-flops", self.flip_flops.to_string()),
            ("bootstraps", format!("{}{per_cycle}", self.bootstraps)),
            ("depth", format!("{}{per_cycle}", self.depth)),
            (
                "failure",
                format!(
                    "at most {} in {run}, with {}",
                    power_of_two(self.log2_failure),
                    self.params
                ),
            ),
        ]);
        columns(rows.into_iter().map(|(label, value)| [label.into(), value]))
    }
}
