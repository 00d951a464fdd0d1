//! Keccak, BLAKE3 and SHA-256 on the CPU: Merkle trees and proofs of work, with a row, a node or a
//! candidate in each lane. The hashes see only 32-bit words, so they are compiled once for all fields.

mod blake3;
mod keccak;
mod message;
mod sha256;

use std::ops::Range;

use super::concrete::with_concrete_field;
use super::lanes::Strided;
use super::merkle::{self, Band, BandOutput, Hasher, Nodes};
use super::tasks::find_first;
use super::wiped::Wiped;
use super::{Cpu, CpuStream, Simd};
use crate::__private::{ByteGrindBackend, ByteGrindJob, StarkField};
use crate::hal::{MerkleJob, MerkleStep};
use crate::{ByteHash, ByteHashKind, MerkleBackend, MerkleHash, NttField, Poseidon2Field, Result};
use message::{BlockHash, DIGEST_WORDS, LANES, Part, Words, absorb};

impl<F: Poseidon2Field> MerkleBackend<ByteHash<F>> for Cpu {
    fn run_merkle(&self, _stream: &CpuStream, job: MerkleJob<'_, ByteHash<F>>) -> Result<()> {
        let step = job.into_parts(&self.state().lineage)?;
        if self.state().is_dry {
            return Ok(());
        }
        let call = TreeCall { simd: self.simd, step };
        with_concrete_field!(run_tree_step, call: TreeCall<F>, [BabyBear, KoalaBear, Goldilocks])
    }
}

struct TreeCall<'a, F: Poseidon2Field> {
    simd: Simd,
    step: MerkleStep<'a, ByteHash<F>>,
}

fn run_tree_step<F: Poseidon2Field>(TreeCall { simd, step }: TreeCall<'_, F>) -> Result<()> {
    merkle::run(step, |hash| WordHasher::new(simd, hash.kind()))
}

impl ByteHashKind {
    /// The standard hash of `bytes` in this kind's family, found on the calling thread.
    #[doc(hidden)]
    pub fn digest(self, bytes: &[u8]) -> [u8; 32] {
        let kind = self.standard();
        let hasher = WordHasher::new(Simd::detect(), kind);
        let state = &mut vec![[0; LANES]; hasher.state_words + kind.stack_bytes(bytes.len()) / 4];
        let read = |offset: usize, words: &mut [Words]| {
            for (words, bytes) in words.iter_mut().zip(bytes[4 * offset..].chunks(4)) {
                words[0] = bytes.iter().rfold(0, |high, &byte| high << 8 | u32::from(byte));
            }
        };
        absorb(&*hasher.hash, state, 0..bytes.len(), Part::Last, &read);
        std::array::from_fn(|i| state[i / 4][0].to_le_bytes()[i % 4])
    }
}

impl<F: Poseidon2Field> ByteHash<F> {
    /// The digest of one row, found on the calling thread.
    pub(crate) fn hash_row(&self, row: &[F]) -> Vec<F> {
        let mut digest = vec![F::zero(); Self::DIGEST_LEN];
        WordHasher::new(Simd::Portable, self.kind()).absorb(Band {
            input: Strided::row_major(row, row.len()),
            rows: 1,
            columns: row.len(),
            absorbed: 0,
            state_len: self.state_len() + self.stack_len(row.len()),
            output: BandOutput::Digests { states: &[], digests: &mut digest },
        });
        digest
    }

    /// The parent of two digests, found on the calling thread.
    pub(crate) fn hash_nodes(&self, left: &[F], right: &[F]) -> Vec<F> {
        let mut parent = vec![F::zero(); Self::DIGEST_LEN];
        let children = &[left, right].concat();
        let nodes = Nodes { children, parents: &mut parent, are_injected: false };
        WordHasher::new(Simd::Portable, self.kind()).compress(nodes);
        parent
    }
}

impl<F: StarkField> ByteGrindBackend<F> for Cpu {
    fn run_byte_grind(&self, _stream: &CpuStream, job: ByteGrindJob<'_, F>) -> Result<Option<u32>> {
        if self.state().is_dry {
            return Ok(Some(0));
        }
        let hasher = WordHasher::new(self.simd, job.kind);
        let word_of = |index: u32| F::from(job.first + u64::from(index)).canonical_word();
        let work = Work { seed: job.seed, bits: job.bits, len: size_of::<F>(), word_of: &word_of };
        Ok(find_first(job.count, &|indices| hasher.search(&work, indices)))
    }
}

/// A proof of work.
struct Work<'a> {
    seed: &'a [u8; 32],
    bits: u32,
    /// The bytes of a candidate.
    len: usize,
    /// The stored word of the candidate with an index.
    word_of: &'a (dyn Fn(u32) -> u64 + Sync),
}

struct WordHasher {
    hash: Box<dyn BlockHash>,
    /// The words of the state of a message of one block.
    state_words: usize,
}

impl WordHasher {
    fn new(simd: Simd, kind: ByteHashKind) -> Self {
        let hash: Box<dyn BlockHash> = match kind {
            ByteHashKind::KeccakSponge => Box::new(keccak::Keccak { simd, is_raw: true }),
            ByteHashKind::Keccak256 => Box::new(keccak::Keccak { simd, is_raw: false }),
            ByteHashKind::Blake3 => Box::new(blake3::Blake3(simd)),
            ByteHashKind::Sha256 => Box::new(sha256::Sha256 { has_raw_nodes: false }),
            ByteHashKind::Sha256RawNodes => Box::new(sha256::Sha256 { has_raw_nodes: true }),
        };
        Self { hash, state_words: kind.state_bytes() / 4 }
    }

