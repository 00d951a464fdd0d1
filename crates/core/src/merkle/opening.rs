//! Opens many trees at many leaves at once.

use super::job::{Gather, MerkleJob, MerkleStep, Run, cell_strides};
use super::tree::level_of;
use crate::__private::check_stream;
use crate::memory::zeroed_vec;
use crate::{Error, Matrix, MerkleBackend, MerkleHash, MerkleTree, Result, Slice};

/// Asks for some leaves of one tree.
#[derive(Clone, Copy, Debug)]
pub struct MerkleQuery<'a, H: MerkleHash> {
    tree: &'a MerkleTree<H>,
    matrices: &'a [Matrix<'a, H::Field>],
    indices: &'a [usize],
    /// The indices that the device's memory is for.
    room: usize,
}

impl<'a, H: MerkleHash> MerkleQuery<'a, H> {
    /// Opens `tree` at `indices`, which may repeat. `matrices` are those whose rows are wanted: usually
    /// all that the tree was made of, and none if the caller has the rows already.
    pub fn new(
        tree: &'a MerkleTree<H>,
        matrices: &'a [Matrix<'a, H::Field>],
        indices: &'a [usize],
    ) -> Self {
        Self { tree, matrices, indices, room: indices.len() }
    }

    /// For a dry run: it takes the same memory of a device, but only its first index is answered.
    #[doc(hidden)]
    #[must_use]
    pub fn abridged(self) -> Self {
        Self { indices: &self.indices[..self.indices.len().min(1)], ..self }
    }

    /// Adds the runs of the rows, then those of the siblings. Returns the number of siblings.
    fn plan(&self, sources: &mut Vec<Slice<'a, H::Field>>, runs: &mut Vec<Run>) -> Result<usize> {
        let &MerkleTree { ref nodes, leaves, depth, cap_height, pruned } = self.tree;
        if let Some(index) = self.indices.iter().find(|&&index| index >= leaves) {
            return Err(Error::invalid(format!(
                "merkle tree: {leaves} leaves have no index {index}"
            )));
        }
        let levels = self.matrices.iter().map(|matrix| level_of(leaves, matrix.rows()));
        let levels = levels.collect::<Result<Vec<_>>>()?;
        let numbered = (sources.len()..).zip(self.matrices.iter().zip(&levels));
        for index in self.indices {
            // A matrix without columns has no place at which a run could start.
            for (source, (&matrix, level)) in numbered.clone().filter(|at| at.1.0.columns() > 0) {
                let ((row, stride), len) = (cell_strides(matrix), matrix.columns());
                runs.push(Run { source, start: (index >> level) * row, stride, len });
            }
        }
        sources.extend(self.matrices.iter().map(|matrix| matrix.into_slice()));

        let (source, len, before) = (sources.len(), H::DIGEST_LEN, runs.len());
        sources.push(nodes.into());
        let mut known: Vec<_> =
            self.indices.iter().map(|index| ((1 << depth) + index) >> pruned).collect();
        known.sort_unstable();
        for _ in cap_height..depth - pruned {
            known.dedup();
            for family in known.chunk_by(|left, right| left / 2 == right / 2) {
                if let [only] = family {
                    runs.push(Run { source, start: (only ^ 1) * len, stride: 1, len });
                }
            }
            known.iter_mut().for_each(|node| *node /= 2);
        }
        Ok(runs.len() - before)
    }

    /// The runs and elements if no sibling could be left out.
    fn capacity(&self) -> (usize, usize) {
        let path = (self.tree.depth - self.tree.cap_height) as usize;
        let row = total(self.matrices.iter().map(Matrix::columns).chain([path * H::DIGEST_LEN]));
        (self.room.saturating_mul(self.matrices.len() + path), self.room.saturating_mul(row))
    }
}

/// The sum of sizes, which no allocation accepts if it overflows.
fn total(sizes: impl Iterator<Item = usize>) -> usize {
    sizes.fold(0, usize::saturating_add)
}

/// The answer to a [`MerkleQuery`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MerkleOpening<F> {
    /// For each index, the row of each matrix. A matrix of half the height gives row `index / 2`.
    pub rows: Vec<Vec<Vec<F>>>,
    /// The digests that a verifier cannot compute from the rows, one after another: level by level from
    /// the leaves, and from left to right. For one index, this is its path.
    pub siblings: Vec<F>,
}

pub(super) fn open<B: MerkleBackend<H>, H: MerkleHash>(
    backend: &B,
    stream: &B::Stream,
    queries: &[MerkleQuery<'_, H>],
) -> Result<Vec<MerkleOpening<H::Field>>> {
    let _span = tracing::debug_span!("open_trees", trees = queries.len()).entered();
    check_stream("merkle tree", backend, stream)?;
    let (mut sources, mut runs) = (Vec::new(), Vec::new());
    let siblings = queries.iter().map(|query| query.plan(&mut sources, &mut runs));
    let siblings = siblings.collect::<Result<Vec<_>>>()?;
    let capacities = queries.iter().map(MerkleQuery::capacity);
    let capacity = (total(capacities.clone().map(|one| one.0)), total(capacities.map(|one| one.1)));
    let mut output = zeroed_vec(total(runs.iter().map(|run| run.len)))?;
    if capacity.0 > 0 {
        let step = Gather { sources: &sources, runs: &runs, output: &mut output, capacity };
        backend.run_merkle(stream, MerkleJob(MerkleStep::Gather(step)))?;
    }

    let mut rest = &output[..];
    let mut take = |len: usize| rest.split_off(..len).unwrap_or_default().to_vec();
    let answer = |(query, siblings): (&MerkleQuery<'_, H>, usize)| {
        let row = |_| query.matrices.iter().map(|matrix| take(matrix.columns())).collect();
        let rows = query.indices.iter().map(row).collect();
        MerkleOpening { rows, siblings: take(siblings * H::DIGEST_LEN) }
    };
    Ok(queries.iter().zip(siblings).map(answer).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Backend, Cpu, Goldilocks, Poseidon2, Poseidon2Hash};

    #[test]
    fn every_run_lies_within_its_source() {
        let (cpu, cells) = (Cpu::new().unwrap(), [Goldilocks::new(1); 16]);
        let permutation = Poseidon2::new(8, &cells, &[]).unwrap();
        let hash = Poseidon2Hash::new(permutation.clone(), permutation).unwrap();
        let matrices = [0, 4].map(|columns| Matrix::column_major(&cells, 4, columns).unwrap());
        let tree = cpu.merkle_tree(&cpu.stream(), &hash, &matrices, 0).unwrap();
        let (mut sources, mut runs) = (Vec::new(), Vec::new());
        MerkleQuery::new(&tree, &matrices, &[3]).plan(&mut sources, &mut runs).unwrap();
        assert_eq!(runs.len(), 3);
        for Run { source, start, stride, len } in runs {
            assert!(start + (len - 1) * stride < sources[source].len());
        }
    }
}
