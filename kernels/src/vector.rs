//! The kernels in `cuda/vector`, except for the sort. Each has an instance for each field, unless
//! it says otherwise. An address of 0 stands for no array.

use crate::declare::{family, mirror};

family! {
    sources: "vector/",
    namespace: "provium::vector",
    kernels {
        /// Computes a formula at each index.
        MAP(Map) = "map", Dependent;
        /// Reads the input at given indices.
        GATHER(Move) = "gather", Dependent;
        /// Writes the output at a stride.
        SCATTER(Move) = "scatter", Dependent;
        /// Makes an element of each bit.
        UNPACK_BITS(Move) = "unpack_bits", Dependent;
        /// Writes powers, or multiplies the input by them.
        POWERS(Sweep) = "powers", Dependent;
        /// Reduces each block's share to its sum.
        SUM(Sweep) = "sum", Dependent;
        /// The same for the products of two inputs.
        INNER_PRODUCT(Sweep) = "inner_product", Dependent;
        /// The same for the products of the input and the powers of a point.
        EVALUATE(Sweep) = "evaluate", Dependent;
        /// Multiplies each thread's values, for a batch inversion. For wide fields only.
        INVERT_TOTALS(Level) = "invert_totals", Dependent;
        /// Inverts, given the inverses of any totals.
        INVERT(Level) = "invert", Dependent;
        /// Evaluates each run at the point.
        DIVIDE_TOTALS(Level) = "divide_totals", Dependent;
        /// Divides by X − z, given the quotient of any totals.
        DIVIDE(Level) = "divide", Dependent;
        /// Lists the cells' ids and positions. One instance serves all fields.
        PERMUTATION_LIST(Cells) = "permutation_list", Dependent;
        /// Finds each cell's successor in the sorted list. One instance serves all fields.
        PERMUTATION_LINK(Cells) = "permutation_link", Dependent;
        /// Writes the label of each cell's successor.
        LABELS(Cells) = "labels", Dependent;
    }
    constants {
        /// The threads of a block, except for the kernels that take a [`Level`].
        THREADS: u32 = 256;
        /// The threads of a block of a kernel that takes a [`Level`].
        LEVEL_THREADS: u32 = 128;
        /// The blocks of a kernel that takes a [`Sweep`] that fit an SM.
        SWEEP_BLOCKS: u32 = 3;
        /// The grid of a [`Sweep`] has at most 2^this threads.
        SWEEP_BITS: usize = 20;
    }
    values {
        "sizeof(Batch<u32>)" => BATCH_BYTES;
        "RUN<u32>" => run(4);
        "RUN<u64>" => run(8);
        "RUN<u64[4]>" => run(32);
    }
}

/// The bytes of the values that a thread loads together.
pub const BATCH_BYTES: usize = 32;

/// Whether values of this size are expensive to invert, and have [`INVERT_TOTALS`].
pub const fn is_wide(value_bytes: usize) -> bool {
    value_bytes > 8
}

/// The values of a thread in the kernels that take a [`Level`].
pub const fn run(value_bytes: usize) -> u32 {
    if is_wide(value_bytes) { 16 } else { 32 }
}

/// The stored words of an element of any field, followed by zeros.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Scalar(pub [u64; 4]);

/// An operand of a [`Map`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Term {
    /// The values.
    pub vector: u64,
    /// The value at every index, if there is no vector.
    pub scalar: Scalar,
}

/// How the last term of a [`Map`] joins the value so far.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum Join {
    /// Not at all.
    None,
    /// value + term.
    Add,
    /// value − term.
    Subtract,
    /// term − value.
    SubtractFrom,
}

/// The argument of [`MAP`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Map {
    /// The value to start from. With a factor, its words need not be reduced.
    pub first: Term,
    /// What it is multiplied by.
    pub factor: Term,
    /// What is then added or subtracted.
    pub last: Term,
    /// The output, which may be one of the vectors.
    pub target: u64,
    /// The length of the output and of each vector.
    pub len: u64,
    /// 1 if the factor is used.
    pub has_factor: u32,
    /// What is done with the last term.
    pub join: Join,
}

/// The argument of [`GATHER`], [`SCATTER`] and [`UNPACK_BITS`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Move {
    /// The input.
    pub source: u64,
    /// For a gather, a 32-bit index for each output.
    pub indices: u64,
    /// The output.
    pub target: u64,
    /// The number of values to write.
    pub len: u64,
    /// For a gather the length of the input, and for a scatter the stride.
    pub extent: u64,
}

/// The argument of [`POWERS`] and of the reductions.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Sweep {
    /// The input, which [`POWERS`] can do without.
    pub source: u64,
    /// The second input of an inner product.
    pub other: u64,
    /// The output, which may be the input. A reduction writes a value for each block.
    pub target: u64,
    /// The length of the input.
    pub len: u64,
    /// The batches of each thread.
    pub steps: u64,
    /// What the powers start from.
    pub first: Scalar,
    /// The ratio or point to the power of the grid's number of threads.
    pub leap: Scalar,
    /// The ratio or point to the powers 1, 2, 4 and so on.
    pub squares: [Scalar; SWEEP_BITS],
}

/// The argument of the kernels that invert and divide.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Level {
    /// The input.
    pub source: u64,
    /// The output, which may be the same.
    pub target: u64,
    /// The next level, if any: a value for each thread of an inversion, or each run of a division.
    pub totals: u64,
    /// The length of the input.
    pub len: u64,
    /// The z of a division by X − z.
    pub point: Scalar,
}

/// The argument of the kernels that make permutation polynomials.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Cells {
    /// The matrix of ids.
    pub variables: u64,
    /// The list of the cells' ids.
    pub ids: u64,
    /// The list of the cells' positions in a matrix.
    pub positions: u64,
    /// The matrix of the positions of the cells' successors.
    pub next: u64,
    /// An element for each column.
    pub cosets: u64,
    /// An element for each row.
    pub powers: u64,
    /// The matrix of labels.
    pub target: u64,
    /// The number of cells.
    pub len: u32,
    /// The number of columns.
    pub columns: u32,
    /// There are 2^this rows.
    pub log_rows: u32,
    /// 1 if the matrices are row-major.
    pub is_row_major: u32,
}

const _: () = assert!(LEVEL_THREADS * (run(32) + 1) * 32 <= crate::LEAST_SHARED_BYTES);

mirror! {
    opaque Scalar {}
    struct Term { vector, scalar }
    enum Join { None, Add, Subtract, SubtractFrom }
    struct Map { first, factor, last, target, len, has_factor, join }
    struct Move { source, indices, target, len, extent }
    struct Sweep { source, other, target, len, steps, first, leap, squares }
    struct Level { source, target, totals, len, point }
    struct Cells {
        variables, ids, positions, next, cosets, powers, target, len, columns, log_rows,
        is_row_major,
    }
}
