//! Boolean gates on batches of bits.

use oxtorus_tfhe_cpu::{GateForm, GateRow, Slot};

use crate::job::{Elementwise, Job, MAX_OPERANDS, operand_slots};
use crate::small_ints::correlated_weight;
use crate::{Bits, Error, Evaluator, Gate, Parameters, Resident, Result, Stream};

/// The noise weight of a gate's output, given those of exactly its inputs.
///
/// Nothing says which inputs share their noise, so the check assumes that all do. It always admits
/// the outputs of other gates, at the rate that the set states for a repeated input.
fn output_weight(parameters: Parameters, gate: Gate, inputs: &[&u32]) -> Result<u32> {
    let weight = |row: GateRow| {
        // XOR doubles its coefficients and its margin alike, so only their signs count.
        let terms = row.weights.iter().zip(inputs);
        correlated_weight(terms.map(|(factor, weight)| (factor.signum(), **weight)))
    };
    let noise = parameters.noise();
    let (found, output) = match GateForm::of(gate) {
        GateForm::Linear(_) => return Ok(inputs.first().map_or(0, |weight| **weight)),
        GateForm::Bootstrap(row) => (weight(row), 1),
        GateForm::Select([first, second], _) => {
            (weight(first).max(weight(second)), noise.select_weight())
        }
    };
    let repeated = 4 * noise.select_weight();
    if found > repeated.into() && found > noise.and_budget().into() {
        return Err(Error::TooNoisy { budget: noise.and_budget().max(repeated), found });
    }
    Ok(output)
}

fn check_arity(gate: Gate, found: usize) -> Result<()> {
    if found == gate.arity() { Ok(()) } else { Err(Error::WrongArity { gate, found }) }
}

fn uniform<E: Elementwise>(on: &E, gate: Gate, inputs: &[&E::Held<Bits>]) -> Result<E::Held<Bits>> {
    check_arity(gate, inputs.len())?;
    let len = E::first_len(inputs)?;
    let weight = output_weight(on.key().parameters, gate, &on.labels(len, inputs)?)?;
    on.execute(&Job::gate(len, gate), inputs, weight)
}

fn mixed<E: Elementwise>(
    on: &E,
    gates: &[Gate],
    inputs: &[&E::Held<Bits>],
) -> Result<E::Held<Bits>> {
    let weights = on.labels(gates.len(), inputs)?;
    let mut kinds = Vec::new();
    let mut weight = 0;
    for &gate in gates {
        if !kinds.contains(&gate) {
            kinds.push(gate);
            let too_few = Error::WrongArity { gate, found: inputs.len() };
            let weights = weights.get(..gate.arity()).ok_or(too_few)?;
            weight = weight.max(output_weight(on.key().parameters, gate, weights)?);
        }
    }
    let read = kinds.iter().map(|gate| gate.arity()).max().unwrap_or(0);
    on.execute(&Job::mixed(gates), &inputs[..read], weight)
}

macro_rules! named_gates {
    ($bits:ty: $($name:ident($($input:ident),+) = $gate:ident,)*) => {$(
        #[doc = concat!("[`Gate::", stringify!($gate), "`] on each element.")]
        pub fn $name(&self, $($input: &$bits),+) -> Result<$bits> {
            self.gate(Gate::$gate, &[$($input),+])
        }
    )*};
}

macro_rules! gate_methods {
    ($type:ty, $bits:ty) => {
        /// # Gates
        /// Element i of a result comes from element i of each input. Inputs may be the same batch.
        impl $type {
            /// One kind of gate on a whole batch. It takes as many inputs as the gate has.
            pub fn gate(&self, gate: Gate, inputs: &[&$bits]) -> Result<$bits> {
                uniform(self, gate, inputs)
            }

            /// A gate of its own for each element, all in one batch. Each gate reads the first
            /// inputs, as many as it has.
            pub fn gates(&self, gates: &[Gate], inputs: &[&$bits]) -> Result<$bits> {
                mixed(self, gates, inputs)
            }

            /// Public bits in the form of ciphertexts. They hide nothing.
            pub fn constant(&self, bits: &[bool]) -> Result<$bits> {
                let gate = |&bit| if bit { Gate::True } else { Gate::False };
                self.gates(&bits.iter().map(gate).collect::<Vec<_>>(), &[])
            }

            named_gates! { $bits:
                and(x, y) = And, and_ny(x, y) = AndNY, and_yn(x, y) = AndYN, nand(x, y) = Nand,
                or(x, y) = Or, or_ny(x, y) = OrNY, or_yn(x, y) = OrYN, nor(x, y) = Nor,
                xor(x, y) = Xor, xnor(x, y) = Xnor,
                mux(s, x, y) = Mux, nmux(s, x, y) = NMux,
                not(x) = Not, copy(x) = Copy,
            }
        }
    };
}

gate_methods!(Evaluator, Bits);
gate_methods!(Stream, Resident<Bits>);

/// An input of [`Stream::gate_into`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// The batch that the gate overwrites, as it was before.
    Output,
    /// Another batch.
    Input(&'a Resident<Bits>),
}

impl Stream {
    /// [`Self::gate`] into a batch that exists, which the gate may also read.
    ///
    /// If it is cancelled, or the CPU runs out of memory, `output` may be left part old and part new.
    ///
    /// ```
    /// # use oxtorus::{Backend, ClientKey, Evaluator, Gate, Operand::*, params};
    /// # let client = ClientKey::generate(params::TOY)?;
    /// # let stream = Evaluator::new(&client.server_key(), &Backend::cpu())?.stream()?;
    /// let mut x = stream.upload(&client.encrypt_bits(&[true, false]))?;
    /// let y = stream.upload(&client.encrypt_bits(&[true, true]))?;
    /// stream.gate_into(&mut x, Gate::Xor, &[Output, Input(&y)])?; // x ^= y
    /// assert_eq!(client.decrypt_bits(&stream.download(&x)?.wait()?)?, [false, true]);
    /// # Ok::<(), oxtorus::Error>(())
    /// ```
    pub fn gate_into(
        &self,
        output: &mut Resident<Bits>,
        gate: Gate,
        inputs: &[Operand],
    ) -> Result<()> {
        check_arity(gate, inputs.len())?;
        let (mut operands, mut slots) = (vec![&*output], Vec::new());
        let mut buffers = Vec::with_capacity(MAX_OPERANDS);
        for input in inputs {
            let (operand, slot) = match *input {
                Operand::Output => (&*output, Slot::output(0)),
                Operand::Input(bits) => {
                    buffers.push(&bits.buffer);
                    (bits, operand_slots(0)[buffers.len() - 1])
                }
            };
            operands.push(operand);
            slots.push(slot);
        }
        let len = output.len();
        let weight =
            output_weight(self.key().parameters, gate, &self.labels(len, &operands)?[1..])?;
        let job = Job::uniform(len, |builder| builder.gate(0, gate, &slots));
        // A run that ends early leaves ciphertexts of both weights.
        output.label = output.label.max(weight);
        self.enqueue(&job, &buffers, &mut output.buffer)?;
        output.label = weight;
        Ok(())
    }
}
