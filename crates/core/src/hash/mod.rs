//! Hash functions: their constants, their plain definitions, and the capabilities that run them
//! outside a tree.

mod bytes;
mod permute;
mod poseidon2;
mod poseidon2_fields;
mod witness;

pub use bytes::ByteHashKind;
pub use permute::{Grind, Poseidon2Backend, Poseidon2Job, Poseidon2Step, ProofOfWork};
pub use poseidon2::Poseidon2;
pub use poseidon2_fields::Poseidon2Field;
pub(crate) use witness::smallest_witness;
