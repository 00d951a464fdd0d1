//! The matrices that the provers take.

use p3_matrix::dense::{DenseMatrix, DenseStorage};
use provium::{Error, Matrix, Result};

use crate::Plonky3Field;

/// A trace over `F`: one of Plonky3's row-major matrices, a Provium [`Matrix`] of either layout on
/// the host or already on the device, or a reference to one. A prover only reads it.
pub trait Trace<F: Plonky3Field> {
    /// The cells, with the rows in their natural order.
    ///
    /// # Errors
    ///
    /// They are no whole number of rows.
    fn cells(&self) -> Result<Matrix<'_, F::Native>>;
}

impl<F: Plonky3Field, V: DenseStorage<F>> Trace<F> for DenseMatrix<F, V> {
    fn cells(&self) -> Result<Matrix<'_, F::Native>> {
        let (cells, width) = (F::as_native(self.values.borrow()), self.width);
        if !cells.len().is_multiple_of(width) {
            return Err(Error::invalid(format!(
                "prove: a trace of {} cells is no whole number of rows of {width}",
                cells.len()
            )));
        }
        Matrix::row_major(cells, cells.len() / width.max(1), width)
    }
}

impl<F: Plonky3Field> Trace<F> for Matrix<'_, F::Native> {
    fn cells(&self) -> Result<Matrix<'_, F::Native>> {
        Ok(*self)
    }
}

impl<F: Plonky3Field, T: Trace<F>> Trace<F> for &T {
    fn cells(&self) -> Result<Matrix<'_, F::Native>> {
        T::cells(self)
    }
}

/// The base-2 logarithm of a trace's height.
pub fn log_height(rows: usize) -> Result<usize> {
    let invalid = || Error::invalid(format!("prove: a trace has {rows} rows, not a power of two"));
    rows.is_power_of_two().then(|| rows.ilog2() as usize).ok_or_else(invalid)
}
