//! Sparse matrices: the capability trait and its checks.

mod encode;
mod matrix;

use crate::__private::check_stream;
use crate::hal::BackendId;
use crate::{Backend, Error, NttField, Result, Slice, SliceMut};

pub use encode::{EncodedMatrix, RowBatch};
pub use matrix::{SparseMatrix, SparseParts, SparseRun, SparseTerm};

const NAME: &str = "multiply_sparse";

/// A backend that multiplies vectors over `F` by a resident sparse matrix.
///
/// Rows may be of any lengths, however uneven, and coefficients of 1 and −1 cost no product. Every
/// backend gives the same bits. A vector may be a buffer of this backend, or host memory, which a
/// device uploads and downloads for the call.
///
/// The resident form of a matrix is private, so only Provium's own backends implement this trait.
///
/// ```
/// use provium_core::{BabyBear, Backend, Cpu, SparseBackend};
///
/// let (cpu, f) = (Cpu::new()?, BabyBear::new);
/// let stream = cpu.stream();
/// let matrix = cpu.upload_sparse(&stream, &[vec![(f(2), 0), (f(1), 2)], vec![]], 3)?;
/// let mut product = [f(9); 2];
/// cpu.multiply_sparse(&stream, &matrix, &[f(5), f(6), f(7)], &mut product)?;
/// assert_eq!(product, [f(17), f(0)]);
/// # Ok::<(), provium_core::Error>(())
/// ```
pub trait SparseBackend<F: NttField>: Backend {
    #[doc(hidden)]
    fn run_sparse(&self, stream: &Self::Stream, job: SparseJob<'_, F>) -> Result<()>;

    /// Checks a matrix and makes it resident. Each row lists coefficients with their columns, in any
    /// order, as arkworks' constraint matrices do. Terms with the same column add up.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if a term's column is not below `columns`,
    /// there are over 2^30 rows or columns or over 2^31 terms, or the stream belongs to another
    /// backend. Memory may run out.
    fn upload_sparse(
        &self,
        stream: &Self::Stream,
        rows: &[impl AsRef<[(F, usize)]> + Sync],
        columns: usize,
    ) -> Result<SparseMatrix<F>> {
        let _span = tracing::debug_span!("upload_sparse", rows = rows.len(), columns).entered();
        check_stream("upload_sparse", self, stream)?;
        SparseMatrix::upload(stream, rows, columns)
    }

    /// Writes `matrix` times `input` to `output`. Scratch memory is wiped if a vector is.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) unless `input` has an element for each column
    /// and `output` one for each row, or if an operand or the stream belongs to another backend.
    /// These, and running out of memory, leave `output` as it was.
    fn multiply_sparse<'a>(
        &self,
        stream: &Self::Stream,
        matrix: &'a SparseMatrix<F>,
        input: impl Into<Slice<'a, F>>,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let (input, output) = (input.into(), output.into());
        let (rows, columns) = (matrix.rows(), matrix.columns());
        let _span = tracing::debug_span!(NAME, rows, columns).entered();
        check_stream(NAME, self, stream)?;
        if (output.len(), input.len()) != (rows, columns) {
            return Err(Error::invalid(format!(
                "{NAME}: the matrix has {rows} rows and {columns} columns, but the output has \
                 {} elements and the input has {}",
                output.len(),
                input.len()
            )));
        }
        match rows {
            0 => Ok(()),
            _ => self.run_sparse(stream, SparseJob { matrix: matrix.parts(), input, output }),
        }
    }
}

/// A product with at least one row, and with vectors of the matrix's lengths.
#[derive(Debug)]
pub struct SparseJob<'a, F: NttField> {
    matrix: SparseParts<'a, F>,
    input: Slice<'a, F>,
    output: SliceMut<'a, F>,
}

impl<'a, F: NttField> SparseJob<'a, F> {
    /// The matrix, the input and the output.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(
        self,
        backends: &[BackendId],
    ) -> Result<(SparseParts<'a, F>, Slice<'a, F>, SliceMut<'a, F>)> {
        [self.matrix.runs.region(), self.input.region(), self.output.region()]
            .iter()
            .try_for_each(|region| region.check_owner(NAME, backends))?;
        Ok((self.matrix, self.input, self.output))
    }
}
