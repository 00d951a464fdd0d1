//! Fields as the kernels know them.

use provium_core::__private::ExtensionField;
use provium_core::NttField;
use provium_core::hal::FieldKind;
use provium_kernels::KernelName;

/// The field's name in those of kernels.
pub(super) const fn name<F: NttField>() -> &'static str {
    match F::KIND {
        FieldKind::Bls12_381 => "bls12_381",
        _ => F::NAME,
    }
}

/// `kernel` for the extension field `E`. Its base field and degree name it, as in `babybear_x4`.
pub(super) fn of_extension<E: ExtensionField, A>(kernel: KernelName<A>) -> KernelName<A> {
    const DEGREES: [&str; 9] = ["x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8"];
    kernel.of(name::<E::Base>()).of(const { DEGREES[E::DEGREE] })
}

/// The words of `value` as they lie in memory, reduced or not, followed by zeros.
pub(super) fn stored<F: NttField>(value: F) -> [u64; 4] {
    const { assert!(size_of::<F>() <= 32 && align_of::<F>() <= 8) };
    let mut words = [0; 4];
    // SAFETY: the value fits and is aligned, as asserted, and an `Element` has no padding.
    unsafe { words.as_mut_ptr().cast::<F>().write(value) };
    words
}

/// The factor between an element and its stored words: R in Montgomery form, and otherwise 1.
pub(super) fn montgomery_radix<F: NttField>() -> F {
    F::from_limbs(&stored(F::one()))
}

/// The element whose stored words are the integer 1, which is the inverse of that factor.
pub(super) fn montgomery_unit<F: NttField>() -> F {
    const { assert!(size_of::<F>() <= 32 && align_of::<F>() <= 8) };
    let words = [1u64, 0, 0, 0];
    // SAFETY: the value fits and is aligned, as asserted, and any bits are an `Element`.
    unsafe { words.as_ptr().cast::<F>().read() }
}

#[cfg(test)]
mod tests {
    use provium_core::{BabyBear, Bls12_381Fr, Bn254Fr, Goldilocks, KoalaBear};

    use super::*;

    #[test]
    fn each_field_has_its_radix() {
        fn assert_radix<F: NttField>(bits: u64) {
            assert_eq!(montgomery_radix::<F>(), F::from(2).power(bits), "{}", F::NAME);
            assert_eq!(montgomery_radix::<F>() * montgomery_unit(), F::one(), "{}", F::NAME);
        }
        assert_radix::<BabyBear>(32);
        assert_radix::<KoalaBear>(32);
        assert_radix::<Goldilocks>(0);
        assert_radix::<Bn254Fr>(256);
        assert_radix::<Bls12_381Fr>(256);
    }
}
