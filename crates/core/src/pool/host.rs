use std::alloc::Layout;
use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use allocator_api2::alloc::{AllocError, Allocator};
use parking_lot::Mutex;

use super::{Pool, PoolConfig, SlabSource};
use crate::hal::{Access, Block, Space};
use crate::{Allocator as _, Error, Result};

/// A [`Pool`] of host memory as an allocator for vectors and boxes. It lives as long as any clone
/// does, and every vector or box holds one.
#[derive(Clone, Debug)]
pub struct HostPool(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    pool: Pool,
    blocks: Mutex<HashMap<u64, Block>>,
}

impl HostPool {
    /// Wraps `pool`.
    ///
    /// # Errors
    ///
    /// The pool's memory is not the host's.
    pub fn new(pool: Pool) -> Result<Self> {
        if pool.space() != Space::Host {
            return Err(Error::invalid("a host allocator needs a pool of host memory"));
        }
        Ok(Self(Arc::new(Shared { pool, blocks: Mutex::default() })))
    }

    /// The process's default host pool. If none is alive, it is made over what `source` returns.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn shared(source: impl FnOnce() -> Arc<dyn SlabSource>) -> Result<Self> {
        Self::shared_with(source, PoolConfig::default())
    }

    /// The same, and a new pool gets `config`.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), or `config` is not allowed.
    pub fn shared_with(
        source: impl FnOnce() -> Arc<dyn SlabSource>,
        config: PoolConfig,
    ) -> Result<Self> {
        static DEFAULT: Mutex<Weak<Shared>> = Mutex::new(Weak::new());
        let mut default = DEFAULT.lock();
        if let Some(shared) = default.upgrade() {
            return Ok(Self(shared));
        }
        let pool = Self::new(Pool::new(source(), config)?)?;
        *default = Arc::downgrade(&pool.0);
        Ok(pool)
    }

    /// The pool behind the allocator.
    pub fn pool(&self) -> &Pool {
        &self.0.pool
    }
}

// SAFETY: each pointer is that of a live block of host memory with the layout that was asked for.
// The block is kept until the pointer is deallocated or the last clone is dropped.
unsafe impl Allocator for HostPool {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let block = self.0.pool.allocate(layout, "host").map_err(|_| AllocError)?;
        block.region(Access::Write).wait().map_err(|_| AllocError)?;
        let start = std::ptr::with_exposed_provenance_mut(block.address() as usize);
        let start = NonNull::new(start).ok_or(AllocError)?;
        if layout.size() > 0 {
            self.0.blocks.lock().insert(block.address(), block);
        }
        Ok(NonNull::slice_from_raw_parts(start, layout.size()))
    }

    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        if layout.size() > 0 {
            let block = self.0.blocks.lock().remove(&(start.addr().get() as u64));
            drop(block);
        }
    }
}
