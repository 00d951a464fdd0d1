//! Multi-scalar multiplication on the card.

use provium_core::hal::MsmJob;
use provium_core::{Error, ErrorKind, MsmBackend, MsmCurve, PendingMsm, Result};

use crate::{Cuda, CudaStream};

impl<C: MsmCurve> MsmBackend<C> for Cuda {
    fn run_msm(&self, _: &CudaStream, _: MsmJob<'_, C>) -> Result<PendingMsm<C>> {
        Err(Error::new(ErrorKind::Unsupported, "msm: CUDA has no kernels for it"))
    }
}
