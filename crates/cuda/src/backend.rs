//! The handle and its streams as a backend.

use provium_core::__private::Opened;
use provium_core::hal::BackendId;
use provium_core::{Backend, Caches, Result, StreamRole};

use crate::handle::Cuda;
use crate::scope::Scope;
use crate::stream::CudaStream;

impl Backend for Cuda {
    type Allocator = Self;
    type Stream = CudaStream;

    fn name(&self) -> &'static str {
        "cuda"
    }

    fn id(&self) -> BackendId {
        self.context().id()
    }

    fn allocator(&self) -> &Self {
        self
    }

    fn caches(&self) -> &Caches {
        &self.caches
    }

    fn stream_for(&self, role: StreamRole) -> CudaStream {
        let queue = match &self.scope {
            Scope::Reserved(job) => job.crew.as_ref().map(|crew| crew.queue(role)),
            _ => self.context().gpu.as_ref().map(|gpu| gpu.queues.standing(role)),
        };
        CudaStream::new(self, queue.cloned(), None)
    }

    fn new_stream(&self) -> Result<CudaStream> {
        let leased = self.context().gpu.as_ref().map(|gpu| gpu.queues.lease()).transpose()?;
        let (queue, lease) = leased.unzip();
        Ok(CudaStream::new(self, queue, lease))
    }

    fn synchronize(&self) -> Result<()> {
        let _span = tracing::debug_span!("synchronize").entered();
        let gpu = self.context().gpu.iter();
        gpu.flat_map(|gpu| gpu.queues.all()).try_for_each(|queue| queue.synchronize())
    }

    fn dry_run(&self) -> Result<Self> {
        let _span = tracing::debug_span!("dry_run").entered();
        let opened = Opened::unlisted(self.context().dry_run()?, self.caches.snapshot());
        Ok(self.sibling(opened))
    }
}
