use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::block::Block;
use super::element::{Element, layout_of};
use super::slice::{Slice, SliceMut};
use crate::{Allocator, Result};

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
    /// The size overflows, or memory ran out.
    ///
    /// # Safety
    ///
    /// No element may be read before it is written. It may hold another owner's secrets.
    pub unsafe fn uninit(
        allocator: &(impl Allocator + ?Sized),
        len: usize,
        label: &'static str,
    ) -> Result<Self> {
        let layout = layout_of::<T>(len)?;
        let block = allocator.allocate(layout, label)?;
        // `Allocator` is a safe trait, so this cannot be taken on trust.
        assert!(
            block.bytes() >= layout.size() && block.address().is_multiple_of(layout.align() as u64),
            "the allocator answered {layout:?} with {block:?}"
        );
        Ok(Self { block, len, elements: PhantomData })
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

    /// Has the memory overwritten with zeros when the buffer is dropped. To wipe scratch memory and
    /// staging copies too, open the backend with [`Config::wipe_on_free`](crate::Config::wipe_on_free).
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
