//! An element of an extension field in each lane. The degree is a run-time value, so that one copy of the
//! code serves all the extensions of a base field.

use crate::__private::{ExtensionField, StarkField};
use crate::cpu::lanes::{Lanes, Packed, Strided};

/// The largest degree.
pub(super) const MAX_DEGREE: usize = 8;

/// A vector for each coefficient. Those past the degree mean nothing.
pub(super) type Planes<L> = [<L as Lanes>::Vector; MAX_DEGREE];

/// An element times X^i for each i: the rows of the matrix that multiplies by it.
pub(super) type Multiplier<L> = [Planes<L>; MAX_DEGREE];

/// An extension field of `F`.
#[derive(Clone, Copy)]
pub(super) struct Modulus<F> {
    degree: usize,
    /// The coefficients of X^`degree`, and the number of them before only zeros are left.
    x_to_the_degree: [F; MAX_DEGREE],
    terms: usize,
}

impl<F: StarkField> Modulus<F> {
    pub fn of<E: ExtensionField<Base = F>>() -> Self {
        const { assert!(E::DEGREE <= MAX_DEGREE) };
        let mut x_to_the_degree = [F::zero(); MAX_DEGREE];
        let power = E::monomial(E::DEGREE - 1) * E::monomial(1);
        x_to_the_degree[..E::DEGREE].copy_from_slice(power.coefficients());
        Self { degree: E::DEGREE, x_to_the_degree, terms: E::X_TO_THE_DEGREE.len() }
    }

    /// The bound lets the compiler drop its checks of indices.
    #[inline(always)]
    pub fn degree(&self) -> usize {
        self.degree.clamp(1, MAX_DEGREE)
    }

    /// Reads the elements from `first` on, among those that have these `coefficients`.
    #[inline(always)]
    pub fn read<L>(&self, lanes: L, coefficients: &[F], first: usize, planes: &mut Planes<L>)
    where
        L: Packed<Field = F>,
    {
        let elements = Strided::row_major(coefficients, self.degree());
        elements.at(first, 0).read(lanes, &mut planes[..self.degree()]);
    }

    /// The multiplier of one element in all lanes.
    #[inline(always)]
    pub fn constant_multiplier<L: Packed<Field = F>>(
        &self,
        lanes: L,
        element: &[F],
    ) -> Multiplier<L> {
        let mut multiplier = [[lanes.zero(); MAX_DEGREE]; MAX_DEGREE];
        for (plane, &coefficient) in multiplier[0].iter_mut().zip(element) {
            *plane = lanes.splat(coefficient);
        }
        self.complete(lanes, &mut multiplier);
        multiplier
    }

    /// Makes the other rows of a multiplier from the first.
    #[inline(always)]
    pub fn complete<L: Packed<Field = F>>(&self, lanes: L, multiplier: &mut Multiplier<L>) {
        for row in 1..self.degree() {
            let [.., previous, next] = &mut multiplier[..=row] else { unreachable!() };
            let overflow = previous[self.degree() - 1];
            let mut shifted = lanes.zero();
            for k in 0..self.degree() {
                if k < self.terms {
                    let factor = lanes.splat(self.x_to_the_degree[k]);
                    shifted = lanes.sum(shifted, lanes.product(overflow, factor));
                }
                next[k] = shifted;
                shifted = previous[k];
            }
        }
    }

    /// Coefficient `k` of a product.
    #[inline(always)]
    pub fn product<L>(&self, lanes: L, a: &Planes<L>, b: &Multiplier<L>, k: usize) -> L::Vector
    where
        L: Packed<Field = F>,
    {
        lanes.dot(
            self.degree(),
            #[inline(always)]
            |i| [a[i], b[i][k]],
        )
    }

    /// Adds a product to `sum`.
    #[inline(always)]
    pub fn add_product<L>(&self, lanes: L, sum: &mut Planes<L>, a: &Planes<L>, b: &Multiplier<L>)
    where
        L: Packed<Field = F>,
    {
        for (k, sum) in sum[..self.degree()].iter_mut().enumerate() {
            *sum = lanes.sum(*sum, self.product(lanes, a, b, k));
        }
    }
}
