//! The programs that make LogUp's permutation traces.
//!
//! The first column, over the extension field, is the running sum of all the fractions of earlier rows,
//! and each lookup has a column of its own fractions. The main trace is not kept: the columns that the
//! lookups read are recovered from their LDEs.

use hashbrown::HashMap;
use provium::__private::air::{Cell, Expression, Node, Row};
use provium::Result;

use super::graph::{CompiledGraph, ONE};
use super::uniform::Point;
use super::{Combination, Constraints, GraphBuilder, Selectors};
use crate::ExtensionField;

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
    fn indicators(&mut self) -> Selectors {
        let point = self.row_point();
        let [not_first, not_last] = [ONE, self.point(Point::Last)].map(|excluded| {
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

/// The programs that make one AIR's permutation trace.
#[derive(Debug)]
pub(super) struct LogUp<E> {
    /// Copies the columns that the lookups read to one matrix.
    pub gather: CompiledGraph<E>,
    /// From that matrix, each row's sum and its fractions.
    pub fractions: CompiledGraph<E>,
}

impl<E: ExtensionField> LogUp<E> {
    pub fn compile(constraints: &dyn Constraints<E>, most_parts: usize) -> Result<Self> {
        let mut fractions = GraphBuilder::new();
        let selectors = fractions.indicators();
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
        Ok(Self { gather: gather.compile(most_parts)?, fractions: fractions.compile(most_parts)? })
    }
}
