//! Merkle trees whose leaves may be salted: each matrix's row is then followed by random elements.

use std::collections::{BTreeMap, VecDeque};

use provium::__private::masks::Generator;
use provium::prelude::*;
use provium::{
    Device, DeviceStream, Error, Matrix, MatrixLayout, MerkleBuilder, MerkleTree, Result,
};

use super::OwnedMatrix;
use crate::keeping::Keeping;
use crate::{AnyHash, StarkField};

/// The levels that a pruned tree lacks, which leaves an eighth of its nodes.
const PRUNED_LEVELS: u32 = 3;

/// A Merkle tree in a device's memory.
pub type Tree<F> = MerkleTree<AnyHash<F>>;

/// Work for the host while a GPU makes a tree.
pub(crate) type Meanwhile<'a> = &'a mut dyn FnMut();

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

/// A tree whose matrices are either offered whole, or absorbed in their order by groups of columns.
pub(crate) struct TreeBuilder<'a, F: StarkField> {
    stream: &'a DeviceStream,
    hash: &'a AnyHash<F>,
    hashes: MerkleBuilder<'a, Device, AnyHash<F>>,
    salts: Vec<OwnedMatrix<F>>,
    /// The columns that each matrix still lacks.
    missing: Vec<usize>,
    /// By height, what has been offered and not yet hashed, with the index of its first matrix.
    offered: BTreeMap<usize, VecDeque<(usize, Matrix<'a, F>)>>,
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
        let missing = shapes.iter().map(|&(_, columns)| columns).collect();
        Ok(Self { stream, hash, hashes, salts, missing, offered: BTreeMap::new() })
    }

    /// Takes matrix `index` and, if there are no salts, any that follow it at its height. They are hashed as late
    /// as can be, together with other heights.
    pub fn offer(&mut self, index: usize, matrices: Matrix<'a, F>) {
        self.offered.entry(matrices.rows()).or_default().push_back((index, matrices));
    }

    /// Hashes the next columns of matrix `index`, and after its last ones its salts.
    pub fn absorb(&mut self, index: usize, columns: Matrix<'_, F>) -> Result<()> {
        let earlier = |(first, _): &mut (usize, _)| *first < index;
        while let Some(offer) =
            self.offered.get_mut(&columns.rows()).and_then(|all| all.pop_front_if(earlier))
        {
            self.hash_offers(&[offer])?;
        }
        self.hashes.absorb(columns)?;
        self.missing[index] -= columns.columns();
        let salts = self.salts.get(index).filter(|_| self.missing[index] == 0);
        salts.map_or(Ok(()), |salts| self.hashes.absorb(salts.view()))
    }

    /// Takes at most one of each height.
    fn hash_offers(&mut self, offers: &[(usize, Matrix<'a, F>)]) -> Result<()> {
        self.hashes.absorb_each(&Vec::from_iter(offers.iter().map(|&(_, matrices)| matrices)))?;
        let salts = offers.iter().filter_map(|&(index, _)| self.salts.get(index));
        let salts: Vec<_> = salts.map(OwnedMatrix::view).collect();
        if salts.is_empty() { Ok(()) } else { self.hashes.absorb_each(&salts) }
    }

    /// Hashes what is left, makes the nodes, calls `meanwhile`, and waits for the cap.
    pub fn finish(
        mut self,
        keeping: &Keeping<F>,
        meanwhile: Meanwhile<'_>,
    ) -> Result<SaltedTree<F>> {
        loop {
            let offers: Vec<_> =
                self.offered.values_mut().filter_map(VecDeque::pop_front).collect();
            if offers.is_empty() {
                break;
            }
            self.hash_offers(&offers)?;
        }
        let mut tree = self.hashes.finish()?;
        let is_pruned =
            tree.leaves() >= keeping.min_pruned_leaves && self.stream.backend().as_cpu().is_none();
        let pruned = if is_pruned { tree.prune(self.stream, PRUNED_LEVELS)? } else { 0 };
        meanwhile();
        let cap = self.stream.download(tree.cap())?;
        let pruned = (pruned > 0).then(|| (pruned, self.hash.clone()));
        Ok(SaltedTree { tree, salts: self.salts, pruned, cap })
    }
}

/// A tree, with the salts of each of its matrices if it has any.
#[derive(Debug)]
pub(crate) struct SaltedTree<F: StarkField> {
    pub(super) tree: Tree<F>,
    pub(super) salts: Vec<OwnedMatrix<F>>,
    /// The number of its lowest levels that were freed, and the hash that makes them again.
    pub(super) pruned: Option<(u32, AnyHash<F>)>,
    pub cap: Vec<F>,
}

impl<F: StarkField> SaltedTree<F> {
    /// The height of the tallest matrix.
    pub fn leaves(&self) -> usize {
        self.tree.leaves()
    }
}
