//! Arithmetic in the extension field, as arithmetic in the base field.
//!
//! A value is kept as a sum of base values with uniform factors for as long as it can be. Products with
//! challenges then cost the device nothing, and a constraint's factors join its power of alpha. The host
//! multiplies the factors, so nothing here depends on the field's modulus.

use provium::__private::air::{Expression, Node, Row};
use provium::prelude::*;

use super::graph::{GraphBuilder, ONE, ZERO};
use super::source;
use super::uniform::{Definition, Operation, Uniform};
use crate::ExtensionField;

/// A longer sum is replaced by its coefficients, so that adding stays cheap.
const MAX_SUMMANDS: usize = 32;

/// A value of the extension field on each row: a linear combination of nodes. The default is zero.
#[derive(Clone, Debug, Default)]
pub struct Combination(pub(super) Vec<Summand>);

/// A uniform factor times a node. The only such node that is uniform too is one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Summand {
    pub factor: Uniform,
    pub node: Node,
}

impl<E: ExtensionField> GraphBuilder<E> {
    /// A value of the base field as one of the extension field.
    pub fn lift(&mut self, node: Node) -> Combination {
        let mut value = Combination::default();
        self.include(&mut value, Uniform::ONE, node);
        value
    }

    /// A constant of the extension field.
    pub fn extension_constant(&mut self, value: E) -> Combination {
        self.uniform(Definition::Constant(value))
    }

    /// One of the lookups' challenges.
    pub fn challenge(&mut self, index: usize) -> Combination {
        self.uniform(Definition::Challenge(index))
    }

    /// The sum of the table's lookups' fractions. Only index 0 exists.
    pub fn terminal(&mut self, index: usize) -> Combination {
        self.uniform(Definition::Terminal(index))
    }

    /// A cell of the permutation trace, whose columns are over the extension field.
    pub fn permutation(&mut self, row: Row, column: usize) -> Combination {
        let cell = |i| self.cell(source::PERMUTATION, row, column * E::DEGREE + i);
        let coefficients: Vec<_> = (0..E::DEGREE).map(cell).collect();
        self.assemble(&coefficients)
    }

    /// The sum, difference or product of two values of the extension field.
    pub fn combine_extension(
        &mut self,
        operation: Operation,
        a: Combination,
        b: &Combination,
    ) -> Combination {
        match operation {
            Operation::Add => self.sum(a, b),
            Operation::Sub => self.difference(a, b),
            Operation::Mul => self.product(&a, b),
        }
    }

    fn uniform(&mut self, definition: Definition<E>) -> Combination {
        Combination(vec![Summand { factor: self.uniforms.define(definition), node: ONE }])
    }

    /// The value with these coefficients.
    pub(super) fn assemble(&mut self, coefficients: &[Node]) -> Combination {
        let mut value = Combination::default();
        for (exponent, &node) in coefficients.iter().enumerate() {
            let factor = self.uniforms.define(Definition::Constant(E::monomial(exponent)));
            self.include(&mut value, factor, node);
        }
        value
    }

    pub(super) fn coefficients(&mut self, value: &Combination) -> Vec<Node> {
        let coefficient = |index| {
            value.0.iter().fold(ZERO, |sum, &Summand { factor, node }| {
                let factor = self.uniforms.coefficient(factor, index);
                let factor = self.uniform_node(factor);
                let product = self.mul(node, factor);
                self.add(sum, product)
            })
        };
        (0..E::DEGREE).map(coefficient).collect()
    }

    /// Adds `factor` times `node` to `sum`, merged with a summand of the same factor if there is one.
    fn include(&mut self, sum: &mut Combination, factor: Uniform, node: Node) {
        let Some(uniform) = self.as_uniform(node) else {
            match sum.0.iter_mut().find(|known| known.factor == factor && known.node != ONE) {
                Some(known) => known.node = self.add(known.node, node),
                None => sum.0.push(Summand { factor, node }),
            }
            return;
        };
        if uniform != Uniform::ZERO {
            let factor = self.uniforms.combine(Operation::Mul, factor, uniform);
            match sum.0.iter_mut().find(|known| known.node == ONE) {
                Some(known) => {
                    known.factor = self.uniforms.combine(Operation::Add, known.factor, factor);
                }
                None => sum.0.push(Summand { factor, node: ONE }),
            }
        }
    }

    fn flatten(&mut self, value: &Combination) -> Combination {
        let coefficients = self.coefficients(value);
        self.assemble(&coefficients)
    }

    pub(super) fn sum(&mut self, mut a: Combination, b: &Combination) -> Combination {
        b.0.iter().for_each(|&Summand { factor, node }| self.include(&mut a, factor, node));
        if a.0.len() > MAX_SUMMANDS { self.flatten(&a) } else { a }
    }

