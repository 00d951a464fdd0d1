//! A program with its operands.

use super::program::{Program, SUM_BYTES};
use crate::hal::{BackendId, FieldKind, Region, Space};
use crate::{Error, Matrix, MatrixLayout, NttField, Order, Result, SliceMut};

/// The name in messages.
pub const NAME: &str = "constraints";

/// The rows that a program runs on: 2^`log_cycles` runs of 2^`log_cycle` rows. Within a run, the
/// first row follows the last.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    /// The base-2 logarithm of the rows in a run.
    pub log_cycle: u32,
    /// The base-2 logarithm of the number of runs.
    pub log_cycles: u32,
    /// The order of all the rows. Bit reversal makes each run one coset.
    pub order: Order,
}

/// Columns that a program reads.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a, F: NttField> {
    /// It belongs to the backend, and on a device it is column-major. It may have rows to spare.
    pub matrix: Matrix<'a, F>,
    /// Each of its rows stands for 2 to the power of this many.
    pub log_repeats: u32,
}

/// What a program runs on.
#[derive(Debug)]
pub struct Operands<'a, F: NttField> {
    /// The rows.
    pub rows: Rows,
    /// The sources, by position.
    pub sources: &'a [Source<'a, F>],
    /// The scalars, by position.
    pub scalars: &'a [F],
    /// The coordinates of each weight in turn.
    pub weights: &'a [F],
    /// A column-major matrix for each run of rows, one after another. All of it is written.
    pub output: SliceMut<'a, F>,
}

/// A program, and operands that hold all that it reads and writes.
#[derive(Debug)]
pub struct Job<'a, F: NttField> {
    program: &'a Program,
    operands: Operands<'a, F>,
}

impl<'a, F: NttField> Job<'a, F> {
    /// Checks the operands.
    ///
    /// # Errors
    ///
    /// The field is a 256-bit one, there are more than 2^31 rows, or an operand is too small.
    pub fn new(program: &'a Program, operands: Operands<'a, F>) -> Result<Self> {
        let invalid = |cause: String| Err(Error::invalid(format!("{NAME}: {cause}")));
        let Operands { rows, sources, scalars, weights, ref output } = operands;
        if matches!(F::KIND, FieldKind::Bn254 | FieldKind::Bls12_381) {
            return invalid(format!("there are no programs over {}", F::NAME));
        }
        let log_rows = rows.log_cycle.saturating_add(rows.log_cycles);
        if log_rows > 31 {
            return invalid(format!("2^{log_rows} rows are more than 2^31"));
        }
        for (index, &width) in program.widths.iter().enumerate().filter(|&(_, &width)| width > 0) {
            let fits = |Source { matrix, log_repeats }: &Source<'_, F>| {
                let log_needed = log_rows.checked_sub(*log_repeats);
                matrix.columns() >= width && log_needed.is_some_and(|log| matrix.rows() >> log > 0)
            };
            if !sources.get(index).is_some_and(fits) {
                return invalid(format!(
                    "source {index} lacks 2^{log_rows} rows of {width} columns"
                ));
            }
        }
        if scalars.len() < program.scalars || size_of_val(weights) / SUM_BYTES < program.weights {
            let Program { scalars, weights, .. } = program;
            return invalid(format!("the program needs {scalars} scalars and {weights} weights"));
        }
        let (len, columns) = (output.len(), program.columns::<F>());
        if columns.checked_mul(1 << log_rows) != Some(len) {
            return invalid(format!(
                "{len} elements are not 2^{log_rows} rows of {columns} columns"
            ));
        }
        Ok(Self { program, operands })
    }

    /// The memory of the sources and of the output.
    pub fn regions(&self) -> impl Iterator<Item = Region<'a>> {
        let Operands { sources, output, .. } = &self.operands;
        sources.iter().map(|source| source.matrix.into_slice().region()).chain([output.region()])
    }

    /// Checks that every operand with elements is column-major, and on a device.
    ///
    /// # Errors
    ///
    /// One is not.
    pub fn check_resident(&self) -> Result<()> {
        let is_resident =
            |at: Region<'_>| at.bytes() == 0 || matches!(at.space(), Space::Device(_));
        let is_columns =
            |source: &Source<'_, F>| source.matrix.layout() == MatrixLayout::ColumnMajor;
        if self.regions().all(is_resident) && self.operands.sources.iter().all(is_columns) {
            return Ok(());
        }
        Err(Error::invalid(format!("{NAME}: the operands must be column-major, on the device")))
    }

    /// The program and the operands.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<(&'a Program, Operands<'a, F>)> {
        self.regions().try_for_each(|region| region.check_owner(NAME, backends))?;
        Ok((self.program, self.operands))
    }
}
