//! The bitmap pool that every backend allocates from.
//!
//! A pool takes slabs from a [`SlabSource`] and cuts them into blocks of one size, with a bit for
//! each. Requests smaller than a block go to a second tier, which cuts single blocks into units of
//! 256 bytes. Placement is first fit, and depends only on the order of the calls, never on timing or
//! on the slabs' addresses. That is what makes a dry run exact.
//!
//! If the source has pages, a request that fits no slab and no room to grow gets free pages from
//! wherever they lie, at new addresses. So what was allocated and freed before does not matter.

mod bitmap;
mod growth;
mod host;
mod pending;
mod placement;
mod source;
mod stats;
mod tier;

use std::alloc::Layout;
use std::any::Any;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use growth::Growth;
pub use host::HostPool;
pub(crate) use pending::Pending;
use placement::{Placement, Request};
pub use source::{DrySlabs, HostSlabs, SLAB_ALIGN, SlabSource};
pub use stats::{LiveBlock, MemoryStats};

use crate::hal::{BackendId, Block, Release, Space};
use crate::{Allocator, Error, Result};

/// The sizes of a [`Pool`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolConfig {
    /// The bytes that one bit stands for: a power of two from 256 bytes to 1 GiB.
    pub block_size: usize,
    /// The most that the pool takes from its source.
    pub maximum: usize,
    /// The smallest slab by which the pool grows.
    pub growth: usize,
    /// Whether every block is overwritten with zeros when it is freed.
    pub wipe: bool,
}

impl PoolConfig {
    pub(crate) fn check(&self) -> Result<()> {
        let size = self.block_size;
        if size.is_power_of_two() && (SLAB_ALIGN..=1 << 30).contains(&size) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the block size {size} is not a power of two from {SLAB_ALIGN} bytes to 1 GiB"
        )))
    }
}

impl Default for PoolConfig {
    fn default() -> Self {
        Self { block_size: 256 << 10, maximum: usize::MAX, growth: 32 << 20, wipe: false }
    }
}

/// A bitmap allocator whose reuse of memory is ordered by streams. Clones and blocks share it, and
/// the last of them returns the slabs.
#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    source: Arc<dyn SlabSource>,
    config: PoolConfig,
    /// Nothing waits while it holds this lock.
    placement: Mutex<Placement>,
    /// Held by the one thread that changes the slabs, and taken before `placement`.
    growing: Mutex<()>,
}

impl Pool {
    /// An empty pool that grows on demand.
    ///
    /// # Errors
    ///
    /// The block size is not allowed.
    pub fn new(source: Arc<dyn SlabSource>, config: PoolConfig) -> Result<Self> {
        config.check()?;
        Ok(Self::with_placement(source, config, Placement::new(config.block_size)))
    }

    fn with_placement(source: Arc<dyn SlabSource>, config: PoolConfig, from: Placement) -> Self {
        Self(Arc::new(Shared { source, config, placement: from.into(), growing: Mutex::default() }))
    }

    /// Makes the pool hold at least `bytes` for good, `small_bytes` of them for small blocks.
    ///
    /// # Errors
    ///
    /// That is more than the maximum or than the source has.
    pub fn reserve(&self, bytes: usize, small_bytes: usize) -> Result<()> {
        Growth::new(&self.0).reserve(bytes, small_bytes)
    }

    /// The bytes that one bit of the main tier stands for.
    pub fn block_size(&self) -> usize {
        self.0.config.block_size
    }

    /// The backend that the pool's blocks belong to. A pool of host memory has none, and gives an id
    /// that nothing has.
    pub fn backend(&self) -> BackendId {
        match self.space() {
            Space::Cpu(id) | Space::Device(id) => id,
            Space::Host => BackendId::unique(),
        }
    }

    /// Where the pool's blocks lie.
    pub fn space(&self) -> Space {
        self.0.source.space()
    }

