//! Device memory and pinned host memory.

mod driver_pool;
mod pinned;
mod slabs;

use std::alloc::Layout;
use std::sync::Arc;

use provium_core::__private::Settings;
use provium_core::hal::{BackendId, Block, Pool};
use provium_core::{Allocator, AllocatorKind, MemoryStats, Result};

use driver_pool::DriverPool;
pub use pinned::PinnedSlabs;
pub(crate) use pinned::{is_pinned, reserve_pinned};
use slabs::DeviceSlabs;

use crate::Cuda;
use crate::context::Gpu;

/// Where a context's blocks come from.
#[derive(Debug)]
pub(crate) enum Memory {
    Bitmap(Pool),
    Driver(Arc<DriverPool>),
}

impl Memory {
    pub fn open(id: BackendId, gpu: &Gpu, settings: &Settings) -> Result<Self> {
        let minimum = settings.minimum(gpu.link.bind("opening the device")?.free_memory()?)?;
        let config = settings.pool_with(minimum);
        if settings.allocator == AllocatorKind::Driver {
            return DriverPool::new(id, gpu, minimum, config).map(Self::Driver);
        }
        let pool = Pool::new(Arc::new(DeviceSlabs::new(id, gpu)), config)?;
        pool.reserve(minimum, 0)?;
        Ok(Self::Bitmap(pool))
    }

    /// A block that does not keep the context open, as the context's own tables must not.
    pub fn allocate(&self, layout: Layout, label: &'static str) -> Result<Block> {
        match self {
            Self::Bitmap(pool) => pool.allocate(layout, label),
            Self::Driver(pool) => pool.allocate(layout, label),
        }
    }

    /// The same for a table, aligned for any element.
    pub fn bytes(&self, bytes: usize, label: &'static str) -> Result<Block> {
        let too_large = |_| provium_core::Error::out_of_memory(label, bytes, 0);
        self.allocate(Layout::from_size_align(bytes, 32).map_err(too_large)?, label)
    }
}

impl Allocator for Cuda {
    fn allocate(&self, layout: Layout, label: &'static str) -> Result<Block> {
        let _span = tracing::trace_span!("allocate", bytes = layout.size(), label).entered();
        self.context().healthy()?;
        let block = self.context().memory.allocate(layout, label)?;
        // SAFETY: the block has no owner yet, and copies between devices expect its context there.
        Ok(unsafe { block.owned_by(self.context().clone()) })
    }

    fn stats(&self) -> MemoryStats {
        match &self.context().memory {
            Memory::Bitmap(pool) => pool.stats(),
            Memory::Driver(pool) => pool.stats(),
        }
    }

    fn trim(&self) -> Result<()> {
        let _span = tracing::debug_span!("trim").entered();
        self.context().healthy()?;
        self.context().tables.clear();
        match &self.context().memory {
            Memory::Bitmap(pool) => pool.trim(),
            Memory::Driver(pool) => pool.trim(),
        }
    }
}
