use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use super::block::{Block, Space};
use super::element::Element;
use super::fence::Access;
use super::region::Region;
use crate::__private::ExtensionField;
use crate::{Error, Result};

/// Elements that an operation reads: part of a [`Buffer`](crate::Buffer), of a
/// [`HostBuffer`](crate::HostBuffer), or a plain Rust slice. A reference to any of them converts
/// into one.
#[derive(Clone, Copy, Debug)]
pub struct Slice<'a, T: Element> {
    address: u64,
    len: usize,
    block: Option<&'a Block>,
    elements: PhantomData<&'a [T]>,
}

/// Elements that an operation writes: the exclusive counterpart of [`Slice`].
#[derive(Debug)]
pub struct SliceMut<'a, T: Element>(Slice<'a, T>, PhantomData<&'a mut [T]>);

impl<'a, T: Element> Slice<'a, T> {
    /// `block` must hold `len` aligned elements, which are initialised unless they are on a device.
    pub(super) fn of_block(block: &'a Block, len: usize) -> Self {
        Self { address: block.address(), len, block: Some(block), elements: PhantomData }
    }

    fn of_pointer(pointer: *const T, len: usize) -> Self {
        Self {
            address: pointer.expose_provenance() as u64,
            len,
            block: None,
            elements: PhantomData,
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements in `range`.
    ///
    /// # Errors
    ///
    /// The range is not within the slice.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let (start, end) =
            resolve(range.start_bound().cloned(), range.end_bound().cloned(), self.len)?;
        let address = self.address + (start * size_of::<T>()) as u64;
        Ok(Self { address, len: end - start, ..self })
    }

    /// For backends: the bytes of the slice, as an operand that is read.
    pub fn region(&self) -> Region<'a> {
        let bytes = self.len * size_of::<T>();
        Region { address: self.address, bytes, access: Access::Read, block: self.block }
    }

    /// For backends: the elements as a Rust slice, once queued work no longer writes them.
    ///
    /// # Errors
    ///
    /// The elements are on a device, or the device that was writing them failed.
    pub fn into_host(self) -> Result<&'a [T]> {
        let pointer = host_pointer::<T>(self.region())?;
        // SAFETY: the memory is the processor's, initialised, aligned and borrowed for 'a, and
        // `host_pointer` waited for queued writes.
        Ok(unsafe { std::slice::from_raw_parts(pointer, self.len) })
    }

    /// The same memory as bytes.
    pub fn into_bytes(self) -> Slice<'a, u8> {
        let len = self.len * size_of::<T>();
        Slice { address: self.address, len, block: self.block, elements: PhantomData }
    }
}

impl<'a, T: Element> SliceMut<'a, T> {
    /// `block` must hold `len` aligned elements, which are initialised unless they are on a device.
    pub(super) fn of_block(block: &'a mut Block, len: usize) -> Self {
        Self(Slice::of_block(block, len), PhantomData)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The same elements, for reading.
    pub fn as_slice(&self) -> Slice<'_, T> {
        self.0
    }

    /// The same elements for a shorter time, so that the slice can be used again afterwards.
    pub fn reborrow(&mut self) -> SliceMut<'_, T> {
        SliceMut(self.0, PhantomData)
    }

    /// The elements in `range`.
    ///
    /// # Errors
    ///
    /// The range is not within the slice.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        Ok(Self(self.0.slice(range)?, PhantomData))
    }

    /// The elements before `middle`, and the rest. Different streams can work on them at once.
    ///
    /// # Errors
    ///
    /// `middle` is past the end.
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        Ok((Self(self.0.slice(..middle)?, PhantomData), self.slice(middle..)?))
    }

    /// For backends: the bytes of the slice, as an operand that is written.
    pub fn region(&self) -> Region<'a> {
        Region { access: Access::Write, ..self.0.region() }
    }

    /// For backends: the elements as a Rust slice, once queued work no longer uses them.
    ///
    /// # Errors
    ///
    /// The elements are on a device, or the device that was using them failed.
    pub fn into_host(self) -> Result<&'a mut [T]> {
        let pointer = host_pointer::<T>(self.region())?;
        // SAFETY: the memory is the processor's, initialised, aligned and exclusively borrowed for
        // 'a, and `host_pointer` waited for all queued work on it.
        Ok(unsafe { std::slice::from_raw_parts_mut(pointer, self.len()) })
    }

    /// The same memory as bytes. Any bytes make valid elements.
    pub fn into_bytes(self) -> SliceMut<'a, u8> {
        SliceMut(self.0.into_bytes(), PhantomData)
    }
}

