//! Poseidon2 and Merkle trees.

pub mod api {}

pub mod hal {}
