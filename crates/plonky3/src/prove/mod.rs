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

pub use batch::{BatchProver, prove_batch};
pub use config::DeviceConfig;
pub use trace::Trace;
pub use uni::{Prover, prove, prove_with_preprocessed};
