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
        if len == 4 * BLOCK_WORDS {
            compress(state);
        }
        let end = len % (4 * BLOCK_WORDS);
        let block = &mut state[DIGEST_WORDS..][..BLOCK_WORDS];
        block[end.div_ceil(4)..].fill([0; LANES]);
        block[end / 4].iter_mut().for_each(|word| *word |= 0x80 << (end % 4 * 8));
        // If the length does not fit, it gets a block of its own.
        if end / 4 >= BLOCK_WORDS - 2 {
            compress(state);
            self.write(state, 0, &[[0; LANES]; BLOCK_WORDS]);
        }
        let bits = 8 * (4 * BLOCK_WORDS * index + len) as u64;
        let length = [(bits >> 32) as u32, bits as u32].map(|word| [word.swap_bytes(); LANES]);
        self.write(state, BLOCK_WORDS - 2, &length);
        finish(state);
    }

    fn node_block(&self, state: &mut [Words]) {
        if self.has_raw_nodes { finish(state) } else { self.last_block(state, 0, 4 * BLOCK_WORDS) }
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
