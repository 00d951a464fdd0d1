//! The matrices that the provers take.

use p3_matrix::dense::{DenseMatrix, DenseStorage};
use provium::{Matrix, Result};

use crate::{Plonky3Field, dense};

/// A trace over `F`: one of Plonky3's row-major matrices, a Provium [`Matrix`] of either layout on
/// the host or already on the device, or a reference to one. A prover only reads it. The trait is
/// sealed.
pub trait Trace<F: Plonky3Field>: Cells<F> {}

/// Other crates cannot name this, which seals [`Trace`].
#[doc(hidden)]
pub trait Cells<F: Plonky3Field> {
    /// With the rows in their natural order.
    fn cells(&self) -> Result<Matrix<'_, F::Native>>;
}

impl<F: Plonky3Field, V: DenseStorage<F>> Trace<F> for DenseMatrix<F, V> {}

impl<F: Plonky3Field, V: DenseStorage<F>> Cells<F> for DenseMatrix<F, V> {
    fn cells(&self) -> Result<Matrix<'_, F::Native>> {
        dense::view(self)
    }
}

impl<F: Plonky3Field> Trace<F> for Matrix<'_, F::Native> {}

impl<F: Plonky3Field> Cells<F> for Matrix<'_, F::Native> {
    fn cells(&self) -> Result<Matrix<'_, F::Native>> {
        Ok(*self)
    }
}

impl<F: Plonky3Field, T: Trace<F>> Trace<F> for &T {}

impl<F: Plonky3Field, T: Trace<F>> Cells<F> for &T {
    fn cells(&self) -> Result<Matrix<'_, F::Native>> {
        T::cells(self)
    }
}
