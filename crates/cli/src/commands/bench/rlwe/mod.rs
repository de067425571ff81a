//! Rows for BFV, BGV and CKKS, at the top level. No two elements of a batch are alike.

mod bootstrap;
mod bootstrap_steps;
mod calls;
mod stages;
mod values;

use oxtorus_rlwe::Parameters;
use oxtorus_rlwe_cpu::Form;
use serde_json::json;

use super::case::{Case, Scope};
use super::harness::Harness;
use super::{Bench, Engine};
use crate::failure::{Failure, Result, refuse};
use calls::Calls;
use stages::Stages;

/// `encrypt` and `decrypt` are operations of the TFHE sets too.
pub const OPS: &[&str] =
    &["encode", "add", "mul-relin", "rotate", "rescale", "ntt", bootstrap::OP, bootstrap_steps::OP];

const ROWS: [(&str, Scope); 10] = [
    ("encode", Scope::WithTransfers),
    ("encrypt", Scope::Resident),
    ("encrypt", Scope::WithTransfers),
    ("decrypt", Scope::Resident),
    ("decrypt", Scope::WithTransfers),
    ("add", Scope::Resident),
    ("mul-relin", Scope::Resident),
    ("rotate", Scope::Resident),
    ("rescale", Scope::Resident),
    ("ntt", Scope::Resident),
];

/// These need a set with levels and a special prime.
const DEEP_OPS: [&str; 3] = ["mul-relin", "rotate", "rescale"];

/// The sets that are timed when the options name neither sets nor operations.
const HEADLINE_SETS: [&str; 3] = ["bfv-seal-8192", "bgv-seal-8192", "ckks-seal-8192"];

/// A GPU's batch has operands of about this size, which no card's cache holds.
const GPU_BATCH_BYTES: usize = 128 << 20;
const LEAST_GPU_BATCH: usize = 8;

pub fn is_set(name: &str) -> bool {
    Parameters::PRESETS.iter().any(|set| set.eq_ignore_ascii_case(name))
}

/// A bootstrap's keys take gigabytes and each run seconds, so the CPU too must be asked for by name.
pub fn check(options: &Bench) -> Result {
    let is_implied = options.backend.is_empty() && names_bootstrap(options);
    if is_implied && !options.engines().contains(&Engine::Gpu) {
        refuse!("found no GPU to bootstrap on; --backend cpu times the CPU, which takes minutes");
    }
    Ok(())
}

fn names_bootstrap(options: &Bench) -> bool {
    options.names(bootstrap::OP) || options.names(bootstrap_steps::OP)
}

pub fn run(harness: &mut Harness) -> Result {
    let options = harness.options;
    let is_chosen = |set: &&str| match &options.params[..] {
        [] => options.is_narrowed() || HEADLINE_SETS.contains(set),
        names => names.iter().any(|name| name.eq_ignore_ascii_case(set)),
    };
    Parameters::PRESETS
        .iter()
        .copied()
        .filter(is_chosen)
        .try_for_each(|name| time_set(harness, name))
}

fn time_set(harness: &mut Harness, name: &str) -> Result {
    let (options, parameters) =
        (harness.options, Parameters::preset(name).map_err(Failure::other)?);
    let applies = |op| parameters.top_level() > 0 || !DEEP_OPS.contains(&op);
    let rows: Vec<_> =
        ROWS.into_iter().filter(|&(op, _)| options.wants(op) && applies(op)).collect();
    let mut engines = options.engines();
    engines.retain(|engine| matches!(engine, Engine::Gpu | Engine::Cpu));
    let is_named = names_bootstrap(options);
    let bootstraps = (is_named || !options.is_narrowed()) && parameters.bootstrap_level().is_some();
    if (rows.is_empty() && !bootstraps) || engines.is_empty() {
        return Ok(());
    }
    let mut description = description(&parameters);
    for engine in engines {
        if bootstraps && (engine.is_gpu() || is_named) {
            description[bootstrap::OP] = bootstrap::time(harness, name, &parameters, engine)?;
        }
        if rows.is_empty() {
            continue;
        }
        let calls = Calls::new(options, &parameters, engine)?;
        let stages = Stages::new(options, &parameters, engine)?;
        let sizes =
            [if engine.is_gpu() { gpu_batch(&parameters) } else { rayon::current_num_threads() }];
        for &(op, scope) in &rows {
            let is_stage = matches!((op, scope), ("ntt" | "encrypt" | "decrypt", Scope::Resident));
            // Nothing is transferred to the CPU, so there a user's call is the one row.
            if !engine.is_gpu() && is_stage && op != "ntt" {
                continue;
            }
            let scope = if engine.is_gpu() { scope } else { Scope::Resident };
            harness.sweep(&sizes, |harness, batch| {
                let case = Case::new(op, name, engine, scope, batch);
                if is_stage { stages.time(harness, case) } else { calls.time(harness, case) }
            })?;
        }
    }
    harness.describe(name, description)
}

fn gpu_batch(parameters: &Parameters) -> usize {
    let fresh = parameters.shape(1, 2, parameters.basis(parameters.top_level()), Form::Ntt);
    GPU_BATCH_BYTES.div_ceil(fresh.bytes()).next_multiple_of(LEAST_GPU_BATCH)
}

fn description(parameters: &Parameters) -> serde_json::Value {
    let top = parameters.basis(parameters.top_level());
    json!({
        "scheme": parameters.scheme().to_string(),
        "degree": parameters.degree(),
        "word_bits": parameters.word_bits(),
        "primes": top.limbs(),
        "special_primes": parameters.key_basis().special,
        "log_q": parameters.log_modulus(top).round() as u32,
        "log_pq": parameters.modulus_bits(),
        "plain_modulus": parameters.plain_modulus(),
    })
}
