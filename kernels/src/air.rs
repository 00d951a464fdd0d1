//! The argument and the bytecode of the kernels in `cuda/air`.

use crate::Jobs;
use crate::declare::{family, mirror};

family! {
    sources: "air/",
    namespace: "provium::air",
    kernels {
        /// Interprets programs on every row. For each extension field.
        RUN_PROGRAM(ProgramRuns) = "run_program", Serial;
    }
    constants {
        /// The warps of a block. Each runs one part of a program.
        WARPS: usize = 4;
        /// The most loads that one instruction starts.
        MAX_BATCH: usize = 8;
        /// The entries that a warp fetches at once. That many must follow the last instruction.
        WINDOW: usize = 32;
        /// In place of a slot: the instruction's immediate value.
        IMMEDIATE: u8 = 0xff;
        /// Among an instruction's arguments, the position of the one that replaces the accumulator.
        GET_AT: usize = 0;
        /// That of the first to be added.
        BEFORE_AT: usize = 1;
        /// That of the factor.
        FACTOR_AT: usize = 2;
        /// That of the last to be added.
        AFTER_AT: usize = 3;
        /// Where a load keeps the base-2 logarithm of the repeats of its source's rows.
        LOG_REPEATS_AT: usize = 1;
        /// Where the first load of a batch keeps the low flags of all that read cells.
        BATCH_FLAGS_AT: usize = 2;
    }
    types {
        "Instruction" => Instruction;
        "Entry" => Entry;
        "ProgramRun" => ProgramRun;
    }
}

/// The bytes of a thread's rows of one value.
pub const VECTOR_BYTES: usize = 16;

/// The bytes of a warp's slot or spilled value.
pub const SLOT_BYTES: usize = 32 * VECTOR_BYTES;

/// The shared memory of a warp with this many slots, which must be one at least for each
/// coefficient of the sum.
pub const fn shared_bytes(slots: usize) -> usize {
    slots * SLOT_BYTES + WINDOW * (size_of::<Entry>() + VECTOR_BYTES)
}

/// One instruction of the bytecode.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Instruction {
    /// What it does: a sum of [`flag`]s.
    pub flags: u16,
    /// The slot that it fills or spills.
    pub slot: u8,
    /// Slots, or [`IMMEDIATE`].
    pub arguments: [u8; 4],
    /// The entries from this one to the next that is decoded, past a power of alpha or a batch of loads.
    pub len: u8,
    /// A uniform value's word, or an address.
    pub immediate: u64,
}

impl Instruction {
    /// The one that lies in memory as `entry` does.
    #[inline]
    pub fn from_entry(entry: Entry) -> Self {
        // SAFETY: the fields are integers that fill the 16 bytes, since `transmute` checks the size.
        unsafe { std::mem::transmute(entry) }
    }
}

/// The bytes of an instruction, or of part of the power of alpha that follows one.
pub type Entry = [u8; 16];

/// The bits of an instruction's flags. `bytecode.cuh` says what each does.
#[allow(missing_docs)]
pub mod flag {
    crate::declare::family! {
        sources: "air/",
        namespace: "provium::air",
        constants {
            GET: u16 = 1 << 0;
            BEFORE: u16 = 1 << 1;
            FACTOR: u16 = 1 << 4;
            AFTER: u16 = 1 << 5;
            KEEP: u16 = 1 << 8;
            FOLD: u16 = 1 << 9;
            LOAD: u16 = 1 << 10;
            SPILL: u16 = 1 << 11;
            STORE: u16 = 1 << 12;
            INVERT: u16 = 1 << 13;
            RAISE: u16 = 1 << 14;
            END: u16 = 1 << 15;

            /// Multiples of `BEFORE` and `AFTER`.
            PLUS: u16 = 1;
            MINUS: u16 = 2;
            FROM: u16 = 4;

            /// What a load reads.
            NEXT_ROW: u16 = 1 << 0;
            SPILLED: u16 = 1 << 1;
            SCATTERED: u16 = 1 << 2;
        }
    }
}

/// The argument of [`RUN_PROGRAM`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ProgramRuns {
    /// Each is a [`ProgramRun`].
    pub jobs: Jobs,
    /// The first of their blocks that this launch takes.
    pub first_block: u32,
    /// The first that it leaves.
    pub end_block: u32,
    /// The slots of a warp.
    pub slots: u32,
    /// The bytes from one warp's spilled values to the next one's.
    pub spill_bytes: u32,
}

/// One program and its rows.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ProgramRun {
    /// Where the address of the entries of each of a tile's warps lies.
    pub parts: u64,
    /// The address of the output.
    pub output: u64,
    /// The columns of the output.
    pub columns: u32,
    /// 1 if the first of them hold the sum.
    pub has_sum: u32,
    /// The base-2 logarithm of the rows in a coset.
    pub log_coset: u32,
    /// The base-2 logarithm of all the rows.
    pub log_rows: u32,
    /// 1 if the rows are bit-reversed.
    pub is_reversed: u32,
    /// The base-2 logarithm of the warps of a block that share a tile.
    pub log_warps: u32,
    /// The blocks that share a tile. If there are several, all their warps do.
    pub blocks_per_tile: u32,
    /// Padding.
    pub unused: u32,
}

mirror! {
    struct Instruction { flags, slot, arguments, len, immediate }
    struct ProgramRuns { jobs, first_block, end_block, slots, spill_bytes }
    struct ProgramRun {
        parts, output, columns, has_sum, log_coset, log_rows, is_reversed, log_warps,
        blocks_per_tile, unused,
    }
}
