//! The instructions of the machine.

use super::allocation::allocate;
use super::circuit::{Cell, Circuit, Sink, Term};
use super::schedule::Scheduler;
use crate::{Error, Result};

/// The most values that a part keeps at hand. Any more are spilled.
pub const MAX_SLOTS: usize = 24;

/// The most parts of a program.
pub const MAX_PARTS: usize = 4;

/// The most loads in a row that a part asks for, so that a device can wait for them together.
pub const MAX_BATCH: usize = 8;

/// The bytes of a weight and of a row's sum, which are elements of an extension field.
pub const SUM_BYTES: usize = 16;

/// Where an operation's other value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A slot.
    Slot(u8),
    /// The job's scalar that the operation names.
    Scalar,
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
    pub get: Option<Operand>,
    /// Adds or subtracts.
    pub before: Option<(Sign, Operand)>,
    /// Multiplies.
    pub factor: Option<Operand>,
    /// Adds or subtracts again.
    pub after: Option<(Sign, Operand)>,
    /// Copies it to a slot.
    pub keep: Option<u8>,
    /// Adds its product with this weight to the row's sum.
    pub weight: Option<u32>,
    /// The position of the scalar among the operands.
    pub scalar: Option<u32>,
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
pub enum Step {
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

/// A compiled [`Circuit`].
///
/// Its parts share nothing, so they may run at once. Each ends with the circuit's scale in the
/// accumulator, and their scaled sums are added.
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) parts: Vec<Vec<Step>>,
    pub(super) slots: usize,
    pub(super) spills: usize,
    pub(super) stores: usize,
    pub(super) folds: usize,
    pub(super) has_sum: bool,
    pub(super) scalars: usize,
    pub(super) weights: usize,
    /// The columns that each source needs.
    pub(super) widths: Vec<usize>,
}

impl Program {
    /// Compiles a circuit, in a time that is proportional to its size.
    ///
    /// # Errors
    ///
    /// A term or output names a term that does not come before it, or there are too many of them.
    pub fn compile(circuit: &Circuit) -> Result<Self> {
        let count = circuit.terms.len();
        if count + circuit.outputs.len() > 1 << 26 {
            return Err(Error::invalid(format!("a circuit of {count} terms is too large")));
        }
        let mut program = Self {
            parts: Vec::new(),
            slots: 0,
            spills: 0,
            stores: 0,
            folds: 0,
            has_sum: circuit.scale.is_some(),
            scalars: 0,
            weights: 0,
            widths: Vec::new(),
        };
        let mut is_ordered = circuit.scale.is_none_or(|scale| (scale.0 as usize) < count);
        for (position, &term) in circuit.terms.iter().enumerate() {
            is_ordered &= term.operands().is_none_or(|(a, b)| (a.max(b).0 as usize) < position);
            match term {
                Term::Scalar(index) => program.scalars = program.scalars.max(index as usize + 1),
                Term::Cell(Cell { source, column, .. }) => {
                    let (source, widths) = (usize::from(source), &mut program.widths);
                    widths.resize(widths.len().max(source + 1), 0);
                    widths[source] = widths[source].max(column as usize + 1);
                }
                _ => {}
            }
        }
        for &(node, sink) in &circuit.outputs {
            is_ordered &= (node.0 as usize) < count;
            if let Sink::Weight(index) = sink {
                program.weights = program.weights.max(index as usize + 1);
                program.folds += 1;
            }
        }
        if !is_ordered {
            return Err(Error::invalid("a circuit uses a term before it is defined"));
        }
        for tasks in Scheduler::new(circuit).parts() {
            allocate(circuit, &tasks, &mut program);
        }
        Ok(program)
    }

    /// From one to [`MAX_PARTS`] lists of instructions. None reads a value that it has not written.
    pub fn parts(&self) -> &[Vec<Step>] {
        &self.parts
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

    /// The instructions that have a weight.
    pub fn folds(&self) -> usize {
        self.folds
    }

    /// The columns of the output that hold the sum, for elements `F`.
    pub fn sum_columns<F>(&self) -> usize {
        if self.has_sum { SUM_BYTES / size_of::<F>() } else { 0 }
    }

    /// All the columns of the output.
    pub fn columns<F>(&self) -> usize {
        self.sum_columns::<F>() + self.stores
    }
}
