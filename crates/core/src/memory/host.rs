use std::fmt;
use std::ops::RangeBounds;

use allocator_api2::alloc::{Allocator, Global};
use allocator_api2::vec;

use super::block::{Block, Space};
use super::element::{Element, layout_of};
use super::slice::{Slice, SliceMut};
use crate::{Error, ErrorKind, Result};

/// An allocator of host memory for `allocator-api2`'s vectors and boxes: the global allocator, or a
/// pool of pinned memory.
pub trait HostAllocator: Allocator + Default + Clone + Send + Sync + 'static {}

impl<A: Allocator + Default + Clone + Send + Sync + 'static> HostAllocator for A {}

/// Host memory that a stream may still be copying after the call has returned.
///
/// A copy from or to a plain slice blocks until it is done with the slice. A copy from or to a
/// `HostBuffer` in pinned memory returns at once, and the buffer waits for it before it lends its
/// elements or frees them.
pub struct HostBuffer<T: Element, A: HostAllocator = Global> {
    /// `None` only once the vector has been taken. It is never resized, since `block` points into it.
    elements: Option<vec::Vec<T, A>>,
    len: usize,
    block: Block,
}

impl<T: Element, A: HostAllocator> HostBuffer<T, A> {
    /// Allocates `len` elements whose bytes are zero.
    ///
    /// # Errors
    ///
    /// The size overflows, or memory ran out.
    pub fn zeros_in(len: usize, allocator: A) -> Result<Self> {
        let layout = layout_of::<T>(len)?;
        let memory =
            allocator.allocate_zeroed(layout).map_err(|_| no_host_memory(layout.size()))?;
        // SAFETY: `allocator` gave this memory for `len` elements, and zeros are valid elements.
        Ok(unsafe { vec::Vec::from_raw_parts_in(memory.as_ptr().cast(), len, len, allocator) }
            .into())
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements, once no queued copy writes them.
    ///
    /// # Errors
    ///
    /// The device failed.
    pub fn read(&self) -> Result<&[T]> {
        Slice::from(self).into_host()
    }

    /// The elements, once no queued copy reads or writes them.
    ///
    /// # Errors
    ///
    /// The device failed.
    pub fn write(&mut self) -> Result<&mut [T]> {
        SliceMut::from(self).into_host()
    }

    /// The elements in `range`, as the source of a copy. This does not wait.
    ///
    /// # Errors
    ///
    /// The range is not within the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        Slice::from(self).slice(range)
    }

    /// The elements in `range`, as the target of a copy. This does not wait.
    ///
    /// # Errors
    ///
    /// The range is not within the buffer.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        SliceMut::from(self).slice(range)
    }

    /// The vector, once no queued copy uses it.
    ///
    /// # Errors
    ///
    /// The device failed.
    pub fn into_vec(mut self) -> Result<vec::Vec<T, A>> {
        self.block.pending().wait()?;
        Ok(self.elements.take().expect("only this method takes the vector"))
    }
}

impl<T: Element, A: HostAllocator> From<vec::Vec<T, A>> for HostBuffer<T, A> {
    fn from(mut elements: vec::Vec<T, A>) -> Self {
        let address = elements.as_mut_ptr().expose_provenance() as u64;
        let len = elements.len();
        // SAFETY: the vector is kept beside the block and is not touched while the block lives.
        let block = unsafe { Block::new(address, len * size_of::<T>(), Space::Host, None) };
        Self { elements: Some(elements), len, block }
    }
}

impl<T: Element, A: HostAllocator> Drop for HostBuffer<T, A> {
    fn drop(&mut self) {
        // A failed wait has poisoned its backend, which reports it.
        let _ = self.block.pending().wait();
    }
}

impl<T: Element, A: HostAllocator> fmt::Debug for HostBuffer<T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostBuffer").field("len", &self.len).finish_non_exhaustive()
    }
}

impl<'a, T: Element, A: HostAllocator> From<&'a HostBuffer<T, A>> for Slice<'a, T> {
    fn from(buffer: &'a HostBuffer<T, A>) -> Self {
        Self::of_block(&buffer.block, buffer.len)
    }
}

impl<'a, T: Element, A: HostAllocator> From<&'a mut HostBuffer<T, A>> for SliceMut<'a, T> {
    fn from(buffer: &'a mut HostBuffer<T, A>) -> Self {
        Self::of_block(&mut buffer.block, buffer.len)
    }
}

/// An ordinary vector of zero bytes. The system maps a large one without touching it.
pub(crate) fn zeroed_vec<T: Element>(len: usize) -> Result<Vec<T>> {
    let layout = layout_of::<T>(len)?;
    let memory = Global.allocate_zeroed(layout).map_err(|_| no_host_memory(layout.size()))?;
    // SAFETY: the global allocator gave this memory for `len` elements, and zeros are valid ones.
    Ok(unsafe { Vec::from_raw_parts(memory.as_ptr().cast(), len, len) })
}

fn no_host_memory(bytes: usize) -> Error {
    let bytes = crate::__private::Bytes(bytes);
    Error::new(
        ErrorKind::OutOfMemory,
        format!("out of memory: the host could not allocate {bytes}"),
    )
}
