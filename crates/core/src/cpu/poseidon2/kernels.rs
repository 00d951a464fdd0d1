//! What one thread does with Poseidon2, on a row, a node or a candidate in each lane.

use std::ops::Range;

use super::rounds::{MAX_STATE, Rounds};
use crate::cpu::lanes::{Kernel, MAX_WIDTH, Packed, Strided, write_rows};
use crate::cpu::merkle::{Band, BandOutput, Nodes};
use crate::{MerkleHash, Poseidon2Field, Poseidon2Hash, ProofOfWork};

/// Permutes row-major states.
pub(super) struct Permute<'a, F>(pub &'a Rounds<F>, pub &'a mut [F]);

impl<F: Poseidon2Field> Kernel<F> for Permute<'_, F> {
    #[inline(always)]
    fn run<L: Packed<Field = F>>(self, lanes: L) {
        let Self(rounds, states) = self;
        let mut state = [lanes.zero(); MAX_STATE];
        for rows in states.chunks_mut(L::WIDTH * rounds.width) {
            Strided::row_major(rows, rounds.width).read(lanes, &mut state[..rounds.width]);
            rounds.permute(lanes, &mut state);
            write_rows(lanes, &state[..rounds.width], rows);
        }
    }
}

/// The sponge: each element overwrites the next one of the rate, and there is no padding.
pub(super) struct Sponge<'a, 'b, F>(pub &'a Rounds<F>, pub Band<'b, F>);

impl<F: Poseidon2Field> Kernel<F> for Sponge<'_, '_, F> {
    #[inline(always)]
    fn run<L: Packed<Field = F>>(self, lanes: L) {
        let Self(rounds, Band { input, rows, columns, absorbed, mut output, .. }) = self;
        let width = rounds.width;
        let digest_len = Poseidon2Hash::<F>::DIGEST_LEN;
        let rate = width - digest_len;
        let mut cells = [lanes.zero(); MAX_WIDTH];
        for row in (0..rows).step_by(L::WIDTH) {
            let end = rows.min(row + L::WIDTH);
            let mut state = [lanes.zero(); MAX_STATE];
            if absorbed > 0 {
                let states = match &output {
                    BandOutput::States(states) => &**states,
                    BandOutput::Digests { states, .. } => states,
                };
                Strided::row_major(states, width).at(row, 0).read(lanes, &mut state[..width]);
            }
            let mut slot = absorbed % rate;
            for column in (0..columns).step_by(MAX_WIDTH) {
                let cells = &mut cells[..MAX_WIDTH.min(columns - column)];
                input.at(row, column).read(lanes, cells);
                for &cell in &*cells {
                    state[slot] = cell;
                    slot += 1;
                    if slot == rate {
                        rounds.permute(lanes, &mut state);
                        slot = 0;
                    }
                }
            }
            let (len, target) = match &mut output {
                BandOutput::States(states) => (width, states),
                BandOutput::Digests { digests, .. } => {
                    if slot > 0 {
                        rounds.permute(lanes, &mut state);
                    }
                    (digest_len, digests)
                }
            };
            write_rows(lanes, &state[..len], &mut target[row * len..end * len]);
        }
    }
}

/// The truncated permutation of two digests, and of zeros if it is wider.
pub(super) struct Compression<'a, 'b, F>(pub &'a Rounds<F>, pub Nodes<'b, F>);

impl<F: Poseidon2Field> Kernel<F> for Compression<'_, '_, F> {
    #[inline(always)]
    fn run<L: Packed<Field = F>>(self, lanes: L) {
        let Self(rounds, Nodes { children, parents, are_injected }) = self;
        let len = Poseidon2Hash::<F>::DIGEST_LEN;
        let pairs = Strided::row_major(children, 2 * len);
        let mut state = [lanes.zero(); MAX_STATE];
        for (index, parents) in parents.chunks_mut(L::WIDTH * len).enumerate() {
            pairs.at(index * L::WIDTH, 0).read(lanes, &mut state[..2 * len]);
            state[2 * len..rounds.width].fill(lanes.zero());
            rounds.permute(lanes, &mut state);
            if are_injected {
                Strided::row_major(parents, len).read(lanes, &mut state[len..2 * len]);
                state[2 * len..rounds.width].fill(lanes.zero());
                rounds.permute(lanes, &mut state);
            }
            write_rows(lanes, &state[..len], parents);
        }
    }
}

/// Finds the first of some candidates that is a witness.
pub(super) struct Search<'a, F> {
    pub rounds: &'a Rounds<F>,
    pub work: ProofOfWork<'a, F>,
    pub candidates: Range<u64>,
    pub found: &'a mut Option<u64>,
}

impl<F: Poseidon2Field> Kernel<F> for Search<'_, F> {
    #[inline(always)]
    fn run<L: Packed<Field = F>>(self, lanes: L) {
        let Self { rounds, work, candidates, found } = self;
        let mut state = [lanes.zero(); MAX_STATE];
        let values = &mut [F::zero(); MAX_WIDTH][..L::WIDTH];
        for first in candidates.clone().step_by(L::WIDTH) {
            for (vector, &element) in state.iter_mut().zip(work.state) {
                *vector = lanes.splat(element);
            }
            for (value, candidate) in values.iter_mut().zip(first..) {
                *value = F::from(candidate);
            }
            state[work.slot] = lanes.load(values);
            rounds.permute(lanes, &mut state);
            lanes.store(state[work.sample], values);
            for (candidate, sample) in (first..candidates.end).zip(&*values) {
                if sample.to_limbs()[0].trailing_zeros() >= work.bits {
                    *found = Some(candidate);
                    return;
                }
            }
        }
    }
}
