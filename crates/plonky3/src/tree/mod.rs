//! Plonky3's Merkle trees: which of them a device can stand in for, and how they are recognised.

mod constants;
mod identify;
mod mmcs;
mod stock;

pub(crate) use identify::identify;
pub(crate) use stock::DeviceMmcs;

pub use constants::RoundConstants;
pub use mmcs::{Mmcs, MmcsData};
pub use stock::Poseidon2Mmcs;

/// Provium's type for the field of the tree `M`.
pub(crate) type Native<M> = <<M as Poseidon2Mmcs>::Val as crate::Plonky3Field>::Native;
