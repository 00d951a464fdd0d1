//! Panics that fail a trial, and panics that a trial expects.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use anyhow::{Result, anyhow, bail, ensure};

thread_local! {
    static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
}

/// Checks that `call` panics with a message that contains `cause`, and keeps it out of the output.
pub fn ensure_panics<T>(cause: &str, call: impl FnOnce() -> T) -> Result<()> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_EXPECTED.get() {
                print(panic);
            }
        }));
    });
    IS_EXPECTED.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(call));
    IS_EXPECTED.set(false);
    let Err(payload) = outcome else { bail!("the call returned, but should panic with {cause:?}") };
    let message = message(&*payload);
    ensure!(message.contains(cause), "the panic should say {cause:?}, but says {message:?}");
    Ok(())
}

pub(super) fn as_error(body: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|payload| Err(anyhow!("panicked: {}", message(&*payload))))
}

fn message(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref().copied()).unwrap_or("no message")
}
