//! The extension fields that a STARK's challenges come from, with Plonky3's moduli and bases.

use std::array;
use std::fmt::Debug;
use std::hash::Hash;
use std::ops::{Add, AddAssign, Mul, MulAssign, Neg, Sub};

use num_traits::{One, Zero};

use crate::{BabyBear, Element, Goldilocks, KoalaBear, NttField, Poseidon2Field};

/// A base field of STARKs: BabyBear, KoalaBear or Goldilocks.
pub trait StarkField: Poseidon2Field {
    /// The number of elements.
    #[inline(always)]
    fn order() -> u64 {
        (-Self::one()).to_limbs()[0] + 1
    }
}

impl<F: Poseidon2Field> StarkField for F {}

/// A polynomial over `F` of degree below `D`, lowest coefficient first. It is an element of an
/// [`ExtensionField`] where that trait gives it a modulus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Extension<F, const D: usize>(pub [F; D]);

// SAFETY: a transparent array of elements.
unsafe impl<F: Element, const D: usize> Element for Extension<F, D> {}

mod sealed {
    pub trait Sealed {}
}

/// The field of polynomials over a [`StarkField`] modulo an irreducible one.
///
/// The trait is sealed: each implementor is an [`Extension`], so that it lies in memory as its
/// coefficients do, and backends carry code for it.
pub trait ExtensionField:
    sealed::Sealed
    + Element
    + Default
    + Eq
    + Hash
    + Debug
    + From<Self::Base>
    + Zero
    + One
    + Sub<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + MulAssign
{
    /// The field of the coefficients.
    type Base: StarkField;

    /// The number of coefficients.
    const DEGREE: usize;

    /// The modulus, as the coefficients of X^[`DEGREE`](Self::DEGREE), lowest first.
    const X_TO_THE_DEGREE: &'static [i8];

    /// The element whose coefficient `i` is `coefficient(i)`.
    fn from_fn(coefficient: impl FnMut(usize) -> Self::Base) -> Self;

    /// The coefficients, lowest first.
    fn coefficients(&self) -> &[Self::Base];

    /// The coefficients of each of `elements` in turn.
    fn flatten(elements: &[Self]) -> &[Self::Base] {
        // SAFETY: an element is a transparent array of `DEGREE` coefficients.
        unsafe {
            std::slice::from_raw_parts(elements.as_ptr().cast(), elements.len() * Self::DEGREE)
        }
    }

    /// The elements with these coefficients. Any that do not fill an element are left out.
    fn unflatten(coefficients: &[Self::Base]) -> Vec<Self> {
        coefficients.chunks_exact(Self::DEGREE).map(|one| Self::from_fn(|i| one[i])).collect()
    }

    /// X^`exponent`, for an exponent below the degree.
    fn monomial(exponent: usize) -> Self {
        Self::from_fn(|i| Self::Base::from(u64::from(i == exponent)))
    }

    /// The element as one of the base field, if it is one.
    fn as_base(&self) -> Option<Self::Base> {
        let (&constant, higher) = self.coefficients().split_first()?;
        higher.iter().all(Zero::is_zero).then_some(constant)
    }

    /// The product with an element of the base field.
    #[inline]
    fn scale(self, factor: Self::Base) -> Self {
        Self::from_fn(|i| self.coefficients()[i] * factor)
    }

    /// `self` to the power of `exponent`.
    fn power(self, exponent: u64) -> Self {
        (0..u64::BITS - exponent.leading_zeros()).rev().fold(Self::one(), |result, bit| {
            if exponent >> bit & 1 == 1 { result * result * self } else { result * result }
        })
    }

    /// 1, `self`, its square, and so on.
    fn powers(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(Self::one()), move |&power| Some(power * self))
    }

    /// The Frobenius automorphism: `self` to the power of the base field's order.
    fn frobenius(self) -> Self {
        self.power(Self::Base::order())
    }

    /// The multiplicative inverse, or `None` for zero: the product of the other conjugates, over the
    /// norm.
    fn reciprocal(self) -> Option<Self> {
        let mut conjugate = self;
        let mut others = Self::one();
        for _ in 1..Self::DEGREE {
            conjugate = conjugate.frobenius();
            others *= conjugate;
        }
        let norm = (self * others).coefficients()[0];
        Some(others.scale(norm.reciprocal()?))
    }
}

