//! Device memory.

mod driver_pool;
mod pages;
mod slabs;

use std::alloc::Layout;
use std::sync::Arc;

use cust::sys;
use provium_core::__private::Settings;
use provium_core::hal::{BackendId, Block, Pool, SlabSource};
use provium_core::{Allocator, AllocatorKind, MemoryStats, Result};

use driver_pool::DriverPool;
pub(crate) use pages::page_size;
use slabs::DeviceSlabs;

use crate::driver::Link;
use crate::gpu::Gpu;

/// No kernel has a larger stack frame.
const STACK_BYTES: usize = 2048;

/// Where a context's blocks come from.
#[derive(Debug)]
pub(crate) enum Memory {
    Bitmap(Pool),
    Driver(Arc<DriverPool>),
}

impl Memory {
    pub fn open(id: BackendId, gpu: &Gpu, settings: &Settings, page_size: usize) -> Result<Self> {
        let bound = gpu.link.bind("opening the device")?;
        if settings.takes_all_free() {
            bound.raise_stack(STACK_BYTES)?;
        }
        let minimum = settings.minimum(bound.free_memory()?)?;
        let config = settings.pool_with(minimum);
        if settings.allocator == AllocatorKind::Driver {
            return DriverPool::new(id, gpu, minimum, config).map(Self::Driver);
        }
        let pool = Pool::new(Arc::new(DeviceSlabs::new(id, gpu, page_size)?), config)?;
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

    /// The bytes that are not live, of those that it has or could still get.
    pub fn free_bytes(&self) -> usize {
        match self {
            Self::Bitmap(pool) => pool.free_bytes(),
            Self::Driver(pool) => pool.free_bytes(),
        }
    }

    /// What is told of the blocks within a slab.
    pub fn checker(&self) -> Option<Arc<dyn SlabSource>> {
        match self {
            Self::Bitmap(pool) => Some(pool.source().clone()),
            Self::Driver(_) => None,
        }
    }

    pub fn trim(&self) -> Result<()> {
        match self {
            Self::Bitmap(pool) => pool.trim(),
            Self::Driver(pool) => pool.trim(),
        }
    }
}

fn location(link: &Link) -> sys::CUmemLocation {
    let type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
    sys::CUmemLocation { type_, id: link.device.as_raw() }
}

/// Lets the device of `link` read and write.
fn access_from(link: &Link) -> sys::CUmemAccessDesc {
    let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    sys::CUmemAccessDesc { location: location(link), flags }
}
