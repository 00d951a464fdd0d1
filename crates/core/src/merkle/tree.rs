//! Merkle trees over matrices of mixed heights.

use super::job::MerkleJob;
use super::opening::open;
use crate::{
    Backend, Buffer, Error, Matrix, MerkleBuilder, MerkleHash, MerkleOpening, MerkleQuery, Result,
    Slice, Stream,
};

/// A backend that makes binary Merkle trees with the hash `H`, as Plonky3's `MerkleTreeMmcs` does.
///
/// A leaf is the hash of one row of all the tallest matrices, in their order. The rows of shorter
/// matrices enter at the level that has as many nodes, so each height must be the tallest one divided
/// by a power of two and rounded up. A missing node is a digest of zeros.
///
/// A matrix may have either layout, and may be host memory, which a device uploads for the call.
///
/// ```
/// use provium_core::{Backend, Cpu, KoalaBear, Matrix, MerkleBackend, MerkleQuery, Stream};
/// use provium_core::{Poseidon2, Poseidon2Hash};
///
/// # let constants: Vec<_> = (0..8 * 16 + 20).map(KoalaBear::new).collect();
/// # let (full, partial) = constants.split_at(8 * 16);
/// let permutation = Poseidon2::new(16, full, partial)?;
/// let hash = Poseidon2Hash::new(permutation.clone(), permutation)?;
/// let cpu = Cpu::new()?;
/// let (stream, cells) = (cpu.stream(), [1, 2, 3, 4, 5, 6, 7, 8].map(KoalaBear::new));
/// let matrices = [Matrix::row_major(&cells, 4, 2)?];
///
/// let tree = cpu.merkle_tree(&stream, &hash, &matrices, 0)?;
/// assert_eq!(stream.download(tree.cap())?.len(), 8);
/// let opened = cpu.open_trees(&stream, &[MerkleQuery::new(&tree, &matrices, &[3])])?;
/// assert_eq!(opened[0].rows[0][0], cells[6..]);
/// assert_eq!(opened[0].siblings.len(), 2 * 8);
/// # Ok::<(), provium_core::Error>(())
/// ```
///
/// # Errors
///
/// Every method returns [`InvalidInput`](crate::ErrorKind::InvalidInput) if there is no matrix, a
/// height does not fit the tree, an index is past its leaves, or a buffer or the stream belongs to
/// another backend. Memory may run out: a tree takes two digests for each leaf, up to the next
/// power of two.
#[allow(clippy::missing_errors_doc)]
pub trait MerkleBackend<H: MerkleHash>: Backend {
    /// Queues a checked job. This is what a backend implements; call the other methods instead.
    fn run_merkle(&self, stream: &Self::Stream, job: MerkleJob<'_, H>) -> Result<()>;

    /// Queues jobs of one hash that do not depend on each other, which a backend may run at once.
    #[doc(hidden)]
    fn run_merkle_jobs(&self, stream: &Self::Stream, jobs: Vec<MerkleJob<'_, H>>) -> Result<()> {
        jobs.into_iter().try_for_each(|job| self.run_merkle(stream, job))
    }

    /// The tree of `matrices`, up to the level that is `cap_height` below the root, or the leaves if
    /// the tree is not so deep. As in Plonky3, the cap does not bind a matrix that enters above it.
    fn merkle_tree(
        &self,
        stream: &Self::Stream,
        hash: &H,
        matrices: &[Matrix<'_, H::Field>],
        cap_height: usize,
    ) -> Result<MerkleTree<H>> {
        let shapes: Vec<_> = matrices.iter().map(|m| (m.rows(), m.columns())).collect();
        let mut builder = self.merkle_builder(stream, hash, &shapes, cap_height)?;
        matrices.iter().try_for_each(|&matrix| builder.absorb(matrix))?;
        builder.finish()
    }

    /// Starts the tree of matrices whose rows and columns are `shapes`, and whose cells come later.
    fn merkle_builder<'a>(
        &'a self,
        stream: &'a Self::Stream,
        hash: &'a H,
        shapes: &[(usize, usize)],
        cap_height: usize,
    ) -> Result<MerkleBuilder<'a, Self, H>> {
        MerkleBuilder::new(self, stream, hash, shapes, cap_height)
    }

    /// Waits for the answers to `queries`, which all come back in one copy.
    fn open_trees(
        &self,
        stream: &Self::Stream,
        queries: &[MerkleQuery<'_, H>],
    ) -> Result<Vec<MerkleOpening<H::Field>>> {
        open(self, stream, queries)
    }
}

/// The digests of a tree, in a backend's memory. It does not keep the matrices.
#[derive(Debug)]
pub struct MerkleTree<H: MerkleHash> {
    /// As [`Compress::nodes`](crate::hal::Compress::nodes) says.
    pub(super) nodes: Buffer<H::Field>,
    pub(super) leaves: usize,
    pub(super) depth: u32,
    pub(super) cap_height: u32,
    /// So many of the lowest levels are not among the nodes.
    pub(super) pruned: u32,
}

impl<H: MerkleHash> MerkleTree<H> {
    /// The height of the tallest matrix.
    pub fn leaves(&self) -> usize {
        self.leaves
    }

    /// The digests of the cap, one after another. With a cap height of 0, that is the root.
    pub fn cap(&self) -> Slice<'_, H::Field> {
        let len = H::DIGEST_LEN << self.cap_height;
        self.nodes.slice(len..2 * len).expect("the cap is no higher than the tree is deep")
    }

    /// Frees up to `levels` of the lowest levels below the cap, and gives their number. Openings then lack
    /// the siblings on those.
    ///
    /// # Errors
    ///
    /// Memory ran out, or the device failed.
    #[doc(hidden)]
    pub fn prune(&mut self, stream: &impl Stream, levels: u32) -> Result<u32> {
        let levels = levels.min(self.depth - self.cap_height - self.pruned);
        let cap = H::DIGEST_LEN << self.cap_height;
        let len = self.nodes.len() >> levels;
        // SAFETY: nothing above the cap is read, and the copy writes the rest.
        let mut kept = unsafe { Buffer::uninit(stream.backend().allocator(), len, "merkle tree") }?;
        stream.copy(self.nodes.slice(cap..len)?, kept.slice_mut(cap..)?)?;
        self.nodes = kept;
        self.pruned += levels;
        Ok(levels)
    }
}

/// The number of levels above the leaves in the tree of matrices with these heights.
///
/// # Errors
///
/// There is no height, or one does not fit the tree.
pub fn tree_depth(heights: impl Iterator<Item = usize> + Clone) -> Result<u32> {
    let leaves = heights.clone().max().unwrap_or(0);
    let depth = depth_of(leaves)?;
    heights.into_iter().try_for_each(|rows| level_of(leaves, rows).map(drop))?;
    Ok(depth)
}

fn depth_of(rows: usize) -> Result<u32> {
    match rows.checked_next_power_of_two() {
        _ if rows == 0 => {
            Err(Error::invalid("merkle tree: there is no matrix, or one has no rows"))
        }
        Some(padded) => Ok(padded.ilog2()),
        None => Err(Error::invalid(format!("merkle tree: {rows} rows are too many"))),
    }
}

/// The level at which a matrix of `rows` enters a tree of `leaves`.
pub(super) fn level_of(leaves: usize, rows: usize) -> Result<u32> {
    let level = depth_of(leaves)?.checked_sub(depth_of(rows)?);
    level.filter(|level| leaves.div_ceil(1 << level) == rows).ok_or_else(|| {
        Error::invalid(format!("merkle tree: no level above {leaves} leaves has {rows} nodes"))
    })
}
