//! Lowers Plonky3's symbolic expressions.

use std::sync::Arc;

use hashbrown::HashMap;
use p3_air::symbolic::{
    BaseEntry, BaseLeaf, ExtEntry, ExtLeaf, SymbolicExpr, SymbolicExpression, SymbolicExpressionExt,
};
use provium::__private::air::{Cell, Node, Row, Term};

use super::scalars::{Operation, Recipe};
use super::{Builder, Combination};
use crate::Plonky3Field;

/// The positions of a circuit's sources.
pub mod source {
    pub const MAIN: u8 = 0;
    pub const PREPROCESSED: u8 = 1;
    pub const PERMUTATION: u8 = 2;
    pub const PERIODIC: u8 = 3;
    /// The vanishing polynomial, and its reciprocal.
    pub const VANISHING: u8 = 4;
}

#[derive(Clone, Copy, Debug)]
pub struct Selectors {
    pub first: Node,
    pub last: Node,
    pub transition: Node,
}

/// The values of the expressions that have several owners, by address.
pub(super) type Memo<V> = HashMap<usize, V>;

/// Lowers expressions that live for `'a`, so that no address comes back as another expression's.
pub struct Lowering<'a, F: Plonky3Field> {
    pub builder: &'a mut Builder<F>,
    selectors: Selectors,
    base: Memo<Node>,
    extension: Memo<Combination>,
}

/// The lowering of expressions with leaves `L`.
pub(super) trait Lower<'a, L> {
    type Value: Clone;

    fn memo(&mut self) -> &mut Memo<Self::Value>;
    fn zero() -> Self::Value;
    fn leaf(&mut self, leaf: &'a L) -> Self::Value;
    fn combine(&mut self, operation: Operation, a: Self::Value, b: Self::Value) -> Self::Value;
}

