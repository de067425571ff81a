//! The contestants on one core, beside the `boolean` module of tfhe-rs.

use cpu_time::ProcessTime;
use oxtorus::{Backend, ClientKey, Evaluator, Gate, Parameters, params};
use tfhe::boolean::parameters as their_sets;
use tfhe::boolean::prelude::{self as theirs, BinaryBooleanGates};

use crate::contest::{Contestant, Result, inputs};

pub const TITLE: &str = "AND on one core, in the process's CPU time";

pub fn all() -> Result<Vec<Contestant>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    Ok(vec![
        tfhe_rs("DEFAULT_PARAMETERS", &their_sets::DEFAULT_PARAMETERS),
        tfhe_rs("DEFAULT_PARAMETERS_KS_PBS", &their_sets::DEFAULT_PARAMETERS_KS_PBS),
        tfhe_rs(
            "2_POW_MINUS_165_KS_PBS",
            &their_sets::PARAMETERS_ERROR_PROB_2_POW_MINUS_165_KS_PBS,
        ),
        ours(params::BOOL_128, 128)?,
        ours(params::BOOL_128, 1)?,
        ours(params::BOOL_128_LATENCY, 128)?,
        ours(params::BOOL_128_LATENCY, 1)?,
    ])
}

fn ours(set: Parameters, gates: usize) -> Result<Contestant> {
    let client = ClientKey::generate(set)?;
    let server = Evaluator::new(&client.server_key(), &Backend::cpu())?;
    let [xs, ys] = inputs(gates).map(|bits| client.encrypt_bits(&bits));
    let evaluate = move || {
        let start = ProcessTime::now();
        let output = server.gate(Gate::And, &[&xs, &ys])?;
        Ok((start.elapsed(), client.decrypt_bits(&output)?))
    };
    Ok(Contestant { name: format!("oxtorus {set}"), gates, evaluate: Box::new(evaluate) })
}

/// tfhe-rs has no batched Boolean gate, so its gates run one after another.
fn tfhe_rs(name: &str, set: &theirs::BooleanParameters) -> Contestant {
    const GATES: usize = 16;
    let client = theirs::ClientKey::new(set);
    let server = theirs::ServerKey::new(&client);
    let [xs, ys]: [Vec<_>; 2] =
        inputs(GATES).map(|bits| bits.into_iter().map(|bit| client.encrypt(bit)).collect());
    let evaluate = move || {
        let start = ProcessTime::now();
        let outputs: Vec<_> = xs.iter().zip(&ys).map(|(x, y)| server.and(x, y)).collect();
        Ok((start.elapsed(), outputs.iter().map(|output| client.decrypt(output)).collect()))
    };
    Contestant { name: format!("tfhe-rs {name}"), gates: GATES, evaluate: Box::new(evaluate) }
}
