//! A field without its type, so that the vector planners are compiled once.

use provium_core::NttField;
use provium_kernels::vector::{BATCH_BYTES, Scalar, THREADS};

use crate::kernels::{Family, Grid, KernelName};
use crate::ops::fields;

/// The kernels of one field, and the size of its elements.
#[derive(Clone, Copy)]
pub(super) struct Field {
    kernels: Family,
    pub bytes: usize,
}

impl Field {
    pub fn of<F: NttField>() -> Self {
        Self { kernels: fields::family::<F>("vector").early(), bytes: size_of::<F>() }
    }

    pub fn kernel(self, stem: &'static str) -> KernelName {
        self.kernels.kernel(stem)
    }

    /// The elements in a batch for each thread of a block.
    pub fn tile(self) -> usize {
        THREADS as usize * BATCH_BYTES / self.bytes
    }

    /// The grid of a kernel of `map.cuh` for `len` elements.
    pub fn tiles(self, len: usize) -> Grid {
        Grid::new(len.div_ceil(self.tile()), THREADS, 0)
    }
}

pub(super) fn scalar<F: NttField>(value: F) -> Scalar {
    Scalar(fields::stored(value))
}
