//! Device memory.

mod driver_pool;
mod slabs;

use std::alloc::Layout;
use std::sync::Arc;

use provium_core::__private::Settings;
use provium_core::hal::{BackendId, Block, Pool};
use provium_core::{Allocator, AllocatorKind, MemoryStats, Result};

use driver_pool::DriverPool;
use slabs::DeviceSlabs;

use crate::gpu::Gpu;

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

    pub fn stats(&self) -> MemoryStats {
        match self {
            Self::Bitmap(pool) => pool.stats(),
            Self::Driver(pool) => pool.stats(),
        }
    }

    pub fn trim(&self) -> Result<()> {
        match self {
            Self::Bitmap(pool) => pool.trim(),
            Self::Driver(pool) => pool.trim(),
        }
    }
}
