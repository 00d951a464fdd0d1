//! The driver's stream-ordered memory pool as an allocator.

use std::alloc::Layout;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use cust::sys::{self, CUmemPool_attribute as Attribute};
use parking_lot::Mutex;
use provium_core::hal::{Access, BackendId, Block, PoolConfig, Release, SLAB_ALIGN, Space};
use provium_core::{Error, LiveBlock, MemoryStats, Result};

use super::{access_from, location};
use crate::driver::{Link, call};
use crate::gpu::Gpu;
use crate::queues::{self, Lease, Queue};

#[derive(Debug, Default)]
struct Ledger {
    /// By the driver's address: the block, and its size with the padding for its alignment.
    blocks: HashMap<u64, (LiveBlock, usize)>,
    live: usize,
    peak: usize,
}

#[derive(Debug)]
pub(crate) struct DriverPool {
    id: BackendId,
    handle: sys::CUmemoryPool,
    link: Arc<Link>,
    minimum: usize,
    config: PoolConfig,
    /// Allocations never wait on this queue, and frees, which do, are on the other.
    allocating: (Arc<Queue>, Lease),
    freeing: (Arc<Queue>, Lease),
    ledger: Mutex<Ledger>,
}

// SAFETY: the driver's objects may be used from any thread, also at once.
unsafe impl Send for DriverPool {}
// SAFETY: as above.
unsafe impl Sync for DriverPool {}

impl DriverPool {
    pub fn new(id: BackendId, gpu: &Gpu, minimum: usize, config: PoolConfig) -> Result<Arc<Self>> {
        let link = gpu.link.clone();
        let allocating = gpu.queues.lease()?;
        let freeing = gpu.queues.lease()?;
        let bound = gpu.link.bind("creating the driver's pool")?;
        let properties = sys::CUmemPoolProps {
            allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: location(&link),
            win32SecurityAttributes: std::ptr::null_mut(),
            reserved: [0; 64],
        };
        let mut handle = std::ptr::null_mut();
        // SAFETY: both pointers are to locals. Fields that CUDA added later lie in `reserved`.
        bound.check(unsafe { call!(cuMemPoolCreate(&raw mut handle, &raw const properties)) })?;
        let ledger = Mutex::default();
        let pool =
            Arc::new(Self { id, handle, link, minimum, config, allocating, freeing, ledger });

        // By default the driver gives free memory back at every wait.
        let mut keep = u64::MAX;
        let threshold = Attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        // SAFETY: the pool is alive, and this attribute is a 64-bit integer.
        bound.check(unsafe {
            call!(cuMemPoolSetAttribute(handle, threshold, (&raw mut keep).cast()))
        })?;
        for peer in &gpu.peers {
            let access = access_from(peer);
            // SAFETY: the pool is alive, and the pointer is to one description.
            bound.check(unsafe { call!(cuMemPoolSetAccess(handle, &raw const access, 1)) })?;
        }
        let too_large = |_| Error::out_of_memory("the pool's minimum", minimum, 0);
        pool.allocate(
            Layout::from_size_align(minimum, 1).map_err(too_large)?,
            "the pool's minimum",
        )?;
        pool.ledger.lock().peak = 0;
        Ok(pool)
    }

