//! Masks and salts on the GPU.

use provium_core::__private::StarkField;
use provium_core::__private::masks::{MaskBackend, MaskJob};
use provium_core::{Error, ErrorKind, Result};

use crate::{Cuda, CudaStream};

impl<F: StarkField> MaskBackend<F> for Cuda {
    fn run_masks(&self, _stream: &CudaStream, _job: MaskJob<'_, F>) -> Result<()> {
        Err(Error::new(ErrorKind::Unsupported, "masks: the CUDA backend has no kernels for them"))
    }
}
