//! Keeps the twiddle tables in the L2 cache.
//!
//! The GPU sets a part of L2 aside for accesses within a stream's one window. So the tables share
//! one arena, and each stream's window covers as much of it as is in use.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cust::sys::{self, CUaccessProperty as Property};
use parking_lot::Mutex;
use provium_core::{DeviceInfo, Result};

use crate::driver::{Bound, Failure, Link, RawStream, call};

const LIMIT: sys::CUlimit = sys::CUlimit::CU_LIMIT_PERSISTING_L2_CACHE_SIZE;
const WINDOW: sys::CUstreamAttrID = sys::CUstreamAttrID::CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW;

/// The limit belongs to the device, so contexts take turns at reading and changing it.
static CHANGING_LIMIT: Mutex<()> = Mutex::new(());

/// The addresses whose accesses a stream asks the L2 cache to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct L2Window {
    /// The first address.
    pub address: u64,
    /// The size.
    pub bytes: usize,
}

/// A stream attribute as CUDA 13 has it: 64 bytes, where `cust`'s union has 32.
#[repr(C)]
struct Attribute {
    address: u64,
    bytes: usize,
    hit_ratio: f32,
    on_hit: u32,
    on_miss: u32,
    rest: [u32; 9],
}

const _: () = assert!(size_of::<Attribute>() == 64);

impl Attribute {
    const EMPTY: Self =
        Self { address: 0, bytes: 0, hit_ratio: 0.0, on_hit: 0, on_miss: 0, rest: [0; 9] };
}

/// One context's share of the persisting cache.
#[derive(Debug)]
pub(crate) struct Persistence {
    link: Arc<Link>,
    max_limit: usize,
    max_window: usize,
    /// How much this context has added to the limit, after the driver's rounding.
    added: AtomicUsize,
}

impl Persistence {
    pub fn is_possible(info: &DeviceInfo) -> bool {
        info.compute_capability.0 >= 8 && info.max_persisting_l2 > 0 && info.max_l2_window > 0
    }

    pub fn new(link: &Arc<Link>, info: &DeviceInfo) -> Self {
        let max_limit = info.max_persisting_l2;
        let max_window = info.max_l2_window;
        Self { link: link.clone(), max_limit, max_window, added: AtomicUsize::new(0) }
    }

    /// Makes the carve-out and the stream's window cover `window`, unless they do already.
    pub fn cover(&self, bound: &Bound<'_>, stream: &RawStream, window: L2Window) -> Result<()> {
        let bytes = window.bytes.min(self.max_window).min(self.max_limit);
        if stream.window_bytes.load(Ordering::Relaxed) >= bytes {
            return Ok(());
        }
        let _turn = CHANGING_LIMIT.lock();
        let added = self.added.load(Ordering::Relaxed);
        if added < bytes {
            let before = bound.check(limit())?;
            let wanted = (before + bytes - added).min(self.max_limit);
            bound.check(set_limit(wanted))?;
            let after = limit().or_else(|_| limit()).unwrap_or(wanted);
            self.added.store(added + after.saturating_sub(before), Ordering::Relaxed);
        }
        let on_hit = Property::CU_ACCESS_PROPERTY_PERSISTING as u32;
        let value = Attribute {
            address: window.address,
            bytes,
            hit_ratio: 1.0,
            on_hit,
            ..Attribute::EMPTY
        };
        // SAFETY: the stream is alive, and the value has the full size of the driver's union.
        bound.check(unsafe {
            call!(cuStreamSetAttribute(stream.handle, WINDOW, (&raw const value).cast()))
        })?;
        stream.window_bytes.store(bytes, Ordering::Relaxed);
        Ok(())
    }
}

impl Drop for Persistence {
    fn drop(&mut self) {
        let added = *self.added.get_mut();
        if added > 0 {
            let _turn = CHANGING_LIMIT.lock();
            self.link.clean_up(|| set_limit(limit()?.saturating_sub(added)));
            // SAFETY: it takes no arguments, and only turns persisting lines into ordinary ones.
            self.link.clean_up(|| unsafe { call!(cuCtxResetPersistingL2Cache()) });
        }
    }
}

fn limit() -> Result<usize, Failure> {
    let mut bytes = 0;
    // SAFETY: the pointer is to a local integer.
    unsafe { call!(cuCtxGetLimit(&raw mut bytes, LIMIT)) }.map(|()| bytes)
}

fn set_limit(bytes: usize) -> Result<(), Failure> {
    // SAFETY: it takes plain numbers.
    unsafe { call!(cuCtxSetLimit(LIMIT, bytes)) }
}

/// The bytes that the driver has set aside, for all users of the device.
pub(crate) fn persisting_bytes(link: &Link) -> Result<usize> {
    link.bind("reading the L2 limit")?.check(limit())
}

/// The window of `stream` as the driver reports it.
pub(crate) fn window_of(stream: &RawStream) -> Result<Option<L2Window>> {
    let bound = stream.link().bind("reading the L2 window")?;
    let mut value = Attribute::EMPTY;
    // SAFETY: the stream is alive, and the value has the full size of the driver's union.
    bound.check(unsafe {
        call!(cuStreamGetAttribute(stream.handle, WINDOW, (&raw mut value).cast()))
    })?;
    let persists =
        value.bytes > 0 && value.on_hit == Property::CU_ACCESS_PROPERTY_PERSISTING as u32;
    Ok(persists.then_some(L2Window { address: value.address, bytes: value.bytes }))
}
