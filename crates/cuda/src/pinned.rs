//! Pinned host memory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, RwLock};
use provium_core::__private::{HostPool, Settings};
use provium_core::hal::{Block, HostSlabs, Region, SlabSource, Space};
use provium_core::{ErrorKind, Result};

use crate::driver::{self, Link, call};

/// `CU_MEMHOSTREGISTER_PORTABLE`: pinned for every device, not only the one that registers it.
const PORTABLE: u32 = 1;

const PAGE: usize = 4096;

/// The bytes of fresh memory that are worth a thread of their own.
const BYTES_PER_THREAD: usize = 8 << 20;

/// The start and end of every slab that is pinned now.
static PINNED: RwLock<BTreeMap<u64, u64>> = RwLock::new(BTreeMap::new());

/// The device that was opened last. Pinning needs a context, and this one's costs nothing more.
static RECENT_DEVICE: AtomicUsize = AtomicUsize::new(0);

/// Whether `region` lies in one pinned slab. Its borrow keeps that so.
pub(crate) fn is_pinned(region: Region<'_>) -> bool {
    let end = region.address() + region.bytes() as u64;
    PINNED
        .read()
        .range(..=region.address())
        .next_back()
        .is_some_and(|(_, &slab_end)| end <= slab_end)
}

/// Pins what `settings` ask for in the default pool, which the result keeps alive.
pub(crate) fn reserve_pinned(settings: &Settings) -> Result<Option<HostPool>> {
    RECENT_DEVICE.store(settings.device, Ordering::Relaxed);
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

/// Slabs of pinned host memory, or of ordinary memory where CUDA is unavailable.
///
/// A slab is mapped in huge pages, touched by all cores and then registered, which is several times
/// as fast as `cuMemHostAlloc`. A registration ends with its context, so the source holds one.
#[derive(Debug)]
pub struct PinnedSlabs {
    host: HostSlabs,
    link: Mutex<Option<Arc<Link>>>,
    /// The address and size of each slab that this source has pinned.
    pinned: Mutex<BTreeMap<u64, usize>>,
}

impl PinnedSlabs {
    /// A source that does not touch the driver until its first slab.
    pub fn new() -> Self {
        Self::over(None)
    }

    pub(crate) fn with_link(link: Arc<Link>) -> Self {
        Self::over(Some(link))
    }

    fn over(link: Option<Arc<Link>>) -> Self {
        Self { host: HostSlabs::new(), link: Mutex::new(link), pinned: Mutex::default() }
    }

    fn link(&self) -> Result<Option<Arc<Link>>> {
        let mut link = self.link.lock();
        if link.as_ref().is_none_or(|link| link.healthy().is_err()) {
            *link = match driver::find(RECENT_DEVICE.load(Ordering::Relaxed)).and_then(Link::open) {
                // A poisoned link stays unless there is a new hold on the context.
                Err(error) if link.is_none() && error.kind() == ErrorKind::Unavailable => None,
                opened => Some(opened?),
            };
        }
        Ok(link.clone())
    }
}

impl Default for PinnedSlabs {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for PinnedSlabs {
    /// The slabs that nobody released are about to be unmapped, so the driver must forget them.
    fn drop(&mut self) {
        for (address, bytes) in self.pinned.get_mut().clone() {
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
        let Some(link) = self.link()? else { return self.host.acquire(bytes) };
        let bound = link.bind("pinning host memory")?;
        // Touching more than there is would wake the kernel's out-of-memory killer.
        if bytes > self.available() {
            return Ok(None);
        }
        let Some(address) = self.host.acquire(bytes)? else { return Ok(None) };
        let start = std::ptr::with_exposed_provenance_mut::<u8>(address as usize);
        // SAFETY: the slab is mapped, zeroed, and nobody else's yet. It is unregistered before it is
        // unmapped.
        let registered = bound.unless_full(unsafe {
            touch(std::slice::from_raw_parts_mut(start, bytes));
            call!(cuMemHostRegister_v2(start.cast(), bytes, PORTABLE))
        });
        if let Ok(Some(())) = registered {
            PINNED.write().insert(address, address + bytes as u64);
            self.pinned.lock().insert(address, bytes);
        } else {
            // SAFETY: the slab was never handed out.
            unsafe { self.host.release(address, bytes) };
        }
        Ok(registered?.map(|()| address))
    }

    unsafe fn release(&self, address: u64, bytes: usize) {
        PINNED.write().remove(&address);
        let mut is_pinned = self.pinned.lock().remove(&address).is_some();
        if let Some(link) = self.link.lock().as_ref().filter(|_| is_pinned) {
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
