use std::hash::{Hash, Hasher};
use std::ops::{Add, Mul, Sub};

use num_traits::Zero;

use super::{FieldKind, NttField, derive_field_traits, sealed};
use crate::Element;

/// The field of order 2^64 − 2^32 + 1.
///
/// As in Plonky3, an element is any `u64`: words of p and above stand for their residue, and compare
/// equal to it. Every result that Provium computes is below p.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Goldilocks(u64);

/// 2^64 modulo p.
const WRAP: u64 = (1 << 32) - 1;

impl Goldilocks {
    /// The order of the field.
    pub const MODULUS: u64 = WRAP.wrapping_neg();

    /// The element stored as exactly `word`, which may be p or more.
    #[inline]
    pub const fn new(word: u64) -> Self {
        Self(word)
    }

    /// The canonical value, below p.
    #[inline]
    pub const fn value(self) -> u64 {
        if self.0 >= Self::MODULUS { self.0 - Self::MODULUS } else { self.0 }
    }

    /// The stored word.
    #[inline]
    pub const fn word(self) -> u64 {
        self.0
    }
}

impl Add for Goldilocks {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let negated = Self::MODULUS.wrapping_sub(other.value());
        let (difference, borrowed) = self.value().overflowing_sub(negated);
        Self(if borrowed { difference.wrapping_sub(WRAP) } else { difference })
    }
}

impl Sub for Goldilocks {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        let (difference, borrowed) = self.value().overflowing_sub(other.value());
        Self(if borrowed { difference.wrapping_sub(WRAP) } else { difference })
    }
}

impl Mul for Goldilocks {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        // 2^64 = 2^32 − 1 and 2^96 = −1.
        let wide = u128::from(self.0) * u128::from(other.0);
        let (low, high) = (wide as u64, (wide >> 64) as u64);
        Self(low) - Self(high >> 32) + Self(u64::from(high as u32) * WRAP)
    }
}

impl PartialEq for Goldilocks {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.value()
    }
}

impl Eq for Goldilocks {}

impl Hash for Goldilocks {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value().hash(state);
    }
}

impl From<u64> for Goldilocks {
    #[inline]
    fn from(value: u64) -> Self {
        Self(Self(value).value())
    }
}

derive_field_traits!([] Goldilocks);

// SAFETY: a transparent `u64`, of which every value is an element.
unsafe impl Element for Goldilocks {}

impl sealed::Sealed for Goldilocks {}

impl NttField for Goldilocks {
    type Integer = u64;

    const KIND: FieldKind = FieldKind::Goldilocks;
    const NAME: &'static str = "goldilocks";
    const ADICITY: u32 = 32;
    const TOP_ROOT: Self = Self(0x1856_29dc_da58_878c);
    const COSET_SHIFT: Self = Self(7);

    fn to_limbs(self) -> [u64; 4] {
        [self.value(), 0, 0, 0]
    }

    fn reciprocal(self) -> Option<Self> {
        (!self.is_zero()).then(|| self.power(Self::MODULUS - 2))
    }
}
