//! Logistic regression, trained on encrypted data in CKKS. The weights stay encrypted, and are
//! bootstrapped between the steps.
//!
//!     cargo run --release --features cuda-dlopen -p oxtorus-rlwe --example logistic_regression
//!
//! It learns to tell a handwritten 3 from an 8. The images are those of Alpaydin and Kaynak; see
//! README.md beside this file. The keys take some gigabytes.

use std::error::Error;
use std::time::Instant;

use flate2::read::GzDecoder;
use oxtorus_rlwe::bootstrap::Bootstrapper;
use oxtorus_rlwe::functions::Function;
use oxtorus_rlwe::{self as rlwe, Backend, Ciphertexts, ClientKey, Evaluator, Keys, Parameters};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each sample has a block of as many slots, and the weights repeat in every block.
const FEATURES: usize = 64;
const RATE: f64 = 2.0;
/// The server cannot check these two, so try the model on clear data of the same kind first.
const LARGEST_MARGIN: f64 = 16.0;
const LARGEST_WEIGHT: f64 = 8.0;
/// The levels of a step: three products, and the sigmoid.
pub const DEPTH: usize = 8;

/// The centred pixels of each 3, and the negated ones of each 8. The first pixel is always blank, so
/// it stands for the intercept.
pub fn samples() -> Result<Vec<Vec<f64>>> {
    let text = std::io::read_to_string(GzDecoder::new(&include_bytes!("digits.csv.gz")[..]))?;
    let lines = text.lines().filter(|line| line.ends_with(['3', '8']));
    let rows = lines.map(|line| line.split(',').map(str::parse).collect());
    let rows: Vec<Vec<f64>> = rows.collect::<std::result::Result<_, _>>()?;
    let mean = |at: usize| rows.iter().map(|row| row[at]).sum::<f64>() / rows.len() as f64;
    let means: Vec<_> = (0..FEATURES).map(mean).collect();
    let sample = |row: &Vec<f64>| {
        let pixels = row.iter().zip(&means).skip(1).map(|(pixel, mean)| (pixel - mean) / 16.0);
        let sign = if row[FEATURES] == 3.0 { 1.0 } else { -1.0 };
        [1.0].into_iter().chain(pixels).map(|feature| sign * feature).collect()
    };
    Ok(rows.iter().map(sample).collect())
}

/// It is positive where the weights are right.
pub fn margin(sample: &[f64], weights: &[f64]) -> f64 {
    sample.iter().zip(weights).map(|(feature, weight)| feature * weight).sum()
}

/// The chance that the model gives to the wrong class.
fn doubt(margin: f64) -> f64 {
    1.0 / (1.0 + margin.exp())
}

/// The same steps with the true sigmoid, to compare with.
pub fn train_in_the_clear(samples: &[Vec<f64>], steps: usize) -> Vec<f64> {
    (0..steps).fold(vec![0.0; FEATURES], |weights, _| {
        let pull =
            |at: usize| samples.iter().map(|it| it[at] * doubt(margin(it, &weights))).sum::<f64>();
        (0..FEATURES).map(|at| weights[at] + RATE * pull(at) / samples.len() as f64).collect()
    })
}

/// The server's part.
struct Trainer {
    samples: usize,
    doubt: Function,
    bootstrapper: Bootstrapper,
}

impl Trainer {
    fn train(
        &self,
        server: &Evaluator,
        data: &Ciphertexts,
        steps: usize,
    ) -> rlwe::Result<Ciphertexts> {
        let (server, blocks) = (server.stream()?, server.parameters().slots() / FEATURES);
        let data = server.upload(data)?;
        let pulls = server.multiply(&data, RATE / self.samples as f64)?;
        let mut first_slots = vec![0.0; blocks * FEATURES];
        first_slots.iter_mut().step_by(FEATURES).for_each(|slot| *slot = 1.0 / LARGEST_MARGIN);

        let mut weights = server.lower(&server.encrypt(&[0.0])?, DEPTH)?;
        for _ in 0..steps {
            if weights.level() < DEPTH {
                weights = server.bootstrap(&weights, &self.bootstrapper)?;
            }
            // Each margin is summed into the first slot of its block, and then spread over the block.
            let sums = server.sum_rotations(&server.multiply(&data, &weights)?, 1, FEATURES)?;
            let margins =
                server.sum_rotations(&server.multiply(&sums, &first_slots)?, -1, FEATURES)?;
            let doubts = server.apply_function(&margins, &self.doubt)?;
            let gradients = server.sum_batch(&server.multiply(&doubts, &pulls)?)?;
            weights = server
                .add(&weights, &server.sum_rotations(&gradients, FEATURES as i64, blocks)?)?;
        }
        server.download(&weights)?.wait()
    }
}

/// Plays both the client and the server, and gives the decrypted weights.
pub fn train_encrypted(
    samples: &[Vec<f64>],
    steps: usize,
    parameters: &Parameters,
    backend: &Backend,
) -> Result<Vec<f64>> {
    let trainer = Trainer {
        samples: samples.len(),
        doubt: Function::within(|x| doubt(LARGEST_MARGIN * x), -1.0..=1.0, 0.005)?,
        bootstrapper: Bootstrapper::new(parameters)?
            .slots(FEATURES)?
            .real()
            .largest(LARGEST_WEIGHT)?,
    };
    // Two steps on nothing find every key that the training takes.
    let keys = Keys::new()
        .used_by(parameters, |server| trainer.train(server, &server.encrypt(&[0.0])?, 2))?;

    let client = ClientKey::generate(parameters)?;
    let megabytes = keys.memory_bytes(parameters)? / 1_000_000;
    let key =
        client.server_key_with_progress(&keys, |rlwe::Progress { done, total, .. }| {
            let end = if done == total { "\n" } else { "" };
            eprint!("\r{done} of {total} keys, {megabytes} MB in all{end}");
        })?;
    let data = client.encrypt_at(&samples.concat(), DEPTH)?;

    let (server, start) = (Evaluator::new(&key, backend)?, Instant::now());
    let weights = trainer.train(&server, &data, steps)?;
    println!("{steps} steps in {:.2?} on {server:?}", start.elapsed());

    Ok(client.decrypt(&weights)?[..FEATURES].to_vec())
}

fn main() -> Result<()> {
    let (samples, steps) = (samples()?, 16);
    let (training, unseen) = samples.split_at(256);
    let encrypted =
        train_encrypted(training, steps, &Parameters::bootstrapping(DEPTH)?, &Backend::auto())?;
    let clear = train_in_the_clear(training, steps);
    for (name, weights) in [("encrypted", &encrypted), ("clear", &clear)] {
        let right = unseen.iter().filter(|sample| margin(sample, weights) > 0.0).count();
        println!("trained on {name} data: {right} of {} unseen digits are right", unseen.len());
    }
    let gap = encrypted.iter().zip(&clear).map(|(x, y)| (x - y).abs()).fold(0.0, f64::max);
    println!("the weights differ by at most {gap:.4}");
    Ok(())
}
