//! The arguments of the kernels in `cuda/fri`. A vector is the address of elements of the extension,
//! and an element of the base field is its stored word in a `u64`.

use crate::declare::{family, mirror};

family! {
    sources: "fri/",
    namespace: "provium::fri",
    kernels {
        /// Inverts the differences between a point and a coset's elements.
        INVERT(Invert) = "fri_invert", Serial;
        /// Barycentric evaluation of each chunk of each column.
        EVALUATE(Evaluate) = "fri_evaluate", Serial;
        /// Adds up the chunks.
        TOTAL(Evaluate) = "fri_total", Serial;
        /// Adds a matrix's DEEP quotients.
        REDUCE(Reduce) = "fri_reduce", Serial;
        /// Folds a vector to half its length.
        FOLD(Fold) = "fri_fold", Serial;
    }
    constants {
        /// The threads of a block.
        THREADS: u32 = 128;
    }
    values {
        "BYTES" => size_of::<Scalar>();
    }
}

/// The canonical coefficients of an element of the extension, as they lie in memory.
pub type Scalar = [u64; 2];

/// The argument of `*_fri_invert`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Invert {
    /// The opening point.
    pub point: Scalar,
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

/// The argument of `*_fri_evaluate` and `*_fri_total`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Evaluate {
    /// The matrix, whose first `chunks` times `chunk_rows` rows are read.
    pub matrix: Columns,
    /// For each point, a vector. A row's weight is its element less the point's offset.
    pub inverses: [u64; 2],
    /// See `inverses`.
    pub offsets: [Scalar; 2],
    /// A vector with an element for each point, column and chunk.
    pub partials: u64,
    /// A vector with an element for each point and column.
    pub output: u64,
    /// The rows of a chunk: at most 2^31.
    pub chunk_rows: u64,
    /// The number of chunks.
    pub chunks: u64,
}

/// The argument of `*_fri_reduce`, which adds (value − scale · combined row) · inverse for each point.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Reduce {
    /// The matrix.
    pub matrix: Columns,
    /// For each point, a vector with an element for each row.
    pub inverses: [u64; 2],
    /// For each point.
    pub scales: [Scalar; 2],
    /// For each point.
    pub values: [Scalar; 2],
    /// A vector with the weight of each column.
    pub powers: u64,
    /// A vector with an element for each row.
    pub output: u64,
    /// 1 or 2.
    pub points: u64,
}

/// The argument of `*_fri_fold`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Fold {
    /// The challenge.
    pub beta: Scalar,
    /// The factor of `addend`.
    pub weight: Scalar,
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
    struct Invert { point, output, shift, root, log_len }
    struct Columns { address, rows, count }
    struct Evaluate { matrix, inverses, offsets, partials, output, chunk_rows, chunks }
    struct Reduce { matrix, inverses, scales, values, powers, output, points }
    struct Fold { beta, weight, input, addend, output, root, log_len }
}
