use std::path::PathBuf;

use serde::Serialize;

use crate::circuit::{CyclesOption, GoalName, PublicOption};
use crate::failure::Result;
use crate::files::is_key_or_ciphertexts;
use crate::options::{ParamsOption, warn_if_weak};
use crate::ports::Port;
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
    /// What the mapping keeps small
    #[arg(long, value_enum, default_value = "area")]
    goal: GoalName,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    inputs: Vec<Port>,
    outputs: Vec<Port>,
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

impl Inspect {
    pub fn execute(self) -> Result {
        if is_key_or_ciphertexts(&self.file) {
            return super::inspect_file::execute(&self.file, self.json);
        }
        let (circuit, set) = (self.public.load(&self.file)?.circuit, self.params.params);
        warn_if_weak(set);
        let mapped = circuit.map(set, self.goal.into());
        let cycles = self.cycles.of(&circuit);
        let report = Report {
            inputs: circuit.inputs().iter().map(Port::from).collect(),
            outputs: circuit.outputs().iter().map(Port::from).collect(),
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

impl Report {
    fn text(&self) -> String {
        let mut rows = Vec::new();
        for (label, ports) in [("input", &self.inputs), ("output", &self.outputs)] {
            rows.extend(ports.iter().map(|Port { name, width, signed }| {
                let unit = if *width == 1 { "bit" } else { "bits" };
                (label, format!("{name} ({width} {unit}{})", if *signed { ", signed" } else { "" }))
            }));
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
