//! The quotient: the constraints, folded with powers of alpha, over the trace's vanishing polynomial.

use provium::__private::air::{Cosets, Expression, Row, SourceMatrix};
use provium::prelude::*;
use provium::{Buffer, DeviceStream, Matrix, MatrixMut, NttOptions, Order, Result};

use super::graph::{CompiledGraph, ONE};
use super::{Constraints, GraphBuilder, ProofInputs, Selectors, TraceLdes, source};
use crate::domain::{self, QuotientDomain};
use crate::{ExtensionField, StarkField};

/// The program that evaluates one AIR's quotient.
#[derive(Debug)]
pub(super) struct Quotient<E> {
    domain: QuotientDomain,
    program: CompiledGraph<E>,
}

impl<E: ExtensionField> Quotient<E> {
    pub fn compile(constraints: &dyn Constraints<E>, domain: QuotientDomain) -> Result<Self> {
        let mut builder = GraphBuilder::new();
        let selectors = selectors(&mut builder, domain);
        constraints.lower_constraints(&mut builder, selectors);
        builder.graph.scale = Some(builder.cell(source::VANISHING, Row::Local, 1));
        Ok(Self { domain, program: builder.compile()? })
    }

    /// Queues the quotient, as a column-major matrix of coefficients for each chunk by position, with
    /// its rows bit-reversed.
    pub fn evaluate(
        &self,
        stream: &DeviceStream,
        ldes: TraceLdes<'_, E::Base>,
        periodic: &PeriodicColumns<E::Base>,
        inputs: &ProofInputs<'_, E>,
    ) -> Result<Buffer<E::Base>> {
        let cosets = Cosets {
            log_size: self.domain.log_trace_rows as u32,
            log_count: self.domain.log_chunks as u32,
            order: Order::BitReversed,
        };
        let chunks = 1 << cosets.log_count;
        let vanishing = stream.upload(&self.domain.vanishing_columns())?;
        let log_repeats = cosets.log_size - periodic.period.ilog2();
        let periodic_lde = periodic.lde(stream, log_repeats, chunks)?;

        let [main, preprocessed, permutation] = ldes.sources();
        let periodic = SourceMatrix {
            matrix: Matrix::column_major(&periodic_lde, periodic.period * chunks, periodic.count)?,
            log_repeats,
        };
        let vanishing = SourceMatrix {
            matrix: Matrix::column_major(&vanishing, chunks, 2)?,
            log_repeats: cosets.log_size,
        };
        let sources = [main, preprocessed, permutation, periodic, vanishing];
        self.program.run(stream, cosets, &sources, inputs, "quotient")
    }
}

/// The selectors on the quotient's coset. They are not normalised.
fn selectors<E: ExtensionField>(
    builder: &mut GraphBuilder<E>,
    domain: QuotientDomain,
) -> Selectors {
    let power = builder.powers(domain::generator(domain.log_rows()));
    let shift = builder.constant(E::Base::COSET_SHIFT);
    let point = builder.mul(power, shift);
    let last_point = builder.constant(domain::inverse(domain::generator(domain.log_trace_rows)));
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

    /// Their values on `chunks` cosets. A column that repeats 2^`log_repeats` times is a polynomial in
    /// that power of x, so its LDE is periodic too.
    fn lde(&self, stream: &DeviceStream, log_repeats: u32, chunks: usize) -> Result<Buffer<F>> {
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
