use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::block::{Block, Space};
use super::element::{Element, layout_of};
use super::slice::{Slice, SliceMut};
use crate::{Allocator, Error, Result};

/// Elements in one backend's memory. Make one with [`Stream::upload`](crate::Stream::upload) or
/// [`Stream::zeros`](crate::Stream::zeros).
///
/// Any stream of that backend may use it, and the backend orders conflicting uses. It keeps its
/// backend open, and may be dropped while queued work uses it.
#[derive(Debug)]
pub struct Buffer<T: Element> {
    block: Block,
    len: usize,
    elements: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    /// Allocates `len` elements without setting them.
    ///
    /// # Errors
    ///
    /// The size overflows, memory ran out, or the allocator's block is too small, misaligned or no
    /// backend's.
    ///
    /// # Safety
    ///
    /// No element may be read before it is written, unless by the backend's own code: it may hold
    /// another owner's secrets.
    pub unsafe fn uninit(
        allocator: &(impl Allocator + ?Sized),
        len: usize,
        label: &'static str,
    ) -> Result<Self> {
        let layout = layout_of::<T>(len)?;
        let block = allocator.allocate(layout, label)?;
        // `Allocator` is a safe trait, so none of this can be taken on trust. A host pool also
        // serves vectors of any type, which may leave uninitialised bytes behind.
        let is_aligned = block.address().is_multiple_of(layout.align() as u64);
        if block.bytes() < layout.size() || !is_aligned || block.space() == Space::Host {
            return Err(Error::invalid(format!(
                "allocating {label:?}: the allocator answered {layout:?} with {block:?}; a buffer \
                 needs a backend's memory of that size and alignment"
            )));
        }
        Ok(Self { block, len, elements: PhantomData })
    }

    /// # Safety
    ///
    /// `block` must hold `len` aligned elements on a device.
    #[doc(hidden)]
    pub unsafe fn from_block(block: Block, len: usize) -> Self {
        Self { block, len, elements: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements in `range`, for reading.
    ///
    /// # Errors
    ///
    /// The range is not within the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        Slice::from(self).slice(range)
    }

    /// The elements in `range`, for writing.
    ///
    /// # Errors
    ///
    /// The range is not within the buffer.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        SliceMut::from(self).slice(range)
    }

    /// The elements before `middle`, and the rest. Different streams can work on them at once.
    ///
    /// ```
    /// use provium_core::{Backend, Cpu, Stream};
    ///
    /// let stream = Cpu::new()?.stream();
    /// let mut buffer = stream.upload(&Box::<[u8]>::from([1, 2, 3, 4]))?;
    /// let (low, high) = buffer.split_at_mut(2)?;
    /// stream.copy(low, high)?;
    /// assert_eq!(stream.download(&buffer)?, [1, 2, 1, 2]);
    /// # Ok::<(), provium_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `middle` is past the end.
    pub fn split_at_mut(&mut self, middle: usize) -> Result<(SliceMut<'_, T>, SliceMut<'_, T>)> {
        SliceMut::from(self).split_at(middle)
    }

    /// Has the memory overwritten with zeros when the buffer is dropped. On a GPU, so is the scratch
    /// memory of operations that use it, and what its copies leave in the staging area.
    pub fn wipe_on_drop(&mut self) {
        self.block.wipe_on_drop();
    }
}

impl<'a, T: Element> From<&'a Buffer<T>> for Slice<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self::of_block(&buffer.block, buffer.len)
    }
}

impl<'a, T: Element> From<&'a mut Buffer<T>> for SliceMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        Self::of_block(&mut buffer.block, buffer.len)
    }
}

#[cfg(test)]
mod tests {
    use std::alloc::Layout;
    use std::sync::Arc;

    use super::*;
    use crate::MemoryStats;
    use crate::hal::{HostSlabs, Pool, PoolConfig};

    /// Answers every request with one layout.
    struct Deaf(Pool, Layout);

    impl Allocator for Deaf {
        fn allocate(&self, _: Layout, label: &'static str) -> Result<Block> {
            self.0.allocate(self.1, label)
        }

        fn stats(&self) -> MemoryStats {
            self.0.stats()
        }

        fn trim(&self) -> Result<()> {
            self.0.trim()
        }
    }

    #[test]
    fn an_allocator_is_not_trusted() {
        let accepts = |slabs: HostSlabs, answer: Layout, len: usize| {
            let pool = Pool::new(Arc::new(slabs), PoolConfig::default()).unwrap();
            // SAFETY: no element is read.
            unsafe { Buffer::<u64>::uninit(&Deaf(pool, answer), len, "test") }.is_ok()
        };
        assert!(accepts(HostSlabs::for_backend(), Layout::new::<u64>(), 1));
        assert!(!accepts(HostSlabs::for_backend(), Layout::new::<u64>(), 2));
        assert!(!accepts(HostSlabs::for_backend(), Layout::new::<()>(), 0));
        assert!(!accepts(HostSlabs::new(), Layout::new::<u64>(), 1));
    }
}
