//! Work on many matrices at once, which a GPU does in a launch or two however many they are.

use std::ops::Range;

use crate::__private::{StarkField, check_stream};
use crate::hal::{BackendId, Region};
use crate::{Backend, Error, Matrix, MatrixMut, Result, SliceMut};

/// The name in messages.
pub const NAME: &str = "matrices";

/// Copies runs of rows of some columns, one below another.
///
/// The layouts may differ. On a GPU at most one end may be on the host, and then both are column-major.
#[derive(Debug)]
pub struct RowCopy<'a, F: StarkField> {
    /// What is read.
    pub source: Matrix<'a, F>,
    /// At least one of its columns.
    pub columns: Range<usize>,
    /// The first row of each run.
    pub starts: Vec<usize>,
    /// The rows of a run: at least one.
    pub rows: usize,
    /// It has as many columns as are copied. Its other rows stay as they are.
    pub target: MatrixMut<'a, F>,
    /// Where the first run goes.
    pub first_row: usize,
}

impl<'a, F: StarkField> RowCopy<'a, F> {
    /// Fills `target` with as many rows of all the columns of `source`, from `start` on.
    pub fn new(source: Matrix<'a, F>, start: usize, target: MatrixMut<'a, F>) -> Self {
        let (columns, rows) = (0..source.columns(), target.rows());
        Self { source, columns, starts: vec![start], rows, target, first_row: 0 }
    }

    /// The target's memory, as an operand that is written.
    pub fn target_region(&self) -> Region<'a> {
        self.target.region()
    }

    fn fits(&self) -> bool {
        let Self { source, columns, starts, rows, target, first_row } = self;
        let ends_within =
            |start: usize, len: usize, all| start.checked_add(len).is_some_and(|end| end <= all);
        *rows > 0
            && !columns.is_empty()
            && columns.end <= source.columns()
            && columns.len() == target.columns()
            && starts.iter().all(|&start| ends_within(start, *rows, source.rows()))
            && ends_within(*first_row, rows.saturating_mul(starts.len()), target.rows())
    }
}

/// Replaces each element of some columns by the sum of those before it.
#[derive(Debug)]
pub struct RunningSums<'a, F: StarkField> {
    /// None is empty. On a GPU they are in its memory, and so are the totals.
    pub columns: Vec<SliceMut<'a, F>>,
    /// The sum of each whole column.
    pub totals: SliceMut<'a, F>,
}

/// One step.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum MatrixStep<'a, F: StarkField> {
    Copy(Vec<RowCopy<'a, F>>),
    RunningSums(RunningSums<'a, F>),
}

impl<'a, F: StarkField> MatrixStep<'a, F> {
    /// The memory that the step reads and writes.
    pub fn regions(&self) -> Vec<Region<'a>> {
        match self {
            Self::Copy(copies) => (copies.iter())
                .flat_map(|copy| [copy.source.into_slice().region(), copy.target.region()])
                .collect(),
            Self::RunningSums(RunningSums { columns, totals }) => {
                columns.iter().chain([totals]).map(SliceMut::region).collect()
            }
        }
    }
}

/// A backend that works on many matrices at once.
pub trait MatrixBackend<F: StarkField>: Backend {
    /// Queues a checked job. This is what a backend implements.
    ///
    /// # Errors
    ///
    /// As for [`matrix_step`](Self::matrix_step).
    fn run_matrices(&self, stream: &Self::Stream, job: MatrixJob<'_, F>) -> Result<()>;

    /// Queues one step.
    ///
    /// # Errors
    ///
    /// An operand does not fit the step, or is not as the backend needs it; an operand or the stream
    /// belongs to another backend; memory ran out; or the device failed.
    fn matrix_step(&self, stream: &Self::Stream, step: MatrixStep<'_, F>) -> Result<()> {
        check_stream(NAME, self, stream)?;
        let fits = match &step {
            MatrixStep::Copy(copies) => copies.iter().all(RowCopy::fits),
            MatrixStep::RunningSums(RunningSums { columns, totals }) => {
                columns.len() == totals.len() && !columns.iter().any(SliceMut::is_empty)
            }
        };
        if !fits {
            return Err(Error::invalid(format!("{NAME}: an operand does not fit its step")));
        }
        self.run_matrices(stream, MatrixJob(step))
    }

    /// Queues the copies.
    ///
    /// # Errors
    ///
    /// As for [`matrix_step`](Self::matrix_step).
    fn copy_rows(&self, stream: &Self::Stream, copies: Vec<RowCopy<'_, F>>) -> Result<()> {
        self.matrix_step(stream, MatrixStep::Copy(copies))
    }
}

/// A step whose operands are as their documentation says.
#[derive(Debug)]
pub struct MatrixJob<'a, F: StarkField>(MatrixStep<'a, F>);

impl<'a, F: StarkField> MatrixJob<'a, F> {
    /// The step.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<MatrixStep<'a, F>> {
        self.0.regions().iter().try_for_each(|region| region.check_owner(NAME, backends))?;
        Ok(self.0)
    }
}
