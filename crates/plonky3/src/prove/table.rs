//! One AIR at one height, without its type.

use std::fmt;
use std::sync::{Arc, LazyLock};

use p3_air::BaseAir;
use p3_air::symbolic::{AirLayout, SymLeaf, SymbolicExpr, constraint_degree_from_poly_degree};
use p3_commit::PeriodicColumns;
use p3_util::{log2_ceil_usize, reverse_bits_len};
use provium::__private::air::{Rows, Source};
use provium::prelude::*;
use provium::{
    Buffer, Device, DeviceStream, Error, Matrix, MatrixMut, NttField, NttOptions, Order, Result,
};

use super::circuit::Inputs;
use super::compiler::{Compiler, Constraints, Programs};
use crate::Plonky3Field;

/// What an AIR says of itself.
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
        if air.width() == 0 {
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

type Compilation<F> = Box<dyn FnOnce() -> Result<Arc<Programs<F>>> + Send>;

pub struct Table<F: Plonky3Field> {
    pub shape: Shape,
    /// The quotient has 2 to the power of this many chunks.
    pub log_chunks: usize,
    pub constraints: usize,
    pub lookups: usize,
    /// The periodic columns one after another, each repeated to the longest period.
    periodic: Vec<F>,
    /// Compiled on first use, which a proof arranges to be while it uploads the trace.
    programs: LazyLock<Result<Arc<Programs<F>>>, Compilation<F>>,
}

impl<F: Plonky3Field> fmt::Debug for Table<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape.fmt(f)
    }
}

/// The degree of the highest of `constraints`, as Plonky3 counts it.
fn degree<L: SymLeaf>(constraints: &[SymbolicExpr<L>], rows: usize, periods: &[usize]) -> usize {
    let of = |constraint: &SymbolicExpr<L>| match periods {
        [] => constraint.degree_multiple(),
        _ => constraint_degree_from_poly_degree(constraint.poly_degree(rows, periods), rows),
    };
    constraints.iter().map(of).max().unwrap_or(0)
}

impl<F: Plonky3Field> Table<F> {
    pub fn new(
        device: &Device,
        air: &dyn BaseAir<F>,
        shape: Shape,
        constraints: Constraints<F>,
    ) -> Result<Self> {
        let (log_rows, columns) = (shape.log_rows, air.periodic_columns());
        let period = PeriodicColumns::new(&columns, 1 << log_rows)
            .map_err(|cause| Error::invalid(format!("prove: {cause}")))?
            .max_period();
        if columns.len() != shape.periodic_columns {
            let (stated, given) = (shape.periodic_columns, columns.len());
            return Err(Error::invalid(format!(
                "prove: the AIR states {stated} periodic columns, and gives {given}"
            )));
        }
        let periods: Vec<_> = columns.iter().map(Vec::len).collect();
        let degree = degree(&constraints.base, 1 << log_rows, &periods)
            .max(degree(&constraints.extension, 1 << log_rows, &periods))
            .max(air.max_constraint_degree().unwrap_or(0));
        let log_chunks = log2_ceil_usize(degree.max(2) - 1);
        if log_rows + log_chunks > F::TWO_ADICITY.min(31) {
            return Err(Error::invalid(format!(
                "prove: 2^{log_rows} rows of degree {degree} are too many for {}",
                F::Native::NAME
            )));
        }
        let repeated =
            columns.iter().flat_map(|column| column.iter().cycle().take(period.unwrap_or(0)));
        let compiler = Compiler::of(device.caches());
        Ok(Self {
            shape,
            log_chunks,
            constraints: constraints.order.total_constraints(),
            lookups: constraints.lookups.len(),
            periodic: repeated.copied().collect(),
            programs: LazyLock::new(Box::new(move || {
                compiler.compile(&constraints, log_rows, log_chunks)
            })),
        })
    }

    pub fn is_compiled(&self) -> bool {
        LazyLock::get(&self.programs).is_some()
    }

    pub fn programs(&self) -> Result<&Programs<F>> {
        self.programs.as_deref().map_err(Error::clone)
    }

    /// The shift of the coset of each chunk of the quotient, and the chunk's position among the
    /// matrices that [`quotient`](Self::quotient) gives.
    pub fn chunks(&self) -> impl Iterator<Item = (F, usize)> {
        let root = F::two_adic_generator(self.shape.log_rows + self.log_chunks);
        let positions = (0..1 << self.log_chunks).map(|i| reverse_bits_len(i, self.log_chunks));
        root.shifted_powers(F::GENERATOR).zip(positions)
    }

    /// Queues the quotient, as a column-major matrix of coordinates for each chunk, with its rows
    /// bit-reversed. `extensions` are those of the main, preprocessed and permutation traces.
    pub fn quotient(
        &self,
        stream: &DeviceStream,
        extensions: [Source<'_, F::Native>; 3],
        inputs: &Inputs<'_, F>,
    ) -> Result<Buffer<F::Native>> {
        let (log_rows, chunks) = (self.shape.log_rows, 1 << self.log_chunks);
        let mut vanishing = F::zero_vec(2 * chunks);
        for (shift, position) in self.chunks() {
            vanishing[position] = shift.exp_power_of_2(log_rows) - F::ONE;
            vanishing[chunks + position] = vanishing[position].inverse();
        }
        let vanishing = stream.upload(F::as_native(&vanishing))?;

        // A periodic column is a polynomial in a power of x, so its extension is periodic too.
        let width = self.shape.periodic_columns;
        let period = self.periodic.len().checked_div(width).unwrap_or(1);
        let log_repeats = log_rows as u32 - period.ilog2();
        let shift = F::GENERATOR.exp_power_of_2(log_repeats as usize).to_native();
        let mut periodic =
            stream.zeros_with_label(self.periodic.len() * chunks, "periodic columns")?;
        stream.backend().lde(
            stream,
            Matrix::column_major(F::as_native(&self.periodic), period, width)?,
            MatrixMut::column_major(&mut periodic, period * chunks, width)?,
            &NttOptions::new().shift(shift).output_order(Order::BitReversed),
        )?;

        let (log_cycle, log_cycles) = (log_rows as u32, self.log_chunks as u32);
        let [main, preprocessed, permutation] = extensions;
        let sources = [
            main,
            preprocessed,
            permutation,
            Source {
                matrix: Matrix::column_major(&periodic, period * chunks, width)?,
                log_repeats,
            },
            Source { matrix: Matrix::column_major(&vanishing, chunks, 2)?, log_repeats: log_cycle },
        ];
        let rows = Rows { log_cycle, log_cycles, order: Order::BitReversed };
        self.programs()?.quotient.run(stream, rows, &sources, inputs, "quotient")
    }
}
