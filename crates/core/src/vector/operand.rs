use crate::{Buffer, HostAllocator, HostBuffer, NttField, Slice, SliceMut};

/// An input of element-wise arithmetic. A field element converts into one, and so does everything
/// that converts into a [`Slice`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand<'a, F: NttField> {
    /// An element for each index.
    Vector(Slice<'a, F>),
    /// The same element at every index.
    Scalar(F),
}

impl<F: NttField> From<F> for Operand<'_, F> {
    fn from(scalar: F) -> Self {
        Self::Scalar(scalar)
    }
}

macro_rules! from_vector {
    ($([$($generics:tt)*] $vector:ty),*) => {$(
        impl<'a, F: NttField, $($generics)*> From<$vector> for Operand<'a, F> {
            fn from(vector: $vector) -> Self {
                Self::Vector(vector.into())
            }
        }
    )*};
}
from_vector!(
    [] Slice<'a, F>,
    [] SliceMut<'a, F>,
    [] &'a Buffer<F>,
    [A: HostAllocator] &'a HostBuffer<F, A>,
    [] &'a [F],
    [] &'a Vec<F>,
    [const N: usize] &'a [F; N],
    [A: allocator_api2::alloc::Allocator] &'a allocator_api2::vec::Vec<F, A>
);