    pub fn allocate(self: &Arc<Self>, layout: Layout, label: &'static str) -> Result<Block> {
        let bytes = layout.size();
        let space = Space::Device(self.id);
        if bytes == 0 {
            // SAFETY: no memory is claimed.
            return Ok(unsafe { Block::new(layout.align() as u64, 0, space, None) });
        }
        let padded = bytes + layout.align().saturating_sub(SLAB_ALIGN);
        let mut ledger = self.ledger.lock();
        let room = self.config.maximum - ledger.live;
        let queue = &self.allocating.0;
        let mut base = 0;
        let bound = self.link.bind("allocating device memory")?;
        // SAFETY: the pool and the stream are alive, and the pointer is to a local.
        let mut start = || unsafe {
            call!(cuMemAllocFromPoolAsync(&raw mut base, padded, self.handle, queue.stream.handle))
        };
        if padded > room || bound.unless_full(start())?.is_none() {
            let unused = self
                .attribute(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
                .saturating_sub(ledger.live);
            let free = room.min(unused + bound.free_memory()?);
            return Err(Error::out_of_memory(format!("allocating {label:?}"), bytes, free));
        }
        ledger.blocks.insert(base, (LiveBlock::new(label, bytes), padded));
        ledger.live += padded;
        ledger.peak = ledger.peak.max(ledger.live);
        drop(ledger);

        let address = base.next_multiple_of(layout.align() as u64);
        // SAFETY: the driver gave these bytes to this call, and only `release` gives them back.
        let mut block =
            unsafe { Block::new(address, bytes, space, Some((self.clone(), base as usize))) };
        if self.config.wipe {
            block.wipe_on_drop();
        }
        // The memory exists only once the queue has got this far, so that counts as a write.
        let marked =
            queue.submit("allocating device memory", &[block.region(Access::Write)], |_| Ok(()));
        marked.inspect_err(|_| queue.stream.drain())?;
        Ok(block)
    }

    pub fn stats(&self) -> MemoryStats {
        let ledger = self.ledger.lock();
        let mut stats = MemoryStats::default();
        stats.live = ledger.live;
        stats.peak = ledger.peak;
        stats.reserved = self.attribute(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
        stats.peak_reserved = self.attribute(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH);
        // The driver remaps its pages, so all unused memory counts as one run.
        stats.largest_free_run = stats.reserved.saturating_sub(stats.live);
        stats.blocks = ledger.blocks.values().map(|(block, _)| *block).collect();
        stats.blocks.sort_by_key(|block| (Reverse(block.bytes), block.label));
        stats
    }

    pub fn free_bytes(&self) -> usize {
        let free = self.link.bind("asking for free memory").and_then(|bound| bound.free_memory());
        let held = self.attribute(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
        (held + free.unwrap_or(0)).min(self.config.maximum).saturating_sub(self.ledger.lock().live)
    }

    pub fn trim(&self) -> Result<()> {
        // The driver trims only what the host has seen freed.
        self.freeing.0.synchronize()?;
        let bound = self.link.bind("trim")?;
        // SAFETY: the pool is alive.
        bound.check(unsafe { call!(cuMemPoolTrimTo(self.handle, self.minimum)) })
    }

    /// A size in bytes, or 0 if the driver does not answer.
    fn attribute(&self, attribute: Attribute) -> usize {
        let mut value = 0u64;
        // SAFETY: the pool is alive, and its sizes are 64-bit integers.
        self.link.clean_up(|| unsafe {
            call!(cuMemPoolGetAttribute(self.handle, attribute, (&raw mut value).cast()))
        });
        value as usize
    }
}

impl Release for DriverPool {
    unsafe fn release(&self, block: &mut Block, token: usize) {
        let queue = &self.freeing.0;
        let region = block.region(Access::Write);
        let base = token as u64;
        // SAFETY: the block is on this device, and is being dropped.
        if block.wipes_on_drop() && unsafe { queues::clear(queue, region) }.is_err() {
            // It still holds its secrets, so it stays allocated.
            return;
        }
        // The driver can hand the address out again as soon as the free is queued.
        let mut ledger = self.ledger.lock();
        // SAFETY: the address is the driver's, and the queue is behind all work on the block.
        let free = || unsafe { call!(cuMemFreeAsync(base, queue.stream.handle)) };
        let mut was_tried = false;
        let _ = queue.submit("freeing device memory", &[region], |bound| {
            was_tried = true;
            bound.check(free())
        });
        if !was_tried {
            // The host does the waiting instead. If that fails too, the work has died.
            let _ = region.wait();
            self.link.clean_up_pool(|| match self.link.was_reset() {
                // SAFETY: the address is the pool's, and its work has ended with the stream.
                true => unsafe { call!(cuMemFree_v2(base)) },
                false => free(),
            });
        }
        ledger.live -= ledger.blocks.remove(&base).map_or(0, |(_, padded)| padded);
    }
}

impl Drop for DriverPool {
    fn drop(&mut self) {
        self.freeing.0.stream.drain();
        // SAFETY: the handle is not used again, and every block held the pool.
        self.link.clean_up_pool(|| unsafe { call!(cuMemPoolDestroy(self.handle)) });
    }
}
