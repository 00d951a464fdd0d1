//! Writes symbolic expressions down as words, in a fraction of the time that compiling them takes.
//! Equal words mean equal expressions.

use p3_air::symbolic::{
    BaseEntry, BaseLeaf, ExtEntry, ExtLeaf, SymbolicExpression, SymbolicExpressionExt,
};
use p3_field::BasedVectorSpace;

use super::scalars::Operation;
use super::symbolic::{Lower, Memo, lower};
use crate::Plonky3Field;

/// The first word of each record, which decides its length.
enum Record {
    Combination,
    Constant,
    Number,
    Root,
}

/// An operand is one word: its kind, and above that an index.
enum Operand {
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

impl Operand {
    fn at(self, index: usize, offset: usize) -> u64 {
        (index as u64) << 8 | u64::from(offset != 0) << 7 | self as u64
    }
}

/// The expressions must outlive it, so that no address comes back as another expression's.
#[derive(Default)]
pub struct Transcription {
    pub words: Vec<u64>,
    memo: Memo<u64>,
}

impl Transcription {
    /// Notes a count or a position.
    pub fn number(&mut self, number: usize) {
        self.record(Record::Number, [number as u64]);
    }

    pub fn base<F: Plonky3Field>(&mut self, expressions: &[SymbolicExpression<F>]) {
        self.number(expressions.len());
        for expression in expressions {
            let root = lower(self, expression);
            self.record(Record::Root, [root]);
        }
    }

    pub fn extension<F: Plonky3Field>(
        &mut self,
        expression: &SymbolicExpressionExt<F, F::Challenge>,
    ) {
        let root = lower(self, expression);
        self.record(Record::Root, [root]);
    }

    fn record(&mut self, record: Record, words: impl IntoIterator<Item = u64>) -> u64 {
        let position = self.words.len();
        self.words.push(record as u64);
        self.words.extend(words);
        Operand::Record.at(position, 0)
    }

    fn constant<F: Plonky3Field>(&mut self, value: F::Challenge) -> u64 {
        let coordinates = value.as_basis_coefficients_slice();
        self.record(Record::Constant, coordinates.iter().map(F::as_canonical_u64))
    }
}

/// The leaves of either kind of expression.
trait Leaf {
    fn write(&self, to: &mut Transcription) -> u64;
}

impl<F: Plonky3Field> Leaf for BaseLeaf<F> {
    fn write(&self, to: &mut Transcription) -> u64 {
        match *self {
            Self::Variable(variable) => match variable.entry {
                BaseEntry::Main { offset } => Operand::Main.at(variable.index, offset),
                BaseEntry::Preprocessed { offset } => {
                    Operand::Preprocessed.at(variable.index, offset)
                }
                BaseEntry::Periodic => Operand::Periodic.at(variable.index, 0),
                BaseEntry::Public => Operand::Public.at(variable.index, 0),
            },
            Self::IsFirstRow => Operand::Selector.at(0, 0),
            Self::IsLastRow => Operand::Selector.at(1, 0),
            Self::IsTransition => Operand::Selector.at(2, 0),
            Self::Constant(value) => to.constant::<F>(value.into()),
        }
    }
}

impl<F: Plonky3Field> Leaf for ExtLeaf<F, F::Challenge> {
    fn write(&self, to: &mut Transcription) -> u64 {
        match self {
            Self::Base(expression) => lower(to, expression),
            Self::ExtConstant(value) => to.constant::<F>(*value),
            Self::ExtVariable(variable) => match variable.entry {
                ExtEntry::Permutation { offset } => Operand::Permutation.at(variable.index, offset),
                ExtEntry::Challenge => Operand::Challenge.at(variable.index, 0),
                ExtEntry::PermutationValue => Operand::Terminal.at(variable.index, 0),
            },
        }
    }
}

impl<'a, L: Leaf> Lower<'a, L> for Transcription {
    type Value = u64;

    fn memo(&mut self) -> &mut Memo<u64> {
        &mut self.memo
    }

    fn zero() -> u64 {
        Operand::Zero.at(0, 0)
    }

    fn leaf(&mut self, leaf: &'a L) -> u64 {
        leaf.write(self)
    }

    fn combine(&mut self, operation: Operation, a: u64, b: u64) -> u64 {
        self.record(Record::Combination, [operation as u64, a, b])
    }
}
