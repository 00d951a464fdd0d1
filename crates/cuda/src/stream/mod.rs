//! The public handle to a stream.

mod import;
mod peer_copy;

use std::sync::Arc;
use std::time::{Duration, Instant};

use provium_core::__private::ReadPiece;
use provium_core::hal::{ClearJob, CopyJob, Signal};
use provium_core::{Event, Result, SliceMut, Stream};

use crate::context::Context;
use crate::driver::RawEvent;
use crate::gpu::Gpu;
use crate::handle::Cuda;
use crate::l2::{self, L2Window, Persistence};
use crate::queues::{Lease, Queue, clear, copy, copy_pieces, is_on_device};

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

    /// The stream's L2 window as the driver reports it. With
    /// [`Config::l2_persistence`](provium_core::Config::l2_persistence), a stream gets one with its
    /// first transform.
    ///
    /// # Errors
    ///
    /// The device failed.
    #[doc(hidden)]
    pub fn l2_window(&self) -> Result<Option<L2Window>> {
        let queue = self.queue.as_ref().filter(|_| Persistence::is_possible(self.cuda.info()));
        queue.map_or(Ok(None), |queue| l2::window_of(&queue.stream))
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
        if is_on_device(target.region()) {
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
        copy_pieces(queue, &gpu.staging, read, target)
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
                queue.stream.wait_for(&bound, &signal.event)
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
