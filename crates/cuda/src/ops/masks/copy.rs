//! Copies of a matrix into some columns of another.

use provium_core::__private::masks::CopyColumns;
use provium_core::__private::{StarkField, cell_strides};
use provium_core::MatrixLayout::{ColumnMajor, RowMajor};
use provium_core::{Result, Stream};
use provium_kernels::Divisor;
use provium_kernels::copy_rows::{COPY_ROWS, CopyRows, THREADS, TILE_BYTES};

use crate::kernels::Grid;
use crate::ops::call::{Call, Use};
use crate::ops::transpose::transpose_into;

pub(super) fn copy_columns<F: StarkField>(call: Call<'_>, step: CopyColumns<'_, F>) -> Result<()> {
    let CopyColumns { source, target, first_column } = step;
    let rows = source.rows();
    let columns = source.columns();
    // A single row or column lies the same way in both layouts.
    let source_layout = if rows == 1 || columns == 1 { target.layout() } else { source.layout() };
    let layouts = (source_layout, target.layout());
    let (row_stride, column_stride) = cell_strides(target.as_matrix());
    let first = first_column * column_stride;
    let last = first + (rows - 1) * row_stride + (columns - 1) * column_stride;
    let source = source.into_slice();
    let target = target.into_slice().slice(first..=last)?;

    match layouts {
        (RowMajor, ColumnMajor) => transpose_into(call, source, target, rows, columns, rows),
        (ColumnMajor, RowMajor) => transpose_into(call, source, target, columns, rows, row_stride),
        _ if source.len() == target.len() => call.stream.copy(source, target),
        _ => {
            let len = source.len();
            let blocks = (len * size_of::<F>()).div_ceil(TILE_BYTES as usize);
            call.submit([Use::read(source), Use::update(target)], |launcher, [source, target]| {
                let argument = CopyRows {
                    source,
                    target,
                    len: len as u64,
                    target_stride: row_stride as u64,
                    columns: Divisor::new(columns as u32),
                };
                let name = COPY_ROWS.numbered(size_of::<F>() as u32);
                // SAFETY: the target reaches from the first row's first cell to the last row's last.
                unsafe { launcher.launch(name, Grid::new(blocks, THREADS, 0), &argument) }
            })
        }
    }
}
