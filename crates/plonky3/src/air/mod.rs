//! Plonky3's AIRs as the engine takes them. Past this point nothing knows an AIR's type.

mod cache_key;
mod constraints;
mod degrees;
pub(crate) mod lookups;
mod lowering;
mod walk;

use p3_air::BaseAir;
use p3_air::symbolic::AirLayout;
use p3_commit::PeriodicColumns;
use provium::{Error, Result};
use provium_stark::air::{Air, Shape};

pub(crate) use constraints::SymbolicConstraints;

use crate::Plonky3Field;
use crate::extension::Fields;

/// What the prover data says of an AIR's preprocessed columns.
#[derive(Clone, Copy)]
pub(crate) struct Preprocessed {
    pub width: usize,
    /// The base-2 logarithm of their rows, which a hiding scheme doubles.
    pub degree_bits: usize,
}

impl Preprocessed {
    /// Checks that they are those of a trace of 2^`log_rows` rows.
    pub fn check_height(self, log_rows: usize, log_masking: usize) -> Result<()> {
        if self.degree_bits == log_rows.saturating_add(log_masking) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "prove: the trace has 2^{log_rows} rows, and the preprocessed data has 2^{}",
            self.degree_bits.saturating_sub(log_masking)
        )))
    }
}

/// What `air` says of itself, checked against its preprocessed data.
pub(crate) fn shape<F: Plonky3Field>(
    air: &impl BaseAir<F>,
    preprocessed: Option<Preprocessed>,
) -> Result<Shape> {
    let given_width = preprocessed.map_or(0, |given| given.width);
    let stated_width = air.preprocessed_width();
    let mut shape = Shape {
        width: air.width(),
        preprocessed_width: stated_width.max(given_width),
        public_values: air.num_public_values(),
        periodic_columns: air.num_periodic_columns(),
        opens_next: false,
        opens_preprocessed_next: false,
    };
    // The lists of columns below take memory for each.
    shape.check_limits()?;
    let cause = if !air.public_boundary_io().is_empty() {
        "public values must be bound by constraints, not as boundary cells".into()
    } else if stated_width != 0 && stated_width != given_width {
        format!(
            "the AIR has {stated_width} preprocessed columns, and the preprocessed data has {}; set \
             it up for this AIR",
            given_width
        )
    } else {
        shape.opens_next = !air.main_next_row_columns().is_empty();
        shape.opens_preprocessed_next = !air.preprocessed_next_row_columns().is_empty();
        return Ok(shape);
    };
    Err(Error::invalid(format!("prove: {cause}")))
}

/// What Plonky3's symbolic builders take, for an AIR without lookups.
pub(crate) fn layout(shape: &Shape) -> AirLayout {
    AirLayout {
        preprocessed_width: shape.preprocessed_width,
        main_width: shape.width,
        num_public_values: shape.public_values,
        num_periodic_columns: shape.periodic_columns,
        ..AirLayout::default()
    }
}

/// `name` is that of the AIR's type. Its periodic columns must suit a trace of 2^`log_rows` rows, if that is
/// known.
pub(crate) fn describe<X: Fields>(
    air: &impl BaseAir<X::Val>,
    name: &'static str,
    shape: Shape,
    log_rows: Option<usize>,
    constraints: SymbolicConstraints<X>,
) -> Result<Air<X::Native>> {
    let rows = 1 << log_rows.unwrap_or(usize::MAX).min(usize::BITS as usize - 1);
    let columns = air.periodic_columns();
    PeriodicColumns::new(&columns, rows)
        .map_err(|cause| Error::invalid(format!("prove: {cause}")))?;
    if columns.len() != shape.periodic_columns {
        return Err(Error::invalid(format!(
            "prove: the AIR states {} periodic columns, and gives {}",
            shape.periodic_columns,
            columns.len()
        )));
    }
    let periods: Vec<_> = columns.iter().map(Vec::len).collect();
    let degrees = constraints.degrees(&periods, air.max_constraint_degree().unwrap_or(0));
    let periodic_columns = columns.iter().map(|one| X::Val::as_native(one).to_vec()).collect();
    Ok(Air { name, shape, degrees, periodic_columns, constraints: Box::new(constraints) })
}
