//! `oxtorus run`: client and server in one process.

mod machine;

use std::path::PathBuf;

use oxtorus::{Circuit, ClientKey, Goal, Outputs, Value};

use self::machine::{InTheClear, Machine, Step, UnderEncryption};
use crate::circuit::{CircuitOptions, CyclesOption, mapping};
use crate::failure::{Result, refuse};
use crate::inputs::{Coverage, InputOptions, Inputs};
use crate::options::{BackendOptions, ParamsOption, warn_if_weak};
use crate::outputs::FilesInUse;
use crate::ports::{InputPorts, PortShape};
use crate::progress::ProgressBar;
use crate::results::{ResultOptions, Results, RowCount};
use crate::terminal::note;

/// The most bits of inputs, outputs and state that are encrypted at once: about 500 MB with bool128.
const BITS_AT_ONCE: usize = 1 << 17;

/// Make keys, encrypt the inputs, evaluate a circuit and decrypt its outputs, all in one process
#[derive(clap::Args)]
pub struct Run {
    /// A Verilog, Bristol, BLIF, AIGER, ISCAS bench, Yosys JSON or compiled file
    circuit: PathBuf,
    #[command(flatten)]
    inputs: InputOptions,
    #[command(flatten)]
    circuit_options: CircuitOptions,
    #[command(flatten)]
    cycles: CyclesOption,
    /// Print the outputs of every cycle, for one instance
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    params: ParamsOption,
    #[command(flatten)]
    backend: BackendOptions,
    /// Evaluate the mapped circuit in the clear, with no keys
    #[arg(long)]
    plain: bool,
    /// Run memories and wide tables as gates, as a server with no memory key does
    #[arg(long)]
    no_memory_key: bool,
    #[command(flatten)]
    results: ResultOptions,
    /// Has no effect: no key or ciphertext leaves this command, so an insecure set only gets a warning.
    #[arg(long, hide = true)]
    allow_insecure: bool,
}

impl Run {
    pub fn execute(self) -> Result {
        self.backend.check()?;
        let mut in_use = FilesInUse::default();
        let (circuit, declared) = self.circuit_options.load(&self.circuit, &mut in_use)?;
        let contents = self.circuit_options.initial_contents();
        let inputs = self.inputs.open(&declared, contents, Coverage::All, &mut in_use)?;
        let (cycles, set) = (self.count_cycles(&circuit, &inputs)?, self.params.params);
        let sees_every_cycle = self.trace || self.results.vcd.is_some();
        if sees_every_cycle && inputs.count() > 1 {
            refuse!(
                "expected one instance for a trace, found {}; if the rows of --inputs are cycles, give \
                 them with --stimulus",
                inputs.count()
            );
        }
        let outputs: Vec<PortShape> = circuit.outputs().iter().map(Into::into).collect();
        let rows =
            if self.trace { RowCount::Cycles(cycles) } else { RowCount::Instances(inputs.count()) };
        let results = self.results.open(&outputs, rows, &in_use)?;
        warn_if_weak(set);

        let chunk = chunk_size(&circuit, &inputs);
        let session = Session {
            ports: &declared.ports,
            inputs: &inputs,
            chunk,
            cycles,
            sees_every_cycle,
            prints_every_cycle: self.trace,
        };
        let has_memories = !self.no_memory_key && circuit.has_memories(set);
        if self.plain {
            note("evaluating in the clear on the CPU");
            let mapped = mapping(&self.circuit, &circuit, set, || match has_memories {
                true => circuit.map_with_memories(set, Goal::Area),
                false => Ok(circuit.map(set, Goal::Area)),
            })?;
            return session.run(&InTheClear(mapped), results);
        }
        let client = ClientKey::generate(set)?;
        let mut evaluator = self.backend.evaluator(&client.server_key())?;
        if has_memories {
            evaluator = evaluator.with_memory_key(&client.memory_key()?)?;
        }
        let plan =
            mapping(&self.circuit, &circuit, set, || evaluator.compile_for(&circuit, chunk))?;
        session.run(&UnderEncryption { client, plan }, results)
    }

    fn count_cycles(&self, circuit: &Circuit, inputs: &Inputs) -> Result<usize> {
        let Some(stimulus) = &inputs.stimulus else {
            self.cycles.warn_if_forgotten(circuit);
            return Ok(self.cycles.get().unwrap_or(1));
        };
        let (cycles, rows) = (self.cycles.get().unwrap_or(stimulus.rows()), stimulus.rows());
        if rows < cycles {
            refuse!("expected a row of stimulus for each of {cycles} cycles, found {rows}");
        }
        Ok(cycles)
    }
}