/// Walks with a stack of its own, since a long sum is a deep expression.
pub(super) fn lower<'a, L, W: Lower<'a, L>>(
    lowering: &mut W,
    root: &'a SymbolicExpr<L>,
) -> W::Value {
    enum Work<'a, L> {
        Visit(&'a SymbolicExpr<L>),
        Operand(&'a Arc<SymbolicExpr<L>>),
        Combine(Operation),
        Remember(usize),
    }
    let (mut pending, mut values) = (Vec::with_capacity(32), Vec::with_capacity(16));
    pending.push(Work::Visit(root));
    while let Some(work) = pending.pop() {
        let expression = match work {
            Work::Visit(expression) => expression,
            Work::Operand(operand) => {
                if Arc::strong_count(operand) > 1 && !matches!(**operand, SymbolicExpr::Leaf(_)) {
                    let address = Arc::as_ptr(operand).addr();
                    if let Some(value) = lowering.memo().get(&address) {
                        values.push(value.clone());
                        continue;
                    }
                    pending.push(Work::Remember(address));
                }
                operand
            }
            Work::Combine(operation) => {
                let (b, a) = values.pop().zip(values.pop()).expect("both operands came before");
                values.push(lowering.combine(operation, a, b));
                continue;
            }
            Work::Remember(address) => {
                lowering.memo().extend(values.last().map(|value| (address, value.clone())));
                continue;
            }
        };
        let mut binary = |operation, x, y| {
            pending.extend([Work::Combine(operation), Work::Operand(y), Work::Operand(x)]);
        };
        match expression {
            SymbolicExpr::Leaf(leaf) => values.push(lowering.leaf(leaf)),
            SymbolicExpr::Add { x, y, .. } => binary(Operation::Add, x, y),
            SymbolicExpr::Sub { x, y, .. } => binary(Operation::Sub, x, y),
            SymbolicExpr::Mul { x, y, .. } => binary(Operation::Mul, x, y),
            SymbolicExpr::Neg { x, .. } => {
                values.push(W::zero());
                pending.extend([Work::Combine(Operation::Sub), Work::Operand(x)]);
            }
        }
    }
    values.pop().expect("an expression has a value")
}

impl<F: Plonky3Field> Builder<F> {
    /// The cell `offset` rows on, which is 0 or 1.
    pub fn cell(&mut self, source: u8, offset: usize, column: usize) -> Node {
        let row = if offset == 0 { Row::Local } else { Row::Next };
        self.term(Term::Cell(Cell { source, row, column: column.try_into().unwrap_or(u32::MAX) }))
    }
}

impl<'a, F: Plonky3Field> Lowering<'a, F> {
    pub fn new(builder: &'a mut Builder<F>, selectors: Selectors) -> Self {
        Self { builder, selectors, base: Memo::new(), extension: Memo::new() }
    }

    pub fn base(&mut self, expression: &'a SymbolicExpression<F>) -> Combination {
        let node = lower(self, expression);
        self.builder.lift(node)
    }

    pub fn extension(
        &mut self,
        expression: &'a SymbolicExpressionExt<F, F::Challenge>,
    ) -> Combination {
        lower(self, expression)
    }
}

impl<'a, F: Plonky3Field> Lower<'a, BaseLeaf<F>> for Lowering<'a, F> {
    type Value = Node;

    fn memo(&mut self) -> &mut Memo<Node> {
        &mut self.base
    }

    fn zero() -> Node {
        super::ZERO
    }

    fn leaf(&mut self, leaf: &'a BaseLeaf<F>) -> Node {
        let builder = &mut *self.builder;
        match *leaf {
            BaseLeaf::Variable(variable) => match (variable.entry, variable.index) {
                (BaseEntry::Main { offset }, index) => builder.cell(source::MAIN, offset, index),
                (BaseEntry::Preprocessed { offset }, index) => {
                    builder.cell(source::PREPROCESSED, offset, index)
                }
                (BaseEntry::Periodic, index) => builder.cell(source::PERIODIC, 0, index),
                (BaseEntry::Public, index) => builder.recipe(Recipe::Public(index)),
            },
            BaseLeaf::IsFirstRow => self.selectors.first,
            BaseLeaf::IsLastRow => self.selectors.last,
            BaseLeaf::IsTransition => self.selectors.transition,
            BaseLeaf::Constant(value) => builder.constant(value),
        }
    }

    fn combine(&mut self, operation: Operation, a: Node, b: Node) -> Node {
        self.builder.combine(operation, a, b)
    }
}

impl<'a, F: Plonky3Field> Lower<'a, ExtLeaf<F, F::Challenge>> for Lowering<'a, F> {
    type Value = Combination;

    fn memo(&mut self) -> &mut Memo<Combination> {
        &mut self.extension
    }

    fn zero() -> Combination {
        Combination::default()
    }

    fn leaf(&mut self, leaf: &'a ExtLeaf<F, F::Challenge>) -> Combination {
        let (builder, degree) = (&mut *self.builder, Builder::<F>::DEGREE);
        match leaf {
            ExtLeaf::Base(expression) => self.base(expression),
            ExtLeaf::ExtConstant(value) => builder.uniform(Recipe::Constant(*value)),
            ExtLeaf::ExtVariable(variable) => match (variable.entry, variable.index) {
                (ExtEntry::Challenge, index) => builder.uniform(Recipe::Challenge(index)),
                (ExtEntry::PermutationValue, index) => builder.uniform(Recipe::Terminal(index)),
                (ExtEntry::Permutation { offset }, index) => {
                    let cell = |i| builder.cell(source::PERMUTATION, offset, index * degree + i);
                    let coordinates: Vec<_> = (0..degree).map(cell).collect();
                    builder.assemble(&coordinates)
                }
            },
        }
    }

    fn combine(&mut self, operation: Operation, a: Combination, b: Combination) -> Combination {
        match operation {
            Operation::Add => self.builder.sum(a, &b),
            Operation::Sub => self.builder.difference(a, &b),
            Operation::Mul => self.builder.product(&a, &b),
        }
    }
}
