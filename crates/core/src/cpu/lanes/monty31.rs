//! Lanes of the 31-bit fields. Tight is below P, and loose is below 2·P.
//!
//! Products are Shoup's: with the plain value t and t′ = ⌊t·2^32/P⌋, any word x gives
//! x·t − ⌊x·t′/2^32⌋·P, which is loose and keeps x's Montgomery factor.

use super::registers::Registers;
use super::{Lanes, MAX_WIDTH};
use crate::{Monty31, NttField};

#[derive(Clone, Copy)]
pub(super) struct Monty31Lanes<R, const P: u32>(pub(super) R);

#[derive(Clone, Copy)]
pub(super) struct Shoup<V> {
    plain: V,
    quotient: V,
    /// The odd lanes of `quotient`, where the multiplier reads them.
    odd_quotient: V,
}

impl<R: Registers, const P: u32> Monty31Lanes<R, P> {
    /// The loose difference of tight vectors.
    #[inline(always)]
    fn sub(self, a: R::Register, b: R::Register) -> R::Register {
        let r = self.0;
        r.sub32(r.add32(a, r.splat32(P)), b)
    }

    /// The high words of the products of `a`'s even lanes by `even` and its odd lanes by `odd`.
    #[inline(always)]
    fn mul_high(self, a: R::Register, even: R::Register, odd: R::Register) -> R::Register {
        let r = self.0;
        r.exchange::<4>(r.mul_halves(a, even), r.mul_halves(r.repeat_high_halves(a), odd))[1]
    }
}

// SAFETY: a vector is a register, for which `Registers` promises the same.
unsafe impl<R: Registers, const P: u32> Lanes for Monty31Lanes<R, P>
where
    Monty31<P>: NttField,
{
    type Field = Monty31<P>;
    type Features = R;
    type Vector = R::Register;
    type Factor = Shoup<R::Register>;

    const WIDTH: usize = size_of::<R::Register>() / 4;

    #[inline(always)]
    fn features(self) -> R {
        self.0
    }

    #[inline(always)]
    fn splat(self, value: Monty31<P>) -> R::Register {
        self.0.splat32(value.word())
    }

    #[inline(always)]
    fn load(self, from: &[Monty31<P>]) -> R::Register {
        self.0.load(from)
    }

    #[inline(always)]
    fn store(self, vector: R::Register, to: &mut [Monty31<P>]) {
        self.0.store(self.tighten(vector), to);
    }

    #[inline(always)]
    unsafe fn stream(self, vector: R::Register, to: &mut [Monty31<P>]) {
        // SAFETY: the conditions are the same.
        unsafe { self.0.stream(self.tighten(vector), to) }
    }

    #[inline(always)]
    fn transpose(self, square: &mut [R::Register; MAX_WIDTH]) {
        self.0.transpose::<4>(square);
    }

    #[inline(always)]
    fn factor(self, vector: R::Register) -> Self::Factor {
        // The Montgomery word w satisfies t·2^32 = t′·P + w, which gives t′ modulo 2^32 and, since
        // w is not zero, t.
        let r = self.0;
        let modulus = self.0.splat32(P);
        let quotient = r.mul32(vector, r.splat32(Monty31::<P>::INVERSE.wrapping_neg()));
        let plain = r.add32(self.mul_high(quotient, modulus, modulus), r.splat32(1));
        Shoup { plain, quotient, odd_quotient: r.repeat_high_halves(quotient) }
    }

    #[inline(always)]
    fn mul(self, vector: R::Register, factor: &Self::Factor) -> R::Register {
        let r = self.0;
        let quotient = self.mul_high(vector, factor.quotient, factor.odd_quotient);
        self.tighten(r.sub32(r.mul32(vector, factor.plain), r.mul32(quotient, r.splat32(P))))
    }

    #[inline(always)]
    fn tighten(self, a: R::Register) -> R::Register {
        self.0.min32(a, self.0.sub32(a, self.0.splat32(P)))
    }

    #[inline(always)]
    fn split(self, a: R::Register, b: R::Register) -> [R::Register; 2] {
        let a = self.tighten(a);
        [self.0.add32(a, b), self.sub(a, b)]
    }

    #[inline(always)]
    fn merge(self, a: R::Register, b: R::Register) -> [R::Register; 2] {
        [self.tighten(self.0.add32(a, b)), self.sub(a, b)]
    }
}
