//! Between matrices and vectors that have a row in each lane.

use crate::__private::cell_strides;
use crate::cpu::lanes::{Features, Lanes, MAX_WIDTH, unrolled};
use crate::{Element, Matrix, Result};

/// How far ahead of a load its row or column is prefetched.
const PREFETCH_BYTES: usize = 128;

/// The cells of a matrix from some row on. One of the strides is 1.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Strided<'a, F> {
    pub cells: &'a [F],
    pub row_stride: usize,
    pub column_stride: usize,
}

impl<'a, F: Element> Strided<'a, F> {
    pub fn new(matrix: Matrix<'a, F>) -> Result<Self> {
        let (row_stride, column_stride) = cell_strides(matrix);
        Ok(Self { cells: matrix.into_slice().into_host()?, row_stride, column_stride })
    }

    pub fn row_major(cells: &'a [F], columns: usize) -> Self {
        Self { cells, row_stride: columns, column_stride: 1 }
    }

    pub fn transposed(self) -> Self {
        Self { cells: self.cells, row_stride: self.column_stride, column_stride: self.row_stride }
    }

    /// The part that begins at this cell, which may be past the end.
    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> Self {
        let start = row * self.row_stride + column * self.column_stride;
        Self { cells: self.cells.get(start..).unwrap_or_default(), ..self }
    }

    /// Fills `columns` from the first rows. A place outside the matrix gets zero or another of its cells.
    #[inline(never)]
    pub fn read<L: Lanes<Field = F>>(self, lanes: L, columns: &mut [L::Vector]) {
        lanes.features().enter(
            #[inline(always)]
            move || {
                if self.row_stride == 1 {
                    for (index, column) in columns.iter_mut().enumerate() {
                        *column = self.at(0, index).load(lanes);
                    }
                    return;
                }
                for (group, columns) in columns.chunks_mut(L::WIDTH).enumerate() {
                    let mut square = [lanes.load(&[]); MAX_WIDTH];
                    unrolled!(ROW < L::WIDTH => {
                        square[ROW] = self.at(ROW, group * L::WIDTH).load(lanes);
                    });
                    lanes.transpose(&mut square);
                    unrolled!(COLUMN < L::WIDTH => {
                        if let Some(column) = columns.get_mut(COLUMN) {
                            *column = square[COLUMN];
                        }
                    });
                }
            },
        );
    }

    #[inline(always)]
    fn load<L: Lanes<Field = F>>(self, lanes: L) -> L::Vector {
        lanes.features().prefetch(self.cells.as_ptr().cast::<u8>().wrapping_add(PREFETCH_BYTES));
        lanes.load(self.cells)
    }
}

/// Writes `columns` to the row-major `rows`, of which there are at most as many as lanes.
#[inline(never)]
pub(in crate::cpu) fn write_rows<L: Lanes>(lanes: L, columns: &[L::Vector], rows: &mut [L::Field]) {
    lanes.features().enter(
        #[inline(always)]
        move || {
            let width = columns.len();
            for (group, columns) in columns.chunks(L::WIDTH).enumerate() {
                let mut square = [lanes.load(&[]); MAX_WIDTH];
                unrolled!(COLUMN < L::WIDTH => {
                    if let Some(&column) = columns.get(COLUMN) {
                        square[COLUMN] = column;
                    }
                });
                lanes.transpose(&mut square);
                // A whole vector is cheaper to store, and later rows overwrite what it spills.
                let len = if width <= L::WIDTH { L::WIDTH } else { columns.len() };
                unrolled!(ROW < L::WIDTH => {
                    if let Some(rest) = rows.get_mut(ROW * width + group * L::WIDTH..) {
                        let len = len.min(rest.len());
                        lanes.store(square[ROW], &mut rest[..len]);
                    }
                });
            }
        },
    );
}
