//! Weighted sums of ciphertexts: the linear part of every gate.

use bytemuck::{Pod, Zeroable};
use oxtorus_device::{Global, Kernel, Memory, block, kernel, thread};

use crate::torus::Word;

/// Just enough to cover 1,025 words in two rounds.
const THREADS: u32 = 544;

/// The buffers that terms can name.
pub const SOURCES: usize = 5;

/// One sum.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Row {
    /// Added to the body; top-aligned.
    pub constant: u64,
    /// The index of its first term.
    pub first_term: u32,
    /// The number of its terms.
    pub terms: u32,
    /// The slot that it is written to.
    pub slot: u32,
    /// The table that a rotation of it applies.
    pub table: u32,
}

/// One ciphertext of a sum.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Term {
    /// The index of its buffer.
    pub source: u32,
    /// Its slot there.
    pub slot: u32,
    /// Its coefficient.
    pub weight: i32,
}

/// Ciphertexts by slot and instance, from some slot and instance on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Slots {
    /// Starts at the first instance of `first_slot`.
    pub words: Global<u8>,
    /// The lowest slot in `words`.
    pub first_slot: u32,
    /// The ciphertexts from one slot to the next.
    pub stride: u32,
}

/// One block computes one row for one instance.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Combine {
    /// The sums.
    pub rows: Global<Row>,
    /// Their terms.
    pub terms: Global<Term>,
    /// What they read. A row may read the slot that it writes, but no other row's.
    pub sources: [Slots; SOURCES],
    /// What they write.
    pub target: Slots,
    /// The instances of each row.
    pub instances: u32,
    /// The words of a ciphertext.
    pub width: u32,
    /// The bits of a constant that lie below the ciphertexts' torus, and are dropped.
    pub padding_bits: u32,
}

/// The kernel for words of `bits` bits.
pub const fn kernel(bits: u32) -> Kernel<Combine> {
    match bits {
        64 => kernel!(combine_64(Combine), threads = THREADS, blocks = 2, combine::<u64>),
        _ => kernel!(combine_32(Combine), threads = THREADS, blocks = 2, combine::<u32>),
    }
}

fn combine<W: Word>(job: &Combine) {
    let (row, instance) =
        (job.rows.read_constant(block() / job.instances), block() % job.instances);
    let ciphertext = |slots: Slots, slot: u32| {
        slots.words.cast::<W>().row((slot - slots.first_slot) * slots.stride + instance, job.width)
    };
    let constant = row.constant & u64::MAX << job.padding_bits;
    for word in (thread()..job.width).step_by(THREADS as usize) {
        let mut sum = W::from_top(if word == job.width - 1 { constant } else { 0 });
        for index in 0..row.terms {
            let term = job.terms.read_constant(row.first_term + index);
            // An index known only at run time would move the arguments to local memory.
            let mut source = job.sources[0];
            for other in 1..SOURCES {
                if term.source == other as u32 {
                    source = job.sources[other];
                }
            }
            sum = sum.plus(ciphertext(source, term.slot).read(word).times(term.weight));
        }
        ciphertext(job.target, row.slot).write(word, sum);
    }
}
