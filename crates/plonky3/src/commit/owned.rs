//! Matrices in a backend's memory.

use provium::prelude::*;
use provium::{Buffer, DeviceStream, Matrix, MatrixLayout, MatrixMut, NttOptions, Result};

use crate::Plonky3Field;

/// A matrix in a buffer of its own.
#[derive(Debug)]
pub(super) struct Owned<F: Plonky3Field> {
    cells: Buffer<F::Native>,
    rows: usize,
    columns: usize,
    layout: MatrixLayout,
}

impl<F: Plonky3Field> Owned<F> {
    /// # Safety
    ///
    /// No cell may be read before it is written.
    pub unsafe fn uninit(
        stream: &DeviceStream,
        (rows, columns, layout): (usize, usize, MatrixLayout),
        label: &'static str,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let cells =
            unsafe { Buffer::uninit(stream.backend(), rows.saturating_mul(columns), label) }?;
        Ok(Self { cells, rows, columns, layout })
    }

    /// A copy of `matrix` in the other layout.
    pub fn transposed(stream: &DeviceStream, matrix: Matrix<'_, F::Native>) -> Result<Self> {
        let layout = match matrix.layout() {
            MatrixLayout::RowMajor => MatrixLayout::ColumnMajor,
            MatrixLayout::ColumnMajor => MatrixLayout::RowMajor,
        };
        let shape = (matrix.rows(), matrix.columns(), layout);
        // SAFETY: every cell is written below, or the matrix is dropped.
        let mut copy = unsafe { Self::uninit(stream, shape, "transposed") }?;
        stream.backend().transpose(stream, matrix, copy.view_mut())?;
        Ok(copy)
    }

    pub fn view(&self) -> Matrix<'_, F::Native> {
        Matrix::new(&self.cells, self.rows, self.columns, self.layout).expect("the buffer fits")
    }

    pub fn view_mut(&mut self) -> MatrixMut<'_, F::Native> {
        MatrixMut::new(&mut self.cells, self.rows, self.columns, self.layout)
            .expect("the buffer fits")
    }
}

/// A low-degree extension between any layouts.
pub(super) fn extend<F: Plonky3Field>(
    stream: &DeviceStream,
    input: Matrix<'_, F::Native>,
    output: MatrixMut<'_, F::Native>,
    options: &NttOptions<F::Native>,
) -> Result<()> {
    if input.layout() == output.layout() {
        return stream.backend().lde(stream, input, output, options);
    }
    stream.backend().lde(stream, Owned::<F>::transposed(stream, input)?.view(), output, options)
}
