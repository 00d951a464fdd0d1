//! A counted hold on a device's primary context, and its binding to the calling thread.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::{Arc, OnceLock};

use cust::context::Context;
use cust::device::Device;
use cust::sys::CUcontext;
use provium_core::{Error, Result};

use super::codes::{CONTEXT_IS_DESTROYED, INVALID_CONTEXT};
use super::{Failure, call, guarded, loader};

unsafe extern "C" {
    /// This is newer than `cust`.
    fn cuCtxGetId(context: CUcontext, id: *mut u64) -> u32;
}

/// A primary context keeps its handle through a reset, but not this number.
fn id_of(context: CUcontext) -> Result<u64, Failure> {
    let mut id = 0;
    // SAFETY: the handle of a primary context never dangles, and the pointer is to a local.
    guarded(|| Ok(unsafe { cuCtxGetId(context, &raw mut id) })).map(|_| id)
}

/// Keeps a primary context alive, and remembers whether the device has failed. Everything that owns
/// a driver object holds one.
#[derive(Debug)]
pub(crate) struct Link {
    context: ManuallyDrop<Context>,
    id: u64,
    pub device: Device,
    lost: OnceLock<Error>,
}

impl Link {
    pub fn open(device: Device) -> Result<Arc<Self>> {
        let opening = |failure: Failure| failure.during("opening the device");
        // `cust` makes the context current as well, which this undoes.
        let _restore = Restore::current().map_err(opening)?;
        let context = ManuallyDrop::new(guarded(|| Context::new(device)).map_err(opening)?);
        let mut link = Self { context, id: 0, device, lost: OnceLock::new() };
        link.id = id_of(link.raw()).map_err(opening)?;
        Ok(Arc::new(link))
    }

    pub fn raw(&self) -> CUcontext {
        self.context.as_raw()
    }

