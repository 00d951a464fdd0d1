use std::ops::{Add, Mul, Sub};

use num_traits::Zero;

use super::{FieldKind, NttField, derive_field_traits, reduced, sealed};
use crate::Element;

/// The field of order 15·2^27 + 1.
pub type BabyBear = Monty31<0x7800_0001>;

/// The field of order 127·2^24 + 1.
pub type KoalaBear = Monty31<0x7f00_0001>;

/// An element of a 31-bit prime field, stored as Plonky3 stores it: one word below `P` that holds
/// the value times 2^32. Use it through [`BabyBear`] and [`KoalaBear`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Monty31<const P: u32>(u32);

impl<const P: u32> Monty31<P> {
    /// The order of the field.
    pub const MODULUS: u32 = P;

    /// 1/P modulo 2^32. P − 1 is a multiple of 2^16, so its square vanishes.
    pub(crate) const INVERSE: u32 = {
        assert!(P < 1 << 31 && P % (1 << 16) == 1);
        2u32.wrapping_sub(P)
    };

    /// The element `value` modulo `P`.
    #[inline]
    pub const fn new(value: u32) -> Self {
        Self((((value as u64) << 32) % P as u64) as u32)
    }

    /// The canonical value, below `P`.
    #[inline]
    pub const fn value(self) -> u32 {
        Self::reduce(self.0 as u64).0
    }

    /// The element whose stored Montgomery word is `word` modulo `P`.
    #[inline]
    pub const fn from_word(word: u32) -> Self {
        Self(word % P)
    }

    /// The stored Montgomery word.
    #[inline]
    pub const fn word(self) -> u32 {
        self.0
    }

    /// `wide` / 2^32, for `wide` below P·2^32.
    #[inline]
    pub(crate) const fn reduce(wide: u64) -> Self {
        let multiple = (wide as u32).wrapping_mul(Self::INVERSE) as u64 * P as u64;
        let (difference, borrowed) = wide.overflowing_sub(multiple);
        let high = (difference >> 32) as u32;
        Self(if borrowed { high.wrapping_add(P) } else { high })
    }

    /// The sum of `left[i] * right[i]`, reduced once for every four products.
    #[inline]
    pub(crate) fn dot<const N: usize>(left: [Self; N], right: [Self; N]) -> Self {
        let product = |i: usize| u64::from(left[i].0) * u64::from(right[i].0);
        let four_from = |first: usize| {
            // Four products are below 4P², and so below 2P·2^32.
            let wide = (first..N.min(first + 4)).map(product).fold(0, u64::wrapping_add);
            Self::reduce(wide.min(wide.wrapping_sub(u64::from(P) << 32)))
        };
        (1..N.div_ceil(4)).fold(four_from(0), |sum, group| sum + four_from(4 * group))
    }

    fn invert(self) -> Option<Self>
    where
        Self: NttField,
    {
        (!reduced(self).is_zero()).then(|| self.power(u64::from(P) - 2))
    }
}

impl<const P: u32> Add for Monty31<P> {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let sum = self.0.wrapping_add(other.0);
        Self(sum.min(sum.wrapping_sub(P)))
    }
}

impl<const P: u32> Sub for Monty31<P> {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        let difference = self.0.wrapping_sub(other.0);
        Self(difference.min(difference.wrapping_add(P)))
    }
}

impl<const P: u32> Mul for Monty31<P> {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        Self::reduce(u64::from(self.0) * u64::from(other.0))
    }
}

impl<const P: u32> From<u64> for Monty31<P> {
    #[inline]
    fn from(value: u64) -> Self {
        Self::new((value % u64::from(P)) as u32)
    }
}

derive_field_traits!([const P: u32] Monty31<P>);

// SAFETY: a transparent `u32`. A word of P or more gives wrong sums, but nothing indexes with it.
unsafe impl<const P: u32> Element for Monty31<P> {}

impl<const P: u32> sealed::Sealed for Monty31<P> {}

impl NttField for BabyBear {
    type Integer = u32;

    const KIND: FieldKind = FieldKind::BabyBear;
    const NAME: &'static str = "babybear";
    const ADICITY: u32 = 27;
    const TOP_ROOT: Self = Self::new(0x1a42_7a41);
    const COSET_SHIFT: Self = Self::new(31);

    #[inline]
    fn to_limbs(self) -> [u64; 4] {
        [self.value().into(), 0, 0, 0]
    }

    fn reciprocal(self) -> Option<Self> {
        self.invert()
    }
}

impl NttField for KoalaBear {
    type Integer = u32;

    const KIND: FieldKind = FieldKind::KoalaBear;
    const NAME: &'static str = "koalabear";
    const ADICITY: u32 = 24;
    const TOP_ROOT: Self = Self::new(0x6ac4_9f88);
    const COSET_SHIFT: Self = Self::new(3);

    #[inline]
    fn to_limbs(self) -> [u64; 4] {
        [self.value().into(), 0, 0, 0]
    }

    fn reciprocal(self) -> Option<Self> {
        self.invert()
    }
}
