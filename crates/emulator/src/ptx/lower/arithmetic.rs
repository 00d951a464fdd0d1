//! Sums, products, quotients and comparisons.
//!
//! The carry flag is the hardware's: a subtraction adds the complement and one, so it leaves the
//! flag set when it does *not* borrow. Only chains that mix additions and subtractions can tell.

use super::{Builder, Pair};
use crate::ptx::Result;
use crate::ptx::ir::{Alu, Scalar};
use crate::ptx::slots::Register;
use crate::ptx::syntax::{Modifiers, Operand, Type, exactly};

impl Builder<'_> {
    pub(super) fn add(&mut self, opcode: &str, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.integer_type()?;
        let [d, a, b] = exactly(o)?;
        let d = self.target(d)?;
        let a = self.value(a, ty)?;
        let b = self.value(b, ty)?;
        let subtract = opcode.starts_with("sub");
        let reads_carry = opcode.ends_with('c');
        let writes_carry = m.take(".cc");
        if reads_carry || writes_carry {
            let carry = self.carries(reads_carry, writes_carry, subtract.into());
            self.chain(if subtract { Alu::SubCarry } else { Alu::AddCarry }, ty, d, [a, b], carry);
        } else {
            self.sum(subtract, ty, d, [a, b]);
        }
        Ok(())
    }

    fn sum(&mut self, subtract: bool, ty: Type, d: Pair, terms: [Pair; 2]) {
        if ty.bits == 64 {
            self.alu(if subtract { Alu::Sub64 } else { Alu::Add64 }, &d, terms.as_flattened());
        } else {
            self.each_word(if subtract { Alu::Sub } else { Alu::Add }, ty, d, &terms);
        }
    }

    /// The rows that a link of a carry chain takes its carry from and leaves it in.
    fn carries(&mut self, reads: bool, writes: bool, initial: u32) -> Pair {
        let from = if reads { self.carry } else { self.literal(initial) };
        [from, if writes { self.carry } else { self.temporary() }]
    }

    fn chain(&mut self, alu: Alu, ty: Type, d: Pair, [a, b]: [Pair; 2], [from, to]: Pair) {
        if ty.bits == 64 {
            // `to` is written in any case, so it can pass the carry between the words.
            self.alu(alu, &[d[0], to], &[a[0], b[0], from]);
            self.alu(alu, &[d[1], to], &[a[1], b[1], to]);
        } else {
            self.alu(alu, &[d[0], to], &[a[0], b[0], from]);
        }
    }

    pub(super) fn multiply(
        &mut self,
        opcode: &str,
        m: &mut Modifiers,
        o: &[Operand],
    ) -> Result<()> {
        let ty = m.integer_type()?;
        let part = m.require(&[".lo", ".hi", ".wide"])?;
        let (d, a, b, c) = match (opcode, o) {
            ("mul", [d, a, b]) => (d, a, b, &Operand::Number(0)),
            ("mad" | "madc", [d, a, b, c]) => (d, a, b, c),
            _ => return Err("wrong number of operands".into()),
        };
        let d = self.target(d)?;
        let c = self.value(c, ty)?;
        let (a, b) = (self.extended(a, ty)?, self.extended(b, ty)?);
        let reads_carry = opcode == "madc";
        let writes_carry = m.take(".cc");
        let carry =
            (reads_carry || writes_carry).then(|| self.carries(reads_carry, writes_carry, 0));
        match (part, ty.bits, carry) {
            (".lo", 16 | 32, None) | (".wide", 16, None) => {
                self.alu(Alu::MadLow, &d[..1], &[a[0], b[0], c[0]]);
            }
            (".wide", 32, None) => {
                let alu = if ty.signed { Alu::MadWideSigned } else { Alu::MadWide };
                self.alu(alu, &d, &[a[0], b[0], c[0], c[1]]);
            }
            (".wide", ..) => return Err("no such wide product".into()),
            (_, 32, Some([from, to])) if part == ".lo" || !ty.signed => {
                let alu = if part == ".lo" { Alu::MadLowCarry } else { Alu::MadHighCarry };
                self.alu(alu, &[d[0], to], &[a[0], b[0], c[0], from]);
            }
            _ if opcode == "mul" => self.product(part, ty, d, [a, b]),
            _ => {
                let product = self.temporary_pair();
                self.product(part, ty, product, [a, b]);
                match carry {
                    Some(carry) => self.chain(Alu::AddCarry, ty, d, [product, c], carry),
                    None => self.sum(false, ty, d, [product, c]),
                }
            }
        }
        Ok(())
    }

    /// The high half of a product, or either half of a 64-bit one.
    fn product(&mut self, part: &str, ty: Type, d: Pair, factors: [Pair; 2]) {
        match ty.bits {
            64 if part == ".lo" => self.alu(Alu::MulLow64, &d, factors.as_flattened()),
            64 if ty.signed => self.scalar(
                |a, b, _| ((i128::from(a as i64) * i128::from(b as i64)) >> 64) as u64,
                d,
                &factors,
            ),
            64 => self.alu(Alu::MulHigh64, &d, factors.as_flattened()),
            32 if ty.signed => self.each_word(Alu::MulHighSigned, ty, d, &factors),
            32 => self.each_word(Alu::MulHigh, ty, d, &factors),
            bits => {
                let zero = self.literal(0);
                let distance = self.literal(bits);
                let whole = self.compute(Alu::MadLow, &[factors[0][0], factors[1][0], zero]);
                self.alu(Alu::ShiftRight, &d[..1], &[whole, distance]);
            }
        }
    }

    pub(super) fn dot_product(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let first = if m.require(&[".lo", ".hi"])? == ".lo" { 0 } else { 16 };
        // The types of the two factors.
        m.require(&[".u32"])?;
        m.require(&[".u32"])?;
        let [d, a, b, c] = exactly(o)?;
        let words = [self.word(a, Type::U32)?, self.word(b, Type::U32)?, self.word(c, Type::U32)?];
        let d = self.target(d)?;
        self.alu(Alu::DotHalves(first), &d[..1], &words);
        Ok(())
    }

    /// Division by zero gives all ones; PTX leaves the value open and does not trap.
    pub(super) fn divide(&mut self, opcode: &str, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.integer_type()?;
        let [d, a, b] = exactly(o)?;
        let function: Scalar = match (opcode, ty.signed) {
            ("div", false) => |a, b, _| a.checked_div(b).unwrap_or(!0),
            (_, false) => |a, b, _| a.checked_rem(b).unwrap_or(!0),
            ("div", true) => {
                |a, b, _| if b == 0 { !0 } else { (a as i64).wrapping_div(b as i64) as u64 }
            }
            (_, true) => {
                |a, b, _| if b == 0 { !0 } else { (a as i64).wrapping_rem(b as i64) as u64 }
            }
        };
        let d = self.target(d)?;
        let a = self.long(a, ty)?;
        let b = self.long(b, ty)?;
        self.scalar(function, d, &[a, b]);
        Ok(())
    }

    /// nvcc's 128-bit division starts from this estimate.
    pub(super) fn reciprocal(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        m.require(&[".approx"])?;
        m.require(&[".f32"])?;
        let [d, a] = exactly(o)?;
        let d = self.target(d)?;
        let a = self.long(a, Type::U32)?;
        self.scalar(|a, _, _| f32::from_bits(a as u32).recip().to_bits().into(), d, &[a]);
        Ok(())
    }

    pub(super) fn extremum(
        &mut self,
        opcode: &str,
        m: &mut Modifiers,
        o: &[Operand],
    ) -> Result<()> {
        let ty = m.integer_type()?;
        let [d, a, b] = exactly(o)?;
        let d = self.target(d)?;
        let a = self.extended(a, ty)?;
        let b = self.extended(b, ty)?;
        let bias = sign_bias(ty);
        if ty.bits == 64 {
            let invert = if opcode == "min" { 0 } else { !0 };
            let first = self.compute(Alu::Less64 { bias, invert }, [a, b].as_flattened());
            self.each_word(Alu::Select, ty, d, &[a, b, [first; 2]]);
        } else {
            let alu = if opcode == "min" { Alu::Min { bias } } else { Alu::Max { bias } };
            self.each_word(alu, ty, d, &[a, b]);
        }
        Ok(())
    }

    pub(super) fn negate(&mut self, opcode: &str, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.integer_type()?;
        let [d, a] = exactly(o)?;
        let d = self.target(d)?;
        if opcode == "neg" {
            let terms = [self.literal_pair(0), self.value(a, ty)?];
            self.sum(true, ty, d, terms);
        } else {
            let a = self.long(a, ty)?;
            self.scalar(|a, _, _| (a as i64).unsigned_abs(), d, &[a]);
        }
        Ok(())
    }

    pub(super) fn compare(&mut self, opcode: &str, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        // `set` gives all ones or zero, which is how a predicate is held.
        if opcode == "set" {
            m.integer_type()?;
        }
        let ty = m.integer_type()?;
        let relation =
            m.require(&[".eq", ".ne", ".lt", ".le", ".gt", ".ge", ".lo", ".ls", ".hi", ".hs"])?;
        let (d, a, b, c) = match o {
            [d, a, b] => (d, a, b, None),
            [d, a, b, c] => (d, a, b, Some(c)),
            _ => return Err("wrong number of operands".into()),
        };
        let sides = [self.extended(a, ty)?, self.extended(b, ty)?];
        let (d, complement) = d.split();
        let [d, _] = self.target(d)?;
        if c.is_none() && complement.is_none() {
            self.relate(relation, ty, d, sides);
            return Ok(());
        }
        let holds = self.temporary();
        self.relate(relation, ty, holds, sides);
        let (combine, c) = match c {
            Some(c) => (m.require(&[".and", ".or", ".xor"])?, self.word(c, Type::PREDICATE)?),
            None => (".or", self.literal(0)),
        };
        let combine = super::bits::boolean(&combine[1..]);
        // The first write may overwrite the third operand or the guard.
        let c = self.compute(Alu::Move, &[c]);
        if let Some(guard) = self.statement.guard {
            self.statement.guard = Some(self.compute(Alu::Move, &[guard]));
        }
        self.alu(combine, &[d], &[holds, c]);
        if let Some(complement) = complement {
            let [d, _] = self.target(complement)?;
            let ones = self.literal(!0);
            let fails = self.compute(Alu::Xor, &[holds, ones]);
            self.alu(combine, &[d], &[fails, c]);
        }
        Ok(())
    }

    fn relate(&mut self, relation: &str, ty: Type, d: Register, mut sides: [Pair; 2]) {
        if matches!(relation, ".gt" | ".hi" | ".le" | ".ls") {
            sides.reverse();
        }
        let invert = if matches!(relation, ".ne" | ".ge" | ".hs" | ".le" | ".ls") { !0 } else { 0 };
        let bias = sign_bias(ty);
        let words = sides.map(|side| side[0]);
        match (matches!(relation, ".eq" | ".ne"), ty.bits) {
            (true, 64) => self.alu(Alu::Equal64 { invert }, &[d], sides.as_flattened()),
            (false, 64) => self.alu(Alu::Less64 { bias, invert }, &[d], sides.as_flattened()),
            (true, _) => self.alu(Alu::Equal { invert }, &[d], &words),
            (false, _) => self.alu(Alu::Less { bias, invert }, &[d], &words),
        }
    }
}

/// Flipping the sign bit turns signed order into unsigned order.
fn sign_bias(ty: Type) -> u32 {
    u32::from(ty.signed) << 31
}
