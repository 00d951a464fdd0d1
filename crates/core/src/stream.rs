use crate::hal::BackendId;
use crate::memory::zeroed_vec;
use crate::{Backend, Buffer, Element, Error, Event, Result, Slice, SliceMut};

/// Names one of a backend's standing streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StreamRole {
    /// For computing.
    Compute,
    /// For copies to the device.
    Upload,
    /// For copies to the host.
    Download,
    /// The first of four streams for any further work.
    Auxiliary0,
    /// The second auxiliary stream.
    Auxiliary1,
    /// The third auxiliary stream.
    Auxiliary2,
    /// The fourth auxiliary stream.
    Auxiliary3,
}

impl StreamRole {
    /// The four auxiliary streams.
    pub const AUXILIARY: [Self; 4] =
        [Self::Auxiliary0, Self::Auxiliary1, Self::Auxiliary2, Self::Auxiliary3];

    /// Every role.
    pub const ALL: &'static [Self] = &[
        Self::Compute,
        Self::Upload,
        Self::Download,
        Self::Auxiliary0,
        Self::Auxiliary1,
        Self::Auxiliary2,
        Self::Auxiliary3,
    ];
}

/// Checks that `stream` is one of `backend`'s.
///
/// # Errors
///
/// It belongs to another backend. The message names `operation`.
pub fn check_stream<B: Backend>(operation: &str, backend: &B, stream: &B::Stream) -> Result<()> {
    if stream.backend().id() == backend.id() {
        return Ok(());
    }
    Err(Error::invalid(format!("{operation}: the stream belongs to another backend")))
}

/// Writes a piece of some bytes, given the piece's offset. Several threads may call it at once. It
/// must not use a stream or rayon, since it may be writing to the staging area.
pub type ReadPiece<'a> = dyn Fn(usize, &mut [u8]) -> Result<()> + Sync + 'a;

/// A copy of at least one byte between slices of equal length.
#[derive(Debug)]
pub struct CopyJob<'a> {
    source: Slice<'a, u8>,
    target: SliceMut<'a, u8>,
}

impl<'a> CopyJob<'a> {
    /// The copy from `source` to `target`, or `None` if there is nothing to copy.
    ///
    /// # Errors
    ///
    /// The lengths differ.
    #[doc(hidden)]
    pub fn new<T: Element>(source: Slice<'a, T>, target: SliceMut<'a, T>) -> Result<Option<Self>> {
        if source.len() != target.len() {
            let from = source.len();
            let to = target.len();
            return Err(Error::invalid(format!(
                "copy: the source has {from} elements and the target has {to}"
            )));
        }
        let source = source.into_bytes();
        let target = target.into_bytes();
        Ok((!source.is_empty()).then_some(Self { source, target }))
    }

    /// The source and the target.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<(Slice<'a, u8>, SliceMut<'a, u8>)> {
        self.source.region().check_owner("copy", backends)?;
        self.target.region().check_owner("copy", backends)?;
        Ok((self.source, self.target))
    }
}

/// The zeroing of at least one byte.
#[derive(Debug)]
pub struct ClearJob<'a>(SliceMut<'a, u8>);

impl<'a> ClearJob<'a> {
    /// The target.
    ///
    /// # Errors
    ///
    /// It is neither the host's nor one of `backends`'.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<SliceMut<'a, u8>> {
        self.0.region().check_owner("clear", backends)?;
        Ok(self.0)
    }
}

