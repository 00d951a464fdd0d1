//! Sparse matrices, forwarded.

use super::{Device, DeviceStream};
use crate::__private::SparseJob;
use crate::{NttField, Result, SparseBackend};

impl<F: NttField> SparseBackend<F> for Device {
    fn run_sparse(&self, stream: &DeviceStream, job: SparseJob<'_, F>) -> Result<()> {
        forward!("multiply_sparse", self, stream, backend => backend.run_sparse(stream, job))
    }
}
