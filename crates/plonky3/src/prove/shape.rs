//! What an AIR says of itself.

use p3_air::BaseAir;
use p3_air::symbolic::AirLayout;
use provium::{Error, Matrix, NttField, Result};

use crate::Plonky3Field;

/// The most columns of one kind, and the most public values. Evaluating an AIR takes memory for each.
const MAX_COUNT: usize = 1 << 22;

#[derive(Clone, Debug, Hash)]
pub struct Shape {
    pub log_rows: usize,
    pub width: usize,
    pub preprocessed_width: usize,
    pub public_values: usize,
    pub periodic_columns: usize,
    pub opens_next: bool,
    pub opens_preprocessed_next: bool,
}

impl Shape {
    /// `preprocessed` is the width and the logarithm of the height of the committed columns.
    pub fn new<F: Plonky3Field>(
        air: &impl BaseAir<F>,
        log_rows: usize,
        preprocessed: Option<(usize, usize)>,
    ) -> Result<Self> {
        let invalid = |cause: String| Err(Error::invalid(format!("prove: {cause}")));
        let (preprocessed_width, log_preprocessed) = preprocessed.unwrap_or((0, log_rows));
        let wanted = air.preprocessed_width();
        let counts = [
            (air.width(), "columns"),
            (wanted.max(preprocessed_width), "preprocessed columns"),
            (air.num_periodic_columns(), "periodic columns"),
            (air.num_public_values(), "public values"),
        ];
        if let Some((count, what)) = counts.into_iter().find(|&(count, _)| count > MAX_COUNT) {
            return invalid(format!("the AIR has {count} {what}, and the limit is {MAX_COUNT}"));
        } else if air.width() == 0 {
            return invalid("the AIR has no columns".into());
        } else if log_rows > F::TWO_ADICITY {
            return invalid(format!("2^{log_rows} rows are too many for {}", F::Native::NAME));
        } else if !air.public_boundary_io().is_empty() {
            return invalid(
                "public values must be bound by constraints, not as boundary cells".into(),
            );
        } else if wanted != 0 && wanted != preprocessed_width {
            return invalid(format!(
                "the AIR has {wanted} preprocessed columns, and the preprocessed data has \
                 {preprocessed_width}; set it up for this AIR"
            ));
        } else if log_preprocessed != log_rows {
            return invalid(format!(
                "the trace has 2^{log_rows} rows, and the preprocessed data has 2^{log_preprocessed}"
            ));
        }
        Ok(Self {
            log_rows,
            width: air.width(),
            preprocessed_width,
            public_values: air.num_public_values(),
            periodic_columns: air.num_periodic_columns(),
            opens_next: !air.main_next_row_columns().is_empty(),
            opens_preprocessed_next: !air.preprocessed_next_row_columns().is_empty(),
        })
    }

    pub fn layout(&self) -> AirLayout {
        AirLayout {
            preprocessed_width: self.preprocessed_width,
            main_width: self.width,
            num_public_values: self.public_values,
            num_periodic_columns: self.periodic_columns,
            ..AirLayout::default()
        }
    }

    /// Checks that a trace and its public values are this AIR's.
    pub fn check<F: NttField>(
        &self,
        trace: Option<Matrix<'_, F>>,
        public_values: usize,
    ) -> Result<()> {
        let Self { log_rows, width, public_values: wanted, .. } = *self;
        let (rows, columns) =
            trace.map_or((1 << log_rows, width), |trace| (trace.rows(), trace.columns()));
        if (rows, columns, public_values) == (1 << log_rows, width, wanted) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "prove: the trace has {rows} rows, {columns} columns and {public_values} public values, \
             where 2^{log_rows}, {width} and {wanted} are needed"
        )))
    }
}
