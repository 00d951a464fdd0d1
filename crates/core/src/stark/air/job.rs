//! The capability that runs programs, and its checks.

use super::program::Program;
use crate::__private::{ExtensionField, check_stream};
use crate::hal::{BackendId, Region};
use crate::{Backend, Error, Matrix, NttField, Order, Result, SliceMut};

/// The name in messages.
pub const NAME: &str = "constraints";

/// The rows that a program runs on: some cosets of one subgroup. Within a coset, the first row follows
/// the last.
#[derive(Clone, Copy, Debug)]
pub struct Cosets {
    /// The base-2 logarithm of the rows of each.
    pub log_size: u32,
    /// The base-2 logarithm of their number.
    pub log_count: u32,
    /// The order of all the rows. Bit reversal makes each coset one run of them.
    pub order: Order,
}

impl Cosets {
    /// The base-2 logarithm of all the rows.
    pub fn log_rows(self) -> u32 {
        self.log_size.saturating_add(self.log_count)
    }
}

/// Columns that a program reads.
#[derive(Clone, Copy, Debug)]
pub struct SourceMatrix<'a, F: NttField> {
    /// It belongs to the backend, and on a GPU it is column-major. It may have rows to spare.
    pub matrix: Matrix<'a, F>,
    /// Each of its rows stands for 2 to the power of this many.
    pub log_repeats: u32,
    /// Where the next rows lie, if that is in another matrix of this shape. Only a GPU takes one.
    pub following: Option<Following<'a, F>>,
}

/// The rows after those of a source that is only a part of a coset.
#[derive(Clone, Copy, Debug)]
pub struct Following<'a, F: NttField> {
    /// Each row of the source is followed by the same row of this.
    pub matrix: Matrix<'a, F>,
    /// Or else by the next row of this, as at the end of a coset.
    pub wraps: bool,
}

impl<'a, F: NttField> SourceMatrix<'a, F> {
    /// One that has each row once, and its own next rows.
    pub fn new(matrix: Matrix<'a, F>) -> Self {
        Self { matrix, log_repeats: 0, following: None }
    }

    /// Its one or two matrices.
    pub fn matrices(&self) -> impl Iterator<Item = Matrix<'a, F>> + use<'a, F> {
        [self.matrix].into_iter().chain(self.following.map(|following| following.matrix))
    }
}

/// A program, and what it runs on.
#[derive(Debug)]
pub struct AirOperands<'a, E: ExtensionField> {
    /// The program.
    pub program: &'a Program,
    /// The rows.
    pub cosets: Cosets,
    /// The sources, by position.
    pub sources: Vec<SourceMatrix<'a, E::Base>>,
    /// The uniform values, by position.
    pub uniforms: &'a [E::Base],
    /// The factors of the values that are summed, by position: each a multiple of a power of alpha.
    pub alpha_powers: &'a [E],
    /// A column-major matrix for each coset, one after another. All of it is written, but the
    /// columns of a sum must be zero at first.
    pub output: SliceMut<'a, E::Base>,
}

impl<'a, E: ExtensionField> AirOperands<'a, E> {
    /// The memory of the sources and of the output.
    pub fn regions(&self) -> impl Iterator<Item = Region<'a>> {
        let sources = self.sources.iter().flat_map(SourceMatrix::matrices);
        sources.map(|matrix| matrix.into_slice().region()).chain([self.output.region()])
    }

    fn check(&self) -> Result<()> {
        let program = self.program;
        let invalid = |cause: String| Err(Error::invalid(format!("{NAME}: {cause}")));
        let log_rows = self.cosets.log_rows();
        if log_rows > 31 {
            return invalid(format!("2^{log_rows} rows are more than 2^31"));
        }
        for (index, &width) in program.widths.iter().enumerate().filter(|&(_, &width)| width > 0) {
            let fits = |source: &SourceMatrix<'_, E::Base>| {
                let log_needed = log_rows.checked_sub(source.log_repeats);
                source.matrices().all(|matrix| {
                    matrix.columns() >= width
                        && log_needed.is_some_and(|log| matrix.rows() >> log > 0)
                })
            };
            if !self.sources.get(index).is_some_and(fits) {
                return invalid(format!(
                    "source {index} lacks 2^{log_rows} rows of {width} columns"
                ));
            }
        }
        let &Program { uniforms, alpha_powers, .. } = program;
        if self.uniforms.len() < uniforms || self.alpha_powers.len() < alpha_powers {
            return invalid(format!(
                "the program needs {uniforms} uniform values and {alpha_powers} powers of alpha"
            ));
        }
        let columns = program.columns::<E>();
        if columns.checked_mul(1 << log_rows) != Some(self.output.len()) {
            return invalid(format!(
                "{} elements are not 2^{log_rows} rows of {columns} columns",
                self.output.len()
            ));
        }
        Ok(())
    }
}

/// A backend that runs programs whose sums are elements of `E`.
pub trait AirBackend<E: ExtensionField>: Backend {
    /// Queues a checked job. This is what a backend implements.
    ///
    /// # Errors
    ///
    /// As for [`run_programs`](Self::run_programs).
    fn run_air(&self, stream: &Self::Stream, job: AirJob<'_, E>) -> Result<()>;

    /// Queues each program on every row of its operands. A GPU takes them all in one launch.
    ///
    /// # Errors
    ///
    /// There are more than 2^31 rows; an operand is too small, or is not as the backend needs it; an
    /// operand or the stream belongs to another backend; memory ran out; or the device failed.
    fn run_programs(&self, stream: &Self::Stream, runs: Vec<AirOperands<'_, E>>) -> Result<()> {
        check_stream(NAME, self, stream)?;
        runs.iter().try_for_each(AirOperands::check)?;
        self.run_air(stream, AirJob(runs))
    }
}

/// Programs, each with operands that hold all that it reads and writes.
#[derive(Debug)]
pub struct AirJob<'a, E: ExtensionField>(Vec<AirOperands<'a, E>>);

impl<'a, E: ExtensionField> AirJob<'a, E> {
    /// The programs and their operands.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<Vec<AirOperands<'a, E>>> {
        let check = |region: Region<'_>| region.check_owner(NAME, backends);
        self.0.iter().flat_map(AirOperands::regions).try_for_each(check)?;
        Ok(self.0)
    }
}
