//! Merkle trees alone, for a scheme that is not ours.

use p3_commit::{BatchOpening, BatchOpeningRef};
use p3_matrix::{Dimensions, Matrix};
use p3_merkle_tree::{MerkleCap, MerkleTreeError};
use provium::__private::tree_depth;
use provium::prelude::*;
use provium::{Buffer, Device, DeviceStream, Error, MerkleQuery, Result};
use provium_stark::{Tree, TreeParameters};
use rayon::prelude::*;

use super::{Native, Poseidon2Mmcs, RoundConstants, identify};
use crate::Plonky3Field;

/// The rows of a matrix go to a GPU in bands of about this size.
const BAND_BYTES: usize = 32 << 20;

/// Stands in for the stock `MerkleTreeMmcs` `M`, with its commitments and proofs.
///
/// A GPU takes each matrix once, and keeps only the tree. On the CPU this is `M` itself. Any number of
/// threads may use it at once.
///
/// # Panics
///
/// Plonky3's trait cannot return an error, so committing and opening panic with the [`Error`]'s message:
/// on heights that make no tree, on an index past the leaves, when memory runs out, and when the device
/// fails. [`try_commit`](Self::try_commit) and [`try_open`](Self::try_open) return it instead.
///
/// # Example
///
/// ```
/// use p3_commit::Mmcs as _;
/// use p3_koala_bear::{KoalaBear, default_koalabear_poseidon2_16};
/// use p3_matrix::dense::RowMajorMatrix;
/// use p3_merkle_tree::MerkleTreeMmcs;
/// use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
///
/// let stock = MerkleTreeMmcs::<KoalaBear, KoalaBear, _, _, 2, 8>::new(
///     PaddingFreeSponge::<_, 16, 8, 8>::new(default_koalabear_poseidon2_16()),
///     TruncatedPermutation::<_, 2, 8, 16>::new(default_koalabear_poseidon2_16()),
///     0,
/// );
/// let ours = provium_plonky3::Mmcs::new(provium::Device::new()?, stock.clone())?;
/// let matrix = RowMajorMatrix::new((0..12).map(KoalaBear::new).collect(), 3);
/// assert_eq!(ours.try_commit(vec![matrix.clone()])?.0, stock.commit_matrix(matrix).0);
/// # Ok::<(), provium::Error>(())
/// ```
#[derive(Clone)]
pub struct Mmcs<M: Poseidon2Mmcs> {
    device: Device,
    stock: M,
    parameters: TreeParameters<Native<M>>,
}

/// The matrices of one commitment of an [`Mmcs`], and their tree.
pub struct MmcsData<M: Poseidon2Mmcs, Leaves> {
    kept: Kept<M, Leaves>,
    parameters: TreeParameters<Native<M>>,
}

#[allow(clippy::large_enum_variant, reason = "there is one for a whole tree")]
enum Kept<M: Poseidon2Mmcs, Leaves> {
    Stock(M::ProverData<Leaves>),
    Resident(Vec<Leaves>, Tree<Native<M>>),
}

/// For each index, the row of each matrix.
type Rows<M> = Vec<Vec<Vec<<M as Poseidon2Mmcs>::Val>>>;

impl<M: Poseidon2Mmcs> Mmcs<M> {
    /// Makes the trees of `stock` on `device`. Its permutations must be Plonky3's defaults.
    ///
    /// # Errors
    ///
    /// As for [`with_constants`](Self::with_constants).
    pub fn new(device: Device, stock: M) -> Result<Self> {
        Self::with_constants(device, stock, &[])
    }

    /// Also accepts permutations that have any of `constants`, in any order.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](provium::ErrorKind::Unsupported) if `stock` hashes in another way.
    pub fn with_constants(
        device: Device,
        stock: M,
        constants: &[RoundConstants<M::Val>],
    ) -> Result<Self> {
        let parameters = identify::<M, M::Val>(&stock, &RoundConstants::candidates(constants)?)?;
        Ok(Self { device, stock, parameters })
    }

