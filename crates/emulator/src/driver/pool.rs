//! The driver's stream-ordered memory pools.

use std::collections::BTreeSet;

use super::allocation::{Allocation, GRANULE};
use super::arguments::{In, Out};
use super::queue::Work;
use super::status::{INVALID_DEVICE, OUT_OF_MEMORY, Status, invalid, require};
use super::{Driver, Handle};
use crate::memory::Region;

const ALLOCATION_PINNED: u32 = 1;
const LOCATION_DEVICE: u32 = 1;
const ACCESS_NONE: u32 = 0;
const ACCESS_READ_WRITE: u32 = 3;

const RELEASE_THRESHOLD: u32 = 4;
const RESERVED_CURRENT: u32 = 5;
const RESERVED_HIGH: u32 = 6;
const USED_CURRENT: u32 = 7;
const USED_HIGH: u32 = 8;

/// The start of `CUmemPoolProps`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct PoolProperties {
    allocation_type: u32,
    handle_types: u32,
    location_type: u32,
    device: i32,
    security_attributes: usize,
    max_bytes: u64,
}

/// `CUmemAccessDesc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct AccessDescriptor {
    location_type: u32,
    device: i32,
    flags: u32,
}

#[derive(Default)]
pub(super) struct Pool {
    pub device: usize,
    /// The devices whose kernels may address the pool's memory.
    pub access: BTreeSet<usize>,
    pub reserved: u64,
    /// A destroyed pool lingers until its last allocation is freed.
    pub destroyed: bool,
    used: u64,
    reserved_high: u64,
    used_high: u64,
    max_bytes: u64,
    release_threshold: u64,
    /// Attributes 1 to 3. They change nothing, as no address is reused.
    reuse_policies: [u32; 3],
}

impl Pool {
    fn trim(&mut self, keep: u64) {
        self.reserved = keep.clamp(self.used, self.reserved).next_multiple_of(GRANULE);
    }

    /// What every synchronisation does.
    pub fn release_excess(&mut self) {
        self.trim(self.release_threshold);
    }
}

impl Driver {
    fn pool(&mut self, handle: Handle) -> Status<&mut Pool> {
        let pool = self.pools.get_mut(&handle).filter(|pool| !pool.destroyed);
        pool.ok_or_else(|| invalid("the pool does not exist or was destroyed"))
    }

    pub(super) fn create_pool(
        &mut self,
        out: Out<Handle>,
        properties: In<PoolProperties>,
    ) -> Status {
        let properties = properties.get()?;
        require(properties.allocation_type == ALLOCATION_PINNED, "unknown allocation type")?;
        require(properties.location_type == LOCATION_DEVICE, "the pool must be on a device")?;
        let device = self.device(properties.device)?;
        let handle = self.process.new_handle();
        out.set(handle)?;
        let max_bytes = if properties.max_bytes == 0 { u64::MAX } else { properties.max_bytes };
        let access = [device].into();
        let pool = Pool { device, access, max_bytes, reuse_policies: [1; 3], ..Pool::default() };
        self.pools.insert(handle, pool);
        Ok(())
    }

    pub(super) fn destroy_pool(&mut self, handle: Handle) -> Status {
        self.pool(handle)?.destroyed = true;
        self.return_to_pool(handle, 0);
        Ok(())
    }

    pub(super) fn return_to_pool(&mut self, handle: Handle, bytes: u64) {
        let pool = self.pools.get_mut(&handle).expect("a pool outlives its allocations");
        pool.used -= Allocation::footprint(bytes);
        if pool.destroyed && pool.used == 0 {
            self.pools.remove(&handle);
        }
    }

    pub(super) fn set_pool_attribute(
        &mut self,
        pool: Handle,
        attribute: u32,
        value: In<u32>,
    ) -> Status {
        let pool = self.pool(pool)?;
        let long = || {
            let pointer = value.pointer()?;
            // SAFETY: this is called only for attributes whose value is a `cuuint64_t`.
            Status::Ok(unsafe { pointer.cast::<u64>().read_unaligned() })
        };
        match attribute {
            1..=3 => pool.reuse_policies[attribute as usize - 1] = value.get()?,
            RELEASE_THRESHOLD => pool.release_threshold = long()?,
            RESERVED_HIGH if long()? == 0 => pool.reserved_high = pool.reserved,
            USED_HIGH if long()? == 0 => pool.used_high = pool.used,
            _ => return Err(invalid(format!("pool attribute {attribute} cannot be set to that"))),
        }
        Ok(())
    }