impl<'a, E: ExtensionField> Slice<'a, E> {
    /// The coefficients of each element in turn.
    #[doc(hidden)]
    pub fn into_coefficients(self) -> Slice<'a, E::Base> {
        // An `ExtensionField` is a transparent array of its coefficients.
        let len = self.len * E::DEGREE;
        Slice { address: self.address, len, block: self.block, elements: PhantomData }
    }
}

impl<'a, E: ExtensionField> SliceMut<'a, E> {
    /// The coefficients of each element in turn.
    #[doc(hidden)]
    pub fn into_coefficients(self) -> SliceMut<'a, E::Base> {
        SliceMut(self.0.into_coefficients(), PhantomData)
    }
}

fn host_pointer<T>(region: Region<'_>) -> Result<*mut T> {
    if matches!(region.space(), Space::Device(_)) {
        return Err(Error::invalid("the buffer is on a device; download it to read it"));
    }
    region.wait()?;
    Ok(std::ptr::with_exposed_provenance_mut(region.address() as usize))
}

fn resolve(start: Bound<usize>, end: Bound<usize>, len: usize) -> Result<(usize, usize)> {
    let first = match start {
        Bound::Included(index) => index as u128,
        Bound::Excluded(index) => index as u128 + 1,
        Bound::Unbounded => 0,
    };
    let past = match end {
        Bound::Included(index) => index as u128 + 1,
        Bound::Excluded(index) => index as u128,
        Bound::Unbounded => len as u128,
    };
    if first > past || past > len as u128 {
        return Err(Error::invalid(format!(
            "the range {first}..{past} is not within a buffer of {len} elements"
        )));
    }
    Ok((first as usize, past as usize))
}

impl<'a, T: Element> From<&'a [T]> for Slice<'a, T> {
    fn from(elements: &'a [T]) -> Self {
        Self::of_pointer(elements.as_ptr(), elements.len())
    }
}

impl<'a, T: Element> From<&'a mut [T]> for SliceMut<'a, T> {
    fn from(elements: &'a mut [T]) -> Self {
        Self(Slice::of_pointer(elements.as_mut_ptr(), elements.len()), PhantomData)
    }
}

impl<'a, T: Element> From<SliceMut<'a, T>> for Slice<'a, T> {
    fn from(slice: SliceMut<'a, T>) -> Self {
        slice.0
    }
}

macro_rules! from_container {
    ([$($generics:tt)*] $container:ty) => {
        impl<'a, T: Element, $($generics)*> From<&'a $container> for Slice<'a, T> {
            fn from(container: &'a $container) -> Self {
                container[..].into()
            }
        }

        impl<'a, T: Element, $($generics)*> From<&'a mut $container> for SliceMut<'a, T> {
            fn from(container: &'a mut $container) -> Self {
                (&mut container[..]).into()
            }
        }
    };
}
from_container!([] Vec<T>);
from_container!([] Box<[T]>);
from_container!([A: allocator_api2::alloc::Allocator] allocator_api2::boxed::Box<[T], A>);
from_container!([const N: usize] [T; N]);
from_container!([A: allocator_api2::alloc::Allocator] allocator_api2::vec::Vec<T, A>);
