//! The kernels in `cuda/layout/bit_reverse.cu`.

use crate::Divisor;
use crate::declare::{family, mirror};

family! {
    sources: "layout/bit_reverse.cu",
    namespace: "provium",
    kernels {
        /// Swaps tiles of short rows. Numbered by the bytes of a unit, 4 or 16.
        TILES(BitReverse) = "bit_reverse_tiles", Serial;
        /// Swaps long rows. Numbered likewise.
        ROWS(BitReverse) = "bit_reverse_rows", Serial;
    }
}

/// The argument of both kernels. Sizes are in the kernel's units.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct BitReverse {
    /// The address of the input.
    pub source: u64,
    /// The address of the output, which may be the same.
    pub target: u64,
    /// The number of tiles or rows, over all columns.
    pub items: u64,
    /// The size of a row.
    pub row_units: u64,
    /// For tiles the size of a row, and for rows the threads that share one.
    pub width: Divisor,
    /// For tiles, the size of 2^`tile_bits` rows.
    pub run: Divisor,
    /// The bits of a row's index.
    pub log_rows: u32,
    /// A tile is 2^this runs of 2^this rows.
    pub tile_bits: u32,
    /// The tiles or rows of one block.
    pub block_items: u32,
    /// For tiles, 2^this threads take turns at the runs.
    pub log_sharers: u32,
}

mirror! {
    struct BitReverse {
        source, target, items, row_units, width, run, log_rows, tile_bits, block_items, log_sharers,
    }
}
