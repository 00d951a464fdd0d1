//! Builds the circuits that a backend evaluates on every row.
//!
//! A circuit knows only the base field. Whatever is the same on all rows is left to the host as a
//! [`scalars`] recipe, and [`extension`] spells out the rest of the extension field's arithmetic.

mod extension;
mod scalars;
mod symbolic;
mod transcription;

use hashbrown::HashMap;
use p3_field::{BasedVectorSpace, PrimeCharacteristicRing};
use provium::__private::air::{Circuit, Job, Node, Operands, Program, Rows, Sink, Source, Term};
use provium::prelude::*;
use provium::{Buffer, DeviceStream, Result};

pub use extension::Combination;
pub use scalars::{Inputs, Recipe};
pub use symbolic::{Lowering, Selectors, source};
pub use transcription::Transcription;

use crate::Plonky3Field;
use scalars::{Operation, Scalar, Scalars};

/// A term whose operands are leaves is found again only if it is among this many of the latest.
/// Otherwise computing it anew is cheaper than spilling it.
const CHEAP_TERM_LIFE: usize = 128;

/// A circuit under construction. Equal terms are made once.
pub struct Builder<F: Plonky3Field> {
    pub circuit: Circuit,
    known: HashMap<Term, Node>,
    scalars: Scalars<F>,
    weights: Vec<Weight>,
}

/// A factor times a power of alpha.
#[derive(Clone, Copy, Debug)]
struct Weight {
    factor: Scalar,
    exponent: usize,
}

pub const ZERO: Node = Node(0);
pub const ONE: Node = Node(1);

impl<F: Plonky3Field> Builder<F> {
    pub fn new() -> Self {
        let (circuit, known) = Default::default();
        let mut builder = Self { circuit, known, scalars: Scalars::new(), weights: Vec::new() };
        for scalar in [Scalar::ZERO, Scalar::ONE] {
            builder.scalar(scalar);
        }
        builder
    }

    pub fn term(&mut self, term: Term) -> Node {
        let terms = &mut self.circuit.terms;
        let new = Node(terms.len() as u32);
        let node = self.known.entry(term).or_insert(new);
        if let Term::Add(a, b) | Term::Sub(a, b) | Term::Mul(a, b) = term {
            let is_leaf = |n: Node| matches!(terms[n.0 as usize], Term::Scalar(_) | Term::Cell(_));
            if node.0 as usize + CHEAP_TERM_LIFE < terms.len() && is_leaf(a) && is_leaf(b) {
                *node = new;
            }
        }
        if *node == new {
            terms.push(term);
        }
        *node
    }

    /// `recipe` must give an element of the base field.
    pub fn recipe(&mut self, recipe: Recipe<F::Challenge>) -> Node {
        let scalar = self.scalars.add(recipe);
        self.scalar(scalar)
    }

    pub fn constant(&mut self, value: F) -> Node {
        self.recipe(Recipe::Constant(value.into()))
    }

    fn scalar(&mut self, scalar: Scalar) -> Node {
        self.term(Term::Scalar(scalar.0))
    }

    fn as_scalar(&self, node: Node) -> Option<Scalar> {
        match self.circuit.terms[node.0 as usize] {
            Term::Scalar(index) => Some(Scalar(index)),
            _ => None,
        }
    }

    fn combine(&mut self, operation: Operation, a: Node, b: Node) -> Node {
        if let Some((a, b)) = self.as_scalar(a).zip(self.as_scalar(b)) {
            let scalar = self.scalars.combine(operation, a, b);
            return self.scalar(scalar);
        }
        let (low, high) = (a.min(b), a.max(b));
        match operation {
            Operation::Add if low == ZERO => high,
            Operation::Sub if b == ZERO => a,
            Operation::Mul if low == ZERO => ZERO,
            Operation::Mul if low == ONE => high,
            // A result would have to be kept in a slot to be added to itself.
            Operation::Add
                if a == b && !matches!(self.circuit.terms[a.0 as usize], Term::Cell(_)) =>
            {
                let two = self.constant(F::TWO);
                self.mul(a, two)
            }
            Operation::Add => self.term(Term::Add(low, high)),
            Operation::Sub => self.term(Term::Sub(a, b)),
            Operation::Mul => self.term(Term::Mul(low, high)),
        }
    }

    pub fn add(&mut self, a: Node, b: Node) -> Node {
        self.combine(Operation::Add, a, b)
    }

    pub fn sub(&mut self, a: Node, b: Node) -> Node {
        self.combine(Operation::Sub, a, b)
    }

    pub fn mul(&mut self, a: Node, b: Node) -> Node {
        self.combine(Operation::Mul, a, b)
    }

    /// `base` to the power of the row's index.
    pub fn powers(&mut self, base: F) -> Node {
        let base = self.constant(base);
        self.term(Term::Power(base))
    }

    /// Adds `value` times alpha^`exponent` to the row's sum.
    pub fn fold(&mut self, value: &Combination, exponent: usize) {
        for &(factor, node) in &value.0 {
            self.circuit.outputs.push((node, Sink::Weight(self.weights.len() as u32)));
            self.weights.push(Weight { factor, exponent });
        }
    }

    /// Makes `value` the output's next column.
    pub fn store(&mut self, value: Node) {
        self.circuit.outputs.push((value, Sink::Column));
    }

    pub fn compile(self) -> Result<Compiled<F>> {
        let program = Program::compile(&self.circuit)?;
        Ok(Compiled { program, recipes: self.scalars.recipes, weights: self.weights })
    }
}

/// A circuit that is ready to run.
#[derive(Debug)]
pub struct Compiled<F: Plonky3Field> {
    program: Program,
    recipes: Vec<Recipe<F::Challenge>>,
    weights: Vec<Weight>,
}

impl<F: Plonky3Field> Compiled<F> {
    /// Queues the program. The result is a column-major matrix for each cycle of `rows`.
    pub fn run(
        &self,
        stream: &DeviceStream,
        rows: Rows,
        sources: &[Source<'_, F::Native>],
        inputs: &Inputs<'_, F>,
        label: &'static str,
    ) -> Result<Buffer<F::Native>> {
        let values = scalars::evaluate(&self.recipes, inputs)?;
        let scalars: Vec<F> = values.iter().map(|&value| scalars::coordinate(value, 0)).collect();
        let count = self.weights.iter().map(|weight| weight.exponent + 1).max().unwrap_or(0);
        let powers: Vec<_> = Iterator::take(inputs.alpha.powers(), count).collect();
        let weigh = |&Weight { factor, exponent }| match factor {
            Scalar::ONE => powers[exponent],
            _ => powers[exponent] * values[factor.0 as usize],
        };
        let weights = F::Challenge::flatten_to_base(self.weights.iter().map(weigh).collect());

        let len = self.program.columns::<F>() << (rows.log_cycle + rows.log_cycles);
        let mut output = stream.zeros_with_label(len, label)?;
        let (scalars, weights) = (F::as_native(&scalars), F::as_native(&weights));
        let operands = Operands { rows, sources, scalars, weights, output: (&mut output).into() };
        stream.backend().run_program(stream, Job::new(&self.program, operands)?)?;
        Ok(output)
    }
}
