//! Masks and salts on the GPU.

mod copy;
mod draw;

use provium_core::__private::StarkField;
use provium_core::__private::masks::{MaskBackend, MaskJob, MaskStep, NAME};
use provium_core::{Error, Result};

use super::call::{Call, is_on_host};
use crate::{Cuda, CudaStream};

impl<F: StarkField> MaskBackend<F> for Cuda {
    fn run_masks(&self, stream: &CudaStream, job: MaskJob<'_, F>) -> Result<()> {
        let call = Call::new(NAME, self, stream)?;
        let step = job.into_parts(call.owners())?;
        if step.targets().into_iter().any(is_on_host) {
            return Err(Error::invalid(format!("{NAME}: a target is not on this device")));
        }
        match step {
            MaskStep::Draw(step) => draw::draw(call, step),
            MaskStep::CopyColumns(step) => copy::copy_columns(call, step),
        }
    }
}
