//! The argument of the kernels in `cuda/layout/transpose.cu`.

/// The threads of a block.
pub const THREADS: u32 = 256;

/// The size of a tile, without its padding.
pub const TILE_BYTES: u32 = 16 << 10;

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

/// The argument of `transpose_*`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Job {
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

const _: () = assert!(size_of::<Job>() == 848);
