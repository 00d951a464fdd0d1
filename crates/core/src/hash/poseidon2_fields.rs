//! What each field's Poseidon2 is made of, as in Plonky3: the S-box, and the diagonal of the internal
//! layer.

use crate::{BabyBear, Goldilocks, KoalaBear, NttField};

/// A field that has a [`Poseidon2`](crate::Poseidon2): BabyBear, KoalaBear or Goldilocks.
pub trait Poseidon2Field: NttField {
    /// The widths of its permutations, narrowest first.
    const POSEIDON2_WIDTHS: &'static [usize];

    /// The S-box is this power: the least one that permutes the field.
    #[doc(hidden)]
    const S_BOX_DEGREE: u64;

    /// The internal layer's diagonal at each of the widths, as numerators and denominators.
    #[doc(hidden)]
    const INTERNAL_DIAGONALS: &'static [&'static [(i64, u64)]];

    /// Whether a stored word is the value times 2^32, modulo the order. Otherwise it is the value.
    #[doc(hidden)]
    const IS_MONTY31: bool;

    /// The stored word of the canonical element.
    #[doc(hidden)]
    fn canonical_word(self) -> u64;

    /// The sum of `left[i] * right[i]`, with as few reductions as the field allows.
    #[doc(hidden)]
    #[inline]
    fn sum_of_products<const N: usize>(left: [Self; N], right: [Self; N]) -> Self {
        (1..N).fold(left[0] * right[0], |sum, i| sum + left[i] * right[i])
    }
}

/// The part of the trait that follows from a field's being a [`Monty31`](crate::Monty31).
macro_rules! monty31_words {
    () => {
        const IS_MONTY31: bool = true;

        #[inline]
        fn canonical_word(self) -> u64 {
            (self.word() % Self::MODULUS).into()
        }

        #[inline]
        fn sum_of_products<const N: usize>(left: [Self; N], right: [Self; N]) -> Self {
            Self::dot(left, right)
        }
    };
}

#[rustfmt::skip]
impl Poseidon2Field for BabyBear {
    const POSEIDON2_WIDTHS: &'static [usize] = &[16, 24];
    const S_BOX_DEGREE: u64 = 7;
    const INTERNAL_DIAGONALS: &'static [&'static [(i64, u64)]] = &[
        &[
            (-2, 1), (1, 1), (2, 1), (1, 2), (3, 1), (4, 1), (-1, 2), (-3, 1), (-4, 1),
            (1, 1 << 8), (1, 4), (1, 8), (1, 1 << 27),
            (-1, 1 << 8), (-1, 16), (-1, 1 << 27),
        ],
        &[
            (-2, 1), (1, 1), (2, 1), (1, 2), (3, 1), (4, 1), (-1, 2), (-3, 1), (-4, 1),
            (1, 1 << 8), (1, 4), (1, 8), (1, 16), (1, 1 << 7), (1, 1 << 9), (1, 1 << 27),
            (-1, 1 << 8), (-1, 4), (-1, 8), (-1, 16), (-1, 32), (-1, 64), (-1, 1 << 7), (-1, 1 << 27),
        ],
    ];

    monty31_words!();
}

#[rustfmt::skip]
impl Poseidon2Field for KoalaBear {
    const POSEIDON2_WIDTHS: &'static [usize] = &[16, 24];
    const S_BOX_DEGREE: u64 = 3;
    const INTERNAL_DIAGONALS: &'static [&'static [(i64, u64)]] = &[
        &[
            (-2, 1), (1, 1), (2, 1), (1, 2), (3, 1), (4, 1), (-1, 2), (-3, 1), (-4, 1),
            (1, 1 << 8), (1, 8), (1, 1 << 24),
            (-1, 1 << 8), (-1, 8), (-1, 16), (-1, 1 << 24),
        ],
        &[
            (-2, 1), (1, 1), (2, 1), (1, 2), (3, 1), (4, 1), (-1, 2), (-3, 1), (-4, 1),
            (1, 1 << 8), (1, 4), (1, 8), (1, 16), (1, 32), (1, 64), (1, 1 << 24),
            (-1, 1 << 8), (-1, 8), (-1, 16), (-1, 32), (-1, 64), (-1, 1 << 7), (-1, 1 << 9),
            (-1, 1 << 24),
        ],
    ];

    monty31_words!();
}

#[rustfmt::skip]
impl Poseidon2Field for Goldilocks {
    const POSEIDON2_WIDTHS: &'static [usize] = &[8, 12];
    const S_BOX_DEGREE: u64 = 7;
    const INTERNAL_DIAGONALS: &'static [&'static [(i64, u64)]] = &[
        &[(-2, 1), (1, 1), (2, 1), (1, 2), (3, 1), (-1, 2), (-3, 1), (-4, 1)],
        &[
            (-2, 1), (1, 1), (2, 1), (1, 2), (3, 1), (4, 1), (-1, 2), (-3, 1), (-4, 1),
            (1, 4), (-1, 4), (1, 8),
        ],
    ];
    const IS_MONTY31: bool = false;

    #[inline]
    fn canonical_word(self) -> u64 {
        self.value()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::__private::StarkField;

    fn check<F: Poseidon2Field>() {
        let widths = F::INTERNAL_DIAGONALS.iter().map(|diagonal| diagonal.len());
        assert!(widths.eq(F::POSEIDON2_WIDTHS.iter().copied()));
        let permutes = |&prime: &u64| (F::order() - 1) % prime != 0;
        assert_eq!([2, 3, 5, 7].into_iter().find(permutes), Some(F::S_BOX_DEGREE));
        assert_eq!(F::one().canonical_word() == (1 << 32) % F::order(), F::IS_MONTY31);
    }

    #[test]
    fn each_fields_constants_fit_it() {
        check::<BabyBear>();
        check::<KoalaBear>();
        check::<Goldilocks>();
    }
}
