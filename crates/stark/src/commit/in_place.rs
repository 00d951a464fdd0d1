//! Extends a large matrix on a GPU within the room of its own LDE.
//!
//! The values lie column-major at the end of that room. The first half of the columns are extended into the
//! free part, which frees their own, and so on until few are left.

use provium::prelude::*;
use provium::{DeviceStream, Matrix, MatrixLayout, MatrixMut, Result};

use super::{Evaluations, OwnedMatrix};
use crate::StarkField;
use crate::keeping::Keeping;

impl<F: StarkField> Evaluations<'_, F> {
    /// Queues the LDE that fills `lde`, with little memory beside it.
    pub(super) fn extend(
        &self,
        stream: &DeviceStream,
        mut lde: MatrixMut<'_, F>,
        keeping: &Keeping<F>,
    ) -> Result<()> {
        let is_roomy = lde.layout() == MatrixLayout::ColumnMajor && lde.rows() > self.rows();
        let Some(values) = self.values.filter(|_| is_roomy) else {
            return self.write_lde(stream, lde);
        };
        match values.layout() {
            MatrixLayout::RowMajor => {
                stream.backend().transpose(stream, values, self.tail(&mut lde)?)?
            }
            _ if self.is_on_host() => {
                stream.copy(values.into_slice(), self.tail(&mut lde)?.into_slice())?
            }
            _ => return self.write_lde(stream, lde),
        }
        self.extend_tail(stream, lde, keeping)
    }

    /// Queues the LDE of some of the columns, which have arrived row-major at the start of `lde`.
    pub(super) fn extend_arrived(
        &self,
        stream: &DeviceStream,
        mut lde: MatrixMut<'_, F>,
        keeping: &Keeping<F>,
    ) -> Result<()> {
        let (rows, columns) = (self.rows(), lde.columns());
        let start = (lde.rows() - rows) * columns;
        if start == 0 {
            let values = OwnedMatrix::transposed(
                stream,
                Matrix::row_major(lde.as_matrix().into_slice(), rows, columns)?,
            )?;
            return stream.backend().lde(stream, values.view(), lde, &self.lde_options());
        }
        let (front, tail) = lde.reborrow().into_slice().split_at(start)?;
        let arrived = Matrix::row_major(front.as_slice(), rows, columns)?;
        stream.backend().transpose(
            stream,
            arrived,
            MatrixMut::column_major(tail, rows, columns)?,
        )?;
        self.extend_tail(stream, lde, keeping)
    }

    /// Where the values of the columns of `lde` lie before they are extended.
    pub(super) fn tail<'m>(&self, lde: &'m mut MatrixMut<'_, F>) -> Result<MatrixMut<'m, F>> {
        let (start, columns) = ((lde.rows() - self.rows()) * lde.columns(), lde.columns());
        MatrixMut::column_major(lde.reborrow().into_slice().slice(start..)?, self.rows(), columns)
    }

    /// Queues the LDE of the values in the [`tail`](Self::tail) of `lde`.
    pub(super) fn extend_tail(
        &self,
        stream: &DeviceStream,
        lde: MatrixMut<'_, F>,
        keeping: &Keeping<F>,
    ) -> Result<()> {
        let (rows, lde_rows, mut left) = (self.rows(), lde.rows(), lde.columns());
        let mut cells = lde.into_slice();
        loop {
            let start = left * (lde_rows - rows);
            let count = start / lde_rows;
            if count == 0 || left * rows * size_of::<F>() <= keeping.wave_bytes() {
                let values = stream.upload(cells.as_slice().slice(start..)?)?;
                let lde = MatrixMut::column_major(cells, lde_rows, left)?;
                return stream.backend().lde(
                    stream,
                    Matrix::column_major(&values, rows, left)?,
                    lde,
                    &self.lde_options(),
                );
            }
            let (front, tail) = cells.reborrow().split_at(start)?;
            let values = Matrix::column_major(tail.as_slice(), rows, count)?;
            let lde = MatrixMut::column_major(front, lde_rows, count)?;
            stream.backend().lde(stream, values, lde, &self.lde_options())?;
            cells = cells.slice(count * lde_rows..)?;
            left -= count;
        }
    }
}
