//! Uploads of some columns of row-major matrices, through the staging area.
//!
//! Every row starts on a new page, so a thread gathers columns at half the speed at which it copies.
//! That takes more threads than can share the driver, so here they only fill slots, a piece at a time.
//! The calling thread makes all the driver's calls, and uses the slots as one ring.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::Scope;
use std::time::{Duration, Instant};

use provium_core::Result;
use provium_core::hal::Region;

use super::queue::Queue;
use super::staging::{BYTES_PER_THREAD, Slot, Staging};
use crate::driver::{Bound, call};

const MAX_HELPERS: usize = 14;
const PIECES: usize = 8;
const LINE: usize = 64;

/// How far ahead of a copy its source is fetched.
#[cfg(target_arch = "x86_64")]
const PREFETCH_BYTES: usize = 4096;

/// A helper that has had no work for this long sleeps between its tries.
const PATIENCE: Duration = Duration::from_micros(500);

/// The bytes from `start` to `start + width` of each row of `stride` bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows<'a> {
    pub bytes: &'a [u8],
    pub stride: usize,
    pub start: usize,
    pub width: usize,
}

impl Rows<'_> {
    /// The number of bytes that are taken.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.stride * self.width
    }

    /// Fills `target` with the taken bytes from `offset` on.
    fn pack(&self, offset: usize, mut target: &mut [u8]) {
        if self.width == self.stride {
            return target.copy_from_slice(&self.bytes[offset..][..target.len()]);
        }
        let (mut row, mut within) = (offset / self.width, offset % self.width);
        while !target.is_empty() {
            let (part, rest) = target.split_at_mut(target.len().min(self.width - within));
            self.copy(&self.bytes[row * self.stride + self.start + within..][..part.len()], part);
            row += 1;
            within = 0;
            target = rest;
        }
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE. This completes the stores of `copy`.
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }

    /// Copies a part of one row while it fetches a later one. Whole lines bypass the caches.
    #[cfg(target_arch = "x86_64")]
    fn copy(&self, source: &[u8], target: &mut [u8]) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_loadu_si128, _mm_prefetch, _mm_stream_si128};
        if !(target.as_ptr().addr() | target.len()).is_multiple_of(LINE) {
            return target.copy_from_slice(source);
        }
        let ahead = (PREFETCH_BYTES / self.width).max(1) * self.stride;
        for (from, to) in source.chunks_exact(LINE).zip(target.chunks_exact_mut(LINE)) {
            // SAFETY: a prefetch accepts any address. Both lines are whole, the target's is aligned,
            // and `pack` fences before anything else touches it.
            unsafe {
                _mm_prefetch::<_MM_HINT_T1>(from.as_ptr().wrapping_add(ahead).cast());
                for offset in [0, 16, 32, 48] {
                    let bytes = _mm_loadu_si128(from.as_ptr().add(offset).cast());
                    _mm_stream_si128(to.as_mut_ptr().add(offset).cast(), bytes);
                }
            }
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn copy(&self, source: &[u8], target: &mut [u8]) {
        target.copy_from_slice(source);
    }
}

/// What goes through one slot.
struct Chunk<'a> {
    rows: Rows<'a>,
    offset: usize,
    len: usize,
    filled_pieces: AtomicUsize,
}

/// The chunks of all the copies. Chunk i uses slot i modulo their number.
struct Ring<'a> {
    chunks: Vec<Chunk<'a>>,
    slots: Vec<&'a Slot>,
    /// The chunks before this one have had their slot to themselves.
    released: AtomicUsize,
    next_piece: AtomicUsize,
    is_over: AtomicBool,
}

