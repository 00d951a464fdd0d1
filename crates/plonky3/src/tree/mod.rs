//! Plonky3's Merkle trees: which of them a device can stand in for, and how they are recognised.

mod constants;
mod identify;
mod mmcs;
mod poseidon2;
mod stock;

pub(crate) use identify::identify;

pub use constants::RoundConstants;
pub use mmcs::{Mmcs, MmcsData};
pub use poseidon2::Poseidon2Mmcs;
pub use stock::StockMmcs;

/// Provium's type for the field of the tree `M`.
pub(crate) type Native<M> = <<M as StockMmcs>::Val as crate::Plonky3Field>::Native;

/// The commitment of a tree.
pub(crate) type Cap<M> = p3_merkle_tree::MerkleCap<<M as StockMmcs>::Val, <M as StockMmcs>::Digest>;
