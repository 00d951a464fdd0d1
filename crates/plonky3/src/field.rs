//! Plonky3's fields, seen as Provium's without a copy.

use p3_field::TwoAdicField;
use provium::NttField;

mod sealed {
    pub trait Sealed {}
}

/// A Plonky3 field that Provium has too: BabyBear, KoalaBear or Goldilocks.
pub trait Plonky3Field: TwoAdicField + sealed::Sealed {
    /// Provium's type for the field. It stores each element as the same word.
    type Native: NttField;

    /// The same elements as Provium's type.
    fn as_native(elements: &[Self]) -> &[Self::Native];

    /// The same elements as Provium's type, for writing.
    fn as_native_mut(elements: &mut [Self]) -> &mut [Self::Native];

    /// The same element as Provium's type.
    fn to_native(self) -> Self::Native {
        Self::as_native(&[self])[0]
    }
}

macro_rules! same_words {
    ($theirs:ty, $ours:ty) => {
        const _: () = assert!(size_of::<$theirs>() == size_of::<$ours>());
        const _: () = assert!(align_of::<$theirs>() == align_of::<$ours>());

        impl sealed::Sealed for $theirs {}

        impl Plonky3Field for $theirs {
            type Native = $ours;

            fn as_native(elements: &[Self]) -> &[$ours] {
                // SAFETY: both types are transparent wrappers of the same integer.
                unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), elements.len()) }
            }

            fn as_native_mut(elements: &mut [Self]) -> &mut [$ours] {
                let (start, len) = (elements.as_mut_ptr(), elements.len());
                // SAFETY: as above, and both types keep their words in the same range.
                unsafe { std::slice::from_raw_parts_mut(start.cast(), len) }
            }
        }
    };
}

same_words!(p3_baby_bear::BabyBear, provium::BabyBear);
same_words!(p3_koala_bear::KoalaBear, provium::KoalaBear);
same_words!(p3_goldilocks::Goldilocks, provium::Goldilocks);

#[cfg(test)]
mod tests {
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
