//! Products in Goldilocks, from four products of halves. With φ = 2^32, φ² is φ − 1 and φ³ is −1.

use super::{Packed, s_box};
use crate::Goldilocks;
use crate::cpu::lanes::Lanes;
use crate::cpu::lanes::goldilocks::GoldilocksLanes;
use crate::cpu::lanes::registers::Registers;

impl<R: Registers> GoldilocksLanes<R> {
    /// The loose product of loose vectors.
    #[inline(always)]
    fn loose_product(self, a: R::Register, b: R::Register) -> R::Register {
        let r = self.0;
        let [a1, b1] = [r.repeat_high_halves(a), r.repeat_high_halves(b)];
        // A product of halves has room for two more halves.
        let lowest = r.mul_halves(a, b);
        let first = r.add64(r.mul_halves(a1, b), r.high_halves(lowest));
        let second = r.add64(r.mul_halves(a, b1), r.low_halves(first));
        let carries = r.add64(r.high_halves(first), r.high_halves(second));
        let high = r.add64(r.mul_halves(a1, b1), carries);
        let low = r.exchange::<4>(lowest, second)[0];
        r.add64_folding(self.sub(low, r.high_halves(high)), self.fold(high), self.modulus())
    }
}

impl<R: Registers> Packed for GoldilocksLanes<R> {
    #[inline(always)]
    fn sum(self, a: R::Register, b: R::Register) -> R::Register {
        self.add(a, b)
    }

    #[inline(always)]
    fn difference(self, a: R::Register, b: R::Register) -> R::Register {
        self.sub(a, b)
    }

    #[inline(always)]
    fn product(self, a: R::Register, b: R::Register) -> R::Register {
        self.tighten(self.loose_product(a, b))
    }

    #[inline(always)]
    fn divide_by_power_of_two(self, mut a: R::Register, log: u32) -> R::Register {
        let r = self.0;
        for _ in 0..log {
            let is_even = r.sub64(r.splat64(0), r.without(r.splat64(1), a));
            let correction = r.without(r.splat64(Goldilocks::MODULUS.div_ceil(2)), is_even);
            a = r.add64(r.shift_right64(a, 1), correction);
        }
        a
    }

    #[inline(always)]
    fn s_box_of_difference(self, a: R::Register, b: R::Register) -> R::Register {
        self.tighten(s_box::<Goldilocks, _>(
            self.sub(a, b),
            #[inline(always)]
            |a, b| self.loose_product(a, b),
        ))
    }
}
