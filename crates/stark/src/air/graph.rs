//! Builds the expression graphs that a backend evaluates on every row, and runs their programs.

use hashbrown::HashMap;
use provium::__private::air::{
    AirOperands, Cell, Cosets, Expression, Graph, Node, Program, Row, Sink, SourceMatrix,
};
use provium::{Device, Result, SliceMut};

use super::uniform::{self, Definition, Operation, Point, Points, ProofInputs, Uniform, Uniforms};
use super::{Combination, source};
use crate::ExtensionField;

/// An expression whose operands are leaves is found again only if it is among this many of the latest.
/// Otherwise computing it anew is cheaper than spilling it.
const CHEAP_EXPRESSION_LIFE: usize = 128;

pub(super) const ZERO: Node = Node(0);
pub(super) const ONE: Node = Node(1);

/// The polynomials that confine a constraint to some rows.
#[derive(Clone, Copy, Debug)]
pub struct Selectors {
    /// Vanishes on every row but the first.
    pub first: Node,
    /// Vanishes on every row but the last.
    pub last: Node,
    /// Vanishes on the last row alone.
    pub transition: Node,
}

/// An expression graph under construction. Equal expressions are made once.
///
/// A [`Node`] is a value of the base field on each row, and a [`Combination`] one of the extension
/// field.
#[derive(Debug)]
pub struct GraphBuilder<E> {
    pub(super) graph: Graph,
    known: HashMap<Expression, Node>,
    pub(super) uniforms: Uniforms<E>,
    alpha_powers: Vec<AlphaPower>,
}

/// A uniform factor times a power of alpha.
#[derive(Clone, Copy, Debug)]
struct AlphaPower {
    factor: Uniform,
    exponent: usize,
}

impl<E: ExtensionField> GraphBuilder<E> {
    /// The node that is zero in every graph.
    pub const ZERO: Node = ZERO;

    pub(super) fn new() -> Self {
        let mut builder = Self {
            graph: Graph::default(),
            known: HashMap::new(),
            uniforms: Uniforms::new(),
            alpha_powers: Vec::new(),
        };
        for uniform in [Uniform::ZERO, Uniform::ONE] {
            builder.uniform_node(uniform);
        }
        builder
    }

    /// A cell of the main trace.
    pub fn main(&mut self, row: Row, column: usize) -> Node {
        self.cell(source::MAIN, row, column)
    }

    /// A cell of the preprocessed trace.
    pub fn preprocessed(&mut self, row: Row, column: usize) -> Node {
        self.cell(source::PREPROCESSED, row, column)
    }

    /// A periodic column's value on this row.
    pub fn periodic(&mut self, column: usize) -> Node {
        self.cell(source::PERIODIC, Row::Local, column)
    }

    /// One of the table's public values.
    pub fn public_value(&mut self, index: usize) -> Node {
        let uniform = self.uniforms.define(Definition::Public(index));
        self.uniform_node(uniform)
    }

    /// A constant.
    pub fn constant(&mut self, value: E::Base) -> Node {
        let uniform = self.uniforms.define(Definition::Constant(value.into()));
        self.uniform_node(uniform)
    }

    /// The sum, difference or product of two nodes.
    pub fn combine(&mut self, operation: Operation, a: Node, b: Node) -> Node {
        if let Some((a, b)) = self.as_uniform(a).zip(self.as_uniform(b)) {
            let uniform = self.uniforms.combine(operation, a, b);
            return self.uniform_node(uniform);
        }
        let (low, high) = (a.min(b), a.max(b));
        let is_cell = matches!(self.graph.expressions[a.0 as usize], Expression::Cell(_));
        match operation {
            Operation::Add if low == ZERO => high,
            Operation::Sub if b == ZERO => a,
            Operation::Mul if low == ZERO => ZERO,
            Operation::Mul if low == ONE => high,
            // A result would have to be kept in a slot to be added to itself.
            Operation::Add if a == b && !is_cell => {
                let two = self.constant(E::Base::from(2));
                self.mul(a, two)
            }
            Operation::Add => self.node(Expression::Add(low, high)),
            Operation::Sub => self.node(Expression::Sub(a, b)),
            Operation::Mul => self.node(Expression::Mul(low, high)),
        }
    }

    /// Adds `value` times alpha^`exponent` to the row's sum. This is how a constraint is asserted.
    pub fn fold(&mut self, value: &Combination, exponent: usize) {
        for term in &value.0 {
            self.graph.outputs.push((term.node, Sink::Fold(self.alpha_powers.len() as u32)));
            self.alpha_powers.push(AlphaPower { factor: term.factor, exponent });
        }
    }

    pub(super) fn node(&mut self, expression: Expression) -> Node {
        let all = &mut self.graph.expressions;
        let new = Node(all.len() as u32);
        let node = self.known.entry(expression).or_insert(new);
        if let Expression::Add(a, b) | Expression::Sub(a, b) | Expression::Mul(a, b) = expression {
            let is_leaf =
                |n: Node| matches!(all[n.0 as usize], Expression::Uniform(_) | Expression::Cell(_));
            if node.0 as usize + CHEAP_EXPRESSION_LIFE < all.len() && is_leaf(a) && is_leaf(b) {
                *node = new;
            }
        }
        if *node == new {
            all.push(expression);
        }
        *node
    }

