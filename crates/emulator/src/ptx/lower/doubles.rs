//! Sums and products of doubles, rounded toward zero. The host's own arithmetic has no such mode, and
//! is slow on the subnormals that kernels use.

use super::Builder;
use crate::ptx::Result;
use crate::ptx::ir::Scalar;
use crate::ptx::syntax::{Modifiers, Operand, Type};

const SIGN: u64 = 1 << 63;
const HIDDEN_BIT: u64 = 1 << 52;
const ONE: u64 = 1f64.to_bits();

/// The power of two of a subnormal's last place.
const LEAST_EXPONENT: i32 = -1074;

impl Builder<'_> {
    pub(super) fn double(&mut self, opcode: &str, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        m.require(&[".f64"])?;
        m.require(&[".rz"])?;
        let function: Scalar = match (opcode, o.len()) {
            ("add", 3) => |a, b, _| multiply_add(a, ONE, b),
            ("mul", 3) => |a, b, _| multiply_add(a, b, SIGN),
            ("fma", 4) => multiply_add,
            _ => return Err("wrong number of operands".into()),
        };
        let d = self.target(&o[0])?;
        let sources = o[1..].iter().map(|source| self.value(source, Type::U64));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        self.scalar(function, d, &sources);
        Ok(())
    }
}

/// A finite number: `digits` times 2^`exponent`.
#[derive(Clone, Copy)]
struct Exact {
    sign: u64,
    digits: u128,
    exponent: i32,
}

impl Exact {
    fn of(bits: u64) -> Self {
        let field = (bits >> 52 & 0x7ff) as i32;
        let digits = (bits % HIDDEN_BIT) | if field > 0 { HIDDEN_BIT } else { 0 };
        Self {
            sign: bits & SIGN,
            digits: digits.into(),
            exponent: LEAST_EXPONENT + (field - 1).max(0),
        }
    }

    /// The same number with its leading digit at bit 125.
    fn normalised(self) -> Self {
        let shift = self.digits.leading_zeros() - 2;
        Self { digits: self.digits << shift, exponent: self.exponent - shift as i32, ..self }
    }

    /// The sum, or a number that rounds toward zero as it does.
    fn plus(self, other: Self) -> Self {
        if self.digits == 0 || other.digits == 0 {
            let sum = if self.digits == 0 { other } else { self };
            return if sum.digits == 0 {
                Self { sign: self.sign & other.sign, ..sum }
            } else {
                sum
            };
        }
        let mut terms = [self.normalised(), other.normalised()];
        terms.sort_unstable_by_key(|term| (term.exponent, term.digits));
        let [small, large] = terms;
        let gap = large.exponent.abs_diff(small.exponent);
        let kept = small.digits.unbounded_shr(gap);
        if small.sign == large.sign {
            return Self { digits: large.digits + kept, ..large };
        }
        let digits = large.digits - kept - u128::from(kept.unbounded_shl(gap) != small.digits);
        Self { sign: if digits == 0 { 0 } else { large.sign }, digits, ..large }
    }

    fn truncated(self) -> u64 {
        if self.digits == 0 {
            return self.sign;
        }
        let last_place = (self.exponent + self.digits.ilog2() as i32 - 52).max(LEAST_EXPONENT);
        let digits = match last_place - self.exponent {
            shift @ 0.. => self.digits.unbounded_shr(shift.unsigned_abs()),
            shift => self.digits << shift.unsigned_abs(),
        };
        // The hidden bit, if there is one, adds 1 to the exponent's field.
        let size = (u128::from(last_place.abs_diff(LEAST_EXPONENT)) << 52) + digits;
        self.sign | size.min(f64::MAX.to_bits().into()) as u64
    }
}

fn multiply_add(a: u64, b: u64, c: u64) -> u64 {
    let [x, y, z] = [a, b, c].map(f64::from_bits);
    if !(x.is_finite() && y.is_finite() && z.is_finite()) {
        return x.mul_add(y, z).to_bits();
    }
    let [a, b, c] = [a, b, c].map(Exact::of);
    let product = Exact {
        sign: a.sign ^ b.sign,
        digits: a.digits * b.digits,
        exponent: a.exponent + b.exponent,
    };
    product.plus(c).truncated()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_rounded_toward_zero() {
        let tiny = f64::from_bits;
        let below_one = 1f64.next_down();
        for (a, b, c, wanted) in [
            (tiny(7), 0.5, -0.0, tiny(3)),
            (tiny(7), -0.5, -0.0, -tiny(3)),
            (tiny(HIDDEN_BIT - 1), 1.0, tiny(2), tiny(HIDDEN_BIT + 1)),
            (tiny(3), 2f64.powi(1000), 0.0, 3.0 * 2f64.powi(-74)),
            (1.0, 1.0, -tiny(1), below_one),
            (1.0, 1.0, tiny(1), 1.0),
            (below_one, below_one, 0.0, below_one.next_down()),
            (below_one, below_one, -below_one.next_down(), 2f64.powi(-106)),
            (3.0, 2.0, -6.0, 0.0),
            (0.0, -1.0, -0.0, -0.0),
            (f64::MAX, 2.0, 0.0, f64::MAX),
            (f64::INFINITY, -1.0, 1.0, f64::NEG_INFINITY),
        ] {
            let found = multiply_add(a.to_bits(), b.to_bits(), c.to_bits());
            assert_eq!(found, wanted.to_bits(), "{a:e} * {b:e} + {c:e}");
        }
    }
}
