//! A program as the kernel's bytecode. It is encoded once, and each job links a copy with its uniform values,
//! powers of alpha and addresses.

use std::marker::PhantomData;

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

/// An instruction of one entry, with no arguments.
fn plain(flags: u16, slot: u8) -> kernel::Instruction {
    kernel::Instruction { flags, slot, arguments: [0; 4], len: 1, immediate: 0 }
}

/// What a job puts into an entry.
#[derive(Clone, Copy)]
enum Hole {
    Uniform(u32),
    /// It fills this entry, and any more that it needs.
    AlphaPower(u32),
    /// With the number of loads before it in its batch.
    Cell(Cell, u8),
    Spill(u32),
    Column(u32),
}

/// One part's entries, and the positions of their holes.
#[derive(Default)]
struct Part {
    entries: Vec<kernel::Instruction>,
    holes: Vec<(u32, Hole)>,
}

struct Template<E> {
    parts: Vec<Part>,
    extension: PhantomData<E>,
}

impl Part {
    fn new<E>(instructions: &[Instruction]) -> Self {
        let mut part = Self::default();
        let is_load = |instruction: &Instruction| matches!(instruction, Instruction::Load(..));
        for run in instructions.chunk_by(|a, b| is_load(a) && is_load(b)) {
            for batch in run.chunks(MAX_BATCH) {
                let first = part.entries.len();
                (0..).zip(batch).for_each(|(earlier, one)| part.encode::<E>(one, earlier));
                // The kernel decodes only the first load of a batch, which tells it of the others.
                part.entries[first].len = (part.entries.len() - first) as u8;
            }
        }
        part
    }

    fn push(&mut self, entry: kernel::Instruction, hole: Option<Hole>) {
        self.holes.extend(hole.map(|hole| (self.entries.len() as u32, hole)));
        self.entries.push(entry);
    }

    fn encode<E>(&mut self, instruction: &Instruction, earlier_loads: u8) {
        let (entry, hole) = match *instruction {
            Instruction::Compute(ref it) => (compute(it), it.uniform.map(Hole::Uniform)),
            Instruction::Load(slot, Place::Cell(cell)) => {
                (plain(flag::LOAD, slot), Some(Hole::Cell(cell, earlier_loads)))
            }
            Instruction::Load(slot, Place::Spill(index)) => {
                (plain(flag::LOAD | flag::SPILLED, slot), Some(Hole::Spill(index)))
            }
            Instruction::Spill(slot, index) => (plain(flag::SPILL, slot), Some(Hole::Spill(index))),
            Instruction::Invert => (plain(flag::INVERT, 0), None),
            Instruction::Raise => (plain(flag::RAISE, 0), None),
            Instruction::Store(column) => (plain(flag::STORE, 0), Some(Hole::Column(column))),
        };
        self.push(entry, hole);
        if let Instruction::Compute(Compute { fold: Some(index), .. }) = *instruction {
            for entry in 0..alpha_entries::<E>() {
                self.push(Default::default(), (entry == 0).then_some(Hole::AlphaPower(index)));
            }
        }
    }
}

fn compute(compute: &Compute) -> kernel::Instruction {
    let Compute { get, before, factor, after, keep, fold, .. } = *compute;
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
    let mut encoded = plain(flags, keep.unwrap_or(0));
    encoded.arguments[GET_AT] = slot(get);
    encoded.arguments[BEFORE_AT] = slot(before.map(|(_, argument)| argument));
    encoded.arguments[FACTOR_AT] = slot(factor);
    encoded.arguments[AFTER_AT] = slot(after.map(|(_, argument)| argument));
    encoded
}

/// How one source's local or next rows are loaded.
#[derive(Clone, Copy)]
struct Columns {
    address: u64,
    column_bytes: u64,
    flags: u16,
    log_repeats: u8,
}

