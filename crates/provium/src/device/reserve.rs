//! Jobs that reserve their memory, which they do on a GPU.

use std::sync::Arc;
use std::time::Duration;

use super::{AnyBackend, Device};
use crate::__private::reservation::{Blueprint, JobOptions};
use crate::{Error, ErrorKind, Result};

#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
impl Device {
    /// A handle to the same device whose proofs and MSMs wait no longer than `limit` for others to free
    /// their memory, and then fail with [`OutOfMemory`](ErrorKind::OutOfMemory). Without a limit they wait
    /// their turn. On the CPU nothing waits.
    #[must_use]
    pub fn with_wait_limit(self, limit: Duration) -> Self {
        let backend = match self.backend {
            AnyBackend::Cpu(cpu) => AnyBackend::Cpu(cpu),
            #[cfg(feature = "cuda")]
            AnyBackend::Cuda(cuda) => AnyBackend::Cuda(cuda.with_wait_limit(limit)),
        };
        Self { backend, ..self }
    }

    /// Whether this is a GPU's dry run.
    #[doc(hidden)]
    pub fn is_dry_gpu(&self) -> bool {
        match &self.backend {
            AnyBackend::Cpu(_) => false,
            #[cfg(feature = "cuda")]
            AnyBackend::Cuda(cuda) => cuda.is_dry_run(),
        }
    }

    /// The memory that `work` takes on a dry run, whatever the device holds now.
    ///
    /// # Errors
    ///
    /// Those of `work`, this is the CPU, or the device failed.
    #[doc(hidden)]
    pub fn record(
        &self,
        options: JobOptions,
        work: &dyn Fn(&Self) -> Result<()>,
    ) -> Result<Blueprint> {
        match &self.backend {
            AnyBackend::Cpu(_) => Err(on_the_cpu()),
            #[cfg(feature = "cuda")]
            AnyBackend::Cuda(cuda) => cuda.record(options, &|dry| work(&self.around(dry))),
        }
    }

    /// Waits for the job's turn, and gives a handle with its memory and with streams of its own. `None`
    /// means that it does not fit even alone.
    ///
    /// # Errors
    ///
    /// The wait's limit has passed, this is the CPU, or the device failed.
    #[doc(hidden)]
    pub fn reserve(&self, blueprint: &Arc<Blueprint>) -> Result<Option<Self>> {
        match &self.backend {
            AnyBackend::Cpu(_) => Err(on_the_cpu()),
            #[cfg(feature = "cuda")]
            AnyBackend::Cuda(cuda) => Ok(cuda.reserve(blueprint)?.map(|job| self.around(job))),
        }
    }

    /// The bytes that a job could have on a GPU if no other ran.
    #[doc(hidden)]
    pub fn room(&self) -> usize {
        match &self.backend {
            AnyBackend::Cpu(_) => usize::MAX,
            #[cfg(feature = "cuda")]
            AnyBackend::Cuda(cuda) => cuda.room(),
        }
    }

    #[cfg(feature = "cuda")]
    fn around(&self, cuda: provium_cuda::Cuda) -> Self {
        Self { backend: AnyBackend::Cuda(cuda), reason: self.reason.clone(), wipes: self.wipes }
    }
}

fn on_the_cpu() -> Error {
    Error::new(ErrorKind::Unsupported, "a proof on the CPU has no dry run")
}
