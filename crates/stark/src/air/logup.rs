//! LogUp's permutation traces.
//!
//! The first column, over the extension field, is the running sum of all the fractions of earlier rows,
//! and each lookup has a column of its own fractions. The main trace is not kept: the columns that the
//! lookups read are recovered from their LDEs.

use hashbrown::HashMap;
use provium::__private::air::{Cell, Cosets, Expression, Node, Row, SourceMatrix};
use provium::prelude::*;
use provium::{
    Buffer, DeviceStream, Matrix, MatrixMut, NttOptions, Order, Prefix, Result, SliceMut, Sum,
};

use super::graph::{CompiledGraph, ONE};
use super::{Combination, Constraints, GraphBuilder, ProofInputs, Selectors, TraceLdes};
use crate::{ExtensionField, domain};

/// One tuple that a lookup sends or receives on each row.
#[derive(Debug)]
pub struct LookupTuple {
    /// Its elements.
    pub elements: Vec<Node>,
    /// How often it counts.
    pub multiplicity: Node,
    /// If at most one of the lookup's tuples counts on any row: 1 where that is this one, and else 0.
    pub flag: Option<Node>,
}

impl<E: ExtensionField> GraphBuilder<E> {
    /// Gives the permutation trace the column of lookup `index`, which must be the next.
    pub fn add_lookup(&mut self, index: usize, tuples: &[LookupTuple]) {
        let fraction = self.fraction(index, tuples);
        let coefficients = self.coefficients(&fraction);
        coefficients.iter().for_each(|&node| self.store(node));
        let fraction = self.assemble(&coefficients);
        self.fold(&fraction, 0);
    }

    /// The sum of each tuple's multiplicity over its fingerprint. With flags, that of the one tuple whose
    /// flag is set.
    fn fraction(&mut self, index: usize, tuples: &[LookupTuple]) -> Combination {
        let alpha = self.challenge(2 * index);
        let beta = self.challenge(2 * index + 1);
        let one = self.lift(ONE);
        let mut numerator = Combination::default();
        let mut denominator = one.clone();
        for LookupTuple { elements, multiplicity, flag } in tuples {
            let mut combined = Combination::default();
            for &element in elements {
                let element = self.lift(element);
                let higher = self.product(&combined, &beta);
                combined = self.sum(higher, &element);
            }
            let multiplicity = self.lift(*multiplicity);
            let fingerprint = self.difference(alpha.clone(), &combined);
            if let &Some(flag) = flag {
                let flag = self.lift(flag);
                let change = self.difference(fingerprint, &one);
                let multiplicity = self.product(&flag, &multiplicity);
                let change = self.product(&flag, &change);
                numerator = self.sum(numerator, &multiplicity);
                denominator = self.sum(denominator, &change);
            } else {
                let earlier = self.product(&numerator, &fingerprint);
                let own = self.product(&multiplicity, &denominator);
                numerator = self.sum(earlier, &own);
                denominator = self.product(&denominator, &fingerprint);
            }
        }
        self.quotient(numerator, &denominator)
    }

    /// The selectors on the trace's own rows, where they are 0 or 1.
    fn indicators(&mut self, log_rows: usize) -> Selectors {
        let root = domain::generator(log_rows);
        let point = self.powers(root);
        let [not_first, not_last] = [E::Base::one(), domain::inverse(root)].map(|excluded| {
            let excluded = self.constant(excluded);
            let distance = self.sub(point, excluded);
            let inverse = self.node(Expression::Inverse(distance));
            self.mul(distance, inverse)
        });
        Selectors {
            first: self.sub(ONE, not_first),
            last: self.sub(ONE, not_last),
            transition: not_last,
        }
    }
}

/// Room on the device for the two values of a permutation trace's last row that add up to its terminal.
pub(crate) struct TerminalParts<'a, E: ExtensionField> {
    /// One element: the fractions of all earlier rows.
    pub running_sum: SliceMut<'a, E>,
    /// One element: that row's own.
    pub last_row: SliceMut<'a, E>,
}

/// The programs that make one AIR's permutation trace.
#[derive(Debug)]
pub(crate) struct LogUp<E> {
    log_rows: u32,
    /// Copies the columns that the lookups read to one matrix.
    gather: CompiledGraph<E>,
    /// From that matrix, each row's sum and its fractions.
    fractions: CompiledGraph<E>,
}

