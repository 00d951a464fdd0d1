//! Plonky3's row-major matrices on the host.

use std::alloc::{Layout, alloc_zeroed};

use p3_matrix::dense::{DenseMatrix, DenseStorage, RowMajorMatrix};
use provium::{Error, ErrorKind, Matrix, MatrixMut, Result};

use crate::Plonky3Field;

/// Plonky3 checks this only in debug builds, and its fields are public.
fn rows(cells: usize, columns: usize) -> Result<usize> {
    if cells.is_multiple_of(columns) {
        return Ok(cells / columns.max(1));
    }
    let message = format!("a matrix of {cells} cells is no whole number of rows of {columns}");
    Err(Error::invalid(message))
}

pub fn view<F: Plonky3Field, V: DenseStorage<F>>(
    matrix: &DenseMatrix<F, V>,
) -> Result<Matrix<'_, F::Native>> {
    let cells = F::as_native(matrix.values.borrow());
    Matrix::row_major(cells, rows(cells.len(), matrix.width)?, matrix.width)
}

/// For a transform, so the height must be that of a domain.
pub fn view_mut<F: Plonky3Field>(
    matrix: &mut RowMajorMatrix<F>,
) -> Result<MatrixMut<'_, F::Native>> {
    let columns = matrix.width;
    let rows = rows(matrix.values.len(), columns)?;
    log_lde_rows::<F>(rows, 0)?;
    MatrixMut::row_major(F::as_native_mut(&mut matrix.values), rows, columns)
}

/// The base-2 logarithm of `rows` times 2^`log_blowup`, if the field has such a domain.
pub fn log_lde_rows<F: Plonky3Field>(rows: usize, log_blowup: usize) -> Result<usize> {
    provium_stark::domain::log_lde_rows::<F::Native>(rows, log_blowup)
}

/// A matrix of 2^`log_rows` rows whose pages are not yet touched. Plonky3's `zero_vec` would end the
/// process if the system refused them.
pub fn zeros<F: Plonky3Field>(log_rows: usize, columns: usize) -> Result<RowMajorMatrix<F>> {
    let refused = || {
        let message =
            format!("out of memory: the host has no room for 2^{log_rows} rows of {columns}");
        Error::new(ErrorKind::OutOfMemory, message)
    };
    let len = columns.checked_mul(1 << log_rows).ok_or_else(refused)?;
    if len == 0 {
        return Ok(RowMajorMatrix::new(Vec::new(), columns));
    }
    let layout = Layout::array::<F>(len).map_err(|_| refused())?;
    // SAFETY: the size is not zero.
    let start = unsafe { alloc_zeroed(layout) };
    if start.is_null() {
        return Err(refused());
    }
    // SAFETY: the global allocator gave `len` elements, and each field stores zero as a word of zeros.
    Ok(RowMajorMatrix::new(unsafe { Vec::from_raw_parts(start.cast(), len, len) }, columns))
}

#[cfg(test)]
mod tests {
    use p3_field::PrimeCharacteristicRing;
    use p3_goldilocks::Goldilocks;

    use super::*;

    #[test]
    fn more_than_the_host_can_hold_is_an_error() {
        assert_eq!(zeros::<Goldilocks>(2, 3).unwrap().values, [Goldilocks::ZERO; 12]);
        for columns in [1 << 27, 1 << 30, usize::MAX] {
            assert_eq!(
                zeros::<Goldilocks>(32, columns).unwrap_err().kind(),
                ErrorKind::OutOfMemory
            );
        }
    }
}
