/// How much work a [`Suite`](crate::Suite) may do. Sizes are the bytes of a transform's output, so
/// that wide fields get fewer elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// The sweep takes every length up to 2^this.
    pub sweep_log_rows: u32,
    /// The sweep leaves out larger matrices.
    pub sweep_bytes: usize,
    /// The sweep tries operations and orders on one shape until they add up to this. Every shape
    /// gets at least a transform in each direction, an LDE and one more.
    pub shape_bytes: usize,
    /// The number of random cases of each kind.
    pub random_cases: u32,
    /// The size of the largest random case, and of the largest copy.
    pub random_bytes: usize,
}

impl Budget {
    /// For a first look.
    pub const TINY: Self = Self {
        sweep_log_rows: 9,
        sweep_bytes: 32 << 10,
        shape_bytes: 16 << 10,
        random_cases: 16,
        random_bytes: 8 << 10,
    };

    /// For an interpreted device.
    pub const SMALL: Self = Self {
        sweep_log_rows: 16,
        sweep_bytes: 1 << 20,
        shape_bytes: 32 << 10,
        random_cases: 24,
        random_bytes: 32 << 10,
    };

    /// For a backend that is compared with the scalar oracle.
    pub const MEDIUM: Self = Self {
        sweep_log_rows: 20,
        sweep_bytes: 4 << 20,
        shape_bytes: 1 << 20,
        random_cases: 96,
        random_bytes: 512 << 10,
    };

    /// For a GPU beside a processor with many cores.
    pub const LARGE: Self = Self {
        sweep_log_rows: 24,
        sweep_bytes: 64 << 20,
        shape_bytes: 16 << 20,
        random_cases: 128,
        random_bytes: 16 << 20,
    };
}
