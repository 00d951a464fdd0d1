//! Montgomery products in the 31-bit fields. The multiplier takes the even and the odd lanes in turn.

use super::{Packed, s_box};
use crate::__private::StarkField;
use crate::Monty31;
use crate::cpu::lanes::Lanes;
use crate::cpu::lanes::monty31::Monty31Lanes;
use crate::cpu::lanes::registers::Registers;

/// So many products are below 2·P·2^32.
const PRODUCTS_PER_REDUCTION: usize = 4;

impl<R: Registers, const P: u32> Monty31Lanes<R, P> {
    /// The tight form of signed words in [−P, P).
    #[inline(always)]
    fn unsigned(self, a: R::Register) -> R::Register {
        self.0.min32(a, self.0.add32(a, self.0.splat32(P)))
    }

    /// The high halves of the 64-bit values of the even and of the odd lanes.
    #[inline(always)]
    fn high_words(self, even: R::Register, odd: R::Register) -> R::Register {
        self.0.exchange::<4>(even, odd)[1]
    }

    /// In the low halves, what P must be multiplied by to agree with those of `wide`.
    #[inline(always)]
    fn quotient(self, wide: R::Register) -> R::Register {
        self.0.mul_halves(wide, self.0.splat32(Monty31::<P>::INVERSE))
    }

    /// The multiple of P, below P·2^32, that has the low halves of `wide`.
    #[inline(always)]
    fn multiple(self, wide: R::Register) -> R::Register {
        self.0.mul_halves(self.quotient(wide), self.0.splat32(P))
    }

    /// The 64-bit products of the even and of the odd lanes.
    #[inline(always)]
    fn wide_products(self, [a, b]: [R::Register; 2]) -> [R::Register; 2] {
        let r = self.0;
        [r.mul_halves(a, b), r.mul_halves(r.repeat_high_halves(a), r.repeat_high_halves(b))]
    }

    /// The Montgomery product of signed low halves in [−P, P], in (−P, P) and in both halves.
    #[inline(always)]
    fn signed_product(self, a: R::Register, b: R::Register) -> R::Register {
        let r = self.0;
        let wide = r.mul_signed_halves(a, b);
        let multiple = r.mul_signed_halves(self.quotient(wide), r.splat32(P));
        r.repeat_high_halves(r.sub32(wide, multiple))
    }
}

impl<R: Registers, const P: u32> Packed for Monty31Lanes<R, P>
where
    Monty31<P>: StarkField,
{
    #[inline(always)]
    fn sum(self, a: R::Register, b: R::Register) -> R::Register {
        self.tighten(self.0.add32(a, b))
    }

    #[inline(always)]
    fn difference(self, a: R::Register, b: R::Register) -> R::Register {
        self.unsigned(self.0.sub32(a, b))
    }

    #[inline(always)]
    fn product(self, a: R::Register, b: R::Register) -> R::Register {
        let r = self.0;
        let [even, odd] = self.wide_products([a, b]);
        let even = r.sub32(even, self.multiple(even));
        let odd = r.sub32(odd, self.multiple(odd));
        self.unsigned(self.high_words(even, odd))
    }

    /// P is 1 modulo 2^`log`, so what rounds `a` up to a multiple of that is the multiple of P that
    /// makes the division exact.
    #[inline(always)]
    fn divide_by_power_of_two(self, a: R::Register, log: u32) -> R::Register {
        let r = self.0;
        let mask = r.splat32((1 << log) - 1);
        let rounded = r.add32(a, mask);
        let correction = r.mul32(r.without(mask, rounded), r.splat32(P >> log));
        r.add32(r.shift_right32(rounded, log), correction)
    }

    #[inline(always)]
    fn dot(self, len: usize, pair: impl Fn(usize) -> [R::Register; 2]) -> R::Register {
        let r = self.0;
        let mut total = self.zero();
        for group in 0..len.div_ceil(PRODUCTS_PER_REDUCTION) {
            let first = group * PRODUCTS_PER_REDUCTION;
            let [mut even, mut odd] = self.wide_products(pair(first));
            for offset in 1..PRODUCTS_PER_REDUCTION {
                if first + offset < len {
                    let products = self.wide_products(pair(first + offset));
                    even = r.add64(even, products[0]);
                    odd = r.add64(odd, products[1]);
                }
            }
            let multiple = self.high_words(self.multiple(even), self.multiple(odd));
            let reduced = self.difference(self.tighten(self.high_words(even, odd)), multiple);
            total = if group == 0 { reduced } else { self.sum(total, reduced) };
        }
        total
    }

    /// Signed words need no correction until the end.
    #[inline(always)]
    fn s_box_of_difference(self, a: R::Register, b: R::Register) -> R::Register {
        let x = self.0.sub32(a, b);
        let mut halves = [x, self.0.repeat_high_halves(x)];
        for half in &mut halves {
            *half = s_box::<Monty31<P>, _>(
                *half,
                #[inline(always)]
                |a, b| self.signed_product(a, b),
            );
        }
        self.unsigned(self.high_words(halves[0], halves[1]))
    }
}
