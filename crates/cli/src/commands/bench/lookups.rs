//! Rows for 4-bit lookups, with a random table for each element.

use oxtorus::Table;
use oxtorus::params::MessageKind;
use rand::RngExt;

use super::harness::{Harness, mismatches, sample};
use super::setup::{Setup, batch_sizes};
use super::{Engine, Suite};
use crate::failure::Result;

const OP: &str = "lut4";

pub const SUITE: Suite = Suite {
    ops: &[OP],
    applies: |options, set, _| options.wants(OP) && set.message() == MessageKind::Nibble,
    run,
};

fn run(harness: &mut Harness, setup: &Setup) -> Result {
    let detailed = setup.engine == Engine::Gpu || harness.options.names(OP);
    let sizes = batch_sizes(setup.engine, setup.server.wave(), detailed);
    for scope in setup.scopes(harness.options, OP) {
        harness.sweep(&sizes, |harness, batch| {
            let values: Vec<u8> = sample(batch, 0, |rng| rng.random_range(0..16));
            let tables = sample(batch, 1, |rng| Table::from_fn(|_| rng.random_range(0..16)));
            let tables = tables.into_iter().collect::<oxtorus::Result<Vec<_>>>()?;
            let image = |(table, &value): (&Table, &u8)| table.entries()[usize::from(value)];
            let expected: Vec<_> = tables.iter().zip(&values).map(image).collect();
            setup.measure(
                harness,
                setup.case(OP, scope, batch),
                &[setup.client.encrypt_small(&values, 15)?],
                |server, inputs| server.lookup_each(inputs[0], &tables),
                |stream, inputs| stream.lookup_each(inputs[0], &tables),
                |output| Ok(mismatches(&setup.client.decrypt_small(output)?, &expected)),
            )
        })?;
    }
    Ok(())
}
