//! Encodes a program for the kernel, with one job's scalars, weights and addresses in place.

use provium_core::__private::air::{
    Cell, Compute, MAX_BATCH, MAX_PARTS, Operand, Operands, Place, Program, Row, Sign, Step,
};
use provium_core::{NttField, Order};
use provium_kernels::air::{Entry, IMMEDIATE, SLOT_BYTES, VECTOR_BYTES, WINDOW, flag};

use crate::ops::fields;

/// The number of entries: each part's instructions, weights and end, and what the last fetch reads.
pub(super) fn len(program: &Program) -> usize {
    program.parts().iter().map(|part| part.len() + 1).sum::<usize>() + program.folds() + WINDOW
}

pub(super) struct Linker<'a, F: NttField> {
    program: &'a Program,
    operands: &'a Operands<'a, F>,
    spills: u64,
}

/// An instruction whose bytes 2 to 6 are `bytes`.
fn entry(flags: u32, [b2, b3, b4, b5, b6]: [u8; 5], immediate: u64) -> Entry {
    let head = flags | u32::from_le_bytes([0, 0, b2, b3]);
    [head, u32::from_le_bytes([b4, b5, b6, 0]), immediate as u32, (immediate >> 32) as u32]
}

/// The canonical word that stores an element of a small field.
fn word<F: NttField>(element: F) -> u64 {
    match size_of::<F>() {
        4 => fields::stored(element)[0],
        _ => element.to_limbs()[0],
    }
}

impl<'a, F: NttField> Linker<'a, F> {
    /// `spills` is the address of the first warp's spilled values.
    pub fn new(program: &'a Program, operands: &'a Operands<'a, F>, spills: u64) -> Self {
        Self { program, operands, spills }
    }

    /// The entries, and the position of each part's first.
    pub fn link(&self) -> (Vec<Entry>, [usize; MAX_PARTS]) {
        let (mut entries, mut starts) = (Vec::with_capacity(len(self.program)), [0; MAX_PARTS]);
        for (part, start) in self.program.parts().iter().zip(&mut starts) {
            *start = entries.len();
            let are_loads = |a: &Step, b: &Step| matches!((a, b), (Step::Load(..), Step::Load(..)));
            for batch in part.chunk_by(are_loads).flat_map(|run| run.chunks(MAX_BATCH)) {
                let first = entries.len();
                batch.iter().for_each(|step| self.encode(step, &mut entries));
                entries[first][1] |= ((entries.len() - first) as u32) << 24;
                if let Step::Load(..) = batch[0] {
                    let flags =
                        entries[first..].iter().fold(0, |flags, entry| flags | entry[0] & 0xff);
                    entries[first][1] |= flags << 8;
                }
            }
            entries.push(entry(flag::END, [0; 5], 0));
        }
        entries.extend([[0; 4]; WINDOW]);
        (entries, starts)
    }

    fn encode(&self, step: &Step, entries: &mut Vec<Entry>) {
        let spilled = |index: u32| self.spills + u64::from(index) * SLOT_BYTES as u64;
        entries.push(match *step {
            Step::Compute(ref compute) => self.compute(compute),
            Step::Load(slot, Place::Cell(cell)) => self.load(slot, cell),
            Step::Load(slot, Place::Spill(index)) => {
                entry(flag::LOAD | flag::SPILLED, [slot, 0, 0, 0, 0], spilled(index))
            }
            Step::Spill(slot, index) => entry(flag::SPILL, [slot, 0, 0, 0, 0], spilled(index)),
            Step::Invert => entry(flag::INVERT, [0; 5], 0),
            Step::Raise => entry(flag::RAISE, [0; 5], 0),
            Step::Store(column) => {
                let column = self.program.sum_columns::<F>() + column as usize;
                let offset = (column * size_of::<F>()) << self.operands.rows.log_cycle;
                entry(flag::STORE, [0; 5], self.operands.output.region().address() + offset as u64)
            }
        });
        if let Step::Compute(Compute { weight: Some(index), .. }) = *step {
            let (degree, words) = (VECTOR_BYTES / size_of::<F>(), size_of::<F>() / 4);
            let weight = &self.operands.weights[index as usize * degree..];
            entries.push(std::array::from_fn(|i| {
                (word(weight[i / words]) >> (i % words * 32)) as u32
            }));
        }
    }

    fn compute(&self, compute: &Compute) -> Entry {
        let Compute { get, before, factor, after, keep, weight, scalar } = *compute;
        let sign = |term: Option<(Sign, Operand)>| match term {
            None => 0,
            Some((Sign::Plus, _)) => flag::PLUS,
            Some((Sign::Minus, _)) => flag::MINUS,
            Some((Sign::From, _)) => flag::FROM,
        };
        let flags = flag::GET * u32::from(get.is_some())
            + flag::BEFORE * sign(before)
            + flag::FACTOR * u32::from(factor.is_some())
            + flag::AFTER * sign(after)
            + flag::KEEP * u32::from(keep.is_some())
            + flag::WEIGHT * u32::from(weight.is_some());
        let (before, after) = (before.map(|term| term.1), after.map(|term| term.1));
        let bytes = [keep.map(Operand::Slot), get, before, factor, after].map(|at| match at {
            Some(Operand::Slot(slot)) => slot,
            _ => IMMEDIATE,
        });
        entry(flags, bytes, scalar.map_or(0, |index| word(self.operands.scalars[index as usize])))
    }

    fn load(&self, slot: u8, cell: Cell) -> Entry {
        let (rows, source) = (self.operands.rows, self.operands.sources[usize::from(cell.source)]);
        let offset = cell.column as usize * source.matrix.rows() * size_of::<F>();
        let address = source.matrix.into_slice().region().address() + offset as u64;
        let is_next = cell.row == Row::Next;
        let is_vector = address.is_multiple_of(VECTOR_BYTES as u64)
            && size_of::<F>() << rows.log_cycle >= VECTOR_BYTES
            && source.log_repeats == 0
            && (!is_next || rows.order == Order::BitReversed);
        let flags = flag::LOAD
            + flag::NEXT_ROW * u32::from(is_next)
            + flag::SCATTERED * u32::from(!is_vector);
        entry(flags, [slot, 0, source.log_repeats as u8, 0, 0], address)
    }
}
