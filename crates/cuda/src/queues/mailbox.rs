//! Small copies of a job, through pinned memory of its queue's own.
//!
//! They need no event, and never wait for the staging area while another job's trace goes up.

use std::sync::Arc;

use parking_lot::Mutex;
use provium_core::__private::ReadPiece;
use provium_core::hal::{Region, SLAB_ALIGN, SlabSource};
use provium_core::{Error, Result};

use super::queue::Queue;
use crate::driver::{Link, call};
use crate::pinned::PinnedSlabs;

const BYTES: usize = 4 << 20;

#[derive(Debug)]
pub(super) struct Mailbox {
    slabs: PinnedSlabs,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// Pinned on first use.
    address: Option<usize>,
    /// The first bytes, which queued copies may still use.
    used: usize,
    has_secrets: bool,
}

impl Mailbox {
    pub fn new(link: &Arc<Link>) -> Self {
        Self { slabs: PinnedSlabs::with_link(link.clone()), state: Mutex::default() }
    }

    /// The queue's mailbox, if it has one that takes a copy of `bytes`.
    pub fn of(queue: &Queue, bytes: usize) -> Option<&Self> {
        queue.mailbox.as_ref().filter(|_| bytes <= BYTES)
    }

    /// Queues a copy of what `read` writes.
    ///
    /// # Safety
    ///
    /// This must be the mailbox [`of`](Self::of) `queue` for `target`, which the caller may write.
    pub unsafe fn upload(
        &self,
        queue: &Arc<Queue>,
        read: &ReadPiece<'_>,
        target: Region<'_>,
    ) -> Result<()> {
        let mut state = self.state.lock();
        let (place, bytes) = (self.take(&mut state, queue, target)?, target.bytes());
        // SAFETY: no queued copy uses these bytes, which were zeroed when they were mapped.
        read(0, unsafe { std::slice::from_raw_parts_mut(place, bytes) })?;
        // SAFETY: they stay as they are until the queue has been waited for. The caller vouches for the
        // target.
        let start = || unsafe {
            call!(cuMemcpyHtoDAsync_v2(target.address(), place.cast(), bytes, queue.stream.handle))
        };
        queue.submit("upload", &[target], |bound| bound.check(start())).map(drop)
    }

    /// Waits for a copy to `target`.
    ///
    /// # Safety
    ///
    /// This must be the mailbox [`of`](Self::of) `queue` for `source`, which the caller may read, and
    /// which is as long as `target`.
    pub unsafe fn download(
        &self,
        queue: &Arc<Queue>,
        source: Region<'_>,
        target: &mut [u8],
    ) -> Result<()> {
        let mut state = self.state.lock();
        let (place, bytes) = (self.take(&mut state, queue, source)?, target.len());
        // SAFETY: no queued copy uses these bytes, and the caller vouches for the source.
        let start = || unsafe {
            call!(cuMemcpyDtoHAsync_v2(place.cast(), source.address(), bytes, queue.stream.handle))
        };
        queue.submit("download", &[source], |bound| bound.check(start()))?;
        queue.synchronize()?;
        // SAFETY: the copy has finished.
        target.copy_from_slice(unsafe { std::slice::from_raw_parts(place, bytes) });
        state.empty();
        Ok(())
    }

    /// Leaves no secret behind.
    pub fn close(&self, queue: &Queue) {
        let mut state = self.state.lock();
        if state.has_secrets {
            queue.stream.drain();
            state.empty();
        }
    }

    /// Room for a copy from or to `region`.
    fn take(&self, state: &mut State, queue: &Queue, region: Region<'_>) -> Result<*mut u8> {
        let address = match state.address {
            Some(address) => address,
            None => {
                let refused = || Error::out_of_memory("pinning", BYTES, self.slabs.available());
                *state.address.insert(self.slabs.acquire(BYTES)?.ok_or_else(refused)? as usize)
            }
        };
        if state.used + region.bytes() > BYTES {
            queue.synchronize()?;
            state.empty();
        }
        let place = std::ptr::with_exposed_provenance_mut(address + state.used);
        state.used += region.bytes().next_multiple_of(SLAB_ALIGN);
        state.has_secrets |= region.is_secret();
        Ok(place)
    }
}

impl State {
    /// For when the queue's copies have finished.
    fn empty(&mut self) {
        if let Some(address) = self.address.filter(|_| self.has_secrets) {
            // SAFETY: the bytes are mapped, and no copy uses them.
            unsafe {
                std::ptr::with_exposed_provenance_mut::<u8>(address).write_bytes(0, self.used)
            };
        }
        self.used = 0;
        self.has_secrets = false;
    }
}
