//! The stream of the backend that was chosen at run time.

#[cfg(feature = "cuda")]
use provium_cuda::CudaStream;

use super::{AnyStream, Device};
use crate::__private::ReadPiece;
use crate::hal::{ClearJob, CopyJob};
use crate::{Event, Result, SliceMut, Stream};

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
