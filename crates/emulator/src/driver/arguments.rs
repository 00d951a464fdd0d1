//! The caller's pointers.
//!
//! Values of these types come only from the arguments of the exported functions, which are `unsafe`
//! and whose callers promise what `cuda.h` asks of them. That makes their methods safe.

use std::ffi::{CStr, c_char, c_void};

use super::status::{Status, require};

/// Where a result goes: null, or valid for writing what the function documents.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub fn check(&self) -> Status {
        require(!self.0.is_null(), "a null pointer for a result")
    }

    pub fn set(&self, value: T) -> Status {
        self.check()?;
        // SAFETY: the pointer is not null, so the caller made it valid for a `T`.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    /// For an untyped result whose type depends on another argument.
    ///
    /// # Safety
    ///
    /// The function's contract makes this a pointer to a `U`.
    pub unsafe fn cast<U>(&self) -> Out<U> {
        Out(self.0.cast())
    }

    /// # Safety
    ///
    /// The function's contract makes this an array of at least as many elements as `values`.
    pub unsafe fn set_all(&self, values: &[T]) -> Status {
        self.check()?;
        // SAFETY: the caller vouches for the room, and `values` is the driver's own memory.
        unsafe { self.0.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
        Ok(())
    }
}

/// An argument passed by address: null, or valid for reading what the function documents.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn pointer(&self) -> Status<*const T> {
        require(!self.is_null(), "a null pointer for an argument").map(|()| self.0)
    }

    pub fn get(&self) -> Status<T> {
        let pointer = self.pointer()?;
        // SAFETY: the pointer is not null, so the caller made it valid for a `T`.
        Ok(unsafe { pointer.read_unaligned() })
    }

    /// # Safety
    ///
    /// The function's contract makes this an array of at least `count` elements.
    pub unsafe fn get_all(&self, count: usize) -> Status<Vec<T>> {
        let mut values = Vec::with_capacity(count);
        if count > 0 {
            let pointer = self.pointer()?;
            // SAFETY: the caller vouches for the source, and the vector has room for all of it.
            unsafe {
                pointer.copy_to_nonoverlapping(values.as_mut_ptr(), count);
                values.set_len(count);
            }
        }
        Ok(values)
    }
}

/// A string that ends with a zero, or null.
#[repr(transparent)]
pub struct Text(In<c_char>);

impl Text {
    pub fn get(&self) -> Status<String> {
        let pointer = self.0.pointer()?;
        // SAFETY: the pointer is not null, so the caller made it a terminated string.
        Ok(unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
    }
}

/// A pointer that is compared or kept, and accessed only under a contract stated at that place.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct HostPointer(pub *mut c_void);

// SAFETY: CUDA lets any thread run a queued copy, and the driver's lock orders the accesses.
unsafe impl Send for HostPointer {}