    pub(super) fn cell(&mut self, source: u8, row: Row, column: usize) -> Node {
        // No source has so many columns, so the job's check refuses one that does not fit.
        let column = column.try_into().unwrap_or(u32::MAX);
        self.node(Expression::Cell(Cell { source, row, column }))
    }

    /// `uniform` must lie in the base field.
    pub(super) fn uniform_node(&mut self, uniform: Uniform) -> Node {
        self.node(Expression::Uniform(uniform.0))
    }

    pub(super) fn as_uniform(&self, node: Node) -> Option<Uniform> {
        match self.graph.expressions[node.0 as usize] {
            Expression::Uniform(index) => Some(Uniform(index)),
            _ => None,
        }
    }

    pub(super) fn add(&mut self, a: Node, b: Node) -> Node {
        self.combine(Operation::Add, a, b)
    }

    pub(super) fn sub(&mut self, a: Node, b: Node) -> Node {
        self.combine(Operation::Sub, a, b)
    }

    pub(super) fn mul(&mut self, a: Node, b: Node) -> Node {
        self.combine(Operation::Mul, a, b)
    }

    pub(super) fn point(&mut self, point: Point) -> Node {
        let uniform = self.uniforms.define(Definition::Point(point));
        self.uniform_node(uniform)
    }

    /// The point of each row.
    pub(super) fn row_point(&mut self) -> Node {
        let [shift, generator] = [Point::Shift, Point::Generator].map(|point| self.point(point));
        let power = self.node(Expression::Power(generator));
        self.mul(power, shift)
    }

    /// Makes `value` the output's next column.
    pub(super) fn store(&mut self, value: Node) {
        self.graph.outputs.push((value, Sink::Column));
    }

    pub(super) fn compile(self, most_parts: usize) -> Result<CompiledGraph<E>> {
        Ok(CompiledGraph {
            program: Program::compile(&self.graph, most_parts)?,
            last_inputs: uniform::last_inputs(&self.uniforms.definitions),
            uniforms: self.uniforms.definitions,
            alpha_powers: self.alpha_powers,
        })
    }
}

/// A graph that is ready to run.
#[derive(Debug)]
pub(super) struct CompiledGraph<E> {
    program: Program,
    uniforms: Vec<Definition<E>>,
    /// All that a dry run checks of those.
    last_inputs: Vec<Definition<E>>,
    alpha_powers: Vec<AlphaPower>,
}

impl<E: ExtensionField> CompiledGraph<E> {
    /// The columns of its output.
    pub fn columns(&self) -> usize {
        self.program.columns::<E>()
    }

    /// The program with its uniform values for a run on `device`.
    pub fn bind(
        &self,
        device: &Device,
        inputs: &ProofInputs<'_, E>,
        points: Points<E::Base>,
    ) -> Result<BoundGraph<'_, E>> {
        if device.is_dry_gpu() {
            uniform::evaluate(&self.last_inputs, inputs, points)?;
            let uniforms = vec![E::Base::default(); self.uniforms.len()];
            let alpha_powers = vec![E::zero(); self.alpha_powers.len()];
            return Ok(BoundGraph { program: &self.program, uniforms, alpha_powers });
        }
        let values = uniform::evaluate(&self.uniforms, inputs, points)?;
        // The program itself reads only those that lie in the base field.
        let uniforms: Vec<_> = values.iter().map(|value| value.coefficients()[0]).collect();
        let count = self.alpha_powers.iter().map(|power| power.exponent + 1).max().unwrap_or(0);
        let powers: Vec<_> = inputs.alpha.powers().take(count).collect();
        let scaled = |&AlphaPower { factor, exponent }| match factor {
            Uniform::ONE => powers[exponent],
            _ => powers[exponent] * values[factor.0 as usize],
        };
        let alpha_powers = self.alpha_powers.iter().map(scaled).collect();
        Ok(BoundGraph { program: &self.program, uniforms, alpha_powers })
    }
}

/// A program, and the values that one run gives it.
pub(super) struct BoundGraph<'a, E: ExtensionField> {
    program: &'a Program,
    uniforms: Vec<E::Base>,
    alpha_powers: Vec<E>,
}

impl<E: ExtensionField> BoundGraph<'_, E> {
    /// The `output` is a column-major matrix for each of `cosets`. If there is a sum, it must be zero.
    pub fn on<'a>(
        &'a self,
        cosets: Cosets,
        sources: Vec<SourceMatrix<'a, E::Base>>,
        output: SliceMut<'a, E::Base>,
    ) -> AirOperands<'a, E> {
        let Self { program, uniforms, alpha_powers } = self;
        AirOperands { program, cosets, sources, uniforms, alpha_powers, output }
    }
}
