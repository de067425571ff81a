use std::path::PathBuf;

use oxtorus::{Circuit, ClientKey, Goal, Value};

use crate::circuit::{CyclesOption, PublicOption, ports_of};
use crate::failure::Result;
use crate::inputs::{Coverage, InputOptions, Inputs};
use crate::options::{BackendOptions, ParamsOption, warn_if_weak};
use crate::progress::Progress;
use crate::results::Printer;
use crate::terminal::note;

/// The most bits of inputs, outputs and state that are encrypted at once: about 500 MB with bool128.
const BITS_AT_ONCE: usize = 1 << 17;

/// Make keys, encrypt the inputs, evaluate a circuit and decrypt its outputs, all in one process
#[derive(clap::Args)]
pub struct Run {
    /// A Bristol, BLIF, AIGER, Yosys JSON or Verilog file
    circuit: PathBuf,
    #[command(flatten)]
    inputs: InputOptions,
    #[command(flatten)]
    public: PublicOption,
    #[command(flatten)]
    cycles: CyclesOption,
    #[command(flatten)]
    params: ParamsOption,
    #[command(flatten)]
    backend: BackendOptions,
    /// Evaluate the mapped circuit in the clear, with no keys
    #[arg(long)]
    plain: bool,
    /// Print a JSON array with an object an instance
    #[arg(long)]
    json: bool,
    /// Has no effect: no key or ciphertext leaves this command, so an insecure set only gets a warning.
    #[arg(long, hide = true)]
    allow_insecure: bool,
}

impl Run {
    pub fn execute(self) -> Result {
        self.backend.backend().map(drop)?;
        let loaded = self.public.load(&self.circuit)?;
        let inputs = self.inputs.open(&loaded.ports, Coverage::AllBut(&loaded.public))?;
        let circuit = &loaded.circuit;
        let mut printer = Printer::new(&ports_of(circuit.outputs()), inputs.count(), self.json);
        warn_if_weak(self.params.params);
        let evaluate = if self.plain { Self::in_the_clear } else { Self::encrypted };
        evaluate(&self, circuit, &inputs, &mut printer)?;
        printer.finish()
    }

    fn in_the_clear(&self, circuit: &Circuit, inputs: &Inputs, printer: &mut Printer) -> Result {
        let cycles = self.cycles.for_circuit(circuit);
        note("evaluating in the clear on the CPU");
        let mapped = circuit.map(self.params.params, Goal::Area);
        in_chunks(inputs, chunk_size(circuit, inputs), printer, |columns, _, _| {
            let outputs =
                mapped.simulate(named(circuit, columns.iter().map(Vec::as_slice)), cycles)?;
            Ok(outputs.into_values())
        })
    }

    fn encrypted(&self, circuit: &Circuit, inputs: &Inputs, printer: &mut Printer) -> Result {
        let cycles = self.cycles.for_circuit(circuit);
        let client = ClientKey::generate(self.params.params)?;
        let chunk = chunk_size(circuit, inputs);
        let plan = self.backend.evaluator(&client.server_key())?.compile_for(circuit, chunk)?;
        in_chunks(inputs, chunk, printer, |columns, instances, report| {
            let encrypted = columns.iter().map(|values| client.encrypt_values(values));
            let encrypted = encrypted.collect::<oxtorus::Result<Vec<_>>>()?;
            let mut run =
                plan.with_inputs(named(circuit, &encrypted)).instances(instances).cycles(cycles);
            if Progress::is_visible() {
                run = run.on_progress(|step| report(step.done as f64 / step.total.max(1) as f64));
            }
            let outputs = run.run()?;
            outputs
                .iter()
                .map(|(port, bits)| Ok(client.decrypt_values(bits, port.width())?))
                .collect()
        })
    }
}

/// Chunks of equal size, so that the last is not left with a few instances and all the latency.
fn chunk_size(circuit: &Circuit, inputs: &Inputs) -> usize {
    let ports = circuit.inputs().iter().chain(circuit.outputs());
    let bits = ports.map(|port| port.width()).sum::<usize>() + circuit.flip_flops();
    let most = (BITS_AT_ONCE / bits).max(1);
    inputs.count().div_ceil(inputs.count().div_ceil(most))
}

fn named<T>(
    circuit: &Circuit,
    items: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = (&str, T)> {
    circuit.inputs().iter().map(|port| port.name()).zip(items)
}

/// Prints what `evaluate` makes of each chunk. It takes and returns the values port by port, is told the number of
/// instances, and may report what fraction of them is done.
fn in_chunks(
    inputs: &Inputs,
    size: usize,
    printer: &mut Printer,
    evaluate: impl Fn(&[Vec<Value>], usize, &mut (dyn FnMut(f64) + Send)) -> Result<Vec<Vec<Value>>>,
) -> Result {
    let (mut progress, mut done) = (Progress::start(), 0);
    inputs.for_each_chunk(size, |rows| {
        let mut report = |fraction| {
            progress.set((done as f64 + fraction * rows.len() as f64) / inputs.count() as f64)
        };
        report(0.0);
        let outputs = evaluate(&transposed(rows, inputs.given().len()), rows.len(), &mut report)?;
        done += rows.len();
        progress.erase();
        printer.print(&transposed(&outputs, rows.len()))
    })
}

/// A list of one value is repeated: a simulation with no inputs has only one instance.
fn transposed(lists: &[Vec<Value>], width: usize) -> Vec<Vec<Value>> {
    (0..width).map(|i| lists.iter().map(|list| list[i % list.len()].clone()).collect()).collect()
}