    /// The device, which says what backend it is and why.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The trait's `commit`.
    ///
    /// # Errors
    ///
    /// The heights make no tree, or a cap that is no power of two; memory ran out; or the device failed.
    pub fn try_commit<Leaves: Matrix<M::Val>>(
        &self,
        matrices: Vec<Leaves>,
    ) -> Result<(M::Commitment, MmcsData<M, Leaves>)> {
        let TreeParameters { hash, cap_height, .. } = &self.parameters;
        let shapes: Vec<_> = matrices.iter().map(|one| (one.height(), one.width())).collect();
        let cap_len = cap_len(&shapes, *cap_height)?;
        let data = |kept| MmcsData { kept, parameters: self.parameters.clone() };
        if self.device.as_cpu().is_some() {
            let (cap, tree) = self.stock.commit(matrices);
            return Ok((cap, data(Kept::Stock(tree))));
        }
        let stream = self.device.new_stream()?;
        let mut builder = self.device.merkle_builder(&stream, hash, &shapes, *cap_height)?;
        for (matrix, &(rows, columns)) in matrices.iter().zip(&shapes) {
            builder.absorb(provium::Matrix::row_major(
                &upload(&stream, matrix)?,
                rows,
                columns,
            )?)?;
        }
        let tree = builder.finish()?;
        let mut cap = M::digests(&stream.download(tree.cap())?);
        cap.truncate(cap_len);
        Ok((MerkleCap::new(cap), data(Kept::Resident(matrices, tree))))
    }

    /// The trait's `open_multi_batch`.
    ///
    /// # Errors
    ///
    /// An index is past the leaves, `data` was made with another device, hash or cap, or the device failed.
    pub fn try_open<Leaves: Matrix<M::Val>>(
        &self,
        indices: &[usize],
        data: &MmcsData<M, Leaves>,
    ) -> Result<(Rows<M>, M::MultiProof)> {
        self.check(indices, data)?;
        match &data.kept {
            Kept::Stock(tree) => Ok(self.stock.open_multi_batch(indices, tree)),
            Kept::Resident(matrices, tree) => {
                let (rows, siblings) = open(&self.device, matrices, tree, indices)?;
                Ok((rows, M::multi_proof(&siblings)))
            }
        }
    }

    fn check<Leaves: Matrix<M::Val>>(
        &self,
        indices: &[usize],
        data: &MmcsData<M, Leaves>,
    ) -> Result<()> {
        self.parameters.check_same(&data.parameters)?;
        let leaves = p3_commit::Mmcs::get_max_height(self, data);
        indices.iter().find(|&&index| index >= leaves).map_or(Ok(()), |index| {
            Err(Error::invalid(format!("open: {leaves} leaves have no index {index}")))
        })
    }
}

/// The digests of Plonky3's cap: those of its level, and one more if that makes an even number.
fn cap_len(shapes: &[(usize, usize)], cap_height: usize) -> Result<usize> {
    let heights = shapes.iter().map(|&(rows, _)| rows);
    let level = (tree_depth(heights.clone())? as usize).saturating_sub(cap_height);
    match heights.max().unwrap_or(0).div_ceil(1 << level) {
        nodes if nodes == 1 || nodes.next_multiple_of(2).is_power_of_two() => {
            Ok(nodes.next_power_of_two())
        }
        nodes => {
            Err(Error::invalid(format!("commit: a cap of {nodes} digests is no power of two")))
        }
    }
}

/// Any matrix as a row-major one on the device.
fn upload<F: Plonky3Field>(
    stream: &DeviceStream,
    matrix: &impl Matrix<F>,
) -> Result<Buffer<F::Native>> {
    let (rows, width) = (matrix.height(), matrix.width());
    // SAFETY: the bands cover it, or it is dropped.
    let mut cells =
        unsafe { Buffer::uninit(stream.backend(), rows.saturating_mul(width), "rows") }?;
    if width == 0 {
        return Ok(cells);
    }
    let band_rows = BAND_BYTES.div_ceil(width * size_of::<F>()).min(rows);
    let mut band = F::zero_vec(band_rows * width);
    for first in (0..rows).step_by(band_rows) {
        let band = &mut band[..band_rows.min(rows - first) * width];
        band.par_chunks_mut(width).enumerate().for_each(|(row, target)| {
            let source = matrix.row(first + row).into_iter().flatten();
            target.iter_mut().zip(source).for_each(|(target, cell)| *target = cell);
        });
        stream.copy(
            F::as_native(band),
            cells.slice_mut(first * width..first * width + band.len())?,
        )?;
    }
    Ok(cells)
}

