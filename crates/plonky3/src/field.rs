//! Plonky3's fields, seen as Provium's without a copy.

use p3_field::extension::BinomialExtensionField;
use p3_field::{ExtensionField, PrimeField64, TwoAdicField};
use provium::{Poseidon2, Poseidon2Field, Result};

mod sealed {
    pub trait Sealed: Sized {
        /// The constants of the full and the partial rounds of Plonky3's default permutations, by width.
        #[doc(hidden)]
        fn default_constants() -> Vec<(usize, Vec<Self>, Vec<Self>)>;
    }
}

/// A Plonky3 field that Provium has too: BabyBear, KoalaBear or Goldilocks. The trait is sealed.
///
/// ```
/// use p3_koala_bear::KoalaBear;
/// use provium_plonky3::Plonky3Field;
///
/// let cells = [KoalaBear::new(7); 4];
/// assert_eq!(KoalaBear::as_native(&cells), [provium::KoalaBear::new(7); 4]);
/// ```
pub trait Plonky3Field: TwoAdicField + PrimeField64 + sealed::Sealed {
    /// Provium's type for the field. It stores each element as the same word.
    type Native: Poseidon2Field;

    /// The usual extension field for challenges: the binomial one of degree 4, or 2 for Goldilocks.
    type Challenge: ExtensionField<Self> + TwoAdicField;

    /// Provium's type for that.
    #[doc(hidden)]
    type NativeChallenge: provium_stark::ExtensionField<Base = Self::Native>;

    /// The same elements as Provium's type.
    fn as_native(elements: &[Self]) -> &[Self::Native];

    /// The same elements as Provium's type, for writing.
    fn as_native_mut(elements: &mut [Self]) -> &mut [Self::Native];

    /// The same element as Provium's type.
    fn to_native(self) -> Self::Native {
        Self::as_native(&[self])[0]
    }

    /// The same element as Plonky3's type.
    fn from_native(element: Self::Native) -> Self {
        let mut same = [Self::ZERO];
        Self::as_native_mut(&mut same)[0] = element;
        same[0]
    }
}

/// The same elements as Plonky3's type, in the same memory.
pub(crate) fn from_native_vec<F: Plonky3Field>(elements: Vec<F::Native>) -> Vec<F> {
    let mut elements = std::mem::ManuallyDrop::new(elements);
    // SAFETY: the vector is given up, and the types have one size and alignment. Their words are as in
    // `from_native_slice`.
    unsafe {
        Vec::from_raw_parts(elements.as_mut_ptr().cast(), elements.len(), elements.capacity())
    }
}

/// The same elements as Plonky3's type.
pub(crate) fn from_native_slice<F: Plonky3Field>(elements: &[F::Native]) -> &[F] {
    // SAFETY: both types are transparent wrappers of the same integer. With a word that is not reduced,
    // Plonky3 computes wrong sums but does not index.
    unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), elements.len()) }
}

/// Plonky3's default permutations, such as `default_koalabear_poseidon2_16`.
pub(crate) fn default_permutations<F: Plonky3Field>() -> Result<Vec<Poseidon2<F::Native>>> {
    let new = |(width, full, partial): (usize, Vec<F>, Vec<F>)| {
        Poseidon2::new(width, F::as_native(&full), F::as_native(&partial))
    };
    F::default_constants().into_iter().map(new).collect()
}

macro_rules! plonky3_field {
    ($theirs:ty, $ours:ty, $degree:literal, $(($first:expr, $partial:expr, $last:expr)),+) => {
        const _: () = assert!(size_of::<$theirs>() == size_of::<$ours>());
        const _: () = assert!(align_of::<$theirs>() == align_of::<$ours>());

        impl sealed::Sealed for $theirs {
            fn default_constants() -> Vec<(usize, Vec<Self>, Vec<Self>)> {
                vec![$(($first[0].len(), [$first, $last].concat().concat(), $partial.to_vec())),+]
            }
        }

        impl Plonky3Field for $theirs {
            type Native = $ours;
            type Challenge = BinomialExtensionField<Self, $degree>;
            type NativeChallenge = provium_stark::Extension<$ours, $degree>;

            fn as_native(elements: &[Self]) -> &[$ours] {
                // SAFETY: both types are transparent wrappers of the same integer.
                unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), elements.len()) }
            }

            fn as_native_mut(elements: &mut [Self]) -> &mut [$ours] {
                // SAFETY: as above. A buffer can hand out a word that is not reduced, with which
                // Plonky3 computes wrong sums but does not index.
                unsafe { std::slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), elements.len()) }
            }
        }
    };
}

