//! Values that are the same on every row. The host computes them once a proof.

use hashbrown::HashMap;
use p3_field::{BasedVectorSpace, ExtensionField, PrimeCharacteristicRing};
use provium::{Error, Result};

use crate::Plonky3Field;

/// The position of a [`Recipe`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar(pub u32);

impl Scalar {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Add,
    Sub,
    Mul,
}

impl Operation {
    fn apply<E: PrimeCharacteristicRing>(self, a: E, b: E) -> E {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
        }
    }
}

/// How an element of the extension field `E` is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Recipe<E> {
    Constant(E),
    Public(usize),
    Challenge(usize),
    Terminal(usize),
    Combine(Operation, Scalar, Scalar),
    Coordinate(Scalar, usize),
}

/// What a proof gives its circuits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inputs<'a, F: Plonky3Field> {
    pub public_values: &'a [F],
    /// The lookups' challenges.
    pub challenges: &'a [F::Challenge],
    /// The sum of the lookups' fractions, if there are any.
    pub terminals: &'a [F::Challenge],
    /// The challenge whose powers weigh the constraints.
    pub alpha: F::Challenge,
}

pub struct Scalars<F: Plonky3Field> {
    pub recipes: Vec<Recipe<F::Challenge>>,
    /// Whether each is known to lie in the base field.
    is_base: Vec<bool>,
    known: HashMap<Recipe<F::Challenge>, Scalar>,
}

impl<F: Plonky3Field> Scalars<F> {
    pub fn new() -> Self {
        let mut scalars = Self { recipes: Vec::new(), is_base: Vec::new(), known: HashMap::new() };
        for value in [F::Challenge::ZERO, F::Challenge::ONE] {
            scalars.add(Recipe::Constant(value));
        }
        scalars
    }

    pub fn add(&mut self, recipe: Recipe<F::Challenge>) -> Scalar {
        *self.known.entry(recipe).or_insert_with(|| {
            self.is_base.push(match recipe {
                Recipe::Constant(value) => value.is_in_basefield(),
                Recipe::Public(_) | Recipe::Coordinate(..) => true,
                Recipe::Challenge(_) | Recipe::Terminal(_) => false,
                Recipe::Combine(_, a, b) => {
                    self.is_base[a.0 as usize] && self.is_base[b.0 as usize]
                }
            });
            self.recipes.push(recipe);
            Scalar(self.recipes.len() as u32 - 1)
        })
    }

    pub fn constant(&self, scalar: Scalar) -> Option<F::Challenge> {
        match self.recipes[scalar.0 as usize] {
            Recipe::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn combine(&mut self, operation: Operation, a: Scalar, b: Scalar) -> Scalar {
        match (operation, a, b) {
            (Operation::Mul, Scalar::ONE, other) | (Operation::Mul, other, Scalar::ONE) => other,
            _ => self.add(match self.constant(a).zip(self.constant(b)) {
                Some((a, b)) => Recipe::Constant(operation.apply(a, b)),
                None => Recipe::Combine(operation, a, b),
            }),
        }
    }

    pub fn coordinate(&mut self, scalar: Scalar, index: usize) -> Scalar {
        match self.constant(scalar) {
            Some(value) => self.add(Recipe::Constant(coordinate::<F>(value, index).into())),
            None if !self.is_base[scalar.0 as usize] => self.add(Recipe::Coordinate(scalar, index)),
            None if index == 0 => scalar,
            None => Scalar::ZERO,
        }
    }
}

pub fn coordinate<F: Plonky3Field>(value: F::Challenge, index: usize) -> F {
    value.as_basis_coefficients_slice()[index]
}

/// The value of each recipe.
pub fn evaluate<F: Plonky3Field>(
    recipes: &[Recipe<F::Challenge>],
    inputs: &Inputs<'_, F>,
) -> Result<Vec<F::Challenge>> {
    let mut values: Vec<F::Challenge> = Vec::with_capacity(recipes.len());
    for &recipe in recipes {
        let at = |scalar: Scalar| values[scalar.0 as usize];
        let value = match recipe {
            Recipe::Constant(value) => Some(value),
            Recipe::Public(index) => inputs.public_values.get(index).map(|&value| value.into()),
            Recipe::Challenge(index) => inputs.challenges.get(index).copied(),
            Recipe::Terminal(index) => inputs.terminals.get(index).copied(),
            Recipe::Combine(operation, a, b) => Some(operation.apply(at(a), at(b))),
            Recipe::Coordinate(scalar, index) => Some(coordinate::<F>(at(scalar), index).into()),
        };
        let missing = || Error::invalid(format!("prove: the AIR reads {recipe:?}, which it lacks"));
        values.push(value.ok_or_else(missing)?);
    }
    Ok(values)
}