/// The rows from the host, and the siblings from the device.
#[allow(clippy::type_complexity)]
fn open<F: Plonky3Field>(
    device: &Device,
    matrices: &[impl Matrix<F>],
    tree: &Tree<F::Native>,
    indices: &[usize],
) -> Result<(Vec<Vec<Vec<F>>>, Vec<F::Native>)> {
    let mut opened =
        device.open_trees(&device.new_stream()?, &[MerkleQuery::new(tree, &[], indices)])?;
    let depth = |rows: usize| p3_util::log2_ceil_usize(rows);
    let rows_at = |index: &usize| {
        let rows = matrices.iter().map(|matrix| {
            let row = matrix.row(index >> (depth(tree.leaves()) - depth(matrix.height())));
            row.into_iter().flatten().collect()
        });
        rows.collect()
    };
    Ok((indices.iter().map(rows_at).collect(), opened.remove(0).siblings))
}

fn or_panic<T>(outcome: Result<T>) -> T {
    outcome.unwrap_or_else(|error| panic!("provium_plonky3::Mmcs: {error}"))
}

impl<M: Poseidon2Mmcs> p3_commit::Mmcs<M::Val> for Mmcs<M> {
    type ProverData<Leaves> = MmcsData<M, Leaves>;
    type Commitment = M::Commitment;
    type Proof = M::Proof;
    type MultiProof = M::MultiProof;
    type Error = MerkleTreeError;

    fn commit<Leaves: Matrix<M::Val>>(
        &self,
        matrices: Vec<Leaves>,
    ) -> (M::Commitment, MmcsData<M, Leaves>) {
        or_panic(self.try_commit(matrices))
    }

    fn open_batch<Leaves: Matrix<M::Val>>(
        &self,
        index: usize,
        data: &MmcsData<M, Leaves>,
    ) -> BatchOpening<M::Val, Self> {
        or_panic(self.check(&[index], data));
        let (rows, path) = match &data.kept {
            Kept::Stock(tree) => self.stock.open_batch(index, tree).unpack(),
            Kept::Resident(matrices, tree) => {
                let (mut rows, path) = or_panic(open(&self.device, matrices, tree, &[index]));
                (rows.remove(0), M::digests(&path))
            }
        };
        BatchOpening::new(rows, path)
    }

    fn open_multi_batch<Leaves: Matrix<M::Val>>(
        &self,
        indices: &[usize],
        data: &MmcsData<M, Leaves>,
    ) -> (Rows<M>, M::MultiProof) {
        or_panic(self.try_open(indices, data))
    }

    fn get_matrices<'a, Leaves: Matrix<M::Val>>(
        &self,
        data: &'a MmcsData<M, Leaves>,
    ) -> Vec<&'a Leaves> {
        match &data.kept {
            Kept::Stock(tree) => self.stock.get_matrices(tree),
            Kept::Resident(matrices, _) => matrices.iter().collect(),
        }
    }

    fn verify_batch(
        &self,
        cap: &M::Commitment,
        dimensions: &[Dimensions],
        index: usize,
        opening: BatchOpeningRef<'_, M::Val, Self>,
    ) -> Result<(), MerkleTreeError> {
        let opening = BatchOpeningRef::new(opening.opened_values, opening.opening_proof);
        self.stock.verify_batch(cap, dimensions, index, opening)
    }

    fn verify_multi_batch<Row: AsRef<[M::Val]> + PartialEq>(
        &self,
        cap: &M::Commitment,
        dimensions: &[Dimensions],
        indices: &[usize],
        rows: &[Vec<Row>],
        proof: &M::MultiProof,
    ) -> Result<(), MerkleTreeError> {
        self.stock.verify_multi_batch(cap, dimensions, indices, rows, proof)
    }
}

impl<M: Poseidon2Mmcs> std::fmt::Debug for Mmcs<M> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mmcs").field("device", &self.device).finish_non_exhaustive()
    }
}

impl<M: Poseidon2Mmcs, Leaves> std::fmt::Debug for MmcsData<M, Leaves> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MmcsData").finish_non_exhaustive()
    }
}
