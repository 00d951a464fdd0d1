//! Makes a tree from columns as they arrive.

use super::job::{Absorb, Compress, MerkleJob, MerkleStep};
use super::tree::{level_of, tree_depth};
use crate::__private::check_stream;
use crate::{Buffer, Error, Matrix, MerkleBackend, MerkleHash, MerkleTree, Result, Stream};

/// A tree whose rows are being hashed. It comes from [`MerkleBackend::merkle_builder`], and lets the
/// first columns be hashed while later ones are still being made or uploaded.
///
/// ```
/// use provium_core::{Backend, Cpu, KoalaBear, Matrix, MerkleBackend, Stream};
/// # use provium_core::{Poseidon2, Poseidon2Hash};
/// # let constants: Vec<_> = (0..8 * 16).map(KoalaBear::new).collect();
/// # let permutation = Poseidon2::new(16, &constants, &constants[..20])?;
/// # let hash = Poseidon2Hash::new(permutation.clone(), permutation)?;
///
/// let cpu = Cpu::new()?;
/// let (stream, cells) = (cpu.stream(), [1, 2, 3, 4, 5, 6].map(KoalaBear::new));
/// let mut builder = cpu.merkle_builder(&stream, &hash, &[(2, 3)], 0)?;
/// for column in cells.chunks(2) {
///     builder.absorb(Matrix::column(column))?;
/// }
/// let whole = cpu.merkle_tree(&stream, &hash, &[Matrix::column_major(&cells, 2, 3)?], 0)?;
/// assert_eq!(stream.download(builder.finish()?.cap())?, stream.download(whole.cap())?);
/// # Ok::<(), provium_core::Error>(())
/// ```
pub struct MerkleBuilder<'a, B: MerkleBackend<H>, H: MerkleHash> {
    backend: &'a B,
    stream: &'a B::Stream,
    hash: &'a H,
    tree: MerkleTree<H>,
    /// By level, where matrices enter.
    sponges: Vec<Option<Sponges<H>>>,
}

/// The hashes of the rows of one height.
struct Sponges<H: MerkleHash> {
    columns: usize,
    absorbed: usize,
    /// Whether a step was refused or failed, so that the states are not known.
    has_failed: bool,
    states: Option<Buffer<H::Field>>,
}

impl<'a, B: MerkleBackend<H>, H: MerkleHash> MerkleBuilder<'a, B, H> {
    pub(super) fn new(
        backend: &'a B,
        stream: &'a B::Stream,
        hash: &'a H,
        shapes: &[(usize, usize)],
        cap_height: usize,
    ) -> Result<Self> {
        check_stream("merkle tree", backend, stream)?;
        let heights = shapes.iter().map(|&(rows, _)| rows);
        let (depth, leaves) = (tree_depth(heights.clone())?, heights.max().unwrap_or(0));
        let mut sponges: Vec<_> = (0..=depth).map(|_| None).collect();
        for &(rows, columns) in shapes {
            let fresh = Sponges { columns: 0, absorbed: 0, has_failed: false, states: None };
            let level: &mut Sponges<H> =
                sponges[level_of(leaves, rows)? as usize].get_or_insert(fresh);
            level.columns = level.columns.saturating_add(columns);
        }
        let len = (2 * H::DIGEST_LEN).saturating_mul(1 << depth);
        // SAFETY: only the levels up to the cap are read, and `finish` gives the tree away once they
        // are written. Missing nodes, and empty rows that are not hashed, keep the zeros from here.
        let mut nodes = unsafe { Buffer::uninit(backend.allocator(), len, "merkle tree") }?;
        if !leaves.is_power_of_two() || sponges.iter().flatten().any(|level| level.columns == 0) {
            stream.clear(&mut nodes)?;
        }
        let cap_height = cap_height.min(depth as usize) as u32;
        let tree = MerkleTree { nodes, leaves, depth, cap_height };
        Ok(Self { backend, stream, hash, tree, sponges })
    }

