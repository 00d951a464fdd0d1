use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use memmap2::MmapMut;
use parking_lot::Mutex;

use crate::Result;
use crate::hal::{Access, BackendId, Block, Space};

/// The alignment of every slab and every block of a [`Pool`](super::Pool).
pub const SLAB_ALIGN: usize = 256;

/// Where a [`Pool`](super::Pool) gets its memory.
///
/// # Safety
///
/// A slab must be aligned to [`SLAB_ALIGN`], must lie in [`space`](Self::space), which never
/// changes and names no backend but the implementor's own, and must meet the conditions of
/// [`Block::new`] until it is released or the source is dropped.
pub unsafe trait SlabSource: Send + Sync {
    /// Where the slabs lie.
    fn space(&self) -> Space;

    /// The address of a new slab of `bytes`, or `None` if there is not that much.
    ///
    /// # Errors
    ///
    /// Anything other than a lack of memory.
    fn acquire(&self, bytes: usize) -> Result<Option<u64>>;

    /// Takes a slab back.
    ///
    /// # Safety
    ///
    /// It must have come from `acquire` with this size, and nothing may use it any more.
    unsafe fn release(&self, address: u64, bytes: usize);

    /// The size of the largest slab that `acquire` can be expected to give now.
    fn available(&self) -> usize;

    /// Overwrites `block` with zeros after the work that uses it, now or as marked, queued work.
    ///
    /// # Errors
    ///
    /// The device failed.
    ///
    /// # Safety
    ///
    /// The block must lie in one of this source's slabs.
    unsafe fn wipe(&self, block: &mut Block) -> Result<()>;

    /// Tells a memory checker that `block` is now in use.
    fn allocated(&self, block: &Block) {
        let _ = block;
    }

    /// Tells a memory checker that no further work will be queued on `block`.
    fn freed(&self, block: &Block) {
        let _ = block;
    }
}

/// Slabs of ordinary memory, in huge pages where the system offers them.
#[derive(Debug, Default)]
pub struct HostSlabs {
    backend: Option<BackendId>,
    maps: Mutex<HashMap<u64, MmapMut>>,
}

impl HostSlabs {
    /// A source of memory that every backend accepts.
    pub fn new() -> Self {
        Self::default()
    }

    /// A source of memory for a new backend, whose id is in its [`space`](SlabSource::space).
    pub fn for_backend() -> Self {
        Self { backend: Some(BackendId::unique()), ..Self::default() }
    }

    /// Leaves the slab at `address` mapped for ever.
    #[doc(hidden)]
    pub fn leak(&self, address: u64) {
        std::mem::forget(self.maps.lock().remove(&address));
    }
}

// SAFETY: a slab is a private anonymous mapping, so it is page-aligned and zeroed, and it stays
// mapped until it is released.
unsafe impl SlabSource for HostSlabs {
    fn space(&self) -> Space {
        self.backend.map_or(Space::Host, Space::Cpu)
    }

    fn acquire(&self, bytes: usize) -> Result<Option<u64>> {
        let Ok(mut map) = MmapMut::map_anon(bytes) else { return Ok(None) };
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let address = map.as_mut_ptr().expose_provenance() as u64;
        self.maps.lock().insert(address, map);
        Ok(Some(address))
    }

    unsafe fn release(&self, address: u64, _bytes: usize) {
        self.maps.lock().remove(&address);
    }

    fn available(&self) -> usize {
        let linux = || {
            let text = std::fs::read_to_string("/proc/meminfo").ok()?;
            let line = text.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
            line.split_whitespace().next()?.parse::<usize>().ok()?.checked_mul(1024)
        };
        linux().unwrap_or(usize::MAX)
    }

    unsafe fn wipe(&self, block: &mut Block) -> Result<()> {
        block.region(Access::Write).wait()?;
        let start = std::ptr::with_exposed_provenance_mut::<u8>(block.address() as usize);
        // SAFETY: the block is mapped, exclusively borrowed, and no queued work uses it.
        unsafe { start.write_bytes(0, block.bytes()) };
        // The stores must happen even though nothing reads them.
        std::hint::black_box(start);
        Ok(())
    }
}

/// Addresses with nothing behind them, for a dry run.
#[derive(Debug)]
#[doc(hidden)]
pub struct DrySlabs {
    backend: BackendId,
    available: AtomicUsize,
    next: AtomicU64,
}

impl DrySlabs {
    /// 16 TiB: more than any GPU has, and with the default block size a bitmap of only 8 MiB.
    const MAX_CAPACITY: usize = (u32::MAX as usize).saturating_mul(4096);

    /// A device with `capacity` bytes. It has a new id, so no real backend accepts its blocks.
    pub fn new(capacity: usize) -> Self {
        Self::in_use(capacity, 0)
    }

    pub(super) fn in_use(capacity: usize, used: usize) -> Self {
        let available = AtomicUsize::new(capacity.min(Self::MAX_CAPACITY).saturating_sub(used));
        // Far above any real address, since a dry pool keeps the addresses of real slabs.
        Self { backend: BackendId::unique(), available, next: AtomicU64::new(1 << 60) }
    }
}

// SAFETY: the addresses are distinct and aligned, and the processor never touches a device's space.
unsafe impl SlabSource for DrySlabs {
    fn space(&self) -> Space {
        Space::Device(self.backend)
    }

    fn acquire(&self, bytes: usize) -> Result<Option<u64>> {
        let left = |available: usize| available.checked_sub(bytes);
        let taken = self.available.fetch_update(Ordering::Relaxed, Ordering::Relaxed, left);
        let span = || bytes.next_multiple_of(SLAB_ALIGN) as u64;
        Ok(taken.is_ok().then(|| self.next.fetch_add(span(), Ordering::Relaxed)))
    }

    unsafe fn release(&self, _address: u64, bytes: usize) {
        self.available.fetch_add(bytes, Ordering::Relaxed);
    }

    fn available(&self) -> usize {
        self.available.load(Ordering::Relaxed)
    }

    unsafe fn wipe(&self, _block: &mut Block) -> Result<()> {
        Ok(())
    }
}
