//! What `provium-plonky3` asks of a device to commit and to open with FRI.

mod job;

pub mod api {}

pub mod hal {
    /// Nothing here is a stable interface.
    #[doc(hidden)]
    pub mod fri {
        pub use crate::fri::job::*;
    }
}
