//! What evaluating an AIR symbolically gives, as the engine takes it.

use std::sync::Arc;

use p3_air::symbolic::{
    ConstraintLayout, ExtLeaf, SymbolicExpr, SymbolicExpression, SymbolicExpressionExt,
};
use p3_lookup::Lookups;
use provium_stark::air::{Constraints, GraphBuilder, LookupTuple, Selectors};

use super::cache_key::CacheKey;
use super::lowering::Lowering;
use super::walk::walk;
use crate::extension::Fields;

pub(crate) struct SymbolicConstraints<X: Fields> {
    pub base: Vec<SymbolicExpression<X::Val>>,
    pub extension: Vec<SymbolicExpressionExt<X::Val, X::Challenge>>,
    /// The position of each of those among all the constraints.
    pub order: ConstraintLayout,
    pub lookups: Lookups<X::Val>,
}

/// Dropping an expression as it is would recurse as deep as its longest sum is long.
impl<X: Fields> Drop for SymbolicConstraints<X> {
    fn drop(&mut self) {
        let base = &mut self.base;
        dismantle(&mut self.extension, |leaf| {
            if let ExtLeaf::Base(expression) = leaf {
                base.push(expression);
            }
        });
        dismantle(base, drop);
    }
}

/// Empties `pending`, and gives `take` the leaves that nothing else holds.
fn dismantle<L>(pending: &mut Vec<SymbolicExpr<L>>, mut take: impl FnMut(L)) {
    while let Some(expression) = pending.pop() {
        match expression {
            SymbolicExpr::Leaf(leaf) => take(leaf),
            SymbolicExpr::Neg { x, .. } => pending.extend(Arc::into_inner(x)),
            SymbolicExpr::Add { x, y, .. }
            | SymbolicExpr::Sub { x, y, .. }
            | SymbolicExpr::Mul { x, y, .. } => {
                pending.extend([x, y].into_iter().filter_map(Arc::into_inner));
            }
        }
    }
}

impl<X: Fields> Constraints<X::Native> for SymbolicConstraints<X> {
    fn lookups(&self) -> usize {
        self.lookups.len()
    }

    fn cache_key(&self) -> Vec<u64> {
        let mut key = CacheKey::default();
        key.base(&self.base);
        key.number(self.extension.len());
        for (constraint, &index) in self.extension.iter().zip(&self.order.ext_indices) {
            key.number(index);
            key.extension(constraint);
        }
        for lookup in self.lookups.iter() {
            key.base(&lookup.multiplicities);
            lookup.elements.iter().for_each(|tuple| key.base(tuple));
            key.number(lookup.flags.is_some().into());
            lookup.flags.iter().for_each(|flags| key.base(flags));
        }
        key.words
    }

    /// Plonky3 gives the first constraint the highest power of alpha.
    fn lower_constraints(&self, builder: &mut GraphBuilder<X::Native>, selectors: Selectors) {
        let mut lowering = Lowering::<X>::new(builder, selectors);
        let last = self.order.total_constraints().saturating_sub(1);
        for (constraint, index) in self.base.iter().zip(&self.order.base_indices) {
            let value = lowering.lifted(constraint);
            lowering.builder.fold(&value, last - index);
        }
        for (constraint, index) in self.extension.iter().zip(&self.order.ext_indices) {
            let value = walk(&mut lowering, constraint);
            lowering.builder.fold(&value, last - index);
        }
    }

    fn lower_lookups(&self, builder: &mut GraphBuilder<X::Native>, selectors: Selectors) {
        let mut lowering = Lowering::<X>::new(builder, selectors);
        for lookup in self.lookups.iter() {
            let mut tuples = Vec::new();
            for (index, elements) in lookup.elements.iter().enumerate() {
                tuples.push(LookupTuple {
                    elements: elements.iter().map(|one| walk(&mut lowering, one)).collect(),
                    multiplicity: walk(&mut lowering, &lookup.multiplicities[index]),
                    flag: lookup.flags.as_ref().map(|flags| walk(&mut lowering, &flags[index])),
                });
            }
            lowering.builder.add_lookup(lookup.column, &tuples);
        }
    }
}
