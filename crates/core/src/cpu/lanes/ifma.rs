//! Eight lanes of a 256-bit field in five 52-bit limbs. Tight is below 2·p, and loose is below 4·p.
//!
//! Products are Montgomery's with the radix 2^260. Vectors keep the 2^256 that elements have in
//! memory, so a factor carries another 16. Since p < 2^255, a loose vector times a tight factor
//! comes out tight with no final subtraction.

use std::arch::x86_64::*;
use std::marker::PhantomData;

use super::avx512::Avx512;
use super::registers::{Registers, features};
use super::wide::Wide;
use super::{Lanes, MAX_WIDTH};
use crate::Simd;

type Limbs = [__m512i; 5];

const MASK: u64 = (1 << 52) - 1;

/// Proof of [`Simd::Avx512Ifma`].
#[derive(Clone, Copy)]
pub(super) struct Ifma(());

features!(Ifma, "avx512f,avx512dq,avx512bw,avx512vl,avx512ifma,bmi2,adx");

#[derive(Clone, Copy)]
pub(super) struct IfmaLanes<F>(Avx512, PhantomData<F>);

impl<F: Wide> IfmaLanes<F> {
    pub(super) fn new(simd: Simd) -> Option<Self> {
        let registers = Avx512::new(simd)?;
        (simd == Simd::Avx512Ifma && simd.is_available()).then_some(Self(registers, PhantomData))
    }

    /// `words`·2^`SHIFT` in every lane, for a shift of at most 4.
    #[inline(always)]
    fn shifted<const SHIFT: u32>(self, [a, b, c, d]: [u64; 4]) -> Limbs {
        let r = self.0;
        [
            r.splat64(a << SHIFT & MASK),
            r.splat64((a >> (52 - SHIFT) | b << (12 + SHIFT)) & MASK),
            r.splat64((b >> (40 - SHIFT) | c << (24 + SHIFT)) & MASK),
            r.splat64((c >> (28 - SHIFT) | d << (36 + SHIFT)) & MASK),
            r.splat64(d >> (16 - SHIFT)),
        ]
    }

    #[inline(always)]
    fn twice_order(self) -> Limbs {
        self.shifted::<1>(F::ORDER)
    }

    /// The sum of the limbs, without carries.
    #[inline(always)]
    fn add(self, mut a: Limbs, b: Limbs) -> Limbs {
        for i in 0..5 {
            a[i] = self.0.add64(a[i], b[i]);
        }
        a
    }

    /// The difference of the limbs, without borrows.
    #[inline(always)]
    fn sub(self, mut a: Limbs, b: Limbs) -> Limbs {
        for i in 0..5 {
            a[i] = self.0.sub64(a[i], b[i]);
        }
        a
    }

    /// Moves the signed excess of each limb to the next. The last limb has the number's sign.
    #[inline(always)]
    fn carry(self, mut a: Limbs) -> Limbs {
        for i in 0..4 {
            // SAFETY: `self` proves AVX-512.
            unsafe {
                a[i + 1] = _mm512_add_epi64(a[i + 1], _mm512_srai_epi64::<52>(a[i]));
                a[i] = _mm512_and_si512(a[i], self.0.splat64(MASK));
            }
        }
        a
    }

    /// Subtracts `bound` from the lanes that are not below it.
    #[inline(always)]
    fn reduce(self, a: Limbs, bound: Limbs) -> Limbs {
        let mut less = self.carry(self.sub(a, bound));
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let negative = _mm512_movepi64_mask(less[4]);
            for i in 0..5 {
                less[i] = _mm512_mask_mov_epi64(less[i], negative, a[i]);
            }
        }
        less
    }

    /// The tight sum of tight vectors.
    #[inline(always)]
    fn sum(self, a: Limbs, b: Limbs) -> Limbs {
        self.tighten(self.carry(self.add(a, b)))
    }

    /// The loose difference of tight vectors.
    #[inline(always)]
    fn difference(self, a: Limbs, b: Limbs) -> Limbs {
        self.carry(self.sub(self.add(a, self.twice_order()), b))
    }

    /// (sum + a·limb)/2^52 modulo p, without carries.
    #[inline(always)]
    fn accumulate(self, sum: Limbs, a: &Limbs, limb: __m512i) -> Limbs {
        let zero = self.0.splat64(0);
        let order = self.shifted::<0>(F::ORDER);
        let [mut lowest, s1, s2, s3, s4] = sum;
        let mut next = [s1, s2, s3, s4, zero];
        // SAFETY: `self` proves AVX-512 with IFMA.
        unsafe {
            lowest = _mm512_madd52lo_epu64(lowest, a[0], limb);
            let inverse = self.0.splat64(F::NEGATED_INVERSE & MASK);
            let quotient = _mm512_madd52lo_epu64(zero, lowest, inverse);
            for i in 0..4 {
                next[i] = _mm512_madd52lo_epu64(next[i], a[i + 1], limb);
            }
            for i in 0..5 {
                next[i] = _mm512_madd52hi_epu64(next[i], a[i], limb);
            }
            for i in 0..4 {
                next[i] = _mm512_madd52lo_epu64(next[i], order[i + 1], quotient);
            }
            for i in 0..5 {
                next[i] = _mm512_madd52hi_epu64(next[i], order[i], quotient);
            }
            // The multiple of p rounds the lowest limb up to a multiple of 2^52.
            let carry = _mm512_srli_epi64::<52>(_mm512_add_epi64(lowest, self.0.splat64(MASK)));
            next[0] = _mm512_add_epi64(next[0], carry);
        }
        next
    }

    /// The even and the odd words of `a` followed by `b`.
    #[inline(always)]
    fn unzip(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            [
                _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), b),
                _mm512_permutex2var_epi64(a, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), b),
            ]
        }
    }

    /// The inverse of [`unzip`](Self::unzip).
    #[inline(always)]
    fn zip(self, even: __m512i, odd: __m512i) -> [__m512i; 2] {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            [
                _mm512_permutex2var_epi64(even, _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11), odd),
                _mm512_permutex2var_epi64(even, _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15), odd),
            ]
        }
    }

    /// `low` shifted down, joined with `high` shifted up.
    #[inline(always)]
    fn join<const DOWN: u32, const UP: u32>(self, low: __m512i, high: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_or_si512(_mm512_srli_epi64::<DOWN>(low), _mm512_slli_epi64::<UP>(high)) }
    }
}

