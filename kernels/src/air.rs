//! The argument and the instructions of the kernels in `cuda/air`.

use crate::declare::{family, mirror};

family! {
    sources: "air/",
    namespace: "provium::air",
    kernels {
        /// Interprets a program on every row. For each field.
        RUN_PROGRAM(Job) = "run_program", Serial;
    }
    constants {
        /// The most warps of a block. Each runs one part of the program.
        MAX_PARTS: usize = 4;
        /// The most loads that one instruction starts.
        MAX_BATCH: usize = 8;
        /// The entries that a warp fetches at once. That many must follow the last instruction.
        WINDOW: usize = 64;
        /// In place of a slot: the value in the entry's last two words.
        IMMEDIATE: u8 = 0xff;
    }
    types {
        "Entry" => Entry;
    }
}

/// The bytes of a thread's rows of one value.
pub const VECTOR_BYTES: usize = 16;

/// The bytes of a warp's slot or spilled value.
pub const SLOT_BYTES: usize = 32 * VECTOR_BYTES;

/// The shared memory of a warp with this many slots, which must be one at least for each
/// coordinate of the sum.
pub const fn shared_bytes(slots: usize) -> usize {
    slots * SLOT_BYTES + WINDOW * size_of::<Entry>()
}

/// An instruction as four words, or the weight that follows one.
pub type Entry = [u32; 4];

/// The bits of an entry's first word. `interpreter.cuh` says what each does.
#[allow(missing_docs)]
pub mod flag {
    crate::declare::family! {
        sources: "air/",
        namespace: "provium::air",
        constants {
            GET: u32 = 1 << 0;
            BEFORE: u32 = 1 << 1;
            FACTOR: u32 = 1 << 4;
            AFTER: u32 = 1 << 5;
            KEEP: u32 = 1 << 8;
            WEIGHT: u32 = 1 << 9;
            LOAD: u32 = 1 << 10;
            SPILL: u32 = 1 << 11;
            STORE: u32 = 1 << 12;
            INVERT: u32 = 1 << 13;
            RAISE: u32 = 1 << 14;
            END: u32 = 1 << 15;

            /// Multiples of `BEFORE` and `AFTER`.
            PLUS: u32 = 1;
            MINUS: u32 = 2;
            FROM: u32 = 4;

            /// What a load reads.
            NEXT_ROW: u32 = 1 << 0;
            SPILLED: u32 = 1 << 1;
            SCATTERED: u32 = 1 << 2;
        }
    }
}

/// The argument of `*_run_program`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Job {
    /// The address of each part's entries.
    pub parts: [u64; MAX_PARTS],
    /// The address of the output.
    pub output: u64,
    /// The columns of the output.
    pub columns: u32,
    /// 1 if the first of them hold the sum.
    pub has_sum: u32,
    /// The base-2 logarithm of the rows in a cycle.
    pub log_cycle: u32,
    /// The base-2 logarithm of all the rows.
    pub log_rows: u32,
    /// 1 if the rows are bit-reversed.
    pub is_reversed: u32,
    /// The slots of a warp.
    pub slots: u32,
    /// The bytes from one warp's spilled values to the next one's.
    pub spill_bytes: u64,
}

mirror! {
    struct Job {
        parts, output, columns, has_sum, log_cycle, log_rows, is_reversed, slots, spill_bytes,
    }
}
