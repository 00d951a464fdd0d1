//! Sparse matrices, forwarded.

use super::{AnyStream, Device, DeviceStream};
use crate::hal::{SparseJob, check_stream};
use crate::{NttField, Result, SparseBackend, Stream};

pub mod prelude {
    pub use crate::SparseBackend as _;
}

impl<F: NttField> SparseBackend<F> for Device {
    fn run_sparse(&self, stream: &DeviceStream, job: SparseJob<'_, F>) -> Result<()> {
        check_stream("multiply_sparse", self, stream)?;
        each!(AnyStream, &stream.stream, stream => stream.backend().run_sparse(stream, job))
    }
}
