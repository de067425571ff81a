//! Sums of small integers, and programmable bootstrapping.

use oxtorus_tfhe_cpu::{LOOKUP_OFFSET, ProgramBuilder, Sum, encode_message};

use crate::job::{Elementwise, Job, MAX_OPERANDS, operand_slots};
use crate::small_ints::{Bounds, check_value, check_weight};
use crate::{Evaluator, Resident, Result, SmallInts, Stream};

/// A function from 0 to 15 into 0 to 15, which one bootstrap applies to a small integer.
///
/// ```
/// # use oxtorus::{Backend, ClientKey, Evaluator, Table, params};
/// let client = ClientKey::generate(params::LUT_128)?;
/// let server = Evaluator::new(&client.server_key(), &Backend::cpu())?;
/// let x = client.encrypt_small(&[2, 3], 3)?;
/// let y = client.encrypt_small(&[3, 3], 3)?;
///
/// let both = server.sum(&[(4, &x), (1, &y)], 0)?;
/// let product = server.lookup(&both, &Table::from_fn(|both| (both / 4) * (both % 4))?)?;
/// assert_eq!(client.decrypt_small(&product)?, [6, 9]);
/// # Ok::<(), oxtorus::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table([u8; 16]);

impl Table {
    /// The table that maps i to `entries[i]`.
    pub fn new(entries: [u8; 16]) -> Result<Self> {
        for (index, entry) in entries.into_iter().enumerate() {
            check_value(|| format!("table entry {index}"), entry.into(), SmallInts::MAX)?;
        }
        Ok(Self(entries))
    }

    /// The table of `function`, which is called on 0 to 15.
    pub fn from_fn(mut function: impl FnMut(u8) -> u8) -> Result<Self> {
        Self::new(std::array::from_fn(|index| function(index as u8)))
    }

    /// The image of each of 0 to 15.
    pub fn entries(&self) -> [u8; 16] {
        self.0
    }

    fn emit(&self, builder: &mut ProgramBuilder, slot: u32) {
        let terms = [(operand_slots(slot)[0], 1)];
        builder.bootstrap(slot, Sum::new(&terms, LOOKUP_OFFSET), &self.0.map(encode_message));
    }
}

type Held<E> = <E as Elementwise>::Held<SmallInts>;

fn sum<E: Elementwise>(on: &E, terms: &[(i32, &Held<E>)], constant: u8) -> Result<Held<E>> {
    let (factors, operands): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
    let len = E::first_len(&operands)?;
    let labelled: Vec<_> = factors.into_iter().zip(on.labels(len, &operands)?).collect();
    let bounds = Bounds::of_sum(on.key().parameters, &labelled, constant)?;

    let pass = |terms: &[(i32, &Held<E>)], constant| {
        let (factors, operands): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
        let terms: Vec<_> = operand_slots(0).into_iter().zip(factors).collect();
        let job = Job::uniform(len, |builder| builder.linear(0, Sum::new(&terms, constant)));
        on.execute(&job, &operands, bounds.clone())
    };
    // A long sum takes several passes. Those before the last may wrap around the torus.
    let (first, rest) = terms.split_at(terms.len().min(MAX_OPERANDS));
    rest.chunks(MAX_OPERANDS - 1).try_fold(pass(first, encode_message(constant))?, |total, next| {
        pass(&[&[(1, &total)], next].concat(), 0)
    })
}

fn look_up<E: Elementwise>(
    on: &E,
    input: &Held<E>,
    tables: &[Table],
    job: &Job,
) -> Result<Held<E>> {
    let bounds = on.labels(job.len(), &[input])?[0];
    check_weight(on.key().parameters, bounds.weight.into())?;
    let reachable = tables.iter().flat_map(|table| &table.0[..=bounds.largest.into()]);
    let largest = reachable.copied().max().unwrap_or(0);
    on.execute(job, &[input], Bounds { largest, weight: 1, ancestry: bounds.ancestry.clone() })
}

macro_rules! lookup_methods {
    ($type:ty, $ints:ty) => {
        /// # Small integers
        /// Element i of a result comes from element i of each operand.
        impl $type {
            /// Σ factor · operand + `constant`, without a bootstrap.
            ///
            /// It is an error if some values of the operands would take the sum out of 0 to 15, or
            /// if its noise weight would be too high for a lookup.
            pub fn sum(&self, terms: &[(i32, &$ints)], constant: u8) -> Result<$ints> {
                sum(self, terms, constant)
            }

            /// `x + y`, as by [`Self::sum`].
            pub fn add(&self, x: &$ints, y: &$ints) -> Result<$ints> {
                self.sum(&[(1, x), (1, y)], 0)
            }

            /// `factor · x`, as by [`Self::sum`].
            pub fn scale(&self, x: &$ints, factor: u8) -> Result<$ints> {
                self.sum(&[(factor.into(), x)], 0)
            }

            /// Applies `table` to every element, in one bootstrap each. The result has weight 1.
            pub fn lookup(&self, x: &$ints, table: &Table) -> Result<$ints> {
                let job = Job::uniform(x.len(), |builder| table.emit(builder, 0));
                look_up(self, x, &[*table], &job)
            }

            /// [`Self::lookup`] with a table of its own for each element.
            pub fn lookup_each(&self, x: &$ints, tables: &[Table]) -> Result<$ints> {
                let job = Job::each(tables, |builder, table, slot| table.emit(builder, slot));
                look_up(self, x, tables, &job)
            }
        }
    };
}

lookup_methods!(Evaluator, SmallInts);
lookup_methods!(Stream, Resident<SmallInts>);