macro_rules! extension_fields {
    ($($base:ident: X^$degree:literal = $lower:expr;)+) => {$(
        impl sealed::Sealed for Extension<$base, $degree> {}

        impl ExtensionField for Extension<$base, $degree> {
            type Base = $base;

            const DEGREE: usize = $degree;
            const X_TO_THE_DEGREE: &'static [i8] = &$lower;

            #[inline]
            fn from_fn(coefficient: impl FnMut(usize) -> $base) -> Self {
                Self(array::from_fn(coefficient))
            }

            #[inline]
            fn coefficients(&self) -> &[$base] {
                &self.0
            }
        }
    )+};
}

extension_fields! {
    BabyBear: X^4 = [11];
    BabyBear: X^5 = [2];
    BabyBear: X^8 = [11];
    KoalaBear: X^4 = [3];
    KoalaBear: X^5 = [1, 0, -1];
    KoalaBear: X^8 = [3];
    Goldilocks: X^2 = [7];
    Goldilocks: X^3 = [1, 1];
    Goldilocks: X^5 = [3];
}

impl<F: StarkField, const D: usize> Extension<F, D>
where
    Self: ExtensionField,
{
    #[inline(always)]
    fn times_x(self) -> Self {
        let overflow = self.0[D - 1];
        Self(array::from_fn(|i| {
            let shifted = if i == 0 { F::zero() } else { self.0[i - 1] };
            match Self::X_TO_THE_DEGREE.get(i).copied().unwrap_or(0) {
                0 => shifted,
                1 => shifted + overflow,
                -1 => shifted - overflow,
                factor @ 2.. => shifted + overflow * F::from(factor.unsigned_abs().into()),
                factor => shifted - overflow * F::from(factor.unsigned_abs().into()),
            }
        }))
    }

    /// `self` · X^i, for each i below the degree.
    #[inline(always)]
    fn shifts(self) -> [Self; D] {
        let mut shifts = [self; D];
        for i in 1..D {
            shifts[i] = shifts[i - 1].times_x();
        }
        shifts
    }
}

impl<F: StarkField, const D: usize> Mul for Extension<F, D>
where
    Self: ExtensionField,
{
    type Output = Self;

    /// The sum of `other` · X^i, each times coefficient i of `self`.
    #[inline]
    fn mul(self, other: Self) -> Self {
        let shifts = other.shifts();
        Self(array::from_fn(|k| F::sum_of_products(self.0, shifts.map(|shift| shift.0[k]))))
    }
}

impl<F: StarkField, const D: usize> MulAssign for Extension<F, D>
where
    Self: ExtensionField,
{
    #[inline]
    fn mul_assign(&mut self, other: Self) {
        *self = *self * other;
    }
}

impl<F: StarkField, const D: usize> One for Extension<F, D>
where
    Self: ExtensionField,
{
    #[inline]
    fn one() -> Self {
        Self(array::from_fn(|i| if i == 0 { F::one() } else { F::zero() }))
    }
}

impl<F: StarkField, const D: usize> Add for Extension<F, D> {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(array::from_fn(|i| self.0[i] + other.0[i]))
    }
}

impl<F: StarkField, const D: usize> AddAssign for Extension<F, D> {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<F: StarkField, const D: usize> Sub for Extension<F, D> {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(array::from_fn(|i| self.0[i] - other.0[i]))
    }
}

impl<F: StarkField, const D: usize> Neg for Extension<F, D> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(self.0.map(Neg::neg))
    }
}

impl<F: StarkField, const D: usize> Zero for Extension<F, D> {
    #[inline]
    fn zero() -> Self {
        Self([F::zero(); D])
    }

    #[inline]
    fn is_zero(&self) -> bool {
        self.0.iter().all(Zero::is_zero)
    }
}

impl<F: StarkField, const D: usize> Default for Extension<F, D> {
    #[inline]
    fn default() -> Self {
        Self::zero()
    }
}

impl<F: StarkField, const D: usize> From<F> for Extension<F, D> {
    #[inline]
    fn from(constant: F) -> Self {
        Self(array::from_fn(|i| if i == 0 { constant } else { F::zero() }))
    }
}
