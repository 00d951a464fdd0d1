//! Pinned host memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use provium_core::__private::{Bytes, HostPool, Settings};
use provium_core::Result;
use provium_core::hal::{Block, HostSlabs, Region, SlabSource, Space};

use crate::driver::{Link, call};

/// `CU_MEMHOSTREGISTER_PORTABLE`: pinned for every device, not only the one that registers it.
const PORTABLE: u32 = 1;

const PAGE: usize = 4096;

/// The bytes of fresh memory that are worth a thread of their own.
const BYTES_PER_THREAD: usize = 8 << 20;

/// The end of every slab that is pinned now, by its start. A registration ends with its context, so each
/// holds one.
static PINNED: RwLock<BTreeMap<u64, (u64, Arc<Link>)>> = RwLock::new(BTreeMap::new());

static DEFERRED: Mutex<Deferred> =
    Mutex::new(Deferred { slabs: BTreeMap::new(), links: Vec::new() });

/// Pinning needs a context, and never opens one.
struct Deferred {
    /// The size of each slab that waits for a device to be opened, by its address.
    slabs: BTreeMap<u64, usize>,
    /// Those of the devices that have been opened, the latest last.
    links: Vec<Weak<Link>>,
}

/// Whether `region` lies in one pinned slab. Its borrow keeps that so.
pub(crate) fn is_pinned(region: Region<'_>) -> bool {
    let end = region.address() + region.bytes() as u64;
    PINNED.read().range(..=region.address()).next_back().is_some_and(|(_, slab)| end <= slab.0)
}

/// Pins the slabs that were made while no device was open or that a reset has unpinned, and then what
/// `settings` ask for in the default pool, which the result keeps alive.
pub(crate) fn pin_on_opening(link: &Arc<Link>, settings: &Settings) -> Result<Option<HostPool>> {
    let mut deferred = DEFERRED.lock();
    deferred.links.retain(|link| link.strong_count() > 0);
    deferred.links.push(Arc::downgrade(link));
    let unpinned = |_: &u64, (_, link): &mut (u64, Arc<Link>)| link.was_reset();
    for (address, (end, _)) in PINNED.write().extract_if(.., unpinned) {
        deferred.slabs.insert(address, (end - address) as usize);
    }
    while let Some((address, bytes)) = deferred.slabs.pop_first() {
        // SAFETY: the slab is mapped, and its release waits for the lock.
        unsafe { register(link, address, bytes) }?;
    }
    drop(deferred);

    let large = settings.pinned_memory;
    let small = settings.small_pinned_memory;
    if large == 0 && small == 0 {
        return Ok(None);
    }
    let pool = HostPool::shared(|| Arc::new(PinnedSlabs::new()))?;
    let small_blocks = small.checked_next_multiple_of(pool.pool().block_size()).unwrap_or(small);
    pool.pool().reserve(large.saturating_add(small_blocks), small)?;
    Ok(Some(pool))
}

/// Pins a slab. If the system refuses, as some do, it stays ordinary memory, whose copies are slower.
///
/// # Safety
///
/// The slab must stay mapped until it has left [`PINNED`] and been unregistered.
unsafe fn register(link: &Arc<Link>, address: u64, bytes: usize) -> Result<()> {
    let bound = link.bind("pinning host memory")?;
    let start = std::ptr::with_exposed_provenance_mut(address as usize);
    // SAFETY: the caller's promise.
    match bound.check(unsafe { call!(cuMemHostRegister_v2(start, bytes, PORTABLE)) }) {
        Ok(()) => drop(PINNED.write().insert(address, (address + bytes as u64, link.clone()))),
        Err(error) => {
            tracing::warn!(%error, "{} stay unpinned, and copies will be slower", Bytes(bytes))
        }
    }
    link.healthy()
}

/// Slabs of pinned host memory. Those that are made while no device is open are pinned when one is.
///
/// A slab is mapped in huge pages, touched by all cores and then registered, which is several times
/// as fast as `cuMemHostAlloc`.
#[derive(Debug, Default)]
pub struct PinnedSlabs {
    host: HostSlabs,
    /// The context to pin with, if it is not to be any that is open.
    link: Option<Arc<Link>>,
    /// The address and size of each of this source's slabs.
    slabs: Mutex<BTreeSet<(u64, usize)>>,
}

