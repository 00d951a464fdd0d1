//! Fields as the kernels know them.

use provium_core::NttField;
use provium_core::hal::FieldKind;

use crate::kernels::Family;

/// The field's name in those of kernels and of their files.
pub(super) const fn name<F: NttField>() -> &'static str {
    match F::KIND {
        FieldKind::Bls12_381 => "bls12_381",
        _ => F::NAME,
    }
}

/// The field's kernels in a folder that has a file for each field.
pub(super) const fn family<F: NttField>(folder: &'static str) -> Family {
    Family::new(folder, name::<F>(), name::<F>())
}

/// The words of `value` as they lie in memory, reduced or not, followed by zeros.
pub(super) fn stored<F: NttField>(value: F) -> [u64; 4] {
    const { assert!(size_of::<F>() <= 32 && align_of::<F>() <= 8) };
    let mut words = [0; 4];
    // SAFETY: the value fits and is aligned, as asserted, and an `Element` has no padding.
    unsafe { words.as_mut_ptr().cast::<F>().write(value) };
    words
}
