//! The arguments of the kernels in `cuda/vector`. An address of 0 stands for no array.

/// The threads of a block, except for the kernels that take a [`Level`].
pub const THREADS: u32 = 256;

/// The threads of a block of a kernel that takes a [`Level`].
pub const LEVEL_THREADS: u32 = 128;

/// The bytes of the values that a thread loads together.
pub const BATCH_BYTES: usize = 32;

/// The blocks of a kernel that takes a [`Sweep`] that fit an SM.
pub const SWEEP_BLOCKS: u32 = 3;

/// The grid of a [`Sweep`] has at most 2^this threads.
pub const SWEEP_BITS: usize = 20;

/// The keys of a block of a sort.
pub const SORT_TILE: u32 = 8192;

/// The values of the digit that a [`SortPass`] sorts by.
pub const DIGITS: u32 = 256;

/// The shared memory of `sort_keys`, which moves one array, and of `sort_pairs`, which moves two.
pub const fn sort_shared_bytes(arrays: u32) -> u32 {
    4 * (8 + 9 * DIGITS + arrays * SORT_TILE)
}

/// Whether values of this size are dear to invert, and have the kernel `invert_totals`.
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

/// The argument of `*_map`.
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

/// The argument of `*_gather`, `*_scatter` and `*_unpack_bits`.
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

/// The argument of `*_powers`, `*_sum`, `*_inner_product` and `*_evaluate`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Sweep {
    /// The input, which `*_powers` can do without.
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

/// The argument of `*_invert`, `*_divide` and their `*_totals`.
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

/// The argument of the `sort_*` kernels. All arrays hold 32-bit words.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SortPass {
    /// The keys.
    pub keys: u64,
    /// Their values, for `sort_pairs`.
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

/// The argument of `permutation_list`, `permutation_link` and `*_labels`.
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

const _: () = assert!(sort_shared_bytes(2) <= crate::LEAST_SHARED_BYTES);
const _: () = assert!(LEVEL_THREADS * (run(32) + 1) * 32 <= crate::LEAST_SHARED_BYTES);
const _: () = assert!(size_of::<Map>() == 144 && size_of::<Move>() == 40);
const _: () = assert!(size_of::<Sweep>() == 744 && size_of::<Level>() == 64);
const _: () = assert!(size_of::<SortPass>() == 64 && size_of::<Cells>() == 72);