/// Chunks of equal size, so that the last is not left with a few instances and all the latency.
fn chunk_size(circuit: &Circuit, inputs: &Inputs) -> usize {
    let ports = circuit.inputs().iter().chain(circuit.outputs());
    let bits = ports.map(|port| port.width()).sum::<usize>() + circuit.flip_flops();
    let most = (BITS_AT_ONCE / bits.max(1)).max(1);
    inputs.count().div_ceil(inputs.count().div_ceil(most))
}

/// What is to be run, on any machine.
struct Session<'a> {
    ports: &'a InputPorts,
    inputs: &'a Inputs<'a>,
    /// The instances that run together.
    chunk: usize,
    cycles: usize,
    sees_every_cycle: bool,
    prints_every_cycle: bool,
}

impl Session<'_> {
    fn run(&self, machine: &impl Machine, mut results: Results) -> Result {
        let (mut bar, mut done) = (ProgressBar::start(), 0);
        self.inputs.for_each_chunk(self.chunk, |rows| {
            let (first, all) = (done as f64, self.inputs.count() as f64);
            done += rows.len();
            self.run_chunk(machine, rows, &mut results, &mut bar, |fraction| {
                (first + fraction * rows.len() as f64) / all
            })
        })?;
        results.finish()
    }

    /// `overall` turns a fraction of this chunk into one of the whole run.
    fn run_chunk<M: Machine>(
        &self,
        machine: &M,
        rows: &[Vec<Value>],
        results: &mut Results,
        bar: &mut ProgressBar,
        overall: impl Fn(f64) -> f64 + Sync,
    ) -> Result {
        let held = self.load(machine, self.inputs.held(), rows)?;
        let (mut state, mut done) = (None, 0);
        let mut advance = |changing: &[(&str, M::Data)], cycles: usize| {
            let mut report = |fraction: f64| {
                bar.set(overall((done as f64 + fraction * cycles as f64) / self.cycles as f64));
            };
            report(0.0);
            let inputs = held.iter().chain(changing).map(|(name, data)| (*name, data)).collect();
            let step = Step { inputs, state: state.as_ref(), instances: rows.len(), cycles };
            let mut outputs = machine.run(step, report)?;
            (state, done) = (outputs.take_state(), done + cycles);
            let prints = self.prints_every_cycle || done == self.cycles;
            if prints || self.sees_every_cycle {
                let rows = read(machine, &outputs, rows.len())?;
                results.record(&rows)?;
                if prints {
                    bar.erase();
                    results.print(&rows)?;
                }
            }
            Ok(())
        };
        let mut cycles = 0..self.cycles;
        match &self.inputs.stimulus {
            Some(stimulus) => stimulus.for_each_chunk(1, &[], |row| match cycles.next() {
                Some(_) => advance(&self.load(machine, stimulus.columns(), row)?, 1),
                None => Ok(()),
            }),
            None if self.sees_every_cycle => cycles.try_for_each(|_| advance(&[], 1)),
            None => advance(&[], self.cycles),
        }
    }

    /// The columns of `rows`, which are the ports of these indices.
    fn load<M: Machine>(
        &self,
        machine: &M,
        ports: &[usize],
        rows: &[Vec<Value>],
    ) -> Result<Vec<(&str, M::Data)>> {
        let load = |(column, &port): (usize, &usize)| {
            let values = rows.iter().map(|row| row[column].clone()).collect();
            Ok((&*self.ports[port].name, machine.load(values)?))
        };
        ports.iter().enumerate().map(load).collect()
    }
}

/// A row for each instance.
fn read<M: Machine>(
    machine: &M,
    outputs: &Outputs<M::Data>,
    instances: usize,
) -> Result<Vec<Vec<Value>>> {
    let columns = outputs.iter().map(|(port, data)| machine.read(data, port.width()));
    let columns = columns.collect::<oxtorus::Result<Vec<_>>>()?;
    // A simulation whose inputs are all shared has one value, and a port of no bits has none.
    let value = |column: &Vec<Value>, instance| {
        column.get(instance).or(column.first()).cloned().unwrap_or_default()
    };
    Ok((0..instances)
        .map(|instance| columns.iter().map(|column| value(column, instance)).collect())
        .collect())
}
