//! Lanes in plain Rust: arrays of scalars, which the compiler may vectorise for any processor.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use super::{Features, Lanes, MAX_WIDTH};
use crate::{Element, Goldilocks, Monty31, NttField};

/// The instructions that the whole program is compiled for.
#[derive(Clone, Copy)]
pub(super) struct Baseline;

impl Features for Baseline {
    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}
}

/// One lane. The methods are those of [`Lanes`].
pub(super) trait Scalar: NttField {
    type Word: Element + Default;
    type Factor: Copy + Default;

    fn load(self) -> Self::Word;
    fn store(word: Self::Word) -> Self;
    fn factor(word: Self::Word) -> Self::Factor;
    fn product(word: Self::Word, factor: &Self::Factor) -> Self::Word;
    fn tighten(word: Self::Word) -> Self::Word;
    fn split(a: Self::Word, b: Self::Word) -> [Self::Word; 2];
    fn merge(a: Self::Word, b: Self::Word) -> [Self::Word; 2];
}

/// `N` scalars, compiled for the instructions of `E`.
#[derive(Clone, Copy)]
pub(super) struct Array<S, E, const N: usize>(E, PhantomData<S>);

impl<S, E, const N: usize> Array<S, E, N> {
    pub(super) fn new(features: E) -> Self {
        Self(features, PhantomData)
    }
}

// SAFETY: a vector is an array of `Element`s, all of which are made of integers.
unsafe impl<S: Scalar, E: Features, const N: usize> Lanes for Array<S, E, N> {
    type Field = S;
    type Features = E;
    type Vector = [S::Word; N];
    type Factor = [S::Factor; N];

    const WIDTH: usize = N;

    #[inline(always)]
    fn features(self) -> E {
        self.0
    }

    #[inline(always)]
    fn splat(self, value: S) -> Self::Vector {
        [value.load(); N]
    }

    #[inline(always)]
    fn load(self, from: &[S]) -> Self::Vector {
        let mut vector = [S::Word::default(); N];
        for (word, value) in vector.iter_mut().zip(from) {
            *word = value.load();
        }
        vector
    }

    #[inline(always)]
    fn store(self, vector: Self::Vector, to: &mut [S]) {
        for (value, &word) in to.iter_mut().zip(&vector) {
            *value = S::store(word);
        }
    }

    #[inline(always)]
    fn transpose(self, square: &mut [Self::Vector; MAX_WIDTH]) {
        for i in 0..N * N {
            let (row, column) = (i / N, i % N);
            if row < column {
                (square[row][column], square[column][row]) =
                    (square[column][row], square[row][column]);
            }
        }
    }

    #[inline(always)]
    fn factor(self, vector: Self::Vector) -> Self::Factor {
        let mut factors = [S::Factor::default(); N];
        for i in 0..N {
            factors[i] = S::factor(vector[i]);
        }
        factors
    }

    #[inline(always)]
    fn mul(self, mut vector: Self::Vector, factor: &Self::Factor) -> Self::Vector {
        for i in 0..N {
            vector[i] = <S as Scalar>::product(vector[i], &factor[i]);
        }
        vector
    }

    #[inline(always)]
    fn tighten(self, mut a: Self::Vector) -> Self::Vector {
        for word in &mut a {
            *word = S::tighten(*word);
        }
        a
    }

    #[inline(always)]
    fn split(self, mut a: Self::Vector, mut b: Self::Vector) -> [Self::Vector; 2] {
        for i in 0..N {
            [a[i], b[i]] = S::split(a[i], b[i]);
        }
        [a, b]
    }

    #[inline(always)]
    fn merge(self, mut a: Self::Vector, mut b: Self::Vector) -> [Self::Vector; 2] {
        for i in 0..N {
            [a[i], b[i]] = S::merge(a[i], b[i]);
        }
        [a, b]
    }
}

/// Tight is below P, and loose is below 2·P. Products are Shoup's.
impl<const P: u32> Scalar for Monty31<P>
where
    Self: NttField,
{
    type Word = u32;
    /// The plain value t, and ⌊t·2^32/P⌋.
    type Factor = (u32, u32);

    #[inline(always)]
    fn load(self) -> u32 {
        self.word()
    }

    #[inline(always)]
    fn store(word: u32) -> Self {
        // SAFETY: the type is a transparent `u32` and an `Element`, so any word is safe.
        unsafe { std::mem::transmute_copy(&Self::tighten(word)) }
    }

    #[inline(always)]
    fn factor(word: u32) -> (u32, u32) {
        let quotient = word.wrapping_mul(Self::INVERSE.wrapping_neg());
        (((u64::from(quotient) * u64::from(P)) >> 32) as u32 + 1, quotient)
    }

    #[inline(always)]
    fn product(word: u32, &(plain, quotient): &(u32, u32)) -> u32 {
        let quotient = ((u64::from(word) * u64::from(quotient)) >> 32) as u32;
        Self::tighten(word.wrapping_mul(plain).wrapping_sub(quotient.wrapping_mul(P)))
    }

    #[inline(always)]
    fn tighten(a: u32) -> u32 {
        a.min(a.wrapping_sub(P))
    }

    #[inline(always)]
    fn split(a: u32, b: u32) -> [u32; 2] {
        let a = Self::tighten(a);
        [a.wrapping_add(b), a.wrapping_add(P).wrapping_sub(b)]
    }

    #[inline(always)]
    fn merge(a: u32, b: u32) -> [u32; 2] {
        [Self::tighten(a.wrapping_add(b)), a.wrapping_add(P).wrapping_sub(b)]
    }
}

/// a − b in Goldilocks, for b ≤ p. It is below p if `a` is.
#[inline(always)]
fn difference(a: u64, b: u64) -> u64 {
    let (word, borrowed) = a.overflowing_sub(b);
    select_unpredictable(borrowed, word.wrapping_add(Goldilocks::MODULUS), word)
}

/// Tight is below p, and loose is any word. Products are Montgomery's.
impl Scalar for Goldilocks {
    type Word = u64;
    /// The value times 2^64.
    type Factor = u64;

    #[inline(always)]
    fn load(self) -> u64 {
        self.value()
    }

    #[inline(always)]
    fn store(word: u64) -> Self {
        Self::from(word)
    }

    #[inline(always)]
    fn factor(word: u64) -> u64 {
        // 2^128 = −2^32.
        Self::product(word, &(Self::MODULUS - (1 << 32)))
    }

    #[inline(always)]
    fn product(word: u64, &factor: &u64) -> u64 {
        let (low, high) = word.carrying_mul(factor, 0);
        // 1/p = 1 + 2^32 modulo 2^64, and the high word of quotient·p needs only shifts.
        let (quotient, carried) = low.overflowing_add(low << 32);
        difference(high, quotient.wrapping_sub(quotient >> 32).wrapping_sub(carried.into()))
    }

    #[inline(always)]
    fn tighten(a: u64) -> u64 {
        Self::new(a).value()
    }

    #[inline(always)]
    fn split(a: u64, b: u64) -> [u64; 2] {
        [difference(a, Self::MODULUS.wrapping_sub(b)), difference(a, b)]
    }

    #[inline(always)]
    fn merge(a: u64, b: u64) -> [u64; 2] {
        Self::split(a, b)
    }
}
