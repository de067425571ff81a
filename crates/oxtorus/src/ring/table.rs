//! Public tables of up to 16 input bits and any number of output bits.

use std::fmt;
use std::sync::Arc;

use oxtorus_circuit::map::memory::Layout;
use oxtorus_tfhe_cpu::memory::DEGREE;
use oxtorus_threads::concurrently;

use super::calls::{RingStream, enter};
use crate::evaluator::chunks;
use crate::memory::{Graph, Poly, Steer, public_rows, read};
use crate::{Bits, Error, Evaluator, Resident, Result};

/// The TRLWE ciphertexts that the lookups of one piece may work in, 1 GiB.
const WORKING_ROWS: usize = 1 << 15;

/// About as many of them as the circuit bootstrap of one input bit works in.
const ROWS_AN_INPUT: usize = 28;

/// A public function from a few bits to any number, which an evaluator with a memory key applies at
/// the cost of one circuit bootstrap for each input bit and one bootstrap for each output bit.
///
/// ```
/// # use oxtorus::{Backend, ClientKey, Evaluator, params};
/// # let client = ClientKey::generate(params::TOY)?;
/// # let server = Evaluator::new(&client.server_key(), &Backend::auto())?;
/// # let server = server.with_memory_key(&client.memory_key()?)?;
/// use oxtorus::ring::WideTable;
///
/// let is_one_two_or_three = WideTable::new(12, 3, |x, bit| x.count_ones() as usize == bit + 1)?;
/// let x = client.encrypt_bits(&Vec::from_iter((0..12).map(|bit| 0x801 >> bit & 1 == 1)));
/// let y = server.lookup_wide(&is_one_two_or_three, &x)?;
/// assert_eq!(client.decrypt_bits(&y)?, [false, true, false]);
/// # Ok::<(), oxtorus::Error>(())
/// ```
#[derive(Clone)]
pub struct WideTable {
    layout: Layout,
    rows: Arc<oxtorus_tfhe_cpu::Batch>,
}

impl WideTable {
    /// The most input bits.
    pub const MAX_INPUTS: usize = 16;

    /// `bit(x, i)` is bit i of the result for x. A table takes 16 to 32 bytes for each of its bits.
    pub fn new(inputs: usize, outputs: usize, bit: impl Fn(usize, usize) -> bool) -> Result<Self> {
        if !(1..=Self::MAX_INPUTS).contains(&inputs) || !(1..=u32::MAX as usize).contains(&outputs)
        {
            return Err(Error::TableShape { inputs, outputs });
        }
        let layout = Layout { words: 1 << inputs, width: outputs, packed_bits: DEGREE };
        let cells = (0..layout.words).flat_map(|x| (0..outputs).map(move |index| (x, index)));
        Ok(Self {
            layout,
            rows: public_rows(&layout, cells.map(|(x, index)| bit(x, index)))?.into(),
        })
    }

    /// The bits of an argument.
    pub fn inputs(&self) -> usize {
        self.layout.address_bits()
    }

    /// The bits of a result.
    pub fn outputs(&self) -> usize {
        self.layout.width
    }

    fn count_arguments(&self, bits: usize) -> Result<usize> {
        let width = self.inputs();
        bits.is_multiple_of(width)
            .then_some(bits / width)
            .ok_or(Error::ValueWidth { width, found: bits })
    }
}

impl fmt::Debug for WideTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WideTable({} bits to {})", self.inputs(), self.outputs())
    }
}

impl RingStream<'_> {
    /// [`Evaluator::lookup_wide`] on this stream.
    pub fn lookup(&self, table: &WideTable, arguments: &Resident<Bits>) -> Result<Resident<Bits>> {
        self.check_bits(arguments)?;
        let count = table.count_arguments(arguments.len())?;
        let (layout, inputs, outputs) = (&table.layout, table.inputs(), table.outputs());
        let each = layout.ciphertexts() + ROWS_AN_INPUT * inputs + outputs;
        let buffer = self.with_ring(|ring| {
            let queue = ring.pacer.queue;
            let mut results = queue.allocate(count.saturating_mul(outputs))?;
            let rows = Poly::all(queue.upload(&table.rows, 0..table.rows.len())?);
            for piece in chunks(0..count, WORKING_ROWS / each) {
                let small = enter(ring, arguments, piece.start * inputs..piece.end * inputs)?;
                let selectors =
                    ring.selector_rows(&ring.rotate_all(&small, small.len())?, small.len())?;
                let spectra = Arc::new(ring.transform(&selectors)?);
                let steer =
                    |index| Steer::Secret { spectra: spectra.clone(), index, inverted: false };
                let steers = Vec::from_iter((0..small.len()).map(steer));

                let mut graph = Graph::new(*ring);
                let rows = graph.given(&rows);
                let words =
                    steers.chunks(inputs).map(|address| read(&mut graph, layout, &rows, address));
                let words = Vec::from_iter(words);
                let value = graph.evaluate(&mut words.iter().flatten().copied())?;
                let words = Vec::from_iter(
                    words.iter().map(|word| Vec::from_iter(word.iter().copied().map(&value))),
                );
                let bits = words.iter().flat_map(|word| {
                    (0..outputs).map(|bit| word[bit / DEGREE].operand(-((bit % DEGREE) as isize)))
                });
                let bits = ring.leave(&ring.key_switch(&ring.extract(&Vec::from_iter(bits))?)?)?;
                queue.copy(&bits, 0..bits.len(), &mut results, piece.start * outputs)?;
            }
            Ok(results)
        })?;
        Ok(Resident { key: arguments.key, buffer, label: 1 })
    }
}

impl Evaluator {
    /// Applies a table to each argument. Arguments and results are laid out as a port's values are:
    /// one after the other, lowest bit first. It needs a [memory key](Self::with_memory_key).
    pub fn lookup_wide(&self, table: &WideTable, arguments: &Bits) -> Result<Bits> {
        let (count, width) = (table.count_arguments(arguments.len())?, table.inputs());
        // With no arguments, one empty share still checks the keys.
        let shares = self.shares(count).map(|(_, share)| share).chain((count == 0).then_some(0..0));
        let parts = concurrently(shares.enumerate(), |(device, share)| {
            let stream = self.stream_on(device)?;
            let own = stream.upload(&arguments.slice(share.start * width..share.end * width)?)?;
            stream.download(&stream.ring()?.lookup(table, &own)?)?.wait()
        })?;
        Bits::concat(&Vec::from_iter(&parts))
    }
}
