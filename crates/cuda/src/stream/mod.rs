//! Streams: the public handle, the queues behind it, and the ways in which memory is copied.

mod copy;
mod queue;
mod queues;
mod rows;
mod staging;

use std::sync::Arc;
use std::time::{Duration, Instant};

use provium_core::__private::ReadPiece;
use provium_core::hal::{ClearJob, CopyJob, Region, Signal};
use provium_core::{Event, Result, SliceMut, Stream};

pub(crate) use copy::copy;
pub(crate) use queue::Queue;
pub(crate) use queues::{Lease, Queues};
pub(crate) use rows::Rows;
pub(crate) use staging::Staging;

use crate::Cuda;
use crate::context::{Context, Gpu};
use crate::driver::{RawEvent, call};

/// A stream of the [`Cuda`] backend. Clones are the same stream.
#[derive(Clone, Debug)]
pub struct CudaStream {
    /// `None` on a dry run.
    queue: Option<Arc<Queue>>,
    _lease: Option<Lease>,
    cuda: Cuda,
}

impl CudaStream {
    pub(crate) fn new(cuda: &Cuda, queue: Option<Arc<Queue>>, lease: Option<Lease>) -> Self {
        Self { queue, _lease: lease, cuda: cuda.clone() }
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        self.cuda.context()
    }

    /// The GPU and the queue, unless this is a dry run.
    pub(crate) fn live(&self) -> Option<(&Gpu, &Arc<Queue>)> {
        self.context().gpu.as_ref().zip(self.queue.as_ref())
    }
}

impl Stream for CudaStream {
    type Backend = Cuda;

    fn backend(&self) -> &Cuda {
        &self.cuda
    }

    fn run_copy(&self, job: CopyJob<'_>) -> Result<()> {
        let (source, target) = job.into_parts(&self.context().lineage)?;
        self.live().map_or(Ok(()), |(gpu, queue)| copy(queue, &gpu.staging, source, target))
    }

    fn run_clear(&self, job: ClearJob<'_>) -> Result<()> {
        let target = job.into_parts(&self.context().lineage)?;
        let Some((_, queue)) = self.live() else { return Ok(()) };
        if copy::is_on_device(target.region()) {
            // SAFETY: the region is this device's, and exclusively borrowed.
            return unsafe { clear(queue, target.region()) };
        }
        queue.link().healthy()?;
        target.into_host()?.fill(0);
        Ok(())
    }

    fn copy_pieces(&self, read: &ReadPiece<'_>, target: SliceMut<'_, u8>) -> Result<()> {
        target.region().check_owner("copy", &self.context().lineage)?;
        let Some((gpu, queue)) = self.live() else { return Ok(()) };
        copy::copy_pieces(queue, &gpu.staging, read, target)
    }

    fn record(&self) -> Result<Event> {
        let Some((_, queue)) = self.live() else { return Ok(Event::new(Instant::now())) };
        let bound = queue.link().bind("recording an event")?;
        let event = RawEvent::timed(queue.link())?;
        bound.check(event.record(&bound, &queue.stream))?;
        Ok(Event::new(CudaSignal { event, _context: self.context().clone() }))
    }

    fn wait_for(&self, event: &Event) -> Result<()> {
        let _span = tracing::debug_span!("wait_for").entered();
        match (self.live(), event.signal::<CudaSignal>()) {
            (Some((_, queue)), Some(signal)) => {
                let bound = queue.link().bind("waiting for an event")?;
                bound.check(queue.stream.wait_for(&bound, &signal.event))
            }
            (Some(_), None) => event.wait(),
            (None, _) => Ok(()),
        }
    }

    fn synchronize(&self) -> Result<()> {
        let _span = tracing::debug_span!("synchronize").entered();
        self.live().map_or(Ok(()), |(_, queue)| queue.synchronize())
    }
}

/// Queues the zeroing of `region`.
///
/// # Safety
///
/// The region must be on the queue's device, and the caller must have the right to write it.
pub(crate) unsafe fn clear(queue: &Arc<Queue>, region: Region<'_>) -> Result<()> {
    let (address, bytes) = (region.address(), region.bytes());
    // SAFETY: the caller's promise, and `submit` orders this after other work on the region.
    let start = || unsafe { call!(cuMemsetD8Async(address, 0, bytes, queue.stream.handle)) };
    queue.submit("clear", &[region], |bound| bound.check(start())).map(drop)
}

struct CudaSignal {
    event: RawEvent,
    _context: Arc<Context>,
}

impl Signal for CudaSignal {
    fn is_complete(&self) -> Result<bool> {
        self.event.is_complete()
    }

    fn wait(&self) -> Result<()> {
        self.event.wait()
    }

    fn since(&self, start: &Event) -> Result<Option<Duration>> {
        let same_device = |start: &&Self| start.event.link().raw() == self.event.link().raw();
        start.signal().filter(same_device).map(|start| self.event.since(&start.event)).transpose()
    }
}
