//! The provers.
//!
//! Each AIR becomes a [`table`], whose symbolic constraints the [`compiler`] lowers to a [`circuit`].
//! Past that point nothing knows the AIR's type. [`uni`] and [`batch`] play Plonky3's transcripts around
//! the [`stages`].

mod batch;
mod circuit;
mod compiler;
mod config;
mod lookups;
mod stages;
mod table;
mod trace;
mod uni;

pub mod api {
    pub use super::batch::{BatchProver, prove_batch};
    pub use super::config::DeviceConfig;
    pub use super::trace::Trace;
    pub use super::uni::{Prover, prove, prove_with_preprocessed};
}
