//! Keccak-256, and Plonky3's padding-free sponge of Keccak-f\[1600\]. A state has the low halves of the
//! permutation's 64-bit words and then their high halves, so that joining them is one flat loop.

use super::message::{BlockHash, DIGEST_WORDS, LANES, Words};
use crate::Simd;
use crate::cpu::lanes::{unrolled, vectorized};

const RATE: usize = 34;

/// The left rotation of word x + 5y, by y and x.
const RHO: [[u32; 5]; 5] = [
    [0, 1, 62, 28, 27],
    [36, 44, 6, 55, 20],
    [3, 10, 43, 25, 39],
    [41, 45, 15, 21, 8],
    [18, 2, 61, 56, 14],
];

/// Bit 2^j − 1 of each round's constant is the next output of the specification's shift register.
const IOTA: [u64; 24] = {
    let mut constants = [0; 24];
    let mut bits = 1;
    let mut step = 0;
    while step < 7 * 24 {
        constants[step / 7] |= (bits & 1) << ((1 << (step % 7)) - 1);
        bits = (bits << 1) ^ ((bits >> 7) * 0x171);
        step += 1;
    }
    constants
};

/// The permutation's words, of each lane.
type Group = [[u64; LANES]; 25];

pub(super) struct Keccak {
    pub simd: Simd,
    /// Whether input overwrites the state, and has no padding.
    pub is_raw: bool,
}

impl BlockHash for Keccak {
    fn block_words(&self) -> usize {
        RATE
    }

    fn start(&self, state: &mut [Words]) {
        state.fill([0; LANES]);
    }

    fn write(&self, state: &mut [Words], first: usize, words: &[Words]) {
        let kept = if self.is_raw { 0 } else { u32::MAX };
        for (index, new) in (first..).zip(words) {
            let old = &mut state[place(index)];
            *old = std::array::from_fn(|lane| old[lane] & kept ^ new[lane]);
        }
    }

    fn next_block(&self, state: &mut [Words], _index: usize) {
        permute(self.simd, state);
    }

    fn last_block(&self, state: &mut [Words], _index: usize, len: usize) {
        if !self.is_raw {
            if len == 4 * RATE {
                permute(self.simd, state);
            }
            self.write(state, len / 4 % RATE, &[[1 << (len % 4 * 8); LANES]]);
            self.write(state, RATE - 1, &[[1 << 31; LANES]]);
        } else if len == 0 {
            return;
        } else if len.div_ceil(4) % 2 == 1 {
            self.write(state, len.div_ceil(4), &[[0; LANES]]);
        }
        permute(self.simd, state);
        let digest: [Words; DIGEST_WORDS] = std::array::from_fn(|index| state[place(index)]);
        state[..DIGEST_WORDS].copy_from_slice(&digest);
    }
}

/// Where a state keeps a block's word.
fn place(index: usize) -> usize {
    index % 2 * 25 + index / 2
}

fn permute(simd: Simd, state: &mut [Words]) {
    let (low, high) = state.as_flattened_mut().split_at_mut(25 * LANES);
    vectorized(
        simd,
        #[inline(always)]
        || {
            let mut group: Group = [[0; LANES]; 25];
            for (word, (&low, &high)) in
                group.as_flattened_mut().iter_mut().zip(low.iter().zip(&*high))
            {
                *word = u64::from(high) << 32 | u64::from(low);
            }
            // Eight states fill AVX-512's registers, and stay there from round to round.
            for part in 0..LANES / 8 {
                for constant in IOTA {
                    for lane in 0..8 {
                        round(&mut group, 8 * part + lane, constant);
                    }
                }
            }
            for (&word, (low, high)) in group.as_flattened().iter().zip(low.iter_mut().zip(high)) {
                *low = word as u32;
                *high = (word >> 32) as u32;
            }
        },
    );
}

/// One round of one state. It has no loop, so the compiler vectorises the loop over the lanes.
#[inline(always)]
fn round(group: &mut Group, lane: usize, constant: u64) {
    let mut parity = [0; 5];
    let mut moved = [[0; 5]; 5];
    for_each_word(
        #[inline(always)]
        |x, y| parity[x] ^= group[x + 5 * y][lane],
    );
    // Theta, rho and pi.
    for_each_word(
        #[inline(always)]
        |x, y| {
            let theta = parity[(x + 4) % 5] ^ u64::rotate_left(parity[(x + 1) % 5], 1);
            let mixed = group[x + 5 * y][lane] ^ theta;
            moved[(2 * x + 3 * y) % 5][y] = mixed.rotate_left(RHO[y][x]);
        },
    );
    // Chi and iota.
    for_each_word(
        #[inline(always)]
        |x, y| {
            let row = &moved[y];
            group[x + 5 * y][lane] = row[x] ^ (!row[(x + 1) % 5] & row[(x + 2) % 5]);
        },
    );
    group[0][lane] ^= constant;
}

#[inline(always)]
fn for_each_word(mut visit: impl FnMut(usize, usize)) {
    unrolled!(Y < 5 => {
        visit(0, Y);
        visit(1, Y);
        visit(2, Y);
        visit(3, Y);
        visit(4, Y);
    });
}