    pub(super) fn difference(&mut self, mut a: Combination, b: &Combination) -> Combination {
        let mut rest = Combination::default();
        for &Summand { factor, node } in &b.0 {
            let merges =
                |known: &&mut Summand| known.factor == factor && known.node != ONE && node != ONE;
            match a.0.iter_mut().find(merges) {
                Some(known) => known.node = self.sub(known.node, node),
                None => {
                    let factor = self.uniforms.combine(Operation::Sub, Uniform::ZERO, factor);
                    rest.0.push(Summand { factor, node });
                }
            }
        }
        self.sum(a, &rest)
    }

    pub(super) fn product(&mut self, a: &Combination, b: &Combination) -> Combination {
        let (short, long) = if a.0.len() <= b.0.len() { (a, b) } else { (b, a) };
        // Products of coefficients have few different factors, so their sums merge.
        let (short, long) = match short.0[..] {
            [_, _, ..] => (&self.flatten(short), &self.flatten(long)),
            [only] if only.node != ONE && long.0.len() > E::DEGREE => (short, &self.flatten(long)),
            _ => (short, long),
        };
        let mut product = Combination::default();
        for left in &short.0 {
            for right in &long.0 {
                let factor = self.uniforms.combine(Operation::Mul, left.factor, right.factor);
                let node = self.mul(left.node, right.node);
                self.include(&mut product, factor, node);
            }
        }
        product
    }

    /// The quotient, or zero for a denominator of zero.
    ///
    /// Both sides are multiplied by conjugates of the denominator until that is its norm, which lies in
    /// the base field. Going down through the subfields takes the fewest products.
    pub(super) fn quotient(
        &mut self,
        mut numerator: Combination,
        denominator: &Combination,
    ) -> Combination {
        let mut norm = self.coefficients(denominator);
        // The degree of the subfield that `norm` lies in.
        let mut degree = E::DEGREE;
        while let Some(step) = (2..=degree).find(|&factor| degree.is_multiple_of(factor)) {
            degree /= step;
            let automorphism = Automorphism::<E>::fixing(degree);
            let mut conjugate = self.apply(&automorphism, &norm);
            let value = self.assemble(&norm);
            let mut cofactor = self.assemble(&conjugate);
            for _ in 2..step {
                conjugate = self.apply(&automorphism, &conjugate);
                let conjugate = self.assemble(&conjugate);
                cofactor = self.product(&cofactor, &conjugate);
            }
            numerator = self.product(&numerator, &cofactor);
            let product = self.product(&value, &cofactor);
            norm = self.coefficients(&product);
            for index in automorphism.coefficients_that_vanish(degree) {
                norm[index] = ZERO;
            }
        }
        let inverse = self.node(Expression::Inverse(norm[0]));
        let inverse = self.lift(inverse);
        self.product(&numerator, &inverse)
    }

    /// The coefficients of a value's image.
    fn apply(&mut self, automorphism: &Automorphism<E>, coefficients: &[Node]) -> Vec<Node> {
        let coefficient = |index| {
            let mut sum = ZERO;
            for (image, &node) in automorphism.monomials.iter().zip(coefficients) {
                let entry = image.coefficients()[index];
                sum = if entry == -E::Base::one() {
                    self.sub(sum, node)
                } else {
                    let entry = self.constant(entry);
                    let product = self.mul(node, entry);
                    self.add(sum, product)
                };
            }
            sum
        };
        (0..E::DEGREE).map(coefficient).collect()
    }
}

/// A power of the Frobenius automorphism, which is linear over the base field.
struct Automorphism<E> {
    /// The images of 1, X, X², and so on.
    monomials: Vec<E>,
}

impl<E: ExtensionField> Automorphism<E> {
    /// The one that fixes just the subfield of this degree.
    fn fixing(degree: usize) -> Self {
        let image = (0..degree).fold(E::monomial(1), |x, _| x.frobenius());
        Self { monomials: image.powers().take(E::DEGREE).collect() }
    }

    fn image(&self, element: E) -> E {
        let parts = self.monomials.iter().zip(element.coefficients());
        parts.fold(E::zero(), |sum, (monomial, &coefficient)| sum + monomial.scale(coefficient))
    }

    /// Those that are zero throughout the subfield that this fixes, which has `degree`. The traces of
    /// the monomials span that subfield.
    fn coefficients_that_vanish(&self, degree: usize) -> impl Iterator<Item = usize> {
        let trace = |exponent| {
            let orbit =
                std::iter::successors(Some(E::monomial(exponent)), |&x| Some(self.image(x)));
            orbit.take(E::DEGREE / degree).fold(E::zero(), |sum, conjugate| sum + conjugate)
        };
        let traces: Vec<E> = (0..E::DEGREE).map(trace).collect();
        (0..E::DEGREE).filter(move |&i| traces.iter().all(|x| x.coefficients()[i].is_zero()))
    }
}
