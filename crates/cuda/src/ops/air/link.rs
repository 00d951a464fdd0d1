//! Encodes a program as the kernel's bytecode, with one job's uniform values, powers of alpha and
//! addresses in place.

use provium_core::__private::ExtensionField;
use provium_core::__private::air::{
    AirOperands, Argument, Cell, Compute, Instruction, MAX_BATCH, Place, Program, Row, Sign,
};
use provium_core::{Order, Poseidon2Field};
use provium_kernels::air::{
    self as kernel, AFTER_AT, BATCH_FLAGS_AT, BEFORE_AT, Entry, FACTOR_AT, GET_AT, IMMEDIATE,
    LOG_REPEATS_AT, SLOT_BYTES, VECTOR_BYTES, WINDOW, flag,
};

/// The entries that a power of alpha fills.
const fn alpha_entries<E>() -> usize {
    size_of::<E>().div_ceil(size_of::<Entry>())
}

/// The number of entries: each part's instructions, powers of alpha and end, and what the last fetch
/// reads.
pub(super) fn len<E>(program: &Program) -> usize {
    let instructions: usize = program.parts().iter().map(|part| part.len() + 1).sum();
    instructions + program.folds() * alpha_entries::<E>() + WINDOW
}

pub(super) struct Linker<'a, E: ExtensionField> {
    pub operands: &'a AirOperands<'a, E>,
    /// The address of the first warp's spilled values.
    pub spills: u64,
}

/// An instruction of one entry, with no arguments.
#[inline]
fn plain(flags: u16, slot: u8, immediate: u64) -> kernel::Instruction {
    kernel::Instruction { flags, slot, arguments: [0; 4], len: 1, immediate }
}

