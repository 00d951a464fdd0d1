//! The degree of an AIR's constraints at each height, as Plonky3 counts it.

use p3_air::symbolic::{ExtLeaf, SymLeaf, SymbolicExpr, constraint_degree_from_poly_degree};
use provium_stark::air::{Degrees, Operation};

use super::SymbolicConstraints;
use super::walk::{Memo, Visitor, walk};
use crate::extension::Fields;

impl<X: Fields> SymbolicConstraints<X> {
    /// With periodic columns of `periods`, and at least `stated`.
    pub(super) fn degrees(&self, periods: &[usize], stated: usize) -> Degrees {
        if periods.is_empty() {
            let base = self.base.iter().map(SymbolicExpr::degree_multiple);
            let extension = self.extension.iter().map(SymbolicExpr::degree_multiple);
            return [base.chain(extension).fold(stated, usize::max); _];
        }
        let mut counter =
            Counter::<X> { periods, memo: Memo::default(), fields: Default::default() };
        let mut highest = [0; _];
        for constraint in &self.base {
            highest = each(highest, walk(&mut counter, constraint), usize::max);
        }
        for constraint in &self.extension {
            highest = each(highest, walk(&mut counter, constraint), usize::max);
        }
        std::array::from_fn(|log_rows| {
            constraint_degree_from_poly_degree(highest[log_rows], rows(log_rows)).max(stated)
        })
    }
}

fn rows(log_rows: usize) -> usize {
    2usize.saturating_pow(log_rows as u32)
}

fn each(a: Degrees, b: Degrees, combine: fn(usize, usize) -> usize) -> Degrees {
    std::array::from_fn(|log_rows| combine(a[log_rows], b[log_rows]))
}

/// Finds the degrees of polynomials.
struct Counter<'a, X> {
    periods: &'a [usize],
    memo: Memo<Degrees>,
    fields: std::marker::PhantomData<X>,
}

/// The leaves of either kind of expression.
trait Leaf<X>: SymLeaf {
    fn degrees(&self, counter: &mut Counter<'_, X>) -> Degrees {
        std::array::from_fn(|log_rows| self.poly_degree(rows(log_rows), counter.periods))
    }
}

impl<X: Fields> Leaf<X> for p3_air::symbolic::BaseLeaf<X::Val> {}

impl<X: Fields> Leaf<X> for ExtLeaf<X::Val, X::Challenge> {
    fn degrees(&self, counter: &mut Counter<'_, X>) -> Degrees {
        match self {
            Self::Base(expression) => walk(counter, expression),
            _ => std::array::from_fn(|log_rows| self.poly_degree(rows(log_rows), counter.periods)),
        }
    }
}

impl<'a, X: Fields, L: Leaf<X>> Visitor<'a, L> for Counter<'_, X> {
    type Value = Degrees;

    fn memo(&mut self) -> &mut Memo<Degrees> {
        &mut self.memo
    }

    fn zero() -> Degrees {
        [0; _]
    }

    fn leaf(&mut self, leaf: &'a L) -> Degrees {
        leaf.degrees(self)
    }

    fn combine(&mut self, operation: Operation, a: Degrees, b: Degrees) -> Degrees {
        each(a, b, if operation == Operation::Mul { usize::saturating_add } else { usize::max })
    }
}
