//! The cache key of some constraints: their symbolic expressions written down as words, in a fraction of
//! the time that compiling them takes. Equal words mean equal expressions.

use p3_air::symbolic::{
    BaseEntry, BaseLeaf, ExtEntry, ExtLeaf, SymbolicExpression, SymbolicExpressionExt,
};
use p3_field::ExtensionField;
use provium_stark::air::Operation;

use super::walk::{Memo, Visitor, walk};
use crate::Plonky3Field;

/// The first word of each record, which decides its length.
enum Record {
    Combination,
    BaseConstant,
    ExtensionConstant,
    Number,
    Root,
}

/// A reference to a value is one word: its kind, and above that an index.
enum Reference {
    Zero,
    Record,
    Selector,
    Main,
    Preprocessed,
    Periodic,
    Public,
    Permutation,
    Challenge,
    Terminal,
}

impl Reference {
    fn at(self, index: usize, offset: usize) -> u64 {
        (index as u64) << 8 | u64::from(offset != 0) << 7 | self as u64
    }
}

/// The expressions must outlive it, so that no address comes back as another expression's.
#[derive(Default)]
pub(super) struct CacheKey {
    pub words: Vec<u64>,
    memo: Memo<u64>,
}

impl CacheKey {
    /// Notes a count or a position.
    pub fn number(&mut self, number: usize) {
        self.record(Record::Number, [number as u64]);
    }

    pub fn base<F: Plonky3Field>(&mut self, expressions: &[SymbolicExpression<F>]) {
        self.number(expressions.len());
        for expression in expressions {
            let root = walk(self, expression);
            self.record(Record::Root, [root]);
        }
    }

    pub fn extension<F: Plonky3Field, EF: ExtensionField<F>>(
        &mut self,
        expression: &SymbolicExpressionExt<F, EF>,
    ) {
        let root = walk(self, expression);
        self.record(Record::Root, [root]);
    }

    fn record(&mut self, record: Record, words: impl IntoIterator<Item = u64>) -> u64 {
        let position = self.words.len();
        self.words.push(record as u64);
        self.words.extend(words);
        Reference::Record.at(position, 0)
    }

    fn constant<F: Plonky3Field>(&mut self, kind: Record, coefficients: &[F]) -> u64 {
        self.record(kind, coefficients.iter().map(F::as_canonical_u64))
    }
}

/// The leaves of either kind of expression.
trait Leaf {
    fn write(&self, to: &mut CacheKey) -> u64;
}

impl<F: Plonky3Field> Leaf for BaseLeaf<F> {
    fn write(&self, to: &mut CacheKey) -> u64 {
        match *self {
            Self::Variable(variable) => match variable.entry {
                BaseEntry::Main { offset } => Reference::Main.at(variable.index, offset),
                BaseEntry::Preprocessed { offset } => {
                    Reference::Preprocessed.at(variable.index, offset)
                }
                BaseEntry::Periodic => Reference::Periodic.at(variable.index, 0),
                BaseEntry::Public => Reference::Public.at(variable.index, 0),
            },
            Self::IsFirstRow => Reference::Selector.at(0, 0),
            Self::IsLastRow => Reference::Selector.at(1, 0),
            Self::IsTransition => Reference::Selector.at(2, 0),
            Self::Constant(value) => to.constant(Record::BaseConstant, &[value]),
        }
    }
}

impl<F: Plonky3Field, EF: ExtensionField<F>> Leaf for ExtLeaf<F, EF> {
    fn write(&self, to: &mut CacheKey) -> u64 {
        match self {
            Self::Base(expression) => walk(to, expression),
            Self::ExtConstant(value) => {
                to.constant::<F>(Record::ExtensionConstant, value.as_basis_coefficients_slice())
            }
            Self::ExtVariable(variable) => match variable.entry {
                ExtEntry::Permutation { offset } => {
                    Reference::Permutation.at(variable.index, offset)
                }
                ExtEntry::Challenge => Reference::Challenge.at(variable.index, 0),
                ExtEntry::PermutationValue => Reference::Terminal.at(variable.index, 0),
            },
        }
    }
}

impl<'a, L: Leaf> Visitor<'a, L> for CacheKey {
    type Value = u64;

    fn memo(&mut self) -> &mut Memo<u64> {
        &mut self.memo
    }

    fn zero() -> u64 {
        Reference::Zero.at(0, 0)
    }

    fn leaf(&mut self, leaf: &'a L) -> u64 {
        leaf.write(self)
    }

    fn combine(&mut self, operation: Operation, a: u64, b: u64) -> u64 {
        self.record(Record::Combination, [operation as u64, a, b])
    }
}
