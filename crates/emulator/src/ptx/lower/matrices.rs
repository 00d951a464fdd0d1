//! The tensor cores' product of bytes, and the loads and stores of its fragments.

use super::Builder;
use crate::ptx::Result;
use crate::ptx::ir::{Op, Tensor};
use crate::ptx::slots::Register;
use crate::ptx::syntax::{Modifiers, Operand, Type, exactly};

impl Builder<'_> {
    /// Each lane moves the row whose address it gives, and the warp rearranges the words.
    pub(super) fn move_matrices(
        &mut self,
        opcode: &str,
        m: &mut Modifiers,
        o: &[Operand],
    ) -> Result<()> {
        require_all(m, &[".sync", ".aligned", ".m8n8", ".x4", ".b16"])?;
        let [first, second] = exactly(o)?;
        let row = [(); 4].map(|()| self.temporary());
        if opcode == "ldmatrix" {
            let (access, base) = self.access(m, second, 16)?;
            let fragments = self.targets::<4>(first)?;
            self.emit(Op::Load(access), &row, &base);
            self.emit(Op::Tensor(Tensor::ToFragments), &fragments, &row);
        } else {
            let (access, base) = self.access(m, first, 16)?;
            let fragments = self.words::<4>(second)?;
            self.emit(Op::Tensor(Tensor::ToRows), &row, &fragments);
            self.emit(Op::Store(access), &[], &[&base[..], &row].concat());
        }
        Ok(())
    }

    pub(super) fn multiply_matrices(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        require_all(m, &[".sync", ".aligned", ".m16n8k32", ".row", ".col"])?;
        require_all(m, &[".s32", ".u8", ".u8", ".s32"])?;
        let [d, a, b, c] = exactly(o)?;
        if !c.elements().iter().all(|addend| matches!(addend, Operand::Number(0))) {
            return Err("an addend is not supported".into());
        }
        let sums = self.targets::<4>(d)?;
        let factors = [&self.words::<4>(a)?[..], &self.words::<2>(b)?].concat();
        self.emit(Op::Tensor(Tensor::Multiply), &sums, &factors);
        Ok(())
    }

    fn words<const N: usize>(&mut self, list: &Operand) -> Result<Vec<Register>> {
        exactly::<N>(list.elements())?.iter().map(|word| self.word(word, Type::U32)).collect()
    }

    fn targets<const N: usize>(&mut self, list: &Operand) -> Result<Vec<Register>> {
        exactly::<N>(list.elements())?.iter().map(|word| Ok(self.target(word)?[0])).collect()
    }
}

fn require_all(m: &mut Modifiers, names: &[&'static str]) -> Result<()> {
    names.iter().try_for_each(|&name| m.require(&[name]).map(drop))
}
