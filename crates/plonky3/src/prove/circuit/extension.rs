//! Arithmetic in the extension field, as arithmetic in the base field.
//!
//! A value is kept as a sum of base values with scalar factors for as long as it can be. Products
//! with challenges then cost the device nothing, and a constraint's factors join its weight.

use p3_field::BasedVectorSpace;
use provium::__private::air::{Node, Term};

use super::scalars::{Operation, Recipe, Scalar};
use super::{Builder, ONE, ZERO};
use crate::Plonky3Field;

/// A longer sum is replaced by its coordinates, so that adding stays cheap.
const MAX_TERMS: usize = 32;

/// The sum of some factors, each times a base value. The only such value that is a scalar is one.
#[derive(Clone, Debug, Default)]
pub struct Combination(pub(super) Vec<(Scalar, Node)>);

impl<F: Plonky3Field> Builder<F> {
    pub const DEGREE: usize = <F::Challenge as BasedVectorSpace<F>>::DIMENSION;

    pub fn lift(&mut self, node: Node) -> Combination {
        let mut value = Combination::default();
        self.include(&mut value, Scalar::ONE, node);
        value
    }

    pub fn uniform(&mut self, recipe: Recipe<F::Challenge>) -> Combination {
        Combination(vec![(self.scalars.add(recipe), ONE)])
    }

    /// The value with these coordinates.
    pub fn assemble(&mut self, coordinates: &[Node]) -> Combination {
        let mut value = Combination::default();
        for (index, &node) in coordinates.iter().enumerate() {
            let basis = F::Challenge::from_basis_coefficients_fn(|i| F::from_bool(i == index));
            let factor = self.scalars.add(Recipe::Constant(basis));
            self.include(&mut value, factor, node);
        }
        value
    }

    pub fn coordinates(&mut self, value: &Combination) -> Vec<Node> {
        let coordinate = |index| {
            value.0.iter().fold(ZERO, |sum, &(factor, node)| {
                let factor = self.scalars.coordinate(factor, index);
                let factor = self.scalar(factor);
                let product = self.mul(node, factor);
                self.add(sum, product)
            })
        };
        (0..Self::DEGREE).map(coordinate).collect()
    }

    fn include(&mut self, sum: &mut Combination, factor: Scalar, node: Node) {
        let Some(scalar) = self.as_scalar(node) else {
            match sum.0.iter_mut().find(|term| term.0 == factor && term.1 != ONE) {
                Some(term) => term.1 = self.add(term.1, node),
                None => sum.0.push((factor, node)),
            }
            return;
        };
        if scalar != Scalar::ZERO {
            let value = self.scalars.combine(Operation::Mul, factor, scalar);
            match sum.0.iter_mut().find(|term| term.1 == ONE) {
                Some(term) => term.0 = self.scalars.combine(Operation::Add, term.0, value),
                None => sum.0.push((value, ONE)),
            }
        }
    }

    fn flatten(&mut self, value: &Combination) -> Combination {
        let coordinates = self.coordinates(value);
        self.assemble(&coordinates)
    }

    pub fn sum(&mut self, mut a: Combination, b: &Combination) -> Combination {
        b.0.iter().for_each(|&(factor, node)| self.include(&mut a, factor, node));
        if a.0.len() > MAX_TERMS { self.flatten(&a) } else { a }
    }

    pub fn difference(&mut self, mut a: Combination, b: &Combination) -> Combination {
        let mut rest = Combination::default();
        for &(factor, node) in &b.0 {
            match a.0.iter_mut().find(|term| term.0 == factor && term.1 != ONE && node != ONE) {
                Some(term) => term.1 = self.sub(term.1, node),
                None => {
                    rest.0.push((self.scalars.combine(Operation::Sub, Scalar::ZERO, factor), node))
                }
            }
        }
        self.sum(a, &rest)
    }

    pub fn product(&mut self, a: &Combination, b: &Combination) -> Combination {
        let (short, long) = if a.0.len() <= b.0.len() { (a, b) } else { (b, a) };
        // Products of coordinates have few different factors, so their sums merge.
        let (short, long) = match short.0[..] {
            [_, _, ..] => (&self.flatten(short), &self.flatten(long)),
            [(_, node)] if node != ONE && long.0.len() > Self::DEGREE => {
                (short, &self.flatten(long))
            }
            _ => (short, long),
        };
        let mut product = Combination::default();
        for &(left_factor, left) in &short.0 {
            for &(right_factor, right) in &long.0 {
                let factor = self.scalars.combine(Operation::Mul, left_factor, right_factor);
                let node = self.mul(left, right);
                self.include(&mut product, factor, node);
            }
        }
        product
    }

    /// The quotient, or zero for a denominator of zero.
    ///
    /// In a binomial extension whose degree is a power of two, negating every other coordinate gives
    /// a conjugate, and the product with it lies in the subfield of half the degree.
    pub fn quotient(
        &mut self,
        mut numerator: Combination,
        denominator: &Combination,
    ) -> Combination {
        let mut norm = self.coordinates(denominator);
        for step in (0..Self::DEGREE.ilog2()).map(|level| 1 << level) {
            let mut conjugate = norm.clone();
            for node in conjugate.iter_mut().skip(step).step_by(2 * step) {
                *node = self.sub(ZERO, *node);
            }
            let (value, conjugate) = (self.assemble(&norm), self.assemble(&conjugate));
            numerator = self.product(&numerator, &conjugate);
            let product = self.product(&value, &conjugate);
            norm = self.coordinates(&product);
            norm.chunks_mut(2 * step).for_each(|coordinates| coordinates[1..].fill(ZERO));
        }
        let inverse = self.term(Term::Inverse(norm[0]));
        let inverse = self.lift(inverse);
        self.product(&numerator, &inverse)
    }
}
