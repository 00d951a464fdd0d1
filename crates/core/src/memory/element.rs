use std::alloc;

use crate::{Error, Result};

/// A type that may be copied to and from a device as bytes.
///
/// # Safety
///
/// The type must have no padding and no interior mutability, and every bit pattern must be a value
/// that is safe to use.
#[diagnostic::on_unimplemented(
    note = "for a slice of one of Plonky3's fields, use `provium_plonky3::Plonky3Field::as_native`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {}

macro_rules! integer_elements {
    ($($integer:ty)*) => {$(
        // SAFETY: integers have no padding and no invalid values.
        unsafe impl Element for $integer {}
    )*};
}
integer_elements!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);

// SAFETY: an array adds no padding between its elements.
unsafe impl<T: Element, const N: usize> Element for [T; N] {}

/// The size and alignment of `len` elements.
pub(crate) fn layout_of<T: Element>(len: usize) -> Result<alloc::Layout> {
    alloc::Layout::array::<T>(len).map_err(|_| {
        Error::invalid(format!("the size of {len} elements of {} bytes overflows", size_of::<T>()))
    })
}
