//! Copies of ordinary host memory, through a pinned area.
//!
//! The driver moves pageable memory at a sixth of the bus's speed, because one thread does the
//! copying. Here the area is cut into lanes of two slots. Each of several threads takes a lane and
//! fills one slot while the GPU empties the other.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Condvar, Mutex};
use provium_core::__private::ReadPiece;
use provium_core::hal::{Region, SLAB_ALIGN, SlabSource};
use provium_core::{Error, Result};

use crate::driver::{Bound, Link, RawEvent, RawStream, call};
use crate::pinned::PinnedSlabs;

/// More threads than this do not make the bus faster.
const MAX_LANES: usize = 8;

/// A thread is started for every this many bytes of a copy, up to the number of free lanes.
pub(super) const BYTES_PER_THREAD: usize = 2 << 20;

/// Pinned bytes, and the event of the last copy that was queued on them.
#[derive(Debug)]
pub(super) struct Slot {
    address: usize,
    pub event: RawEvent,
}

impl Slot {
    pub fn pointer(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    /// Notes a copy that was just queued. Losing track of it would let the next user overwrite it.
    pub fn queued(&self, bound: &Bound<'_>, stream: &RawStream) -> Result<()> {
        self.event.record(bound, stream).or_else(|_| stream.synchronize(bound))
    }
}

type Lane = [Slot; 2];

/// Lanes that a copy has, until this is dropped.
struct Taken<'a> {
    staging: &'a Staging,
    lanes: Vec<Lane>,
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        if let Some(free) = &mut *self.staging.free.lock() {
            free.append(&mut self.lanes);
        }
        self.staging.returned.notify_all();
    }
}

/// A context's staging area, pinned on first use.
#[derive(Debug)]
pub(crate) struct Staging {
    link: Arc<Link>,
    /// Unpins the area when it is dropped, which the context does after draining its streams.
    slabs: PinnedSlabs,
    bytes: usize,
    cores: usize,
    lanes: usize,
    slot_bytes: usize,
    wipe: bool,
    /// The lanes that no copy has taken, once the area is pinned.
    free: Mutex<Option<Vec<Lane>>>,
    returned: Condvar,
    /// Held by the one copy that may run its caller's code while it has lanes.
    pipeline: Mutex<()>,
}

