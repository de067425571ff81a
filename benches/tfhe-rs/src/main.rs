//! NAND gates a second on one core: oxtorus beside the `boolean` module of tfhe-rs.
//!
//!     cargo run --release --manifest-path benches/tfhe-rs/Cargo.toml
//!
//! The contestants take turns, so that a change in the machine's load meets them all. Times are
//! the process's CPU time, key switch included, and every result is decrypted and checked.

use std::error::Error;

use cpu_time::ProcessTime;
use oxtorus_tfhe_cpu::{
    Arithmetic, Batch, ClientKey, CpuKey, Gate, InstructionSet, Parameters, Program, SecretRng,
};
use tfhe::boolean::parameters as their_sets;
use tfhe::boolean::prelude::{self as theirs, BinaryBooleanGates};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 9;

/// Evaluates NANDs on the given inputs; returns the seconds that took and the decrypted outputs.
type Evaluate = Box<dyn FnMut(&[bool], &[bool]) -> Result<(f64, Vec<bool>)>>;

struct Contestant {
    name: String,
    /// Gates in each round.
    gates: usize,
    evaluate: Evaluate,
    milliseconds: Vec<f64>,
}

impl Contestant {
    fn oxtorus(set: Parameters, gates: usize) -> Result<Self> {
        let mut rng = SecretRng::from_os()?;
        let client = ClientKey::generate(set, &mut rng);
        let key = CpuKey::new(&client.server_key(&mut rng), Arithmetic::Fft)?;
        let evaluate = move |xs: &[bool], ys: &[bool]| {
            let inputs = [xs, ys].map(|bits| client.encrypt_bits(bits, &mut rng).expand());
            let start = ProcessTime::now();
            let mut output = Batch::zeroed(set.ciphertext_shape(), xs.len());
            key.run(&Program::gate(Gate::Nand), xs.len(), &inputs.each_ref(), &mut output)?;
            Ok((start.elapsed().as_secs_f64(), client.decrypt_bits(&output)?))
        };
        let name = format!("oxtorus {set}, batch of {gates}");
        Ok(Self { name, gates, evaluate: Box::new(evaluate), milliseconds: Vec::new() })
    }

    /// tfhe-rs has no batched Boolean gate, so its gates run one after another.
    fn tfhe_rs(name: &str, set: &theirs::BooleanParameters) -> Self {
        let client = theirs::ClientKey::new(set);
        let server = theirs::ServerKey::new(&client);
        let evaluate = move |xs: &[bool], ys: &[bool]| {
            let inputs: Vec<_> =
                xs.iter().zip(ys).map(|(&x, &y)| (client.encrypt(x), client.encrypt(y))).collect();
            let start = ProcessTime::now();
            let outputs: Vec<_> = inputs.iter().map(|(x, y)| server.nand(x, y)).collect();
            Ok((start.elapsed().as_secs_f64(), outputs.iter().map(|z| client.decrypt(z)).collect()))
        };
        let name = format!("tfhe-rs {name}");
        Self { name, gates: 16, evaluate: Box::new(evaluate), milliseconds: Vec::new() }
    }

    fn play(&mut self, round: usize) -> Result<()> {
        let [xs, ys]: [Vec<_>; 2] =
            [1, 2].map(|bit| (round..).take(self.gates).map(|row| row & bit != 0).collect());
        let (seconds, outputs) = (self.evaluate)(&xs, &ys)?;
        if !outputs.into_iter().eq(xs.iter().zip(&ys).map(|(x, y)| !(x & y))) {
            return Err(format!("{} gave a wrong bit", self.name).into());
        }
        self.milliseconds.push(seconds * 1e3 / self.gates as f64);
        Ok(())
    }

    /// The time of one gate at the given quartile, from 0 to 4, of the rounds.
    fn quartile(&self, quartile: usize) -> f64 {
        let mut sorted = self.milliseconds.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() - 1) * quartile / 4]
    }
}

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let mut contestants = [
        Contestant::tfhe_rs("DEFAULT_PARAMETERS", &their_sets::DEFAULT_PARAMETERS),
        Contestant::tfhe_rs("DEFAULT_PARAMETERS_KS_PBS", &their_sets::DEFAULT_PARAMETERS_KS_PBS),
        Contestant::tfhe_rs(
            "2_POW_MINUS_165_KS_PBS",
            &their_sets::PARAMETERS_ERROR_PROB_2_POW_MINUS_165_KS_PBS,
        ),
        Contestant::oxtorus(Parameters::BOOL_128, 128)?,
        Contestant::oxtorus(Parameters::BOOL_128, 4)?,
        Contestant::oxtorus(Parameters::BOOL_128, 1)?,
        Contestant::oxtorus(Parameters::BOOL_128_LATENCY, 128)?,
        Contestant::oxtorus(Parameters::BOOL_128_LATENCY, 1)?,
    ];
    for round in 0..ROUNDS {
        contestants.iter_mut().try_for_each(|contestant| contestant.play(round))?;
    }

    println!("NAND on one core with {}; median of {ROUNDS} rounds", InstructionSet::best().name());
    println!("{:<42}{:>10}{:>8}{:>10}{:>8}", "", "ms a gate", "IQR", "a second", "ratio");
    let baseline = contestants[0].quartile(2);
    for contestant in &contestants {
        let (median, spread) =
            (contestant.quartile(2), contestant.quartile(3) - contestant.quartile(1));
        let (name, rate, ratio) = (&contestant.name, 1e3 / median, baseline / median);
        println!("{name:<42}{median:>10.2}{spread:>8.2}{rate:>10.0}{ratio:>8.2}");
    }
    Ok(())
}
