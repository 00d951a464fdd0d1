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
        let tree = MerkleTree { nodes, leaves, depth, cap_height, pruned: 0 };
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
        self.absorb_each(&[matrix])
    }

    /// The same for matrices of different heights, which a GPU hashes at once.
    ///
    /// # Errors
    ///
    /// As for [`absorb`](Self::absorb).
    #[doc(hidden)]
    pub fn absorb_each(&mut self, matrices: &[Matrix<'_, H::Field>]) -> Result<()> {
        let mut by_level = vec![None; self.sponges.len()];
        for &matrix in matrices {
            let level = level_of(self.tree.leaves, matrix.rows())? as usize;
            if matrix.columns() > 0 && by_level[level].replace(matrix).is_some() {
                return Err(Error::invalid("merkle tree: two matrices of one height came at once"));
            }
        }
        self.hash_rows(&by_level)
    }

    /// Takes at most one matrix for each level.
    fn hash_rows(&mut self, by_level: &[Option<Matrix<'_, H::Field>>]) -> Result<()> {
        let cells: usize = by_level.iter().flatten().map(|it| it.into_slice().len()).sum();
        let _span = tracing::debug_span!("hash_rows", cells).entered();
        let Self { backend, stream, hash, tree, sponges } = self;
        let mut jobs = Vec::new();
        let mut upper = tree.nodes.slice_mut(..)?;
        for (all, matrix) in sponges.iter_mut().zip(by_level) {
            let half = upper.len() / 2;
            let level;
            (upper, level) = upper.split_at(half)?;
            let Some(input) = *matrix else { continue };
            let (rows, columns) = (input.rows(), input.columns());
            let has_room = |all: &&mut Sponges<H>| columns <= all.columns - all.absorbed;
            let all = all.as_mut().filter(has_room).ok_or_else(|| {
                Error::invalid(format!(
                    "merkle tree: more columns of {rows} rows came than were announced"
                ))
            })?;
            if std::mem::replace(&mut all.has_failed, true) {
                return Err(unfinished());
            }
            let is_last = all.absorbed + columns == all.columns;
            let row_len = match hash.stack_len(all.columns) {
                0 if is_last => 0,
                stack_len => hash.state_len() + stack_len,
            };
            let len = rows.saturating_mul(row_len);
            let states = match &mut all.states {
                Some(states) => states,
                none => {
                    // SAFETY: the first step writes the states, and reads none.
                    none.insert(unsafe { Buffer::uninit(backend.allocator(), len, "row hashes") }?)
                }
            };
            let digests = is_last.then(|| level.slice(..rows * H::DIGEST_LEN)).transpose()?;
            let (absorbed, states) = (all.absorbed, states.into());
            let step = Absorb { hash: *hash, input, absorbed, states, digests };
            jobs.push(MerkleJob(MerkleStep::Absorb(step)));
        }
        backend.run_merkle_jobs(stream, jobs)?;
        for (all, matrix) in sponges.iter_mut().zip(by_level) {
            let Some((all, matrix)) = all.as_mut().zip(*matrix) else { continue };
            all.absorbed += matrix.columns();
            all.has_failed = false;
            all.states.take_if(|_| all.absorbed == all.columns);
        }
        Ok(())
    }

    /// Queues the inner nodes, and returns the tree.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if announced columns are missing, or the device
    /// failed.
    pub fn finish(mut self) -> Result<MerkleTree<H>> {
        if self.hash.hashes_empty_rows() {
            let empty = |(level, all): (usize, &Option<Sponges<H>>)| {
                let rows = self.tree.leaves.div_ceil(1 << level);
                all.as_ref().filter(|all| all.columns == 0)?;
                Matrix::row_major(&[][..], rows, 0).ok()
            };
            self.hash_rows(&Vec::from_iter(self.sponges.iter().enumerate().map(empty)))?;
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
