use std::ops::Range;
use std::sync::{Arc, OnceLock};

use cust::memory::{DevicePointer, cuda_free, cuda_malloc};
use provium_core::Result;
use provium_core::hal::{Access, BackendId, Block, SlabSource, Space};

use super::pages::Pages;
use crate::driver::{Link, annotate, guarded};
use crate::gpu::Gpu;
use crate::queues::{self, Lease, Queue, Queues};

/// Slabs of pages or, on a GPU that has none, from `cuMemAlloc`. The context's peers can address them too.
pub(super) struct DeviceSlabs {
    id: BackendId,
    pages: Option<Pages>,
    link: Arc<Link>,
    queues: Arc<Queues>,
    /// Wipes have a queue of their own, where they wait for their blocks and hold nothing else up.
    wiper: OnceLock<(Arc<Queue>, Lease)>,
}

impl DeviceSlabs {
    pub fn new(id: BackendId, gpu: &Gpu, page_size: usize) -> Result<Self> {
        let (link, queues) = (gpu.link.clone(), gpu.queues.clone());
        Ok(Self { id, pages: Pages::new(gpu, page_size)?, link, queues, wiper: OnceLock::new() })
    }
}

// SAFETY: the driver aligns allocations to at least 256 bytes, and keeps them until they are freed
// or the context, which `link` holds, is released.
unsafe impl SlabSource for DeviceSlabs {
    fn space(&self) -> Space {
        Space::Device(self.id)
    }

    fn acquire(&self, bytes: usize) -> Result<Option<u64>> {
        let bound = self.link.bind("allocating device memory")?;
        if let Some(pages) = &self.pages {
            return pages.acquire(&bound, bytes);
        }
        // SAFETY: the memory is only ever used through its address, on the device.
        let slab = bound.unless_full(guarded(|| unsafe { cuda_malloc::<u8>(bytes) }))?;
        Ok(slab.map(|pointer| pointer.as_raw()))
    }

    unsafe fn release(&self, address: u64, _bytes: usize) {
        if let Some(pages) = &self.pages {
            return pages.release(address);
        }
        // SAFETY: the caller's promise.
        self.link
            .clean_up(|| guarded(|| unsafe { cuda_free(DevicePointer::<u8>::from_raw(address)) }));
    }

    fn available(&self) -> usize {
        self.link.bind("asking for free memory").and_then(|bound| bound.free_memory()).unwrap_or(0)
    }

    unsafe fn wipe(&self, block: &mut Block) -> Result<()> {
        let (queue, _) = match self.wiper.get() {
            Some(wiper) => wiper,
            None => {
                let wiper = self.queues.lease()?;
                self.wiper.get_or_init(|| wiper)
            }
        };
        // SAFETY: the block is on this device, and exclusively borrowed.
        unsafe { queues::clear(queue, block.region(Access::Write)) }
    }

    fn allocated(&self, block: &Block) {
        annotate(block, true);
    }

    fn freed(&self, block: &Block) {
        annotate(block, false);
    }

    fn page_size(&self) -> Option<usize> {
        self.pages.as_ref().map(|pages| pages.size)
    }

    unsafe fn alias(&self, runs: &[Range<u64>]) -> Result<Option<u64>> {
        let _span = tracing::debug_span!("map_pages", runs = runs.len()).entered();
        let bound = self.link.bind("mapping device memory")?;
        self.pages.as_ref().map_or(Ok(None), |pages| pages.alias(&bound, runs))
    }

    unsafe fn release_alias(&self, address: u64, _bytes: usize) {
        self.pages.iter().for_each(|pages| pages.release(address));
    }
}
