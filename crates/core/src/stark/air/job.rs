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
}

/// What a program runs on.
#[derive(Debug)]
pub struct AirOperands<'a, E: ExtensionField> {
    /// The rows.
    pub cosets: Cosets,
    /// The sources, by position.
    pub sources: &'a [SourceMatrix<'a, E::Base>],
    /// The uniform values, by position.
    pub uniforms: &'a [E::Base],
    /// The factors of the values that are summed, by position: each a multiple of a power of alpha.
    pub alpha_powers: &'a [E],
    /// A column-major matrix for each coset, one after another. All of it is written.
    pub output: SliceMut<'a, E::Base>,
}

impl<'a, E: ExtensionField> AirOperands<'a, E> {
    /// The memory of the sources and of the output.
    pub fn regions(&self) -> impl Iterator<Item = Region<'a>> {
        let sources = self.sources.iter().map(|source| source.matrix.into_slice().region());
        sources.chain([self.output.region()])
    }

    fn check(&self, program: &Program) -> Result<()> {
        let invalid = |cause: String| Err(Error::invalid(format!("{NAME}: {cause}")));
        let log_rows = self.cosets.log_rows();
        if log_rows > 31 {
            return invalid(format!("2^{log_rows} rows are more than 2^31"));
        }
        for (index, &width) in program.widths.iter().enumerate().filter(|&(_, &width)| width > 0) {
            let fits = |SourceMatrix { matrix, log_repeats }: &SourceMatrix<'_, E::Base>| {
                let log_needed = log_rows.checked_sub(*log_repeats);
                matrix.columns() >= width && log_needed.is_some_and(|log| matrix.rows() >> log > 0)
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
    /// As for [`run_program`](Self::run_program).
    fn run_air(&self, stream: &Self::Stream, job: AirJob<'_, E>) -> Result<()>;

    /// Queues `program` on every row of the operands.
    ///
    /// # Errors
    ///
    /// There are more than 2^31 rows; an operand is too small, or is not as the backend needs it; an
    /// operand or the stream belongs to another backend; memory ran out; or the device failed.
    fn run_program(
        &self,
        stream: &Self::Stream,
        program: &Program,
        operands: AirOperands<'_, E>,
    ) -> Result<()> {
        check_stream(NAME, self, stream)?;
        operands.check(program)?;
        self.run_air(stream, AirJob { program, operands })
    }
}

/// A program, and operands that hold all that it reads and writes.
#[derive(Debug)]
pub struct AirJob<'a, E: ExtensionField> {
    program: &'a Program,
    operands: AirOperands<'a, E>,
}

impl<'a, E: ExtensionField> AirJob<'a, E> {
    /// The program and the operands.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<(&'a Program, AirOperands<'a, E>)> {
        self.operands.regions().try_for_each(|region| region.check_owner(NAME, backends))?;
        Ok((self.program, self.operands))
    }
}