impl<E: ExtensionField> LogUp<E> {
    pub(super) fn compile(constraints: &dyn Constraints<E>, log_rows: usize) -> Result<Self> {
        let mut fractions = GraphBuilder::new();
        let selectors = fractions.indicators(log_rows);
        constraints.lower_lookups(&mut fractions, selectors);
        fractions.graph.scale = Some(ONE);

        // Each column that is read becomes the next one of the gathered matrix.
        let mut gather = GraphBuilder::new();
        let mut gathered = HashMap::new();
        for expression in &mut fractions.graph.expressions {
            let Expression::Cell(Cell { source, column, .. }) = expression else { continue };
            let next = gathered.len() as u32;
            *column = *gathered.entry((*source, *column)).or_insert_with(|| {
                let cell = gather.cell(*source, Row::Local, *column as usize);
                gather.store(cell);
                next
            });
            *source = 0;
        }
        Ok(Self {
            log_rows: log_rows as u32,
            gather: gather.compile()?,
            fractions: fractions.compile()?,
        })
    }

    /// Queues the trace, which is column-major and in natural order. The polynomials of `ldes` are
    /// 2^`log_masking` times as long as the trace.
    pub fn permutation_trace(
        &self,
        stream: &DeviceStream,
        ldes: TraceLdes<'_, E::Base>,
        log_masking: u32,
        inputs: &ProofInputs<'_, E>,
        terminal: TerminalParts<'_, E>,
    ) -> Result<Buffer<E::Base>> {
        // A masked trace's own rows are the even ones, which bit reversal puts first.
        let order = if log_masking == 0 { Order::Natural } else { Order::BitReversed };
        let log_recovered = self.log_rows + log_masking;
        let columns = self.recover_columns(stream, ldes, log_recovered, order, inputs)?;
        let matrix =
            Matrix::column_major(&columns, 1 << log_recovered, columns.len() >> log_recovered)?;
        let sources = [SourceMatrix { matrix, log_repeats: 0 }];
        let subgroup = Cosets { log_size: self.log_rows, log_count: 0, order };
        let mut trace =
            self.fractions.run(stream, subgroup, &sources, inputs, "permutation trace")?;
        let rows = 1 << self.log_rows;
        if order == Order::BitReversed {
            let width = trace.len() / rows;
            stream
                .backend()
                .bit_reverse(stream, MatrixMut::column_major(&mut trace, rows, width)?)?;
        }

        // The first columns hold each row's own sum, and become the running sum.
        let mut running_sum = terminal.running_sum.into_coefficients();
        let mut last_row = terminal.last_row.into_coefficients();
        for index in 0..E::DEGREE {
            let mut sums = trace.slice_mut(index * rows..(index + 1) * rows)?;
            let last = rows - 1..;
            stream.copy(
                sums.as_slice().slice(last.clone())?,
                last_row.reborrow().slice(index..=index)?,
            )?;
            stream.backend().scan(stream, sums.reborrow(), Sum, Prefix::Exclusive)?;
            stream
                .copy(sums.as_slice().slice(last)?, running_sum.reborrow().slice(index..=index)?)?;
        }
        Ok(trace)
    }

    /// The columns that the lookups read, column-major, on the subgroup of 2^`log_rows` points.
    fn recover_columns(
        &self,
        stream: &DeviceStream,
        ldes: TraceLdes<'_, E::Base>,
        log_rows: u32,
        order: Order,
        inputs: &ProofInputs<'_, E>,
    ) -> Result<Buffer<E::Base>> {
        const LABEL: &str = "columns of lookups";
        let coset = Cosets { log_size: log_rows, log_count: 0, order: Order::BitReversed };
        let on_coset = self.gather.run(stream, coset, &ldes.sources(), inputs, LABEL)?;
        let rows = 1 << log_rows;
        let width = on_coset.len() / rows;
        let mut columns = stream.zeros_with_label(on_coset.len(), LABEL)?;
        stream.backend().lde(
            stream,
            Matrix::column_major(&on_coset, rows, width)?,
            MatrixMut::column_major(&mut columns, rows, width)?,
            &NttOptions::new()
                .input_order(Order::BitReversed)
                .output_order(order)
                .shift(domain::inverse(E::Base::COSET_SHIFT)),
        )?;
        Ok(columns)
    }
}
