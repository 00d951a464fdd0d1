//! The quotient: the constraints, folded with powers of alpha, over the trace's vanishing polynomial.

use provium::__private::air::{Expression, Row};
use provium::prelude::*;
use provium::{Buffer, DeviceStream, Matrix, MatrixMut, NttOptions, Order, Result};

use super::blocks::{Run, run_all};
use super::graph::{CompiledGraph, ONE};
use super::uniform::Point;
use super::{Constraints, GraphBuilder, Instance, Selectors, Table, source};
use crate::commit::Stored;
use crate::keeping::Keeping;
use crate::{Evaluations, ExtensionField, StarkField, pieces};

/// The program that evaluates an AIR's quotient.
pub(super) fn compile<E: ExtensionField>(
    constraints: &dyn Constraints<E>,
    most_parts: usize,
) -> Result<CompiledGraph<E>> {
    let mut builder = GraphBuilder::new();
    let selectors = selectors(&mut builder);
    constraints.lower_constraints(&mut builder, selectors);
    builder.graph.scale = Some(builder.cell(source::VANISHING, Row::Local, 1));
    builder.compile(most_parts)
}

/// The quotients of all a proof's tables, one after another. Each is a column-major matrix of coefficients for
/// each chunk by position, with its rows bit-reversed.
pub(crate) struct Quotients<E: ExtensionField>(Buffer<E::Base>);

impl<E: ExtensionField> Quotients<E> {
    /// Queues them.
    pub fn new(
        stream: &DeviceStream,
        instances: &[Instance<'_, E>],
        keeping: &Keeping<E::Base>,
        is_traced: bool,
    ) -> Result<Self> {
        let domains = || instances.iter().map(|instance| instance.table.domain);
        let lengths = || domains().map(|domain| E::DEGREE << domain.log_rows());
        let mut cells = stream.zeros_with_label(lengths().sum(), "quotients")?;
        let vanishing: Vec<E::Base> = domains().flat_map(|it| it.vanishing_columns()).collect();
        let vanishing = stream.upload(&vanishing)?;
        let periodic = instances.iter().map(|it| it.table.chip.periodic.lde(stream, it.table));
        let periodic = periodic.collect::<Result<Vec<_>>>()?;

        let mut runs = Vec::new();
        let mut vanishing_left = vanishing.slice(..)?;
        for ((instance, lde), output) in
            instances.iter().zip(&periodic).zip(pieces(&mut cells, lengths())?)
        {
            let Instance { table, ldes, inputs, .. } = *instance;
            let &PeriodicColumns { count, period, .. } = &table.chip.periodic;
            let (chunks, log_rows) = (table.quotient_chunks(), table.log_rows());
            let mut sources = ldes.map(|lde| (lde, 0)).to_vec();
            let lde = Matrix::column_major(lde, period * chunks, count)?;
            sources.push((Stored::Whole(lde), log_rows - period.ilog2() as usize));
            sources
                .push((Stored::Whole(Matrix::column_major(vanishing_left, chunks, 2)?), log_rows));
            vanishing_left = vanishing_left.slice(2 * chunks..)?;
            let graph = &table.chip.programs.quotient;
            let run = Run { graph, domain: table.domain, sources, inputs, output };
            match is_traced {
                true => instance.traced(stream, || run_all(stream, vec![run], keeping))?,
                false => runs.push(run),
            }
        }
        run_all(stream, runs, keeping)?;
        Ok(Self(cells))
    }

    /// The chunks of each of the proof's `tables`, in the order in which they are committed.
    pub fn chunks(&self, tables: &[Table<E>]) -> Result<Vec<Vec<Evaluations<'_, E::Base>>>> {
        let mut rest = self.0.slice(..)?;
        let mut all = Vec::new();
        for table in tables {
            let rows = 1 << table.log_rows();
            let mut chunks = Vec::new();
            for chunk in table.domain.chunks() {
                let cells = rest.slice(chunk.position * E::DEGREE * rows..)?;
                let values = Evaluations::new(Matrix::column_major(cells, rows, E::DEGREE)?);
                chunks.push(values.shift(chunk.shift).order(Order::BitReversed));
            }
            rest = rest.slice(E::DEGREE << table.domain.log_rows()..)?;
            all.push(chunks);
        }
        Ok(all)
    }
}

/// The selectors on the quotient's coset. They are not normalised.
fn selectors<E: ExtensionField>(builder: &mut GraphBuilder<E>) -> Selectors {
    let point = builder.row_point();
    let last_point = builder.point(Point::Last);
    let from_first = builder.sub(point, ONE);
    let from_last = builder.sub(point, last_point);
    // One inversion serves both ends.
    let both = builder.mul(from_first, from_last);
    let inverse = builder.node(Expression::Inverse(both));
    let vanishing = builder.cell(source::VANISHING, Row::Local, 0);
    let other_rows = builder.mul(inverse, vanishing);
    Selectors {
        first: builder.mul(other_rows, from_last),
        last: builder.mul(other_rows, from_first),
        transition: from_last,
    }
}

/// An AIR's periodic columns.
#[derive(Debug)]
pub(super) struct PeriodicColumns<F> {
    count: usize,
    /// The longest period, or 1.
    pub period: usize,
    /// The columns one after another, each repeated to that length.
    cells: Vec<F>,
}

impl<F: StarkField> PeriodicColumns<F> {
    /// The length of each of `columns` is a power of two.
    pub fn new(columns: &[Vec<F>]) -> Self {
        let period = columns.iter().map(Vec::len).max().unwrap_or(1);
        let cells = columns.iter().flat_map(|column| column.iter().cycle().take(period));
        Self { count: columns.len(), period, cells: cells.copied().collect() }
    }

    /// Their values on the cosets of the quotient of `table`. A column that repeats 2^k times is a polynomial in
    /// that power of x, so its LDE is periodic too.
    fn lde<E: ExtensionField>(&self, stream: &DeviceStream, table: &Table<E>) -> Result<Buffer<F>> {
        let (log_repeats, chunks) =
            (table.log_rows() as u32 - self.period.ilog2(), table.quotient_chunks());
        let mut lde = stream.zeros_with_label(self.cells.len() * chunks, "periodic columns")?;
        let shift = F::COSET_SHIFT.power(1 << log_repeats);
        stream.backend().lde(
            stream,
            Matrix::column_major(&self.cells, self.period, self.count)?,
            MatrixMut::column_major(&mut lde, self.period * chunks, self.count)?,
            &NttOptions::new().shift(shift).output_order(Order::BitReversed),
        )?;
        Ok(lde)
    }
}
