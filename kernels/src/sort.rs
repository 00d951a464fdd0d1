//! The radix sort in `cuda/vector/sort.cu`. Its blocks have [`THREADS`](crate::vector::THREADS) threads.

use crate::declare::{family, mirror};

family! {
    sources: "vector/sort.cu",
    namespace: "provium::vector",
    kernels {
        /// Counts the digits of each tile.
        COUNT(SortPass) = "sort_count", Dependent;
        /// Scans each digit's counts.
        OFFSETS(SortPass) = "sort_offsets", Dependent;
        /// Moves the keys to their places.
        KEYS(SortPass) = "sort_keys", Dependent;
        /// Moves the keys and their values.
        PAIRS(SortPass) = "sort_pairs", Dependent;
    }
    constants {
        /// The keys of a block.
        SORT_TILE: u32 = 8192;
        /// The values of the digit that a [`SortPass`] sorts by.
        DIGITS: u32 = 256;
    }
    values {
        "sizeof(Tile)" => shared_bytes(2);
        "offsetof(Tile, values)" => shared_bytes(1);
    }
}

/// The shared memory of [`KEYS`], which moves one array, and of [`PAIRS`], which moves two.
pub const fn shared_bytes(arrays: u32) -> u32 {
    4 * (8 + 9 * DIGITS + arrays * SORT_TILE)
}

/// The argument of every kernel. All arrays hold 32-bit words.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SortPass {
    /// The keys.
    pub keys: u64,
    /// Their values, for [`PAIRS`].
    pub values: u64,
    /// Where the keys go.
    pub sorted_keys: u64,
    /// Where the values go.
    pub sorted_values: u64,
    /// For each digit, a word for each tile.
    pub counts: u64,
    /// A word for each digit.
    pub totals: u64,
    /// The number of keys.
    pub len: u32,
    /// The number of tiles.
    pub tiles: u32,
    /// The lowest bit of the digit.
    pub shift: u32,
}

const _: () = assert!(shared_bytes(2) <= crate::LEAST_SHARED_BYTES);

mirror! {
    struct SortPass { keys, values, sorted_keys, sorted_values, counts, totals, len, tiles, shift }
}
