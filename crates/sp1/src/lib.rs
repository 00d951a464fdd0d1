//! The main trace and the digest of the Global chip of [SP1](https://github.com/succinctlabs/sp1)
//! 6.2.1 to 6.10.0, on the CPU or, with the feature `cuda`, on a GPU. Both give SP1's bits.
//!
//! The chip hashes each global interaction event to a [`SepticPoint`], and records the running sum of
//! the points. The last sum is the shard's [`Digest`].
//!
//! The columns are part of this crate's interface, so those of another version of SP1 will mean a new
//! major version of this crate.
//!
//! ```
//! use provium_sp1::provium::prelude::*;
//! use provium_sp1::{Device, Digest, GlobalEvent, GlobalTrace};
//!
//! let stream = Device::new()?.stream();
//! let message = [1, 2, 3, 4, 5, 6, 7, 8];
//! let events = [GlobalEvent::send(message, 1), GlobalEvent::receive(message, 1)];
//!
//! let trace = GlobalTrace::generate(&stream, &events)?.wait()?;
//! assert_eq!((trace.matrix().rows(), trace.matrix().columns()), (32, 241));
//! assert_eq!(trace.digest(), Digest::empty());
//! # Ok::<(), provium::Error>(())
//! ```

#![warn(clippy::missing_errors_doc)]

mod chip;
mod digest;
mod event;
mod pending;
mod round_constants;
mod trace;

pub use digest::Digest;
pub use event::GlobalEvent;
pub use pending::{PendingDigest, PendingTrace};
pub use provium::{self, Device, Error, ErrorKind, Result, Septic, SepticPoint};
pub use trace::GlobalTrace;

/// The oldest version of SP1 whose columns this crate writes. They are the same in 6.10.0.
pub const SP1_VERSION: &str = "6.2.1";

/// For Provium's own tests. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::trace::generate_with;
}

#[cfg(test)]
mod tests;
