//! BLAKE3. A state is a chaining value, a block, and a stack whose entry l is the digest of 2^l chunks
//! that wait for their right sibling.

use super::message::{BlockHash, DIGEST_WORDS, INITIAL_VALUE, LANES, Part, Words};
use crate::Simd;
use crate::cpu::lanes::{unrolled, vectorized};

const BLOCK_WORDS: usize = 16;
const CHUNK_BLOCKS: usize = 16;

const CHUNK_START: u32 = 1;
const CHUNK_END: u32 = 2;
const PARENT: u32 = 4;
const ROOT: u32 = 8;

/// The word of one round's block that takes each place in the next round's.
const PERMUTATION: [usize; BLOCK_WORDS] = [2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8];

pub(super) struct Blake3(pub Simd);

impl BlockHash for Blake3 {
    fn block_words(&self) -> usize {
        BLOCK_WORDS
    }

    fn start(&self, state: &mut [Words]) {
        state[..DIGEST_WORDS].copy_from_slice(&INITIAL_VALUE.map(|word| [word; LANES]));
    }

    fn write(&self, state: &mut [Words], first: usize, words: &[Words]) {
        state[DIGEST_WORDS + first..][..words.len()].copy_from_slice(words);
    }

    fn next_block(&self, state: &mut [Words], index: usize) {
        self.take_block(state, index, 4 * BLOCK_WORDS, Part::Inner);
    }

    fn last_block(&self, state: &mut [Words], index: usize, len: usize) {
        state[DIGEST_WORDS..][len.div_ceil(4)..BLOCK_WORDS].fill([0; LANES]);
        self.take_block(state, index, len, Part::Last);
    }
}

impl Blake3 {
    fn take_block(&self, state: &mut [Words], index: usize, len: usize, part: Part) {
        let chunk = index / CHUNK_BLOCKS;
        let is_last = part == Part::Last;
        let ends_chunk = is_last || (index + 1).is_multiple_of(CHUNK_BLOCKS);
        let flags = flag(CHUNK_START, index.is_multiple_of(CHUNK_BLOCKS))
            | flag(CHUNK_END, ends_chunk)
            | flag(ROOT, is_last && chunk == 0);
        compress(self.0, state, chunk as u64, len, flags);
        if !ends_chunk {
            return;
        }
        // A chunk joins each subtree that it completes, and the last chunk joins them all.
        let levels =
            if is_last { usize::BITS - chunk.leading_zeros() } else { chunk.trailing_ones() };
        let entry = |level: u32| DIGEST_WORDS + BLOCK_WORDS + DIGEST_WORDS * level as usize;
        for level in (0..levels).filter(|level| chunk >> level & 1 == 1) {
            state.copy_within(entry(level)..entry(level + 1), DIGEST_WORDS);
            state.copy_within(..DIGEST_WORDS, 2 * DIGEST_WORDS);
            self.start(state);
            let flags = PARENT | flag(ROOT, is_last && level + 1 == levels);
            compress(self.0, state, 0, 4 * BLOCK_WORDS, flags);
        }
        if !is_last {
            state.copy_within(..DIGEST_WORDS, entry(levels));
            self.start(state);
        }
    }
}

fn flag(bit: u32, is_set: bool) -> u32 {
    if is_set { bit } else { 0 }
}

/// The compression function, which takes the state's block of `len` bytes into its chaining value.
fn compress(simd: Simd, state: &mut [Words], counter: u64, len: usize, flags: u32) {
    let (chain, rest) = state.split_first_chunk_mut::<DIGEST_WORDS>().expect("a state has a chain");
    let block = rest.first_chunk::<BLOCK_WORDS>().expect("a state has a block");
    let parameters = [counter as u32, (counter >> 32) as u32, len as u32, flags];
    vectorized(
        simd,
        #[inline(always)]
        || {
            let mut v = [[0; LANES]; 16];
            v[..DIGEST_WORDS].copy_from_slice(chain);
            for i in 0..4 {
                v[8 + i] = [INITIAL_VALUE[i]; LANES];
                v[12 + i] = [parameters[i]; LANES];
            }
            let mut words = *block;
            for _ in 0..7 {
                // The body has no loop, so the compiler vectorises this one.
                #[allow(clippy::needless_range_loop)]
                for lane in 0..LANES {
                    unrolled!(STEP < 16 => {
                        half_of_g(&mut v, lane, STEP, words[STEP][lane]);
                    });
                }
                let before = words;
                unrolled!(I < BLOCK_WORDS => {
                    words[I] = before[PERMUTATION[I]];
                });
            }
            let (low, high) = v.as_flattened().split_at(DIGEST_WORDS * LANES);
            for (word, (low, high)) in chain.as_flattened_mut().iter_mut().zip(low.iter().zip(high))
            {
                *word = low ^ high;
            }
        },
    );
}

/// One of a round's steps: the function G has two halves, and mixes four columns and four diagonals.
#[inline(always)]
fn half_of_g(v: &mut [Words; 16], lane: usize, step: usize, word: u32) {
    let slant = step / 8;
    let a = step / 2 % 4;
    let b = 4 + (a + slant) % 4;
    let c = 8 + (a + 2 * slant) % 4;
    let d = 12 + (a + 3 * slant) % 4;
    let rotations = [[16, 12], [8, 7]][step % 2];
    v[a][lane] = v[a][lane].wrapping_add(word).wrapping_add(v[b][lane]);
    v[d][lane] = (v[d][lane] ^ v[a][lane]).rotate_right(rotations[0]);
    v[c][lane] = v[c][lane].wrapping_add(v[d][lane]);
    v[b][lane] = (v[b][lane] ^ v[c][lane]).rotate_right(rotations[1]);
}
