//! SHAKE256 and SHA3-512 (FIPS 202), each in the registers of one thread.

use oxtorus_device::{Global, Memory, opaque};

const ROUNDS: usize = 24;
const SHAKE256_RATE: usize = 17;
const SHA3_512_RATE: usize = 9;
/// The last bit of the padding, in the last word of the rate.
const PADDING_END: u64 = 1 << 63;

/// What the step ι adds in each round, from the standard's shift register.
pub const ROUND_CONSTANTS: [u64; ROUNDS] = {
    let (mut constants, mut register, mut step) = ([0; ROUNDS], 1u64, 0);
    while step < 7 * ROUNDS {
        constants[step / 7] |= (register & 1) << ((1 << (step % 7)) - 1);
        register = (register << 1) ^ ((register >> 7) * 0x171);
        step += 1;
    }
    constants
};

/// How far the step ρ rotates word x + 5y.
const ROTATIONS: [u32; 25] = {
    let (mut rotations, mut x, mut y, mut step) = ([0; 25], 1, 0, 1);
    while step <= 24 {
        rotations[x + 5 * y] = step * (step + 1) / 2 % 64;
        (x, y) = (y, (2 * x + 3 * y) % 5);
        step += 1;
    }
    rotations
};

/// The hash functions, over a copy of [`ROUND_CONSTANTS`] on the device.
#[derive(Clone, Copy)]
pub struct Keccak(pub Global<u64>);

impl Keccak {
    /// Writes `bytes` bytes of SHAKE256 of a short `input`, and zeros to the end of the last word.
    #[inline(always)]
    pub fn xof<const WORDS: usize>(self, input: [u64; WORDS], output: Global<u64>, bytes: u32) {
        let mut state = [0; 25];
        state[..WORDS].copy_from_slice(&input);
        state[WORDS] = 0x1F;
        state[SHAKE256_RATE - 1] = PADDING_END;

        let words = bytes.div_ceil(8);
        let last_mask = u64::MAX >> (8 * (8 * words - bytes));
        for block in 0..opaque(words.div_ceil(SHAKE256_RATE as u32)) {
            self.permute(&mut state);
            let start = block * SHAKE256_RATE as u32;
            for i in 0..words.min(SHAKE256_RATE as u32) {
                if start + i < words {
                    let mask = if start + i == words - 1 { last_mask } else { u64::MAX };
                    output.skip(start).write(i, state[i as usize] & mask);
                }
            }
        }
    }

    /// SHA3-512 of `bytes` bytes, which `word` gives in order, with zeros beyond them.
    #[inline(always)]
    pub fn hash(self, bytes: u32, mut word: impl FnMut(u32) -> u64) -> ([u64; 4], [u64; 4]) {
        let mut state = [0; 25];
        let blocks = bytes / (8 * SHA3_512_RATE as u32) + 1;
        for block in 0..opaque(blocks) {
            for (i, absorbing) in state[..SHA3_512_RATE].iter_mut().enumerate() {
                let index = block * SHA3_512_RATE as u32 + i as u32;
                let padding = if index == bytes / 8 { 0x06 << (bytes % 8 * 8) } else { 0 };
                *absorbing ^= word(index) ^ padding;
            }
            if block == blocks - 1 {
                state[SHA3_512_RATE - 1] ^= PADDING_END;
            }
            self.permute(&mut state);
        }
        ([state[0], state[1], state[2], state[3]], [state[4], state[5], state[6], state[7]])
    }

    #[inline(always)]
    fn permute(self, state: &mut [u64; 25]) {
        for round in 0..opaque(ROUNDS as u32) {
            let constant = self.0.read_constant(round);
            let mut parities = [0u64; 5];
            for i in 0..25 {
                parities[i % 5] ^= state[i];
            }
            let mut moved = [0; 25];
            for i in 0..25 {
                let (x, y) = (i % 5, i / 5);
                let mixed = state[i] ^ parities[(x + 4) % 5] ^ parities[(x + 1) % 5].rotate_left(1);
                moved[y + 5 * ((2 * x + 3 * y) % 5)] = mixed.rotate_left(ROTATIONS[i]);
            }
            for i in 0..25 {
                let row = i / 5 * 5;
                state[i] = moved[i] ^ (!moved[row + (i + 1) % 5] & moved[row + (i + 2) % 5]);
            }
            state[0] ^= constant;
        }
    }
}
