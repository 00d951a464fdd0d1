//! Device allocations, and the blocks that an allocator announces inside them.

use std::ops::Range;

use super::arguments::Out;
use super::status::{INVALID_VALUE, OUT_OF_MEMORY, Status, invalid, require};
use super::{Driver, Handle};
use crate::memory::Region;

/// Above every host address, so that a host pointer given to a kernel is out of bounds.
const FIRST_ADDRESS: u64 = 1 << 48;

/// GPUs map memory in pages of this size.
pub(super) const GRANULE: u64 = 2 << 20;

pub(super) struct Allocation {
    pub bytes: u64,
    pub device: usize,
    pub pool: Option<Handle>,
    annotated: bool,
    /// Whether its memory is that of mapped pages.
    is_mapped: bool,
}

impl Allocation {
    pub fn mapped(bytes: u64, device: usize) -> Self {
        Self { bytes, device, pool: None, annotated: false, is_mapped: true }
    }

    /// Whether it is from `cuMemAlloc` on `device`, and so belongs to the context.
    pub fn is_plain(&self, device: usize) -> bool {
        self.device == device && self.pool.is_none() && !self.is_mapped
    }

    /// Small allocations share a page.
    pub fn footprint(bytes: u64) -> u64 {
        let unit = if bytes <= GRANULE / 2 { 512 } else { GRANULE };
        bytes.checked_next_multiple_of(unit).unwrap_or(u64::MAX)
    }
}

impl Driver {
    /// Maps fresh addresses, with a gap after them.
    pub(super) fn map_addresses(&mut self, bytes: u64) -> u64 {
        let base = FIRST_ADDRESS + self.process.addresses_issued;
        self.process.addresses_issued += bytes.next_multiple_of(GRANULE) + GRANULE;
        self.memory.map(base);
        base
    }

    pub(super) fn free_bytes(&self, device: usize) -> u64 {
        let plain = self.allocations.values().filter(|a| a.is_plain(device));
        let pages = self.mappings.pages.values().filter(|page| page.device == device);
        let pools = self.pools.values().filter(|pool| pool.device == device);
        self.config.gpus[device].memory_bytes
            - plain.map(|allocation| Allocation::footprint(allocation.bytes)).sum::<u64>()
            - pages.map(|page| page.bytes).sum::<u64>()
            - pools.map(|pool| pool.reserved).sum::<u64>()
    }

    pub(super) fn memory_info(&self, free: Out<u64>, total: Out<u64>) -> Status {
        let device = self.current()?;
        free.set(self.free_bytes(device))?;
        total.set(self.config.gpus[device].memory_bytes)
    }

    /// Makes an allocation, and returns the region for the caller to publish.
    pub(super) fn new_allocation(
        &mut self,
        bytes: u64,
        device: usize,
        pool: Option<Handle>,
    ) -> Region {
        let start = self.map_addresses(bytes);
        self.allocations
            .insert(start, Allocation { bytes, device, pool, annotated: false, is_mapped: false });
        Region { start, end: start + bytes, allocation: start, device, pool, ..Region::default() }
    }

    pub(super) fn allocate(&mut self, address: Out<u64>, bytes: u64) -> Status {
        let device = self.current()?;
        address.check()?;
        require(bytes > 0, "an allocation of no bytes")?;
        if Allocation::footprint(bytes) > self.free_bytes(device) {
            return Err(OUT_OF_MEMORY.into());
        }
        let region = self.new_allocation(bytes, device, None);
        self.regions.insert(region);
        address.set(region.start)
    }

    pub(super) fn allocation(&self, address: u64) -> Status<&Allocation> {
        let allocation = self.allocations.get(&address);
        allocation.ok_or_else(|| invalid(format!("{address:#x} is not the start of an allocation")))
    }

    /// Takes an allocation away from work queued from now on. Its contents stay until unmapped.
    pub(super) fn retire(&mut self, address: u64) -> Range<u64> {
        let allocation = self.allocations.remove(&address).expect("the caller found it");
        let range = address..address + allocation.bytes;
        self.regions.remove(range.clone());
        if let Some(pool) = allocation.pool {
            self.return_to_pool(pool, allocation.bytes);
        }
        range
    }

    pub(super) fn free(&mut self, address: u64) -> Status {
        let &Allocation { device, pool, is_mapped, .. } = self.allocation(address)?;
        require(!is_mapped, "the memory is mapped, not allocated")?;
        self.check_owner(device, "allocation")?;
        if pool.is_none() {
            self.finish_after_failure(device);
        }
        let range = self.retire(address);
        self.memory.unmap(range);
        self.health(device)
    }

    /// Memory from a pool belongs to the device and outlives its context.
    pub(super) fn drop_allocations(&mut self, device: usize) {
        let owned = self.allocations.iter().filter(|(_, a)| a.is_plain(device));
        for address in owned.map(|(&address, _)| address).collect::<Vec<_>>() {
            let range = self.retire(address);
            self.memory.unmap(range);
        }
    }

    pub(super) fn annotate(&mut self, address: u64, bytes: usize, live: u32) -> Status {
        let slab = self.allocations.range_mut(..=address).next_back();
        let slab = slab.filter(|(base, slab)| address - **base < slab.bytes && slab.pool.is_none());
        let (&base, slab) = slab.ok_or(INVALID_VALUE)?;
        if !std::mem::replace(&mut slab.annotated, true) {
            self.regions.remove(base..base + 1);
        }
        if live == 0 {
            let removed = self.regions.remove(address..address + 1);
            return require(removed || bytes == 0, "no live block starts there");
        }
        let end = address.saturating_add(bytes as u64);
        require(end <= base + slab.bytes, "the block ends outside its slab")?;
        if bytes > 0 {
            require(!self.regions.overlaps(address..end), "the block overlaps a live one")?;
            self.regions.insert(Region {
                start: address,
                end,
                allocation: base,
                device: slab.device,
                born: self.schedule.next_id(),
                ..Region::default()
            });
        }
        Ok(())
    }
}
