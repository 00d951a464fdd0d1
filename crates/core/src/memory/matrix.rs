use std::fmt;

use super::element::Element;
use super::region::Region;
use super::slice::{Slice, SliceMut};
use crate::{Error, Result};

/// How a matrix lies in memory. Either way a column is one polynomial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixLayout {
    /// Element (row, column) is at `row * columns + column`, as in Plonky3.
    RowMajor,
    /// Element (row, column) is at `column * rows + row`.
    ColumnMajor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub rows: usize,
    pub columns: usize,
    pub layout: MatrixLayout,
}

impl Shape {
    /// The number of elements, if `available` elements hold them.
    fn len_within(self, available: usize) -> Result<usize> {
        match self.rows.checked_mul(self.columns) {
            None => Err(Error::invalid(format!("the size of a {self} overflows"))),
            Some(len) if len > available => Err(Error::invalid(format!(
                "the buffer is too short: a {self} needs {len} elements, and it has {available}"
            ))),
            Some(len) => Ok(len),
        }
    }

    fn of_runs(log_len: u32, count: usize) -> Result<Self> {
        let rows = match 1usize.checked_shl(log_len) {
            Some(rows) => rows,
            None if count == 0 => 0,
            None => return Err(Error::invalid(format!("a run length of 2^{log_len} overflows"))),
        };
        Ok(Self { rows, columns: count, layout: MatrixLayout::ColumnMajor })
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = match self.layout {
            MatrixLayout::RowMajor => "row-major",
            MatrixLayout::ColumnMajor => "column-major",
        };
        write!(f, "{layout} matrix of {} rows and {} columns", self.rows, self.columns)
    }
}

macro_rules! matrix_view {
    ($(#[$attribute:meta])* $matrix:ident, $slice:ident) => {
        $(#[$attribute])*
        ///
        /// It covers the start of its slice. Elements past `rows * columns` are left alone.
        pub struct $matrix<'a, T: Element> {
            data: $slice<'a, T>,
            pub(crate) shape: Shape,
        }

        impl<'a, T: Element> $matrix<'a, T> {
            /// Views `data` as a matrix.
            ///
            /// # Errors
            ///
            /// `data` is too short, or the size overflows.
            pub fn new(
                data: impl Into<$slice<'a, T>>,
                rows: usize,
                columns: usize,
                layout: MatrixLayout,
            ) -> Result<Self> {
                Self::with_shape(data.into(), Shape { rows, columns, layout })
            }

            /// Views `data` as a [`MatrixLayout::RowMajor`] matrix.
            ///
            /// # Errors
            ///
            /// As for [`new`](Self::new).
            pub fn row_major(
                data: impl Into<$slice<'a, T>>,
                rows: usize,
                columns: usize,
            ) -> Result<Self> {
                Self::new(data, rows, columns, MatrixLayout::RowMajor)
            }

            /// Views `data` as a [`MatrixLayout::ColumnMajor`] matrix.
            ///
            /// # Errors
            ///
            /// As for [`new`](Self::new).
            pub fn column_major(
                data: impl Into<$slice<'a, T>>,
                rows: usize,
                columns: usize,
            ) -> Result<Self> {
                Self::new(data, rows, columns, MatrixLayout::ColumnMajor)
            }

            /// Views all of `data` as one column.
            pub fn column(data: impl Into<$slice<'a, T>>) -> Self {
                let data = data.into();
                let shape = Shape { rows: data.len(), columns: 1, layout: MatrixLayout::ColumnMajor };
                Self { data, shape }
            }

            /// Views `count` consecutive runs of 2^`log_len` elements as the columns of a matrix,
            /// so that one call transforms them all.
            ///
            /// # Errors
            ///
            /// As for [`new`](Self::new).
            pub fn runs(data: impl Into<$slice<'a, T>>, log_len: u32, count: usize) -> Result<Self> {
                Self::with_shape(data.into(), Shape::of_runs(log_len, count)?)
            }

            fn with_shape(data: $slice<'a, T>, shape: Shape) -> Result<Self> {
                let len = shape.len_within(data.len())?;
                Ok(Self { data: data.slice(..len)?, shape })
            }

            /// The length of each column.
            pub fn rows(&self) -> usize {
                self.shape.rows
            }

            /// The number of columns.
            pub fn columns(&self) -> usize {
                self.shape.columns
            }

            /// The order of the elements in memory.
            pub fn layout(&self) -> MatrixLayout {
                self.shape.layout
            }

            /// Exactly the `rows * columns` elements of the matrix.
            pub fn into_slice(self) -> $slice<'a, T> {
                self.data
            }
        }
    };
}

matrix_view! {
    /// A matrix that an operation reads.
    #[derive(Clone, Copy, Debug)]
    Matrix, Slice
}

matrix_view! {
    /// A matrix that an operation writes.
    #[derive(Debug)]
    MatrixMut, SliceMut
}

impl<'a, T: Element> MatrixMut<'a, T> {
    pub(crate) fn region(&self) -> Region<'a> {
        self.data.region()
    }
}

impl<T: Element> MatrixMut<'_, T> {
    /// The same matrix, for reading.
    pub fn as_matrix(&self) -> Matrix<'_, T> {
        Matrix { data: self.data.as_slice(), shape: self.shape }
    }

    /// The same matrix for a shorter time, so that the view can be used again afterwards.
    pub fn reborrow(&mut self) -> MatrixMut<'_, T> {
        MatrixMut { data: self.data.reborrow(), shape: self.shape }
    }
}
