//! What every call must do.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use provium::prelude::*;
use provium::{ErrorKind, Result};

use super::{Case, guards};

/// The most that a call may ask of the heap at once, unless its caller asked for more. The bitmap of
/// a whole H100 in the smallest blocks takes 40 MiB.
const MAX_REQUEST: usize = 44 << 20;

/// The most of the pool that a call may take before it refuses its input.
const MAX_WASTE: usize = 4 << 20;

/// What is known of a call's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    /// It gives a result, unless it is too much for the memory or for the backend.
    Valid,
    /// It is refused as invalid.
    Invalid,
    /// It gives a result, or any error that leaves the backend working.
    Either,
}

impl From<bool> for Expect {
    fn from(is_valid: bool) -> Self {
        if is_valid { Self::Valid } else { Self::Invalid }
    }
}

impl Expect {
    /// For input that is invalid unless `may_be_valid`, and is not known to be valid otherwise.
    pub fn only_if(may_be_valid: bool) -> Self {
        if may_be_valid { Self::Either } else { Self::Invalid }
    }

    fn allows(self, error: Option<ErrorKind>) -> bool {
        match error {
            None | Some(ErrorKind::OutOfMemory | ErrorKind::Unsupported) => self != Self::Invalid,
            Some(ErrorKind::InvalidInput) => self != Self::Valid,
            Some(ErrorKind::Unavailable | ErrorKind::DeviceInUse) => self == Self::Either,
            Some(_) => false,
        }
    }
}

impl Case<'_> {
    /// Makes a call, notes what is wrong with it, and gives its result if it has one.
    pub fn check<T>(
        &self,
        name: &'static str,
        input: &dyn Debug,
        expect: impl Into<Expect>,
        call: impl FnOnce() -> Result<T>,
    ) -> Option<T> {
        self.check_sized(name, input, expect, 0, call)
    }

    /// The same for a call whose result takes `bytes` of the heap.
    pub fn check_sized<T>(
        &self,
        name: &'static str,
        input: &dyn Debug,
        expect: impl Into<Expect>,
        bytes: usize,
        call: impl FnOnce() -> Result<T>,
    ) -> Option<T> {
        let mut call = Some(call);
        let mut result = None;
        self.judge(name, input, expect.into(), bytes.max(MAX_REQUEST), &mut || {
            call.take().expect("it is called once")().map(|value| result = Some(value))
        });
        result
    }

    fn judge(
        &self,
        name: &'static str,
        input: &dyn Debug,
        expect: Expect,
        max_request: usize,
        call: &mut dyn FnMut() -> Result<()>,
    ) {
        let text = format!("{name} of {input:?}");
        let before = self.device.stats();
        let watch = guards::watch(&text, max_request);
        let outcome = catch_unwind(AssertUnwindSafe(call));
        let request = watch.largest_request();
        let fault = |kind: &'static str, details: &dyn Debug| {
            let mut faults = self.report.faults.borrow_mut();
            faults.entry((name, kind)).or_insert(format!("{text} {kind}: {details:?}"));
        };
        if request > max_request {
            fault("asked the heap for too many bytes", &request);
        }
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(panic) => return fault("panicked", &guards::message(&*panic)),
        };
        let error = outcome.as_ref().err().map(provium::Error::kind);
        if !expect.allows(error) {
            fault("gave the wrong outcome", &(expect, &outcome));
        }
        let waste = self.device.stats().peak - before.peak;
        if error == Some(ErrorKind::InvalidInput) && waste > MAX_WASTE {
            fault("took bytes from the pool before it refused", &(waste, &outcome));
        }
        self.report.outcomes.borrow_mut().entry(name).or_default()[usize::from(error.is_none())] +=
            1;
    }
}

/// The message of a panic in `call` as an error, for Plonky3's traits, which cannot return one. A
/// panic that does not start with `prefix` goes on.
pub fn panic_as_error<T>(prefix: &str, call: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).or_else(|panic| match guards::message(&*panic) {
        message if message.starts_with(prefix) => Err(provium::Error::invalid(message)),
        _ => std::panic::resume_unwind(panic),
    })
}
