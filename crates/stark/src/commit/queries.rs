//! Opens trees at some leaves. What is not on the device is made again: the rows of a lean LDE, and the lowest
//! levels of a pruned tree.

use std::collections::BTreeMap;

use provium::__private::matrices::{MatrixBackend, RowCopy};
use provium::prelude::*;
use provium::{DeviceStream, MatrixLayout, MatrixMut, MerkleQuery, Result};

use super::{LeanLde, OwnedMatrix, SaltedTree, Stored};
use crate::{AnyHash, StarkField, TreeOpening, pieces};

/// Asks for some leaves of a tree.
pub(crate) struct TreeQuery<'a, F: StarkField> {
    pub tree: &'a SaltedTree<F>,
    /// Those that the tree was made of.
    pub matrices: Vec<Stored<'a, F>>,
    pub indices: Vec<usize>,
}

/// Waits for the answers to `queries`. What is on the device comes back in one copy.
pub(crate) fn open_trees<F: StarkField>(
    stream: &DeviceStream,
    queries: &[TreeQuery<'_, F>],
) -> Result<Vec<TreeOpening<F>>> {
    let sources = queries.iter().map(|query| {
        let whole = query.matrices.iter().filter_map(|lde| lde.whole());
        Vec::from_iter(whole.chain(query.tree.salts.iter().map(OwnedMatrix::view)))
    });
    let sources: Vec<_> = sources.collect();
    let requests = queries.iter().zip(&sources);
    let requests =
        requests.map(|(query, all)| MerkleQuery::new(&query.tree.tree, all, &query.indices));
    let is_dry = stream.backend().is_dry_gpu();
    let requests = requests.map(|request| if is_dry { request.abridged() } else { request });
    let answers = stream.backend().open_trees(stream, &Vec::from_iter(requests))?;

    let mut openings = Vec::new();
    for (query, answer) in queries.iter().zip(answers) {
        let mut rows = answer.rows;
        let salts = query.tree.salts.len();
        let salts = rows.iter_mut().map(|all| all.split_off(all.len() - salts)).collect();
        for (position, &matrix) in query.matrices.iter().enumerate() {
            let Stored::Lean(lde) = matrix else { continue };
            let own = query.lean_rows(stream, matrix, lde)?;
            rows.iter_mut().zip(own).for_each(|(all, row)| all.insert(position, row));
        }
        let mut siblings = answer.siblings;
        if let Some((levels, hash)) = &query.tree.pruned {
            siblings.splice(..0, query.low_siblings(stream, *levels, hash)?);
        }
        openings.push(TreeOpening { rows, salts, siblings });
    }
    Ok(openings)
}

impl<F: StarkField> TreeQuery<'_, F> {
    /// The level at which `matrix` enters the tree.
    fn level_of(&self, matrix: Stored<'_, F>) -> u32 {
        (self.tree.leaves() / matrix.rows()).ilog2()
    }

    /// The row of `matrix`, which is `lde`, for each index.
    fn lean_rows(
        &self,
        stream: &DeviceStream,
        matrix: Stored<'_, F>,
        lde: &LeanLde<F>,
    ) -> Result<Vec<Vec<F>>> {
        let starts: Vec<_> =
            self.indices.iter().map(|index| index >> self.level_of(matrix)).collect();
        let count = starts.len();
        let mut cells = stream.zeros_with_label(count * matrix.columns(), "opened rows")?;
        lde.copy_runs(
            stream,
            &starts,
            MatrixMut::column_major(&mut cells, count, matrix.columns())?,
        )?;
        let cells = stream.download(&cells)?;
        Ok((0..count).map(|row| cells[row..].iter().copied().step_by(count).collect()).collect())
    }

    /// The siblings on the lowest `levels`. They are those of a small tree, made of just the subtrees of that
    /// depth which the indices fall in.
    fn low_siblings(
        &self,
        stream: &DeviceStream,
        levels: u32,
        hash: &AnyHash<F>,
    ) -> Result<Vec<F>> {
        let mut subtrees: Vec<_> = self.indices.iter().map(|index| index >> levels).collect();
        subtrees.sort_unstable();
        subtrees.dedup();
        let place = |index: &usize| {
            let subtree = subtrees.partition_point(|&subtree| subtree < index >> levels);
            (subtree << levels) | (index % (1 << levels))
        };
        let indices: Vec<_> = self.indices.iter().map(place).collect();
        // As many whatever the indices are, so that a dry run is exact.
        subtrees.resize(self.indices.len().next_power_of_two(), 0);

        let mut by_level: BTreeMap<u32, Vec<Stored<'_, F>>> = BTreeMap::new();
        for (index, &matrix) in self.matrices.iter().enumerate() {
            let salts = self.tree.salts.get(index).map(|salts| Stored::Whole(salts.view()));
            by_level
                .entry(self.level_of(matrix))
                .or_default()
                .extend([matrix].into_iter().chain(salts));
        }
        by_level.split_off(&levels);
        let mut gathered = Vec::new();
        for (level, matrices) in &by_level {
            let rows = subtrees.len() << (levels - level);
            let columns = matrices.iter().map(|matrix| matrix.columns()).sum();
            let layout = MatrixLayout::ColumnMajor;
            // SAFETY: the copies below cover it, or it is dropped.
            gathered
                .push(unsafe { OwnedMatrix::uninit(stream, rows, columns, layout, "subtrees") }?);
        }
        let mut copies = Vec::new();
        for ((level, matrices), all) in by_level.iter().zip(&mut gathered) {
            let rows = 1 << (levels - level);
            let height = subtrees.len() * rows;
            let starts: Vec<_> = subtrees.iter().map(|subtree| subtree * rows).collect();
            let lengths = matrices.iter().map(|matrix| height * matrix.columns());
            for (matrix, cells) in
                matrices.iter().zip(pieces(all.view_mut().into_slice(), lengths)?)
            {
                let target = MatrixMut::column_major(cells, height, matrix.columns())?;
                match *matrix {
                    Stored::Lean(lde) => lde.copy_runs(stream, &starts, target)?,
                    Stored::Whole(lde) => {
                        copies.push(RowCopy {
                            starts: starts.clone(),
                            rows,
                            ..RowCopy::new(lde, 0, target)
                        });
                    }
                }
            }
        }
        let device = stream.backend();
        device.copy_rows(stream, copies)?;
        let matrices: Vec<_> = gathered.iter().map(OwnedMatrix::view).collect();
        let tree = device.merkle_tree(stream, hash, &matrices, subtrees.len().ilog2() as usize)?;
        let mut answers = device.open_trees(stream, &[MerkleQuery::new(&tree, &[], &indices)])?;
        Ok(answers.swap_remove(0).siblings)
    }
}
