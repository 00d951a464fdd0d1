//! Logic, shifts and bit fields.

use super::Builder;
use crate::ptx::Result;
use crate::ptx::ir::{Alu, Scalar};
use crate::ptx::syntax::{Modifiers, Operand, Type, exactly};

pub(super) fn boolean(name: &str) -> Alu {
    match name {
        "and" => Alu::And,
        "or" => Alu::Or,
        _ => Alu::Xor,
    }
}

impl Builder<'_> {
    pub(super) fn logic(&mut self, opcode: &str, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.integer_type()?;
        let (d, a, b) = match (opcode, o) {
            ("not", [d, a]) => (d, a, &Operand::Number(!0)),
            (_, [d, a, b]) => (d, a, b),
            _ => return Err("wrong number of operands".into()),
        };
        let d = self.target(d)?;
        let a = self.value(a, ty)?;
        let b = self.value(b, ty)?;
        self.each_word(boolean(opcode), ty, d, &[a, b]);
        Ok(())
    }

    pub(super) fn lookup(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.integer_type()?;
        let [d, a, b, c, table] = exactly(o)?;
        let Operand::Number(table) = *table else { return Err("expected a truth table".into()) };
        let sources = [self.value(a, ty)?, self.value(b, ty)?, self.value(c, ty)?];
        let d = self.target(d)?;
        self.each_word(Alu::Lookup(table as u8), ty, d, &sources);
        Ok(())
    }

    pub(super) fn shift(&mut self, opcode: &str, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.integer_type()?;
        let [d, a, distance] = exactly(o)?;
        let d = self.target(d)?;
        let a = self.extended(a, ty)?;
        let distance = self.word(distance, Type::U32)?;
        let (narrow, wide) = match opcode {
            "shl" => (Alu::ShiftLeft, Alu::ShiftLeft64),
            _ if ty.signed => (Alu::ShiftRightSigned, Alu::ShiftRightSigned64),
            _ => (Alu::ShiftRight, Alu::ShiftRight64),
        };
        if ty.bits == 64 {
            self.alu(wide, &d, &[a[0], a[1], distance]);
        } else {
            self.alu(narrow, &d[..1], &[a[0], distance]);
        }
        Ok(())
    }

    pub(super) fn funnel_shift(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.integer_type()?;
        let [d, low, high, distance] = exactly(o)?;
        let alu =
            if m.require(&[".l", ".r"])? == ".l" { Alu::FunnelLeft } else { Alu::FunnelRight };
        let mut distance = self.word(distance, ty)?;
        if m.require(&[".wrap", ".clamp"])? == ".wrap" {
            let mask = self.literal(31);
            distance = self.compute(Alu::And, &[distance, mask]);
        }
        let d = self.target(d)?;
        let low = self.word(low, ty)?;
        let high = self.word(high, ty)?;
        self.alu(alu, &d[..1], &[low, high, distance]);
        Ok(())
    }

    pub(super) fn scan_bits(
        &mut self,
        opcode: &str,
        m: &mut Modifiers,
        o: &[Operand],
    ) -> Result<()> {
        let ty = m.integer_type()?;
        let [d, a] = exactly(o)?;
        // The arguments are the extended value, its width, and whether it is signed.
        let function: Scalar = match opcode {
            "brev" => |a, bits, _| a.reverse_bits() >> (64 - bits),
            "clz" => |a, bits, _| u64::from(a.leading_zeros()) - (64 - bits),
            "popc" => |a, _, _| a.count_ones().into(),
            _ if m.take(".shiftamt") => {
                |a, bits, signed| top_bit(a, signed).map_or(!0, |bit| bits - 1 - bit)
            }
            _ => |a, _, signed| top_bit(a, signed).unwrap_or(!0),
        };
        let d = self.target(d)?;
        let a = self.long(a, ty)?;
        let bits = self.literal_pair(ty.bits.into());
        let signed = self.literal_pair(ty.signed.into());
        self.scalar(function, d, &[a, bits, signed]);
        Ok(())
    }

    pub(super) fn extract_field(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.integer_type()?;
        let [d, a, start, length] = exactly(o)?;
        let function: Scalar = if ty.signed {
            |a, start, length| {
                let spare = 64 - (length & 0xff).min(64) as u32;
                let field = (a as i64).unbounded_shr(start as u32 & 0xff);
                field.unbounded_shl(spare).unbounded_shr(spare) as u64
            }
        } else {
            |a, start, length| a.unbounded_shr(start as u32 & 0xff) & low_bits(length)
        };
        let sources =
            [self.long(a, ty)?, self.long(start, Type::U32)?, self.long(length, Type::U32)?];
        let d = self.target(d)?;
        self.scalar(function, d, &sources);
        Ok(())
    }

    pub(super) fn insert_field(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.integer_type()?;
        let [d, field, base, start, length] = exactly(o)?;
        let place = [self.word(start, Type::U32)?, self.word(length, Type::U32)?];
        let d = self.target(d)?;
        let field = self.long(field, ty)?;
        let base = self.long(base, ty)?;
        let function: Scalar = |field, base, place| {
            let start = place as u32 & 0xff;
            let mask = low_bits(place >> 32).unbounded_shl(start);
            base & !mask | field.unbounded_shl(start) & mask
        };
        self.scalar(function, d, &[field, base, place]);
        Ok(())
    }

    pub(super) fn permute(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.integer_type()?;
        let [d, low, high, selectors] = exactly(o)?;
        let bytes = [self.word(low, ty)?, self.word(high, ty)?];
        let d = self.target(d)?;
        let selectors = self.long(selectors, ty)?;
        let function: Scalar = |bytes, selectors, _| {
            (0..4).fold(0, |result, index| {
                let selector = selectors >> (4 * index);
                let byte = (bytes >> (8 * (selector & 7))) as u8;
                let byte = if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 };
                result | u64::from(byte) << (8 * index)
            })
        };
        self.scalar(function, d, &[bytes, selectors]);
        Ok(())
    }
}

/// The position of the highest bit that is not a sign bit.
fn top_bit(value: u64, signed: u64) -> Option<u64> {
    let negative = signed != 0 && (value as i64) < 0;
    if negative { !value } else { value }.checked_ilog2().map(u64::from)
}

/// A mask as long as the low byte of `length` says.
fn low_bits(length: u64) -> u64 {
    !u64::MAX.unbounded_shl(length as u32 & 0xff)
}
