//! Buffers of other libraries' memory.

use std::ffi::c_void;
use std::sync::Arc;

use provium_core::hal::{Access, Block, Release, Space};
use provium_core::{Buffer, Element, Error, Result};

use super::CudaStream;
use crate::driver::{ForeignStream, RawEvent, check_foreign_memory};
use crate::queues::{self, Queue};

const NAME: &str = "import";

/// No kernel loads more bytes at once.
const MAX_ALIGN: usize = 32;

impl CudaStream {
    /// A buffer of the `len` elements at `address`, which another library has allocated on this GPU. Nothing is
    /// copied, and the memory counts in no statistic or cap. Like any buffer, it serves all of the backend's
    /// streams, and references to it are [`Slice`](provium_core::Slice)s and
    /// [`SliceMut`](provium_core::SliceMut)s.
    ///
    /// `stream` is that library's `CUstream` or `cudaStream_t`, and null for the default stream. Work on the
    /// buffer waits for what is on that stream now, and so does this stream. **Dropping the buffer hands the
    /// memory back**: what is put on that stream afterwards waits for Provium's work. Neither blocks the host.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](provium_core::ErrorKind::InvalidInput) if the address is not aligned to the largest power
    /// of two, up to 32, that divides an element's size; or if the driver finds that the memory is the host's,
    /// another GPU's or another context's, that it ends too soon, or that the stream is not of this GPU's primary
    /// context. The driver does not see the blocks within another library's own pool. A dry run asks it nothing.
    ///
    /// # Safety
    ///
    /// - The memory must stay allocated, and `stream` valid, until the buffer is dropped. After that the memory
    ///   may be freed in the order of `stream`, or once that has been waited for.
    /// - Other work that writes the memory must be on `stream` before this call or after the drop, or be ordered
    ///   with it so. The same holds for work that reads it, if the buffer is ever borrowed mutably.
    /// - A thread's own default stream may be named only if that thread drops the buffer.
    pub unsafe fn import<T: Element>(
        &self,
        address: u64,
        len: usize,
        stream: *mut c_void,
    ) -> Result<Buffer<T>> {
        let bytes = len.checked_mul(size_of::<T>());
        let Some(bytes) = bytes.filter(|&bytes| address.checked_add(bytes as u64).is_some()) else {
            return Err(Error::invalid(format!("{NAME}: the size of {len} elements overflows")));
        };
        let align = (1 << (size_of::<T>() | MAX_ALIGN).trailing_zeros()).max(align_of::<T>());
        if !address.is_multiple_of(align as u64) {
            return Err(Error::invalid(format!(
                "{NAME}: the address {address:#x} is misaligned: elements of {} bytes need a \
                 multiple of {align}",
                size_of::<T>()
            )));
        }
        // SAFETY: the caller's promise, and the block has `len` aligned elements.
        unsafe { Ok(Buffer::from_block(self.import_block(address, bytes, stream)?, len)) }
    }

    /// # Safety
    ///
    /// As for [`import`](Self::import).
    unsafe fn import_block(
        &self,
        address: u64,
        bytes: usize,
        stream: *mut c_void,
    ) -> Result<Block> {
        let _span = tracing::debug_span!("import", bytes).entered();
        let context = self.context();
        context.healthy()?;
        let block = |release| {
            // SAFETY: the caller lends the memory, and a block's owner is its context.
            unsafe {
                Block::new(address, bytes, Space::Device(context.id()), release)
                    .owned_by(context.clone())
            }
        };
        let Some((_, queue)) = self.live().filter(|_| bytes > 0) else { return Ok(block(None)) };
        let bound = queue.link().bind(NAME)?;
        check_foreign_memory(&bound, NAME, address..address + bytes as u64)?;
        // SAFETY: the caller keeps it valid until the block's release has used it.
        let stream = unsafe { ForeignStream::new(&bound, NAME, stream) }?;
        let ready = RawEvent::new(queue.link())?;
        bound.check(stream.record(&bound, &ready))?;

        let block = block(Some((Arc::new(Lender { stream, queue: queue.clone() }), 0)));
        queue.submit(NAME, &[block.region(Access::Write)], |bound| {
            queue.stream.wait_for(bound, &ready)
        })?;
        Ok(block)
    }
}

/// Takes an imported block back.
struct Lender {
    stream: ForeignStream,
    /// That of the import, where any wipe runs.
    queue: Arc<Queue>,
}

impl Release for Lender {
    unsafe fn release(&self, block: &mut Block, _: usize) {
        let region = block.region(Access::Write);
        if block.wipes_on_drop() {
            // SAFETY: the block is on the queue's device, and exclusively borrowed.
            if let Err(error) = unsafe { queues::clear(&self.queue, region) } {
                tracing::warn!(%error, "imported memory was not wiped");
            }
        }
        let order = || {
            let bound = self.queue.link().bind("handing memory back")?;
            self.queue
                .events_after(region)?
                .iter()
                .try_for_each(|event| self.stream.wait_for(&bound, event))
        };
        if order().is_err() {
            // The host does the waiting instead. If that fails too, the work has died.
            let _ = region.wait();
        }
    }
}
