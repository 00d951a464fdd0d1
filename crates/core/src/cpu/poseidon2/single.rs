//! Poseidon2 of a 31-bit field with one state across the lanes of AVX2, each a Montgomery word.
//!
//! A challenger absorbs every opened value, one permutation after another, while the GPU waits. So what counts here
//! is the longest chain of dependent instructions, and not their number.

use std::arch::x86_64::*;

use crate::__private::StarkField;
use crate::{Poseidon2, Poseidon2Field};

#[inline]
#[target_feature(enable = "avx2")]
fn load<T, const N: usize>(elements: &[T]) -> [__m256i; N] {
    assert!(size_of_val(elements) == size_of::<[__m256i; N]>());
    // SAFETY: the slice has as many bytes, and they are those of integers.
    unsafe { elements.as_ptr().cast::<[__m256i; N]>().read_unaligned() }
}

fn word<F: Poseidon2Field>(element: F) -> i32 {
    assert!(size_of::<F>() == size_of::<i32>());
    // SAFETY: it has as many bytes, and they are those of an integer.
    unsafe { std::mem::transmute_copy(&element) }
}

/// 1/P modulo 2^32, of which (P − 1)² is a multiple.
fn inverse<F: Poseidon2Field>() -> i32 {
    2i32.wrapping_sub(F::order() as i32)
}

#[inline]
#[target_feature(enable = "avx2")]
fn order<F: Poseidon2Field>() -> __m256i {
    _mm256_set1_epi32(F::order() as i32)
}

/// The residues of signed words between −P and P.
#[inline]
#[target_feature(enable = "avx2")]
fn lift<F: Poseidon2Field>(a: __m256i) -> __m256i {
    _mm256_min_epu32(a, _mm256_add_epi32(a, order::<F>()))
}

#[inline]
#[target_feature(enable = "avx2")]
fn add<F: Poseidon2Field>(a: __m256i, b: __m256i) -> __m256i {
    let sum = _mm256_add_epi32(a, b);
    _mm256_min_epu32(sum, _mm256_sub_epi32(sum, order::<F>()))
}

/// A signed word in each even lane, with its quotient by P modulo 2^32. That takes one of a Montgomery product's
/// three multiplications off the other factor's chain.
#[derive(Clone, Copy)]
struct Factor(__m256i, __m256i);

impl Factor {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn new<F: Poseidon2Field>(words: __m256i) -> Self {
        Self(words, _mm256_mul_epi32(words, _mm256_set1_epi32(inverse::<F>())))
    }

