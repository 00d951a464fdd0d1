//! Merkle trees whose leaves may be salted: each matrix's row is then followed by random elements.

use provium::__private::masks::Generator;
use provium::prelude::*;
use provium::{
    Device, DeviceStream, Error, Matrix, MatrixLayout, MerkleBuilder, MerkleOpening, MerkleQuery,
    MerkleTree, Result,
};

use super::OwnedMatrix;
use crate::{AnyHash, StarkField, TreeOpening};

/// A Merkle tree in a device's memory.
pub type Tree<F> = MerkleTree<AnyHash<F>>;

/// How a tree is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeParameters<F> {
    /// The hash of its rows and nodes.
    pub hash: AnyHash<F>,
    /// The levels from the root down to the cap.
    pub cap_height: usize,
    /// The salts after each matrix's row, of which there may be none.
    pub salts: usize,
}

impl<F: StarkField> TreeParameters<F> {
    /// Checks that a tree that was made with `other` has the paths that these would give it.
    ///
    /// # Errors
    ///
    /// It does not.
    pub fn check_same(&self, other: &Self) -> Result<()> {
        if self == other {
            return Ok(());
        }
        Err(Error::invalid("open: a commitment was made with another hash or height of cap"))
    }
}

/// A tree whose matrices come in order, each in one piece or by groups of columns.
pub(crate) struct TreeBuilder<'a, F: StarkField> {
    stream: &'a DeviceStream,
    hashes: MerkleBuilder<'a, Device, AnyHash<F>>,
    salts: Vec<OwnedMatrix<F>>,
    /// The columns that each matrix still lacks, the last one's first.
    missing: Vec<usize>,
}

impl<'a, F: StarkField> TreeBuilder<'a, F> {
    /// Draws the salts of matrices whose rows and columns are `shapes`.
    pub fn new(
        stream: &'a DeviceStream,
        TreeParameters { hash, cap_height, salts: width }: &'a TreeParameters<F>,
        generator: &Generator,
        shapes: &[(usize, usize)],
    ) -> Result<Self> {
        let mut salts = Vec::new();
        for &(rows, _) in shapes.iter().filter(|_| *width > 0) {
            // SAFETY: the draws below cover it, or it is dropped.
            salts.push(unsafe {
                OwnedMatrix::uninit(stream, rows, *width, MatrixLayout::RowMajor, "salts")
            }?);
        }
        OwnedMatrix::draw_all(stream, generator, salts.iter_mut())?;
        let salted: Vec<_> =
            shapes.iter().map(|&(rows, columns)| (rows, columns + width)).collect();
        let hashes = stream.backend().merkle_builder(stream, hash, &salted, *cap_height)?;
        let missing = shapes.iter().rev().map(|&(_, columns)| columns).collect();
        Ok(Self { stream, hashes, salts, missing })
    }

    /// Hashes the next columns of the current matrix, and after its last ones its salts.
    pub fn absorb(&mut self, columns: Matrix<'_, F>) -> Result<()> {
        self.hashes.absorb(columns)?;
        let missing = self.missing.last_mut().expect("the columns were announced");
        *missing -= columns.columns();
        if *missing > 0 {
            return Ok(());
        }
        self.missing.pop();
        let salts = self.salts.iter().nth_back(self.missing.len());
        salts.map_or(Ok(()), |salts| self.hashes.absorb(salts.view()))
    }

    /// Makes the nodes, and waits for the cap.
    pub fn finish(self) -> Result<SaltedTree<F>> {
        let tree = self.hashes.finish()?;
        let cap = self.stream.download(tree.cap())?;
        Ok(SaltedTree { tree, salts: self.salts, cap })
    }
}

/// A tree, with the salts of each of its matrices if it has any.
#[derive(Debug)]
pub(crate) struct SaltedTree<F: StarkField> {
    tree: Tree<F>,
    salts: Vec<OwnedMatrix<F>>,
    pub cap: Vec<F>,
}

/// Asks for some leaves of a [`SaltedTree`].
pub(crate) struct TreeQuery<'a, F: StarkField> {
    tree: &'a Tree<F>,
    /// The matrices, and then their salts.
    sources: Vec<Matrix<'a, F>>,
    matrices: usize,
    indices: Vec<usize>,
}

impl<F: StarkField> SaltedTree<F> {
    /// The height of the tallest matrix.
    pub fn leaves(&self) -> usize {
        self.tree.leaves()
    }

    /// `matrices` are those that the tree was made of.
    pub fn query<'a>(
        &'a self,
        mut matrices: Vec<Matrix<'a, F>>,
        indices: Vec<usize>,
    ) -> TreeQuery<'a, F> {
        let count = matrices.len();
        matrices.extend(self.salts.iter().map(OwnedMatrix::view));
        TreeQuery { tree: &self.tree, sources: matrices, matrices: count, indices }
    }
}

/// Waits for the answers to `queries`, which all come back in one copy.
pub(crate) fn open_trees<F: StarkField>(
    stream: &DeviceStream,
    queries: &[TreeQuery<'_, F>],
) -> Result<Vec<TreeOpening<F>>> {
    let requests: Vec<_> =
        queries.iter().map(|one| MerkleQuery::new(one.tree, &one.sources, &one.indices)).collect();
    let answers = stream.backend().open_trees(stream, &requests)?;
    let split = |(query, answer): (&TreeQuery<'_, F>, MerkleOpening<F>)| {
        let mut rows = answer.rows;
        let salts = rows.iter_mut().map(|of_index| of_index.split_off(query.matrices)).collect();
        TreeOpening { rows, salts, siblings: answer.siblings }
    };
    Ok(queries.iter().zip(answers).map(split).collect())
}
