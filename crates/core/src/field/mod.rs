//! The five prime fields, and the extension fields of STARKs.

mod arkworks;
mod extension;
mod goldilocks;
mod monty31;

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::iter;
use std::ops::{AddAssign, MulAssign, Neg, Sub, SubAssign};

use num_traits::{One, Zero};

pub use arkworks::{Bls12_381Fr, Bn254Fr};
pub use extension::{Extension, ExtensionField, StarkField};
pub use goldilocks::Goldilocks;
pub use monty31::{BabyBear, KoalaBear, Monty31};

use crate::Element;

/// Names a field at run time, so that a backend can dispatch without being generic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FieldKind {
    /// [`BabyBear`].
    BabyBear,
    /// [`KoalaBear`].
    KoalaBear,
    /// [`Goldilocks`].
    Goldilocks,
    /// [`Bn254Fr`].
    Bn254,
    /// [`Bls12_381Fr`].
    Bls12_381,
}

mod sealed {
    pub trait Sealed {}
}

/// A prime field that Provium transforms.
///
/// The trait is sealed, since backends carry code for each field. Its items are named apart from
/// those of arkworks' and Plonky3's field traits, so that all of them can be in scope at once.
pub trait NttField:
    sealed::Sealed
    + Element
    + Default
    + Eq
    + Hash
    + Debug
    + Display
    + From<u64>
    + Zero
    + One
    + Sub<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + iter::Sum
    + iter::Product
{
    /// An unsigned integer as large as an element: `u32`, `u64`, or `[u64; 4]` with the least
    /// significant limb first.
    type Integer: Element + Default + Eq + Debug;

    /// Which field this is.
    const KIND: FieldKind;
    /// The name in messages, benchmarks and vector files, such as `babybear`.
    const NAME: &'static str;
    /// The base-2 logarithm of the longest transform.
    const ADICITY: u32;
    /// The default root of unity of order 2^[`ADICITY`](Self::ADICITY), as Plonky3 and arkworks
    /// choose it.
    const TOP_ROOT: Self;
    /// The generator of the multiplicative group that provers use as a coset shift.
    const COSET_SHIFT: Self;

    /// The canonical value as 64-bit limbs, least significant first.
    fn to_limbs(self) -> [u64; 4];

    /// The multiplicative inverse, or `None` for zero.
    fn reciprocal(self) -> Option<Self>;

    /// The default root of unity of order 2^`log_order`, or `None` past [`ADICITY`](Self::ADICITY).
    fn root_of_unity(log_order: u32) -> Option<Self> {
        Some(Self::TOP_ROOT.power(1 << Self::ADICITY.checked_sub(log_order)?))
    }

    /// The integer with these 64-bit limbs, least significant first, reduced into the field.
    fn from_limbs(limbs: &[u64]) -> Self {
        let radix = Self::from(u64::MAX) + Self::one();
        limbs.iter().rev().fold(Self::zero(), |high, &limb| high * radix + Self::from(limb))
    }

    /// `self` to the power of `exponent`.
    fn power(self, exponent: u64) -> Self {
        (0..u64::BITS - exponent.leading_zeros()).rev().fold(Self::one(), |result, bit| {
            if exponent >> bit & 1 == 1 { result * result * self } else { result * result }
        })
    }
}

/// `value` in its canonical form, whatever bits it holds. Only that form compares as it should.
pub(crate) fn reduced<F: NttField>(value: F) -> F {
    // arkworks' product drops a carry unless its left operand is reduced.
    F::one() * value
}

/// Says what is wrong with `root`, unless it generates the largest two-adic subgroup.
pub(crate) fn check_top_root<F: NttField>(root: F) -> Result<(), String> {
    let adicity = F::ADICITY;
    let field = F::NAME;
    if root == F::TOP_ROOT || root.power(1 << (adicity - 1)) == -F::one() {
        return Ok(());
    }
    Err(format!(
        "the root {root} does not have order 2^{adicity}; pass a generator of the largest two-adic \
         subgroup of {field}, whatever the length"
    ))
}

/// Derives the traits that follow from a small field's `+`, `-`, `*`, `new` and `value`.
macro_rules! derive_field_traits {
    ([$($generics:tt)*] $field:ty) => {
        impl<$($generics)*> std::ops::AddAssign for $field {
            #[inline]
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl<$($generics)*> std::ops::SubAssign for $field {
            #[inline]
            fn sub_assign(&mut self, other: Self) {
                *self = *self - other;
            }
        }

        impl<$($generics)*> std::ops::MulAssign for $field {
            #[inline]
            fn mul_assign(&mut self, other: Self) {
                *self = *self * other;
            }
        }

        impl<$($generics)*> std::ops::Neg for $field {
            type Output = Self;

            #[inline]
            fn neg(self) -> Self {
                Self::new(0) - self
            }
        }

        impl<$($generics)*> std::iter::Sum for $field {
            fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
                terms.fold(Self::new(0), |sum, term| sum + term)
            }
        }

        impl<$($generics)*> std::iter::Product for $field {
            fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
                factors.fold(Self::new(1), |product, factor| product * factor)
            }
        }

        impl<$($generics)*> num_traits::Zero for $field {
            #[inline]
            fn zero() -> Self {
                const { Self::new(0) }
            }

            #[inline]
            fn is_zero(&self) -> bool {
                *self == Self::zero()
            }
        }

        impl<$($generics)*> num_traits::One for $field {
            #[inline]
            fn one() -> Self {
                const { Self::new(1) }
            }
        }

        impl<$($generics)*> std::fmt::Display for $field {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&self.value(), f)
            }
        }

        impl<$($generics)*> std::fmt::Debug for $field {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&self.value(), f)
            }
        }
    };
}
use derive_field_traits;

#[cfg(test)]
mod extension_tests;
#[cfg(test)]
mod tests;