// SAFETY: a vector is five registers of plain bits, each aligned to 64.
unsafe impl<F: Wide> Lanes for IfmaLanes<F> {
    type Field = F;
    type Features = Ifma;
    type Vector = Limbs;
    type Factor = Limbs;

    const WIDTH: usize = 8;

    #[inline(always)]
    fn features(self) -> Ifma {
        Ifma(())
    }

    #[inline(always)]
    fn splat(self, value: F) -> Limbs {
        self.shifted::<0>(value.words())
    }

    #[inline(always)]
    fn load(self, from: &[F]) -> Limbs {
        let zero = self.0.splat64(0);
        let mut pairs = [zero; 4];
        for (i, pair) in pairs.iter_mut().enumerate() {
            *pair = self.0.load(from.get(2 * i..).unwrap_or_default());
        }
        let [e0, o0] = self.unzip(pairs[0], pairs[1]);
        let [e1, o1] = self.unzip(pairs[2], pairs[3]);
        let [a, c] = self.unzip(e0, e1);
        let [b, d] = self.unzip(o0, o1);
        let mut limbs = [
            a,
            self.join::<52, 12>(a, b),
            self.join::<40, 24>(b, c),
            self.join::<28, 36>(c, d),
            self.join::<16, 0>(d, zero),
        ];
        for limb in &mut limbs[..4] {
            // SAFETY: `self` proves AVX-512.
            *limb = unsafe { _mm512_and_si512(*limb, self.0.splat64(MASK)) };
        }
        limbs
    }

    #[inline(always)]
    fn store(self, vector: Limbs, to: &mut [F]) {
        let l = self.reduce(self.tighten(vector), self.shifted::<0>(F::ORDER));
        let [e0, e1] = self.zip(self.join::<0, 52>(l[0], l[1]), self.join::<24, 28>(l[2], l[3]));
        let [o0, o1] = self.zip(self.join::<12, 40>(l[1], l[2]), self.join::<36, 16>(l[3], l[4]));
        let [a, b] = self.zip(e0, o0);
        let [c, d] = self.zip(e1, o1);
        for (i, &pair) in [a, b, c, d].iter().enumerate() {
            self.0.store(pair, to.get_mut(2 * i..).unwrap_or_default());
        }
    }

    #[inline(always)]
    fn transpose(self, square: &mut [Limbs; MAX_WIDTH]) {
        for limb in 0..5 {
            let mut registers = [self.0.splat64(0); MAX_WIDTH];
            for (register, vector) in registers.iter_mut().zip(&square[..8]) {
                *register = vector[limb];
            }
            self.0.transpose::<8>(&mut registers);
            for (register, vector) in registers.iter().zip(&mut square[..8]) {
                vector[limb] = *register;
            }
        }
    }

    #[inline(always)]
    fn factor(self, mut vector: Limbs) -> Limbs {
        for _ in 0..4 {
            vector = self.sum(vector, vector);
        }
        vector
    }

    #[inline(always)]
    fn mul(self, vector: Limbs, factor: &Limbs) -> Limbs {
        let sum = self.accumulate([self.0.splat64(0); 5], factor, vector[0]);
        let sum = self.accumulate(sum, factor, vector[1]);
        let sum = self.accumulate(sum, factor, vector[2]);
        let sum = self.accumulate(sum, factor, vector[3]);
        self.carry(self.accumulate(sum, factor, vector[4]))
    }

    #[inline(always)]
    fn scaled(self, factor: &Limbs, value: F) -> Limbs {
        // 16·p · 2·p / 2^260 is below p, so this is tight as well.
        self.mul(self.shifted::<4>(value.words()), factor)
    }

    #[inline(always)]
    fn tighten(self, a: Limbs) -> Limbs {
        self.reduce(a, self.twice_order())
    }

    #[inline(always)]
    fn split(self, a: Limbs, b: Limbs) -> [Limbs; 2] {
        let a = self.tighten(a);
        [self.carry(self.add(a, b)), self.difference(a, b)]
    }

    #[inline(always)]
    fn merge(self, a: Limbs, b: Limbs) -> [Limbs; 2] {
        [self.sum(a, b), self.difference(a, b)]
    }
}
