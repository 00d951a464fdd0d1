//! The hashes of bytes on the GPU.

use provium_core::__private::{ByteGrindBackend, ByteGrindJob, StarkField};
use provium_core::{Error, ErrorKind, Result};

use crate::{Cuda, CudaStream};

impl<F: StarkField> ByteGrindBackend<F> for Cuda {
    fn run_byte_grind(&self, _: &CudaStream, job: ByteGrindJob<'_, F>) -> Result<Option<u32>> {
        Err(Error::new(ErrorKind::Unsupported, format!("grind: no kernel for {:?}", job.kind)))
    }
}
