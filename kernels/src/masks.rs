//! The kernels in `cuda/masks`. Their prefix is the field.
//!
//! A *slot* is the place of a candidate, counted from the first that starts in [`Candidates::first_block`].

use std::fmt;

use crate::Divisor;
use crate::declare::{family, mirror};

family! {
    sources: "masks/",
    namespace: "provium::masks",
    kernels {
        /// Counts the candidates that each run of tiles keeps.
        COUNT(Candidates) = "masks_count", Serial;
        /// Writes the elements to their cells, given the counts of all runs but the last.
        PLACE(Place) = "masks_place", Serial;
    }
    constants {
        /// The threads of a block.
        THREADS: u32 = 256;
        /// The shared memory of a block.
        SHARED_BYTES: u32 = 16_992;
        /// The targets of one launch.
        MOST_TARGETS: usize = 32;
    }
    values {
        "TILE_SLOTS<u32>" => tile_slots(4);
        "TILE_SLOTS<u64>" => tile_slots(8);
    }
}

/// The slots of a tile, for elements of 4 or 8 bytes.
pub const fn tile_slots(element_bytes: usize) -> u64 {
    if element_bytes == 4 { 4096 } else { 1984 }
}

/// What ChaCha makes its blocks from.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct KeyStream {
    /// The key's words.
    pub key: [u32; 8],
    /// The last two words of the state.
    pub nonce: u64,
    /// Even.
    pub rounds: u64,
}

impl fmt::Debug for KeyStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyStream").field("rounds", &self.rounds).finish_non_exhaustive()
    }
}

/// The argument of [`COUNT`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Candidates {
    /// Where they come from.
    pub stream: KeyStream,
    /// The ChaCha block in which the first one starts.
    pub first_block: u64,
    /// The first one's slot, which is in that block.
    pub first_slot: u32,
    /// 1 if they have two words, and start at odd ones.
    pub is_straddling: u32,
    /// The slot after the last one's.
    pub end_slot: u64,
    /// The tiles of a thread block's run.
    pub run_tiles: u64,
    /// The address of a `u64` for each run but the last.
    pub counts: u64,
}

/// The cells that take a range of the draws, row by row.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Target {
    /// The first cell.
    pub address: u64,
    /// The draw that it takes.
    pub first_draw: u64,
    /// The draw after the last cell's.
    pub end_draw: u64,
    /// From one row to the next.
    pub row_bytes: u64,
    /// From one column to the next.
    pub column_bytes: u64,
    /// At most 2^30.
    pub columns: Divisor,
}

/// The argument of [`PLACE`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Place {
    /// As they were counted.
    pub candidates: Candidates,
    /// The number of the draw that the first kept candidate is.
    pub drawn: u64,
    /// 0, or the address of two `u64`: the draws that are made once the last target is full or the
    /// candidates have run out, and the candidates that this took.
    pub outcome: u64,
    /// At least one.
    pub target_count: u64,
    /// Each begins with the draw at which the one before ends.
    pub targets: [Target; MOST_TARGETS],
}

mirror! {
    struct KeyStream { key, nonce, rounds }
    struct Candidates { stream, first_block, first_slot, is_straddling, end_slot, run_tiles, counts }
    struct Target { address, first_draw, end_draw, row_bytes, column_bytes, columns }
    struct Place { candidates, drawn, outcome, target_count, targets }
}