    /// Hashes the next columns of the rows of `matrix`'s height. A matrix that was announced may come
    /// in any number of pieces, and different heights in any order.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the height fits no level, or fewer of its
    /// columns remain. After any other error, such as a lack of memory or a buffer of another backend,
    /// the tree cannot be finished.
    pub fn absorb(&mut self, matrix: Matrix<'_, H::Field>) -> Result<()> {
        let level = level_of(self.tree.leaves, matrix.rows())?;
        if matrix.columns() == 0 { Ok(()) } else { self.hash_rows(level, matrix) }
    }

    fn hash_rows(&mut self, level: u32, matrix: Matrix<'_, H::Field>) -> Result<()> {
        let rows = matrix.rows();
        let columns = matrix.columns();
        let _span = tracing::debug_span!("hash_rows", rows, columns).entered();
        let has_room = |all: &&mut Sponges<H>| columns <= all.columns - all.absorbed;
        let sponges = self.sponges[level as usize].as_mut().filter(has_room).ok_or_else(|| {
            Error::invalid(format!(
                "merkle tree: more columns of {rows} rows came than were announced"
            ))
        })?;
        if std::mem::replace(&mut sponges.has_failed, true) {
            return Err(unfinished());
        }
        let is_last = sponges.absorbed + columns == sponges.columns;
        let row_len = match self.hash.stack_len(sponges.columns) {
            0 if is_last => 0,
            stack_len => self.hash.state_len() + stack_len,
        };
        let len = rows.saturating_mul(row_len);
        let mut states = match sponges.states.take() {
            Some(states) => states,
            // SAFETY: the first step writes the states, and reads none.
            None => unsafe { Buffer::uninit(self.backend.allocator(), len, "row hashes") }?,
        };
        let start = H::DIGEST_LEN << (self.tree.depth - level);
        let digests = self.tree.nodes.slice_mut(start..start + rows * H::DIGEST_LEN)?;
        let step = Absorb {
            hash: self.hash,
            input: matrix,
            absorbed: sponges.absorbed,
            states: (&mut states).into(),
            digests: is_last.then_some(digests),
        };
        self.backend.run_merkle(self.stream, MerkleJob(MerkleStep::Absorb(step)))?;
        sponges.absorbed += columns;
        (sponges.has_failed, sponges.states) = (false, (!is_last).then_some(states));
        Ok(())
    }

    /// Queues the inner nodes, and returns the tree.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if announced columns are missing, or the device
    /// failed.
    pub fn finish(mut self) -> Result<MerkleTree<H>> {
        for level in 0..=self.tree.depth {
            let is_empty = self.sponges[level as usize].as_ref().is_some_and(|at| at.columns == 0);
            if is_empty && self.hash.hashes_empty_rows() {
                let rows = self.tree.leaves.div_ceil(1 << level);
                self.hash_rows(level, Matrix::row_major(&[][..], rows, 0)?)?;
            }
        }
        let Self { backend, stream, hash, mut tree, sponges } = self;
        let MerkleTree { leaves, depth, cap_height, .. } = tree;
        let _span = tracing::debug_span!("hash_nodes", leaves).entered();
        if sponges.iter().flatten().any(|level| level.absorbed < level.columns) {
            return Err(unfinished());
        }
        let injected = sponges.iter().rev().fold(0, |bits, at| bits << 1 | u64::from(at.is_some()));
        let (nodes, top) = ((&mut tree.nodes).into(), depth - cap_height);
        let step = Compress { hash, nodes, leaves, depth, top, injected };
        backend.run_merkle(stream, MerkleJob(MerkleStep::Compress(step)))?;
        Ok(tree)
    }
}

fn unfinished() -> Error {
    Error::invalid("merkle tree: some of the announced columns were not absorbed")
}

impl<B: MerkleBackend<H>, H: MerkleHash> std::fmt::Debug for MerkleBuilder<'_, B, H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MerkleBuilder").field("tree", &self.tree).finish_non_exhaustive()
    }
}
