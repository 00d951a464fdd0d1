use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::fence::{Access, Fence, Moments};
use super::region::Region;

/// Tells one open backend from every other in the process, including closed ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BackendId(u64);

impl BackendId {
    /// An id that nothing else has.
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Where memory lies, and whose it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Space {
    /// The caller's own memory, which every backend accepts.
    Host,
    /// Memory of one backend that the processor can address.
    Cpu(BackendId),
    /// Memory of one backend that the processor cannot address. That of a dry run does not exist.
    Device(BackendId),
}

/// Takes a block's memory back when the block is dropped.
pub trait Release: Send + Sync {
    /// Frees the memory, which queued work may still use: see [`Block::region`].
    ///
    /// # Safety
    ///
    /// Only the block's destructor may call this.
    unsafe fn release(&self, block: &mut Block, token: usize);
}

/// An untyped, owned piece of a backend's memory, from [`Allocator`](crate::Allocator).
///
/// It may be dropped while queued work uses it: the memory's next owner waits for that work.
pub struct Block {
    address: u64,
    bytes: usize,
    space: Space,
    pub(crate) wipe: bool,
    pub(crate) fence: Mutex<Fence>,
    release: Option<(Arc<dyn Release>, usize)>,
    /// Dropped after the memory is released.
    pub(crate) owner: Option<Arc<dyn Any + Send + Sync>>,
}

impl Block {
    /// A block that passes itself and `token` to `release` when it is dropped.
    ///
    /// # Safety
    ///
    /// The `bytes` at `address` in `space` must belong to this block alone until it is dropped.
    /// The provenance of memory that the processor can address must be exposed, and memory in
    /// [`Space::Cpu`] must be initialised.
    pub unsafe fn new(
        address: u64,
        bytes: usize,
        space: Space,
        release: Option<(Arc<dyn Release>, usize)>,
    ) -> Self {
        Self { address, bytes, space, wipe: false, fence: Mutex::default(), release, owner: None }
    }

    /// Keeps `owner`, usually the backend's state, alive for as long as the block.
    ///
    /// # Safety
    ///
    /// The block must not depend on an earlier owner, and `owner` must be what the backend that
    /// made the block expects to find.
    #[must_use]
    pub unsafe fn owned_by(mut self, owner: Arc<dyn Any + Send + Sync>) -> Self {
        self.owner = Some(owner);
        self
    }

    /// The address of the first byte, in the block's own space.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The size that was asked for.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Where the block lies.
    pub fn space(&self) -> Space {
        self.space
    }

    /// Has the block overwritten with zeros when it is dropped.
    pub fn wipe_on_drop(&mut self) {
        self.wipe = true;
    }

    /// Whether the block is to be overwritten with zeros when it is dropped.
    pub fn wipes_on_drop(&self) -> bool {
        self.wipe
    }

    /// The whole block as an operand.
    pub fn region(&self, access: Access) -> Region<'_> {
        Region { address: self.address, bytes: self.bytes, access, block: Some(self) }
    }

    pub(crate) fn owner(&self) -> Option<&(dyn Any + Send + Sync)> {
        self.owner.as_deref()
    }

    pub(crate) fn range(&self) -> Range<u64> {
        self.address..self.address + self.bytes as u64
    }

    /// All the queued work that uses the block.
    pub(crate) fn pending(&mut self) -> Moments {
        let range = self.range();
        self.fence.get_mut().conflicts(&range, Access::Write, None)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some((release, token)) = self.release.take() {
            // SAFETY: this is the destructor.
            unsafe { release.release(self, token) }
        }
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Block({} bytes at {:#x} in {:?})", self.bytes, self.address, self.space)
    }
}