impl<E: ExtensionField> Linker<'_, E> {
    /// The entries, and the position of each warp's first.
    pub fn link(&self, parts_per_warp: usize) -> (Vec<Entry>, Vec<usize>) {
        let program = self.operands.program;
        let mut entries = Vec::with_capacity(len::<E>(program));
        let mut starts = Vec::new();
        let is_load = |instruction: &Instruction| matches!(instruction, Instruction::Load(..));
        for parts in program.parts().chunks(parts_per_warp) {
            starts.push(entries.len());
            for run in parts.iter().flat_map(|part| part.chunk_by(|a, b| is_load(a) && is_load(b)))
            {
                if is_load(&run[0]) {
                    run.chunks(MAX_BATCH).for_each(|batch| self.push_batch(batch, &mut entries));
                } else {
                    self.push_one(&run[0], &mut entries);
                }
            }
            entries.push(plain(flag::END, 0, 0).to_entry());
        }
        entries.extend([Entry::default(); WINDOW]);
        (entries, starts)
    }

    /// The kernel decodes only the first load of a batch, which tells it of the others.
    fn push_batch(&self, loads: &[Instruction], entries: &mut Vec<Entry>) {
        let mut batch = [kernel::Instruction::default(); MAX_BATCH];
        let batch = &mut batch[..loads.len()];
        batch.iter_mut().zip(loads).for_each(|(encoded, load)| *encoded = self.encode(load));
        batch[0].len = loads.len() as u8;
        batch[0].arguments[BATCH_FLAGS_AT] =
            batch.iter().fold(0, |all, load| all | load.flags as u8);
        entries.extend(batch.iter().map(|load| load.to_entry()));
    }

    fn push_one(&self, instruction: &Instruction, entries: &mut Vec<Entry>) {
        let mut encoded = self.encode(instruction);
        let Instruction::Compute(Compute { fold: Some(index), .. }) = *instruction else {
            return entries.push(encoded.to_entry());
        };
        encoded.len += alpha_entries::<E>() as u8;
        entries.push(encoded.to_entry());
        let word_bytes = size_of::<E::Base>();
        let coefficients = self.operands.alpha_powers[index as usize].coefficients();
        for part in coefficients.chunks(size_of::<Entry>() / word_bytes) {
            let mut entry = Entry::default();
            for (bytes, coefficient) in entry.chunks_exact_mut(word_bytes).zip(part) {
                bytes.copy_from_slice(&coefficient.canonical_word().to_le_bytes()[..word_bytes]);
            }
            entries.push(entry);
        }
    }

    #[inline(always)]
    fn encode(&self, instruction: &Instruction) -> kernel::Instruction {
        let spilled = |index: u32| self.spills + u64::from(index) * SLOT_BYTES as u64;
        match *instruction {
            Instruction::Compute(ref compute) => self.compute(compute),
            Instruction::Load(slot, Place::Cell(cell)) => self.load(slot, cell),
            Instruction::Load(slot, Place::Spill(index)) => {
                plain(flag::LOAD | flag::SPILLED, slot, spilled(index))
            }
            Instruction::Spill(slot, index) => plain(flag::SPILL, slot, spilled(index)),
            Instruction::Invert => plain(flag::INVERT, 0, 0),
            Instruction::Raise => plain(flag::RAISE, 0, 0),
            Instruction::Store(column) => {
                let column = self.operands.program.sum_columns::<E>() + column as usize;
                let offset = (column * size_of::<E::Base>()) << self.operands.cosets.log_size;
                plain(flag::STORE, 0, self.operands.output.region().address() + offset as u64)
            }
        }
    }

    fn compute(&self, compute: &Compute) -> kernel::Instruction {
        let Compute { get, before, factor, after, keep, fold, uniform } = *compute;
        let sign = |term: Option<(Sign, Argument)>| match term {
            None => 0,
            Some((Sign::Plus, _)) => flag::PLUS,
            Some((Sign::Minus, _)) => flag::MINUS,
            Some((Sign::From, _)) => flag::FROM,
        };
        let flags = flag::GET * u16::from(get.is_some())
            + flag::BEFORE * sign(before)
            + flag::FACTOR * u16::from(factor.is_some())
            + flag::AFTER * sign(after)
            + flag::KEEP * u16::from(keep.is_some())
            + flag::FOLD * u16::from(fold.is_some());
        let slot = |argument: Option<Argument>| match argument {
            Some(Argument::Slot(slot)) => slot,
            _ => IMMEDIATE,
        };
        let uniform = uniform.map(|index| self.operands.uniforms[index as usize].canonical_word());
        let mut encoded = plain(flags, keep.unwrap_or(0), uniform.unwrap_or(0));
        encoded.arguments[GET_AT] = slot(get);
        encoded.arguments[BEFORE_AT] = slot(before.map(|(_, argument)| argument));
        encoded.arguments[FACTOR_AT] = slot(factor);
        encoded.arguments[AFTER_AT] = slot(after.map(|(_, argument)| argument));
        encoded
    }

    fn load(&self, slot: u8, cell: Cell) -> kernel::Instruction {
        let cosets = self.operands.cosets;
        let source = self.operands.sources[usize::from(cell.source)];
        let (matrix, is_next) = match (cell.row, source.following) {
            (Row::Next, Some(following)) => (following.matrix, following.wraps),
            (row, _) => (source.matrix, row == Row::Next),
        };
        let offset = cell.column as usize * matrix.rows() * size_of::<E::Base>();
        let address = matrix.into_slice().region().address() + offset as u64;
        let is_vector = address.is_multiple_of(VECTOR_BYTES as u64)
            && size_of::<E::Base>() << cosets.log_size >= VECTOR_BYTES
            && source.log_repeats == 0
            && (!is_next || cosets.order == Order::BitReversed);
        let flags = flag::LOAD
            + flag::NEXT_ROW * u16::from(is_next)
            + flag::SCATTERED * u16::from(!is_vector);
        let mut encoded = plain(flags, slot, address);
        encoded.arguments[LOG_REPEATS_AT] = source.log_repeats as u8;
        encoded
    }
}
