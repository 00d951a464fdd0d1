//! Lowers Plonky3's symbolic expressions to the engine's expression graph.

use p3_air::symbolic::{BaseEntry, BaseLeaf, ExtEntry, ExtLeaf, SymbolicExpression};
use provium_stark::air::{Combination, GraphBuilder, Node, Operation, Row, Selectors};

use super::walk::{Memo, Visitor, walk};
use crate::Plonky3Field;
use crate::extension::Fields;

pub(super) struct Lowering<'a, X: Fields> {
    pub builder: &'a mut GraphBuilder<X::Native>,
    selectors: Selectors,
    base: Memo<Node>,
    extension: Memo<Combination>,
}

impl<'a, X: Fields> Lowering<'a, X> {
    pub fn new(builder: &'a mut GraphBuilder<X::Native>, selectors: Selectors) -> Self {
        Self { builder, selectors, base: Memo::new(), extension: Memo::new() }
    }

    /// A value of the base field, as one of the extension field.
    pub fn lifted(&mut self, expression: &'a SymbolicExpression<X::Val>) -> Combination {
        let node = walk(self, expression);
        self.builder.lift(node)
    }
}

/// Plonky3's windows have two rows.
fn row(offset: usize) -> Row {
    if offset == 0 { Row::Local } else { Row::Next }
}

impl<'a, X: Fields> Visitor<'a, BaseLeaf<X::Val>> for Lowering<'a, X> {
    type Value = Node;

    fn memo(&mut self) -> &mut Memo<Node> {
        &mut self.base
    }

    fn zero() -> Node {
        GraphBuilder::<X::Native>::ZERO
    }

    fn leaf(&mut self, leaf: &'a BaseLeaf<X::Val>) -> Node {
        let builder = &mut *self.builder;
        match *leaf {
            BaseLeaf::Variable(variable) => match variable.entry {
                BaseEntry::Main { offset } => builder.main(row(offset), variable.index),
                BaseEntry::Preprocessed { offset } => {
                    builder.preprocessed(row(offset), variable.index)
                }
                BaseEntry::Periodic => builder.periodic(variable.index),
                BaseEntry::Public => builder.public_value(variable.index),
            },
            BaseLeaf::IsFirstRow => self.selectors.first,
            BaseLeaf::IsLastRow => self.selectors.last,
            BaseLeaf::IsTransition => self.selectors.transition,
            BaseLeaf::Constant(value) => builder.constant(value.to_native()),
        }
    }

    fn combine(&mut self, operation: Operation, a: Node, b: Node) -> Node {
        self.builder.combine(operation, a, b)
    }
}

impl<'a, X: Fields> Visitor<'a, ExtLeaf<X::Val, X::Challenge>> for Lowering<'a, X> {
    type Value = Combination;

    fn memo(&mut self) -> &mut Memo<Combination> {
        &mut self.extension
    }

    fn zero() -> Combination {
        Combination::default()
    }

    fn leaf(&mut self, leaf: &'a ExtLeaf<X::Val, X::Challenge>) -> Combination {
        let builder = &mut *self.builder;
        match leaf {
            ExtLeaf::Base(expression) => self.lifted(expression),
            ExtLeaf::ExtConstant(value) => builder.extension_constant(X::to_native(*value)),
            ExtLeaf::ExtVariable(variable) => match variable.entry {
                ExtEntry::Challenge => builder.challenge(variable.index),
                ExtEntry::PermutationValue => builder.terminal(variable.index),
                ExtEntry::Permutation { offset } => {
                    builder.permutation(row(offset), variable.index)
                }
            },
        }
    }

    fn combine(&mut self, operation: Operation, a: Combination, b: Combination) -> Combination {
        self.builder.combine_extension(operation, a, &b)
    }
}
