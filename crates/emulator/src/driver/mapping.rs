//! Virtual memory: pages, reserved addresses, and the mappings between them. They belong to the process, and
//! outlive every context.

use std::collections::BTreeMap;

use super::allocation::{Allocation, GRANULE};
use super::arguments::{In, Out};
use super::pool::AccessDescriptor;
use super::status::{INVALID_DEVICE, OUT_OF_MEMORY, Status, invalid, require};
use super::{Driver, Handle};
use crate::memory::Region;

/// The start of `CUmemAllocationProp`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct PageProperties {
    allocation_type: u32,
    handle_types: u32,
    location_type: u32,
    device: i32,
}

pub(super) struct Page {
    pub bytes: u64,
    pub device: usize,
    /// Where its contents are kept.
    backing: u64,
    /// Its handle, until that is released, and its mappings.
    references: usize,
    is_released: bool,
}

#[derive(Default)]
pub(super) struct Mappings {
    pub pages: BTreeMap<Handle, Page>,
    /// The size of each reserved range, by its start.
    pub reserved: BTreeMap<u64, u64>,
    mapped: BTreeMap<u64, Handle>,
}

fn check_size(bytes: u64) -> Status {
    require(
        bytes > 0 && bytes.is_multiple_of(GRANULE),
        "the size is no multiple of the granularity",
    )
}

impl Driver {
    fn page_device(&self, properties: In<PageProperties>) -> Status<usize> {
        let PageProperties { allocation_type, handle_types, location_type, device } =
            properties.get()?;
        let kinds = [allocation_type, handle_types, location_type];
        require(kinds == [1, 0, 1], "only pinned memory of a device, without a shared handle")?;
        self.device(device)
    }

    pub(super) fn granularity(&self, out: Out<u64>, of: In<PageProperties>, _: u32) -> Status {
        self.page_device(of)?;
        out.set(GRANULE)
    }

    pub(super) fn create_page(
        &mut self,
        out: Out<Handle>,
        bytes: u64,
        properties: In<PageProperties>,
        flags: u64,
    ) -> Status {
        let device = self.page_device(properties)?;
        out.check()?;
        check_size(bytes)?;
        require(flags == 0, "the flags must be 0")?;
        if bytes > self.free_bytes(device) {
            return Err(OUT_OF_MEMORY.into());
        }
        let (handle, backing) = (self.process.new_handle(), self.map_addresses(bytes));
        let page = Page { bytes, device, backing, references: 1, is_released: false };
        self.mappings.pages.insert(handle, page);
        out.set(handle)
    }

    fn page(&mut self, handle: Handle) -> Status<&mut Page> {
        let page = self.mappings.pages.get_mut(&handle).filter(|page| !page.is_released);
        page.ok_or_else(|| invalid("the page does not exist or was released"))
    }

    pub(super) fn release_page(&mut self, handle: Handle) -> Status {
        self.page(handle)?.is_released = true;
        self.drop_reference(handle);
        Ok(())
    }

    fn drop_reference(&mut self, handle: Handle) {
        let page = self.mappings.pages.get_mut(&handle).expect("it has a reference");
        page.references -= 1;
        if page.references == 0 {
            self.memory.unmap(page.backing..page.backing + page.bytes);
            self.mappings.pages.remove(&handle);
        }
    }

    pub(super) fn reserve_addresses(
        &mut self,
        out: Out<u64>,
        bytes: u64,
        alignment: u64,
        hint: u64,
        flags: u64,
    ) -> Status {
        out.check()?;
        check_size(bytes)?;
        require(
            [alignment, hint, flags] == [0; 3],
            "alignments, hints and flags are not emulated",
        )?;
        let start = self.map_addresses(bytes);
        self.mappings.reserved.insert(start, bytes);
        out.set(start)
    }

    pub(super) fn free_addresses(&mut self, start: u64, bytes: u64) -> Status {
        require(self.mappings.reserved.get(&start) == Some(&bytes), "no such reserved range")?;
        require(
            self.mappings.mapped.range(start..start + bytes).count() == 0,
            "it is still mapped",
        )?;
        self.mappings.reserved.remove(&start);
        self.memory.unmap(start..start);
        Ok(())
    }

    pub(super) fn map_page(
        &mut self,
        address: u64,
        bytes: u64,
        offset: u64,
        handle: Handle,
        flags: u64,
    ) -> Status {
        let range = self.mappings.reserved.range(..=address).next_back();
        let is_reserved = range.is_some_and(|(start, len)| address + bytes <= start + len);
        require(is_reserved && address.is_multiple_of(GRANULE), "the addresses are not reserved")?;
        let before = self.mappings.mapped.range(..address + bytes).next_back();
        let is_taken =
            before.is_some_and(|(at, page)| at + self.mappings.pages[page].bytes > address);
        require(!is_taken, "the addresses are mapped already")?;
        let page = self.page(handle)?;
        require((bytes, offset, flags) == (page.bytes, 0, 0), "only a whole page can be mapped")?;
        page.references += 1;
        let backing = page.backing;
        self.memory.redirect(address..address + bytes, backing);
        self.mappings.mapped.insert(address, handle);
        Ok(())
    }

    /// The pages that just cover some addresses.
    fn covering(&self, start: u64, bytes: u64) -> Status<Vec<(u64, Handle)>> {
        let pages = self.mappings.mapped.range(start..start + bytes);
        let pages: Vec<_> = pages.map(|(&address, &page)| (address, page)).collect();
        let covered: u64 = pages.iter().map(|(_, page)| self.mappings.pages[page].bytes).sum();
        require(bytes > 0 && covered == bytes, "the addresses are not whole mappings")?;
        Ok(pages)
    }

    pub(super) fn set_access(
        &mut self,
        start: u64,
        bytes: u64,
        list: In<AccessDescriptor>,
        count: usize,
    ) -> Status {
        let device = self.mappings.pages[&self.covering(start, bytes)?[0].1].device;
        require(self.mappings.reserved.contains_key(&start), "only a whole range is emulated")?;
        // SAFETY: the caller passes `count` descriptors.
        let accessors = unsafe { list.get_all(count) }?;
        let accessors: Vec<_> =
            accessors.iter().map(|it| self.accessor(it)).collect::<Status<_>>()?;
        require(accessors.contains(&device), "the memory's own device has no access")?;
        if !self.config.peers && accessors.len() > 1 {
            return Err(INVALID_DEVICE.into());
        }
        self.allocations.insert(start, Allocation::mapped(bytes, device));
        let end = start + bytes;
        self.regions.insert(Region { start, end, allocation: start, device, ..Region::default() });
        Ok(())
    }

    /// Unlike `cuMemFree`, this waits for nothing.
    pub(super) fn unmap_pages(&mut self, start: u64, bytes: u64) -> Status {
        let pages = self.covering(start, bytes)?;
        if let Some(&Allocation { device, .. }) = self.allocations.get(&start) {
            self.finish_after_failure(device);
            self.retire(start);
        }
        self.memory.unmap(start..start);
        for (address, page) in pages {
            self.memory.end_redirect(address);
            self.mappings.mapped.remove(&address);
            self.drop_reference(page);
        }
        Ok(())
    }
}
