//! The kernel in `cuda/curve`.

use crate::declare::{family, mirror};

family! {
    sources: "curve/",
    namespace: "provium::curve",
    kernels {
        /// Looks for a point that is not on its curve. For each group.
        FIND_OFF_CURVE(Check) = "find_off_curve", Serial;
    }
    constants {
        /// The threads of a block.
        THREADS: u32 = 128;
    }
}

/// The argument of [`FIND_OFF_CURVE`].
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

mirror! {
    struct Check { points, found, len, b }
}
