//! The bytecode of the machine.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::allocation::allocate;
use super::graph::{Cell, Expression, Graph, Sink};
use super::parts::split;
use crate::__private::ExtensionField;
use crate::{Error, Result};

/// The most values that a part keeps at hand. Any more are spilled.
pub const MAX_SLOTS: usize = 24;

/// The most parts of a program.
pub const MAX_PARTS: usize = 128;

/// The most loads in a row that a part asks for, so that a device can wait for them together.
pub const MAX_BATCH: usize = 8;

/// Where an operation's other value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A slot.
    Slot(u8),
    /// The job's uniform value that the instruction names.
    Uniform,
}

/// How a value is combined with the accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The two are added.
    Plus,
    /// The value is subtracted from the accumulator.
    Minus,
    /// The accumulator is subtracted from the value.
    From,
}

/// Up to six things that are done with the accumulator, in the order of the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compute {
    /// Replaces it.
    pub get: Option<Argument>,
    /// Adds or subtracts.
    pub before: Option<(Sign, Argument)>,
    /// Multiplies.
    pub factor: Option<Argument>,
    /// Adds or subtracts again.
    pub after: Option<(Sign, Argument)>,
    /// Copies it to a slot.
    pub keep: Option<u8>,
    /// Adds its product with this power of alpha to the row's sum.
    pub fold: Option<u32>,
    /// The position of the uniform value among the operands.
    pub uniform: Option<u32>,
}

/// Where a value is loaded from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A source.
    Cell(Cell),
    /// The part's spilled value at this position.
    Spill(u32),
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// Arithmetic.
    Compute(Compute),
    /// Fills a slot.
    Load(u8, Place),
    /// Copies a slot to the spilled value at this position.
    Spill(u8, u32),
    /// Inverts the accumulator.
    Invert,
    /// Raises the accumulator to the row's index.
    Raise,
    /// Copies the accumulator to this column of those that follow the sum's.
    Store(u32),
}

/// A compiled [`Graph`].
///
/// Its parts share nothing, so they may run at once. Each ends with the graph's scale in the
/// accumulator, and their scaled sums are added.
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) parts: Vec<Vec<Instruction>>,
    pub(super) slots: usize,
    pub(super) spills: usize,
    pub(super) stores: usize,
    pub(super) folds: usize,
    pub(super) has_sum: bool,
    pub(super) uniforms: usize,
    pub(super) alpha_powers: usize,
    /// The columns that each source needs.
    pub(super) widths: Vec<usize>,
    encoded: OnceLock<Arc<dyn Any + Send + Sync>>,
}

impl Program {
    /// Compiles a graph into at most `most_parts` parts, in a time that is proportional to its size.
    ///
    /// # Errors
    ///
    /// An expression or output names an expression that does not come before it, or there are too many of them.
    pub fn compile(graph: &Graph, most_parts: usize) -> Result<Self> {
        let count = graph.expressions.len();
        if count + graph.outputs.len() > 1 << 26 {
            return Err(Error::invalid(format!(
                "an expression graph of {count} expressions is too large"
            )));
        }
        let mut program = Self {
            parts: Vec::new(),
            slots: 0,
            spills: 0,
            stores: 0,
            folds: 0,
            has_sum: graph.scale.is_some(),
            uniforms: 0,
            alpha_powers: 0,
            widths: Vec::new(),
            encoded: OnceLock::new(),
        };
        let mut is_ordered = graph.scale.is_none_or(|scale| (scale.0 as usize) < count);
        for (position, &expression) in graph.expressions.iter().enumerate() {
            is_ordered &=
                expression.operands().is_none_or(|(a, b)| (a.max(b).0 as usize) < position);
            match expression {
                Expression::Uniform(index) => {
                    program.uniforms = program.uniforms.max(index as usize + 1)
                }
                Expression::Cell(Cell { source, column, .. }) => {
                    let source = usize::from(source);
                    let widths = &mut program.widths;
                    widths.resize(widths.len().max(source + 1), 0);
                    widths[source] = widths[source].max(column as usize + 1);
                }
                _ => {}
            }
        }
        for &(node, sink) in &graph.outputs {
            is_ordered &= (node.0 as usize) < count;
            if let Sink::Fold(index) = sink {
                program.alpha_powers = program.alpha_powers.max(index as usize + 1);
                program.folds += 1;
            }
        }
        if !is_ordered {
            return Err(Error::invalid("a graph uses an expression before it is defined"));
        }
        allocate(graph, &split(graph, most_parts.min(MAX_PARTS)), &mut program);
        Ok(program)
    }

    /// From one to [`MAX_PARTS`] lists of instructions. None reads a value that it has not written.
    pub fn parts(&self) -> &[Vec<Instruction>] {
        &self.parts
    }

    /// A backend's own form of the program. The first that is asked for is kept.
    pub fn encoded<T: Any + Send + Sync>(&self, encode: impl Fn() -> T) -> Arc<T> {
        let kept = self.encoded.get_or_init(|| Arc::new(encode())).clone();
        kept.downcast().unwrap_or_else(|_| Arc::new(encode()))
    }

    /// The slots that a part may use: at most [`MAX_SLOTS`].
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// The spilled values that a part may use.
    pub fn spills(&self) -> usize {
        self.spills
    }

    /// The columns that a source needs: one more than the last that is read.
    pub fn width(&self, source: usize) -> usize {
        self.widths.get(source).copied().unwrap_or(0)
    }

    /// The instructions that add to the row's sum.
    pub fn folds(&self) -> usize {
        self.folds
    }

    /// The columns of the output that hold the sum, which is an element of `E`.
    pub fn sum_columns<E: ExtensionField>(&self) -> usize {
        if self.has_sum { E::DEGREE } else { 0 }
    }

    /// All the columns of the output.
    pub fn columns<E: ExtensionField>(&self) -> usize {
        self.sum_columns::<E>() + self.stores
    }
}