    /// The error that poisoned the device, if one did.
    pub fn healthy(&self) -> Result<()> {
        if loader::is_forked() {
            return Err(Failure::FORKED.lost("using it"));
        }
        self.lost.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Whether another library has destroyed the context, and with it the streams, events and modules.
    /// Their handles then dangle.
    pub fn was_reset(&self) -> bool {
        match id_of(self.raw()) {
            Ok(id) => id != self.id,
            Err(Failure { code, .. }) => [INVALID_CONTEXT, CONTEXT_IS_DESTROYED].contains(&code),
        }
    }

    /// Fails after a reset, for an `operation` that uses this context's objects under another.
    pub fn exists(&self, operation: &str) -> Result<()> {
        if self.was_reset() { Err(self.poison(Failure::RESET, operation)) } else { Ok(()) }
    }

    /// Makes the context current on this thread for `operation`, which errors will name.
    pub fn bind(&self, operation: &'static str) -> Result<Bound<'_>> {
        self.healthy()?;
        self.try_bind(operation).map_err(|failure| self.error(failure, operation))
    }

    /// Binds for a wait. A thread that cannot wait cannot know what still runs, so failure poisons.
    pub fn bind_to_wait(&self, operation: &'static str) -> Result<Bound<'_>> {
        self.healthy()?;
        self.try_bind(operation).map_err(|failure| self.poison(failure, operation))
    }

    /// Runs a destructor's calls with the context current, whether or not the device has failed. If
    /// it cannot be made current they are left out, and the context's release frees their objects.
    pub fn clean_up(&self, calls: impl FnOnce() -> Result<(), Failure>) {
        self.close(|bound| bound.and_then(|_bound| calls()));
    }

    /// The same for a driver pool or its memory. Those belong to the device and would outlive the
    /// context, so the call is tried even if the context cannot be made current, and after a reset it
    /// is made in the new one.
    pub fn clean_up_pool(&self, call: impl FnOnce() -> Result<(), Failure>) {
        let heir = self.was_reset().then(|| Self::open(self.device).ok()).flatten();
        heir.as_deref().unwrap_or(self).close(|_bound| call());
    }

    /// Tries twice to bind for a destructor, which can only log a failure.
    fn close(&self, calls: impl FnOnce(Result<Bound<'_>, Failure>) -> Result<(), Failure>) {
        let bound = self.try_bind("closing").or_else(|_| self.try_bind("closing"));
        if let Err(failure) = calls(bound) {
            tracing::debug!(error = %self.error(failure, "closing"));
        }
    }

    fn try_bind(&self, operation: &'static str) -> Result<Bound<'_>, Failure> {
        if self.was_reset() {
            return Err(Failure::RESET);
        }
        let previous = Restore::current()?;
        let restore = if previous.0 == self.raw() {
            std::mem::forget(previous);
            None
        } else {
            // SAFETY: the context is alive for as long as `self`, which the result borrows.
            unsafe { call!(cuCtxSetCurrent(self.raw())) }?;
            Some(previous)
        };
        Ok(Bound { link: self, operation, _restore: restore, _this_thread: PhantomData })
    }

    fn error(&self, failure: Failure, operation: &str) -> Error {
        if failure.is_sticky() {
            self.poison(failure, operation)
        } else {
            failure.during(operation)
        }
    }

    fn poison(&self, failure: Failure, operation: &str) -> Error {
        self.lost.get_or_init(|| failure.lost(operation)).clone()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = guarded(|| {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.context) };
            Ok(())
        });
    }
}

/// Puts back the thread's earlier context, on which other libraries in the process may rely.
struct Restore(CUcontext);

impl Restore {
    fn current() -> Result<Self, Failure> {
        let mut context = std::ptr::null_mut();
        // SAFETY: the pointer is to a local handle.
        unsafe { call!(cuCtxGetCurrent(&raw mut context)) }?;
        Ok(Self(context))
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: the handle is null or was current on this thread, and the driver checks it.
        let _ = unsafe { call!(cuCtxSetCurrent(self.0)) };
    }
}

/// Proof that a context is current on this thread.
pub(crate) struct Bound<'a> {
    pub(super) link: &'a Link,
    operation: &'static str,
    _restore: Option<Restore>,
    _this_thread: PhantomData<*const ()>,
}

impl Bound<'_> {
    /// Names the operation in a failure, and poisons the device if the code says that it is gone.
    pub fn check<T>(&self, result: Result<T, Failure>) -> Result<T> {
        result.map_err(|failure| self.link.error(failure, self.operation))
    }

    /// The same for a call on which memory safety rests, such as a wait: any failure poisons.
    pub fn insist<T>(&self, result: Result<T, Failure>) -> Result<T> {
        result.map_err(|failure| self.link.poison(failure, self.operation))
    }

    /// `None` for the driver's "out of memory".
    pub fn unless_full<T>(&self, result: Result<T, Failure>) -> Result<Option<T>> {
        match result {
            Err(Failure { code: Failure::OUT_OF_MEMORY, .. }) => Ok(None),
            other => self.check(other).map(Some),
        }
    }

    /// Has the driver set aside a stack of `bytes` for every thread that the GPU can hold. It would
    /// otherwise look for that memory at the first launch of a kernel that needs it.
    pub fn raise_stack(&self, bytes: usize) -> Result<()> {
        let limit = cust::sys::CUlimit::CU_LIMIT_STACK_SIZE;
        let mut now = 0;
        // SAFETY: the pointer is to a local integer.
        self.check(unsafe { call!(cuCtxGetLimit(&raw mut now, limit)) })?;
        // SAFETY: the call takes plain numbers.
        self.check(unsafe { call!(cuCtxSetLimit(limit, bytes.max(now))) })
    }

    /// The bytes that the device has free.
    pub fn free_memory(&self) -> Result<usize> {
        Ok(self.check(guarded(cust::memory::mem_get_info))?.0)
    }
}
