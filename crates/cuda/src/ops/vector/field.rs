//! A field without its type, so that the vector planners are compiled once.

use provium_core::NttField;
use provium_kernels::vector::{BATCH_BYTES, Scalar, THREADS};

use crate::kernels::Grid;
use crate::ops::fields;

/// The name of a field in those of its kernels, and the size of its elements.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub name: &'static str,
    pub bytes: usize,
}

impl Field {
    pub fn of<F: NttField>() -> Self {
        Self { name: fields::name::<F>(), bytes: size_of::<F>() }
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