impl Columns {
    fn new<E: ExtensionField>(run: &AirOperands<'_, E>, source: usize, row: Row) -> Self {
        let source = run.sources[source];
        let (matrix, is_next) = match (row, source.following) {
            (Row::Next, Some(following)) => (following.matrix, following.wraps),
            (row, _) => (source.matrix, row == Row::Next),
        };
        let has_vectors = size_of::<E::Base>() << run.cosets.log_size >= VECTOR_BYTES
            && source.log_repeats == 0
            && (!is_next || run.cosets.order == Order::BitReversed);
        Self {
            address: matrix.into_slice().region().address(),
            column_bytes: (matrix.rows() * size_of::<E::Base>()) as u64,
            flags: flag::NEXT_ROW * u16::from(is_next) + flag::SCATTERED * u16::from(!has_vectors),
            log_repeats: source.log_repeats as u8,
        }
    }
}

/// Replaces `entries` by the bytecode of `run`, and gives the position of each warp's first. `spills` is the
/// address of the first warp's spilled values.
pub(super) fn link<E: ExtensionField>(
    run: &AirOperands<'_, E>,
    parts_per_warp: usize,
    spills: u64,
    entries: &mut Vec<kernel::Instruction>,
) -> Vec<usize> {
    let template = run.program.encoded(|| Template::<E> {
        parts: run.program.parts().iter().map(|part| Part::new::<E>(part)).collect(),
        extension: PhantomData,
    });
    let of_source = |source| [Row::Local, Row::Next].map(|row| Columns::new(run, source, row));
    let sources: Vec<_> = (0..run.sources.len()).map(of_source).collect();
    entries.clear();
    let mut starts = Vec::new();
    for parts in template.parts.chunks(parts_per_warp) {
        starts.push(entries.len());
        for part in parts {
            let start = entries.len();
            entries.extend_from_slice(&part.entries);
            let own = &mut entries[start..];
            part.holes
                .iter()
                .for_each(|&(at, hole)| fill(own, at as usize, hole, (run, &sources), spills));
        }
        entries.push(plain(flag::END, 0));
    }
    entries.extend([kernel::Instruction::default(); WINDOW]);
    starts
}

#[inline]
fn fill<E: ExtensionField>(
    entries: &mut [kernel::Instruction],
    at: usize,
    hole: Hole,
    (run, sources): (&AirOperands<'_, E>, &[[Columns; 2]]),
    spills: u64,
) {
    let word_bytes = size_of::<E::Base>();
    entries[at].immediate = match hole {
        Hole::Uniform(index) => run.uniforms[index as usize].canonical_word(),
        Hole::Spill(index) => spills + u64::from(index) * SLOT_BYTES as u64,
        Hole::Column(column) => {
            let column = run.program.sum_columns::<E>() + column as usize;
            run.output.region().address() + ((column * word_bytes) << run.cosets.log_size) as u64
        }
        Hole::Cell(Cell { source, row, column }, earlier) => {
            let columns = sources[usize::from(source)][usize::from(row == Row::Next)];
            let address = columns.address + u64::from(column) * columns.column_bytes;
            let is_aligned = address.is_multiple_of(VECTOR_BYTES as u64);
            let flags = columns.flags | (flag::SCATTERED * u16::from(!is_aligned));
            entries[at].flags |= flags;
            entries[at].arguments[LOG_REPEATS_AT] = columns.log_repeats;
            entries[at - usize::from(earlier)].arguments[BATCH_FLAGS_AT] |= flags as u8;
            address
        }
        Hole::AlphaPower(index) => {
            let coefficients = run.alpha_powers[index as usize].coefficients();
            for (at, part) in (at..).zip(coefficients.chunks(size_of::<Entry>() / word_bytes)) {
                let mut entry = Entry::default();
                for (bytes, coefficient) in entry.chunks_exact_mut(word_bytes).zip(part) {
                    bytes
                        .copy_from_slice(&coefficient.canonical_word().to_le_bytes()[..word_bytes]);
                }
                entries[at] = kernel::Instruction::from_entry(entry);
            }
            return;
        }
    };
}