/// A queue of work that runs in order.
///
/// An operation may return before it has run. The backend makes it wait for work on other streams
/// that uses the same elements, so results are always those of running the calls one after another,
/// and [events](Self::record) are needed only for waiting and timing. An operation is done with a
/// plain Rust slice by the time it returns.
///
/// Every method returns [`DeviceLost`](crate::ErrorKind::DeviceLost) once the device has failed.
pub trait Stream: Clone + std::fmt::Debug + Send + Sync + 'static {
    /// The backend that runs the work.
    type Backend: Backend<Stream = Self>;

    /// The backend that runs the work.
    fn backend(&self) -> &Self::Backend;

    /// Queues a checked copy. Call [`copy`](Self::copy) instead.
    ///
    /// # Errors
    ///
    /// An operand belongs to another backend.
    fn run_copy(&self, job: CopyJob<'_>) -> Result<()>;

    /// Queues a checked zeroing. Call [`clear`](Self::clear) instead.
    ///
    /// # Errors
    ///
    /// The operand belongs to another backend.
    fn run_clear(&self, job: ClearJob<'_>) -> Result<()>;

    /// Queues a copy to `target` of bytes that lie in no one slice, such as a file's. A dry run
    /// reads nothing.
    #[doc(hidden)]
    fn copy_pieces(&self, read: &ReadPiece<'_>, target: SliceMut<'_, u8>) -> Result<()> {
        let mut bytes = zeroed_vec(target.len())?;
        read(0, &mut bytes)?;
        self.copy(&bytes, target)
    }

    /// An event that completes when all the work queued so far has run.
    ///
    /// # Errors
    ///
    /// The device failed.
    fn record(&self) -> Result<Event>;

    /// Makes later work on this stream wait for `event`. The calling thread blocks only if the event
    /// is another kind of backend's.
    ///
    /// # Errors
    ///
    /// The device failed.
    fn wait_for(&self, event: &Event) -> Result<()> {
        event.wait()
    }

    /// Blocks until all the work queued so far has run.
    ///
    /// # Errors
    ///
    /// The device failed.
    fn synchronize(&self) -> Result<()> {
        self.record()?.wait()
    }

    /// Copies between any two of: this backend's buffers, host buffers and plain slices.
    ///
    /// # Errors
    ///
    /// The lengths differ, or a buffer belongs to another backend.
    fn copy<'a, T: Element>(
        &self,
        source: impl Into<Slice<'a, T>>,
        target: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        let source = source.into();
        let _span = tracing::debug_span!("copy", bytes = source.region().bytes()).entered();
        CopyJob::new(source, target.into())?.map_or(Ok(()), |job| self.run_copy(job))
    }

    /// Sets every byte of `target` to zero, which is the zero of every field.
    ///
    /// # Errors
    ///
    /// The buffer belongs to another backend.
    fn clear<'a, T: Element>(&self, target: impl Into<SliceMut<'a, T>>) -> Result<()> {
        let target = target.into().into_bytes();
        let _span = tracing::debug_span!("clear", bytes = target.len()).entered();
        if target.is_empty() { Ok(()) } else { self.run_clear(ClearJob(target)) }
    }

    /// A buffer of `len` zeros.
    ///
    /// # Errors
    ///
    /// The size overflows, or memory ran out.
    fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.zeros_with_label(len, "zeros")
    }

    /// A buffer of `len` zeros that statistics and errors call `label`.
    ///
    /// # Errors
    ///
    /// The size overflows, or memory ran out.
    fn zeros_with_label<T: Element>(&self, len: usize, label: &'static str) -> Result<Buffer<T>> {
        // SAFETY: the backend is told to write every element, or the buffer is dropped. One that does
        // not write them shows only what its own memory held, which is valid elements.
        let mut buffer = unsafe { Buffer::uninit(self.backend().allocator(), len, label) }?;
        self.clear(&mut buffer)?;
        Ok(buffer)
    }

    /// A new buffer with a copy of `source`, which may also be another buffer.
    ///
    /// # Errors
    ///
    /// Memory ran out, or `source` belongs to another backend.
    fn upload<'a, T: Element>(&self, source: impl Into<Slice<'a, T>>) -> Result<Buffer<T>> {
        let source = source.into();
        // SAFETY: as in `zeros_with_label`.
        let mut buffer =
            unsafe { Buffer::uninit(self.backend().allocator(), source.len(), "upload") }?;
        self.copy(source, &mut buffer)?;
        Ok(buffer)
    }

    /// Waits for `source` and returns a copy of it. A dry run returns zeros.
    ///
    /// # Errors
    ///
    /// The host's memory ran out, or `source` belongs to another backend.
    fn download<'a, T: Element>(&self, source: impl Into<Slice<'a, T>>) -> Result<Vec<T>> {
        let source = source.into();
        let mut elements = zeroed_vec(source.len())?;
        self.copy(source, &mut elements)?;
        Ok(elements)
    }
}
