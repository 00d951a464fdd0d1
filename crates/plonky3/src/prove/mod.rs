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
mod memory;
mod shape;
mod stages;
mod table;
mod trace;
mod uni;

pub use batch::{BatchProver, prove_batch};
pub use config::DeviceConfig;
pub use trace::Trace;
pub use uni::{Prover, prove, prove_with_preprocessed};

/// The one `T` that a device keeps among its strategies.
fn kept_in<T: Clone + Default + Send + Sync + 'static>(caches: &provium::Caches) -> T {
    caches.strategy(0).unwrap_or_else(|| {
        let new = T::default();
        caches.set_strategy(0, new.clone());
        new
    })
}