plonky3_field!(
    p3_baby_bear::BabyBear,
    provium::BabyBear,
    4,
    (
        p3_baby_bear::BABYBEAR_POSEIDON2_RC_16_EXTERNAL_INITIAL,
        p3_baby_bear::BABYBEAR_POSEIDON2_RC_16_INTERNAL,
        p3_baby_bear::BABYBEAR_POSEIDON2_RC_16_EXTERNAL_FINAL
    ),
    (
        p3_baby_bear::BABYBEAR_POSEIDON2_RC_24_EXTERNAL_INITIAL,
        p3_baby_bear::BABYBEAR_POSEIDON2_RC_24_INTERNAL,
        p3_baby_bear::BABYBEAR_POSEIDON2_RC_24_EXTERNAL_FINAL
    )
);
plonky3_field!(
    p3_koala_bear::KoalaBear,
    provium::KoalaBear,
    4,
    (
        p3_koala_bear::KOALABEAR_POSEIDON2_RC_16_EXTERNAL_INITIAL,
        p3_koala_bear::KOALABEAR_POSEIDON2_RC_16_INTERNAL,
        p3_koala_bear::KOALABEAR_POSEIDON2_RC_16_EXTERNAL_FINAL
    ),
    (
        p3_koala_bear::KOALABEAR_POSEIDON2_RC_24_EXTERNAL_INITIAL,
        p3_koala_bear::KOALABEAR_POSEIDON2_RC_24_INTERNAL,
        p3_koala_bear::KOALABEAR_POSEIDON2_RC_24_EXTERNAL_FINAL
    )
);
plonky3_field!(
    p3_goldilocks::Goldilocks,
    provium::Goldilocks,
    2,
    (
        p3_goldilocks::GOLDILOCKS_POSEIDON2_RC_8_EXTERNAL_INITIAL,
        p3_goldilocks::GOLDILOCKS_POSEIDON2_RC_8_INTERNAL,
        p3_goldilocks::GOLDILOCKS_POSEIDON2_RC_8_EXTERNAL_FINAL
    ),
    (
        p3_goldilocks::GOLDILOCKS_POSEIDON2_RC_12_EXTERNAL_INITIAL,
        p3_goldilocks::GOLDILOCKS_POSEIDON2_RC_12_INTERNAL,
        p3_goldilocks::GOLDILOCKS_POSEIDON2_RC_12_EXTERNAL_FINAL
    )
);

#[cfg(test)]
mod tests {
    use provium::NttField;

    use super::*;

    fn check_conventions<F: Plonky3Field>() {
        for value in [0, 1, 2, 0x7800_0000, u64::MAX] {
            assert_eq!(F::from_u64(value).to_native(), F::Native::from(value));
        }
        assert_eq!(F::TWO_ADICITY as u32, F::Native::ADICITY);
        assert_eq!(F::GENERATOR.to_native(), F::Native::COSET_SHIFT);
        for bits in 0..=F::TWO_ADICITY {
            let root = F::Native::TOP_ROOT.power(1 << (F::TWO_ADICITY - bits));
            assert_eq!(F::two_adic_generator(bits).to_native(), root);
        }
    }

    #[test]
    fn words_and_roots_are_plonky3s() {
        check_conventions::<p3_baby_bear::BabyBear>();
        check_conventions::<p3_koala_bear::KoalaBear>();
        check_conventions::<p3_goldilocks::Goldilocks>();
    }
}
