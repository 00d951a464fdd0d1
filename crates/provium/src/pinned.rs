use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::__private::HostPool;
use crate::allocator_api2::alloc::{AllocError, Allocator};
use crate::hal::{Pool, PoolConfig, SlabSource};
use crate::{Allocator as _, MemoryStats, Result};

/// Pinned host memory for `allocator-api2`'s vectors and boxes, and for
/// [`HostBuffer`](crate::HostBuffer)s. A GPU copies it directly, at the full speed of the bus.
///
/// It needs no open backend, and lives as long as any clone, vector or box does. Where CUDA is
/// unavailable it is a pool of ordinary memory.
///
/// ```
/// use provium::{PinnedAllocator, allocator_api2::vec::Vec};
///
/// let mut witness = Vec::new_in(PinnedAllocator::default());
/// witness.extend(0..1000u32);
/// assert!(witness.allocator().stats().live >= 4000);
/// ```
#[derive(Clone, Debug)]
pub struct PinnedAllocator(HostPool);

impl PinnedAllocator {
    /// A pool of its own with exactly `bytes`, rounded up to 256 KiB, pinned now.
    ///
    /// # Errors
    ///
    /// That much cannot be pinned.
    pub fn with_capacity(bytes: usize) -> Result<Self> {
        Self::own_pool(bytes, PoolConfig::default())
    }

    /// The same, but memory is overwritten with zeros when it is freed.
    ///
    /// # Errors
    ///
    /// That much cannot be pinned.
    pub fn wiped_with_capacity(bytes: usize) -> Result<Self> {
        let mut config = PoolConfig::default();
        config.wipe = true;
        Self::own_pool(bytes, config)
    }

    fn own_pool(bytes: usize, mut config: PoolConfig) -> Result<Self> {
        config.maximum = bytes.checked_next_multiple_of(config.block_size).unwrap_or(bytes);
        let pool = Pool::new(slabs(), config)?;
        pool.reserve(bytes, 0)?;
        HostPool::new(pool).map(Self)
    }

    /// What is allocated now, and the most that ever was.
    pub fn stats(&self) -> MemoryStats {
        self.0.pool().stats()
    }

    /// Unpins and frees the unused memory that the pool has grown by.
    ///
    /// # Errors
    ///
    /// A device failed.
    pub fn trim(&self) -> Result<()> {
        self.0.pool().trim()
    }
}

impl Default for PinnedAllocator {
    /// The process's one default pool, which grows on demand.
    fn default() -> Self {
        Self(HostPool::shared(slabs).expect("pinned slabs are host memory"))
    }
}

fn slabs() -> Arc<dyn SlabSource> {
    #[cfg(feature = "cuda")]
    return Arc::new(provium_cuda::__private::PinnedSlabs::new());
    #[cfg(not(feature = "cuda"))]
    Arc::new(crate::hal::HostSlabs::new())
}

// SAFETY: both calls go to one `HostPool`, which clones share.
unsafe impl Allocator for PinnedAllocator {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        self.0.allocate(layout)
    }

    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.0.deallocate(start, layout) }
    }
}