    /// The bytes that are not live, of those that the pool has or could still get.
    #[doc(hidden)]
    pub fn free_bytes(&self) -> usize {
        let available = self.0.source.available();
        let placement = self.0.placement.lock();
        placement.reserved().saturating_add(available).min(self.0.config.maximum) - placement.live()
    }

    /// Where the slabs come from.
    #[doc(hidden)]
    pub fn source(&self) -> &Arc<dyn SlabSource> {
        &self.0.source
    }

    /// A pool without memory whose bitmaps start as this one's are now, and that can grow by as much
    /// as this one could. Each of `blocks`, which must be this pool's, gets a stand-in that can be
    /// freed there. Everything else that is allocated now stays allocated there.
    #[doc(hidden)]
    pub fn dry_run(&self, blocks: &[&Block]) -> (Self, Vec<Block>) {
        let source = &self.0.source;
        let _alone = self.0.growing.lock();
        let source = Arc::new(DrySlabs::new(source.available()).with_pages(source.page_size()));
        let placement = self.0.placement.lock();
        let tokens: Vec<_> =
            blocks.iter().map(|block| placement.token_at(block.address())).collect();
        let pool = Self::with_placement(source, self.0.config, placement.dry_run());
        let mut seen = std::collections::HashSet::new();
        let stand_ins = blocks.iter().zip(tokens).map(|(block, token)| {
            let token = token.filter(|&token| seen.insert(token));
            let release = token.map(|token| (pool.0.clone() as Arc<dyn Release>, token));
            // SAFETY: nothing touches the memory of a dry run.
            unsafe { Block::new(block.address(), block.bytes(), pool.space(), release) }
        });
        let stand_ins = stand_ins.collect();
        (pool, stand_ins)
    }

    /// As [`allocate`](Allocator::allocate), for a block that keeps `owner` alive. Giving it one afterwards
    /// would move the block, which slows an allocation by a tenth.
    ///
    /// # Safety
    ///
    /// As for [`Block::owned_by`].
    #[doc(hidden)]
    pub unsafe fn allocate_for(
        &self,
        owner: Option<Arc<dyn Any + Send + Sync>>,
        layout: Layout,
        label: &'static str,
    ) -> Result<Block> {
        let bytes = layout.size();
        let space = self.space();
        if bytes == 0 {
            // SAFETY: no memory is claimed.
            let mut block = unsafe { Block::new(layout.align() as u64, 0, space, None) };
            block.owner = owner;
            return Ok(block);
        }
        let request = Request { layout, label };
        let placed = self.0.placement.lock().place(request);
        let (address, token, inherited) = match placed {
            Some(placed) => placed,
            None => Growth::new(&self.0).allocate(request)?,
        };
        // SAFETY: the bitmap gave these bytes to nobody else, and the block keeps their slab alive.
        let mut block = unsafe { Block::new(address, bytes, space, Some((self.0.clone(), token))) };
        block.wipe = self.0.config.wipe;
        block.owner = owner;
        let range = block.range();
        block.fence.get_mut().inherit(inherited, range);
        self.0.source.allocated(&block);
        Ok(block)
    }
}

impl Allocator for Pool {
    fn allocate(&self, layout: Layout, label: &'static str) -> Result<Block> {
        // SAFETY: there is no owner.
        unsafe { self.allocate_for(None, layout, label) }
    }

    fn stats(&self) -> MemoryStats {
        self.0.placement.lock().stats()
    }

    fn trim(&self) -> Result<()> {
        Growth::new(&self.0).trim(false)
    }
}

impl Release for Shared {
    unsafe fn release(&self, block: &mut Block, token: usize) {
        // SAFETY: the block is one of this source's, and is being dropped, so nobody else uses it.
        if block.wipe && unsafe { self.source.wipe(block) }.is_err() {
            // It still holds its secrets, so it stays allocated.
            return;
        }
        self.source.freed(block);
        let pending = block.pending();
        self.placement.lock().free(token, pending);
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // A failed wait has poisoned its backend, which reports it.
        let _ = Growth::new(self).trim(true);
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("config", &self.0.config).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests;
