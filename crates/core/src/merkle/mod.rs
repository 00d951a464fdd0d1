//! Merkle trees: the capability trait, its checks and its types. They know a hash only as a
//! [`MerkleHash`].

mod builder;
mod bytes;
mod hash;
mod job;
mod opening;
mod tree;

pub use builder::MerkleBuilder;
pub use bytes::ByteHash;
pub use hash::{AnyHash, AnyHashJob, MerkleHash, Poseidon2Hash};
pub use job::{Absorb, Compress, Gather, MerkleJob, MerkleStep, Run, cell_strides};
pub use opening::{MerkleOpening, MerkleQuery};
pub use tree::{MerkleBackend, MerkleTree, tree_depth};
