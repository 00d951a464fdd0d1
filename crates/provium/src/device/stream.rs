//! The stream of the backend that was chosen at run time.

#[cfg(feature = "cuda")]
use provium_cuda::CudaStream;

use super::{AnyStream, Device};
use crate::__private::{ReadPiece, global_trace};
use crate::hal::{ClearJob, CopyJob};
use crate::{Error, Event, Result, SliceMut, Stream};

/// A stream of a [`Device`].
#[derive(Clone, Debug)]
pub struct DeviceStream {
    pub(super) device: Device,
    pub(super) stream: AnyStream,
}

impl DeviceStream {
    /// The CUDA stream, if that is what this is.
    #[cfg(feature = "cuda")]
    pub fn as_cuda(&self) -> Option<&CudaStream> {
        match &self.stream {
            AnyStream::Cuda(stream) => Some(stream),
            AnyStream::Cpu(_) => None,
        }
    }

    /// For `provium-sp1`, which has the CPU's version itself: queues a trace on a device.
    ///
    /// # Safety
    ///
    /// The operands must be as the job's documentation says.
    #[doc(hidden)]
    #[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
    pub unsafe fn run_global_trace(&self, job: global_trace::Job<'_>) -> Result<()> {
        match &self.stream {
            // SAFETY: the caller's promise.
            #[cfg(feature = "cuda")]
            AnyStream::Cuda(stream) => unsafe { stream.backend().run_global_trace(stream, job) },
            AnyStream::Cpu(_) => Err(Error::invalid("global trace: the stream is not a device's")),
        }
    }
}

impl Stream for DeviceStream {
    type Backend = Device;

    fn backend(&self) -> &Device {
        &self.device
    }

    fn run_copy(&self, job: CopyJob<'_>) -> Result<()> {
        each!(AnyStream, &self.stream, stream => stream.run_copy(job))
    }

    fn run_clear(&self, job: ClearJob<'_>) -> Result<()> {
        each!(AnyStream, &self.stream, stream => stream.run_clear(job))
    }

    fn copy_pieces(&self, read: &ReadPiece<'_>, target: SliceMut<'_, u8>) -> Result<()> {
        each!(AnyStream, &self.stream, stream => stream.copy_pieces(read, target))
    }

    fn record(&self) -> Result<Event> {
        each!(AnyStream, &self.stream, stream => stream.record())
    }

    fn wait_for(&self, event: &Event) -> Result<()> {
        each!(AnyStream, &self.stream, stream => stream.wait_for(event))
    }

    fn synchronize(&self) -> Result<()> {
        each!(AnyStream, &self.stream, stream => stream.synchronize())
    }
}
