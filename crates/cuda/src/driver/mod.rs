//! The only code that knows how the driver is loaded and how its failures are reported.

mod codes;
mod devices;
mod foreign;
mod jumps;
mod link;
mod loader;
mod raw;

pub(crate) use codes::Failure;
pub(crate) use devices::{can_access_peer, describe, find};
pub use devices::{devices, driver_version};
pub(crate) use foreign::{ForeignStream, check_foreign_memory};
pub(crate) use jumps::guarded;
pub(crate) use link::{Bound, Link};
pub(crate) use loader::annotate;
pub use loader::install_driver;
pub(crate) use raw::{RawEvent, RawStream};

/// Calls a function of `cust::sys` and gives a `Result<(), Failure>`. It needs an `unsafe` block.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::guarded(|| Ok(cust::sys::$name($($argument),*))).map(drop)
    };
}
pub(crate) use call;
