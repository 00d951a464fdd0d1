//! Moves, selections and conversions.

use super::{Builder, Pair};
use crate::ptx::Result;
use crate::ptx::ir::{Alu, Space};
use crate::ptx::slots::Register;
use crate::ptx::syntax::{Modifiers, Operand, Type, exactly};

impl Builder<'_> {
    pub(super) fn copy(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.any_type()?;
        let [d, a] = exactly(o)?;
        let part = |parts: &[Operand]| match parts.len() as u32 {
            count @ (1 | 2 | 4) if ty.bits >= 8 * count => Ok(Type::unsigned(ty.bits / count)),
            _ => Err("the vector does not fit the type"),
        };
        match (d, a) {
            (Operand::List(parts), _) => {
                let whole = self.value(a, ty)?;
                self.unpack(&whole, part(parts)?, parts)?;
            }
            (_, Operand::List(parts)) => {
                let d = self.target(d)?;
                let words = self.pack(part(parts)?, parts)?;
                self.each_word(Alu::Move, ty, d, &[[words[0], words[words.len() - 1]]]);
            }
            _ => {
                let d = self.target(d)?;
                let a = self.value(a, ty)?;
                self.each_word(Alu::Move, ty, d, &[a]);
            }
        }
        Ok(())
    }

    /// Lays values of type `ty` end to end in words.
    pub(super) fn pack(&mut self, ty: Type, parts: &[Operand]) -> Result<Vec<Register>> {
        let mut words = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let [low, high] = self.extended(part, Type::unsigned(ty.bits))?;
            match index as u32 * ty.bits % 32 {
                0 if ty.bits == 64 => words.extend([low, high]),
                0 => words.push(low),
                position => {
                    let last = words.len() - 1;
                    let position = self.literal(position);
                    let shifted = self.compute(Alu::ShiftLeft, &[low, position]);
                    words[last] = self.compute(Alu::Or, &[words[last], shifted]);
                }
            }
        }
        Ok(words)
    }

    /// The inverse of [`Self::pack`].
    pub(super) fn unpack(&mut self, words: &[Register], ty: Type, parts: &[Operand]) -> Result<()> {
        for (index, part) in parts.iter().enumerate() {
            let position = index as u32 * ty.bits;
            let word = position as usize / 32;
            let mut value: Pair = [words[word], words[word + usize::from(ty.bits == 64)]];
            if !position.is_multiple_of(32) {
                let distance = self.literal(position % 32);
                value[0] = self.compute(Alu::ShiftRight, &[value[0], distance]);
            }
            self.write_extended(part, value, ty)?;
        }
        Ok(())
    }

    pub(super) fn select(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.any_type()?;
        let [d, a, b, first] = exactly(o)?;
        let first = self.word(first, Type::PREDICATE)?;
        let d = self.target(d)?;
        let a = self.value(a, ty)?;
        let b = self.value(b, ty)?;
        self.each_word(Alu::Select, ty, d, &[a, b, [first; 2]]);
        Ok(())
    }

    pub(super) fn convert(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let to = m.integer_type()?;
        let from = m.integer_type()?;
        let [d, a] = exactly(o)?;
        let value = if to.bits == 64 { self.long(a, from)? } else { self.extended(a, from)? };
        self.write_extended(d, value, to)
    }

    pub(super) fn convert_address(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        m.require(&[".u64"])?;
        let [d, a] = exactly(o)?;
        let alu = if m.take(".to") { Alu::Sub } else { Alu::Add };
        let space = self.space(m);
        if space == Space::Generic {
            return Err("unknown state space".into());
        }
        let d = self.target(d)?;
        let a = self.value(a, Type::U64)?;
        let window = self.literal(space.window());
        self.alu(Alu::Move, &[d[0]], &[a[0]]);
        self.alu(alu, &[d[1]], &[a[1], window]);
        Ok(())
    }
}