impl Staging {
    pub fn new(link: &Arc<Link>, bytes: usize, wipe: bool) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // Two at least, so that one thread can upload while another downloads.
        let lanes = cores.clamp(2, MAX_LANES);
        Self {
            link: link.clone(),
            slabs: PinnedSlabs::with_link(link.clone()),
            bytes,
            cores,
            lanes,
            slot_bytes: bytes / (2 * lanes) / SLAB_ALIGN * SLAB_ALIGN,
            wipe,
            free: Mutex::default(),
            returned: Condvar::new(),
            pipeline: Mutex::default(),
        }
    }

    /// Queues a copy to the device of the bytes that `read` writes straight into the slots.
    ///
    /// # Safety
    ///
    /// Work on `stream` must be allowed to write `target`.
    pub unsafe fn upload(
        &self,
        stream: &RawStream,
        read: &ReadPiece<'_>,
        target: Region<'_>,
    ) -> Result<()> {
        let bytes = target.bytes();
        let next = AtomicUsize::new(0);
        self.in_parallel(target, &|bound, lane| {
            for slot in lane.iter().cycle() {
                let offset = next.fetch_add(self.slot_bytes, Ordering::Relaxed);
                if offset >= bytes {
                    break;
                }
                let len = self.slot_bytes.min(bytes - offset);
                slot.event.wait()?;
                // SAFETY: this thread has the slot, its last copy has finished, and the piece fits.
                // The area was zeroed when it was mapped.
                let piece = unsafe { std::slice::from_raw_parts_mut(slot.pointer(), len) };
                // After a failure, the other lanes find nothing left to do.
                read(offset, piece).inspect_err(|_| next.store(bytes, Ordering::Relaxed))?;
                // SAFETY: the slot holds the piece, and the caller vouches for the target.
                bound.check(unsafe {
                    let from = slot.pointer().cast();
                    let to = target.address() + offset as u64;
                    call!(cuMemcpyHtoDAsync_v2(to, from, len, stream.handle))
                })?;
                slot.queued(bound, stream)?;
            }
            // The next copy starts with the slot that has had longer to finish.
            lane.swap(0, 1);
            Ok(())
        })
    }

    /// Copies from the device to `target`, behind the stream's earlier work, and waits for it.
    ///
    /// # Safety
    ///
    /// Work on `stream` must be allowed to read `source`, which is as long as `target`.
    pub unsafe fn download(
        &self,
        stream: &RawStream,
        source: Region<'_>,
        target: &mut [u8],
    ) -> Result<()> {
        let chunks = Mutex::new(target.chunks_mut(self.slot_bytes).enumerate());
        self.in_parallel(source, &|bound, lane| {
            let mut arriving: Option<(&Slot, &mut [u8])> = None;
            for slot in lane.iter().cycle() {
                let next = chunks.lock().next();
                if let Some((index, chunk)) = &next {
                    slot.event.wait()?;
                    let to = slot.pointer().cast();
                    let from = source.address() + (index * self.slot_bytes) as u64;
                    // SAFETY: this thread has the slot, its last copy has finished, and the chunk
                    // fits. The caller vouches for the source.
                    bound.check(unsafe {
                        call!(cuMemcpyDtoHAsync_v2(to, from, chunk.len(), stream.handle))
                    })?;
                    slot.queued(bound, stream)?;
                }
                if let Some((slot, chunk)) = arriving {
                    slot.event.wait()?;
                    // SAFETY: the slot's copy has finished, and it holds the chunk.
                    unsafe {
                        slot.pointer().copy_to_nonoverlapping(chunk.as_mut_ptr(), chunk.len())
                    };
                }
                let Some((_, chunk)) = next else { break };
                arriving = Some((slot, chunk));
            }
            Ok(())
        })
    }

    /// Takes as many lanes as a copy from or to `region` can use, and runs `work` on all of them at once.
    /// These are plain threads: a rayon worker that waited here could steal a copy that needs a lane.
    fn in_parallel(
        &self,
        region: Region<'_>,
        work: &(dyn Fn(&Bound<'_>, &mut Lane) -> Result<()> + Sync),
    ) -> Result<()> {
        let bytes = region.bytes();
        let is_secret = region.is_secret();
        let run = |lane: &mut Lane| {
            let bound = self.link.bind("copy")?;
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&bound, lane)));
            let wiped = self.wipe(lane, bytes, is_secret);
            wiped.and(outcome.unwrap_or_else(|cause| resume_unwind(cause)))
        };
        let mut taken = self.take(bytes.div_ceil(BYTES_PER_THREAD))?;
        std::thread::scope(|scope| {
            let (own, others) = taken.lanes.split_at_mut(1);
            // Where a thread cannot be started, the others do its share.
            let spawn = |lane| std::thread::Builder::new().spawn_scoped(scope, || run(lane)).ok();
            let threads: Vec<_> = others.iter_mut().filter_map(spawn).collect();
            threads.into_iter().fold(run(&mut own[0]), |outcome, thread| {
                outcome.and(thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
            })
        })
    }

    /// Lends `work` the slots for a copy of `bytes`. One lane stays out of it, so that `work` may make
    /// ordinary copies.
    pub(super) fn with_slots(
        &self,
        bytes: usize,
        is_secret: bool,
        work: impl FnOnce(Vec<&Slot>) -> Result<()>,
    ) -> Result<()> {
        let _alone = self.pipeline.lock();
        let taken = self.take(self.lanes - 1)?;
        let outcome = work(taken.lanes.iter().flatten().collect());
        taken.lanes.iter().try_for_each(|lane| self.wipe(lane, bytes, is_secret))?;
        outcome
    }

    pub(super) fn slot_bytes(&self) -> usize {
        self.slot_bytes
    }

    pub(super) fn cores(&self) -> usize {
        self.cores
    }

    /// Clears what a copy of `bytes` may have left in a lane that this thread has, if the context wipes
    /// all memory or the copy's buffer is wiped.
    fn wipe(&self, lane: &Lane, bytes: usize, is_secret: bool) -> Result<()> {
        for slot in lane.iter().filter(|_| self.wipe || is_secret) {
            slot.event.wait()?;
            // SAFETY: this thread has the slot, and its last copy has finished.
            unsafe { slot.pointer().write_bytes(0, self.slot_bytes.min(bytes)) };
        }
        Ok(())
    }

    /// From one to `wanted` lanes, those that have been idle longest.
    fn take(&self, wanted: usize) -> Result<Taken<'_>> {
        let mut guard = self.free.lock();
        loop {
            match &mut *guard {
                None => *guard = Some(self.pin()?),
                Some(free) if free.is_empty() => self.returned.wait(&mut guard),
                Some(free) => {
                    let lanes = free.drain(..wanted.clamp(1, free.len())).collect();
                    return Ok(Taken { staging: self, lanes });
                }
            }
        }
    }

    fn pin(&self) -> Result<Vec<Lane>> {
        let slot = |index| {
            Ok(Slot { address: index * self.slot_bytes, event: RawEvent::new(&self.link)? })
        };
        let lanes = (0..self.lanes).map(|lane| Ok([slot(2 * lane)?, slot(2 * lane + 1)?]));
        let mut free = lanes.collect::<Result<Vec<Lane>>>()?;
        let address = self.slabs.acquire(self.bytes)?.ok_or_else(|| {
            Error::out_of_memory("pinning the staging area", self.bytes, self.slabs.available())
        })?;
        free.iter_mut().flatten().for_each(|slot| slot.address += address as usize);
        Ok(free)
    }
}
