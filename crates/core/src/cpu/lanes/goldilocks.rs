//! Lanes of Goldilocks. Tight is below p, and loose is any word.
//!
//! With φ = 2^32, a factor t is kept as u = t·φ and v = t·φ². For x = x₀ + x₁·φ, the 97-bit sum
//! x₀·u + x₁·v equals x·t·φ, and dividing that by φ is cheap, since 1/φ = 1 − φ.

use super::registers::Registers;
use super::{Lanes, MAX_WIDTH};
use crate::Goldilocks;

#[derive(Clone, Copy)]
pub(super) struct GoldilocksLanes<R>(pub(super) R);

impl<R: Registers> GoldilocksLanes<R> {
    #[inline(always)]
    pub(super) fn modulus(self) -> R::Register {
        self.0.splat64(Goldilocks::MODULUS)
    }

    /// a − b for b ≤ p. It is tight if `a` is.
    #[inline(always)]
    pub(super) fn sub(self, a: R::Register, b: R::Register) -> R::Register {
        self.0.sub64_folding(a, b, self.modulus())
    }

    /// The tight sum of tight vectors.
    #[inline(always)]
    pub(super) fn add(self, a: R::Register, b: R::Register) -> R::Register {
        self.sub(a, self.0.sub64(self.modulus(), b))
    }

    /// The low halves times φ − 1, which is tight.
    #[inline(always)]
    pub(super) fn fold(self, a: R::Register) -> R::Register {
        self.0.mul_halves(a, self.0.splat64(u32::MAX.into()))
    }

    /// The tight product by φ.
    #[inline(always)]
    fn raise(self, a: R::Register) -> R::Register {
        self.add(self.0.raise_halves(a), self.fold(self.0.repeat_high_halves(a)))
    }
}

// SAFETY: a vector is a register, for which `Registers` promises the same.
unsafe impl<R: Registers> Lanes for GoldilocksLanes<R> {
    type Field = Goldilocks;
    type Features = R;
    type Vector = R::Register;
    /// The halves of u and v, each where the multiplier reads it.
    type Factor = [R::Register; 4];

    const WIDTH: usize = size_of::<R::Register>() / 8;

    #[inline(always)]
    fn features(self) -> R {
        self.0
    }

    #[inline(always)]
    fn splat(self, value: Goldilocks) -> R::Register {
        self.0.splat64(value.value())
    }

    #[inline(always)]
    fn load(self, from: &[Goldilocks]) -> R::Register {
        self.tighten(self.0.load(from))
    }

    #[inline(always)]
    fn store(self, vector: R::Register, to: &mut [Goldilocks]) {
        self.0.store(self.tighten(vector), to);
    }

    #[inline(always)]
    unsafe fn stream(self, vector: R::Register, to: &mut [Goldilocks]) {
        // SAFETY: the conditions are the same.
        unsafe { self.0.stream(self.tighten(vector), to) }
    }

    #[inline(always)]
    fn transpose(self, square: &mut [R::Register; MAX_WIDTH]) {
        self.0.transpose::<8>(square);
    }

    #[inline(always)]
    fn factor(self, vector: R::Register) -> Self::Factor {
        let u = self.raise(vector);
        // φ² = φ − 1.
        let v = self.sub(u, vector);
        [u, self.0.repeat_high_halves(u), v, self.0.repeat_high_halves(v)]
    }

    #[inline(always)]
    fn mul(self, x: R::Register, &[u0, u1, v0, v1]: &Self::Factor) -> R::Register {
        // The sum is (low mod φ) + (first + second)·φ. A product of halves plus a half is below p.
        let r = self.0;
        let x1 = self.0.repeat_high_halves(x);
        let lowest = r.mul_halves(x, u0);
        let low = r.add64(r.mul_halves(x1, v0), r.low_halves(lowest));
        let first = r.add64(r.mul_halves(x, u1), r.high_halves(lowest));
        let second = r.add64(r.mul_halves(x1, v1), r.high_halves(low));
        self.sub(first, self.sub(self.fold(low), second))
    }

    #[inline(always)]
    fn tighten(self, a: R::Register) -> R::Register {
        self.sub(a, self.modulus())
    }

    #[inline(always)]
    fn split(self, a: R::Register, b: R::Register) -> [R::Register; 2] {
        [self.0.add64_folding(a, b, self.modulus()), self.sub(a, b)]
    }

    #[inline(always)]
    fn merge(self, a: R::Register, b: R::Register) -> [R::Register; 2] {
        [self.add(a, b), self.sub(a, b)]
    }
}
