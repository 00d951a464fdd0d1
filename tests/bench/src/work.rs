//! The transform that a case times.

use provium::hal::Operation;
use provium::{
    DeviceStream, Matrix, MatrixLayout, MatrixMut, NttField, NttOptions, Order, Slice, SliceMut,
};
use provium_testkit::apply;

/// A transform in place, or an LDE to a coset that is twice as large.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub operation: Operation,
    pub log_rows: u32,
    pub columns: usize,
    pub layout: MatrixLayout,
    pub input_order: Order,
    pub output_order: Order,
}

impl Work {
    /// From natural to bit-reversed order, column-major.
    pub fn ntt(log_rows: u32, columns: usize) -> Self {
        Self {
            operation: Operation::Forward,
            log_rows,
            columns,
            layout: MatrixLayout::ColumnMajor,
            input_order: Order::Natural,
            output_order: Order::BitReversed,
        }
    }

    /// From bit-reversed to natural order.
    pub fn intt(log_rows: u32, columns: usize) -> Self {
        let forward = Self::ntt(log_rows, columns).natural();
        Self { operation: Operation::Inverse, input_order: Order::BitReversed, ..forward }
    }

    /// From natural to bit-reversed order.
    pub fn lde(log_rows: u32, columns: usize) -> Self {
        Self { operation: Operation::Extend, ..Self::ntt(log_rows, columns) }
    }

    /// Transforms of length 2^`log_len` over 2^26 elements, in natural order.
    pub fn small(log_len: u32) -> Self {
        Self::ntt(log_len, 1 << (26 - log_len)).natural()
    }

    pub fn row_major(self) -> Self {
        Self { layout: MatrixLayout::RowMajor, ..self }
    }

    /// With natural output.
    pub fn natural(self) -> Self {
        Self { output_order: Order::Natural, ..self }
    }

    pub fn is_lde(self) -> bool {
        self.operation == Operation::Extend
    }

    pub fn rows(self) -> usize {
        1 << self.log_rows
    }

    pub fn output_rows(self) -> usize {
        self.rows() << usize::from(self.is_lde())
    }

    pub fn len(self) -> usize {
        self.rows() * self.columns
    }

    pub fn output_len(self) -> usize {
        self.output_rows() * self.columns
    }

    /// The input's bytes plus the output's: the least that must be moved.
    pub fn bytes<F>(self) -> usize {
        (self.len() + self.output_len()) * size_of::<F>()
    }

    /// The position of an element in a matrix of `rows` rows.
    pub fn index(self, rows: usize, row: usize, column: usize) -> usize {
        match self.layout {
            MatrixLayout::RowMajor => row * self.columns + column,
            MatrixLayout::ColumnMajor => column * rows + row,
        }
    }

    pub fn options<F: NttField>(self) -> NttOptions<F> {
        let shift = if self.is_lde() { F::COSET_SHIFT } else { F::one() };
        NttOptions::new().input_order(self.input_order).output_order(self.output_order).shift(shift)
    }

    /// Makes the public call. Only an LDE reads `input`; the others work in `output`.
    pub fn call<F: NttField>(
        self,
        stream: &DeviceStream,
        input: Slice<'_, F>,
        output: SliceMut<'_, F>,
        options: &NttOptions<F>,
    ) -> provium::Result<()> {
        let input =
            self.is_lde().then(|| Matrix::new(input, self.rows(), self.columns, self.layout));
        let output = MatrixMut::new(output, self.output_rows(), self.columns, self.layout)?;
        apply(stream, self.operation, input.transpose()?, output, options)
    }
}
