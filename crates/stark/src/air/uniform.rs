//! Uniform values, which are the same on every row. The host computes them once a proof.

use std::ops::{Add, Mul, Sub};

use hashbrown::HashMap;
use provium::{Error, Result};

use crate::{ExtensionField, StarkField, domain};

/// The position of a uniform value's [`Definition`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Uniform(pub u32);

impl Uniform {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
}

/// An operation of a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// The sum.
    Add,
    /// The first less the second.
    Sub,
    /// The product.
    Mul,
}

impl Operation {
    fn apply<E: Add<Output = E> + Sub<Output = E> + Mul<Output = E>>(self, a: E, b: E) -> E {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
        }
    }
}

/// How a uniform value in the extension field `E` is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Definition<E> {
    Constant(E),
    Public(usize),
    Challenge(usize),
    Terminal(usize),
    Point(Point),
    Combine(Operation, Uniform, Uniform),
    Coefficient(Uniform, usize),
}

/// What a program needs to know of its rows, so that it serves every height.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Point {
    /// The point of the first row.
    Shift,
    /// What takes it to the following ones, in natural order.
    Generator,
    /// The point of the trace's last row.
    Last,
}

/// A value for each [`Point`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Points<F>(pub [F; 3]);

impl<F: StarkField> Points<F> {
    /// Those of a coset of 2^`log_rows` points, for a trace of 2^`log_trace_rows` rows.
    pub fn new(shift: F, log_rows: usize, log_trace_rows: usize) -> Self {
        Self([
            shift,
            domain::generator(log_rows),
            domain::generator::<F>(log_trace_rows).power((1 << log_trace_rows) - 1),
        ])
    }
}

/// What a proof gives one table's programs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ProofInputs<'a, E: ExtensionField> {
    pub public_values: &'a [E::Base],
    /// The lookups' challenges.
    pub challenges: &'a [E],
    /// The sum of the lookups' fractions, if there are any and it is known.
    pub terminal: Option<E>,
    /// The challenge whose powers fold the constraints.
    pub alpha: E,
}

/// The uniform values of one graph. Equal ones are defined once.
#[derive(Debug)]
pub(super) struct Uniforms<E> {
    pub definitions: Vec<Definition<E>>,
    /// Whether each is known to lie in the base field.
    is_base: Vec<bool>,
    known: HashMap<Definition<E>, Uniform>,
}

impl<E: ExtensionField> Uniforms<E> {
    pub fn new() -> Self {
        let mut uniforms =
            Self { definitions: Vec::new(), is_base: Vec::new(), known: HashMap::new() };
        for value in [E::zero(), E::one()] {
            uniforms.define(Definition::Constant(value));
        }
        uniforms
    }

    pub fn define(&mut self, definition: Definition<E>) -> Uniform {
        *self.known.entry(definition).or_insert_with(|| {
            self.is_base.push(match definition {
                Definition::Constant(value) => value.as_base().is_some(),
                Definition::Public(_) | Definition::Point(_) | Definition::Coefficient(..) => true,
                Definition::Challenge(_) | Definition::Terminal(_) => false,
                Definition::Combine(_, a, b) => {
                    self.is_base[a.0 as usize] && self.is_base[b.0 as usize]
                }
            });
            self.definitions.push(definition);
            Uniform(self.definitions.len() as u32 - 1)
        })
    }

    fn as_constant(&self, uniform: Uniform) -> Option<E> {
        match self.definitions[uniform.0 as usize] {
            Definition::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn combine(&mut self, operation: Operation, a: Uniform, b: Uniform) -> Uniform {
        match (operation, a, b) {
            (Operation::Mul, Uniform::ONE, other) | (Operation::Mul, other, Uniform::ONE) => other,
            _ => self.define(match self.as_constant(a).zip(self.as_constant(b)) {
                Some((a, b)) => Definition::Constant(operation.apply(a, b)),
                None => Definition::Combine(operation, a, b),
            }),
        }
    }

    pub fn coefficient(&mut self, uniform: Uniform, index: usize) -> Uniform {
        let is_base = self.is_base[uniform.0 as usize];
        match self.as_constant(uniform) {
            Some(value) => self.define(Definition::Constant(value.coefficients()[index].into())),
            None if !is_base => self.define(Definition::Coefficient(uniform, index)),
            None if index == 0 => uniform,
            None => Uniform::ZERO,
        }
    }
}

/// The value of each definition.
pub(super) fn evaluate<E: ExtensionField>(
    definitions: &[Definition<E>],
    inputs: &ProofInputs<'_, E>,
    points: Points<E::Base>,
) -> Result<Vec<E>> {
    let mut values: Vec<E> = Vec::with_capacity(definitions.len());
    for &definition in definitions {
        let at = |uniform: Uniform| values[uniform.0 as usize];
        let value = match definition {
            Definition::Constant(value) => Some(value),
            Definition::Public(index) => inputs.public_values.get(index).map(|&value| value.into()),
            Definition::Challenge(index) => inputs.challenges.get(index).copied(),
            Definition::Terminal(index) => inputs.terminal.filter(|_| index == 0),
            Definition::Point(point) => Some(points.0[point as usize].into()),
            Definition::Combine(operation, a, b) => Some(operation.apply(at(a), at(b))),
            Definition::Coefficient(of, index) => Some(at(of).coefficients()[index].into()),
        };
        let missing =
            || Error::invalid(format!("prove: the AIR reads {definition:?}, which it lacks"));
        values.push(value.ok_or_else(missing)?);
    }
    Ok(values)
}

/// Of each kind of input, the last that `definitions` read. If these can be evaluated, so can all.
pub(super) fn last_inputs<E: Copy>(definitions: &[Definition<E>]) -> Vec<Definition<E>> {
    let mut last: [Option<(usize, Definition<E>)>; 3] = [None; 3];
    for &definition in definitions {
        let (kind, index) = match definition {
            Definition::Public(index) => (0, index),
            Definition::Challenge(index) => (1, index),
            Definition::Terminal(index) => (2, index),
            _ => continue,
        };
        last[kind] = last[kind].filter(|&(known, _)| known > index).or(Some((index, definition)));
    }
    last.into_iter().flatten().map(|(_, definition)| definition).collect()
}
