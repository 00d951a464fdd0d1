//! Keccak-256, and Plonky3's padding-free sponge of Keccak-f\[1600\]. A 64-bit word of the permutation is
//! two words of a state, the low one first.

use std::array;

use super::message::{BlockHash, LANES, Words};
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

/// The states whose 64-bit words fill the widest register.
const GROUP: usize = 8;

type Group = [[u64; GROUP]; 25];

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
        let old = state[first..].as_flattened_mut();
        old.iter_mut().zip(words.as_flattened()).for_each(|(old, new)| *old = *old & kept ^ new);
    }

    fn next_block(&self, state: &mut [Words], _index: usize) {
        permute(self.simd, state);
    }

    fn last_block(&self, state: &mut [Words], _index: usize, len: usize) {
        if self.is_raw {
            if len == 0 {
                return;
            }
            state[len..len.next_multiple_of(2)].fill([0; LANES]);
        } else {
            if len == RATE {
                permute(self.simd, state);
            }
            self.write(state, len % RATE, &[[1; LANES]]);
            self.write(state, RATE - 1, &[[1 << 31; LANES]]);
        }
        permute(self.simd, state);
    }
}

fn permute(simd: Simd, state: &mut [Words]) {
    let (pairs, _) = state.as_chunks_mut::<2>();
    vectorized(
        simd,
        #[inline(always)]
        || {
            for first in (0..LANES).step_by(GROUP) {
                let mut group: Group = [[0; GROUP]; 25];
                for (words, [low, high]) in group.iter_mut().zip(&*pairs) {
                    let join = |i| u64::from(high[first + i]) << 32 | u64::from(low[first + i]);
                    *words = array::from_fn(join);
                }
                for constant in IOTA {
                    for lane in 0..GROUP {
                        round(&mut group, lane, constant);
                    }
                }
                for (words, [low, high]) in group.iter().zip(&mut *pairs) {
                    low[first..][..GROUP].copy_from_slice(&words.map(|word| word as u32));
                    high[first..][..GROUP].copy_from_slice(&words.map(|word| (word >> 32) as u32));
                }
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
