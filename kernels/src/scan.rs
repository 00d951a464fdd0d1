//! The kernels in `cuda/scan`. Their prefixes are the type of value and the monoid.

use crate::declare::{family, mirror};

family! {
    sources: "scan/",
    namespace: "provium::scan",
    kernels {
        /// Combines the values of each tile.
        TOTALS(Level) = "totals", Serial;
        /// Writes the prefixes, given the scan of the tiles' totals.
        PREFIXES(Level) = "prefixes", Serial;
    }
    constants {
        /// The threads of a block.
        THREADS: u32 = 128;
    }
    values {
        "IS_WIDE<u64>" => is_wide(8);
        "IS_WIDE<u32[3]>" => is_wide(12);
    }
}

/// Whether each lane takes consecutive values of this size, and needs a slot in [`Level::lanes`].
pub const fn is_wide(value_bytes: usize) -> bool {
    value_bytes > 8
}

/// The argument of both kernels. Addresses are those of arrays of values.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Level {
    /// The input.
    pub source: u64,
    /// The output, which may be the same.
    pub target: u64,
    /// A value for each tile.
    pub tiles: u64,
    /// If values are wide, 32 for each tile.
    pub lanes: u64,
    /// The length of the input.
    pub len: u64,
    /// A tile has 32 times this many values.
    pub run: u32,
    /// 1 if each output leaves out the input at its own index.
    pub is_exclusive: u32,
}

mirror! {
    struct Level { source, target, tiles, lanes, len, run, is_exclusive }
}
