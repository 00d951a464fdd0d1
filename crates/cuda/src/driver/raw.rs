//! Owned streams and events. `cust`'s own drop the non-blocking flag and consume events on waiting.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use cust::sys::{CUevent, CUevent_flags, CUstream, CUstream_flags};
use provium_core::Result;

use super::{Bound, Failure, Link, call};

/// A stream that does not synchronise with the legacy default stream. Dropping it waits for it.
#[derive(Debug)]
pub(crate) struct RawStream {
    pub handle: CUstream,
    /// The size of the L2 window that was last set on it.
    pub window_bytes: AtomicUsize,
    link: Arc<Link>,
}

// SAFETY: the driver's objects may be used from any thread, also at once.
unsafe impl Send for RawStream {}
// SAFETY: as above.
unsafe impl Sync for RawStream {}

impl RawStream {
    /// Blocks of a stream with a lower `priority` number go first. The usual one is 0, and the driver takes
    /// the nearest that it has.
    pub fn new(link: &Arc<Link>, priority: i32) -> Result<Self> {
        let bound = link.bind("creating a stream")?;
        let mut handle = std::ptr::null_mut();
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the pointer is to a local handle.
        bound.check(unsafe {
            call!(cuStreamCreateWithPriority(&raw mut handle, flags, priority))
        })?;
        Ok(Self { handle, window_bytes: AtomicUsize::new(0), link: link.clone() })
    }

    pub fn link(&self) -> &Arc<Link> {
        &self.link
    }

    /// Makes later work wait for what `event` has recorded by now.
    pub fn wait_for(&self, bound: &Bound<'_>, event: &RawEvent) -> Result<()> {
        let event = event.handle_under(bound)?;
        // SAFETY: both handles are alive.
        bound.check(unsafe { call!(cuStreamWaitEvent(self.handle, event, 0)) })
    }

    pub fn synchronize(&self, bound: &Bound<'_>) -> Result<()> {
        // SAFETY: the handle is alive.
        bound.insist(unsafe { call!(cuStreamSynchronize(self.handle)) })
    }

    /// Waits as far as that is possible, also on a poisoned device, before memory is given back.
    pub fn drain(&self) {
        // SAFETY: the handle is alive.
        let wait = || unsafe { call!(cuStreamSynchronize(self.handle)) };
        self.link.clean_up(|| wait().or_else(|_| wait()));
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        self.drain();
        // SAFETY: the handle is not used again.
        self.link.clean_up(|| unsafe { call!(cuStreamDestroy_v2(self.handle)) });
    }
}

#[derive(Debug)]
pub(crate) struct RawEvent {
    pub(super) handle: CUevent,
    link: Arc<Link>,
}

// SAFETY: the driver's objects may be used from any thread, also at once.
unsafe impl Send for RawEvent {}
// SAFETY: as above.
unsafe impl Sync for RawEvent {}

impl RawEvent {
    /// An event for ordering alone, which is cheaper to record than one with a time.
    pub fn new(link: &Arc<Link>) -> Result<Self> {
        Self::with_flags(link, CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    pub fn timed(link: &Arc<Link>) -> Result<Self> {
        Self::with_flags(link, CUevent_flags::CU_EVENT_DEFAULT)
    }

    fn with_flags(link: &Arc<Link>, flags: CUevent_flags) -> Result<Self> {
        let bound = link.bind("creating an event")?;
        let mut handle = std::ptr::null_mut();
        // SAFETY: the pointer is to a local handle.
        bound.check(unsafe { call!(cuEventCreate(&raw mut handle, flags as u32)) })?;
        Ok(Self { handle, link: link.clone() })
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    /// For a call under `bound`. If that is of another link, a reset may have destroyed the event alone.
    pub(super) fn handle_under(&self, bound: &Bound<'_>) -> Result<CUevent> {
        if !std::ptr::eq(&*self.link, bound.link) {
            self.link.exists("using an event")?;
        }
        Ok(self.handle)
    }

    pub fn record(&self, _: &Bound<'_>, stream: &RawStream) -> Result<(), Failure> {
        // SAFETY: both handles are alive.
        unsafe { call!(cuEventRecord(self.handle, stream.handle)) }
    }

    pub fn is_complete(&self) -> Result<bool> {
        let bound = self.link.bind("polling an event")?;
        // SAFETY: the handle is alive.
        match unsafe { call!(cuEventQuery(self.handle)) } {
            Err(Failure { code: Failure::NOT_READY, .. }) => Ok(false),
            other => bound.insist(other).map(|()| true),
        }
    }

    pub fn wait(&self) -> Result<()> {
        let bound = self.link.bind_to_wait("waiting for the device")?;
        // SAFETY: the handle is alive.
        bound.insist(unsafe { call!(cuEventSynchronize(self.handle)) })
    }

    /// Both events must be timed, complete and of one context.
    pub fn since(&self, start: &Self) -> Result<Duration> {
        let bound = self.link.bind("timing events")?;
        let start = start.handle_under(&bound)?;
        let mut milliseconds = 0f32;
        // SAFETY: both handles are alive, and the pointer is to a local number.
        bound.check(unsafe {
            call!(cuEventElapsedTime(&raw mut milliseconds, start, self.handle))
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for RawEvent {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again. The driver frees a pending event when it completes.
        self.link.clean_up(|| unsafe { call!(cuEventDestroy_v2(self.handle)) });
    }
}
