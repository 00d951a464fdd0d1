//! The argument of the kernels in `cuda/sparse`.

/// The threads of a block.
pub const THREADS: u32 = 128;

/// The most terms or partial sums of a run.
pub const MAX_RUN: u32 = 16;

/// The argument of `*_multiply_sparse`. Addresses are those of arrays in the format of core's
/// `SparseParts`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Level {
    /// The runs of this level.
    pub runs: u64,
    /// How many they are.
    pub count: u64,
    /// A value for each of them.
    pub target: u64,
    /// All the terms.
    pub terms: u64,
    /// All the stored coefficients.
    pub coefficients: u64,
    /// The vector.
    pub input: u64,
    /// All the partial sums.
    pub sums: u64,
    /// The number of terms.
    pub term_count: u32,
    /// The number of stored coefficients.
    pub coefficient_count: u32,
    /// The length of the vector.
    pub input_count: u32,
    /// The partial sums that the earlier levels wrote.
    pub sum_count: u32,
}

const _: () = assert!(size_of::<Level>() == 72);
