//! The argument of the kernels in `cuda/sparse`.

/// The threads of a block.
pub const THREADS: u32 = 128;

/// The argument of `*_runs`. Addresses are those of arrays in the format of core's `SparseParts`.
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
}

const _: () = assert!(size_of::<Level>() == 56);
