use std::array;
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::LazyLock;

use num_traits::{One, Zero};

use crate::{Element, KoalaBear, NttField};

const P: u32 = KoalaBear::MODULUS;

/// The images of 1, z, ..., z^6 under a ↦ a^p, and under a ↦ a^(p^2).
static FROBENIUS: LazyLock<[[Septic; 7]; 2]> = LazyLock::new(|| {
    let z = Septic([0, 1, 0, 0, 0, 0, 0].map(KoalaBear::new));
    [z.power(P), z.power(P).power(P)].map(|image| array::from_fn(|i| image.power(i as u32)))
});

/// An element of KoalaBear\[z\] / (z^7 − 3z − 5): the coefficients of 1, z, ..., z^6.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Septic(pub [KoalaBear; 7]);

// SAFETY: a transparent array of elements.
unsafe impl Element for Septic {}

impl Septic {
    /// The multiplicative inverse, or `None` for zero.
    pub fn reciprocal(self) -> Option<Self> {
        let (cofactor, norm) = self.norm();
        Some(cofactor * norm.reciprocal()?)
    }

    /// One of the two square roots, or `None` if there is none.
    pub fn sqrt(self) -> Option<Self> {
        if self.is_zero() {
            return Some(self);
        }
        let scale = reciprocal_root(self.norm().1)?;
        // With w = a^((p + 1) / 2), the square of a·w^(p + p^3 + p^5) is a times its norm.
        let w = self.power(P.div_ceil(2));
        Some(w.alternate_conjugates().frobenius(1) * self * scale)
    }

    /// The product of the six other conjugates, and that of all seven.
    fn norm(self) -> (Self, KoalaBear) {
        let cofactor = (self * self.frobenius(1)).alternate_conjugates().frobenius(1);
        (cofactor, (self * cofactor).0[0])
    }

    /// a·a^(p^2)·a^(p^4).
    fn alternate_conjugates(self) -> Self {
        (self.frobenius(2) * self).frobenius(2) * self
    }

    /// a^(p^`times`), for `times` of 1 or 2.
    fn frobenius(self, times: usize) -> Self {
        let images = &FROBENIUS[times - 1];
        Self(array::from_fn(|j| reduce((0..7).map(|i| wide(self.0[i], images[i].0[j])).sum())))
    }

    fn power(self, exponent: u32) -> Self {
        let Some(top) = exponent.checked_ilog2() else { return Self::one() };
        (0..top).rev().fold(self, |power, bit| {
            if exponent >> bit & 1 == 1 { power * power * self } else { power * power }
        })
    }
}

/// The product of two stored words.
#[inline]
fn wide(a: KoalaBear, b: KoalaBear) -> u128 {
    (u64::from(a.word()) * u64::from(b.word())).into()
}

/// The element that a sum of [`wide`] products stands for. The sum must be below 2^95.
#[inline]
fn reduce(sum: u128) -> KoalaBear {
    let multiple = u64::from((sum as u32).wrapping_mul(P - 2)) * u64::from(P);
    let quotient = ((sum + u128::from(multiple)) >> 32) as u64;
    KoalaBear::from_word((quotient % u64::from(P)) as u32)
}

/// 1/s for an s whose square is `a`, by Tonelli and Shanks' method.
fn reciprocal_root(a: KoalaBear) -> Option<KoalaBear> {
    // Throughout, root²·a = error, and the order of `error` is less than that of `unit`.
    let mut root = a.power(u64::from(P >> (KoalaBear::ADICITY + 1)));
    let mut error = root * root * a;
    let mut unit = KoalaBear::TOP_ROOT;
    let mut log_unit = KoalaBear::ADICITY;
    while !error.is_one() {
        let squares = std::iter::successors(Some(error), |&power| Some(power * power));
        let log_error = squares.take(log_unit as usize).position(|power| power.is_one())? as u32;
        let correction = (log_error + 1..log_unit).fold(unit, |power, _| power * power);
        (unit, log_unit) = (correction * correction, log_error);
        root *= correction;
        error *= unit;
    }
    Some(root)
}

impl Add for Septic {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(array::from_fn(|i| self.0[i] + other.0[i]))
    }
}

impl Sub for Septic {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(array::from_fn(|i| self.0[i] - other.0[i]))
    }
}

impl Neg for Septic {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(self.0.map(Neg::neg))
    }
}

impl Mul for Septic {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let mut terms = [0; 14];
        for i in 0..7 {
            for j in 0..7 {
                terms[i + j] += wide(self.0[i], other.0[j]);
            }
        }
        Self(array::from_fn(|k| {
            reduce(terms[k] + 5 * terms[k + 7] + if k > 0 { 3 * terms[k + 6] } else { 0 })
        }))
    }
}

impl Mul<KoalaBear> for Septic {
    type Output = Self;

    #[inline]
    fn mul(self, scalar: KoalaBear) -> Self {
        Self(self.0.map(|coefficient| coefficient * scalar))
    }
}

impl Zero for Septic {
    fn zero() -> Self {
        Self::default()
    }

    fn is_zero(&self) -> bool {
        *self == Self::zero()
    }
}

impl One for Septic {
    fn one() -> Self {
        Self([1, 0, 0, 0, 0, 0, 0].map(KoalaBear::new))
    }
}
