//! Poseidon2 and Merkle trees, forwarded.

pub mod prelude {}
