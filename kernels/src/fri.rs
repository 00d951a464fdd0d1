//! The arguments of the kernels in `cuda/fri`, which exist for each extension field. A vector is the
//! address of elements of that field, and an element of the base field is its stored word in a `u64`.

use crate::Jobs;
use crate::declare::{family, mirror};

family! {
    sources: "fri/",
    namespace: "provium::fri",
    kernels {
        /// Inverts the differences between a point and a coset's elements.
        INVERT_DIFFERENCES(Jobs) = "fri_invert_differences", Serial;
        /// Sums each chunk of each column under barycentric weights.
        BARYCENTRIC(Jobs) = "fri_barycentric", Serial;
        /// Adds up the chunks.
        TOTAL(Jobs) = "fri_total", Serial;
        /// Adds matrices' DEEP quotients.
        DEEP_QUOTIENT(Jobs) = "fri_deep_quotient", Serial;
        /// Folds a vector to half its length.
        FOLD(Fold) = "fri_fold", Serial;
    }
    constants {
        /// The threads of a block.
        THREADS: u32 = 128;
    }
    values {
        "columns_per_warp(4, 4)" => columns_per_warp(4, 4);
        "columns_per_warp(5, 4)" => columns_per_warp(5, 4);
        "columns_per_warp(8, 4)" => columns_per_warp(8, 4);
        "columns_per_warp(2, 8)" => columns_per_warp(2, 8);
        "columns_per_warp(3, 8)" => columns_per_warp(3, 8);
        "columns_per_warp(5, 8)" => columns_per_warp(5, 8);
    }
    types {
        "InvertDifferences" => InvertDifferences;
        "Barycentric" => Barycentric;
        "DeepMatrix" => DeepMatrix;
        "DeepQuotient" => DeepQuotient;
    }
}

/// The columns that one warp of [`BARYCENTRIC`] sums.
pub const fn columns_per_warp(degree: usize, word_bytes: usize) -> usize {
    (256 / (word_bytes * word_bytes)).div_ceil(degree)
}

/// The canonical coefficients of an element of the extension field as they lie in memory, and then zeros.
pub type Coefficients = [u64; 5];

/// A job of [`INVERT_DIFFERENCES`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct InvertDifferences {
    /// The out-of-domain point.
    pub point: Coefficients,
    /// A vector for the inverses.
    pub output: u64,
    /// The coset's shift.
    pub shift: u64,
    /// The generator of its subgroup.
    pub root: u64,
    /// The base-2 logarithm of its size.
    pub log_len: u64,
}

/// A column-major matrix of the base field, with at most 2^32 rows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Columns {
    /// The first cell.
    pub address: u64,
    /// The length of a column.
    pub rows: u64,
    /// The number of columns.
    pub count: u64,
}

/// A job of [`BARYCENTRIC`] and [`TOTAL`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Barycentric {
    /// The matrix, whose first `chunks` times `chunk_rows` rows are read.
    pub matrix: Columns,
    /// For each point, a vector. A row's barycentric weight is its element less the point's offset.
    pub inverses: [u64; 2],
    /// See `inverses`.
    pub offsets: [Coefficients; 2],
    /// A vector with an element for each point, column and chunk.
    pub partials: u64,
    /// A vector with an element for each point and column.
    pub output: u64,
    /// The rows of a chunk: at most 2^31.
    pub chunk_rows: u64,
    /// The number of chunks.
    pub chunks: u64,
}

/// A job of [`DEEP_QUOTIENT`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DeepQuotient {
    /// The address of some [`DeepMatrix`]es.
    pub matrices: u64,
    /// Their number.
    pub count: u64,
    /// A vector with the power of alpha of each column.
    pub alpha_powers: u64,
    /// A vector with an element for each row.
    pub output: u64,
    /// The rows that are read.
    pub rows: u64,
}

/// A matrix that adds (value − scale · combined row) · inverse for each point.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DeepMatrix {
    /// The matrix.
    pub matrix: Columns,
    /// For each point, a vector with an element for each row.
    pub inverses: [u64; 2],
    /// For each point.
    pub scales: [Coefficients; 2],
    /// For each point.
    pub values: [Coefficients; 2],
    /// 1 or 2.
    pub points: u64,
}

/// The argument of [`FOLD`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Fold {
    /// The challenge.
    pub beta: Coefficients,
    /// The factor of `addend`.
    pub addend_factor: Coefficients,
    /// A vector twice as long as the output.
    pub input: u64,
    /// A vector as long as the output, or 0.
    pub addend: u64,
    /// A vector for the result.
    pub output: u64,
    /// The inverse of the generator of the input's subgroup.
    pub root: u64,
    /// The base-2 logarithm of the output's length.
    pub log_len: u64,
}

mirror! {
    struct InvertDifferences { point, output, shift, root, log_len }
    struct Columns { address, rows, count }
    struct Barycentric { matrix, inverses, offsets, partials, output, chunk_rows, chunks }
    struct DeepQuotient { matrices, count, alpha_powers, output, rows }
    struct DeepMatrix { matrix, inverses, scales, values, points }
    struct Fold { beta, addend_factor, input, addend, output, root, log_len }
}
