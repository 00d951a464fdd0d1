//! The 256-bit fields on 64-bit words, without branches. Tight and loose are both below p.

use std::hint::select_unpredictable;

use ark_ff::{BigInt, PrimeField};

use super::portable::Scalar;
use crate::{Bls12_381Fr, Bn254Fr, NttField};

type Words = [u64; 4];

/// A field of order below 2^255 whose elements are stored times 2^256.
pub(super) trait Wide: NttField {
    const ORDER: Words;

    /// −1/p modulo 2^64. Each of Newton's steps doubles the number of correct bits.
    const NEGATED_INVERSE: u64 = {
        let (mut inverse, mut bits) = (1u64, 1);
        while bits < 64 {
            inverse = inverse.wrapping_mul(2u64.wrapping_sub(Self::ORDER[0].wrapping_mul(inverse)));
            bits *= 2;
        }
        inverse.wrapping_neg()
    };

    fn words(self) -> Words;
    fn from_words(words: Words) -> Self;
}

macro_rules! wide {
    ($($field:ty),*) => {$(
        impl Wide for $field {
            const ORDER: Words = <Self as PrimeField>::MODULUS.0;

            #[inline(always)]
            fn words(self) -> Words {
                self.0.0
            }

            #[inline(always)]
            fn from_words(words: Words) -> Self {
                Self::new_unchecked(BigInt(words))
            }
        }
    )*};
}
wide!(Bn254Fr, Bls12_381Fr);

#[inline(always)]
fn add(mut a: Words, b: Words) -> Words {
    let mut carry = false;
    for i in 0..4 {
        (a[i], carry) = a[i].carrying_add(b[i], carry);
    }
    a
}

#[inline(always)]
fn sub(mut a: Words, b: Words) -> (Words, bool) {
    let mut borrow = false;
    for i in 0..4 {
        (a[i], borrow) = a[i].borrowing_sub(b[i], borrow);
    }
    (a, borrow)
}

#[inline(always)]
fn select(condition: bool, mut a: Words, b: Words) -> Words {
    for i in 0..4 {
        a[i] = select_unpredictable(condition, a[i], b[i]);
    }
    a
}

/// From below 2·p to below p.
#[inline(always)]
fn tighten<F: Wide>(a: Words) -> Words {
    let (less, borrowed) = sub(a, F::ORDER);
    select(borrowed, a, less)
}

#[inline(always)]
fn difference<F: Wide>(a: Words, b: Words) -> Words {
    let (words, borrowed) = sub(a, b);
    add(words, select(borrowed, F::ORDER, [0; 4]))
}

/// (sum + a·word)/2^64 modulo p. With `sum` below 2·p and `a` below p, it is below 2·p.
#[inline(always)]
fn accumulate<F: Wide>(mut sum: Words, a: &Words, word: u64) -> Words {
    let mut top = 0;
    for i in 0..4 {
        (sum[i], top) = a[i].carrying_mul_add(word, sum[i], top);
    }
    let quotient = sum[0].wrapping_mul(F::NEGATED_INVERSE);
    let (_, mut carry) = quotient.carrying_mul(F::ORDER[0], sum[0]);
    for i in 1..4 {
        (sum[i - 1], carry) = quotient.carrying_mul_add(F::ORDER[i], sum[i], carry);
    }
    sum[3] = top.wrapping_add(carry);
    sum
}

impl<F: Wide> Scalar for F {
    type Word = Words;
    type Factor = Words;

    #[inline(always)]
    fn load(self) -> Words {
        self.words()
    }

    #[inline(always)]
    fn store(words: Words) -> Self {
        Self::from_words(words)
    }

    #[inline(always)]
    fn factor(words: Words) -> Words {
        words
    }

    /// `words` may be any 256-bit number.
    #[inline(always)]
    fn product(words: Words, factor: &Words) -> Words {
        let sum = accumulate::<F>([0; 4], factor, words[0]);
        let sum = accumulate::<F>(sum, factor, words[1]);
        let sum = accumulate::<F>(sum, factor, words[2]);
        tighten::<F>(accumulate::<F>(sum, factor, words[3]))
    }

    #[inline(always)]
    fn split(a: Words, b: Words, t: &Words) -> [Words; 2] {
        let b = <F as Scalar>::product(b, t);
        [tighten::<F>(add(a, b)), difference::<F>(a, b)]
    }

    #[inline(always)]
    fn merge(a: Words, b: Words, t: &Words) -> [Words; 2] {
        [tighten::<F>(add(a, b)), <F as Scalar>::product(sub(add(a, F::ORDER), b).0, t)]
    }
}
