//! The kernel in `cuda/curve`, which has an instance for each group.

/// The threads of a block.
pub const THREADS: u32 = 128;

/// The argument of `find_off_curve`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Check {
    /// The affine points.
    pub points: u64,
    /// A word that starts at zero, and ends as the complement of the first bad point's index.
    pub found: u64,
    /// The number of points, up to 2^31.
    pub len: u64,
    /// The curve's constant, as a coordinate, and then zeros.
    pub b: [u32; 24],
}
