//! The kernels in `cuda/sparse`.

#[cfg(test)]
use provium_core::__private::SparseRun;

use crate::declare::{family, mirror};

family! {
    sources: "sparse/",
    namespace: "provium::sparse",
    kernels {
        /// One level of a product. For each field.
        MULTIPLY_SPARSE(Level) = "multiply_sparse", Serial;
    }
    constants {
        /// The threads of a block.
        THREADS: u32 = 128;
    }
    values {
        "MAX_RUN" => SparseRun::MAX_LEN;
    }
    types {
        "Run" => SparseRun;
    }
}

/// The argument of [`MULTIPLY_SPARSE`]. Addresses are those of arrays in the format of core's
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

mirror! {
    struct Level {
        runs, count, target, terms, coefficients, input, sums, term_count, coefficient_count,
        input_count, sum_count,
    }
    struct SparseRun { first, len, coefficient, adds_sums }
}
