//! The 256-bit fields on 64-bit words, without branches. Tight and loose are both below p.

use std::hint::{black_box, select_unpredictable};

use ark_ff::{BigInt, PrimeField};

use super::portable::Scalar;
use crate::{Bls12_381Fr, Bn254Fr, NttField};

type Words = [u64; 4];

/// A field of order below 2^255 whose elements are stored times 2^256.
pub(super) trait Wide: NttField {
    const ORDER: Words;

    /// −1/p modulo 2^64. Each of Newton's steps doubles the number of correct bits.
    const NEGATED_INVERSE: u64 = {
        let mut inverse = 1u64;
        let mut bits = 1;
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

/// p, hidden from the optimiser, which breaks a chain of carries at every constant word.
#[inline(always)]
fn order<F: Wide>() -> &'static Words {
    black_box(const { &F::ORDER })
}

/// From below 2·p to below p.
#[inline(always)]
fn reduce<F: Wide>(a: Words) -> Words {
    let (less, borrowed) = sub(a, *order::<F>());
    select(borrowed, a, less)
}

#[inline(always)]
fn difference<F: Wide>(a: Words, b: Words) -> Words {
    let (words, borrowed) = sub(a, b);
    add(words, select(borrowed, F::ORDER, [0; 4]))
}

/// `sum` + a·`word`, which must fit. Two unbroken chains of carries are what compiles well.
#[inline(always)]
fn mul_add(mut sum: [u64; 5], a: &Words, word: u64) -> [u64; 5] {
    let mut product = [0u64; 5];
    let mut carry = false;
    for i in 0..4 {
        let (low, high) = a[i].carrying_mul(word, 0);
        (product[i], carry) = product[i].carrying_add(low, carry);
        product[i + 1] = high;
    }
    product[4] = product[4].wrapping_add(carry.into());
    carry = false;
    for i in 0..5 {
        (sum[i], carry) = sum[i].carrying_add(product[i], carry);
    }
    sum
}

/// (sum + a·word)/2^64 modulo p. With `sum` below 2·p and `a` below p, it is below 2·p.
#[inline(always)]
fn accumulate<F: Wide>([s0, s1, s2, s3]: Words, a: &Words, word: u64) -> Words {
    let sum = mul_add([s0, s1, s2, s3, 0], a, word);
    let [_, high @ ..] = mul_add(sum, order::<F>(), sum[0].wrapping_mul(F::NEGATED_INVERSE));
    high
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

    #[inline(always)]
    fn product(words: Words, factor: &Words) -> Words {
        let sum = accumulate::<F>([0; 4], factor, words[0]);
        let sum = accumulate::<F>(sum, factor, words[1]);
        let sum = accumulate::<F>(sum, factor, words[2]);
        reduce::<F>(accumulate::<F>(sum, factor, words[3]))
    }

    #[inline(always)]
    fn tighten(a: Words) -> Words {
        a
    }

    #[inline(always)]
    fn split(a: Words, b: Words) -> [Words; 2] {
        [reduce::<F>(add(a, b)), difference::<F>(a, b)]
    }

    #[inline(always)]
    fn merge(a: Words, b: Words) -> [Words; 2] {
        Self::split(a, b)
    }
}
