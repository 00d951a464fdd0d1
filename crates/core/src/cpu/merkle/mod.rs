//! Poseidon2 and Merkle trees on the CPU.
