//! Hashes of several messages of one length at once, a message in each lane. Messages and digests are
//! little-endian 32-bit words.

use std::ops::Range;

/// The messages that are hashed together.
pub(super) const LANES: usize = 16;

pub(super) const DIGEST_WORDS: usize = 8;

/// The words of the longest block.
const MAX_BLOCK_WORDS: usize = 34;

/// The initial value of SHA-256 and of BLAKE3.
pub(super) const INITIAL_VALUE: [u32; DIGEST_WORDS] = [
    0x6a09_e667,
    0xbb67_ae85,
    0x3c6e_f372,
    0xa54f_f53a,
    0x510e_527f,
    0x9b05_688c,
    0x1f83_d9ab,
    0x5be0_cd19,
];

/// One word of each lane.
pub(super) type Words = [u32; LANES];

/// A hash that takes a message block by block. A state has the words that
/// [`ByteHash`](crate::ByteHash) keeps for a row, and holds the block that is being filled.
pub(super) trait BlockHash: Sync {
    fn block_words(&self) -> usize;

    /// Begins a message.
    fn start(&self, state: &mut [Words]);

    /// Puts `words` in the block, from its word `first` on.
    fn write(&self, state: &mut [Words], first: usize, words: &[Words]);

    /// Takes in the full block with this index, which is not the last.
    fn next_block(&self, state: &mut [Words], index: usize);

    /// Takes in the last block, and leaves the digest at the state's start. The block has `len` bytes,
    /// which is 0 only in an empty message. Zeros fill its last word.
    fn last_block(&self, state: &mut [Words], index: usize, len: usize);

    /// The same for the only block of a node.
    fn node_block(&self, state: &mut [Words]) {
        self.last_block(state, 0, 64);
    }
}

/// Whether a message goes on after some words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Inner,
    Last,
}

/// Hashes the bytes of each message that are in `range`, which starts at a word, and is empty only if
/// they are. `read(offset, words)` fetches words, counted from the range's start.
pub(super) fn absorb(
    hash: &dyn BlockHash,
    state: &mut [Words],
    range: Range<usize>,
    part: Part,
    read: &dyn Fn(usize, &mut [Words]),
) {
    if range.start == 0 {
        hash.start(state);
    }
    let block_bytes = 4 * hash.block_words();
    let mut buffer = [[0; LANES]; MAX_BLOCK_WORDS];
    for index in range.start / block_bytes..range.end.div_ceil(block_bytes).max(1) {
        let block_start = index * block_bytes;
        let start = range.start.max(block_start);
        let end = range.end.min(block_start + block_bytes);
        let words = &mut buffer[..(end - start).div_ceil(4)];
        read((start - range.start) / 4, words);
        hash.write(state, (start - block_start) / 4, words);
        if end == range.end && part == Part::Last {
            hash.last_block(state, index, end - block_start);
        } else if end - block_start == block_bytes {
            hash.next_block(state, index);
        }
    }
}
