//! Packed arithmetic in plain Rust, without branches, so that the compiler may vectorise it.

use std::hint::select_unpredictable;

use super::Packed;
use crate::__private::StarkField;
use crate::cpu::lanes::Features;
use crate::cpu::lanes::portable::{Array, Scalar};
use crate::{Goldilocks, Monty31};

/// One lane. The methods are those of [`Packed`].
pub(in crate::cpu) trait PackedScalar: Scalar + StarkField {
    fn tight_product(a: Self::Word, b: Self::Word) -> Self::Word;
    fn divide_by_power_of_two(a: Self::Word, log: u32) -> Self::Word;
}

impl<S: PackedScalar, E: Features, const N: usize> Packed for Array<S, E, N> {
    #[inline(always)]
    fn sum(self, mut a: Self::Vector, b: Self::Vector) -> Self::Vector {
        for i in 0..N {
            a[i] = S::merge(a[i], b[i])[0];
        }
        a
    }

    #[inline(always)]
    fn difference(self, mut a: Self::Vector, b: Self::Vector) -> Self::Vector {
        for i in 0..N {
            a[i] = S::tighten(S::merge(a[i], b[i])[1]);
        }
        a
    }

    #[inline(always)]
    fn product(self, mut a: Self::Vector, b: Self::Vector) -> Self::Vector {
        for i in 0..N {
            a[i] = S::tight_product(a[i], b[i]);
        }
        a
    }

    #[inline(always)]
    fn divide_by_power_of_two(self, mut a: Self::Vector, log: u32) -> Self::Vector {
        for word in &mut a {
            *word = S::divide_by_power_of_two(*word, log);
        }
        a
    }
}

impl<const P: u32> PackedScalar for Monty31<P>
where
    Self: StarkField,
{
    #[inline(always)]
    fn tight_product(a: u32, b: u32) -> u32 {
        let high = |a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32;
        let quotient = a.wrapping_mul(b).wrapping_mul(Self::INVERSE);
        let signed = high(a, b).wrapping_sub(high(quotient, P));
        signed.min(signed.wrapping_add(P))
    }

    #[inline(always)]
    fn divide_by_power_of_two(a: u32, log: u32) -> u32 {
        let mask = (1 << log) - 1;
        let rounded = a.wrapping_add(mask);
        (rounded >> log).wrapping_add((mask & !rounded).wrapping_mul(P >> log))
    }
}

impl PackedScalar for Goldilocks {
    #[inline(always)]
    fn tight_product(a: u64, b: u64) -> u64 {
        // 2^64 = 2^32 − 1 and 2^96 = −1.
        let (low, high) = a.carrying_mul(b, 0);
        let folded = u64::from(high as u32) * u64::from(u32::MAX);
        let [_, lower] = Self::split(low, high >> 32);
        Self::tighten(Self::split(lower, folded)[0])
    }

    #[inline(always)]
    fn divide_by_power_of_two(a: u64, log: u32) -> u64 {
        let half = Self::MODULUS.div_ceil(2);
        (0..log).fold(a, |a, _| (a >> 1) + select_unpredictable(a & 1 == 1, half, 0))
    }
}
