//! Poseidon2 and Merkle trees.