impl Ring<'_> {
    fn slot(&self, chunk: usize) -> &Slot {
        self.slots[chunk % self.slots.len()]
    }

    /// Fills a piece, if one can be.
    fn fill(&self) -> bool {
        let limit = self.released.load(Ordering::Acquire) * PIECES;
        let take = |piece| (piece < limit).then_some(piece + 1);
        let Ok(piece) = self.next_piece.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
        else {
            return false;
        };
        let chunk = &self.chunks[piece / PIECES];
        let slot = self.slot(piece / PIECES);
        let share = chunk.len.div_ceil(PIECES).next_multiple_of(LINE);
        let start = chunk.len.min(piece % PIECES * share);
        let len = share.min(chunk.len - start);
        // SAFETY: the chunk fits its slot, whose last copy has finished. Only this thread has the piece.
        let target = unsafe { std::slice::from_raw_parts_mut(slot.pointer().add(start), len) };
        chunk.rows.pack(chunk.offset + start, target);
        chunk.filled_pieces.fetch_add(1, Ordering::Release);
        true
    }

    /// Starts `count` helpers. Each starts two more, so that the calling thread is not held up and all
    /// soon work. Where one cannot be started, the others do its share.
    fn start_helpers<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, count: usize) {
        let help = move || {
            self.start_helpers(scope, count / 2);
            self.start_helpers(scope, (count - 1) / 2);
            let mut worked = Instant::now();
            while !self.is_over.load(Ordering::Relaxed) {
                match self.fill() {
                    true => worked = Instant::now(),
                    false if worked.elapsed() < PATIENCE => std::hint::spin_loop(),
                    false => std::thread::sleep(PATIENCE / 10),
                }
            }
        };
        if count > 0 {
            let _ = std::thread::Builder::new().spawn_scoped(scope, help);
        }
    }

    /// Queues chunk `index`, after all those before it.
    ///
    /// # Safety
    ///
    /// Work on `queue` must be allowed to write the chunk's part of the copy that goes to `target`.
    unsafe fn send(
        &self,
        bound: &Bound<'_>,
        queue: &Queue,
        index: usize,
        target: u64,
    ) -> Result<()> {
        let chunk = &self.chunks[index];
        let slot = self.slot(index);
        let releasable = self.chunks.len().min(index + self.slots.len());
        while chunk.filled_pieces.load(Ordering::Acquire) < PIECES {
            let next = self.released.load(Ordering::Relaxed);
            if next == index {
                slot.event.wait()?;
            }
            if next == index || next < releasable && self.slot(next).event.is_complete()? {
                self.released.store(next + 1, Ordering::Release);
            } else if !self.fill() {
                std::hint::spin_loop();
            }
        }
        let to = target + chunk.offset as u64;
        let from = slot.pointer().cast();
        // SAFETY: the slot holds the chunk until its event completes. The caller vouches for the target.
        bound.check(unsafe {
            call!(cuMemcpyHtoDAsync_v2(to, from, chunk.len, queue.stream.handle))
        })?;
        slot.queued(bound, &queue.stream)
    }
}

/// Ends the helpers, also if the caller's code panics.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Staging {
    /// Queues the copies in order, and calls `queued` with the index of each after it. Is done with the
    /// sources on return.
    ///
    /// # Safety
    ///
    /// Each region must be on the queue's device and hold its rows, and the caller must have the right
    /// to write it until `queued` is called for it.
    pub unsafe fn upload_rows(
        &self,
        queue: &Arc<Queue>,
        copies: &[(Rows<'_>, Region<'_>)],
        queued: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let slot_bytes = self.slot_bytes();
        let chunks = copies.iter().flat_map(|&(rows, _)| {
            (0..rows.len()).step_by(slot_bytes).map(move |offset| {
                let len = slot_bytes.min(rows.len() - offset);
                Chunk { rows, offset, len, filled_pieces: AtomicUsize::new(0) }
            })
        });
        let bytes: usize = copies.iter().map(|(rows, _)| rows.len()).sum();
        let helpers = (bytes / BYTES_PER_THREAD).min(self.cores() - 1).min(MAX_HELPERS);
        let is_secret = copies.iter().any(|(_, target)| target.is_secret());
        self.with_slots(bytes, is_secret, |slots| {
            let ring = Ring {
                chunks: chunks.collect(),
                slots,
                released: AtomicUsize::new(0),
                next_piece: AtomicUsize::new(0),
                is_over: AtomicBool::new(false),
            };
            std::thread::scope(|scope| {
                let _ending = Ending(&ring.is_over);
                ring.start_helpers(scope, helpers);
                let mut indices = 0..;
                for (copy, &(rows, target)) in copies.iter().enumerate() {
                    let mut indices = indices.by_ref().take(rows.len().div_ceil(slot_bytes));
                    let tick = queue.submit("upload", &[target], |bound| {
                        // SAFETY: the caller's promise, and `submit` orders the target.
                        indices.try_for_each(|i| unsafe {
                            ring.send(bound, queue, i, target.address())
                        })
                    })?;
                    queue.mark(tick)?;
                    queued(copy)?;
                }
                Ok(())
            })
        })
    }
}
