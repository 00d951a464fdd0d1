//! Field vectors, sorting and permutation polynomials, forwarded.

use super::{Device, DeviceStream};
use crate::hal::{PermutationJob, SortJob, VectorJob};
use crate::{NttField, PermutationBackend, Result, SortBackend, VectorBackend};

impl<F: NttField> VectorBackend<F> for Device {
    fn run_vector(&self, stream: &DeviceStream, job: VectorJob<'_, F>) -> Result<()> {
        forward!(job.name(), self, stream, backend => backend.run_vector(stream, job))
    }
}

impl SortBackend for Device {
    fn run_sort(&self, stream: &DeviceStream, job: SortJob<'_>) -> Result<()> {
        forward!("sort", self, stream, backend => backend.run_sort(stream, job))
    }
}

impl<F: NttField> PermutationBackend<F> for Device {
    fn run_permutation(&self, stream: &DeviceStream, job: PermutationJob<'_, F>) -> Result<()> {
        forward!("permutation_polynomials", self, stream, backend => {
            backend.run_permutation(stream, job)
        })
    }
}
