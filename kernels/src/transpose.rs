//! The kernels in `cuda/layout/transpose.cu`.

use crate::declare::{family, mirror};

family! {
    sources: "layout/transpose.cu",
    namespace: "provium::transpose",
    kernels {
        /// Numbered by the bytes of an element: 4, 8 or 32.
        TRANSPOSE(Transpose) = "transpose", Serial;
    }
    constants {
        /// The threads of a block.
        THREADS: u32 = 256;
        /// The size of a tile, without its padding.
        TILE_BYTES: u32 = 16 << 10;
    }
}

/// The way from one element of a tile to another.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Step {
    /// The elements between them in the source or the target.
    pub position: u64,
    /// The elements between them in shared memory.
    pub slot: u32,
    /// The matrices between them.
    pub matrix: u32,
    /// The rows between them.
    pub row: u32,
    /// The columns between them.
    pub column: u32,
}

/// The argument of [`TRANSPOSE`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Transpose {
    /// The address of the row-major matrices.
    pub source: u64,
    /// The address of the column-major ones.
    pub target: u64,
    /// The rows of each matrix.
    pub rows: u64,
    /// The columns of each matrix.
    pub columns: u64,
    /// The number of matrices.
    pub count: u64,
    /// The tiles that cover a column.
    pub row_tiles: u64,
    /// The tiles that cover a row.
    pub column_tiles: u64,
    /// The tiles that cover everything.
    pub tiles: u64,
    /// A tile has 2^this rows.
    pub row_bits: u32,
    /// A tile has 2^this columns.
    pub column_bits: u32,
    /// In shared memory, padding follows every 2^this elements.
    pub padding_period_bits: u32,
    /// The elements of each padding.
    pub padding: u32,
    /// The steps of 0, 1, ... times [`THREADS`] elements along the tile's rows.
    pub reads: [Step; 16],
    /// The same along its columns.
    pub writes: [Step; 16],
}

mirror! {
    struct Step { position, slot, matrix, row, column }
    struct Transpose {
        source, target, rows, columns, count, row_tiles, column_tiles, tiles, row_bits, column_bits,
        padding_period_bits, padding, reads, writes,
    }
}
