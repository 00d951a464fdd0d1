//! Matrices in a backend's memory.

use std::ops::Range;

use provium::__private::masks::{DrawTarget, Generator, MaskBackend};
use provium::prelude::*;
use provium::{Buffer, DeviceStream, Matrix, MatrixLayout, MatrixMut, Result};

use crate::StarkField;

/// A matrix in a buffer of its own.
#[derive(Debug)]
pub(crate) struct OwnedMatrix<F: StarkField> {
    cells: Buffer<F>,
    rows: usize,
    columns: usize,
    layout: MatrixLayout,
}

impl<F: StarkField> OwnedMatrix<F> {
    /// # Safety
    ///
    /// No cell may be read before it is written.
    pub unsafe fn uninit(
        stream: &DeviceStream,
        rows: usize,
        columns: usize,
        layout: MatrixLayout,
        label: &'static str,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let cells =
            unsafe { Buffer::uninit(stream.backend(), rows.saturating_mul(columns), label) }?;
        Ok(Self { cells, rows, columns, layout })
    }

    /// A copy of `matrix` in the other layout.
    pub fn transposed(stream: &DeviceStream, matrix: Matrix<'_, F>) -> Result<Self> {
        let layout = match matrix.layout() {
            MatrixLayout::RowMajor => MatrixLayout::ColumnMajor,
            MatrixLayout::ColumnMajor => MatrixLayout::RowMajor,
        };
        // SAFETY: every cell is written below, or the matrix is dropped.
        let mut copy =
            unsafe { Self::uninit(stream, matrix.rows(), matrix.columns(), layout, "transposed") }?;
        stream.backend().transpose(stream, matrix, copy.view_mut())?;
        Ok(copy)
    }

    /// A copy of `matrix` in `layout`, unless it has that already.
    pub fn unless_in(
        layout: MatrixLayout,
        stream: &DeviceStream,
        matrix: Matrix<'_, F>,
    ) -> Result<Option<Self>> {
        (matrix.layout() != layout).then(|| Self::transposed(stream, matrix)).transpose()
    }

    /// Fills each of `matrices` with random elements.
    pub fn draw_all<'a>(
        stream: &DeviceStream,
        generator: &Generator,
        matrices: impl Iterator<Item = &'a mut Self>,
    ) -> Result<()> {
        let whole =
            |one: &'a mut Self| DrawTarget { columns: 0..one.columns, matrix: one.view_mut() };
        stream.backend().draw(stream, generator, matrices.map(whole).collect())
    }

    pub fn view(&self) -> Matrix<'_, F> {
        Matrix::new(&self.cells, self.rows, self.columns, self.layout).expect("the buffer fits")
    }

    /// All its columns, or some of a column-major matrix.
    pub fn columns(&self, range: Range<usize>) -> Matrix<'_, F> {
        let cells = self.cells.slice(range.start * self.rows..);
        let view = cells.and_then(|cells| Matrix::new(cells, self.rows, range.len(), self.layout));
        view.expect("the matrix has those columns")
    }

    /// As [`columns`](Self::columns).
    pub fn columns_mut(&mut self, range: Range<usize>) -> Result<MatrixMut<'_, F>> {
        let cells = self.cells.slice_mut(range.start * self.rows..)?;
        MatrixMut::new(cells, self.rows, range.len(), self.layout)
    }

    pub fn view_mut(&mut self) -> MatrixMut<'_, F> {
        MatrixMut::new(&mut self.cells, self.rows, self.columns, self.layout)
            .expect("the buffer fits")
    }
}
