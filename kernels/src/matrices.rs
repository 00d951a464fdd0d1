//! The kernels in `cuda/layout/matrices.cu`.

use crate::Jobs;
use crate::declare::{family, mirror};

family! {
    sources: "layout/matrices.cu",
    namespace: "provium::matrices",
    kernels {
        /// Copies [`Rectangle`]s, with a block for each tile. Numbered by the bytes of an element: 4 or 8.
        COPY_RECTANGLES(Jobs) = "copy_rectangles", Serial;
        /// Sums each share of some [`Column`]s, with a block for each. For each field of the STARKs.
        SHARE_SUMS(Jobs) = "share_sums", Serial;
        /// Then makes their running sums, with the same blocks.
        RUNNING_SUMS(Jobs) = "running_sums", Serial;
    }
    constants {
        /// The threads of a block.
        THREADS: u32 = 256;
        /// The base-2 logarithm of the elements that a block takes at once.
        LOG_TILE: u32 = 11;
        /// The shared memory of a block.
        SHARED_BYTES: u32 = 8 * (2048 + 64);
    }
    types {
        "Rectangle" => Rectangle;
        "Column" => Column;
    }
}

/// Where a rectangle lies.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Corner {
    /// Its first cell.
    pub address: u64,
    /// From one row to the next.
    pub row_bytes: u64,
    /// From one column to the next.
    pub column_bytes: u64,
}

/// A job of [`COPY_RECTANGLES`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rectangle {
    /// What is read.
    pub source: Corner,
    /// What is written.
    pub target: Corner,
    /// The rows.
    pub rows: u64,
    /// The columns.
    pub columns: u64,
    /// The base-2 logarithm of a tile's rows: at most [`LOG_TILE`].
    pub log_tile_rows: u32,
    /// The tiles from top to bottom.
    pub row_tiles: u32,
}

/// A job of [`SHARE_SUMS`] and [`RUNNING_SUMS`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Column {
    /// The address of its elements.
    pub cells: u64,
    /// Their number.
    pub len: u64,
    /// The elements of a block.
    pub share: u64,
    /// The address of an element for each block.
    pub partials: u64,
    /// Where the sum of all goes.
    pub total: u64,
}

mirror! {
    struct Corner { address, row_bytes, column_bytes }
    struct Rectangle { source, target, rows, columns, log_tile_rows, row_tiles }
    struct Column { cells, len, share, partials, total }
}
