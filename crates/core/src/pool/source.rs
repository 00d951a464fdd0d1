use std::collections::HashMap;
use std::ops::Range;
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

    /// If parts of slabs can appear at further addresses: the power of two, counted from a slab's start,
    /// that such a part is a multiple of.
    #[doc(hidden)]
    fn page_size(&self) -> Option<usize> {
        None
    }

    /// A new address at which `runs` appear one after another, or `None` if there is no room for it. It
    /// has all the properties of a slab.
    ///
    /// # Safety
    ///
    /// The runs must be whole pages of this source's slabs, which must outlive the alias.
    #[doc(hidden)]
    unsafe fn alias(&self, runs: &[Range<u64>]) -> Result<Option<u64>> {
        let _ = runs;
        Ok(None)
    }

    /// Ends an alias.
    ///
    /// # Safety
    ///
    /// It must have come from `alias` with this size, and nothing may use it any more.
    #[doc(hidden)]
    unsafe fn release_alias(&self, address: u64, bytes: usize) {
        let _ = (address, bytes);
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
        let Ok(mut system) = sysinfo::System::new() else { return usize::MAX };
        system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
        // A container's page cache gives way, so only its anonymous memory counts as taken.
        let in_container =
            system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
        let bytes = system.available_memory().min(in_container.unwrap_or(u64::MAX));
        bytes.try_into().unwrap_or(usize::MAX)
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
    page_size: Option<usize>,
}

impl DrySlabs {
    /// 16 TiB: more than any GPU has, and with the default block size a bitmap of only 8 MiB.
    const MAX_CAPACITY: usize = (u32::MAX as usize).saturating_mul(4096);

    /// A device with `capacity` bytes. It has a new id, so no real backend accepts its blocks.
    pub fn new(capacity: usize) -> Self {
        let available = AtomicUsize::new(capacity.min(Self::MAX_CAPACITY));
        Self { backend: BackendId::unique(), available, page_size: None }
    }

    /// The same, with the pages of the source that it stands for.
    #[must_use]
    pub fn with_pages(self, page_size: Option<usize>) -> Self {
        Self { page_size, ..self }
    }

    /// Far above any real address and apart from other dry runs', since a dry pool keeps the addresses
    /// of the pool that it copies. They come round only after 2^62 bytes.
    pub(crate) fn addresses(bytes: usize) -> u64 {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        let span = bytes.next_multiple_of(SLAB_ALIGN) as u64;
        (1 << 62) + ISSUED.fetch_add(span, Ordering::Relaxed) % (1 << 62)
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
        Ok(taken.is_ok().then(|| Self::addresses(bytes)))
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

    fn page_size(&self) -> Option<usize> {
        self.page_size
    }

    unsafe fn alias(&self, runs: &[Range<u64>]) -> Result<Option<u64>> {
        Ok(Some(Self::addresses(runs.iter().map(|run| (run.end - run.start) as usize).sum())))
    }
}
