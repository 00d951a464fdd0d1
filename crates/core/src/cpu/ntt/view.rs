//! A matrix that several workers read and write in parts that slices cannot describe.

use std::marker::PhantomData;
use std::ops::Range;

use crate::Element;

/// A matrix as `groups` independent row-major matrices of 2^`log_rows` rows by `width`. Row-major
/// data is one group, and column-major data has a group of width 1 for each column.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub(super) groups: usize,
    pub(super) log_rows: u32,
    pub(super) width: usize,
}

impl Shape {
    /// The elements in one group.
    pub(super) fn group_len(self) -> usize {
        self.width << self.log_rows
    }
}

/// The memory of some groups. Ranges are checked; keeping workers apart is up to the caller.
#[derive(Clone, Copy)]
pub(super) struct View<'a, T> {
    start: *mut T,
    len: usize,
    is_writable: bool,
    /// The elements from one group to the next.
    pub(super) stride: usize,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: elements are `Send` and `Sync`, and every access is an unsafe call that rules out races.
unsafe impl<T: Element> Send for View<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Element> Sync for View<'_, T> {}

impl<'a, T: Element> View<'a, T> {
    pub(super) fn shared(data: &'a [T], stride: usize) -> Self {
        let start = data.as_ptr().cast_mut();
        let len = data.len();
        Self { start, len, is_writable: false, stride, borrow: PhantomData }
    }

    pub(super) fn exclusive(data: &'a mut [T], stride: usize) -> Self {
        let start = data.as_mut_ptr();
        let len = data.len();
        Self { start, len, is_writable: true, stride, borrow: PhantomData }
    }

    pub(super) fn is_same(self, other: Self) -> bool {
        self.start == other.start
    }

    pub(super) fn groups(self, groups: Range<usize>) -> Self {
        let len = groups.len() * self.stride;
        Self { start: self.checked(groups.start * self.stride, len), len, ..self }
    }

    /// The same memory as 32-bit words.
    pub(super) fn words(self) -> View<'a, u32> {
        const { assert!(align_of::<T>() >= 4) };
        let words = size_of::<T>() / 4;
        View {
            start: self.start.cast(),
            len: self.len * words,
            is_writable: self.is_writable,
            stride: self.stride * words,
            borrow: PhantomData,
        }
    }

    /// An address to prefetch, which may lie outside the view.
    #[inline(always)]
    pub(super) fn address(self, offset: usize) -> *const u8 {
        self.start.wrapping_add(offset).cast()
    }

    #[inline(always)]
    fn checked(self, offset: usize, len: usize) -> *mut T {
        assert!(offset <= self.len && len <= self.len - offset);
        self.start.wrapping_add(offset)
    }

    /// # Safety
    ///
    /// Nothing may write these elements while the slice lives.
    #[inline(always)]
    pub(super) unsafe fn read(self, offset: usize, len: usize) -> &'a [T] {
        // SAFETY: the range lies in the borrowed slice, and the caller rules out writes.
        unsafe { std::slice::from_raw_parts(self.checked(offset, len), len) }
    }

    /// # Safety
    ///
    /// Nothing else may read or write these elements while the slice lives.
    #[inline(always)]
    pub(super) unsafe fn write(self, offset: usize, len: usize) -> &'a mut [T] {
        assert!(self.is_writable);
        // SAFETY: the range lies in the mutably borrowed slice, and the caller rules out other
        // uses.
        unsafe { std::slice::from_raw_parts_mut(self.checked(offset, len), len) }
    }
}

/// The lowest `bits` bits of `index` in reverse.
#[inline(always)]
pub(super) fn reverse_bits(index: usize, bits: u32) -> usize {
    index.reverse_bits().unbounded_shr(usize::BITS - bits)
}
