//! SHA-256, from the compression function of `sha2`, which uses the processor's SHA instructions. A state
//! is a chaining value and a block.

use super::message::{BlockHash, DIGEST_WORDS, INITIAL_VALUE, LANES, Words};

const BLOCK_WORDS: usize = 16;

pub(super) struct Sha256 {
    /// Whether a node has no block of padding.
    pub has_raw_nodes: bool,
}

impl BlockHash for Sha256 {
    fn block_words(&self) -> usize {
        BLOCK_WORDS
    }

    fn start(&self, state: &mut [Words]) {
        state[..DIGEST_WORDS].copy_from_slice(&INITIAL_VALUE.map(|word| [word; LANES]));
    }

    fn write(&self, state: &mut [Words], first: usize, words: &[Words]) {
        state[DIGEST_WORDS + first..][..words.len()].copy_from_slice(words);
    }

    fn next_block(&self, state: &mut [Words], _index: usize) {
        compress(state);
    }

    fn last_block(&self, state: &mut [Words], index: usize, len: usize) {
        let bits = 32 * (index * BLOCK_WORDS + len) as u64;
        let length = [(bits >> 32) as u32, bits as u32].map(u32::swap_bytes);
        let zeros = (len + 3).next_multiple_of(BLOCK_WORDS) - (len + 3);
        let padding = [0x80].into_iter().chain(std::iter::repeat_n(0, zeros)).chain(length);
        for (position, word) in (len..).zip(padding) {
            if position == BLOCK_WORDS {
                compress(state);
            }
            state[DIGEST_WORDS + position % BLOCK_WORDS] = [word; LANES];
        }
        finish(state);
    }

    fn node_block(&self, state: &mut [Words]) {
        if self.has_raw_nodes { finish(state) } else { self.last_block(state, 0, BLOCK_WORDS) }
    }
}

/// Takes in the block, and turns the chaining value into a digest, which has its words big-endian.
fn finish(state: &mut [Words]) {
    compress(state);
    state[..DIGEST_WORDS].as_flattened_mut().iter_mut().for_each(|word| *word = word.swap_bytes());
}

fn compress(state: &mut [Words]) {
    let (chains, blocks) = state[..DIGEST_WORDS + BLOCK_WORDS].split_at_mut(DIGEST_WORDS);
    let mut rows = [([0; 8], [0; 64]); LANES];
    for (lane, (chain, block)) in rows.iter_mut().enumerate() {
        *chain = std::array::from_fn(|i| chains[i][lane]);
        for (bytes, words) in block.as_chunks_mut().0.iter_mut().zip(&*blocks) {
            *bytes = words[lane].to_le_bytes();
        }
    }
    for (chain, block) in &mut rows {
        sha2::compress256(chain, std::slice::from_ref((&*block).into()));
    }
    for (lane, (chain, _)) in rows.iter().enumerate() {
        chains.iter_mut().zip(chain).for_each(|(words, &word)| words[lane] = word);
    }
}
