//! The contestants take turns, so that a change in the machine's load meets them all. Times
//! include the key switch, and every result is decrypted and checked.

use std::error::Error;
use std::time::Duration;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 9;

/// Evaluates a batch of ANDs; returns the time that took and the decrypted outputs.
type Evaluate = Box<dyn FnMut() -> Result<(Duration, Vec<bool>)>>;

pub struct Contestant {
    pub name: String,
    /// Its batch is [`inputs`] of this many gates.
    pub gates: usize,
    pub evaluate: Evaluate,
}

/// The left and right inputs of a batch, which goes through the truth table.
pub fn inputs(gates: usize) -> [Vec<bool>; 2] {
    [1, 2].map(|bit| (0..gates).map(|row| row & bit == 0).collect())
}

impl Contestant {
    fn play(&mut self) -> Result<Duration> {
        let [xs, ys] = inputs(self.gates);
        let (time, outputs) = (self.evaluate)()?;
        if !outputs.into_iter().eq(xs.iter().zip(&ys).map(|(x, y)| x & y)) {
            return Err(format!("{} gave a wrong bit", self.name).into());
        }
        Ok(time)
    }
}

/// Plays all rounds, and prints a row for each contestant.
pub fn run(title: &str, mut contestants: Vec<Contestant>) -> Result<()> {
    let mut times = vec![Vec::new(); contestants.len()];
    for _ in 0..ROUNDS {
        for (contestant, times) in contestants.iter_mut().zip(&mut times) {
            times.push(contestant.play()?.as_secs_f64() * 1e3);
        }
    }
    println!("{title}; median of {ROUNDS} rounds");
    println!("{:<56}{:>6}{:>10}{:>8}{:>10}", "", "gates", "ms", "IQR", "a second");
    for (Contestant { name, gates, .. }, mut times) in contestants.into_iter().zip(times) {
        times.sort_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quartile| times[(ROUNDS - 1) * quartile / 4]);
        let (spread, rate) = (high - low, gates as f64 * 1e3 / median);
        println!("{name:<56}{gates:>6}{median:>10.2}{spread:>8.2}{rate:>10.0}");
    }
    Ok(())
}
