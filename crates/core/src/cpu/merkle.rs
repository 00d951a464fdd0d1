//! Poseidon2 and Merkle trees on the CPU: the plain reference, a row or a node to a task.

use rayon::prelude::*;

use super::{Cpu, CpuStream};
use crate::__private::cell_strides;
use crate::hal::{
    Absorb, Compress, Gather, Grind, MerkleJob, MerkleStep, Poseidon2Job, Poseidon2Step,
};
use crate::{
    MatrixLayout, MatrixMut, MerkleBackend, MerkleHash, Poseidon2, Poseidon2Backend,
    Poseidon2Field, Poseidon2Hash, Result,
};

/// The elements of the widest permutation.
const MAX_STATE: usize = 24;

/// The permutations that are worth a task.
const TASK: usize = 64;

impl<F: Poseidon2Field> Poseidon2Backend<F> for Cpu {
    fn run_poseidon2(&self, _stream: &CpuStream, job: Poseidon2Job<'_, F>) -> Result<()> {
        let state = self.state();
        match job.into_parts(&state.lineage)? {
            (_, Poseidon2Step::Permute(_)) if state.is_dry => {}
            (_, Poseidon2Step::Grind(step)) if state.is_dry => *step.found = Some(0),
            (permutation, Poseidon2Step::Permute(states)) => permute(permutation, states)?,
            (permutation, Poseidon2Step::Grind(step)) => grind(permutation, step),
        }
        Ok(())
    }
}

impl<F: Poseidon2Field> MerkleBackend<Poseidon2Hash<F>> for Cpu {
    fn run_merkle(&self, _stream: &CpuStream, job: MerkleJob<'_, Poseidon2Hash<F>>) -> Result<()> {
        let state = self.state();
        match job.into_parts(&state.lineage)? {
            _ if state.is_dry => Ok(()),
            MerkleStep::Absorb(step) => absorb(step),
            MerkleStep::Compress(step) => compress(step),
            MerkleStep::Gather(step) => gather(step),
        }
    }
}

fn permute<F: Poseidon2Field>(permutation: &Poseidon2<F>, states: MatrixMut<'_, F>) -> Result<()> {
    let (rows, width, layout) = (states.rows(), states.columns(), states.layout());
    let cells = states.into_slice().into_host()?;
    if layout == MatrixLayout::RowMajor {
        cells.par_chunks_mut(width).with_min_len(TASK).for_each(|row| permutation.permute(row));
        return Ok(());
    }
    let mut bands: Vec<Vec<&mut [F]>> = (0..rows.div_ceil(TASK)).map(|_| Vec::new()).collect();
    for column in cells.chunks_mut(rows) {
        bands.iter_mut().zip(column.chunks_mut(TASK)).for_each(|(band, part)| band.push(part));
    }
    bands.into_par_iter().for_each(|mut band| {
        let state = &mut [F::zero(); MAX_STATE][..width];
        for row in 0..band[0].len() {
            state.iter_mut().zip(&band).for_each(|(x, column)| *x = column[row]);
            permutation.permute(state);
            state.iter().zip(&mut band).for_each(|(&x, column)| column[row] = x);
        }
    });
    Ok(())
}

fn grind<F: Poseidon2Field>(permutation: &Poseidon2<F>, step: Grind<'_, F>) {
    let Grind { work, first, count, found } = step;
    let passes = |&index: &u32| {
        let state = &mut [F::zero(); MAX_STATE][..work.state.len()];
        state.copy_from_slice(work.state);
        state[work.slot] = F::from(first + u64::from(index));
        permutation.permute(state);
        state[work.sample].to_limbs()[0].trailing_zeros() >= work.bits
    };
    *found = (0..count).into_par_iter().by_exponential_blocks().find_first(passes);
}

fn absorb<F: Poseidon2Field>(step: Absorb<'_, Poseidon2Hash<F>>) -> Result<()> {
    let Absorb { hash, input, absorbed, states, digests } = step;
    let (width, rate, len) = (hash.state_len(), hash.rate(), Poseidon2Hash::<F>::DIGEST_LEN);
    let ((row_stride, column_stride), columns) = (cell_strides(input), input.columns());
    let cells = input.into_slice().into_host()?;
    let feed = |row: usize, state: &mut [F]| {
        for column in 0..columns {
            let slot = (absorbed + column) % rate;
            state[slot] = cells[row * row_stride + column * column_stride];
            if slot == rate - 1 {
                hash.rows().permute(state);
            }
        }
    };
    let states = states.into_host()?;
    let Some(digests) = digests else {
        states.par_chunks_mut(width).enumerate().for_each(|(row, state)| {
            if absorbed == 0 {
                state.fill(F::zero());
            }
            feed(row, state);
        });
        return Ok(());
    };
    digests.into_host()?.par_chunks_mut(len).enumerate().for_each(|(row, digest)| {
        let state = &mut [F::zero(); MAX_STATE][..width];
        if absorbed > 0 {
            state.copy_from_slice(&states[row * width..][..width]);
        }
        feed(row, state);
        if !(absorbed + columns).is_multiple_of(rate) {
            hash.rows().permute(state);
        }
        digest.copy_from_slice(&state[..len]);
    });
    Ok(())
}

fn compress<F: Poseidon2Field>(step: Compress<'_, Poseidon2Hash<F>>) -> Result<()> {
    let Compress { hash, nodes, leaves, depth, top, injected } = step;
    let (nodes, len) = (nodes.into_host()?, Poseidon2Hash::<F>::DIGEST_LEN);
    for level in 1..=top {
        let start = len << (depth - level);
        let (upper, children) = nodes.split_at_mut(2 * start);
        let parents = upper[start..][..len * leaves.div_ceil(1 << level)].par_chunks_mut(len);
        parents.zip(children.par_chunks(2 * len)).with_min_len(TASK).for_each(|(node, pair)| {
            let state = &mut [F::zero(); MAX_STATE][..2 * len];
            state.copy_from_slice(pair);
            hash.nodes().permute(state);
            if injected >> level & 1 == 1 {
                state[len..].copy_from_slice(node);
                hash.nodes().permute(state);
            }
            node.copy_from_slice(&state[..len]);
        });
    }
    Ok(())
}

fn gather<F: Poseidon2Field>(step: Gather<'_, F>) -> Result<()> {
    let mut output = step.output.iter_mut();
    for run in step.runs {
        let source = step.sources[run.source].into_host()?;
        for (index, target) in (0..run.len).zip(&mut output) {
            *target = source[run.start + index * run.stride];
        }
    }
    Ok(())
}
