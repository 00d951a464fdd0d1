//! A matrix that is to be committed to, and its extension.

use p3_field::coset::TwoAdicMultiplicativeCoset;
use p3_matrix::Matrix as _;
use p3_matrix::dense::RowMajorMatrix;
use provium::hal::Space;
use provium::prelude::*;
use provium::{
    Buffer, DeviceStream, Error, Matrix, MatrixLayout, MatrixMut, NttOptions, Order, Result,
};

use crate::Plonky3Field;

/// The values of polynomials on a coset, one in each column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Input<'a, F: Plonky3Field> {
    pub(super) values: Option<Matrix<'a, F::Native>>,
    pub(super) rows: usize,
    pub(super) columns: usize,
    shift: F,
    order: Order,
}

impl<'a, F: Plonky3Field> Input<'a, F> {
    /// Values on the subgroup in natural order, on the host or the device, in either layout.
    pub fn new(values: Matrix<'a, F::Native>) -> Self {
        Self { values: Some(values), ..Self::absent(values.rows(), values.columns()) }
    }

    /// For a dry run: stands for a row-major matrix on the host.
    pub fn absent(rows: usize, columns: usize) -> Self {
        Self { values: None, rows, columns, shift: F::ONE, order: Order::Natural }
    }

    /// The values lie on this coset of the subgroup.
    pub fn shift(self, shift: F) -> Self {
        Self { shift, ..self }
    }

    /// The rows have this order.
    pub fn order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    pub(super) fn on_domain(
        (domain, values): &'a (TwoAdicMultiplicativeCoset<F>, RowMajorMatrix<F>),
    ) -> Result<Self> {
        let (size, rows) = (domain.size(), values.height());
        if size != rows {
            return Err(Error::invalid(format!(
                "commit: a domain of {size} points has {rows} rows"
            )));
        }
        Ok(Self::new(view(values)?).shift(domain.shift()))
    }

    /// Values that lie as those of a committed extension do.
    pub(super) fn extended(values: Matrix<'a, F::Native>) -> Self {
        Self::new(values).shift(F::GENERATOR).order(Order::BitReversed)
    }

    /// Whether a card takes this by groups of columns.
    pub(super) fn is_host_rows(&self) -> bool {
        self.values.is_none_or(|values| {
            values.layout() == MatrixLayout::RowMajor
                && values.into_slice().region().space() == Space::Host
        })
    }

    /// The base-2 logarithm of the rows of the extension.
    pub(super) fn log_extended(&self, log_blowup: usize) -> Result<usize> {
        let (rows, columns, field) = (self.rows, self.columns, F::Native::NAME);
        let invalid =
            |cause| Err(Error::invalid(format!("commit: a matrix of {rows} rows {cause}")));
        if !rows.is_power_of_two() || columns == 0 {
            return invalid(format!("and {columns} columns is empty or no power of two high"));
        }
        match log_blowup.saturating_add(rows.ilog2() as usize) {
            log_rows if log_rows <= F::TWO_ADICITY => Ok(log_rows),
            _ => invalid(format!("times 2^{log_blowup} is too large for {field}")),
        }
    }

    /// How the values get to the generator's coset, with bit-reversed rows.
    pub(super) fn options(&self) -> NttOptions<F::Native> {
        // A zero shift is refused by the transform.
        let shift = F::GENERATOR * self.shift.try_inverse().unwrap_or_default();
        let options = NttOptions::new().shift(shift.to_native());
        options.input_order(self.order).output_order(Order::BitReversed)
    }

    /// The extension as Plonky3 keeps it.
    pub(super) fn extend_to_host(
        &self,
        stream: &DeviceStream,
        log_blowup: usize,
    ) -> Result<RowMajorMatrix<F>> {
        let rows = 1 << self.log_extended(log_blowup)?;
        let mut extended = F::zero_vec(rows * self.columns);
        let output = MatrixMut::row_major(F::as_native_mut(&mut extended), rows, self.columns)?;
        extend::<F>(stream, self.values.ok_or_else(absent)?, output, &self.options())?;
        Ok(RowMajorMatrix::new(extended, self.columns))
    }
}

pub(super) fn absent() -> Error {
    Error::invalid("commit: only a dry run takes a matrix without values")
}

pub(super) fn view<F: Plonky3Field>(matrix: &RowMajorMatrix<F>) -> Result<Matrix<'_, F::Native>> {
    Matrix::row_major(F::as_native(&matrix.values), matrix.height(), matrix.width)
}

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
