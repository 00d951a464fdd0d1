//! Slabs that are made of pages, so that free pages can appear again at consecutive addresses.
//!
//! Two addresses of one page are coherent from one kernel or copy to the next. That is enough, since a page
//! belongs to one block at a time, whose work waits for that of the one before.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cust::sys;
use parking_lot::Mutex;
use provium_core::Result;

use super::{access_from, location};
use crate::driver::{Bound, Link, call};
use crate::gpu::Gpu;

/// What pages and mappings are multiples of, on every GPU so far.
const GRANULE: usize = 2 << 20;

/// The page of a pool that may take `capacity` bytes. Each hole between live blocks can waste up to two,
/// and each takes the driver some 40 µs to make.
pub(crate) fn page_size(capacity: usize) -> usize {
    1 << (capacity / 1024).clamp(GRANULE, 32 << 20).ilog2()
}

/// Memory without an address. It belongs to the device, and would outlive the context.
struct Page {
    handle: sys::CUmemGenericAllocationHandle,
    link: Arc<Link>,
}

/// Addresses, of which the first `mapped` bytes have pages.
struct Mapping {
    address: u64,
    bytes: usize,
    mapped: usize,
    link: Arc<Link>,
}

pub(super) struct Pages {
    pub size: usize,
    link: Arc<Link>,
    access: Vec<sys::CUmemAccessDesc>,
    /// By their addresses. An alias has no pages of its own.
    mappings: Mutex<BTreeMap<u64, (Mapping, Vec<Page>)>>,
}

impl Pages {
    /// `None` if the GPU or its driver cannot map such pages.
    pub fn new(gpu: &Gpu, size: usize) -> Result<Option<Self>> {
        let link = gpu.link.clone();
        let bound = gpu.link.bind("opening the device")?;
        let mapping =
            sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED;
        let least = sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        let (mut is_supported, mut granule) = (0, 0);
        // SAFETY: the pointer is to a local integer.
        bound.check(unsafe {
            call!(cuDeviceGetAttribute(&raw mut is_supported, mapping, link.device.as_raw()))
        })?;
        if is_supported != 0 {
            // SAFETY: both pointers are to locals.
            bound.check(unsafe {
                call!(cuMemGetAllocationGranularity(&raw mut granule, &properties(&link), least))
            })?;
        }
        let access = [&link].into_iter().chain(&gpu.peers).map(|it| access_from(it)).collect();
        let pages = Self { size, link, access, mappings: Mutex::default() };
        Ok(GRANULE.is_multiple_of(granule).then_some(pages))
    }

    /// A slab of whole pages, and a shorter one for the rest.
    pub fn acquire(&self, bound: &Bound<'_>, bytes: usize) -> Result<Option<u64>> {
        // Finding that out page by page would take the memory from everybody else meanwhile.
        if bytes > bound.free_memory()? {
            return Ok(None);
        }
        let bytes = bytes.next_multiple_of(GRANULE);
        let mut pages = Vec::new();
        for start in (0..bytes).step_by(self.size) {
            let (mut handle, len) = (0, self.size.min(bytes - start));
            // SAFETY: both pointers are to locals.
            let made =
                unsafe { call!(cuMemCreate(&raw mut handle, len, &properties(&self.link), 0)) };
            let Some(()) = bound.unless_full(made)? else { return Ok(None) };
            pages.push(Page { handle, link: self.link.clone() });
        }
        self.map(bound, bytes, &Vec::from_iter(pages.iter().map(|page| page.handle)), pages)
    }

    /// `runs` must be whole pages of slabs.
    pub fn alias(&self, bound: &Bound<'_>, runs: &[Range<u64>]) -> Result<Option<u64>> {
        let mappings = self.mappings.lock();
        let handle_at = |address: u64| {
            let (start, (_, pages)) =
                mappings.range(..=address).next_back().expect("it is a slab's");
            pages[(address - start) as usize / self.size].handle
        };
        let addresses = runs.iter().flat_map(|run| run.clone().step_by(self.size));
        let handles: Vec<_> = addresses.map(handle_at).collect();
        drop(mappings);
        self.map(bound, handles.len() * self.size, &handles, Vec::new())
    }

    /// Ends a slab or an alias, which nothing may use any more.
    pub fn release(&self, address: u64) {
        let removed = self.mappings.lock().remove(&address);
        drop(removed);
    }

    fn map(
        &self,
        bound: &Bound<'_>,
        bytes: usize,
        handles: &[sys::CUmemGenericAllocationHandle],
        owned: Vec<Page>,
    ) -> Result<Option<u64>> {
        let mut address = 0;
        // SAFETY: the pointer is to a local.
        let reserved = unsafe { call!(cuMemAddressReserve(&raw mut address, bytes, 0, 0, 0)) };
        let Some(()) = bound.unless_full(reserved)? else { return Ok(None) };
        let mut mapping = Mapping { address, bytes, mapped: 0, link: self.link.clone() };
        for &handle in handles {
            let len = self.size.min(bytes - mapping.mapped);
            // SAFETY: the addresses are reserved and have no page yet, and the page has this length.
            let mapped =
                unsafe { call!(cuMemMap(address + mapping.mapped as u64, len, 0, handle, 0)) };
            let Some(()) = bound.unless_full(mapped)? else { return Ok(None) };
            mapping.mapped += len;
        }
        let access = &self.access;
        // SAFETY: all the addresses are mapped, and the list has so many descriptions.
        let opened =
            unsafe { call!(cuMemSetAccess(address, bytes, access.as_ptr(), access.len())) };
        let Some(()) = bound.unless_full(opened)? else { return Ok(None) };
        self.mappings.lock().insert(address, (mapping, owned));
        Ok(Some(address))
    }
}

fn properties(link: &Link) -> sys::CUmemAllocationProp {
    sys::CUmemAllocationProp {
        type_: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        requestedHandleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
        location: location(link),
        win32HandleMetaData: std::ptr::null_mut(),
        allocFlags: Default::default(),
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        self.link.clean_up_pool(|| unsafe { call!(cuMemRelease(self.handle)) });
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.mapped > 0 {
            // SAFETY: just these addresses are mapped, and no work uses them any more.
            self.link.clean_up_pool(|| unsafe { call!(cuMemUnmap(self.address, self.mapped)) });
        }
        // SAFETY: they were reserved with this size, and are not used again.
        self.link.clean_up_pool(|| unsafe { call!(cuMemAddressFree(self.address, self.bytes)) });
    }
}
