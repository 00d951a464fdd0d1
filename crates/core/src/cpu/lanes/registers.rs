//! Integer vector registers, over which the small fields' lanes are written once.

use super::{Features, MAX_WIDTH};
use crate::Element;

/// Wrapping arithmetic on a register of 32-bit or 64-bit unsigned lanes.
///
/// # Safety
///
/// `Register` must be plain bits, aligned to at most 64.
pub(in crate::cpu) unsafe trait Registers: Features {
    type Register: Copy;

    /// The whole 32-bit words at the start of `from`, with zeros if there are too few.
    fn load<T: Element>(self, from: &[T]) -> Self::Register;
    /// Writes as many whole 32-bit words as fit.
    fn store<T: Element>(self, a: Self::Register, to: &mut [T]);
    /// Like `store`, but past the caches if `to` is one aligned register.
    ///
    /// # Safety
    ///
    /// As for [`Lanes::stream`](super::Lanes::stream).
    unsafe fn stream<T: Element>(self, a: Self::Register, to: &mut [T]);

    fn splat32(self, word: u32) -> Self::Register;
    fn add32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sub32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn min32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn mul32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn shift_right32(self, a: Self::Register, bits: u32) -> Self::Register;

    /// The bits of `a` that are clear in `b`.
    fn without(self, a: Self::Register, b: Self::Register) -> Self::Register;

    fn splat64(self, word: u64) -> Self::Register;
    fn add64(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sub64(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn shift_right64(self, a: Self::Register, bits: u32) -> Self::Register;
    /// a + b, less `modulus` where that carries.
    fn add64_folding(
        self,
        a: Self::Register,
        b: Self::Register,
        modulus: Self::Register,
    ) -> Self::Register;
    /// a − b, plus `modulus` where that borrows.
    fn sub64_folding(
        self,
        a: Self::Register,
        b: Self::Register,
        modulus: Self::Register,
    ) -> Self::Register;

    /// The 64-bit products of the low halves of the 64-bit lanes.
    fn mul_halves(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// The same, for halves with a sign.
    fn mul_signed_halves(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// The low half of each 64-bit lane.
    fn low_halves(self, a: Self::Register) -> Self::Register;
    /// Each 64-bit lane shifted down by 32 bits.
    fn high_halves(self, a: Self::Register) -> Self::Register;
    /// Each 64-bit lane shifted up by 32 bits.
    fn raise_halves(self, a: Self::Register) -> Self::Register;
    /// The high half of each 64-bit lane in both of its halves.
    fn repeat_high_halves(self, a: Self::Register) -> Self::Register;

    /// Cuts both registers into pieces of `BYTES`, and swaps the odd pieces of `a` with the even
    /// pieces of `b`.
    fn exchange<const BYTES: usize>(
        self,
        a: Self::Register,
        b: Self::Register,
    ) -> [Self::Register; 2];

    /// Transposes the square of lanes of `LANE` bytes that the first registers hold.
    #[inline(always)]
    fn transpose<const LANE: usize>(self, square: &mut [Self::Register; MAX_WIDTH]) {
        transpose_pieces::<Self, LANE, 4>(self, square);
        transpose_pieces::<Self, LANE, 8>(self, square);
        transpose_pieces::<Self, LANE, 16>(self, square);
        transpose_pieces::<Self, LANE, 32>(self, square);
    }
}

/// Transposes each two-by-two arrangement of blocks that are `BYTES` wide.
#[inline(always)]
fn transpose_pieces<R: Registers, const LANE: usize, const BYTES: usize>(
    registers: R,
    square: &mut [R::Register; MAX_WIDTH],
) {
    if BYTES < LANE || BYTES >= size_of::<R::Register>() {
        return;
    }
    let distance = BYTES / LANE;
    for pair in 0..size_of::<R::Register>() / LANE / 2 {
        let i = pair + (pair & !(distance - 1));
        [square[i], square[i + distance]] =
            registers.exchange::<BYTES>(square[i], square[i + distance]);
    }
}

/// Defines methods whose bodies are intrinsics that touch no memory.
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $body:block)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> Self::Register {
            // SAFETY: `self` proves that the processor has the instructions.
            unsafe { $body }
        }
    )*};
}
pub(super) use intrinsics;

/// Defines a product of the low halves of 64-bit lanes. The optimiser would be free to turn the
/// intrinsic into a slower 64-bit product.
macro_rules! multiplier {
    ($name:ident, $instruction:literal, $feature:literal, $register:ty, $class:ident) => {
        #[inline]
        #[target_feature(enable = $feature)]
        fn $name(a: $register, b: $register) -> $register {
            let product;
            // SAFETY: the instruction is part of the feature, and touches only these registers.
            unsafe {
                std::arch::asm!(
                    concat!($instruction, " {}, {}, {}"),
                    lateout($class) product, in($class) a, in($class) b,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            product
        }
    };
}
pub(super) use multiplier;

/// Implements [`Features`] for a type whose values prove that the processor has `$features`.
macro_rules! features {
    ($proof:ty, $features:literal) => {
        impl super::Features for $proof {
            #[inline(always)]
            fn enter<R>(self, work: impl FnOnce() -> R) -> R {
                #[target_feature(enable = $features)]
                fn enabled<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }
                // SAFETY: `self` proves that the processor has the instructions.
                unsafe { enabled(work) }
            }

            #[inline(always)]
            fn prefetch(self, address: *const u8) {
                // SAFETY: a prefetch cannot fault.
                unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
            }
        }
    };
}
pub(super) use features;
