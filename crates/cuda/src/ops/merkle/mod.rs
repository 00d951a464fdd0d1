//! Hashes, Merkle trees and proofs of work on the GPU.

mod bytes;
mod gather;
mod poseidon2;
mod tree;
