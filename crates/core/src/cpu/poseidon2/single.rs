//! Poseidon2 of a 31-bit field with one state across the lanes of AVX2, each a canonical Montgomery word.
//!
//! A challenger absorbs every opened value, one permutation after another, while the GPU waits.

use std::arch::x86_64::*;

use crate::__private::StarkField;
use crate::cpu::lanes::s_box;
use crate::{Poseidon2, Poseidon2Field};

#[inline]
#[target_feature(enable = "avx2")]
fn load<T, const N: usize>(elements: &[T]) -> [__m256i; N] {
    assert!(size_of_val(elements) == size_of::<[__m256i; N]>());
    // SAFETY: the slice has as many bytes, and they are those of integers.
    unsafe { elements.as_ptr().cast::<[__m256i; N]>().read_unaligned() }
}

#[inline]
#[target_feature(enable = "avx2")]
fn add<F: Poseidon2Field>(a: __m256i, b: __m256i) -> __m256i {
    let sum = _mm256_add_epi32(a, b);
    _mm256_min_epu32(sum, _mm256_sub_epi32(sum, _mm256_set1_epi32(F::order() as i32)))
}

#[inline]
#[target_feature(enable = "avx2")]
fn mul<F: Poseidon2Field>(a: __m256i, b: __m256i) -> __m256i {
    let order = F::order() as i32;
    // (P − 1)² is a multiple of 2^32, so 1/P is 2 − P.
    let inverse = _mm256_set1_epi32(2i32.wrapping_sub(order));
    let p = _mm256_set1_epi32(order);
    let reduced = |a, b| {
        let wide = _mm256_mul_epu32(a, b);
        _mm256_sub_epi32(wide, _mm256_mul_epu32(_mm256_mul_epu32(wide, inverse), p))
    };
    let odd = reduced(_mm256_srli_epi64::<32>(a), _mm256_srli_epi64::<32>(b));
    let both = _mm256_blend_epi32::<0b1010_1010>(_mm256_srli_epi64::<32>(reduced(a, b)), odd);
    _mm256_min_epu32(both, _mm256_add_epi32(both, p))
}

/// In each lane, the sum of its group of four.
#[inline]
#[target_feature(enable = "avx2")]
fn group_sums<F: Poseidon2Field>(a: __m256i) -> __m256i {
    let pairs = add::<F>(a, _mm256_shuffle_epi32::<0b10_11_00_01>(a));
    add::<F>(pairs, _mm256_shuffle_epi32::<0b01_00_11_10>(pairs))
}

/// In both groups of four lanes, the sum of all the state's groups.
#[inline]
#[target_feature(enable = "avx2")]
fn total<F: Poseidon2Field, const N: usize>(state: &[__m256i; N]) -> __m256i {
    let mut sum = state[0];
    for &part in &state[1..] {
        sum = add::<F>(sum, part);
    }
    add::<F>(sum, _mm256_permute2x128_si256::<1>(sum, sum))
}

#[inline]
#[target_feature(enable = "avx2")]
fn external_layer<F: Poseidon2Field, const N: usize>(state: &mut [__m256i; N]) {
    for part in state.iter_mut() {
        let next = _mm256_shuffle_epi32::<0b00_11_10_01>(*part);
        *part = add::<F>(group_sums::<F>(*part), add::<F>(*part, add::<F>(next, next)));
    }
    let total = total::<F, N>(state);
    for part in state {
        *part = add::<F>(*part, total);
    }
}

/// The first element is a scalar meanwhile, and its lane is zero.
#[inline]
#[target_feature(enable = "avx2")]
fn partial_rounds<F: Poseidon2Field, const N: usize>(
    state: &mut [__m256i; N],
    permutation: &Poseidon2<F>,
) {
    assert!(size_of::<F>() == size_of::<i32>());
    let element = |a| {
        let word = _mm256_cvtsi256_si32(a);
        // SAFETY: an element is a word, as asserted above, and any word is an element.
        unsafe { std::mem::transmute_copy::<i32, F>(&word) }
    };
    let broadcast = |x: F| load::<_, 1>(&[x; 8])[0];
    let diagonal = load::<_, N>(permutation.diagonal());
    let zero = _mm256_setzero_si256();
    let mut first = element(state[0]);
    for &constant in permutation.partial_constants() {
        state[0] = _mm256_blend_epi32::<1>(state[0], zero);
        let others = element(group_sums::<F>(total::<F, N>(state)));
        first = s_box::<F, _>(first + constant, |a, b| a * b);
        let sum = broadcast(others + first);
        first = others - first;
        for i in 0..N {
            state[i] = add::<F>(mul::<F>(state[i], diagonal[i]), sum);
        }
    }
    state[0] = _mm256_blend_epi32::<1>(state[0], broadcast(first));
}

/// Each part has one call, so that all are inlined and the state stays in registers.
#[target_feature(enable = "avx2")]
pub(super) fn permute<F: Poseidon2Field, const N: usize>(
    permutation: &Poseidon2<F>,
    elements: &mut [F],
) {
    let mut state = load::<_, N>(elements);
    let rounds = permutation.full_constants().chunks_exact(8 * N);
    let count = rounds.len();
    for (done, constants) in rounds.map(Some).chain([None]).enumerate() {
        external_layer::<F, N>(&mut state);
        let Some(constants) = constants.map(|constants| load::<_, N>(constants)) else { break };
        if done == count / 2 {
            partial_rounds::<F, N>(&mut state, permutation);
        }
        for i in 0..N {
            state[i] = s_box::<F, _>(add::<F>(state[i], constants[i]), |a, b| mul::<F>(a, b));
        }
    }
    // SAFETY: `load` has checked the size, and any word is an element.
    unsafe { elements.as_mut_ptr().cast::<[__m256i; N]>().write_unaligned(state) };
}