impl PinnedSlabs {
    /// A source that does not touch the driver until a device is open.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn with_link(link: Arc<Link>) -> Self {
        Self { host: HostSlabs::new(), link: Some(link), slabs: Mutex::default() }
    }

    /// A context to pin a slab with. Without one, the slab is left for the next.
    fn link_for(&self, address: u64, bytes: usize) -> Option<Arc<Link>> {
        self.link.clone().or_else(|| {
            let mut deferred = DEFERRED.lock();
            let mut open = deferred.links.iter().rev().filter_map(Weak::upgrade);
            let link = open.find(|link| link.healthy().is_ok() && !link.was_reset());
            deferred.slabs.extend(link.is_none().then_some((address, bytes)));
            link
        })
    }
}

impl Drop for PinnedSlabs {
    /// The slabs that nobody released are about to be unmapped, so the driver must forget them.
    fn drop(&mut self) {
        for (address, bytes) in self.slabs.get_mut().clone() {
            // SAFETY: the slab is this source's, and may not be used once the source is dropped.
            unsafe { self.release(address, bytes) };
        }
    }
}

// SAFETY: the slabs are those of `HostSlabs`.
unsafe impl SlabSource for PinnedSlabs {
    fn space(&self) -> Space {
        Space::Host
    }

    fn acquire(&self, bytes: usize) -> Result<Option<u64>> {
        // Touching more than there is would wake the kernel's out-of-memory killer.
        if bytes > self.available() {
            return Ok(None);
        }
        let Some(address) = self.host.acquire(bytes)? else { return Ok(None) };
        let start = std::ptr::with_exposed_provenance_mut::<u8>(address as usize);
        // SAFETY: the slab is mapped, zeroed, and nobody else's yet.
        touch(unsafe { std::slice::from_raw_parts_mut(start, bytes) });
        self.slabs.lock().insert((address, bytes));
        let Some(link) = self.link_for(address, bytes) else { return Ok(Some(address)) };
        // SAFETY: `release` unregisters it, and a slab that failed was never handed out.
        unsafe { register(&link, address, bytes).inspect_err(|_| self.release(address, bytes)) }?;
        Ok(Some(address))
    }

    unsafe fn release(&self, address: u64, bytes: usize) {
        self.slabs.lock().remove(&(address, bytes));
        let pinned = {
            let mut deferred = DEFERRED.lock();
            deferred.slabs.remove(&address);
            PINNED.write().remove(&address).filter(|(_, link)| !link.was_reset())
        };
        let mut is_pinned = pinned.is_some();
        if let Some((_, link)) = pinned {
            let start = std::ptr::with_exposed_provenance_mut(address as usize);
            link.clean_up(|| {
                // SAFETY: the slab was registered at this address, and no copy uses it.
                unsafe { call!(cuMemHostUnregister(start)) }.map(|()| is_pinned = false)
            });
        }
        // Unmapping a range that the driver still knows would let it confuse a later one with it.
        if is_pinned {
            self.host.leak(address);
        } else {
            // SAFETY: the caller's promise.
            unsafe { self.host.release(address, bytes) };
        }
    }

    fn available(&self) -> usize {
        self.host.available()
    }

    unsafe fn wipe(&self, block: &mut Block) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.host.wipe(block) }
    }
}

/// Faults every page in, on all cores. The driver would do it on one.
fn touch(slab: &mut [u8]) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let share = (slab.len() / cores).max(1).next_multiple_of(BYTES_PER_THREAD);
    let touch_part = |part: &mut [u8]| {
        for page in part.chunks_mut(PAGE) {
            // SAFETY: the pointer is to the first byte of a live slice.
            unsafe { page.as_mut_ptr().write_volatile(0) };
        }
    };
    std::thread::scope(|scope| {
        for part in slab.chunks_mut(share) {
            // A part that gets no thread is left to the driver.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || touch_part(part));
        }
    });
}
