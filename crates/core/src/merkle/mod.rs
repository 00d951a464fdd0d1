//! Poseidon2 and Merkle trees: the capability traits, their checks and their types.

mod builder;
mod hash;
mod job;
mod opening;
mod poseidon2;
mod tree;

pub mod api {
    pub use super::builder::MerkleBuilder;
    pub use super::hash::{MerkleHash, Poseidon2Hash};
    pub use super::opening::{MerkleOpening, MerkleQuery};
    pub use super::poseidon2::{Poseidon2, Poseidon2Backend, Poseidon2Field, ProofOfWork};
    pub use super::tree::{MerkleBackend, MerkleTree};
}

pub mod hal {
    pub use super::job::{
        Absorb, Compress, Gather, Grind, MerkleJob, MerkleStep, Poseidon2Job, Poseidon2Step, Run,
        cell_strides,
    };
    pub use super::tree::tree_depth;
}