    /// The first of `indices` whose candidate is a witness.
    fn search(&self, work: &Work<'_>, indices: Range<u32>) -> Option<u32> {
        let state = &mut *Wiped::new([0; LANES], self.state_words);
        indices.clone().step_by(LANES).find_map(|first| {
            let read = |_, words: &mut [Words]| {
                let (seed, candidates) = words.split_at_mut(DIGEST_WORDS);
                for (words, &bytes) in seed.iter_mut().zip(work.seed.as_chunks().0) {
                    *words = [u32::from_le_bytes(bytes); LANES];
                }
                for lane in 0..LANES {
                    let word = (work.word_of)(first + lane as u32);
                    let halves = [word as u32, (word >> 32) as u32];
                    candidates.iter_mut().zip(halves).for_each(|(words, half)| words[lane] = half);
                }
            };
            absorb(&*self.hash, state, 0..work.seed.len() + work.len, Part::Last, &read);
            let last_bytes =
                |lane: usize| u64::from(state[7][lane]) << 32 | u64::from(state[6][lane]);
            let passes = |lane| last_bytes(lane).swap_bytes().trailing_zeros() >= work.bits;
            (first..indices.end)
                .zip(0..LANES)
                .find_map(|(index, lane)| passes(lane).then_some(index))
        })
    }

    fn compress_words(&self, children: &[u32], parents: &mut [u32], are_injected: bool) {
        let state = &mut *Wiped::new([0; LANES], self.state_words);
        let mut pair = [[0; LANES]; 2 * DIGEST_WORDS];
        let join = |state: &mut [Words], pair: &[Words]| {
            self.hash.start(state);
            self.hash.write(state, 0, pair);
            self.hash.node_block(state);
        };
        let children = children.chunks(LANES * 2 * DIGEST_WORDS);
        for (parents, children) in parents.chunks_mut(LANES * DIGEST_WORDS).zip(children) {
            read_rows(children, &mut pair);
            join(state, &pair);
            if are_injected {
                pair[..DIGEST_WORDS].copy_from_slice(&state[..DIGEST_WORDS]);
                read_rows(parents, &mut pair[DIGEST_WORDS..]);
                join(state, &pair);
            }
            write_rows(&state[..DIGEST_WORDS], parents);
        }
    }
}

impl<F: Poseidon2Field> Hasher<F> for WordHasher {
    fn absorb(&self, band: Band<'_, F>) {
        let Band { input, rows, columns, absorbed, state_len, mut output } = band;
        let cell_words = size_of::<F>() / 4;
        let range = absorbed * size_of::<F>()..(absorbed + columns) * size_of::<F>();
        let state = &mut *Wiped::new([0; LANES], self.state_words.max(state_len * cell_words));
        for first in (0..rows).step_by(LANES) {
            let end = rows.min(first + LANES);
            let saved = first * state_len..end * state_len;
            let (states, part) = match &output {
                BandOutput::States(states) => (&**states, Part::Inner),
                BandOutput::Digests { states, .. } => (*states, Part::Last),
            };
            if absorbed > 0 {
                read_rows(words(&states[saved.clone()]), state);
            }
            let read = |offset: usize, words: &mut [Words]| {
                read_cells(input.at(first, offset / cell_words), end - first, words);
            };
            absorb(&*self.hash, state, range.clone(), part, &read);
            match &mut output {
                BandOutput::States(states) => write_rows(state, words_mut(&mut states[saved])),
                BandOutput::Digests { digests, .. } => {
                    let len = ByteHash::<F>::DIGEST_LEN;
                    write_rows(
                        &state[..DIGEST_WORDS],
                        words_mut(&mut digests[first * len..end * len]),
                    );
                }
            }
        }
    }

    fn compress(&self, Nodes { children, parents, are_injected }: Nodes<'_, F>) {
        self.compress_words(words(children), words_mut(parents), are_injected);
    }
}

fn words<F: NttField>(elements: &[F]) -> &[u32] {
    // SAFETY: an element is made of whole 32-bit or 64-bit words, and is aligned for them.
    unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements) / 4) }
}

fn words_mut<F: NttField>(elements: &mut [F]) -> &mut [u32] {
    let len = size_of_val(elements) / 4;
    // SAFETY: as in `words`, and every bit pattern is an `Element`.
    unsafe { std::slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), len) }
}

/// Fills the first lanes of `target` with the words of the first cells of `rows`.
fn read_cells<F: Poseidon2Field>(input: Strided<'_, F>, rows: usize, target: &mut [Words]) {
    for lane in 0..rows.min(LANES) {
        let cells = input.cells[lane * input.row_stride..].iter().step_by(input.column_stride);
        if F::IS_MONTY31 {
            for (target, cell) in target.iter_mut().zip(cells) {
                target[lane] = words(std::slice::from_ref(cell))[0];
            }
        } else {
            for ([low, high], cell) in target.as_chunks_mut().0.iter_mut().zip(cells) {
                let value = cell.canonical_word();
                low[lane] = value as u32;
                high[lane] = (value >> 32) as u32;
            }
        }
    }
}

/// Puts each of `rows`, which are as long as `target`, in a lane.
fn read_rows(rows: &[u32], target: &mut [Words]) {
    for (lane, row) in (0..LANES).zip(rows.chunks_exact(target.len())) {
        target.iter_mut().zip(row).for_each(|(words, &word)| words[lane] = word);
    }
}

/// The inverse of [`read_rows`].
fn write_rows(source: &[Words], rows: &mut [u32]) {
    for (lane, row) in (0..LANES).zip(rows.chunks_exact_mut(source.len())) {
        row.iter_mut().zip(source).for_each(|(word, words)| *word = words[lane]);
    }
}
