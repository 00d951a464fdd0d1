//! Number-theoretic transforms: the capability trait, its options and its checks.

mod job;
mod options;

pub use job::{CheckedTransform, NttJob, Operation, Transform};
pub use options::{NttOptions, Order};

use crate::__private::check_stream;
use crate::{Backend, Matrix, MatrixMut, NttField, Result};

/// A backend that transforms the columns of matrices over `F`.
///
/// With n rows, ω the root of order n and s the shift of the [`NttOptions`], the forward transform
/// takes coefficients a_j to the values Σ_j a_j·(s·ω^k)^j. Every backend gives the same bits.
///
/// An operand may be a buffer of this backend, or host memory, which a device uploads and downloads
/// for the call. A matrix without elements is accepted, and nothing happens.
///
/// # Errors
///
/// Every method returns [`InvalidInput`](crate::ErrorKind::InvalidInput), before it touches any
/// data, if the number of rows is no power of two or exceeds 2^[`NttField::ADICITY`], the shapes or
/// layouts do not match, the root has the wrong order, the shift is zero, or a buffer or the stream
/// belongs to another backend. Running out of memory also leaves the data as it was.
#[allow(clippy::missing_errors_doc)]
pub trait NttBackend<F: NttField>: Backend {
    /// Queues a checked job. This is what a backend implements; call the other methods instead.
    fn run_ntt(&self, stream: &Self::Stream, job: NttJob<'_, F>) -> Result<()>;

    /// Does now the set-up that `transform` would do on first use. This is what a backend may
    /// implement; call [`prepare_ntt`](Self::prepare_ntt) instead.
    fn run_prepare_ntt(&self, transform: &CheckedTransform<F>) -> Result<()> {
        let _ = transform;
        Ok(())
    }

    /// Loads the kernels and makes the tables for forward and inverse transforms like that of
    /// `matrix`, which is not touched, so that the first real call does not pay for them.
    fn prepare_ntt(&self, matrix: Matrix<'_, F>, options: &NttOptions<F>) -> Result<()> {
        let _span = tracing::debug_span!("prepare_ntt", field = F::NAME).entered();
        for operation in [Operation::Forward, Operation::Inverse] {
            if let Some(transform) = Transform::check(operation, matrix, matrix, options)? {
                self.run_prepare_ntt(&CheckedTransform(transform))?;
            }
        }
        Ok(())
    }

    /// Replaces each column's coefficients by its values.
    fn ntt(
        &self,
        stream: &Self::Stream,
        data: MatrixMut<'_, F>,
        options: &NttOptions<F>,
    ) -> Result<()> {
        run(self, stream, Operation::Forward, None, data, options)
    }

    /// Writes the values of `input`'s columns to `output`, which has the same shape and layout.
    fn ntt_into(
        &self,
        stream: &Self::Stream,
        input: Matrix<'_, F>,
        output: MatrixMut<'_, F>,
        options: &NttOptions<F>,
    ) -> Result<()> {
        run(self, stream, Operation::Forward, Some(input), output, options)
    }

    /// Replaces each column's values by its coefficients: the exact inverse of [`ntt`](Self::ntt)
    /// with the same root and shift, 1/n included.
    fn intt(
        &self,
        stream: &Self::Stream,
        data: MatrixMut<'_, F>,
        options: &NttOptions<F>,
    ) -> Result<()> {
        run(self, stream, Operation::Inverse, None, data, options)
    }

    /// Writes the coefficients of `input`'s columns to `output`, which has the same shape and layout.
    fn intt_into(
        &self,
        stream: &Self::Stream,
        input: Matrix<'_, F>,
        output: MatrixMut<'_, F>,
        options: &NttOptions<F>,
    ) -> Result<()> {
        run(self, stream, Operation::Inverse, Some(input), output, options)
    }

    /// The low-degree extension: from each column's values at ω^k in `input` to its values at s·ν^k
    /// in `output`, where ν's order is the number of rows of `output`. That may be any power of two
    /// that is no smaller than `input`'s. The columns and layout are the same.
    fn lde(
        &self,
        stream: &Self::Stream,
        input: Matrix<'_, F>,
        output: MatrixMut<'_, F>,
        options: &NttOptions<F>,
    ) -> Result<()> {
        run(self, stream, Operation::Extend, Some(input), output, options)
    }

    /// Swaps each row with the row whose index has the reversed bits. The field's adicity is no
    /// limit here.
    fn bit_reverse(&self, stream: &Self::Stream, data: MatrixMut<'_, F>) -> Result<()> {
        run(self, stream, Operation::BitReverse, None, data, &NttOptions::new())
    }

    /// Copies `input` to `output`, which has the same shape and layout, with the rows bit-reversed.
    fn bit_reverse_into(
        &self,
        stream: &Self::Stream,
        input: Matrix<'_, F>,
        output: MatrixMut<'_, F>,
    ) -> Result<()> {
        run(self, stream, Operation::BitReverse, Some(input), output, &NttOptions::new())
    }
}

fn run<F: NttField, B: NttBackend<F>>(
    backend: &B,
    stream: &B::Stream,
    operation: Operation,
    input: Option<Matrix<'_, F>>,
    output: MatrixMut<'_, F>,
    options: &NttOptions<F>,
) -> Result<()> {
    let name = operation.name();
    let rows = output.rows();
    let columns = output.columns();
    let _span =
        tracing::debug_span!("ntt", operation = name, field = F::NAME, rows, columns).entered();
    check_stream(name, backend, stream)?;
    NttJob::check(operation, input, output, options)?
        .map_or(Ok(()), |job| backend.run_ntt(stream, job))
}