    pub(super) fn get_pool_attribute(
        &mut self,
        pool: Handle,
        attribute: u32,
        out: Out<u32>,
    ) -> Status {
        let pool = self.pool(pool)?;
        let value = match attribute {
            1..=3 => return out.set(pool.reuse_policies[attribute as usize - 1]),
            RELEASE_THRESHOLD => pool.release_threshold,
            RESERVED_CURRENT => pool.reserved,
            RESERVED_HIGH => pool.reserved_high,
            USED_CURRENT => pool.used,
            USED_HIGH => pool.used_high,
            _ => return Err(invalid(format!("unknown pool attribute {attribute}"))),
        };
        // SAFETY: the value of each of these attributes is a `cuuint64_t`.
        unsafe { out.cast() }.set(value)
    }

    /// The device that may read and write.
    pub(super) fn accessor(&self, descriptor: &AccessDescriptor) -> Status<usize> {
        let kinds = (descriptor.location_type, descriptor.flags);
        require(kinds == (LOCATION_DEVICE, ACCESS_READ_WRITE), "only full access of a device")?;
        self.device(descriptor.device)
    }

    pub(super) fn set_pool_access(
        &mut self,
        pool: Handle,
        list: In<AccessDescriptor>,
        count: usize,
    ) -> Status {
        // SAFETY: the caller passes `count` descriptors.
        for descriptor in unsafe { list.get_all(count) }? {
            require(descriptor.location_type == LOCATION_DEVICE, "access is given to devices")?;
            let device = self.device(descriptor.device)?;
            let peers = self.config.peers;
            let pool = self.pool(pool)?;
            match descriptor.flags {
                ACCESS_READ_WRITE if peers || device == pool.device => pool.access.insert(device),
                ACCESS_READ_WRITE => return Err(INVALID_DEVICE.into()),
                ACCESS_NONE if device != pool.device => pool.access.remove(&device),
                _ => return Err(invalid("the pool cannot have that access from that device")),
            };
        }
        Ok(())
    }

    pub(super) fn trim_pool(&mut self, pool: Handle, keep: u64) -> Status {
        self.pool(pool)?.trim(keep);
        Ok(())
    }

    pub(super) fn allocate_from_pool(
        &mut self,
        address: Out<u64>,
        bytes: u64,
        handle: Handle,
        stream: Handle,
    ) -> Status {
        let (stream, _) = self.usable_stream(stream)?;
        let device = self.pool(handle)?.device;
        address.set(0)?;
        if bytes == 0 {
            return Ok(());
        }
        let free = self.free_bytes(device);
        let pool = self.pool(handle)?;
        let used = pool.used.saturating_add(Allocation::footprint(bytes));
        let reserved =
            used.checked_next_multiple_of(GRANULE).unwrap_or(u64::MAX).max(pool.reserved);
        if reserved - pool.reserved > free || used > pool.max_bytes {
            return Err(OUT_OF_MEMORY.into());
        }
        pool.used = used;
        pool.used_high = pool.used_high.max(used);
        pool.reserved = reserved;
        pool.reserved_high = pool.reserved_high.max(reserved);

        let ready = self.schedule.next_id();
        self.enqueue(stream, Work::Nothing);
        let region = self.new_allocation(bytes, device, Some(handle));
        self.regions.insert(Region { ready, ..region });
        address.set(region.start)
    }

    pub(super) fn free_in_stream(&mut self, address: u64, stream: Handle) -> Status {
        let (stream, device) = self.owned_stream(stream)?;
        if address != 0 {
            self.allocation(address)?;
            let range = self.retire(address);
            self.enqueue(stream, Work::Free(range));
        }
        self.health(device)
    }
}
