//! A worker's own memory, which may come to hold a part of a witness.

use std::ops::{Deref, DerefMut};

/// Values on the heap that are overwritten when they are dropped.
#[allow(missing_debug_implementations, reason = "its values are secrets")]
pub struct Wiped<T: Copy> {
    values: Box<[T]>,
    blank: T,
}

impl<T: Copy> Wiped<T> {
    /// `len` copies of `blank`, as there will be again in the end.
    pub fn new(blank: T, len: usize) -> Self {
        Self { values: vec![blank; len].into(), blank }
    }
}

impl<T: Copy> Deref for Wiped<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values
    }
}

impl<T: Copy> DerefMut for Wiped<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values
    }
}

impl<T: Copy> Drop for Wiped<T> {
    fn drop(&mut self) {
        self.values.fill(self.blank);
        zeroize::optimization_barrier(&*self.values);
    }
}
