//! Field vectors, sorting and permutation polynomials, forwarded.

use super::{AnyStream, Device, DeviceStream};
use crate::hal::{PermutationJob, SortJob, VectorJob, check_stream};
use crate::{NttField, PermutationBackend, Result, SortBackend, Stream, VectorBackend};

pub mod prelude {
    pub use crate::{PermutationBackend as _, SortBackend as _, VectorBackend as _};
}

impl<F: NttField> VectorBackend<F> for Device {
    fn run_vector(&self, stream: &DeviceStream, job: VectorJob<'_, F>) -> Result<()> {
        check_stream(job.name(), self, stream)?;
        each!(AnyStream, &stream.stream, stream => stream.backend().run_vector(stream, job))
    }
}

impl SortBackend for Device {
    fn run_sort(&self, stream: &DeviceStream, job: SortJob<'_>) -> Result<()> {
        check_stream("sort", self, stream)?;
        each!(AnyStream, &stream.stream, stream => stream.backend().run_sort(stream, job))
    }
}

impl<F: NttField> PermutationBackend<F> for Device {
    fn run_permutation(&self, stream: &DeviceStream, job: PermutationJob<'_, F>) -> Result<()> {
        check_stream("permutation_polynomials", self, stream)?;
        each!(AnyStream, &stream.stream, stream => stream.backend().run_permutation(stream, job))
    }
}
