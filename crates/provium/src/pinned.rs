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
/// It needs no open backend, and lives as long as any clone, vector or box does. It opens no GPU: what
/// is allocated before one is open is pinned then. Where CUDA is unavailable, or the system refuses to pin,
/// it holds ordinary memory.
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
    /// A pool of its own with exactly `bytes`, rounded up to 256 KiB, taken now.
    ///
    /// # Errors
    ///
    /// The host has not that much.
    pub fn with_capacity(bytes: usize) -> Result<Self> {
        Self::own_pool(bytes, PoolConfig::default())
    }

    /// The same, but memory is overwritten with zeros when it is freed.
    ///
    /// # Errors
    ///
    /// The host has not that much.
    pub fn wiped_with_capacity(bytes: usize) -> Result<Self> {
        let mut config = PoolConfig::default();
        config.wipe = true;
        Self::own_pool(bytes, config)
    }

    /// The default pool, which from now on holds `bytes` in blocks of `block_size`. This opens no device.
    /// Keep the result, since the pool ends with its last allocator or block.
    ///
    /// # Errors
    ///
    /// The block size is no power of two from 256 bytes to 1 GiB, the default pool is in use with another,
    /// or the host has not that much.
    pub fn reserve_default(bytes: usize, block_size: usize) -> Result<Self> {
        let mut config = PoolConfig::default();
        config.block_size = block_size;
        let shared = HostPool::shared_with(slabs, config)?;
        let found = shared.pool().block_size();
        if found != block_size {
            return Err(crate::Error::invalid(format!(
                "the default pinned pool is in use with blocks of {found} bytes, not {block_size}; \
                 reserve it before anything else takes it"
            )));
        }
        shared.pool().reserve(bytes, 0)?;
        Ok(Self(shared))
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
