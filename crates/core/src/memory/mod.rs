//! Blocks of memory, the typed buffers that own them, and the views that operations take.

mod block;
mod buffer;
mod element;
mod fence;
mod host;
mod matrix;
#[cfg(doctest)]
mod misuse;
mod region;
mod slice;

pub use block::{BackendId, Block, Release, Space};
pub use buffer::Buffer;
pub use element::Element;
pub(crate) use fence::Moments;
#[cfg(test)]
pub(crate) use fence::tests::Lazy;
pub use fence::{Access, Moment, Timeline};
pub(crate) use host::zeroed_vec;
pub use host::{HostAllocator, HostBuffer};
pub use matrix::{Matrix, MatrixLayout, MatrixMut};
pub use region::Region;
pub use slice::{Slice, SliceMut};
