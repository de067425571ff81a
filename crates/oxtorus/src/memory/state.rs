//! Stored memories in the state of a run. docs/internals/file-format.md gives the bytes.
//!
//! A state is [`Bits`](crate::Bits), so that it can be kept, cut and moved like any other. Each
//! instance has the flip-flops that are gates, and then bytes that only fill the room of further
//! ciphertexts: a header, and the rows of the memories.

use oxtorus_circuit::map::memory::Memories;
use oxtorus_tfhe_cpu::memory::TRLWE;
use oxtorus_tfhe_cpu::{Batch, Shape};

use super::banks::Banks;
use super::graph::Poly;
use crate::processor::Buffer;
use crate::{Error, KeyId, Result};

/// The noise weight that marks such a state. No gate accepts it.
pub(crate) const PACKED_STATE: u32 = u32::MAX;

/// The name of the layout, and the cycles so far.
const HEADER: Shape = Shape { dimension: 2, torus_bits: 64 };

/// The layout of one instance's state.
#[derive(Clone, Copy)]
pub(crate) struct PackedState {
    shape: Shape,
    flip_flops: usize,
    rows: usize,
    /// Tells apart the states of different mappings.
    name: [u8; 16],
}

impl PackedState {
    /// `None` if no memory is stored.
    pub fn of(memories: &Memories, shape: Shape) -> Option<Self> {
        let mut sizes = vec![memories.kept_flip_flops.len()];
        for (bank, stored) in memories.stored() {
            sizes.extend([
                bank.layout.words,
                bank.layout.width,
                stored.refreshed,
                stored.flip_flops.len(),
            ]);
            sizes.extend(stored.flip_flops.iter().flat_map(|&(cell, flip_flop)| [cell, flip_flop]));
        }
        let sizes = Vec::from_iter(sizes.into_iter().flat_map(|size| (size as u64).to_le_bytes()));
        let rows = memories.stored().map(|(bank, _)| bank.layout.ciphertexts()).sum();
        let (flip_flops, name) = (memories.kept_flip_flops.len(), KeyId::of(&[&sizes]).to_bytes());
        (rows > 0).then_some(Self { shape, flip_flops, rows, name })
    }

    /// In ciphertexts.
    pub fn width(&self) -> usize {
        self.flip_flops + (HEADER.bytes() + self.row_bytes()).div_ceil(self.shape.bytes())
    }

    fn row_bytes(&self) -> usize {
        self.rows * TRLWE.bytes()
    }

    /// Where the header of a value starts.
    fn start(&self, value: usize) -> usize {
        (value * self.width() + self.flip_flops) * self.shape.bytes()
    }

    /// Gives each instance the memories of one value of `state`. It waits for the headers.
    pub fn load(
        &self,
        banks: &mut Banks,
        state: &Buffer,
        value: impl Fn(usize) -> usize,
    ) -> Result<()> {
        let (ring, memories) = (banks.ring, banks.memories());
        let mut headers = ring.allocate(HEADER, banks.instances.len())?;
        for (instance, own) in banks.instances.iter_mut().enumerate() {
            let (start, mut rows) = (self.start(value(instance)), ring.allocate(TRLWE, self.rows)?);
            let end = start + HEADER.bytes();
            ring.copy_bytes(state, start..end, &mut headers, instance * HEADER.bytes())?;
            ring.copy_bytes(state, end..end + self.row_bytes(), &mut rows, 0)?;
            let mut rows = Poly::all(rows).into_iter();
            for (bank, _) in memories.stored() {
                own.versions
                    .insert(bank.first, rows.by_ref().take(bank.layout.ciphertexts()).collect());
            }
        }
        let headers = ring.pacer.queue.download(&headers)?.wait()?;
        for (own, header) in
            banks.instances.iter_mut().zip(headers.as_bytes().chunks(HEADER.bytes()))
        {
            let cycles = header.strip_prefix(&self.name).ok_or(Error::ForeignState)?;
            own.cycles = u64::from_le_bytes(cycles.try_into().expect("a word follows the name"));
        }
        Ok(())
    }

    /// Writes the memories of all instances to the values of `state` from `first_value` on.
    pub fn store(&self, banks: &Banks, state: &mut Buffer, first_value: usize) -> Result<()> {
        let (ring, size) = (banks.ring, HEADER.bytes());
        let padding =
            (self.width() - self.flip_flops) * self.shape.bytes() - size - self.row_bytes();
        let mut headers = Batch::zeroed(HEADER, banks.instances.len());
        for (header, own) in headers.as_bytes_mut().chunks_mut(size).zip(&banks.instances) {
            header.copy_from_slice(&[&self.name[..], &own.cycles.to_le_bytes()].concat());
        }
        let headers = ring.pacer.queue.upload(&headers, 0..headers.len())?;
        let zeros = ring.pacer.queue.upload(&Batch::zeroed(self.shape, 1), 0..1)?;
        for instance in 0..banks.instances.len() {
            let (start, rows) = (self.start(first_value + instance), banks.stored_rows(instance)?);
            ring.copy_bytes(&headers, instance * size..(instance + 1) * size, state, start)?;
            ring.copy_bytes(&rows, 0..self.row_bytes(), state, start + size)?;
            ring.copy_bytes(&zeros, 0..padding, state, start + size + self.row_bytes())?;
        }
        Ok(())
    }
}
