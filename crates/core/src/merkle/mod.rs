//! Poseidon2 and Merkle trees: the capability traits, their checks and their types.

mod builder;
mod hash;
mod job;
mod opening;
mod permute;
mod poseidon2;
mod tree;

pub use builder::MerkleBuilder;
pub use hash::{MerkleHash, Poseidon2Hash};
pub use job::{
    Absorb, Compress, Gather, Grind, MerkleJob, MerkleStep, Poseidon2Job, Poseidon2Step, Run,
    cell_strides,
};
pub use opening::{MerkleOpening, MerkleQuery};
pub use permute::{Poseidon2Backend, ProofOfWork};
pub use poseidon2::{Poseidon2, Poseidon2Field};
pub use tree::{MerkleBackend, MerkleTree, tree_depth};
