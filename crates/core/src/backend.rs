use std::alloc::Layout;
use std::fmt::Debug;

use crate::hal::{BackendId, Block};
use crate::{Caches, Error, ErrorKind, MemoryStats, Result, Stream, StreamRole};

/// Hands out a backend's memory as untyped blocks. Most code uses [`Stream::upload`] and
/// [`Stream::zeros`] instead.
pub trait Allocator: Send + Sync {
    /// Allocates a block of any size and alignment, with unspecified contents. `label` names it in
    /// errors and in [`stats`](Self::stats).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::OutOfMemory`], with the bytes needed and free. The allocator goes on working.
    fn allocate(&self, layout: Layout, label: &'static str) -> Result<Block>;

    /// What is allocated now, and the most that ever was.
    fn stats(&self) -> MemoryStats;

    /// Returns unused memory above the configured minimum to the system, waiting for queued work
    /// that still uses it. Twiddle tables that lie in this memory are dropped, and made again on use.
    ///
    /// # Errors
    ///
    /// The device failed.
    fn trim(&self) -> Result<()>;
}

/// An open device: its memory, its streams and its caches. Clones are handles to the same one.
///
/// What a backend can compute is said by further traits, such as [`NttBackend`](crate::NttBackend).
pub trait Backend: Clone + Debug + Send + Sync + 'static {
    /// The source of the backend's memory.
    type Allocator: Allocator;
    /// A queue of the backend's work.
    type Stream: Stream<Backend = Self>;

    /// A short name, such as `cpu` or `cuda`.
    fn name(&self) -> &'static str;

    /// Tells this backend's buffers and streams from another's.
    fn id(&self) -> BackendId;

    /// The backend's memory.
    fn allocator(&self) -> &Self::Allocator;

    /// Set-up data and chosen strategies, kept until the last handle and stream are dropped.
    fn caches(&self) -> &Caches;

    /// One of the backend's standing streams. Work on different ones can overlap.
    fn stream_for(&self, role: StreamRole) -> Self::Stream;

    /// A stream that nobody else holds, for a thread with work of its own.
    ///
    /// # Errors
    ///
    /// The device failed.
    fn new_stream(&self) -> Result<Self::Stream>;

    /// Waits for the work queued on all of the backend's streams.
    ///
    /// # Errors
    ///
    /// The device failed.
    fn synchronize(&self) -> Result<()>;

    /// A copy of this backend, as its memory is now, that plans and allocates but computes nothing
    /// and holds no memory. Its [`Allocator::stats`] then give the peak of whatever ran on it, and
    /// it runs out of memory where this backend would. It accepts this backend's buffers, and
    /// leaves them and host memory as they are.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] if the backend cannot predict its memory.
    fn dry_run(&self) -> Result<Self> {
        Err(Error::new(ErrorKind::Unsupported, format!("{} has no dry run", self.name())))
    }

    /// The stream for computing.
    fn stream(&self) -> Self::Stream {
        self.stream_for(StreamRole::Compute)
    }

    /// The first of `candidates`, given cheapest first, whose `work` fits in memory on a
    /// [dry run](Self::dry_run). The choice is kept under `key` in the [caches](Self::caches), and
    /// later calls return it without trying anything.
    ///
    /// # Errors
    ///
    /// The last candidate's [`ErrorKind::OutOfMemory`] if none fits, any other error of `work`, or
    /// [`ErrorKind::InvalidInput`] if there are no candidates.
    fn choose_strategy<S: Clone + Send + Sync + 'static>(
        &self,
        key: u64,
        candidates: impl IntoIterator<Item = S>,
        mut work: impl FnMut(&Self, &S) -> Result<()>,
    ) -> Result<S> {
        let _span = tracing::debug_span!("choose_strategy", key).entered();
        if let Some(chosen) = self.caches().strategy(key) {
            return Ok(chosen);
        }
        let mut shortage = None;
        for candidate in candidates {
            match work(&self.dry_run()?, &candidate) {
                Ok(()) => {
                    self.caches().set_strategy(key, candidate.clone());
                    return Ok(candidate);
                }
                Err(error) if error.kind() == ErrorKind::OutOfMemory => shortage = Some(error),
                Err(error) => return Err(error),
            }
        }
        Err(shortage.unwrap_or_else(|| Error::invalid("choose_strategy: there are no candidates")))
    }
}
