//! The sizes of a table, and their limits.

use provium::{Error, Matrix, NttField, Result};

/// The most columns of one kind, and the most public values. Evaluating an AIR takes memory for each.
const MAX_COUNT: usize = 1 << 22;

/// What an AIR says of itself.
#[derive(Clone, Debug, Hash)]
pub struct Shape {
    /// The columns of the main trace.
    pub width: usize,
    /// Those of the preprocessed trace.
    pub preprocessed_width: usize,
    /// The number of public values.
    pub public_values: usize,
    /// The number of periodic columns.
    pub periodic_columns: usize,
    /// Whether the main trace is opened at the next row too.
    pub opens_next: bool,
    /// Whether the preprocessed trace is.
    pub opens_preprocessed_next: bool,
}

impl Shape {
    /// Checks that an AIR of this shape can be evaluated.
    ///
    /// # Errors
    ///
    /// It has no columns, or more than 2^22 of one kind or as many public values.
    pub fn check_limits(&self) -> Result<()> {
        let counts = [
            (self.width, "columns"),
            (self.preprocessed_width, "preprocessed columns"),
            (self.periodic_columns, "periodic columns"),
            (self.public_values, "public values"),
        ];
        let cause = if let Some((count, what)) = counts.iter().find(|(count, _)| *count > MAX_COUNT)
        {
            format!("the AIR has {count} {what}, and the limit is {MAX_COUNT}")
        } else if self.width == 0 {
            "the AIR has no columns".into()
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("prove: {cause}")))
    }

    /// Checks that a trace and its number of public values are this AIR's at 2^`log_rows` rows.
    ///
    /// # Errors
    ///
    /// They are not.
    pub fn check_witness<F: NttField>(
        &self,
        log_rows: usize,
        trace: Matrix<'_, F>,
        public_values: usize,
    ) -> Result<()> {
        let Self { width, public_values: wanted, .. } = *self;
        let (rows, columns) = (trace.rows(), trace.columns());
        if (rows, columns, public_values) == (1 << log_rows, width, wanted) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "prove: the trace has {rows} rows, {columns} columns and {public_values} public values, \
             where 2^{log_rows}, {width} and {wanted} are needed"
        )))
    }
}
