//! The kernels in `cuda/layout/copy_rows.cu`.

use crate::Divisor;
use crate::declare::{family, mirror};

family! {
    sources: "layout/copy_rows.cu",
    namespace: "provium::copy_rows",
    kernels {
        /// Numbered by the bytes of an element: 4 or 8.
        COPY_ROWS(CopyRows) = "copy_rows", Serial;
    }
    constants {
        /// The threads of a block.
        THREADS: u32 = 256;
        /// The part of the source that a block copies.
        TILE_BYTES: u32 = 16 << 10;
    }
}

/// The argument of [`COPY_ROWS`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct CopyRows {
    /// The address of a row-major matrix.
    pub source: u64,
    /// Where its first cell goes.
    pub target: u64,
    /// Its cells.
    pub len: u64,
    /// The elements from one row of the target to the next.
    pub target_stride: u64,
    /// The source's columns: at most 2^30.
    pub columns: Divisor,
}

mirror! {
    struct CopyRows { source, target, len, target_stride, columns }
}
