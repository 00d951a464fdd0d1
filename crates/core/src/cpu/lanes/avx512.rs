//! The 512-bit registers of AVX-512.

use std::arch::x86_64::*;

use super::registers::{Registers, features, intrinsics, multiplier};
use crate::{Element, Simd};

/// Proof of [`Simd::Avx512`].
#[derive(Clone, Copy)]
pub(super) struct Avx512(());

impl Avx512 {
    pub(super) fn new(simd: Simd) -> Option<Self> {
        let allowed = matches!(simd, Simd::Avx512 | Simd::Avx512Ifma);
        (allowed && Simd::Avx512.is_available()).then_some(Self(()))
    }
}

features!(Avx512, "avx512f,avx512dq,avx512bw,avx512vl,bmi2,adx");

multiplier!(mul_halves, "vpmuludq", "avx512f", __m512i, zmm_reg);
multiplier!(mul_signed_halves, "vpmuldq", "avx512f", __m512i, zmm_reg);

// SAFETY: `__m512i` is 64 bytes of plain bits.
unsafe impl Registers for Avx512 {
    type Register = __m512i;

    #[inline(always)]
    fn load<T: Element>(self, from: &[T]) -> __m512i {
        // SAFETY: `self` proves AVX-512, and only words inside `from`, which has no padding, are
        // read.
        unsafe {
            match size_of_val(from) / 4 {
                0 => _mm512_setzero_si512(),
                16.. => _mm512_loadu_si512(from.as_ptr().cast()),
                words => _mm512_maskz_loadu_epi32((1 << words) - 1, from.as_ptr().cast()),
            }
        }
    }

    #[inline(always)]
    fn store<T: Element>(self, a: __m512i, to: &mut [T]) {
        // SAFETY: `self` proves AVX-512, only words inside `to` are written, and any bits are a
        // `T`.
        unsafe {
            match size_of_val(to) / 4 {
                0 => {}
                16.. => _mm512_storeu_si512(to.as_mut_ptr().cast(), a),
                words => _mm512_mask_storeu_epi32(to.as_mut_ptr().cast(), (1 << words) - 1, a),
            }
        }
    }

    #[inline(always)]
    unsafe fn stream<T: Element>(self, a: __m512i, to: &mut [T]) {
        let start = to.as_mut_ptr().cast::<__m512i>();
        if size_of_val(to) == 64 && start.is_aligned() {
            // SAFETY: `self` proves the instruction, `to` is that register, and the caller fences.
            unsafe { _mm512_stream_si512(start, a) }
        } else {
            self.store(a, to);
        }
    }

    intrinsics! {
        fn splat32(word: u32) { _mm512_set1_epi32(word as i32) }
        fn add32(a: __m512i, b: __m512i) { _mm512_add_epi32(a, b) }
        fn sub32(a: __m512i, b: __m512i) { _mm512_sub_epi32(a, b) }
        fn min32(a: __m512i, b: __m512i) { _mm512_min_epu32(a, b) }
        fn mul32(a: __m512i, b: __m512i) { _mm512_mullo_epi32(a, b) }
        fn shift_right32(a: __m512i, bits: u32) { _mm512_srl_epi32(a, _mm_cvtsi32_si128(bits as i32)) }

        fn without(a: __m512i, b: __m512i) { _mm512_andnot_si512(b, a) }

        fn splat64(word: u64) { _mm512_set1_epi64(word as i64) }
        fn add64(a: __m512i, b: __m512i) { _mm512_add_epi64(a, b) }
        fn sub64(a: __m512i, b: __m512i) { _mm512_sub_epi64(a, b) }
        fn shift_right64(a: __m512i, bits: u32) { _mm512_srl_epi64(a, _mm_cvtsi32_si128(bits as i32)) }
        fn add64_folding(a: __m512i, b: __m512i, modulus: __m512i) {
            let sum = _mm512_add_epi64(a, b);
            _mm512_mask_sub_epi64(sum, _mm512_cmplt_epu64_mask(sum, a), sum, modulus)
        }
        fn sub64_folding(a: __m512i, b: __m512i, modulus: __m512i) {
            let difference = _mm512_sub_epi64(a, b);
            _mm512_mask_add_epi64(difference, _mm512_cmplt_epu64_mask(a, b), difference, modulus)
        }

        fn mul_halves(a: __m512i, b: __m512i) { mul_halves(a, b) }
        fn mul_signed_halves(a: __m512i, b: __m512i) { mul_signed_halves(a, b) }
        fn low_halves(a: __m512i) { _mm512_and_si512(a, _mm512_set1_epi64(0xffff_ffff)) }
        fn high_halves(a: __m512i) { _mm512_srli_epi64::<32>(a) }
        fn raise_halves(a: __m512i) { _mm512_slli_epi64::<32>(a) }
        fn repeat_high_halves(a: __m512i) { _mm512_shuffle_epi32::<0xf5>(a) }
    }

    #[inline(always)]
    fn exchange<const BYTES: usize>(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            match BYTES {
                4 => [
                    _mm512_mask_shuffle_epi32::<0xa0>(a, 0xaaaa, b),
                    _mm512_mask_shuffle_epi32::<0xf5>(b, 0x5555, a),
                ],
                8 => [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)],
                16 => [
                    _mm512_mask_shuffle_i64x2::<0xa0>(a, 0xcc, b, b),
                    _mm512_mask_shuffle_i64x2::<0xf5>(b, 0x33, a, a),
                ],
                _ => [_mm512_shuffle_i64x2::<0x44>(a, b), _mm512_shuffle_i64x2::<0xee>(a, b)],
            }
        }
    }
}
