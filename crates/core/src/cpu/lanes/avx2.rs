//! The 256-bit registers of AVX2.

use std::arch::x86_64::*;

use super::registers::{Registers, features, intrinsics, multiplier};
use crate::{Element, Simd};

/// Proof of [`Simd::Avx2`].
#[derive(Clone, Copy)]
pub(super) struct Avx2(());

impl Avx2 {
    pub(super) fn new(simd: Simd) -> Option<Self> {
        (simd != Simd::Portable && Simd::Avx2.is_available()).then_some(Self(()))
    }
}

features!(Avx2, "avx2,bmi2,adx");

multiplier!(mul_halves, "vpmuludq", "avx2", __m256i, ymm_reg);
multiplier!(mul_signed_halves, "vpmuldq", "avx2", __m256i, ymm_reg);

/// All ones in the 64-bit lanes where a < b. AVX2 compares only signed numbers.
#[inline]
#[target_feature(enable = "avx2")]
fn below(a: __m256i, b: __m256i) -> __m256i {
    let sign = _mm256_set1_epi64x(i64::MIN);
    _mm256_cmpgt_epi64(_mm256_xor_si256(b, sign), _mm256_xor_si256(a, sign))
}

/// All ones in the first `words` 32-bit lanes.
#[inline]
#[target_feature(enable = "avx2")]
fn first(words: usize) -> __m256i {
    _mm256_cmpgt_epi32(_mm256_set1_epi32(words as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
}

// SAFETY: `__m256i` is 32 bytes of plain bits.
unsafe impl Registers for Avx2 {
    type Register = __m256i;

    #[inline(always)]
    fn load<T: Element>(self, from: &[T]) -> __m256i {
        // SAFETY: `self` proves AVX2, and only words inside `from`, which has no padding, are read.
        unsafe {
            match size_of_val(from) / 4 {
                0 => _mm256_setzero_si256(),
                8.. => _mm256_loadu_si256(from.as_ptr().cast()),
                words => _mm256_maskload_epi32(from.as_ptr().cast(), first(words)),
            }
        }
    }

    #[inline(always)]
    fn store<T: Element>(self, a: __m256i, to: &mut [T]) {
        // SAFETY: `self` proves AVX2, only words inside `to` are written, and any bits are a `T`.
        unsafe {
            match size_of_val(to) / 4 {
                0 => {}
                8.. => _mm256_storeu_si256(to.as_mut_ptr().cast(), a),
                words => _mm256_maskstore_epi32(to.as_mut_ptr().cast(), first(words), a),
            }
        }
    }

    #[inline(always)]
    unsafe fn stream<T: Element>(self, a: __m256i, to: &mut [T]) {
        let start = to.as_mut_ptr().cast::<__m256i>();
        if size_of_val(to) == 32 && start.is_aligned() {
            // SAFETY: `self` proves the instruction, `to` is that register, and the caller fences.
            unsafe { _mm256_stream_si256(start, a) }
        } else {
            self.store(a, to);
        }
    }

    intrinsics! {
        fn splat32(word: u32) { _mm256_set1_epi32(word as i32) }
        fn add32(a: __m256i, b: __m256i) { _mm256_add_epi32(a, b) }
        fn sub32(a: __m256i, b: __m256i) { _mm256_sub_epi32(a, b) }
        fn min32(a: __m256i, b: __m256i) { _mm256_min_epu32(a, b) }
        fn mul32(a: __m256i, b: __m256i) { _mm256_mullo_epi32(a, b) }
        fn shift_right32(a: __m256i, bits: u32) { _mm256_srl_epi32(a, _mm_cvtsi32_si128(bits as i32)) }

        fn without(a: __m256i, b: __m256i) { _mm256_andnot_si256(b, a) }

        fn splat64(word: u64) { _mm256_set1_epi64x(word as i64) }
        fn add64(a: __m256i, b: __m256i) { _mm256_add_epi64(a, b) }
        fn sub64(a: __m256i, b: __m256i) { _mm256_sub_epi64(a, b) }
        fn shift_right64(a: __m256i, bits: u32) { _mm256_srl_epi64(a, _mm_cvtsi32_si128(bits as i32)) }
        fn add64_folding(a: __m256i, b: __m256i, modulus: __m256i) {
            let sum = _mm256_add_epi64(a, b);
            _mm256_sub_epi64(sum, _mm256_and_si256(below(sum, a), modulus))
        }
        fn sub64_folding(a: __m256i, b: __m256i, modulus: __m256i) {
            _mm256_add_epi64(_mm256_sub_epi64(a, b), _mm256_and_si256(below(a, b), modulus))
        }

        fn mul_halves(a: __m256i, b: __m256i) { mul_halves(a, b) }
        fn mul_signed_halves(a: __m256i, b: __m256i) { mul_signed_halves(a, b) }
        fn low_halves(a: __m256i) { _mm256_blend_epi32::<0xaa>(a, _mm256_setzero_si256()) }
        fn high_halves(a: __m256i) { _mm256_srli_epi64::<32>(a) }
        fn raise_halves(a: __m256i) { _mm256_slli_epi64::<32>(a) }
        fn repeat_high_halves(a: __m256i) { _mm256_shuffle_epi32::<0xf5>(a) }
    }

    #[inline(always)]
    fn exchange<const BYTES: usize>(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            match BYTES {
                4 => [
                    _mm256_blend_epi32::<0xaa>(a, _mm256_shuffle_epi32::<0xa0>(b)),
                    _mm256_blend_epi32::<0xaa>(_mm256_shuffle_epi32::<0xf5>(a), b),
                ],
                8 => [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
                _ => [
                    _mm256_permute2x128_si256::<0x20>(a, b),
                    _mm256_permute2x128_si256::<0x31>(a, b),
                ],
            }
        }
    }
}
