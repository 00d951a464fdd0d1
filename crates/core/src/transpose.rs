//! Transposes: the capability trait and its checks.

use crate::__private::check_stream;
use crate::hal::BackendId;
use crate::{Backend, Error, Matrix, MatrixLayout, MatrixMut, NttField, Result, Slice, SliceMut};

/// A backend that moves matrices over `F` between row-major and column-major layout.
///
/// Any shape is accepted, and words are moved as they are. An operand may be a buffer of this
/// backend, or host memory, which a device uploads and downloads for the call.
///
/// ```
/// use provium_core::{BabyBear, Backend, Cpu, Matrix, MatrixMut, TransposeBackend};
///
/// let cpu = Cpu::new()?;
/// let rows = [1, 2, 3, 4, 5, 6].map(BabyBear::new);
/// let mut columns = [BabyBear::new(0); 6];
/// let output = MatrixMut::column_major(&mut columns, 2, 3)?;
/// cpu.transpose(&cpu.stream(), Matrix::row_major(&rows, 2, 3)?, output)?;
/// assert_eq!(columns, [1, 4, 2, 5, 3, 6].map(BabyBear::new));
/// # Ok::<(), provium_core::Error>(())
/// ```
///
/// # Errors
///
/// Every method returns [`InvalidInput`](crate::ErrorKind::InvalidInput), before it touches any
/// data, if the shapes or lengths do not match, or a buffer or the stream belongs to another backend.
#[allow(clippy::missing_errors_doc)]
pub trait TransposeBackend<F: NttField>: Backend {
    /// Queues a checked job. This is what a backend implements; call the other methods instead.
    fn run_transpose(&self, stream: &Self::Stream, job: TransposeJob<'_, F>) -> Result<()>;

    /// Copies `input` to `output`, which has the same rows and columns in the other layout.
    fn transpose(
        &self,
        stream: &Self::Stream,
        input: Matrix<'_, F>,
        output: MatrixMut<'_, F>,
    ) -> Result<()> {
        let from = input.shape;
        let to = output.shape;
        if (from.rows, from.columns) != (to.rows, to.columns) || from.layout == to.layout {
            return Err(Error::invalid(format!(
                "transpose: the input, a {from}, does not match the output, a {to}; they need the \
                 same rows and columns, and different layouts"
            )));
        }
        let input = input.into_slice();
        let output = output.into_slice();
        self.transpose_batch(stream, input, output, from.rows, from.columns, from.layout)
    }

    /// Copies each of the consecutive matrices that fill `input`, which have `rows`, `columns` and
    /// `layout`, to the same place of `output` in the other layout. Both are equally long.
    fn transpose_batch<'a>(
        &self,
        stream: &Self::Stream,
        input: impl Into<Slice<'a, F>>,
        output: impl Into<SliceMut<'a, F>>,
        rows: usize,
        columns: usize,
        layout: MatrixLayout,
    ) -> Result<()> {
        let input = input.into();
        let output = output.into();
        let len = input.len();
        let output_len = output.len();
        let _span = tracing::debug_span!("transpose", field = F::NAME, rows, columns).entered();
        let invalid = |cause: &str| Err(Error::invalid(format!("transpose: {cause}")));
        check_stream("transpose", self, stream)?;
        if len != output_len {
            return invalid(&format!(
                "the input has {len} elements and the output has {output_len}"
            ));
        }
        if !rows.checked_mul(columns).is_some_and(|size| len.is_multiple_of(size)) {
            return invalid(&format!(
                "{len} elements are not a whole number of matrices of {rows} rows and {columns} \
                 columns"
            ));
        }
        if len == 0 {
            return Ok(());
        }
        let sides =
            if layout == MatrixLayout::RowMajor { (rows, columns) } else { (columns, rows) };
        self.run_transpose(stream, TransposeJob { sides, input, output })
    }
}

/// At least one row-major matrix with elements, and room for as many column-major ones.
#[derive(Debug)]
pub struct TransposeJob<'a, F: NttField> {
    sides: (usize, usize),
    input: Slice<'a, F>,
    output: SliceMut<'a, F>,
}

impl<'a, F: NttField> TransposeJob<'a, F> {
    /// The rows and columns of each matrix, the input and the output.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(
        self,
        backends: &[BackendId],
    ) -> Result<(usize, usize, Slice<'a, F>, SliceMut<'a, F>)> {
        self.input.region().check_owner("transpose", backends)?;
        self.output.region().check_owner("transpose", backends)?;
        Ok((self.sides.0, self.sides.1, self.input, self.output))
    }
}
