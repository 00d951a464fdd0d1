//! Walks Plonky3's symbolic expressions, each shared one once.

use std::sync::Arc;

use hashbrown::HashMap;
use p3_air::symbolic::SymbolicExpr;
use provium_stark::air::Operation;

/// The values of the expressions that have several owners, by address.
pub(super) type Memo<V> = HashMap<usize, V>;

/// Gives a value to expressions with leaves `L`. They live for `'a`, so that no address comes back as
/// another expression's.
pub(super) trait Visitor<'a, L> {
    type Value: Clone;

    fn memo(&mut self) -> &mut Memo<Self::Value>;
    fn zero() -> Self::Value;
    fn leaf(&mut self, leaf: &'a L) -> Self::Value;
    fn combine(&mut self, operation: Operation, a: Self::Value, b: Self::Value) -> Self::Value;
}

/// Walks with a stack of its own, since a long sum is a deep expression.
pub(super) fn walk<'a, L, V: Visitor<'a, L>>(
    visitor: &mut V,
    root: &'a SymbolicExpr<L>,
) -> V::Value {
    enum Work<'a, L> {
        Visit(&'a SymbolicExpr<L>),
        Operand(&'a Arc<SymbolicExpr<L>>),
        Combine(Operation),
        Remember(usize),
    }
    let mut pending = Vec::with_capacity(32);
    let mut values = Vec::with_capacity(16);
    pending.push(Work::Visit(root));
    while let Some(work) = pending.pop() {
        let expression = match work {
            Work::Visit(expression) => expression,
            Work::Operand(operand) => {
                if Arc::strong_count(operand) > 1 && !matches!(**operand, SymbolicExpr::Leaf(_)) {
                    let address = Arc::as_ptr(operand).addr();
                    if let Some(value) = visitor.memo().get(&address) {
                        values.push(value.clone());
                        continue;
                    }
                    pending.push(Work::Remember(address));
                }
                operand
            }
            Work::Combine(operation) => {
                let (b, a) = values.pop().zip(values.pop()).expect("both operands came before");
                values.push(visitor.combine(operation, a, b));
                continue;
            }
            Work::Remember(address) => {
                visitor.memo().extend(values.last().map(|value| (address, value.clone())));
                continue;
            }
        };
        let mut binary = |operation, x, y| {
            pending.extend([Work::Combine(operation), Work::Operand(y), Work::Operand(x)]);
        };
        match expression {
            SymbolicExpr::Leaf(leaf) => values.push(visitor.leaf(leaf)),
            SymbolicExpr::Add { x, y, .. } => binary(Operation::Add, x, y),
            SymbolicExpr::Sub { x, y, .. } => binary(Operation::Sub, x, y),
            SymbolicExpr::Mul { x, y, .. } => binary(Operation::Mul, x, y),
            SymbolicExpr::Neg { x, .. } => {
                values.push(V::zero());
                pending.extend([Work::Combine(Operation::Sub), Work::Operand(x)]);
            }
        }
    }
    values.pop().expect("an expression has a value")
}