    /// The products with the even lanes of `a`, in all lanes. Each lies between −P and P.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn times<F: Poseidon2Field>(self, a: __m256i) -> __m256i {
        let multiple = _mm256_mul_epi32(_mm256_mul_epi32(a, self.1), order::<F>());
        odd_lanes(_mm256_sub_epi32(_mm256_mul_epi32(a, self.0), multiple))
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn odd_lanes(a: __m256i) -> __m256i {
    _mm256_shuffle_epi32::<0b11_11_01_01>(a)
}

#[inline]
#[target_feature(enable = "avx2")]
fn interleave(even: __m256i, odd: __m256i) -> __m256i {
    _mm256_blend_epi32::<0b1010_1010>(even, odd)
}

/// Takes signed words and leaves canonical ones.
#[inline]
#[target_feature(enable = "avx2")]
fn s_boxes<F: Poseidon2Field>(a: __m256i) -> __m256i {
    let power = |a| {
        let factor = Factor::new::<F>(a);
        let square = factor.times::<F>(a);
        let cube = factor.times::<F>(square);
        match F::S_BOX_DEGREE {
            3 => cube,
            _ => Factor::new::<F>(cube).times::<F>(Factor::new::<F>(square).times::<F>(square)),
        }
    };
    lift::<F>(interleave(power(a), power(odd_lanes(a))))
}

/// As [`s_boxes`], of one word. The result is signed too.
fn s_box<F: Poseidon2Field>(a: i32) -> i32 {
    let product = |a: i32, b: i32| {
        let quotient = a.wrapping_mul(b.wrapping_mul(inverse::<F>()));
        ((i64::from(a) * i64::from(b) - i64::from(quotient) * F::order() as i64) >> 32) as i32
    };
    let square = product(a, a);
    let cube = product(square, a);
    if F::S_BOX_DEGREE == 3 { cube } else { product(cube, product(square, square)) }
}

/// Takes canonical words. Adds `constants`, and leaves signed words.
#[inline]
#[target_feature(enable = "avx2")]
fn external_layer<F: Poseidon2Field, const N: usize>(
    state: &mut [__m256i; N],
    constants: [__m256i; N],
) {
    for part in state.iter_mut() {
        let pairs = add::<F>(*part, _mm256_shuffle_epi32::<0b10_11_00_01>(*part));
        let fours = add::<F>(pairs, _mm256_shuffle_epi32::<0b01_00_11_10>(pairs));
        let next = _mm256_shuffle_epi32::<0b00_11_10_01>(*part);
        *part = add::<F>(fours, add::<F>(*part, add::<F>(next, next)));
    }
    let sum = state[1..].iter().fold(state[0], |sum, &part| add::<F>(sum, part));
    let total = add::<F>(sum, _mm256_permute2x128_si256::<1>(sum, sum));
    for (part, constants) in state.iter_mut().zip(constants) {
        *part = _mm256_add_epi32(_mm256_sub_epi32(add::<F>(*part, constants), order::<F>()), total);
    }
}

/// The sum of canonical words, as an integer.
#[inline]
#[target_feature(enable = "avx2")]
fn total<const N: usize>(state: &[__m256i; N]) -> u64 {
    let zero = _mm256_setzero_si256();
    let sum = state.chunks(2).fold(zero, |sum, pair| {
        let words = pair[1..].iter().fold(pair[0], |a, &b| _mm256_add_epi32(a, b));
        let both = _mm256_add_epi64(interleave(words, zero), _mm256_srli_epi64::<32>(words));
        _mm256_add_epi64(sum, both)
    });
    let half = _mm_add_epi64(_mm256_castsi256_si128(sum), _mm256_extracti128_si256::<1>(sum));
    _mm_cvtsi128_si64(_mm_add_epi64(half, _mm_unpackhi_epi64(half, half))) as u64
}

/// Takes and leaves signed words. The first is a scalar meanwhile, and its entry of the diagonal is −2. The sum
/// of the others follows from that of their products, so a round does not wait for the last one's vectors.
#[inline]
#[target_feature(enable = "avx2")]
fn partial_rounds<F: Poseidon2Field, const N: usize>(
    state: &mut [__m256i; N],
    permutation: &Poseidon2<F>,
) {
    let p = F::order() as i32;
    let residue = |a: i32| (a as u32).min(a.wrapping_add(p) as u32) as i32;
    let zero = _mm256_setzero_si256();
    let mut diagonal = load::<_, N>(permutation.diagonal());
    diagonal[0] = _mm256_blend_epi32::<1>(diagonal[0], zero);
    let diagonal = diagonal.map(|it| [Factor::new::<F>(it), Factor::new::<F>(odd_lanes(it))]);

    let mut first = residue(_mm256_cvtsi256_si32(state[0]));
    state[0] = _mm256_blend_epi32::<1>(state[0], zero);
    let mut others = (total(&state.map(|it| lift::<F>(it))) % F::order()) as i32;
    let mut constants = permutation.partial_constants().iter().map(|&it| word(it));
    first += constants.next().unwrap_or(0) - p;
    for _ in permutation.partial_constants() {
        let products: [_; N] = std::array::from_fn(|i| {
            let ([even, odd], a) = (diagonal[i], state[i]);
            lift::<F>(interleave(even.times::<F>(a), odd.times::<F>(odd_lanes(a))))
        });
        let powered = residue(s_box::<F>(first));
        first = residue(others - p + constants.next().unwrap_or(0)) - powered;
        let sum = residue(others - p + powered);
        *state = products.map(|it| _mm256_add_epi32(it, _mm256_set1_epi32(sum - p)));
        others = ((total(&products) + (8 * N as u64 - 1) * sum as u64) % F::order()) as i32;
    }
    state[0] = _mm256_blend_epi32::<1>(state[0], _mm256_set1_epi32(first));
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
        let zeros = [_mm256_setzero_si256(); N];
        let constants = constants.map_or(zeros, |it| load::<_, N>(it));
        external_layer::<F, N>(&mut state, if done == count / 2 { zeros } else { constants });
        if done == count / 2 {
            partial_rounds::<F, N>(&mut state, permutation);
            for (part, constants) in state.iter_mut().zip(constants) {
                *part =
                    _mm256_add_epi32(lift::<F>(*part), _mm256_sub_epi32(constants, order::<F>()));
            }
        }
        for part in &mut state {
            *part = if done == count { lift::<F>(*part) } else { s_boxes::<F>(*part) };
        }
    }
    // SAFETY: `load` has checked the size, and any word is an element.
    unsafe { elements.as_mut_ptr().cast::<[__m256i; N]>().write_unaligned(state) };
}
