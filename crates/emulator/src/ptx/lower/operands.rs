//! Turns operands into rows.

use super::scope::Binding;
use super::{Builder, Pair};
use crate::ptx::Result;
use crate::ptx::ir::{Alu, Fixed, Scalar, Space};
use crate::ptx::slots::Register;
use crate::ptx::syntax::{Operand, Type};

impl Builder<'_> {
    /// The rows of a source. Bits beyond the type's width mean nothing.
    pub(super) fn value(&mut self, operand: &Operand, ty: Type) -> Result<Pair> {
        match *operand {
            Operand::Number(value) if ty == Type::PREDICATE => {
                Ok(self.literal_pair(if value == 0 { 0 } else { u64::MAX }))
            }
            Operand::Number(value) => Ok(self.literal_pair(value)),
            Operand::Not(ref inner) => {
                let reads = [self.word(inner, ty)?, self.literal(u32::MAX)];
                Ok([self.compute(Alu::Xor, &reads), self.literal(0)])
            }
            Operand::Name(name, 0) => Ok(self.named(name)?.0),
            Operand::Name(name, offset) => {
                let reads = [self.named(name)?.0, self.literal_pair(offset as u64)];
                let sum = self.temporary_pair();
                self.alu(Alu::Add64, &sum, reads.as_flattened());
                Ok(sum)
            }
            Operand::Component(name, component) => {
                let axis = usize::from(component.as_bytes()[1] - b'x');
                let row = match name {
                    "%tid" => Fixed::Thread(axis),
                    "%ntid" => Fixed::BlockExtent(axis),
                    "%ctaid" => Fixed::Block(axis),
                    "%nctaid" => Fixed::GridExtent(axis),
                    _ => return Err(format!("unknown special register `{name}`")),
                };
                Ok([self.fixed(row), self.literal(0)])
            }
            _ => Err("expected a register or a number".into()),
        }
    }

    /// A source of at most 32 bits, extended to a word as its type says.
    pub(super) fn word(&mut self, operand: &Operand, ty: Type) -> Result<Register> {
        let [low, _] = self.value(operand, ty)?;
        Ok(self.extend_to_word(low, ty))
    }

    /// A source extended to 64 bits as its type says.
    pub(super) fn long(&mut self, operand: &Operand, ty: Type) -> Result<Pair> {
        if ty.bits == 64 {
            return self.value(operand, ty);
        }
        let low = self.word(operand, ty)?;
        Ok([low, self.high_word(low, ty)])
    }

    /// A source extended to one word, or two if its type needs them.
    pub(super) fn extended(&mut self, operand: &Operand, ty: Type) -> Result<Pair> {
        let [low, high] = self.value(operand, ty)?;
        Ok([self.extend_to_word(low, ty), high])
    }

    pub(super) fn extend_to_word(&mut self, low: Register, ty: Type) -> Register {
        match ty.bits {
            8 | 16 if ty.signed => self.compute(Alu::SignExtend(32 - ty.bits), &[low]),
            8 | 16 => {
                let mask = self.literal((1 << ty.bits) - 1);
                self.compute(Alu::And, &[low, mask])
            }
            _ => low,
        }
    }

    pub(super) fn high_word(&mut self, low: Register, ty: Type) -> Register {
        if !ty.signed {
            return self.literal(0);
        }
        let distance = self.literal(31);
        self.compute(Alu::ShiftRightSigned, &[low, distance])
    }

    /// The rows of a destination, and its declared width.
    pub(super) fn sized_target(&mut self, operand: &Operand) -> Result<(Pair, u32)> {
        let Operand::Name(name, 0) = *operand else { return Err("expected a register".into()) };
        match self.find(name) {
            Some(Binding::Register { id, bits }) => Ok(([id, id + 1].map(Register::Virtual), bits)),
            None if name == "_" => Ok((self.temporary_pair(), 32)),
            _ => Err(format!("`{name}` is no register")),
        }
    }

    pub(super) fn target(&mut self, operand: &Operand) -> Result<Pair> {
        Ok(self.sized_target(operand)?.0)
    }

    /// Writes a value of type `ty` to a register that may be wider.
    pub(super) fn write_extended(&mut self, to: &Operand, value: Pair, ty: Type) -> Result<()> {
        let (target, bits) = self.sized_target(to)?;
        let low = if bits > ty.bits { self.extend_to_word(value[0], ty) } else { value[0] };
        if bits == 64 {
            let high = if ty.bits == 64 { value[1] } else { self.high_word(low, ty) };
            self.alu(Alu::Move, &[target[1]], &[high]);
        }
        self.alu(Alu::Move, &[target[0]], &[low]);
        Ok(())
    }

    /// Applies a word operation to each word of values of type `ty`.
    pub(super) fn each_word(&mut self, alu: Alu, ty: Type, target: Pair, sources: &[Pair]) {
        for word in 0..ty.bits.div_ceil(32) as usize {
            let reads: Vec<_> = sources.iter().map(|source| source[word]).collect();
            self.alu(alu, &[target[word]], &reads);
        }
    }

    pub(super) fn scalar(&mut self, function: Scalar, target: Pair, sources: &[Pair]) {
        let mut reads = [self.literal_pair(0); 3];
        reads[..sources.len()].copy_from_slice(sources);
        self.alu(Alu::Scalar(function), &target, reads.as_flattened());
    }

    /// The value of a name: a register's contents, or a variable's address and space.
    pub(super) fn named(&mut self, name: &str) -> Result<(Pair, Option<Space>)> {
        let zero = self.literal(0);
        match self.find(name) {
            Some(Binding::Register { id, bits }) => {
                let high = if bits == 64 { Register::Virtual(id + 1) } else { zero };
                return Ok(([Register::Virtual(id), high], None));
            }
            Some(Binding::Variable(space, address)) => {
                return Ok(([self.literal(address), zero], Some(space)));
            }
            None => {}
        }
        let module = self.module;
        if let Some(variable) = module.variables.get(name) {
            let offset = variable.offset;
            let address = [0, 1].map(|word| self.fixed(Fixed::Variable { offset, word }));
            return Ok((address, Some(Space::Global)));
        }
        if let Some(declaration) = module.shared.get(name) {
            let row = match declaration.bytes {
                0 => Fixed::DynamicSharedStart,
                _ => Fixed::Literal(self.place_shared(declaration)),
            };
            return Ok(([self.fixed(row), zero], Some(Space::Shared)));
        }
        let row = match name {
            "WARP_SZ" => Fixed::Literal(32),
            "%laneid" => Fixed::Lane,
            "%warpid" => Fixed::Warp,
            "%lanemask_lt" => Fixed::LaneMask([true, false, false]),
            "%lanemask_le" => Fixed::LaneMask([true, true, false]),
            "%lanemask_eq" => Fixed::LaneMask([false, true, false]),
            "%lanemask_ge" => Fixed::LaneMask([false, true, true]),
            "%lanemask_gt" => Fixed::LaneMask([false, false, true]),
            "%dynamic_smem_size" => Fixed::DynamicSharedBytes,
            _ => return Err(format!("unknown name `{name}`")),
        };
        Ok(([self.fixed(row), zero], None))
    }
}
