//! What the prover keeps of a commitment.

use p3_matrix::dense::RowMajorMatrix;
use provium::{DeviceStream, Error, Matrix, Result};

use super::Poseidon2Mmcs;
use super::hashing::Hashing;
use super::input::Input;
use super::owned::{Owned, extend};
use super::resident::Resident;
use crate::Plonky3Field;
use crate::dense::view;

/// The extensions and the Merkle tree of one commitment of a [`Pcs`](crate::Pcs). On a GPU they stay
/// in its memory until this is dropped. Only a scheme with the same device, hash and cap opens it.
pub struct PcsData<M: Poseidon2Mmcs> {
    pub(super) kept: Kept<M>,
    pub(super) hashing: Hashing<M::Val>,
}

pub(super) enum Kept<M: Poseidon2Mmcs> {
    /// The stock `Mmcs`, which alone can read its tree, and that tree.
    Stock(M, M::ProverData<RowMajorMatrix<M::Val>>),
    Resident(Resident<M::Val>),
}

impl<M: Poseidon2Mmcs> PcsData<M> {
    /// The rows and columns of each extension.
    pub(crate) fn shapes(&self) -> Vec<(usize, usize)> {
        self.extensions().iter().map(|matrix| (matrix.rows(), matrix.columns())).collect()
    }

    fn extensions(&self) -> Vec<Matrix<'_, <M::Val as Plonky3Field>::Native>> {
        match &self.kept {
            Kept::Stock(mmcs, tree) => mmcs.get_matrices(tree).into_iter().flat_map(view).collect(),
            Kept::Resident(resident) => resident.extensions.iter().map(Owned::view).collect(),
        }
    }

    pub(super) fn extension(
        &self,
        index: usize,
    ) -> Result<Matrix<'_, <M::Val as Plonky3Field>::Native>> {
        let missing = || Error::invalid(format!("the commitment has no matrix {index}"));
        self.extensions().get(index).copied().ok_or_else(missing)
    }
}

impl<M: Poseidon2Mmcs> std::fmt::Debug for PcsData<M> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PcsData").field("shapes", &self.shapes()).finish_non_exhaustive()
    }
}

/// A committed matrix on a coset of the generator.
pub(crate) struct Evaluations<'a, F: Plonky3Field> {
    committed: Matrix<'a, F::Native>,
    larger: Option<Owned<F>>,
}

impl<'a, F: Plonky3Field> Evaluations<'a, F> {
    /// Extends `committed` again if it has fewer than 2^`log_rows` rows.
    pub(super) fn new(
        stream: &DeviceStream,
        committed: Matrix<'a, F::Native>,
        log_rows: usize,
    ) -> Result<Self> {
        let added_bits = log_rows.saturating_sub(committed.rows().ilog2() as usize);
        if added_bits == 0 {
            return Ok(Self { committed, larger: None });
        }
        let input = Input::<F>::extended(committed);
        let shape = (1 << input.log_extended(added_bits)?, committed.columns(), committed.layout());
        // SAFETY: every cell is written below, or the matrix is dropped.
        let mut larger = unsafe { Owned::uninit(stream, shape, "larger extension") }?;
        extend::<F>(stream, committed, larger.view_mut(), &input.options())?;
        Ok(Self { committed, larger: Some(larger) })
    }

    /// At least the rows that were asked for, bit-reversed, so that those come first. It is column-major
    /// on a GPU, and row-major on the CPU.
    pub fn matrix(&self) -> Matrix<'_, F::Native> {
        self.larger.as_ref().map_or(self.committed, Owned::view)
    }
}
