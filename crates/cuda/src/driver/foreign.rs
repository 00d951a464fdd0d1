//! Other libraries' streams, and what the driver can tell of their memory.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;

use cust::sys::{CUcontext, CUmemorytype, CUpointer_attribute as Attribute, CUstream};
use provium_core::{Error, Result};

use super::{Bound, Failure, RawEvent, call};

pub(crate) struct ForeignStream(CUstream);

// SAFETY: the driver's objects may be used from any thread, also at once.
unsafe impl Send for ForeignStream {}
// SAFETY: as above.
unsafe impl Sync for ForeignStream {}

impl ForeignStream {
    /// Checks that `handle` is a stream of the bound context.
    ///
    /// # Safety
    ///
    /// It must stay valid for as long as the result is used.
    pub unsafe fn new(bound: &Bound<'_>, operation: &str, handle: *mut c_void) -> Result<Self> {
        let mut context = null_mut();
        // SAFETY: the caller's promise, and the pointer is to a local handle.
        bound.check(unsafe { call!(cuStreamGetCtx(handle.cast(), &raw mut context)) })?;
        if context != bound.link.raw() {
            return Err(Error::invalid(format!(
                "{operation}: the stream belongs to another GPU, or to a context that is not the \
                 primary one"
            )));
        }
        Ok(Self(handle.cast()))
    }

    pub fn record(&self, _: &Bound<'_>, event: &RawEvent) -> Result<(), Failure> {
        // SAFETY: both handles are alive.
        unsafe { call!(cuEventRecord(event.handle, self.0)) }
    }

    pub fn wait_for(&self, bound: &Bound<'_>, event: &RawEvent) -> Result<()> {
        let event = event.handle_under(bound)?;
        // SAFETY: both handles are alive.
        bound.check(unsafe { call!(cuStreamWaitEvent(self.0, event, 0)) })
    }
}

/// What lies at an address. All is zero if the driver does not know it.
#[derive(Default)]
struct Place {
    /// None for memory of a pool or of mapped pages, which is the whole device's.
    context: CUcontext,
    kind: u32,
    is_managed: u32,
    device: i32,
    /// The allocation, or the reserved addresses, around it.
    start: u64,
    bytes: usize,
}

impl Place {
    fn of(bound: &Bound<'_>, address: u64) -> Result<Self> {
        let mut place = Self::default();
        let questions: [(_, *mut c_void); 6] = [
            (Attribute::CU_POINTER_ATTRIBUTE_CONTEXT, (&raw mut place.context).cast()),
            (Attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (&raw mut place.kind).cast()),
            (Attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED, (&raw mut place.is_managed).cast()),
            (Attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, (&raw mut place.device).cast()),
            (Attribute::CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, (&raw mut place.start).cast()),
            (Attribute::CU_POINTER_ATTRIBUTE_RANGE_SIZE, (&raw mut place.bytes).cast()),
        ];
        let mut attributes = questions.map(|(attribute, _)| attribute);
        let mut answers = questions.map(|(_, answer)| answer);
        let count = questions.len() as u32;
        // SAFETY: each answer has room for its attribute's type.
        bound.check(unsafe {
            call!(cuPointerGetAttributes(
                count,
                attributes.as_mut_ptr(),
                answers.as_mut_ptr(),
                address
            ))
        })?;
        Ok(place)
    }

    fn is(&self, kind: CUmemorytype) -> bool {
        self.kind == kind as u32
    }
}

/// Checks that the bound context's kernels can use `range`, which is not empty, as far as the driver can tell.
pub(crate) fn check_foreign_memory(
    bound: &Bound<'_>,
    operation: &str,
    range: Range<u64>,
) -> Result<()> {
    let [first, last] = [Place::of(bound, range.start)?, Place::of(bound, range.end - 1)?];
    let device = bound.link.device.as_raw();
    let is_fixed = first.is_managed == 0;
    let room = (first.start + first.bytes as u64).saturating_sub(range.start);
    let bytes = range.end - range.start;
    let cause = if first.is(CUmemorytype::CU_MEMORYTYPE_HOST) && is_fixed {
        "is pinned on the host; pass it as a slice".into()
    } else if first.kind == 0 {
        "is on no GPU: it is the host's, or has been freed".into()
    } else if first.device != device && is_fixed {
        format!("is on GPU {}, and this is GPU {device}", first.device)
    } else if !first.context.is_null() && first.context != bound.link.raw() && is_fixed {
        "belongs to a context that is not the GPU's primary one".into()
    } else if bytes > room {
        format!("is too short: its allocation ends after {room} bytes, and {bytes} are needed")
    } else if last.kind == 0 {
        format!("is too short: the last of its {bytes} bytes are not mapped")
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("{operation}: the memory at {:#x} {cause}", range.start)))
}
